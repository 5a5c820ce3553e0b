//! A plan's rows, grouped into a question that a person can read.

use serde_json::{Value, json};

use super::world::{Cases, NONE, World, step};
use crate::{Answer, Order, Source, Step};

fn users(count: usize, body: impl Fn(usize) -> Value) -> Vec<Step> {
    (0..count).map(|at| step("POST Users", body(at))).collect()
}

fn summarise(world: &mut World, steps: Vec<Step>) {
    let report = world.with_journal().order(Order {
        what: Source::Steps(steps),
        is_dry_run: true,
        expect: None,
    });
    world.keep_lines(&[]).show(report.changes.join("\n\n"));
}

#[test]
fn like_rows_are_grouped() {
    let mut cases = Cases::default();
    let mut case = |title: &str, steps| cases.add(title, 0, |world| summarise(world, steps));
    let named = |at: usize| format!("user{at}");
    case(
        "what all share",
        users(3, |at| json!({"Name": named(at), "Title": "clerk"})),
    );
    case(
        "a few rows that differ",
        users(4, |at| json!({"Name": named(at), "Floor": at})),
    );
    case(
        "more of them",
        users(5, |at| json!({"Name": named(at), "Floor": at})),
    );
    case(
        "two values in too few rows to split",
        users(8, |at| json!({"Name": named(at), "Floor": at % 2})),
    );
    case(
        "two values",
        users(9, |at| json!({"Name": named(at), "Floor": at % 2})),
    );
    case(
        "a value that needs a yes always splits",
        users(3, |at| json!({"Name": named(at), "Role": at % 2})),
    );
    case(
        "long values",
        users(
            1,
            |_| json!({"Title": "t".repeat(400), "Role": "r".repeat(400)}),
        ),
    );
    case(
        "old values",
        [1, 2]
            .map(|id| {
                step(
                    &format!("PATCH Users/{id}"),
                    json!({"Title": "boss", "Floor": 1}),
                )
            })
            .into(),
    );
    case(
        "one entity",
        [1, 3]
            .map(|id| step("POST Teams/2/Members/Add", json!([{"Id": id}])))
            .into(),
    );
    case(
        "notes that differ",
        [1, 2]
            .map(|id| step(&format!("DELETE Teams/{id}"), NONE))
            .into(),
    );
    case(
        "a note that all share",
        [1, 2]
            .map(|id| step(&format!("POST Users/{id}/Unlock?force=true"), NONE))
            .into(),
    );
    case(
        "a batch",
        vec![step("POST Users/BatchDelete", json!([1, 2]))],
    );
    case(
        "two steps",
        vec![
            step("DELETE Notes/1", NONE),
            Step {
                number: 2,
                ..step("DELETE Notes/1", NONE)
            },
        ],
    );
}

#[test]
fn a_question_stays_short() {
    let mut cases = Cases::default();
    cases.add(
        "a small group leaves its room to the large ones",
        0,
        |world| {
            let group = |number, count| {
                users(
                    count,
                    |at| json!({"Name": format!("{at:0width$}", width = 1 + at % 7 * 9)}),
                )
                .into_iter()
                .map(move |step| Step { number, ..step })
            };
            summarise(
                world,
                group(1, 70)
                    .chain(group(2, 3))
                    .chain(group(3, 80))
                    .collect(),
            );
        },
    );
    cases.add("too varied to show", 0, |world| {
        world
            .answers(Some(Answer::Declined))
            .apply(users(12, |at| json!({"Role": format!("{at:0300}")})));
        world.keep_lines(&["ask", "audit"]);
        assert!(world.shell.state().subjects.is_empty());
    });
}
