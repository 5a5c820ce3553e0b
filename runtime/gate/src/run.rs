//! Carries out a plan that may go ahead: in order, and up to its first failure.

use std::collections::HashMap;

use sallyport_policy::{Entities, Refusal, Reversal, Rule};

use crate::{
    carry_out::{Done, carry_out},
    compare::id_of,
    plan::{Plan, Planned, halt_at},
    platform::Platform,
    preview::StepPreview,
    reference,
    report::{Cause, Halt, Report, RowReport, State},
    response::{Payload, Stop},
    sender::Sender,
    step::Step,
};

pub(crate) const NOT_PARKED: &str = "that plan has been run or is over an hour old, or another replica or an earlier \
    process of this server holds it. Make the plan anew";

/// The rows as they stand before any write.
pub(crate) fn rows(plan: &Plan) -> Vec<RowReport> {
    let row = |step: &Planned| {
        let outlook = step.outlook.as_ref();
        RowReport {
            step: step.step.number,
            name: outlook
                .map(|outlook| row_name(&outlook.preview))
                .unwrap_or_default(),
            state: outlook.map_or(State::NotTried, |outlook| outlook.state),
            id: None,
            note: outlook.and_then(|outlook| outlook.note.clone()),
            lasting: outlook.and_then(|outlook| outlook.lasting.clone()),
        }
    };
    plan.steps.iter().map(row).collect()
}

/// The rows that add to one list differ only in their items.
fn row_name(preview: &StepPreview) -> String {
    let lines = preview.items.iter().flat_map(|item| &item.lines);
    let mut items = lines
        .filter(|_| preview.is_list_edit)
        .map(|line| line.new.chars().take(200).collect::<String>());
    match (items.next(), preview.name.as_str()) {
        (Some(items), name) => format!("{name}: {items}"),
        (None, "") => preview.heading.clone(),
        (None, name) => name.to_owned(),
    }
}

/// `report` holds the plan's [`rows`], and is brought up to date.
pub(crate) async fn run<P: Platform>(
    sender: &mut Sender<P>,
    entities: &dyn Entities,
    mut plan: Plan,
    report: &mut Report,
) {
    if let (Some(id), Some(parking)) = (&plan.parked_as, &sender.parking)
        && !parking.take(id)
    {
        report.halt = Some(Refusal::new(Rule::Malformed, NOT_PARKED).into());
        return;
    }
    if plan.has_rows() && plan.to_do().next().is_none() {
        return;
    }
    let mut dependents = HashMap::<usize, Vec<usize>>::new();
    for (position, step) in plan.steps.iter().enumerate() {
        if let Some(source) = step.step.source {
            dependents.entry(source).or_default().push(position);
        }
    }
    let total = plan.steps.len();
    for position in 0..total {
        let waiting = dependents.remove(&position).unwrap_or_default();
        if let Err(halt) = run_row(
            sender,
            entities,
            &mut plan,
            position,
            &waiting,
            &mut report.rows,
        )
        .await
        {
            report.halt = Some(halt);
            report.resume = park_the_rest(sender, plan, position, &mut report.rows);
            return;
        }
        sender.report_progress("done", position + 1, total).await;
    }
}

/// `waiting` are the positions of the steps that this one's reply fills.
async fn run_row<P: Platform>(
    sender: &mut Sender<P>,
    entities: &dyn Entities,
    plan: &mut Plan,
    position: usize,
    waiting: &[usize],
    rows: &mut [RowReport],
) -> Result<(), Halt> {
    let (step, row) = (&mut plan.steps[position], &mut rows[position]);
    if step
        .outlook
        .as_ref()
        .is_some_and(|outlook| outlook.is_settled)
    {
        return Ok(());
    }
    let creates = step
        .change
        .as_ref()
        .is_some_and(|change| matches!(change.write.reversal, Reversal::Delete { .. }));
    let Done {
        response, was_sent, ..
    } = match carry_out(sender, step).await {
        Ok(done) => done,
        Err(stop) => {
            row.state = state_after(&stop);
            return Err(halt_at(position, &step.step, Cause::Stop(stop)));
        }
    };
    row.state = State::Failed;
    if !response.succeeded() {
        return Err(halt_at(
            position,
            &step.step,
            Cause::Rejected(Box::new(response)),
        ));
    }
    let reply = response.json();
    let receipt = entities.receipt(&reply);
    if !receipt.failures.is_empty() {
        return Err(halt_at(
            position,
            &step.step,
            Cause::Reported(receipt.failures),
        ));
    }
    if let Payload::Unexpected(what) = &response.payload {
        row.state = State::Unknown;
        let stop = Stop::OutcomeUnknown(format!(
            "The reply was {what}, perhaps from a proxy or a maintenance page."
        ));
        return Err(halt_at(position, &step.step, Cause::Stop(stop)));
    }
    row.state = match was_sent {
        false => State::AlreadyRight,
        true if receipt.is_running => State::Started,
        true => State::Done,
    };
    row.id = id_of(entities, &reply).filter(|_| creates && reply.is_object());
    for &dependent in waiting {
        let step = &mut plan.steps[dependent].step;
        match reference::filled(&step.request, &reply) {
            Ok(request) => (step.request, step.source) = (request, None),
            Err(refusal) => {
                rows[dependent].state = State::Failed;
                return Err(halt_at(dependent, step, Cause::Stop(refusal.into())));
            }
        }
    }
    Ok(())
}

fn state_after(stop: &Stop) -> State {
    match stop {
        Stop::OutcomeUnknown(_) => State::Unknown,
        // Nothing is wrong with the row itself.
        Stop::Unavailable(_) | Stop::SignedOut => State::NotTried,
        Stop::Refused(refusal)
            if matches!(refusal.rule, Rule::Limit | Rule::Audit | Rule::Journal) =>
        {
            State::NotTried
        }
        Stop::Refused(_) | Stop::Unreadable(_) => State::Failed,
    }
}

/// Keeps the rows that were not tried, but for those that build on a row that has no reply.
fn park_the_rest<P: Platform>(
    sender: &Sender<P>,
    plan: Plan,
    from: usize,
    rows: &mut [RowReport],
) -> Option<String> {
    let parking = sender.parking.clone().filter(|_| plan.has_rows())?;
    let (mut rest, mut positions) = (Vec::new(), HashMap::new());
    for (position, planned) in plan.steps.into_iter().enumerate().skip(from) {
        if rows[position].state != State::NotTried {
            continue;
        }
        let source = planned
            .step
            .source
            .map(|source| positions.get(&source).copied());
        if source == Some(None) {
            rows[position].note =
                Some("it builds on a row that was not done, and is not resumed".into());
            continue;
        }
        positions.insert(position, rest.len());
        rest.push(Step {
            source: source.flatten(),
            ..planned.step
        });
    }
    let user = sender.known_user().filter(|_| !rest.is_empty())?;
    parking.park(user, rest)
}
