//! HTMap's maps.

use serde_json::json;

use super::*;

fn map(tag: &str) -> Value {
    Outcome::of(Desk::new().command(&["maps", "--json", tag]).env("HTMAP_DIR", fixture("htmap"))).json()["maps"][0]
        .clone()
}

#[test]
fn components_have_htmaps_own_states() {
    let cases = [
        ("rerun", json!({"completed": 4})),
        ("late", json!({"running": 2, "unmaterialized": 4})),
        ("some-*", json!({"completed": 2, "errored": 4})),
        ("unreachable", json!({"unknown": 3})),
        ("batch-notes", json!({"completed": 6})),
    ];
    for (tag, expected) in cases {
        let mut states = map(tag)["states"].as_object().unwrap().clone();
        states.retain(|_, count| count != 0);
        assert_eq!(json!(states), expected, "{tag}");
    }
}

#[test]
fn findings_quote_exceptions_and_use_htmaps_commands() {
    assert!(map("some-errors")["findings"].to_string().contains("column 'energy' is missing"));
    assert!(commands(&map("missing-input")["findings"][0]).contains(&"htmap release missing-input"));
    let has_errored = |tag| ids(&map(tag)).contains(&"component-errored");
    assert_eq!(["some-errors", "rerun"].map(has_errored), [true, false]);
    assert!(ids(&map("unreachable")).contains(&"log-missing"));
}

#[test]
fn an_exception_is_a_failure_though_its_job_exits_zero() {
    let wait = |tag| {
        Outcome::of(
            Desk::new().command(&["wait", "--timeout", "100ms", "--map", tag]).env("HTMAP_DIR", fixture("htmap")),
        )
        .status
    };
    assert_eq!(["doubles", "rerun", "some-errors", "missing-input", "late", "nope"].map(wait), [0, 0, 1, 3, 4, 2]);
}

#[test]
fn a_broken_map_hides_no_other() {
    let desk = Desk::new();
    for (tag, components) in [("huge", "2000000000"), ("fine", "1")] {
        desk.write(&format!(".htmap/tags/{tag}"), tag);
        desk.write(&format!(".htmap/maps/{tag}/num_components"), components);
        desk.write(&format!(".htmap/maps/{tag}/events"), submitted(&format!("{}.0", components.len())));
    }
    desk.write(".htmap/tags/escape", "../../etc");
    let outcome = desk.run(&["maps", "--json"]);
    assert_eq!((outcome.status, &outcome.json()["maps"][0]["states"]["idle"]), (2, &json!(1)));
    assert!(outcome.err.contains("num_components") && outcome.err.contains("escape"), "{}", outcome.err);
}

/// The first finding of the map whose component 31.1 is held, with this stderr and this hold in its ad.
fn crashed(stderr: &str, more: Value) -> Value {
    let desk = Desk::new();
    desk.copy("htmap", NOW - 600);
    let folder = "htmap/maps/ec2d469e-5529-411a-889a-f124771af9eb";
    desk.write(&format!("{folder}/logs/1.stderr"), stderr);
    let mut ad = json!({"ClusterId": 31, "ProcId": 1, "JobStatus": 5, "UserLog": desk.path(folder).join("events")});
    ad.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    desk.write("ads.json", json!([ad]).to_string());
    desk.script("condor_q", "cat ads.json");
    desk.json(&["holds", folder])["findings"][0].clone()
}

#[test]
fn a_crash_gives_its_signal_and_a_missing_module_htmaps_own_option() {
    let finding = crashed("", json!({"ExitBySignal": true, "ExitSignal": 11}));
    assert!(finding["summary"].as_str().unwrap().contains("signal 11"), "{finding}");
    assert!(!finding["fixes"].to_string().contains("what its stderr shows"));
    let finding = crashed("ModuleNotFoundError: No module named 'helpers'\n", json!({}));
    assert!(finding["fixes"][0]["text"].as_str().unwrap().contains("fixed_input_files"), "{finding}");
}
