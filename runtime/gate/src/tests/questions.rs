//! When the person is asked, what they are shown, and what each answer leads to.

use sallyport_policy::{Confirm, Credentials};
use serde_json::json;

use super::{
    appliance::SECRET,
    outcome,
    world::{Cases, NONE, World, run, step, with_file},
};
use crate::{Answer, Order, Source, Step};

fn unlock() -> Step {
    step("POST Users/1/Unlock", NONE)
}

#[test]
fn nothing_is_sent_without_a_yes() {
    let mut cases = Cases::default();
    for (title, writes, answer) in [
        ("yes", 1, Some(Answer::Accepted(json!({"confirm": true})))),
        (
            "the box is not ticked",
            0,
            Some(Answer::Accepted(json!({"confirm": false}))),
        ),
        ("no", 0, Some(Answer::Declined)),
        ("nobody to ask", 0, None),
    ] {
        cases.add(title, writes, |world| {
            _ = world.answers(answer).send("DELETE Notes/1", NONE)
        });
    }
    cases.add("the answer comes with a later call", 0, |world| {
        _ = world
            .answers(Some(Answer::Deferred))
            .send_all([step("DELETE Notes/1", NONE), unlock()])
    });
    cases.add("no question after a write", 1, |world| {
        _ = world.send_all([unlock(), step("DELETE Notes/1", NONE)])
    });
    cases.add("no setting lifts some questions", 0, |world| {
        world.guards().confirm = Confirm::None;
        world
            .answers(None)
            .send("PATCH Users/1", json!({"Address": "b"}));
    });
    let frame = "The agent wants to do this on vault.test:\n\nChange users \"ana\"\n  Role: none → \"\"\nThis changes a role.";
    let room = (64 << 10) - frame.len();
    cases.add("too long to show", 0, |world| {
        _ = world.send("PATCH Users/1", json!({"Role": "x".repeat(room + 1)}))
    });
    cases.add("long, but shown whole", 1, |world| {
        _ = world
            .send("PATCH Users/1", json!({"Role": "x".repeat(room)}))
            .keep_lines(&["audit"])
    });
}

#[test]
fn many_writes_need_a_yes() {
    let mut cases = Cases::default();
    cases.add("the 26th of one call, but no read", 25, |world| {
        world.send_all(vec![unlock(); 26].into_iter().chain([step("GET Me", NONE)]));
        world.keep_lines(&["refused", "admin"]);
    });
    cases.add("nor a read after a long plan", 26, |world| {
        let (mut gate, what) = (
            world.gate(),
            Source::Steps(vec![step("POST Reboot", NONE); 26]),
        );
        run(gate.apply(Order {
            what,
            is_dry_run: false,
            expect: None,
        }));
        world.keep_lines(&[]).show(outcome::answer(
            &run(gate.send(step("GET Me", NONE))).unwrap(),
        ));
    });
    cases.add("unless nothing is confirmed", 26, |world| {
        world.guards().confirm = Confirm::None;
        world.send_all(vec![unlock(); 26]).keep_lines(&["refused"]);
    });
    for (count, writes) in [(25, 1), (26, 0)] {
        cases.add(&format!("a plan's batch of {count}"), writes, |world| {
            world.answers(None).apply([step(
                "POST Users/BatchCreate",
                vec![json!({"Name": "x"}); count].into(),
            )]);
            world.keep_lines(&["=>"]);
        });
    }
}

