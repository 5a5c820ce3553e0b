//! An undo sets back what a call changed, and leaves alone what someone has changed since.

use sallyport_policy::{Confirm, Credentials};
use serde_json::{Value, json};

use super::{
    appliance::SECRET,
    shell::Trouble,
    world::{Cases, NONE, World, building_on, step, with_file},
};
use crate::SendError;

impl World {
    /// Makes a change, and keeps of its log only what the caller is told of undoing it.
    fn change(&mut self, line: &str, body: Value) -> &mut Self {
        (self.guards().confirm, self.guards().credentials) = (Confirm::None, Credentials::Inline);
        self.with_journal()
            .send(line, body)
            .keep_lines(&["has written"])
    }

    /// Undoes it, and keeps of the log the requests and the report.
    fn take_back(&mut self) {
        self.undo();
        self.shell
            .state()
            .log
            .retain(|line| !line.starts_with("  "));
    }
}

#[test]
fn each_kind_of_write_is_set_back() {
    let mut cases = Cases::default();
    for (writes, line, body) in [
        (
            2,
            "PATCH Users/1",
            json!({"Title": " boss ", "Mail": {"Host": "a", "Port": 1}}),
        ),
        (2, "POST Users", json!({"Name": "di", "Title": " boss "})),
        (
            3,
            "POST Users/BatchCreate",
            json!([{"Name": "di"}, {"Name": "ed"}]),
        ),
        (
            2,
            "POST Users/BatchUpdate",
            json!([{"Id": 1, "Name": "ana", "Title": " boss "}]),
        ),
        (2, "PUT Teams/1/Members", json!([{"Id": 3}])),
        (
            2,
            "POST Teams/1/Members/Add",
            json!([{"Id": 1}, {"Id": 3, "Name": "cy"}]),
        ),
        (
            2,
            "POST Teams/1/Members/Remove",
            json!([{"Id": 1}, {"Id": 3}]),
        ),
        (2, "POST Users/1/Disable", NONE),
        (2, "DELETE Users/1", NONE),
        (4, "DELETE Teams/1", NONE),
        (4, "POST Users/BatchDelete", json!([1, 2])),
    ] {
        cases.add(line, writes, |world| {
            let lists =
                |world: &World| ["Users/2", "Teams/1", "Users/13"].map(|path| world.held(path));
            let before = lists(world);
            world.change(line, body).take_back();
            assert_eq!(lists(world), before);
        });
    }
    cases.add("a restore", 2, |world| {
        let row = json!({"Id": 4, "Name": "di"});
        world
            .holds("Deleted/Users/4", row.clone())
            .change("POST Deleted/Users/4/Restore", row);
        world
            .holds("Users/4", json!({"Id": 4, "Name": "dee"}))
            .take_back();
    });
    cases.add("an edit of what the same plan created", 3, |world| {
        world.with_journal().apply([
            step("POST Users", json!({"Name": "di", "Title": "a"})),
            building_on(0, 2, "PATCH Users/<Id>", json!({"Title": "b"})),
        ]);
        world.keep_lines(&[]).take_back();
    });
    cases.add(
        "a team with the user that the same plan put in it",
        4,
        |world| {
            world.with_journal().apply([
                step("POST Teams", json!({"Name": "qa"})),
                building_on(0, 2, "POST Users", json!({"Name": "di", "TeamId": "<Id>"})),
            ]);
            world.keep_lines(&[]).take_back();
        },
    );
}

