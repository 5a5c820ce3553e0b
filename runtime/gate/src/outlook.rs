//! Works out what each row of a plan would do, before any write. Only reads are sent.

use std::collections::HashMap;

use sallyport_policy::{Effects, Entities, Refusal, Request, Reversal, Rule, WriteKind};
use serde_json::Value;

use crate::{
    diff,
    inverse::{fingerprint, lasting},
    invert::{Foresight, Inverter},
    journal::NO_JOURNAL,
    naming::{KnownNames, Namer},
    plan::{Outlook, Plan, Planned, halt_at, name_the_caller, plan_change},
    platform::Platform,
    preview::StepPreview,
    reference,
    report::{Cause, Halt, State},
    response::Stop,
    sender::Sender,
};

const GONE: &str = "it no longer exists";

/// What the rows so far have settled.
#[derive(Default)]
struct Earlier {
    names: KnownNames,
    /// The value that each edit gives each field, by the entity's lock.
    values: HashMap<(String, String), Value>,
}

pub(crate) async fn work_out<P: Platform>(
    sender: &mut Sender<P>,
    entities: &dyn Entities,
    plan: &mut Plan,
) -> Result<(), Halt> {
    let total = plan.steps.len();
    sender.allow_requests_for(total);
    let mut earlier = Earlier::default();
    for position in 0..total {
        let (before, [step, ..]) = plan.steps.split_at_mut(position) else {
            break;
        };
        let source = step.step.source.and_then(|source| before.get(source));
        match outlook(sender, entities, step, source, &mut earlier).await {
            Ok(outlook) => step.outlook = Some(outlook),
            Err(stop) => return Err(halt_at(position, &step.step, Cause::Stop(stop))),
        }
        // Rows may need the same lock, and a long plan must not hold up others.
        if let Some(change) = &mut step.change {
            change.locks = None;
            change.comparison.forget_entities();
        }
        sender.report_progress("checked", position + 1, total).await;
    }
    Ok(())
}

async fn outlook<P: Platform>(
    sender: &mut Sender<P>,
    entities: &dyn Entities,
    step: &mut Planned,
    source: Option<&Planned>,
    earlier: &mut Earlier,
) -> Result<Outlook, Stop> {
    let effects = step.request.route.effects;
    if !effects.changes() || effects.intersects(Effects::REVEALS | Effects::SIGNS_OUT) {
        let reason = "a plan holds only changes, and this request is none. Make it alone";
        return Err(sender.refuse(&step.request, Refusal::new(Rule::ToolScope, reason)));
    }
    name_the_caller(sender, effects).await?;
    let (state, note) = compare_and_narrow(sender, entities, step).await?;
    let is_settled = state != State::NotTried;
    let request = &step.request;
    let Some(change) = &step.change else {
        let preview = StepPreview {
            name: request.target.path.to_string(),
            ..StepPreview::default()
        };
        return Ok(Outlook {
            preview,
            state,
            is_settled,
            note,
            lasting: None,
        });
    };
    let write = &change.write;
    if let (true, Some(lock), Some(patch)) = (
        request.is_edit && step.can_read(),
        &write.lock,
        &request.shown_body,
    ) {
        earlier
            .note_values(lock, patch)
            .map_err(|refusal| sender.refuse(request, refusal))?;
    }
    let foresight = match step.is_deferred {
        true => Foresight::default(),
        false => {
            Inverter {
                sender,
                entities,
                request,
                write,
            }
            .foresee(&change.comparison)
            .await
        }
    };
    if let (Some(entity), Some(path)) = (
        &foresight.entity,
        write.parts.first().and_then(|part| part.path.clone()),
    ) {
        earlier.names.by_path.insert(path, entities.name(entity));
    }
    let source_name = source
        .and_then(|source| source.outlook.as_ref())
        .map(|outlook| &outlook.preview.name);
    let stand_in = source
        .zip(source_name)
        .zip(reference::position_in_path(&step.step.request));
    let stand_in = stand_in.map(|((source, name), position)| {
        (
            position,
            format!("from step {} for {name}", source.step.number),
        )
    });
    let namer = Namer {
        sender,
        entities,
        request,
        write,
        known: &mut earlier.names,
        stand_in,
    };
    let (mut preview, _) = namer.describe(&change.comparison).await;
    if let Some(name) = source_name.filter(|_| step.can_read()) {
        preview.name = format!("{} for {name}", preview.name).trim_start().into();
    }
    let lasting = match (&write.reversal, sender.journal.is_kept()) {
        (Reversal::Impossible(why), _) => Some((*why).to_owned()),
        (_, false) => Some(NO_JOURNAL.to_owned()),
        (_, true) => lasting(&foresight.inverses),
    };
    let is_right = foresight.is_already_right || step.is_needless_edit();
    let state = if state == State::NotTried && is_right {
        State::AlreadyRight
    } else {
        state
    };
    Ok(Outlook {
        preview,
        state,
        is_settled,
        note,
        lasting,
    })
}

