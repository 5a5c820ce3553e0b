//! What a write is compared with, and when it is refused for what it would erase.

use std::sync::Arc;

use sallyport_policy::Confirm;
use serde_json::{Value, json};

use super::{
    appliance::SECRET,
    shell::Trouble,
    world::{Cases, NONE, step},
};
use crate::{BodySchema, Step};

fn with_schema(line: &str, body: Value) -> [Step; 1] {
    let schema = BodySchema {
        writable: ["Name", "Title", "Mail.Host"].map(String::from).into(),
        read_only: ["Id", "Created"].map(String::from).into(),
    };
    [Step {
        schema: Some(Arc::new(schema)),
        ..step(line, body)
    }]
}

#[test]
fn a_patch_changes_only_what_it_names() {
    let mut cases = Cases::default();
    cases.add("the rest goes back as it came", 1, |world| {
        world.holds(
            "Users/1",
            json!({"Id": 1, "Name": "ana", "Remark": SECRET, "Mail": {"Host": "a", "Port": 25}}),
        );
        world.send("PATCH Users/1", json!({"mail": {"host": "b"}}));
    });
    cases.add("values that are already right", 0, |world| {
        _ = world.send("PATCH Users/1", json!({"Title": "clerk"}))
    });
    cases.add("a masked secret would be lost", 0, |world| {
        _ = world.send("PATCH Users/3", json!({"Name": "c"}))
    });
    cases.add("a read-only property", 0, |world| {
        _ = world.send_all(with_schema("PATCH Users/1", json!({"Created": 1})))
    });
    cases.add("no object", 0, |world| {
        _ = world.send("PATCH Users/1", json!([1]))
    });
    cases.add("a list", 0, |world| {
        _ = world.send("PATCH Users", json!({"Name": "x"}))
    });
    cases.add("members", 0, |world| {
        _ = world.send("PATCH Teams/1/Members", json!({"Name": "x"}))
    });
    cases.add("an error that is a list", 0, |world| {
        _ = world
            .replies("GET", 400, json!(["no"]))
            .send("PATCH Users/1", json!({"Name": "x"}))
    });
    cases.add("no entity", 0, |world| {
        _ = world.send("PATCH Users/9", json!({"Name": "x"}))
    });
}

#[test]
fn only_the_entity_itself_is_edited() {
    let mut cases = Cases::default();
    for (title, path, reply, writes) in [
        (
            "another entity",
            "Users/1",
            json!({"Id": 2, "Name": "bo"}),
            0,
        ),
        (
            "the id under another name",
            "Users/1",
            json!({"Count": 1}),
            0,
        ),
        ("a text", "Users/1", json!("down"), 0),
        (
            "a message",
            "Settings",
            json!({"Message": "down", "Code": 1}),
            0,
        ),
        ("settings", "Settings", json!({"Code": 1, "Port": 1}), 1),
    ] {
        cases.add(title, writes, |world| {
            _ = world
                .replies("GET", 200, reply)
                .send(&format!("PATCH {path}"), json!({"Name": "x"}))
        });
    }
    for (title, reply, writes) in [
        ("nothing of the schema", json!({"Port": 1}), 0),
        ("a part of the schema", json!({"mail": {}}), 1),
    ] {
        cases.add(title, writes, |world| {
            _ = world
                .replies("GET", 200, reply)
                .send_all(with_schema("PATCH Settings", json!({"Name": "x"})))
        });
    }
}

