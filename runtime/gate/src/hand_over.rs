//! Gives the person a link where only they can go on. Nothing is written, and no credential fetched.

use sallyport_policy::{ASK, Admitted, Effects, Refusal, Reversal, Rule};
use serde_json::Value;

use crate::{
    event::Decision,
    link::Link,
    plan::{Plan, Planned},
    platform::Platform,
    question::{Answer, Question},
    response::{Payload, Response, Stop},
    sender::Sender,
};

const NO_PAGE: &str = "Nothing was sent: this needs the person's page, which is not served here. \
    A person can do it in the appliance's web client.";

/// How a caller's person reaches the page.
#[derive(Clone)]
pub struct PageAccess {
    /// With no final slash.
    pub url: String,
    /// False for a script, which must fail at once and not wait for a yes.
    pub takes_approvals: bool,
}

pub(crate) async fn credential<P: Platform>(
    sender: &mut Sender<P>,
    page: Option<&PageAccess>,
    plan: &Plan,
) -> Result<Response, Stop> {
    let step = &plan.steps[0];
    let url = link_to(sender, page, plan).await?;
    read_owner(sender, &step.request).await?;
    // Offering it can make the client repeat the call, which would spend the person's yes.
    if !sender.policy.guards.confirm.covers(step.effects()) {
        offer(
            sender,
            &url,
            "Open this page and sign in to see the credential. The agent will not see it.",
        )
        .await?;
    }
    sender.record(&step.request, Decision::LinkIssued);
    Ok(Response {
        status: 200,
        payload: Payload::Link(url),
        ..Response::default()
    })
}

/// The plan stops here, and the text holds its link. `why` completes "Nothing was sent yet:".
pub(crate) async fn plan<P: Platform>(
    sender: &mut Sender<P>,
    page: Option<&PageAccess>,
    plan: &Plan,
    why: &str,
) -> Stop {
    let issuing = async {
        let url = link_to(sender, page, plan).await?;
        offer(
            sender,
            &url,
            "Open this page and sign in to review the change, and to send it.",
        )
        .await?;
        Ok(url)
    };
    let url = match issuing.await {
        Ok(url) => url,
        Err(stop) => return stop,
    };
    let mut check = None;
    if let Some(step) = plan.to_do().next()
        && let (Some(change), Some(entities)) = (&step.change, sender.policy.product.entities())
    {
        sender.record(&step.request, Decision::LinkIssued);
        check = Some(entities.how_to_check(&step.request.target, &change.write));
    }
    Stop::Unavailable(format!(
        "Nothing was sent yet: {why}. Give them this link. They sign in there, see the change, \
         and press Send or Cancel.\n{url}\nDo not repeat this call. Once they are done, check with {}.",
        check.unwrap_or_default()
    ))
}

/// What a credential belongs to, or null. It fails if that cannot give the credential now.
pub(crate) async fn read_owner<P: Platform>(
    sender: &mut Sender<P>,
    credential: &Admitted,
) -> Result<Value, Stop> {
    let policy = sender.policy.clone();
    let Some(entities) = policy.product.entities() else {
        return Ok(Value::Null);
    };
    let Some(request) = entities.owner(&credential.target) else {
        return Ok(Value::Null);
    };
    let owner = match sender.read(request).await {
        Ok(response) if response.succeeded() && response.json().is_object() => response.json(),
        Ok(response) if response.status == 404 => Value::Null,
        // The credential's own request will tell.
        _ => return Ok(Value::Null),
    };
    match entities.withholds(&credential.target, &owner) {
        Some(why) => Err(Stop::Unavailable(why)),
        None => Ok(owner),
    }
}

async fn link_to<P: Platform>(
    sender: &mut Sender<P>,
    page: Option<&PageAccess>,
    plan: &Plan,
) -> Result<String, Stop> {
    let steps = &plan.steps;
    let page = page.ok_or_else(|| Stop::Unavailable(NO_PAGE.into()))?;
    if let Some(step) = steps.iter().find(|step| !step.request.secrets.is_empty()) {
        let reason = format!(
            "it needs the person's page, and a link must not hold a secret. Give \"{ASK}\" in its place"
        );
        return Err(sender.refuse(&step.request, Refusal::new(Rule::SetsSecret, reason)));
    }
    let user = sender.current_user().await?;
    let is_reversible = |step: &Planned| {
        step.change
            .as_ref()
            .is_some_and(|change| !matches!(change.write.reversal, Reversal::Impossible(_)))
    };
    let mut link = Link {
        tool: sender.tool.clone(),
        steps: steps.iter().map(|step| step.step.clone()).collect(),
        parked_as: None,
        has_rows: plan.has_rows(),
        undo_id: steps
            .iter()
            .any(is_reversible)
            .then(|| sender.journal.promise())
            .flatten(),
        user,
    };
    let has_file = steps.iter().any(|step| step.request.file.is_some());
    if has_file || plan.parked_as.is_some() || link.encode().is_none() {
        let steps = std::mem::take(&mut link.steps);
        link.parked_as = plan
            .parked_as
            .clone()
            .or_else(|| sender.parking.as_ref()?.park(link.user.id, steps));
    }
    let encoded = link
        .encode()
        .filter(|_| link.parked_as.is_some() || !link.steps.is_empty());
    let no_room = || {
        Refusal::new(
            Rule::Limit,
            "it needs the person's page, and the server has no room to hold it until then. Split it",
        )
    };
    Ok(format!(
        "{}/reveal?r={}",
        page.url,
        encoded.ok_or_else(no_room)?
    ))
}

async fn offer<P: Platform>(sender: &mut Sender<P>, url: &str, message: &str) -> Result<(), Stop> {
    if sender.has_written {
        return Ok(());
    }
    let appliance = sender.connect(Effects::READ).await?;
    let message = format!("{}: {message}", appliance.host());
    match sender
        .platform
        .offer(url, &Question::open(message, url))
        .await
    {
        Answer::Deferred => Err(sender.wait_for_answer()),
        _ => Ok(()),
    }
}