/// Compares the step with the present state. Of an undo, it leaves out what someone has changed since.
async fn compare_and_narrow<P: Platform>(
    sender: &mut Sender<P>,
    entities: &dyn Entities,
    step: &mut Planned,
) -> Result<(State, Option<String>), Stop> {
    let mut left = Vec::new();
    loop {
        step.change = None;
        step.change = match plan_change(sender, step).await {
            Err(Stop::Unreadable(reply))
                if reply.status == 404 && !step.step.only_if.is_empty() =>
            {
                return Ok((State::Left, Some(GONE.into())));
            }
            other => other?,
        };
        let Some(change) = step
            .change
            .as_ref()
            .filter(|_| !step.step.only_if.is_empty())
        else {
            break;
        };
        let Some(row) = change.comparison.rows.first() else {
            break;
        };
        if change.write.kind == WriteKind::Delete {
            return deletable(sender, entities, step).await;
        }
        let wanted = step.request.body.clone().unwrap_or_default();
        let present = if step.request.is_edit {
            &row.entity
        } else {
            row.changes.first().map_or(&Value::Null, |list| &list.old)
        };
        let before = step.step.only_if.len();
        step.step.only_if.retain(|expected| {
            let now = fingerprint(entities, diff::at(present, &expected.field));
            let is_back = now == fingerprint(entities, diff::at(&wanted, &expected.field));
            if !is_back && now != expected.fingerprint {
                left.push(expected.field.clone());
            }
            !is_back && now == expected.fingerprint
        });
        if step.step.only_if.is_empty() {
            return Ok((
                if left.is_empty() {
                    State::AlreadyRight
                } else {
                    State::Left
                },
                changed_since(&left),
            ));
        }
        if step.step.only_if.len() == before {
            break;
        }
        let kept = step
            .step
            .only_if
            .iter()
            .map(|expected| (expected.field.as_str(), diff::at(&wanted, &expected.field)));
        step.step.request.body = Some(diff::patch_of(kept).to_string());
        step.admit_again(sender)?;
    }
    Ok((State::NotTried, changed_since(&left)))
}

/// Whether an undo may still delete what its change created.
pub(crate) async fn deletable<P: Platform>(
    sender: &mut Sender<P>,
    entities: &dyn Entities,
    step: &Planned,
) -> Result<(State, Option<String>), Stop> {
    let target = &step.request.target;
    let reply = sender
        .read(Request::get(&target.api, target.path.segments().to_vec()))
        .await?;
    if reply.status == 404 {
        return Ok((State::AlreadyRight, None));
    }
    if !reply.succeeded() {
        return Err(Stop::Unreadable(Box::new(reply)));
    }
    let entity = reply.json();
    let changed = step.step.only_if.iter().filter(|expected| {
        fingerprint(entities, diff::at(&entity, &expected.field)) != expected.fingerprint
    });
    let note = changed_since(
        &changed
            .map(|expected| expected.field.clone())
            .collect::<Vec<_>>(),
    );
    Ok((
        if note.is_some() {
            State::Left
        } else {
            State::NotTried
        },
        note,
    ))
}

fn changed_since(fields: &[String]) -> Option<String> {
    let what = fields.join(", ");
    let what = if what.is_empty() { "the list" } else { &what };
    (!fields.is_empty()).then(|| format!("someone has changed {what} since"))
}

impl Earlier {
    /// Two rows that disagree are a mistake, such as a line that a spreadsheet has twice.
    fn note_values(&mut self, entity: &str, patch: &Value) -> Result<(), Refusal> {
        for change in diff::changes(&Value::Null, patch) {
            let key = (entity.to_owned(), change.field.to_lowercase());
            if *self.values.entry(key).or_insert(change.new.clone()) != change.new {
                let reason = format!(
                    "an earlier row gives {} of the same entity another value. Keep one of them",
                    change.field
                );
                return Err(Refusal::new(Rule::Malformed, reason));
            }
        }
        Ok(())
    }
}
