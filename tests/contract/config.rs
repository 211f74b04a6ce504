//! The layers of configuration, and what a mistake in them gets.

use crate::support::*;

/// Exit 2, with these words, before anything is sent or stored.
#[track_caller]
fn assert_refused(world: &World, flags: &str, words: &[&str]) {
    assert_holds(&world.run(flags, []).is_refused().stderr, words);
    assert!(world.gateway.requests().is_empty());
}

#[test]
fn a_misspelt_key_is_named_with_its_file_and_the_nearest_known_one() {
    let slips = [
        ("modle", "model"),
        ("retry.atempts", "attempts"),
        ("providers.gw.base_ulr", "base_url"),
        ("providers.gw.models.first.contex_window", "context_window"),
        ("providers.gw.models.first.price.ouptut", "output"),
        ("tools.shell.timeuot", "timeout"),
        ("approval.alow", "allow"),
    ];
    for (path, meant) in slips {
        let mut world = World::default();
        world.set(path, 1);
        let key = path.rsplit('.').next().unwrap();
        assert_refused(&world, "", &[key, meant, "config.toml"]);
        assert_eq!(world.detent("config").is_refused().stderr.matches(key).count(), 1);
    }
}

#[test]
fn a_bad_value_is_named() {
    let values = [
        ("limits.max_steps", json!("many"), "max_steps"),
        ("limits.max_steps", json!(-1), "max_steps"),
        ("limits.max_cost", json!(-0.5), "max_cost"),
        ("limits.max_time", json!("soon"), "max_time"),
        ("protocol", json!("telepathy"), "telepathy"),
        ("model", json!("nowhere/first"), "nowhere"),
        ("fallback", json!(["nowhere/first"]), "nowhere"),
        ("providers.gw.kind", json!("antropic"), "anthropic"),
        ("providers.gw.base_url", json!("http://"), "base_url"),
        ("providers.gw.models.first.price.input", json!(-3), "price"),
        ("approval.deny", json!(["run_shell(git"]), "run_shell(git"),
        ("guardrails", json!([{"on": "task", "pattern": "(", "action": "stop"}]), "guardrail"),
    ];
    for (path, value, word) in values {
        let mut world = World::default();
        world.set(path, value);
        assert_refused(&world, "", &[word]);
    }
}

#[test]
fn showing_the_configuration_checks_the_adapters_values_and_needs_no_key() {
    for path in ["tools.shell.timeout", "providers.gw.stream", "providers.groq.timeout", "store.kind"] {
        let mut world = World::default();
        world.env.remove(KEY_VARIABLE);
        world.detent("config").exits(0);
        let table = path.rsplit_once('.').unwrap().0;
        world.set(path, 3).detent("config").is_refused().says(table).says("config.toml");
    }
}

#[test]
fn a_setting_that_is_left_out_gets_a_plain_warning() {
    let mut world = World::default();
    let outcome = world.set("providers.gw.extra_body.n", 2).run("", [done()]);
    assert!(outcome.stderr.lines().any(|line| line.starts_with("warning: `n` is Detent's own field")), "{outcome}");
}

#[test]
fn a_bad_flag_is_named() {
    let world = World::default();
    let flags = [
        ("--max-cost nan", "max-cost"),
        ("--max-cost=-1", "max-cost"),
        ("--max-time 5", "max-time"),
        ("--max-steps many", "max-steps"),
        ("--id 'two words'", "id"),
        ("--config missing.toml", "missing.toml"),
        ("-C missing-folder", "missing-folder"),
    ];
    for (flags, word) in flags {
        assert_refused(&world, flags, &[word]);
    }
    world.detent("run ' '").is_refused();
    assert_eq!(world.json("runs").json(), json!([]));
}

#[test]
fn a_file_that_is_no_toml_is_named_with_its_line() {
    let world = World::default();
    world.write("broken.toml", format!("{}system = \"unclosed\n", "\n".repeat(36)));
    assert_refused(&world, "--config broken.toml", &["broken.toml", "37"]);
}