#[test]
fn what_someone_has_changed_since_is_left() {
    let mut cases = Cases::default();
    let edit = || json!({"Name": "ann", "Title": "boss"});
    let user = |name: &str, title: &str| json!({"Id": 1, "Name": name, "Title": title});
    for (title, writes, now) in [
        ("one of two fields", 2, user("anna", "boss")),
        ("both", 1, user("anna", "chief")),
        ("one is back already", 2, user("ana", "boss")),
        ("both are", 1, user("ana", "clerk")),
    ] {
        cases.add(title, writes, |world| {
            world
                .change("PATCH Users/1", edit())
                .holds("Users/1", now)
                .take_back()
        });
    }
    for status in [404, 500] {
        cases.add("it cannot be read", 1, |world| {
            world
                .change("PATCH Users/1", edit())
                .replies("GET Users/1", status, NONE)
                .take_back()
        });
        cases.add("nor what was created", 1, |world| {
            world
                .change("POST Users", json!({"Name": "di"}))
                .replies("GET Users/13", status, NONE)
                .take_back()
        });
        cases.add("nor the bin", 1, |world| {
            world
                .change("DELETE Users/1", NONE)
                .replies("GET Deleted", status, NONE)
                .take_back()
        });
    }
    let renamed = || json!({"Id": 13, "Name": "dee"});
    cases.add("a list", 1, |world| {
        world
            .change("PUT Teams/1/Members", json!([{"Id": 3}]))
            .holds("Teams/1/Members", json!([{"Id": 4}]))
            .take_back()
    });
    cases.add("a list in another order is the same", 2, |world| {
        world
            .change("PUT Teams/1/Members", json!([{"Id": 3}, {"Id": 4}]))
            .holds(
                "Teams/1/Members",
                json!([{"Id": 4, "Name": "di"}, {"Id": 3}]),
            )
            .take_back()
    });
    cases.add("what was created", 1, |world| {
        world
            .change("POST Users", json!({"Name": "di"}))
            .holds("Users/13", renamed())
            .take_back()
    });
    cases.add("the same, at the last moment", 1, |world| {
        world
            .change("POST Users", json!({"Name": "di"}))
            .on("  lock", 1, Trouble::Change("Users/13", renamed()))
            .take_back()
    });
    cases.add("a team that has gained a user", 1, |world| {
        world
            .change("POST Teams", json!({"Name": "qa"}))
            .holds("Users/4", json!({"Id": 4, "TeamId": 12}))
            .take_back()
    });
    cases.add("one that may have", 1, |world| {
        world
            .change("POST Teams", json!({"Name": "qa"}))
            .replies("GET Users", 500, NONE)
            .take_back()
    });
    cases.add("someone has restored it", 1, |world| {
        world
            .change("DELETE Users/1", NONE)
            .replies("GET Deleted", 404, NONE)
            .holds("Users/1", user("ana", ""))
            .take_back()
    });
}

