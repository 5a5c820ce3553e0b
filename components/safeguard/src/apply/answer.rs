//! The gate's report as `{data, meta}`: counts, and as many names as a short answer holds.

use sallyport_guest::{
    Notice, Outcome, clip,
    http::{Cause, Failure, Halt, Plan, Report, Request, Row, Rule, State},
};
use serde_json::{Map, Value, json};

use crate::{failure, undo};

/// For the names of each state, where all went well.
const FEW_BYTES: usize = 900;
/// For the names that somebody must look at.
const MANY_BYTES: usize = 5000;
const MAX_CHANGES_BYTES: usize = 12_000;
const STATES: [(State, &str); 7] = [
    (State::Done, "done"),
    (State::Started, "started"),
    (State::AlreadyRight, "alreadyRight"),
    (State::Left, "left"),
    (State::Failed, "failed"),
    (State::Unknown, "unknown"),
    (State::NotTried, "notTried"),
];

pub fn outcome(plan: &Plan, report: Report, is_dry_run: bool, mut notices: Vec<Notice>) -> Outcome {
    let Report {
        digest,
        needs_confirmation,
        changes,
        rows,
        halt,
        resume,
    } = report;
    let (mut data, mut meta) = (Map::new(), Map::new());
    let count = |state: State| rows.iter().filter(|row| row.state == state).count();
    let has_begun = resume.is_some()
        || [State::Done, State::Started, State::Failed, State::Unknown]
            .into_iter()
            .any(|state| count(state) > 0);
    let is_error = halt.is_some();
    data.extend(halt.map(|halt| ("stopped".to_owned(), stopped(plan, halt, &rows))));
    if is_dry_run && !is_error {
        data.insert("dryRun".into(), true.into());
        data.insert(
            "verdict".into(),
            if needs_confirmation {
                "needs_confirmation"
            } else {
                "allowed"
            }
            .into(),
        );
        data.insert("writes".into(), count(State::NotTried).into());
        data.insert("changes".into(), fitted(changes));
        meta.insert("digest".into(), digest.into());
        let notice = Notice::new("dry_run", "Nothing was changed.");
        notices.push(notice.suggest(
            "To make just these changes, call again with meta.digest as `expect`, and no `dryRun`.",
        ));
    }
    for (state, label) in STATES {
        let needs_a_look = is_error && has_begun || state == State::Left;
        let found = rows
            .iter()
            .filter(|row| row.state == state && (state != State::NotTried || is_error));
        let found = named(found, if needs_a_look { MANY_BYTES } else { FEW_BYTES });
        let is_expected = state == State::Done && !is_dry_run;
        data.extend(
            found
                .or_else(|| is_expected.then(|| json!({"count": 0})))
                .map(|found| (label.to_owned(), found)),
        );
    }
    let is_sent = |row: &&Row| {
        matches!(row.state, State::Done | State::Started | State::Unknown)
            || (is_dry_run && row.state == State::NotTried)
    };
    let partly_left = rows.iter().filter(is_sent).filter(|row| row.note.is_some());
    data.extend(named(partly_left, MANY_BYTES).map(|found| ("partlyLeft".to_owned(), found)));
    data.extend(lasting(rows.iter().filter(is_sent)).map(|found| ("cannotUndo".to_owned(), found)));

    if count(State::Started) > 0 {
        let notice = Notice::new(
            "task_still_running",
            "The rows under `started` began a task, which had not ended and may yet fail.",
        );
        notices.push(notice.suggest(
            "Do not start them again. Recipe task-triage shows how to read their outcome.",
        ));
    }
    if is_error && has_begun {
        notices.push(how_to_go_on(resume.as_deref()));
    }
    let (undo_id, no_undo) = undo::id_and_notice();
    notices.extend(no_undo);
    meta.extend(undo_id.map(|id| ("undo".to_owned(), id.into())));
    meta.extend(resume.map(|id| ("resume".to_owned(), id.into())));
    meta.insert("notices".into(), json!(notices));
    Outcome {
        is_error,
        ..Outcome::text(json!({"data": data, "meta": meta}).to_string())
    }
}

