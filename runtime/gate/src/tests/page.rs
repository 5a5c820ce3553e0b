//! A link can be forged, so the page judges it afresh.

use std::sync::Arc;

use serde_json::json;

use super::{
    appliance::SECRET,
    outcome,
    shell::Shell,
    world::{Cases, NONE, World, run, step},
};
use crate::{Caller, Link, PageGate, Step, User, Wanted};

fn forged(steps: Vec<Step>, has_rows: bool) -> Link {
    let user = User {
        id: 7,
        name: "admin".into(),
    };
    Link {
        tool: "tool".into(),
        steps,
        parked_as: None,
        has_rows,
        undo_id: None,
        user,
    }
}

impl World {
    fn open(&mut self) -> PageGate<Shell> {
        self.caller = Arc::new(Caller::on_page("page"));
        PageGate::new(self.shell.clone(), self.call(), self.link.clone().unwrap())
    }

    /// Returns the digest.
    fn review(&mut self) -> String {
        match run(self.open().review()).unwrap() {
            Ok(review) => {
                self.show(format!(
                    "{}\n{:?}",
                    review.overview.question(),
                    review.blanks
                ));
                review.overview.digest
            }
            Err(halt) => {
                self.show(outcome::halt(&halt));
                String::new()
            }
        }
    }

    fn press_send(&mut self, digest: &str, typed: &[&str]) {
        let mut gate = self.open();
        let report = run(gate.send(digest, typed))
            .unwrap()
            .unwrap_or_else(Into::into);
        self.show(outcome::report(&report) + &outcome::undoable(&gate.undoable()));
    }
}

#[test]
fn only_a_link_that_could_have_been_issued_is_opened() {
    let mut cases = Cases::default();
    let (unlock, check_out) = (
        step("POST Users/1/Unlock", NONE),
        step("POST Requests/1/CheckOut", NONE),
    );
    for (title, steps, has_rows) in [
        ("a credential", vec![check_out.clone()], false),
        ("a change", vec![unlock.clone()], false),
        (
            "one with a blank",
            vec![step("PUT Users/1/Password", json!("$ask"))],
            false,
        ),
        ("a plan", vec![unlock.clone(); 2], true),
        ("nothing", vec![], true),
        ("a read", vec![step("GET Me", NONE)], false),
        (
            "a secret",
            vec![step("POST Requests", json!({"Password": SECRET}))],
            false,
        ),
        ("two lone requests", vec![unlock.clone(); 2], false),
        (
            "a credential in a plan",
            vec![unlock.clone(), check_out],
            true,
        ),
        (
            "what the policy refuses",
            vec![step("POST Backup", NONE)],
            false,
        ),
    ] {
        cases.add(title, 0, |world| {
            world.link = Some(forged(steps, has_rows));
            let wanted = world.open().admit();
            world.show(match wanted {
                Ok(Wanted::Credential(request)) => format!("credential {}", request.target.path),
                Ok(Wanted::Change { has_blanks }) => format!("change, with blanks: {has_blanks}"),
                Err(halt) => outcome::halt(&halt),
            });
        });
    }
}

#[test]
fn a_credential_goes_only_to_the_user_who_asked() {
    let mut cases = Cases::default();
    let blank = json!({"Password": "$ask"});
    for (title, writes, user, line, body, typed) in [
        (
            "the same user",
            1,
            7,
            "POST Requests/1/CheckOut",
            NONE,
            &[][..],
        ),
        ("another", 0, 8, "POST Requests/1/CheckOut", NONE, &[]),
        (
            "a secret is typed",
            1,
            7,
            "POST Requests/1/CheckOut",
            blank.clone(),
            &["typed"],
        ),
        ("it is not", 0, 7, "POST Requests/1/CheckOut", blank, &[]),
        (
            "a change is no credential",
            0,
            7,
            "DELETE Notes/1",
            NONE,
            &[],
        ),
    ] {
        cases.add(title, writes, |world| {
            world.holds("Me", json!({"Id": user})).link =
                Some(forged(vec![step(line, body)], false));
            let owner = run(world.open().owner()).unwrap();
            world.show(owner.map_or_else(|halt| outcome::halt(&halt), |owner| owner.to_string()));
            let fetched = run(world.open().fetch(typed)).unwrap();
            world.show(fetched.map_or_else(
                |halt| outcome::halt(&halt),
                |fetched| format!("has the secret: {}", fetched.secret.is_some()),
            ));
        });
    }
}

