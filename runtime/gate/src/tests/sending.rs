//! One request on its way: the audit line before it, the token, and what a lost answer means.

use std::{sync::Arc, time::Duration};

use sallyport_policy::{Access, Credentials};
use serde_json::json;

use super::{
    appliance::SECRET,
    directory::Directory,
    shell::Trouble,
    world::{Cases, NONE, World, run, step, with_file},
};
use crate::{Caller, Level, MAX_CALL_TIME, SendError, Step, Verdict};

const UNLOCK: &str = "POST Users/1/Unlock";

#[test]
fn a_write_that_may_have_arrived_is_never_repeated() {
    let mut cases = Cases::default();
    let lost = || Trouble::Error(SendError::Unanswered("The connection broke.".into()));
    let again = || Trouble::Error(SendError::TryAgain);
    cases.add("no answer", 1, |world| {
        _ = world
            .with_journal()
            .on("POST", 0, lost())
            .send(UNLOCK, NONE)
    });
    cases.add("no answer to a read", 0, |world| {
        _ = world
            .with_journal()
            .on("GET", 0, lost())
            .send("GET Me", NONE)
    });
    cases.add("a gateway's answer", 1, |world| {
        _ = world.replies("POST", 502, NONE).send(UNLOCK, NONE)
    });
    cases.add("the same for a read", 0, |world| {
        _ = world.replies("GET", 502, NONE).send("GET Me", NONE)
    });
    cases.add("the call is dropped", 1, |world| {
        _ = world.on("POST", 0, Trouble::Hang).send(UNLOCK, NONE)
    });
    cases.add("it never left", 1, |world| {
        world.on(
            "POST",
            0,
            Trouble::Error(SendError::NotSent("No route.".into())),
        );
        world.with_journal().send(UNLOCK, NONE);
    });
    cases.add("it never left, and the cause is mended", 2, |world| {
        _ = world.on("POST", 0, again()).send(UNLOCK, NONE)
    });
    cases.add("but only once", 2, |world| {
        _ = world
            .on("POST", 0, again())
            .on("POST", 0, again())
            .send(UNLOCK, NONE)
    });
    cases.add("a read keeps the word of an earlier write", 1, |world| {
        _ = world
            .with_journal()
            .send_all([step(UNLOCK, NONE), step("GET Me", NONE)])
    });
    cases.add("a large reply that cannot be screened", 1, |world| {
        world
            .replies("POST", 200, "x".repeat(512 << 10).into())
            .on("compute", 0, Trouble::Hang)
            .send(UNLOCK, NONE);
    });
}

#[test]
fn a_rejected_token_is_renewed_once() {
    let mut cases = Cases::default();
    let mut case = |title: &str, writes, can_renew, line: &str, replies: &[(u16, &str)]| {
        cases.add(title, writes, |world| {
            world.shell.state().can_renew = can_renew;
            for (status, body) in replies {
                world.replies(line, *status, json!(body));
            }
            world.send_all([step(line, NONE), step("GET Me", NONE)]);
        });
    };
    case("another works", 2, true, UNLOCK, &[(401, "no")]);
    case("it does not", 2, true, UNLOCK, &[(401, "no"), (401, "no")]);
    case("there is no other", 1, false, UNLOCK, &[(401, "no")]);
    case(
        "the reply says so under another status",
        0,
        true,
        "GET Settings",
        &[(200, "expired")],
    );
    case("no token was sent", 0, true, "GET Status", &[(401, "no")]);
    case("a sign-out", 1, true, "POST Logout", &[]);
    case("one that failed", 1, false, "POST Logout", &[(500, "no")]);
    case(
        "one that was not needed",
        1,
        true,
        "POST Logout",
        &[(401, "no")],
    );
}

#[test]
fn what_cannot_be_recorded_is_not_done() {
    let mut cases = Cases::default();
    for (line, writes) in [
        (UNLOCK, 0),
        ("GET Users/3/Password", 0),
        ("GET Me", 0),
        ("POST Logout", 1),
    ] {
        cases.add(line, writes, |world| {
            world.guards().credentials = Credentials::Inline;
            world.shell.state().audit_fails = true;
            world.send(line, NONE);
        });
    }
}

