//! A credential reaches the person, and a secret comes from them, by a link.

use sallyport_policy::{Confirm, Credentials};
use serde_json::json;

use super::{
    appliance::SECRET,
    world::{Cases, NONE, World, run, step, with_file},
};
use crate::{Answer, Payload};

const CHECK_OUT: &str = "POST Requests/1/CheckOut";

#[test]
fn by_default_a_credential_is_not_even_fetched() {
    let mut cases = Cases::default();
    cases.add("a link", 0, |world| {
        _ = world.with_page().with_journal().send(CHECK_OUT, NONE)
    });
    cases.add("no page", 0, |world| _ = world.send(CHECK_OUT, NONE));
    cases.add("no owner to read", 0, |world| {
        _ = world.with_page().send("GET Users/3/Password", NONE)
    });
    for (status, owner) in [
        (200, json!({"State": "Closed"})),
        (404, json!({"State": "Open"})),
        (500, json!({})),
        (200, json!([])),
    ] {
        let title = format!("its owner answers {status} {owner}");
        cases.add(&title, 0, |world| {
            _ = world
                .with_page()
                .replies("GET Requests", status, owner)
                .send(CHECK_OUT, NONE)
        });
    }
    cases.add("the offer becomes the call's result", 0, |world| {
        world.shell.state().defers_offers = true;
        world.with_page().send(CHECK_OUT, NONE);
    });
    cases.add("no offer after a write", 1, |world| {
        _ = world
            .with_page()
            .send_all([step("POST Requests", NONE), step(CHECK_OUT, NONE)])
    });
    cases.add("no offer after a yes", 0, |world| {
        _ = world.with_page().send("POST Requests/1/Regenerate", NONE)
    });
    cases.add("the page asks where the client cannot", 0, |world| {
        world.guards().credentials = Credentials::Inline;
        world
            .with_page()
            .answers(None)
            .send("POST Requests/1/Regenerate", NONE);
    });
    cases.add("the page takes a secret that it needs", 0, |world| {
        world.guards().credentials = Credentials::Inline;
        world
            .with_page()
            .send(CHECK_OUT, json!({"Password": "$ask"}));
    });
}

#[test]
fn an_inline_credential_is_only_a_handle() {
    let mut world = World::default();
    world.guards().credentials = Credentials::Inline;
    let mut gate = world.gate();
    for expected in 0..2 {
        let response = run(gate.send(step(CHECK_OUT, NONE))).unwrap().ok().unwrap();
        assert!(matches!(response.payload, Payload::Secret(handle) if handle == expected));
    }
    assert_eq!(gate.secret(1).unwrap().entries()[0][0].1, SECRET);
    assert!(gate.secret(2).is_none());
}

#[test]
fn a_change_that_only_the_person_can_finish_becomes_a_link() {
    let mut cases = Cases::default();
    let noise = |count: usize| {
        (0..count)
            .map(|at| hex::encode(<sha2::Sha256 as sha2::Digest>::digest(at.to_string())))
            .collect::<String>()
    };
    cases.add("a secret to type", 0, |world| {
        _ = world
            .with_page()
            .with_journal()
            .send("PUT Users/1/Password", json!("$ask"))
    });
    cases.add("no page", 0, |world| {
        _ = world.send("PUT Users/1/Password", json!("$ask"))
    });
    cases.add("a yes", 0, |world| {
        _ = world
            .with_page()
            .with_journal()
            .answers(None)
            .send("PATCH Users/1", json!({"Role": "admin"}))
    });
    cases.add("a client that can ask", 0, |world| {
        _ = world
            .with_page()
            .answers(Some(Answer::Declined))
            .send("DELETE Notes/1", NONE)
    });
    cases.add("a script", 0, |world| {
        world.with_page().page.as_mut().unwrap().takes_approvals = false;
        world.answers(None).send("DELETE Notes/1", NONE);
    });
    cases.add("a link holds no secret", 0, |world| {
        (world.guards().confirm, world.guards().credentials) =
            (Confirm::Writes, Credentials::Inline);
        world
            .with_page()
            .answers(None)
            .send("PUT Users/1/Password", SECRET.into());
    });
    cases.add("a file waits in memory", 0, |world| {
        world.guards().confirm = Confirm::Writes;
        world
            .with_page()
            .with_parking()
            .answers(None)
            .send_all([with_file(step("POST Files", NONE), "text")]);
    });
    cases.add("so does a long change", 0, |world| {
        _ = world
            .with_page()
            .with_parking()
            .answers(None)
            .send("PATCH Users/1", json!({"Role": noise(100)}))
    });
    cases.add("but not a short one", 0, |world| {
        _ = world
            .with_page()
            .with_parking()
            .answers(None)
            .send("PATCH Users/1", json!({"Role": noise(20)}))
    });
    cases.add("no room for it", 0, |world| {
        _ = world
            .with_page()
            .answers(None)
            .send("PATCH Users/1", json!({"Role": noise(100)}))
    });
}