#[test]
fn send_makes_only_the_change_that_was_shown() {
    let mut cases = Cases::default();
    let issue = |world: &mut World, body| {
        world
            .with_page()
            .with_journal()
            .answers(None)
            .send("PATCH Users/1", body)
            .keep_lines(&[])
            .review()
    };
    cases.add("as shown, under the id that the agent has", 1, |world| {
        let digest = issue(world, json!({"Role": "admin"}));
        world.press_send(&digest, &[]);
        let ids = Vec::from_iter(
            world
                .shell
                .state()
                .journals
                .keys()
                .map(|(_, id)| id.clone()),
        );
        assert_eq!(ids, [world.undo_id.clone().unwrap()]);
    });
    cases.add("someone was quicker", 0, |world| {
        let digest = issue(world, json!({"Role": "admin"}));
        world
            .holds("Users/1", json!({"Id": 1, "Name": "ana", "Role": "guest"}))
            .press_send(&digest, &[]);
    });
    cases.add("another user", 0, |world| {
        let digest = issue(world, json!({"Role": "admin"}));
        world.holds("Me", json!({"Id": 8})).press_send(&digest, &[]);
    });
    for (title, writes, typed) in [
        ("a secret is typed", 1, &[SECRET][..]),
        ("it is not", 0, &[]),
    ] {
        cases.add(title, writes, |world| {
            let digest = issue(world, json!({"Password": "$ask"}));
            world.press_send(&digest, typed);
        });
    }
    cases.add("a credential is no change", 0, |world| {
        world.link = Some(forged(vec![step("POST Requests/1/CheckOut", NONE)], false));
        world.review();
    });
    cases.add("a PUT shows what it leaves out", 0, |world| {
        world.link = Some(forged(
            vec![step("PUT Users/1", json!({"Name": "ana"}))],
            false,
        ));
        world.review();
    });
    cases.add("each row of a plan gets its own secret", 2, |world| {
        let rows = [1, 2].map(|id| step(&format!("PUT Users/{id}/Password"), json!("$ask")));
        world
            .with_page()
            .apply([step("POST Users/1/Enable", NONE)].into_iter().chain(rows));
        let digest = world.keep_lines(&["=>"]).review();
        world
            .keep_lines(&["=>"])
            .press_send(&digest, &["first", "second"]);
    });
}

#[test]
fn a_plan_that_waits_in_memory_runs_at_most_once() {
    let mut cases = Cases::default();
    let issue = |world: &mut World| {
        world.guards().confirm = sallyport_policy::Confirm::Writes;
        world.with_page().with_parking().answers(None);
        world
            .send_all([super::world::with_file(step("POST Files", NONE), "text")])
            .keep_lines(&[])
            .review()
    };
    cases.add("Send, twice", 1, |world| {
        let digest = issue(world);
        (0..2).for_each(|_| world.press_send(&digest, &[]));
    });
    cases.add("Cancel, then Send", 0, |world| {
        let digest = issue(world);
        run(world.open().decline());
        world.press_send(&digest, &[]);
    });
    cases.add("a link that claims another user", 0, |world| {
        let digest = issue(world);
        world
            .holds("Me", json!({"Id": 8}))
            .link
            .as_mut()
            .unwrap()
            .user
            .id = 8;
        world.press_send(&digest, &[]);
    });
}
