//! Carries out one step of a plan that may go ahead.

use sallyport_policy::{Refusal, Rule, Secret};

use crate::{
    event::Decision,
    plan::{Planned, plan_change},
    platform::Platform,
    response::{Response, Stop},
    sender::Sender,
};

pub(crate) const CHANGED_MEANWHILE: &str = "someone changed the same values after they were read, so this would no longer \
    make the change that was planned. Read the entity, and call again if the change is still right";

/// With the credential, if the reply is one.
pub(crate) async fn carry_out<P: Platform>(
    sender: &mut Sender<P>,
    mut step: Planned,
) -> Result<(Response, Option<Secret>), Stop> {
    if !step.delay.is_zero() {
        sender.platform.sleep(step.delay).await;
    }
    if let Some(agreed) = step.change.take_if(|change| change.locks.is_none()) {
        step.change = plan_change(sender, &step).await?;
        if !step
            .change
            .as_ref()
            .is_some_and(|now| now.comparison.does_the_same_as(&agreed.comparison))
        {
            return Err(sender.refuse(
                &step.request,
                Refusal::new(Rule::ChangedMeanwhile, CHANGED_MEANWHILE),
            ));
        }
    }
    if step.is_already_done() {
        let current = step
            .change
            .and_then(|change| change.comparison.current)
            .unwrap_or_default();
        let changes = Some(Vec::new());
        return Ok((Response { changes, ..current }, None));
    }

    let comparison = step.change.as_ref().map(|change| &change.comparison);
    let edited = comparison.and_then(|comparison| comparison.edited.as_ref());
    let opened = sender.send(&step.request, edited).await?;
    let mut response = opened.response;
    if let (Some(comparison), Some(_)) = (comparison, edited) {
        response.changes = Some(
            comparison
                .rows
                .iter()
                .flat_map(|row| row.changes.clone())
                .collect(),
        );
    }
    if opened.secret.is_some() {
        let event = sender.event(&step.request);
        sender
            .platform
            .record(event.with(Decision::Revealed, Some(response.status)));
    }
    Ok((response, opened.secret))
}
