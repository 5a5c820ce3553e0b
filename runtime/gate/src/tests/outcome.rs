//! What the gate gives a tool, in words for a snapshot.

use sallyport_policy::Refusal;

use crate::{Cause, Halt, Judgement, Payload, Report, Response, Stop, Undoable};

pub fn answer(answer: &Result<Response, Stop>) -> String {
    answer.as_ref().map_or_else(stop, response)
}

pub fn response(response: &Response) -> String {
    let payload = match &response.payload {
        Payload::Empty => "empty".into(),
        Payload::Secret(handle) => format!("secret {handle}"),
        Payload::Json(text)
        | Payload::Text(text)
        | Payload::Withheld(text)
        | Payload::Unexpected(text)
        | Payload::Link(text) => text.clone(),
    };
    let changes = response
        .changes
        .as_ref()
        .map(|changes| format!(", changes {}", serde_json::json!(changes)));
    format!(
        "{} {payload}{}",
        response.status,
        changes.unwrap_or_default()
    )
}

pub fn stop(stop: &Stop) -> String {
    match stop {
        Stop::Refused(refused) => refusal(refused),
        Stop::SignedOut => "signed out".into(),
        Stop::Unavailable(why) => format!("unavailable: {why}"),
        Stop::Unreadable(reply) => format!("unreadable: {}", response(reply)),
        Stop::OutcomeUnknown(why) => format!("outcome unknown: {why}"),
    }
}

fn refusal(
    Refusal {
        rule,
        reason,
        properties,
    }: &Refusal,
) -> String {
    match properties.len() {
        0 => format!("refused by {rule}: {reason}"),
        count => format!("refused by {rule}, for {count} properties: {reason}"),
    }
}

pub fn judgement(judgement: &Judgement) -> String {
    match judgement {
        Judgement::Allowed => "allowed".into(),
        Judgement::NeedsConfirmation => "needs a yes".into(),
        Judgement::Refused(refused) => refusal(refused),
    }
}

pub fn halt(Halt { at, cause }: &Halt) -> String {
    let place = at
        .as_ref()
        .map(|(position, line)| format!(" at {position} ({line})"));
    let cause = match cause {
        Cause::Stop(stopped) => stop(stopped),
        Cause::Rejected(reply) => format!("rejected: {}", response(reply)),
        Cause::Reported(failures) => failures.join(" "),
    };
    format!("halt{}: {cause}", place.unwrap_or_default())
}

pub fn report(report: &Report) -> String {
    let rows = report.rows.iter().map(|row| {
        let id = row.id.map(|id| format!("id {id}"));
        let lasting = row
            .lasting
            .as_ref()
            .map(|why| format!("lasts, as {}", why.split('.').next().unwrap()));
        let details = [id, row.note.clone(), lasting].into_iter().flatten();
        let details: String = details.flat_map(|detail| ["; ".into(), detail]).collect();
        format!("step {} {}: {:?}{details}", row.step, row.name, row.state)
    });
    let mut lines = Vec::from_iter(rows);
    lines.extend(report.needs_confirmation.then(|| "needs a yes".into()));
    lines.extend(report.halt.as_ref().map(halt));
    lines.extend(report.resume.as_ref().map(|_| "can be resumed".into()));
    lines.join("\n")
}

pub fn undoable(Undoable { id, limit }: &Undoable) -> String {
    let id = id.as_ref().map(|id| format!("\nundo {id}"));
    let limit = limit.as_ref().map(|why| format!("\nno undo: {why}"));
    id.unwrap_or_default() + &limit.unwrap_or_default()
}
