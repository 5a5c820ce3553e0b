//! Asks the person about a plan, once, before its first write.

use sallyport_policy::{Effects, Refusal, Rule};
use serde_json::{Value, json};

use crate::{
    event::Decision,
    hand_over::{self, PageAccess},
    naming::Namer,
    plan::{Plan, Planned},
    platform::Platform,
    preview::Preview,
    question::{Answer, Question},
    response::Stop,
    sender::Sender,
};

/// A person cannot judge more than this, and is never shown a request cut short.
const MAX_QUESTION_BYTES: usize = 64 << 10;

/// Who goes on with a plan.
#[derive(PartialEq, Eq)]
pub(crate) enum Way {
    Gate,
    /// The plan only asks for credentials, and their page asks the person.
    Page,
}

pub(crate) async fn confirm<P: Platform>(
    sender: &mut Sender<P>,
    plan: &mut Plan,
    page: Option<&PageAccess>,
) -> Result<Way, Stop> {
    let setting = sender.policy.guards.confirm;
    let needs_yes = |step: &Planned| setting.covers(step.effects()) && !step.is_already_done();
    let has_blanks = plan
        .steps
        .iter()
        .any(|step| !step.request.blanks.is_empty());
    let first = plan.steps.iter().position(needs_yes);
    if has_blanks || first.is_some() {
        // The person may take minutes. Each entity is locked and read again after their yes.
        plan.release_locks();
    }
    if has_blanks {
        return Err(hand_over::plan(sender, page, plan, "the person must type a secret").await);
    }
    let Some(first) = first else {
        return Ok(Way::Gate);
    };

    let needs = format!("with SALLYPORT_CONFIRM={setting} this request needs a person's yes");
    if sender.platform.cannot_ask().is_some() && page.is_some_and(|page| page.takes_approvals) {
        if plan
            .steps
            .iter()
            .all(|step| step.effects().contains(Effects::REVEALS))
        {
            return Ok(Way::Page);
        }
        let why = format!("{needs} (rule `confirmation`), and this client cannot ask for one");
        return Err(hand_over::plan(sender, page, plan, &why).await);
    }
    let decision = match ask(sender, plan).await? {
        Ok(decision) => decision,
        Err(why) => {
            let step = &plan.steps[first];
            let cautions = step
                .change
                .iter()
                .flat_map(|change| &change.comparison.route.cautions);
            let cautions: String = cautions.flat_map(|caution| [*caution, " "]).collect();
            let reason = format!(
                "{needs}, but {why}. {cautions}A person can do it in the appliance's web client, \
                 or an operator can lower SALLYPORT_CONFIRM (`none` never asks)"
            );
            return Err(sender.refuse(&step.request, Refusal::new(Rule::Confirmation, reason)));
        }
    };
    for step in plan.steps.iter().filter(|step| step.change.is_some()) {
        sender.record(&step.request, decision);
    }
    if decision == Decision::Confirmed {
        Ok(Way::Gate)
    } else {
        Err(sender.wait_for_answer())
    }
}

/// The inner error completes "this request needs a person's yes, but".
async fn ask<P: Platform>(
    sender: &mut Sender<P>,
    plan: &Plan,
) -> Result<Result<Decision, &'static str>, Stop> {
    if let Some(why) = sender.platform.cannot_ask() {
        return Ok(Err(why));
    }
    // Answering makes some clients repeat the call, and the earlier write with it.
    if sender.has_written {
        return Ok(Err(
            "this call has already made a change, and may not ask after that",
        ));
    }
    let message = preview(sender, plan).await?.text();
    if message.len() > MAX_QUESTION_BYTES {
        return Ok(Err(
            "it is over 64 KiB, which is too long to show; split it",
        ));
    }
    let requests = plan.steps.iter().map(|step| &step.request);
    let requests = requests.map(|request| {
        json!([
            request.target.method,
            request.target.api,
            request.target.encode(""),
            request.body
        ])
    });
    let subject = json!([message, Value::from_iter(requests)]).to_string();
    let field = json!({"type": "boolean", "title": "Go ahead", "default": false});
    let question = Question::form(message, "confirm", field);
    Ok(match sender.platform.ask(&subject, &question).await {
        answer if answer.is_yes("confirm") => Ok(Decision::Confirmed),
        Answer::Deferred => Ok(Decision::ConfirmationAsked),
        _ => Err("none was given"),
    })
}

pub(crate) async fn preview<P: Platform>(
    sender: &mut Sender<P>,
    plan: &Plan,
) -> Result<Preview, Stop> {
    let policy = sender.policy.clone();
    let appliance = sender.connect(Effects::READ).await?.host().to_owned();
    let mut steps = Vec::new();
    for step in &plan.steps {
        if let (Some(entities), Some(change)) = (policy.product.entities(), &step.change) {
            let namer = Namer {
                sender,
                entities,
                request: &step.request,
                write: &change.write,
            };
            steps.push(namer.describe(&change.comparison).await.0);
        }
    }
    Ok(Preview { appliance, steps })
}
