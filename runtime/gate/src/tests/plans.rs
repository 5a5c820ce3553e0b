//! A plan is judged whole, asked about once, and run up to its first failure.

use sallyport_policy::Confirm;
use serde_json::json;

use super::{
    shell::Trouble,
    world::{Cases, NONE, World, building_on, step},
};
use crate::{Answer, MAX_WRITES, Order, SendError, Source, Step, plan};

fn rename(id: u32, name: &str) -> Step {
    step(&format!("PATCH Users/{id}"), json!({"Name": name}))
}

fn create() -> Step {
    step("POST Users", json!({"Name": "di", "Action": "Unlock"}))
}

#[test]
fn one_bad_row_refuses_the_plan() {
    let mut cases = Cases::default();
    for (title, second) in [
        ("a refused row", step("POST Backup", NONE)),
        ("a read", step("GET Me", NONE)),
        ("a credential", step("POST Requests/1/CheckOut", NONE)),
        ("a sign-out", step("POST Logout", NONE)),
        ("no entity", rename(9, "x")),
        (
            "two values for one field",
            step("PATCH Users/1", json!({"name": "anna"})),
        ),
        (
            "a later source",
            building_on(1, 2, "POST Users/<Id>/Unlock", NONE),
        ),
        (
            "an edit of a list that cannot be read yet",
            building_on(0, 2, "PATCH Teams/<Id>/Members", json!({})),
        ),
    ] {
        cases.add(title, 0, |world| {
            _ = world.apply([rename(1, "ann"), second])
        });
    }
}

#[test]
fn a_plan_has_at_most_5000_rows() {
    let sender = World::default().sender();
    let is_admitted = |rows| plan::admit(&sender, vec![step("POST Reboot", NONE); rows]).is_ok();
    assert!(is_admitted(MAX_WRITES) && !is_admitted(MAX_WRITES + 1));
}

#[test]
fn rows_run_in_order_after_one_question() {
    let mut cases = Cases::default();
    let rows = || {
        [
            rename(1, "ann"),
            rename(1, "ann"),
            rename(2, "bo"),
            step("POST Users/1/Enable", NONE),
            step("DELETE Notes/1", NONE),
            step("POST Teams/1/Members/Add", json!([{"Id": 3}])),
            step("POST Reboot", NONE),
        ]
    };
    cases.add("yes", 4, |world| _ = world.with_journal().apply(rows()));
    for (title, answer) in [("no", Answer::Declined), ("later", Answer::Deferred)] {
        cases.add(title, 0, |world| {
            world.answers(Some(answer)).apply(rows());
            world.keep_lines(&["audit", "=>"]);
        });
    }
    cases.add("all is already right", 0, |world| {
        _ = world.apply([
            rename(1, "ana"),
            step("POST Users/1/Enable", NONE),
            step("POST Teams/1/Members/Add", json!([{"Id": 1}])),
        ])
    });
    cases.add("someone was quicker", 1, |world| {
        world.on(
            "POST Reboot",
            0,
            Trouble::Change("Users/1", json!({"Id": 1, "Disabled": true})),
        );
        world.apply([
            step("POST Reboot", NONE),
            step("POST Users/1/Disable", NONE),
        ]);
    });
    cases.add("progress", 51, |world| {
        world
            .with_journal()
            .apply((0..51).map(|at| step("POST Notes", json!({"Name": at.to_string()}))));
        world.keep_lines(&["progress"]);
    });
    cases.add("a task that goes on", 1, |world| {
        _ = world
            .replies("POST", 200, json!({"IsRunning": true, "Id": 5}))
            .apply([step("POST Reboot", NONE)])
    });
    cases.add("a batch of creates", 1, |world| {
        _ = world.apply([step("POST Users/BatchCreate", json!([{"Name": "di"}]))])
    });
}

#[test]
fn a_digest_ties_a_run_to_its_dry_run() {
    let mut cases = Cases::default();
    for (title, writes, name) in [
        ("nothing has changed", 1, "ana"),
        ("the old value has", 0, "anna"),
    ] {
        cases.add(title, writes, |world| {
            let what = || Source::Steps(vec![rename(1, "ann")]);
            let dry = world.order(Order {
                what: what(),
                is_dry_run: true,
                expect: None,
            });
            world.show(dry.changes.join("\n"));
            world.holds("Users/1", json!({"Id": 1, "Name": name}));
            world.order(Order {
                what: what(),
                is_dry_run: false,
                expect: Some(dry.digest),
            });
        });
    }
}