fn how_to_go_on(resume: Option<&str>) -> Notice {
    let notice = Notice::new(
        "plan_stopped",
        "The plan stopped part of the way. What is done stays done, and is not rolled back.",
    );
    notice.suggest(match resume {
        Some(id) => format!(r#"Safeguard_Apply {{"resume":"{id}"}} goes on with the rows not tried, for an hour. A failed or unknown row is not sent again: see to it alone."#),
        None => "To go on, make a plan of the rows not tried. Edits can simply be repeated: those that are done are already right.".into(),
    })
}

fn stopped(plan: &Plan, halt: Halt, rows: &[Row]) -> Value {
    let position = halt.at.as_ref().map(|(position, _)| *position as usize);
    let own = position.and_then(|position| own_request(plan, position));
    let request = own.map(|(.., request)| request);
    let mut error = match (halt.cause, request) {
        (Cause::Reported(failures), _) => clip(&failures.join(" "), 2000),
        (Cause::Rejected(response), Some(request)) => failure::rejected(request, &response),
        (Cause::Rejected(response), None) => failure::rejection(&response),
        (Cause::Failure(Failure::Unreadable(response)), Some(request)) => {
            failure::unreadable(request, &response)
        }
        (Cause::Failure(Failure::Refused(refusal)), _)
            if refusal.rule == Rule::Limit && rows.is_empty() && position.is_some() =>
        {
            format!(
                "{} Checking the rows took the whole call: make plans of fewer rows than were reached.",
                refusal.text
            )
        }
        (Cause::Failure(other), _) => failure::not_sent(other),
    };
    // The gate's words are for one request, and rows before this one may be done.
    if !rows.is_empty() && position.is_some() {
        error = error
            .replacen("nothing was sent", "this row was not sent", 1)
            .replacen("Nothing was changed", "This row was not changed", 1);
    }
    let mut stopped = Map::new();
    if let Some((step, row, _)) = own {
        stopped.extend([
            ("step".to_owned(), step.into()),
            ("row".to_owned(), row.into()),
        ]);
    }
    stopped.extend(
        position
            .and_then(|position| rows.get(position))
            .map(|row| ("name".to_owned(), plain(&row.name).into())),
    );
    stopped.extend(
        halt.at
            .map(|(_, line)| ("request".to_owned(), line.replacen(" /", " /v4/", 1).into())),
    );
    stopped.insert("error".into(), error.into());
    stopped.into()
}

/// The step and the row, from 1, of the request at this position of the whole plan.
fn own_request(plan: &Plan, position: usize) -> Option<(usize, usize, &Request)> {
    let Plan::Steps(steps) = plan else {
        return None;
    };
    let rows = steps.iter().zip(1..).flat_map(|(step, number)| {
        step.requests
            .iter()
            .zip(1..)
            .map(move |(request, row)| (number, row, request))
    });
    rows.into_iter().nth(position)
}

/// The count, and the first names of each step. None if there is no row.
fn named<'a>(rows: impl Iterator<Item = &'a Row>, max_bytes: usize) -> Option<Value> {
    let rows: Vec<_> = rows.collect();
    let steps: Vec<_> = rows.chunk_by(|one, next| one.step == next.step).collect();
    let (mut names, mut room) = (Vec::new(), max_bytes);
    for (position, step) in steps.iter().enumerate() {
        let mut share = room / (steps.len() - position);
        for row in *step {
            let id = row.id.map(|id| format!(" (id {id})")).unwrap_or_default();
            let note = row
                .note
                .as_ref()
                .map(|note| format!(": {note}"))
                .unwrap_or_default();
            let name = clip(&format!("{}{id}{note}", plain(&row.name)), 400);
            let Some(left) = share.checked_sub(name.len() + 3) else {
                break;
            };
            (room, share) = (room - (share - left), left);
            names.push(name);
        }
    }
    let mut found = json!({"count": rows.len(), "names": names});
    if names.len() < rows.len() {
        found["more"] = (rows.len() - names.len()).into();
    }
    (!rows.is_empty()).then_some(found)
}

fn lasting<'a>(rows: impl Iterator<Item = &'a Row>) -> Option<Value> {
    let rows: Vec<_> = rows.filter(|row| row.lasting.is_some()).collect();
    let reasons: std::collections::BTreeSet<_> = rows
        .iter()
        .filter_map(|row| row.lasting.as_deref())
        .collect();
    let mut found = named(rows.iter().copied(), FEW_BYTES / 2)?;
    found["why"] = reasons.into_iter().take(5).collect();
    Some(found)
}

fn fitted(changes: Vec<String>) -> Value {
    let (total, mut bytes) = (changes.len(), 0);
    let mut shown: Vec<_> = changes
        .into_iter()
        .take_while(|group| {
            bytes += group.len();
            bytes <= MAX_CHANGES_BYTES
        })
        .collect();
    if shown.len() < total {
        shown.push(format!(
            "And {} more groups of changes. Make smaller plans to see them.",
            total - shown.len()
        ));
    }
    shown.into()
}

/// The gate quotes each name for a person. In JSON that would only add backslashes.
fn plain(name: &str) -> String {
    let (mut plain, mut letters) = (String::new(), name.chars().peekable());
    while let Some(letter) = letters.next() {
        match letter {
            '"' => {}
            '\\' => plain.push(
                letters
                    .next_if(|next| "\\\"".contains(*next))
                    .unwrap_or('\\'),
            ),
            other => plain.push(other),
        }
    }
    plain
}
