//! The journal is written before the write, and read only by its own user.

use serde_json::json;

use super::{
    directory::Directory,
    shell::Shell,
    world::{Cases, NONE, World, run, step},
};
use crate::{
    MAX_WRITES, Order, Source,
    inverse::{Action, Inverse},
    journal::{Journal, Owner},
};

fn undo(world: &mut World, id: &str) {
    world.order(Order {
        what: Source::Undo(id.into()),
        is_dry_run: true,
        expect: None,
    });
}

#[test]
fn what_cannot_be_journalled_is_not_sent() {
    let mut cases = Cases::default();
    for (room, writes) in [(0, 0), (1, 1), (2, 1), (3, 2)] {
        cases.add(&format!("room for {room}"), writes, |world| {
            world.shell.state().journal_room = Some(room);
            world.with_journal().send_all([
                step("POST Users", json!({"Name": "di"})),
                step("POST Users/1/Disable", NONE),
            ]);
        });
    }
}

#[test]
fn only_a_whole_journal_of_ones_own_is_read() {
    let mut cases = Cases::default();
    let mut case = |title: &str, act: &dyn Fn(&mut World, &str)| {
        cases.add(title, 1, |world| {
            let id = world
                .with_journal()
                .send("POST Users/1/Disable", NONE)
                .undo_id
                .clone()
                .unwrap();
            act(world.keep_lines(&[]), &id);
            world.keep_lines(&["=>"]);
        });
    };
    let rewritten = |change: fn(&str) -> String| {
        move |world: &mut World, id: &str| {
            world
                .shell
                .state()
                .journals
                .values_mut()
                .for_each(|text| *text = change(text));
            undo(world, id);
        }
    };
    case("in capitals", &|world, id| undo(world, &id.to_uppercase()));
    case("another id", &|world, _| undo(world, "u00000000"));
    case("a path", &|world, _| {
        ["u../../aa", "u0000", "000000000"]
            .into_iter()
            .for_each(|id| undo(world, id))
    });
    case("another user", &|world, id| {
        undo(world.holds("Me", json!({"Id": 8})), id)
    });
    case("no journal", &|world, id| {
        world.stores.journal = None;
        undo(world, id);
    });
    case(
        "a last line with no end",
        &rewritten(|text| format!("{text}{{\"write\"")),
    );
    case("a damaged line", &rewritten(|text| format!("{text}{{\n")));
    case(
        "a later version",
        &rewritten(|text| text.replace("\"version\":1", "\"version\":2")),
    );
}

#[test]
fn a_restore_that_may_not_fit_a_plan_is_left_for_the_next() {
    for (others, fits) in [
        (MAX_WRITES - 2, true),
        (MAX_WRITES - 1, false),
        (MAX_WRITES, false),
    ] {
        let mut world = World::default();
        let id = world
            .with_journal()
            .send("DELETE Users/1", NONE)
            .undo_id
            .clone()
            .unwrap();
        let inverse = r#"{"name":"","api":"Main","path":["Reboot"],"action":{"post":null}}"#;
        let line = format!(
            "{{\"write\":2,\"step\":1,\"inverses\":[{}]}}\n",
            vec![inverse; others].join(",")
        );
        world
            .shell
            .state()
            .journals
            .values_mut()
            .for_each(|text| *text += &line);
        let plan = run(crate::undo::plan(
            &mut world.sender(),
            &Directory::default(),
            &id,
        ))
        .unwrap()
        .ok()
        .unwrap();
        assert_eq!(
            (plan.steps.len(), plan.settled.is_empty()),
            (others + usize::from(fits), fits)
        );
    }
}

#[test]
fn a_promised_id_is_used_once_and_only_if_it_is_an_id() {
    let mut shell = Shell::default();
    let mut id_for = |promised: &str| {
        let mut journal = Journal::new(Some(std::sync::Arc::new(shell.clone())));
        journal.use_id(Some(promised));
        let owner = Owner {
            origin: "https://vault.test".into(),
            user: 7,
        };
        let inverse = Inverse {
            name: String::new(),
            api: String::new(),
            path: Vec::new(),
            action: Action::Delete,
            only_if: Vec::new(),
        };
        assert!(
            run(journal.begin(&mut shell, Some(owner), 1, &[inverse]))
                .unwrap()
                .is_ok()
        );
        journal.undoable().id.unwrap()
    };
    assert_eq!(id_for("u0000abcd"), "u0000abcd");
    assert_ne!(id_for("u0000abcd"), "u0000abcd");
    assert_ne!(id_for("../../etc"), "../../etc");
}
