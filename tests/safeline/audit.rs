//! `SALLYPORT_AUDIT_FILE`: each line says which instance it is about.

use std::fs;

use sallyport_test_support::{CANARY, Client, Era, Value, Waf, json};

use crate::events;

#[test]
fn requests_and_refusals_get_lines_with_their_instance() {
    let waf = Waf::start("");
    let path = waf.program.path("audit");
    let program = waf
        .program
        .args(&["--stdio"])
        .env(&[("SALLYPORT_AUDIT_FILE", &path)]);
    let mut client = Client::stdio(&program, Era::Modern);
    for id in ["a", "b"] {
        events(&mut client, json!({"instance_id": id})).ok();
    }
    // The tool passes text of any length on, so it is the policy that refuses this.
    assert!(
        events(
            &mut client,
            json!({"instance_id": "b", "ip": "1".repeat(17 << 10)})
        )
        .is_error
    );
    assert!(events(&mut client, json!({"instance_id": "b", "page": 0})).is_error);
    assert_eq!(waf.b.received().len(), 1);
    client.close();
    let text = fs::read_to_string(&path).unwrap();
    let summary = |line| {
        let line: Value = serde_json::from_str(line).unwrap();
        ["tool", "instance", "route", "decision"]
            .map(|name| line[name].as_str().unwrap())
            .join(" ")
    };
    assert_eq!(
        text.lines().map(summary).collect::<Vec<_>>(),
        [
            "get_attack_events a /api/open/events sent",
            "get_attack_events b /api/open/events sent",
            "get_attack_events b /api/open/events refused:malformed",
            "get_attack_events b  refused:arguments"
        ]
    );
    assert!(!text.contains(CANARY));
}