#[test]
fn a_put_erases_nothing_that_it_does_not_name() {
    let mut cases = Cases::default();
    cases.add("a title is left out", 0, |world| {
        _ = world.send("PUT Users/1", json!({"Name": "ann"}))
    });
    cases.add("it is null", 1, |world| {
        _ = world.send("PUT Users/1", json!({"Name": "ann", "Title": null}))
    });
    cases.add("nothing is there yet", 1, |world| {
        _ = world.send("PUT Users/9", json!({"Name": "ida"}))
    });
    cases.add("it cannot be read", 0, |world| {
        _ = world
            .replies("GET", 500, json!({}))
            .send("PUT Users/1", json!({}))
    });
    cases.add("another id", 1, |world| {
        _ = world.send("PUT Users/1", json!({"Id": 2}))
    });
    cases.add("the same id, as text", 0, |world| {
        _ = world.send("PUT Users/1", json!({"Id": " 1"}))
    });
    cases.add(
        "what cannot be written is not erased, but a role is still asked about",
        1,
        |world| {
            world.holds(
                "Users/1",
                json!({"Id": 1, "Name": "ana", "Created": 5, "Role": "admin"}),
            );
            world.send_all(with_schema("PUT Users/1", json!({"Name": "ann"})));
        },
    );
    cases.add("a read-only property", 0, |world| {
        _ = world.send_all(with_schema("PUT Users/1", json!({"Created": 1})))
    });
    cases.add("only the first 30 are named", 0, |world| {
        world.holds(
            "Settings",
            (0..32).map(|at| (format!("P{at}"), json!(1))).collect(),
        );
        world.send("PUT Settings", json!({}));
    });
}

#[test]
fn each_row_of_a_batch_is_compared() {
    let mut cases = Cases::default();
    let rows = json!([{"Id": 2, "Name": "bob", "TeamId": 2, "Tags": ["day"]}, {"Id": 1, "Name": "ana", "Title": "boss"}, {"Id": 9}]);
    cases.add("locks in one order", 1, |world| {
        world.guards().confirm = Confirm::Writes;
        world.send("POST Users/BatchUpdate", rows.clone());
    });
    cases.add("one row would erase", 0, |world| {
        _ = world.send(
            "POST Users/BatchUpdate",
            json!([{"Id": 1, "Name": "a"}, {"Id": 9}]),
        )
    });
    for (title, status, reply) in [
        ("an error", 500, json!([])),
        ("no list", 200, json!({})),
        ("no ids", 200, json!([{}])),
    ] {
        cases.add(title, 0, |world| {
            _ = world
                .replies("GET", status, reply)
                .send("POST Users/BatchUpdate", rows.clone())
        });
    }
}

#[test]
fn a_list_that_loses_items_needs_a_yes() {
    let mut cases = Cases::default();
    cases.add("one goes, and one comes", 1, |world| {
        _ = world.send("PUT Teams/1/Members", json!([{"Id": "1"}, {"Id": 3}]))
    });
    cases.add("one comes", 1, |world| {
        _ = world.send(
            "PUT Teams/1/Members",
            json!([{"Id": 1}, {"Id": 2}, {"Id": 3}]),
        )
    });
    cases.add("it can be read only after the yes", 0, |world| {
        _ = world
            .replies("GET Teams/1/Members", 200, json!({}))
            .send("PUT Teams/1/Members", json!([]))
    });
    cases.add("the same id, of another kind", 1, |world| {
        _ = world.send(
            "PUT Teams/1/Members",
            json!([{"Id": 1, "Kind": "Team"}, {"Id": 2}]),
        )
    });
    for (title, tags) in [
        ("a property's list counts as a delete", json!(["day"])),
        ("unless it only grows", json!(["night", "day"])),
    ] {
        cases.add(title, 1, |world| {
            world.guards().confirm = Confirm::Deletes;
            world.send("PATCH Users/2", json!({"Tags": tags}));
        });
    }
}

#[test]
fn after_a_yes_only_what_was_agreed_is_done() {
    let mut cases = Cases::default();
    for (title, writes, entity) in [
        (
            "someone changed another value",
            1,
            json!({"Id": 1, "Name": "ann"}),
        ),
        (
            "someone changed the same value",
            0,
            json!({"Id": 1, "Name": "ana", "Role": "guest"}),
        ),
        (
            "someone made the same change",
            0,
            json!({"Id": 1, "Name": "ana", "Role": "admin"}),
        ),
        ("someone deleted it", 0, NONE),
    ] {
        cases.add(title, writes, |world| {
            _ = world
                .on("ask", 0, Trouble::Change("Users/1", entity))
                .send("PATCH Users/1", json!({"Role": "admin"}))
        });
    }
}
