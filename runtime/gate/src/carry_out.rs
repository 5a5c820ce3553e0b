//! Carries out one step of a plan that may go ahead.

use std::time::Duration;

use sallyport_policy::{Effects, Entities, Refusal, Reversal, Rule, Secret, WriteKind};

use crate::{
    event::Decision,
    inverse::{Inverse, lasting},
    invert::{Foresight, Inverter, settled},
    journal::NO_JOURNAL,
    outlook::deletable,
    plan::{Planned, PlannedChange, plan_change},
    platform::Platform,
    raw_reply::Opened,
    report::State,
    response::{Payload, Response, Stop},
    sender::Sender,
};

const MAX_DELAY: Duration = Duration::from_secs(10);
pub(crate) const CHANGED_MEANWHILE: &str = "someone changed the same values after they were read, so this would no longer \
    make the change that was planned. Read the entity, and call again if the change is still right";
const MORE_THAN_PLANNED: &str = "with the values of the earlier step filled in, it does more than the plan showed. Make it alone";

pub(crate) struct Done {
    pub response: Response,
    /// If the reply is a credential.
    pub secret: Option<Secret>,
    /// False if all was already right. The response is then the entity, if that was read.
    pub was_sent: bool,
}

pub(crate) async fn carry_out<P: Platform>(
    sender: &mut Sender<P>,
    step: &mut Planned,
) -> Result<Done, Stop> {
    if !step.step.delay.is_zero() {
        sender
            .platform
            .sleep(step.step.delay.min(MAX_DELAY))
            .await?;
    }
    if let Some(agreed) = step.change.take_if(|change| change.locks.is_none()) {
        compare_again(sender, step, &agreed).await?;
    }
    let is_needless = step.is_needless_edit();
    // Its locks end with this step.
    let change = step.change.take();
    let policy = sender.policy.clone();
    let opened = match (change, policy.product.entities()) {
        (Some(change), _) if is_needless => {
            let current = change.comparison.current.unwrap_or_default();
            return Ok(not_sent(Response {
                changes: Some(Vec::new()),
                ..current
            }));
        }
        (Some(change), Some(entities)) => {
            let foresight = foresee(sender, entities, step, &change).await?;
            if foresight.is_already_right && step.outlook.is_some() {
                let payload = foresight
                    .entity
                    .map(|entity| Payload::Json(entity.to_string()));
                return Ok(not_sent(Response {
                    status: 200,
                    payload: payload.unwrap_or_default(),
                    ..Response::default()
                }));
            }
            write(sender, entities, step, &change, foresight).await?
        }
        _ => sender.send(&step.request, None).await?,
    };
    if opened.secret.is_some() {
        let event = sender.event(&step.request);
        sender
            .platform
            .record(event.with(Decision::Revealed, Some(opened.response.status)));
    }
    Ok(Done {
        response: opened.response,
        secret: opened.secret,
        was_sent: true,
    })
}

fn not_sent(response: Response) -> Done {
    Done {
        response,
        secret: None,
        was_sent: false,
    }
}

/// Locks and reads once more. The step may then do only what was agreed.
async fn compare_again<P: Platform>(
    sender: &mut Sender<P>,
    step: &mut Planned,
    agreed: &PlannedChange,
) -> Result<(), Stop> {
    if step.is_deferred {
        step.admit_again(sender)?;
    }
    step.change = plan_change(sender, step).await?;
    let Some(now) = step.change.as_ref().map(|change| &change.comparison) else {
        return Err(sender.refuse(
            &step.request,
            Refusal::new(Rule::Confirmation, MORE_THAN_PLANNED),
        ));
    };
    let refusal = if step.is_deferred {
        let (route, shown) = (&now.route, &agreed.comparison.route);
        let confirm = sender.policy.guards.confirm;
        let was_shown = confirm.covers(shown.effects)
            && route
                .cautions
                .iter()
                .all(|caution| shown.cautions.contains(caution));
        let is_same =
            route.template == shown.template && (was_shown || !confirm.covers(route.effects));
        (!is_same).then(|| Refusal::new(Rule::Confirmation, MORE_THAN_PLANNED))
    } else {
        (!now.stays_within(&agreed.comparison))
            .then(|| Refusal::new(Rule::ChangedMeanwhile, CHANGED_MEANWHILE))
    };
    refusal.map_or(Ok(()), |refusal| Err(sender.refuse(&step.request, refusal)))
}

async fn foresee<P: Platform>(
    sender: &mut Sender<P>,
    entities: &dyn Entities,
    step: &Planned,
    change: &PlannedChange,
) -> Result<Foresight, Stop> {
    let (request, write) = (&step.request, &change.write);
    if write.kind == WriteKind::Delete
        && !step.step.only_if.is_empty()
        && deletable(sender, entities, step).await?.0 != State::NotTried
    {
        return Err(sender.refuse(
            request,
            Refusal::new(Rule::ChangedMeanwhile, CHANGED_MEANWHILE),
        ));
    }
    // A lone request needs these reads only for the journal.
    let is_journalled = sender.journal.is_kept() && request.route.effects.contains(Effects::WRITE);
    if !is_journalled && step.outlook.is_none() {
        return Ok(Foresight::default());
    }
    Ok(Inverter {
        sender,
        entities,
        request,
        write,
    }
    .foresee(&change.comparison)
    .await)
}

/// Stores the inverses, sends the write, and corrects them by its outcome.
async fn write<P: Platform>(
    sender: &mut Sender<P>,
    entities: &dyn Entities,
    step: &Planned,
    change: &PlannedChange,
    foresight: Foresight,
) -> Result<Opened, Stop> {
    let (request, number) = (&step.request, step.step.number);
    let is_kept = sender.journal.is_kept();
    if is_kept {
        let owner = match foresight.inverses.iter().any(Inverse::is_possible) {
            true => Some(sender.owner().await?),
            false => None,
        };
        let begun = sender
            .journal
            .begin(&mut sender.platform, owner, number, &foresight.inverses)
            .await;
        begun.map_err(|refusal| sender.refuse(request, refusal))?;
    }
    let edited = change.comparison.edited.as_ref();
    let sent = sender.send(request, edited).await;
    let after = match &sent {
        Ok(opened) if opened.response.succeeded() && is_kept => Some(settled(
            entities,
            request,
            &change.write,
            foresight.inverses.clone(),
            &opened.response.json(),
        )),
        // The write may have been applied.
        Ok(opened) if opened.response.succeeded() || opened.response.status >= 500 => {
            Some(foresight.inverses.clone())
        }
        Err(Stop::OutcomeUnknown(_)) => Some(foresight.inverses.clone()),
        _ => None,
    };
    if let Some(after) = &after
        && !matches!(change.write.reversal, Reversal::Impossible(_))
    {
        let limit = if is_kept {
            lasting(after)
        } else {
            Some(NO_JOURNAL.to_owned())
        };
        limit
            .into_iter()
            .for_each(|why| sender.journal.note_limit(why));
    }
    if is_kept {
        sender
            .journal
            .correct(
                &mut sender.platform,
                number,
                &foresight.inverses,
                &after.unwrap_or_default(),
            )
            .await;
    }
    let mut opened = sent?;
    if edited.is_some() {
        let rows = change.comparison.rows.iter();
        opened.response.changes = Some(rows.flat_map(|row| row.changes.clone()).collect());
    }
    Ok(opened)
}