#[test]
fn a_row_builds_on_an_earlier_reply() {
    let mut cases = Cases::default();
    let mut case = |title: &str, writes, confirm, first: Step, line: &str, body| {
        cases.add(title, writes, |world| {
            world.guards().confirm = confirm;
            world.apply([first, building_on(0, 2, line, body)]);
        });
    };
    case(
        "in the path and the query",
        2,
        Confirm::Writes,
        create(),
        "POST Users/<Id>/Unlock?by=<Name>",
        NONE,
    );
    case(
        "in the body",
        2,
        Confirm::Writes,
        create(),
        "POST Teams/1/Members/Add",
        json!([{"Id": "<Id>", "Note": "<Name> is <Id>"}]),
    );
    case(
        "an edit",
        2,
        Confirm::Writes,
        create(),
        "PATCH Users/<Id>",
        json!({"Title": "boss"}),
    );
    case(
        "a list",
        2,
        Confirm::Writes,
        step("POST Teams", json!({"Name": "qa"})),
        "PUT Teams/<Id>/Members",
        json!([1]),
    );
    case(
        "a delete",
        2,
        Confirm::Writes,
        step("POST Teams", json!({"Name": "qa"})),
        "DELETE Teams/<Id>",
        NONE,
    );
    case(
        "a row that is already right",
        1,
        Confirm::Dangerous,
        step("POST Users/1/Enable", NONE),
        "POST Users/<Id>/Unlock",
        NONE,
    );
    let disable = step("POST Users/1/Disable", NONE);
    case(
        "one that is not",
        2,
        Confirm::Dangerous,
        disable,
        "POST Users/<Id>/Unlock",
        NONE,
    );
    case(
        "a field that the reply lacks",
        1,
        Confirm::Dangerous,
        create(),
        "POST Users/<Boss>/Unlock",
        NONE,
    );
    case(
        "another operation",
        1,
        Confirm::Dangerous,
        create(),
        "POST Users/1/<Action>",
        NONE,
    );
    let note = || {
        step(
            "POST Notes",
            json!({"Name": "n", "List": "Notes", "Rule": {"Role": "admin"}}),
        )
    };
    case(
        "one that would have needed a yes",
        1,
        Confirm::Dangerous,
        note(),
        "DELETE <List>/1",
        NONE,
    );
    case(
        "unless nothing does",
        2,
        Confirm::None,
        note(),
        "DELETE <List>/1",
        NONE,
    );
    case(
        "a caution that the yes did not cover",
        1,
        Confirm::Writes,
        note(),
        "POST Users",
        json!("<Rule>"),
    );
}

#[test]
fn a_plan_stops_at_its_first_failure_and_the_rest_can_be_resumed() {
    let mut cases = Cases::default();
    let rows = || {
        [
            step("POST Reboot", NONE),
            create(),
            building_on(1, 2, "POST Users/<Id>/Unlock", NONE),
            step("POST Teams", json!({"Name": "qa"})),
            building_on(3, 4, "POST Teams/<Id>/Unlock", NONE),
        ]
    };
    for (title, writes, trouble) in [
        ("an error", 4, Trouble::Reply(400, "{}".into())),
        (
            "a failure under 200",
            4,
            Trouble::Reply(200, json!({"Failure": "It failed."}).to_string()),
        ),
        ("a page", 4, Trouble::Reply(200, "<html>".into())),
        (
            "no answer",
            4,
            Trouble::Error(SendError::Unanswered("It broke.".into())),
        ),
        (
            "it never left",
            6,
            Trouble::Error(SendError::NotSent("No route.".into())),
        ),
    ] {
        cases.add(title, writes, |world| {
            let id = world
                .with_parking()
                .on("POST Users", 0, trouble)
                .apply(rows())
                .resume
                .unwrap();
            for _ in 0..2 {
                world.order(Order {
                    what: Source::Resume(id.clone()),
                    is_dry_run: false,
                    expect: None,
                });
            }
            world.keep_lines(&["POST U", "POST T", "POST R", "=>"]);
        });
    }
    cases.add("nothing is left", 1, |world| {
        _ = world
            .with_parking()
            .replies("POST", 400, NONE)
            .apply([create()])
    });
    cases.add("a refusal that is not the row's fault", 0, |world| {
        world.shell.state().audit_fails = true;
        world.with_parking().apply([create()]);
    });
    cases.add("the rest goes to the page under its own id", 1, |world| {
        world.with_parking().with_page().replies("POST", 400, NONE);
        let id = world
            .apply([create(), step("DELETE Notes/1", NONE)])
            .resume
            .unwrap();
        world.keep_lines(&[]).answers(None).order(Order {
            what: Source::Resume(id.clone()),
            is_dry_run: false,
            expect: None,
        });
        assert_eq!(world.link.clone().unwrap().parked_as, Some(id));
    });
}

#[test]
fn each_row_earns_more_requests() {
    let mut world = World::default();
    let mut gate = world.gate();
    let what = Source::Steps(vec![step("POST Reboot", NONE); 2]);
    super::world::run(gate.apply(Order {
        what,
        is_dry_run: true,
        expect: None,
    }));
    let sent = std::iter::from_fn(|| super::world::run(gate.send(step("GET Status", NONE)))?.ok());
    assert_eq!(sent.take(3000).count(), 2024);
}
