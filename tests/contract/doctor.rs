//! Set-up and diagnosis.

use crate::support::*;

#[test]
fn a_sound_set_up_passes_without_spending() {
    let world = World::default();
    let report = world.detent("doctor");
    assert_holds(&report.exits(0).stdout, &["config.toml", "gw", "store", "sandbox"]);
    assert_lacks(&report.to_string(), &[KEY]);
    assert!(world.gateway.requests().is_empty() && !world.gateway.other_paths().is_empty());
}

#[test]
fn a_missing_key_a_refused_key_and_a_bad_setting_each_fail_by_name() {
    let assert_finds = |world: &World, words: &[&str]| {
        let report = world.detent("doctor");
        assert!(!report.status.success(), "{report}");
        assert_holds(&report.to_string(), words);
    };
    let mut world = World::default();
    world.env.remove(KEY_VARIABLE);
    assert_finds(&world, &[KEY_VARIABLE, "sandbox"]);
    assert_finds(world.export(KEY_VARIABLE, "not-the-right-key"), &["missing or wrong"]);
    assert!(!world.gateway.take_violations().is_empty());
    assert_finds(world.set("limits.max_setps", 1), &["max_setps"]);
}

#[test]
fn config_shows_the_settings_and_no_key() {
    assert_lacks(&World::default().detent("config").exits(0).prints("gw/first").stdout, &[KEY]);
}
