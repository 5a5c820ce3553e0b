//! Tells the person what became of the change that they decided on.

use sallyport_gate::{Cause, Report, State, Undoable};
use sallyport_policy::visible;

use super::problem::Problem;
use crate::page::{html, reply::Reply};

const BACK_TO_ASSISTANT: &str = "Close this tab, and tell your assistant.";
const MAX_NAMES: usize = 200;
const STATES: [(State, &str); 7] = [
    (State::Failed, "Failed"),
    (State::Unknown, "Outcome unknown"),
    (State::NotTried, "Not tried"),
    (State::Left, "Left as it is"),
    (State::Started, "Started"),
    (State::Done, "Done"),
    (State::AlreadyRight, "Already right"),
];

pub(super) fn cancelled() -> Reply {
    html::done(
        "Nothing was sent",
        &[
            "You cancelled this change.".into(),
            BACK_TO_ASSISTANT.into(),
        ],
    )
}

pub(super) fn sent(report: Report, has_rows: bool, undo: &Undoable) -> Result<Reply, Problem> {
    let (title, mut lines) = match report.halt {
        None => (
            "The change was sent",
            vec!["The appliance accepted it.".to_owned()],
        ),
        Some(halt) => match halt.cause {
            Cause::Reported(failures) => ("Sent, but not all of it worked", failures),
            _ if has_rows && !report.rows.is_empty() => (
                "Sent, but not all of it worked",
                vec![Problem::from(halt).cause()],
            ),
            _ => return Err(halt.into()),
        },
    };
    for (state, label) in STATES.into_iter().filter(|_| has_rows) {
        let names: Vec<_> = report
            .rows
            .iter()
            .filter(|row| row.state == state)
            .map(|row| row.name.as_str())
            .collect();
        let more = if names.len() > MAX_NAMES { ", …" } else { "" };
        let shown = names[..names.len().min(MAX_NAMES)].join(", ");
        lines.extend(
            (!names.is_empty()).then(|| format!("{label} ({}): {shown}{more}", names.len())),
        );
    }
    lines.extend(
        report
            .resume
            .map(|id| format!("Your assistant can go on with the rest: its id is {id}.")),
    );
    lines.extend(
        undo.id
            .as_ref()
            .map(|id| format!("Your assistant can undo it: its id is {id}.")),
    );
    lines.push(BACK_TO_ASSISTANT.into());
    Ok(html::done(
        title,
        &lines.iter().map(|line| visible(line)).collect::<Vec<_>>(),
    ))
}
