//! What a step would do, with nothing written.

use sallyport_policy::{Actor, Effects};

use crate::{
    diff,
    naming::{KnownNames, Namer},
    plan::compare,
    platform::Platform,
    preview::StepPreview,
    response::{DryRun, Judgement, Stop},
    sender::Sender,
    step::Step,
};

/// What a step would do. It reads what the step touches, even if the step would be refused.
pub(crate) async fn dry_run<P: Platform>(
    sender: &mut Sender<P>,
    step: Step,
) -> Result<DryRun, Stop> {
    let policy = sender.policy.clone();
    let actor = Actor::Tool(&sender.tool);
    let unread = |judgement, body| DryRun {
        judgement,
        body,
        current: None,
        preview: StepPreview::default(),
    };
    let request = match policy.inspect(actor, step.request) {
        Ok(request) => request,
        Err(refusal) => return Ok(unread(Judgement::Refused(refusal), None)),
    };
    let refusal = policy.permit(actor, &request).err();
    let effects = request.route.effects;
    let is_write = effects.changes() && !effects.contains(Effects::REVEALS);
    let Some(entities) = policy.product.entities().filter(|_| is_write) else {
        return Ok(unread(
            refusal.map_or_else(|| judgement(sender, effects), Judgement::Refused),
            request.shown_body,
        ));
    };

    let write = entities.describe(&request.target);
    let comparison = match (
        compare(sender, &request, &write, step.schema.as_deref(), true).await,
        &refusal,
    ) {
        (Ok(comparison), _) => comparison,
        (Err(_), Some(refusal)) => {
            return Ok(unread(
                Judgement::Refused(refusal.clone()),
                request.shown_body,
            ));
        }
        (Err(stop), None) => return Err(stop),
    };
    let namer = Namer {
        sender,
        entities,
        request: &request,
        write: &write,
        known: &mut KnownNames::default(),
        stand_in: None,
    };
    let (preview, current) = namer.describe(&comparison).await;
    let mut body = request.shown_body;
    if let (true, Some(mut entity), Some(patch)) = (request.is_edit, current.clone(), &body) {
        diff::merge(&mut entity, patch);
        body = Some(entity);
    }
    let judgement = match refusal.or(comparison.objection) {
        Some(refusal) => Judgement::Refused(refusal),
        None if !request.blanks.is_empty() => Judgement::NeedsConfirmation,
        None => judgement(sender, comparison.route.effects),
    };
    Ok(DryRun {
        judgement,
        body,
        current,
        preview,
    })
}

pub(crate) fn judgement<P: Platform>(sender: &Sender<P>, effects: Effects) -> Judgement {
    match sender.policy.guards.confirm.covers(effects) {
        true => Judgement::NeedsConfirmation,
        false => Judgement::Allowed,
    }
}