#[test]
fn a_question_shows_names_and_changes() {
    let mut cases = Cases::default();
    let mut ask = |title: &str, prepare: fn(&mut World), step: Step| {
        cases.add(title, 0, |world| {
            (world.guards().confirm, world.guards().credentials) =
                (Confirm::Writes, Credentials::Inline);
            prepare(world);
            world
                .answers(Some(Answer::Declined))
                .send_all([step])
                .keep_lines(&["GET", "ask"]);
        });
    };
    let nested = json!({"Name": "a\"\\\u{202e}", "Password": SECRET, "Team": {"Id": 1}, "Size": 2, "Tags": [], "Boss": null,
        "Leads": [{"Id": 1, "Name": "forged", "Level": 2, "Note": null}, {"id": 1, "Id2": 9}, {"Id": 9}, 2], "Rules": [{"Name": "r", "TeamId": 2}]});
    ask("a create", |_| {}, step("POST Users?force=true", nested));
    ask(
        "an edit",
        |_| {},
        step(
            "PATCH Users/2",
            json!({"TeamId": 2, "Tags": ["night", "day"], "Title": "boss"}),
        ),
    );
    ask(
        "a list in another order",
        |world| _ = world.holds("Users/2", json!({"Id": 2, "Tags": ["a", "b"]})),
        step("PATCH Users/2", json!({"Tags": ["b", "a"]})),
    );
    ask(
        "items with no id",
        |world| _ = world.holds("Users/2", json!({"Id": 2, "Tags": [{"Name": "a"}]})),
        step("PATCH Users/2", json!({"Tags": []})),
    );
    ask(
        "an action that is given a name",
        |_| {},
        step("POST Users/1/Unlock", json!({"Name": "x"})),
    );
    ask(
        "an entity that cannot be read",
        |_| {},
        step("POST Users/9/Unlock", NONE),
    );
    ask(
        "an edit below an entity",
        |world| _ = world.holds("Users/1/Mail", json!({"Name": "inbox"})),
        step("PATCH Users/1/Mail", json!({"Name": "x"})),
    );
    ask(
        "members",
        |_| {},
        step("POST Teams/1/Members/Add", json!([{"Id": 3}])),
    );
    ask("a delete", |_| {}, step("DELETE Teams/1", NONE));
    ask(
        "one that takes nothing along",
        |_| {},
        step("DELETE Teams/2", NONE),
    );
    ask(
        "one that may",
        |world| _ = world.replies("GET Users", 500, NONE),
        step("DELETE Teams/1", NONE),
    );
    ask(
        "a batch of deletes",
        |_| {},
        step("POST Teams/BatchDelete", json!([1, 9])),
    );
    ask(
        "one with an id as text",
        |_| {},
        step("POST Teams/BatchDelete", json!([1, "2"])),
    );
    ask(
        "one that is not of ids",
        |_| {},
        step("POST Teams/BatchDelete", json!([1, "two"])),
    );
    ask(
        "a batch of creates",
        |_| {},
        step(
            "POST Teams/BatchCreate",
            json!([{"Name": "a"}, {"Name": "b"}]),
        ),
    );
    ask(
        "a file",
        |_| {},
        with_file(step("POST Files", NONE), "text"),
    );
    ask(
        "a file in place of a value",
        |_| {},
        with_file(step("PUT Users/1/Photo", NONE), "text"),
    );
    let in_bin = |world: &mut World| {
        _ = world.holds(
            "Deleted/Users/4",
            json!({"Id": 4, "Name": "di", "Role": "admin"}),
        )
    };
    ask(
        "a restore",
        in_bin,
        step(
            "POST Deleted/Users/4/Restore",
            json!({"Id": 4, "Name": "dee", "Role": "admin"}),
        ),
    );
}

#[test]
fn a_yes_is_for_the_very_secret_and_file() {
    let mut world = World::default();
    (world.guards().confirm, world.guards().credentials) = (Confirm::Writes, Credentials::Inline);
    for secret in ["one", "two", "one"] {
        world.send("PUT Users/1/Password", secret.into());
    }
    let subjects = world.shell.state().subjects.clone();
    assert!(subjects[0] != subjects[1] && subjects[0] == subjects[2]);
}

#[test]
fn a_dry_run_only_reads() {
    let mut cases = Cases::default();
    for (title, rule, line, body) in [
        ("an edit", "", "PATCH Users/1", json!({"Title": "boss"})),
        (
            "one that needs a yes",
            "",
            "PATCH Users/1",
            json!({"Role": "admin"}),
        ),
        (
            "one that would erase",
            "",
            "PUT Users/1",
            json!({"Name": "x"}),
        ),
        ("an action", "", "POST Users/1/Unlock", NONE),
        (
            "a secret to type",
            "",
            "PUT Users/1/Password",
            json!("$ask"),
        ),
        ("a read", "", "GET Users", NONE),
        ("a credential", "", "POST Requests/1/Regenerate", NONE),
        ("a bad path", "", "DELETE Users/..", NONE),
        ("no entity", "", "PATCH Users/9", json!({})),
        (
            "a denied write",
            "deny DELETE /Users/*",
            "DELETE Users/1",
            NONE,
        ),
        (
            "a denied write of no entity",
            "deny PUT /Users/*",
            "PATCH Users/9",
            json!({}),
        ),
    ] {
        cases.add(title, 0, |world| {
            if !rule.is_empty() {
                world.rule(rule);
            }
            let (mut gate, step) = (world.gate(), step(line, body));
            world.show(outcome::judgement(
                &gate.judge("tool", step.request.clone()),
            ));
            world.show(match run(gate.dry_run(step)).unwrap() {
                Ok(dry) => format!(
                    "{}\n{}\n{}",
                    outcome::judgement(&dry.judgement),
                    json!([dry.body, dry.current]),
                    dry.preview.text()
                ),
                Err(stop) => outcome::stop(&stop),
            });
        });
    }
}