#[test]
fn the_audit_names_the_caller_and_the_rows() {
    let mut cases = Cases::default();
    for (line, writes) in [
        (UNLOCK, 1),
        ("GET Users/3/Password", 0),
        ("GET Settings", 0),
        ("POST Logout", 1),
        ("GET Logout", 0),
    ] {
        cases.add(line, writes, |world| {
            world.caller = Arc::new(Caller::with_bearer("opaque", false));
            world.guards().credentials = Credentials::Inline;
            world.send(line, NONE);
        });
    }
    for (status, user) in [(500, json!({"Id": 7})), (200, json!(7))] {
        cases.add("nobody is named", 0, |world| {
            world.caller = Arc::new(Caller::with_bearer("opaque", false));
            world.replies("GET Me", status, user).send(UNLOCK, NONE);
        });
    }
    cases.add("ids from the body", 1, |world| {
        _ = world.send("POST Users/BatchDelete", json!([1, "a", {"Id": null}]))
    });
    cases.add("ids from the reply", 1, |world| {
        _ = world.send("POST Users/BatchCreate", json!([{"Name": "di"}]))
    });
    cases.add("no batch", 1, |world| {
        _ = world.send("POST Teams/1/Members/Add", json!([{"Id": 3}]))
    });
    cases.add("a refusal", 0, |world| {
        world.guards().access = Access::ReadOnly;
        world.send(UNLOCK, NONE);
    });
    cases.add("the rules bind the gate's own reads", 0, |world| {
        world.rule("deny GET /Users/*");
        world.send("PATCH Users/1", json!({"Name": "x"}));
    });
}

#[test]
fn only_a_known_route_vouches_for_a_bearer() {
    for (line, status, verdict) in [
        ("GET Me", 200, Some(Verdict::Accepted)),
        ("GET Me", 401, Some(Verdict::Rejected)),
        ("GET Me", 403, Some(Verdict::Inconclusive)),
        ("GET Unlisted", 200, Some(Verdict::Inconclusive)),
        ("GET Status", 200, None),
    ] {
        let mut world = World {
            caller: Arc::new(Caller::with_bearer("opaque", false)),
            ..World::default()
        };
        world.replies(line, status, json!({})).send(line, NONE);
        assert_eq!(world.caller.verdict(), verdict, "{line} {status}");
    }
    for (is_known, reads) in [(false, 1), (true, 0)] {
        let mut world = World {
            caller: Arc::new(Caller::with_bearer("opaque", is_known)),
            ..World::default()
        };
        let mut gate = world.gate();
        assert!(run(gate.verify_caller()).unwrap().is_ok() && gate.caller().label().contains(':'));
        assert!(gate.caller().account().is_some());
        assert_eq!(world.shell.state().log.len(), reads);
    }
}

#[test]
fn a_call_has_limits() {
    let mut cases = Cases::default();
    cases.add("requests", 0, |world| {
        let sent = world
            .send_all(vec![step("GET Status", NONE); 2001])
            .keep_lines(&["GET", "refused"]);
        assert_eq!(sent.shell.state().log.len(), 2001);
        sent.keep_lines(&["refused"]);
    });
    for (title, more) in [("the last moment", 0), ("time", 1)] {
        cases.add(title, 0, |world| {
            world.shell.state().elapsed = MAX_CALL_TIME + Duration::from_millis(more);
            world.send("GET Me", NONE);
        });
    }
    for is_stopping in [false, true] {
        cases.add("a pause", 0, |world| {
            world.shell.state().is_stopping = is_stopping;
            world.send_all([Step {
                delay: Duration::from_secs(60),
                ..step("GET Me", NONE)
            }]);
        });
    }
    cases.add("a product that is only read", 0, |world| {
        world.policy().product = Box::new(Directory { is_only_read: true });
        world.apply([step(UNLOCK, NONE)]);
    });
}

#[test]
fn a_file_goes_out_and_does_not_come_back() {
    let mut cases = Cases::default();
    for (line, body) in [
        ("POST Files", NONE),
        ("POST Certificates", json!({"Name": "a"})),
        ("POST Certificates", NONE),
        ("PUT Users/1/Photo", NONE),
    ] {
        cases.add(line, 1, |world| {
            _ = world.send_all([with_file(step(line, body), SECRET)])
        });
    }
}

#[test]
fn a_tools_log_is_scrubbed_cut_and_counted() {
    let mut world = World::default();
    let mut gate = world.gate();
    let long = "a-long-token".repeat(600);
    assert_eq!(gate.printable(&long), "*".repeat(500));
    (0..30).for_each(|_| gate.log(Level::Info, "a\nb"));
    assert_eq!(world.shell.state().log, vec!["  log a\\nb"; 20]);
}

#[test]
fn a_gate_tells_what_its_call_has_and_did() {
    let mut world = World::default();
    let upload = with_file(step("POST Files", NONE), "text").request.file;
    let call = crate::Call {
        instance: Some("a".into()),
        upload,
        ..world.call()
    };
    let mut gate = crate::Gate::new(world.shell.clone(), call);
    assert!(!gate.is_used() && gate.instance() == Some("a") && gate.upload().is_some());
    run(gate.send(step("GET Me", NONE)));
    assert!(gate.is_used() && !gate.has_written());
    run(gate.send(step(UNLOCK, NONE)));
    assert!(gate.has_written() && gate.undoable().limit.is_none());
    run(gate.send(step("POST Users/1/Disable", NONE)));
    assert!(gate.undoable().limit.unwrap().contains("keeps no journal"));
}