#[test]
fn a_missing_or_empty_key_names_its_variable() {
    let mut world = World::default();
    assert_refused(world.export(KEY_VARIABLE, ""), "", &[KEY_VARIABLE]);
    world.env.remove(KEY_VARIABLE);
    assert_refused(&world, "", &[KEY_VARIABLE]);
}

#[test]
fn a_provider_that_is_not_used_needs_no_key() {
    let mut world = World::default();
    world.provider("idle", Format::Chat, false).set("providers.idle.api_key_env", "UNSET_KEY");
    world.run("", [done()]).answered();
}

#[test]
fn with_no_model_and_no_key_it_says_what_to_set() {
    let world = World::default();
    std::fs::remove_file(world.data.join("config.toml")).unwrap();
    assert_refused(&world, "", &["_API_KEY"]);
}

#[test]
fn each_layer_beats_the_one_before() {
    let mut world = World::default();
    world.gateway.respond(|_| done());
    let model_with = |world: &World, flags: &str| {
        world.start(flags).wait().answered();
        world.gateway.last_request().model().to_owned()
    };
    world.write("detent.toml", "model = 'gw/workspace'");
    world.write("named.toml", "model = 'gw/named'");
    world.detent("trust").exits(0);
    assert_eq!(model_with(&world, ""), "workspace");
    assert_eq!(model_with(&world, "--config named.toml"), "named");
    assert_eq!(model_with(world.export("DETENT_MODEL", "gw/variable"), "--config named.toml"), "variable");
    assert_eq!(model_with(&world, "--config named.toml -m gw/Vendor/Flag-1.5"), "Vendor/Flag-1.5");
}

#[test]
fn a_file_as_an_editor_saves_it_reads_the_same() {
    let world = World::default();
    let text = "\u{feff}model = 'gw/Big-1.5'\r\n\r\n[providers.gw.models.'Big-1.5']\r\nmax_output_tokens = 1234\r\n";
    world.write("windows.toml", text);
    world.run("--config windows.toml", [done()]).answered();
    let request = world.gateway.last_request();
    assert_eq!((request.model(), request.output_limit()), ("Big-1.5", Some(1234)));
}

#[test]
fn the_workspace_flag_moves_tools_and_leaves_the_current_folder_alone() {
    let world = World::default();
    world.run(&format!("-C '{}'", world.elsewhere.display()), [Cue::shell("touch made"), done()]).answered();
    assert_eq!((world.read(world.elsewhere.join("made")), world.read("made")), (Some(String::new()), None));
}

#[test]
fn a_cap_that_is_no_number_is_refused_and_a_faulty_line_is_not_quoted() {
    let world = World::default();
    world.write("endless.toml", "[limits]\nmax_cost = inf");
    world.detent("run Go. --config endless.toml").is_refused().says("limits.max_cost");
    world.write("slip.toml", "\nsystem = \"sk-not-for-the-log\" x");
    assert_lacks(&world.detent("run Go. --config slip.toml").is_refused().says("line 2").stderr, &["sk-not"]);
}

#[test]
fn a_tool_needs_its_variables_only_if_it_is_enabled() {
    let mut world = World::default();
    offer_payments(&mut world, "true");
    world.set("tools.command.pay.env", json!(["BILLING_KEY"]));
    world.run("", []).is_refused().says("`pay`").says("`BILLING_KEY` is not set");
    world.set("tools.enabled", json!(["calc"])).run("", [done()]).answered();
}

#[test]
fn a_tool_name_that_models_cannot_call_is_refused() {
    let mut world = World::default();
    world.set("tools.command.a b", json!({"description": "Pays.", "argv": ["true"]}));
    world.run("", []).is_refused().says("cannot call a tool named `a b`");
}

#[test]
fn a_variable_for_a_text_stays_text() {
    let mut world = World::default();
    world.export("DETENT_SYSTEM", "0123").run("", [done()]).answered();
    assert!(world.gateway.last_request().system().ends_with("0123"));
}
