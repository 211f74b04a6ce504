//! `AGENTS.md` and skills.

use super::{delegate, with_worker};
use crate::support::*;

#[test]
fn instructions_reach_every_agent_and_a_skill_s_body_is_read_on_demand() {
    let world = with_worker(World::default());
    world.write("AGENTS.md", format!("Use tabs. Our key is {KEY}"));
    world.write(".agents/skills/lint/SKILL.md", "---\nname: lint\ndescription: How to lint.\n---\nRun the linter.");
    world.write(".agents/skills/broken/SKILL.md", "Nothing here.");
    let users = world.write(world.home.join(".agents/skills/tea/SKILL.md"), "---\ndescription: On tea.\n---\nBoil it.");

    let cues = [delegate("Make tea."), Cue::call("read_file", json!({"path": users})), done(), done()];
    world.run("", cues).says("broken/SKILL.md is left out").answered();
    let requests = world.gateway.requests();
    for request in &requests[..2] {
        assert_holds(&request.system(), &["Use tabs.", "How to lint.", "On tea.", users.to_str().unwrap()]);
        assert_lacks(&request.system(), &[KEY, "Run the linter.", "Boil it."]);
    }
    assert_holds(&requests[2].news(), &["Boil it."]);

    world.run("--no-workspace-config", [done()]).answered();
    assert_holds(&world.gateway.last_request().system(), &["On tea."]);
    assert_lacks(&world.gateway.last_request().system(), &["Use tabs.", "How to lint."]);
}