#[test]
fn the_caller_is_told_what_cannot_be_undone() {
    let mut cases = Cases::default();
    let mut case = |title: &str, prepare: fn(&mut World), line: &str, body| {
        cases.add(title, 1, |world| {
            prepare(world);
            if world.change(line, body).undo_id.is_some() {
                let journals = Vec::from_iter(world.shell.state().journals.values().cloned());
                world.show(journals.concat());
            }
        });
    };
    case("no opposite", |_| {}, "POST Users/1/Unlock", NONE);
    case(
        "a secret among the values",
        |_| {},
        "PATCH Users/3",
        json!({"Name": "c", "Password": SECRET}),
    );
    case(
        "a secret in a list",
        |world| _ = world.holds("Teams/1/Members", json!([{"Password": SECRET}])),
        "PUT Teams/1/Members",
        json!([]),
    );
    case(
        "a list that cannot be read",
        |_| {},
        "PUT Teams/9/Members",
        json!([]),
    );
    case(
        "its items cannot be read",
        |_| {},
        "POST Teams/9/Members/Add",
        json!([{"Id": 1}]),
    );
    case(
        "an item with no id",
        |world| {
            _ = world.holds(
                "Teams/1/Members",
                json!([{"Key": "a", "Password": SECRET}, {"Key": "b"}]),
            )
        },
        "POST Teams/1/Members/Remove",
        json!([{"Key": "a"}]),
    );
    case(
        "one that may be written otherwise",
        |_| {},
        "POST Teams/1/Members/Remove",
        json!([{"Key": "a"}]),
    );
    case(
        "the same id, of another kind",
        |world| _ = world.holds("Teams/1/Members", json!([{"Id": 1, "Kind": "User"}])),
        "POST Teams/1/Members/Add",
        json!([{"Id": 1, "Kind": "Team"}]),
    );
    case(
        "of the same kind",
        |world| _ = world.holds("Teams/1/Members", json!([{"Id": 1, "Kind": "User"}])),
        "POST Teams/1/Members/Add",
        json!([{"Id": 1, "Kind": "User"}]),
    );
    case(
        "with no kind",
        |world| _ = world.holds("Teams/1/Members", json!([{"Id": 1, "Kind": "User"}])),
        "POST Teams/1/Members/Add",
        json!([{"Id": 1}]),
    );
    case(
        "nothing to add",
        |_| {},
        "POST Teams/1/Members/Add",
        json!([{"Name": "ana"}]),
    );
    case(
        "nothing to remove",
        |_| {},
        "POST Teams/1/Members/Remove",
        json!([{"Id": 3}]),
    );
    case("no items", |_| {}, "POST Teams/1/Members/Add", json!([]));
    case(
        "a flag that cannot be read",
        |_| {},
        "POST Users/2/Disable",
        NONE,
    );
    case(
        "a flag that is right already",
        |_| {},
        "POST Users/1/Enable",
        NONE,
    );
    case(
        "nothing was there",
        |_| {},
        "PUT Users/9",
        json!({"Name": "x"}),
    );
    case(
        "what is deleted cannot be read",
        |world| _ = world.replies("GET Users/1", 500, NONE),
        "DELETE Users/1",
        NONE,
    );
    case(
        "nor what goes with it",
        |world| _ = world.replies("GET Users", 500, NONE),
        "DELETE Teams/1",
        NONE,
    );
    case(
        "a write that failed",
        |world| _ = world.replies("PUT", 400, NONE),
        "PATCH Users/1",
        json!({"Name": "x"}),
    );
    case(
        "one that may have worked",
        |world| _ = world.replies("PUT", 500, json!({"Name": "y"})),
        "PATCH Users/1",
        json!({"Name": "x"}),
    );
    case(
        "a reply that does not tell the value",
        |world| _ = world.replies("PUT", 200, json!({})),
        "PATCH Users/1",
        json!({"Name": "x"}),
    );
    case(
        "nor the list",
        |world| _ = world.replies("PUT", 200, json!({})),
        "PUT Teams/2/Members",
        json!([1]),
    );
    case(
        "a batch that created nothing",
        |world| _ = world.replies("POST", 200, json!([])),
        "POST Users/BatchCreate",
        json!([{"Name": "x"}]),
    );
    case(
        "a create with no id",
        |world| _ = world.replies("POST", 200, json!({"Name": "x"})),
        "POST Users",
        json!({"Name": "x"}),
    );
    case(
        "a request is not journalled",
        |_| {},
        "PUT Requests/1",
        json!({"Id": 2}),
    );
}

#[test]
fn an_undo_reports_what_it_cannot_set_back() {
    let mut cases = Cases::default();
    cases.add("a create that got no answer", 1, |world| {
        world.on(
            "POST",
            0,
            Trouble::Error(SendError::Unanswered("It broke.".into())),
        );
        world
            .change("POST Users", json!({"Name": "di"}))
            .take_back();
    });
    cases.add("one whose reply is no entity", 1, |world| {
        world
            .replies("POST", 200, json!({}))
            .change("POST Users", json!({"Name": "di"}))
            .take_back()
    });
    cases.add("a file, before a write that can be undone", 3, |world| {
        world.with_journal().send_all([
            with_file(step("PUT Users/1/Photo", NONE), "text"),
            step("POST Users/1/Disable", NONE),
        ]);
        world.keep_lines(&["has written"]).take_back();
    });
}
