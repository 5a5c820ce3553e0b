//! Asks the person about a plan, once, before its first write.

use sallyport_policy::{Confirm, Effects, Refusal, Rule};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{
    event::Decision,
    hand_over::{self, PageAccess},
    overview::Overview,
    plan::{Plan, Planned},
    platform::Platform,
    question::{Answer, Question},
    response::Stop,
    sender::Sender,
    summary::MAX_QUESTION_CHARS,
};

/// A person cannot judge more than this of one request, and is never shown it cut short.
const MAX_REQUEST_BYTES: usize = 64 << 10;
/// In one call.
const MAX_UNASKED_WRITES: usize = 25;

/// Who goes on with a plan.
#[derive(PartialEq, Eq)]
pub(crate) enum Way {
    Gate,
    /// The plan only asks for credentials, and their page asks the person.
    Page,
}

/// Why the person must say yes first, if they must.
pub(crate) fn reason_to_ask<P: Platform>(sender: &Sender<P>, plan: &Plan) -> Option<String> {
    let setting = sender.policy.guards.confirm;
    let subject = if plan.has_rows() { "plan" } else { "request" };
    if always_asks(plan) {
        return Some(format!("this {subject} needs a person's yes"));
    }
    if plan.to_do().any(|step| setting.covers(step.effects())) {
        return Some(format!(
            "with SALLYPORT_CONFIRM={setting} this {subject} needs a person's yes"
        ));
    }
    let writes_of = |step: &Planned| match &step.outlook {
        Some(outlook) => outlook.preview.items.len(),
        None => usize::from(step.effects().changes()),
    };
    let writes: usize = plan.to_do().map(writes_of).sum();
    let is_many = writes > 0 && sender.writes + writes > MAX_UNASKED_WRITES;
    (is_many && setting != Confirm::None)
        .then(|| format!("more than {MAX_UNASKED_WRITES} writes need a person's yes"))
}

fn always_asks(plan: &Plan) -> bool {
    plan.to_do()
        .any(|step| step.effects().contains(Effects::ALWAYS_ASKS))
}

pub(crate) fn has_blanks(plan: &Plan) -> bool {
    plan.steps
        .iter()
        .any(|step| !step.request.blanks.is_empty())
}

pub(crate) async fn confirm<P: Platform>(
    sender: &mut Sender<P>,
    plan: &mut Plan,
    page: Option<&PageAccess>,
) -> Result<Way, Stop> {
    let needs = reason_to_ask(sender, plan);
    if has_blanks(plan) || needs.is_some() {
        // The person may take minutes. Each entity is locked and read again after their yes.
        plan.release_locks();
    }
    let only_reveals = plan
        .steps
        .iter()
        .all(|step| step.effects().contains(Effects::REVEALS));
    if has_blanks(plan) && only_reveals {
        return Ok(Way::Page);
    }
    if has_blanks(plan) {
        return Err(hand_over::plan(sender, page, plan, "the person must type a secret").await);
    }
    let Some(needs) = needs else {
        return Ok(Way::Gate);
    };
    if sender.platform.cannot_ask().is_some() && page.is_some_and(|page| page.takes_approvals) {
        if only_reveals {
            return Ok(Way::Page);
        }
        let why = format!("{needs} (rule `confirmation`), and this client cannot ask for one");
        return Err(hand_over::plan(sender, page, plan, &why).await);
    }
    let decision = match ask(sender, plan).await? {
        Ok(decision) => decision,
        Err(why) => {
            let setting = sender.policy.guards.confirm;
            let step = plan
                .to_do()
                .find(|step| setting.covers(step.effects()))
                .unwrap_or(&plan.steps[0]);
            let cautions = step
                .change
                .iter()
                .flat_map(|change| &change.comparison.route.cautions);
            let cautions: String = cautions.flat_map(|caution| [*caution, " "]).collect();
            let or_lower = match always_asks(plan) {
                true => "",
                false => ", or an operator can lower SALLYPORT_CONFIRM to `none`",
            };
            let reason = format!(
                "{needs}, but {why}. {cautions}A person can do it in the appliance's web client{or_lower}"
            );
            return Err(sender.refuse(&step.request, Refusal::new(Rule::Confirmation, reason)));
        }
    };
    // A yes is recorded for each write. The question is recorded once.
    let recorded = if decision == Decision::Confirmed {
        usize::MAX
    } else {
        1
    };
    for step in plan
        .to_do()
        .filter(|step| step.change.is_some())
        .take(recorded)
    {
        sender.record(&step.request, decision);
    }
    if decision == Decision::Confirmed {
        Ok(Way::Gate)
    } else {
        Err(sender.wait_for_answer())
    }
}

/// The inner error completes "this needs a person's yes, but".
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
    let overview = Overview::of(sender, plan).await?;
    let message = overview.question();
    if plan.has_rows() && message.chars().count() >= MAX_QUESTION_CHARS {
        return Ok(Err(
            "its changes are too varied to show in one question; split it",
        ));
    }
    if message.len() > MAX_REQUEST_BYTES {
        return Ok(Err(
            "it is over 64 KiB, which is too long to show; split it",
        ));
    }

    let subject = json!([message, overview.digest, whole_requests(plan)]).to_string();

    Ok(put_question(sender, &subject, message).await)
}

/// A yes counts only for the same `subject`. The error completes "this needs a person's yes, but".
pub(crate) async fn put_question<P: Platform>(
    sender: &mut Sender<P>,
    subject: &str,
    message: String,
) -> Result<Decision, &'static str> {
    let field = json!({"type": "boolean", "title": "Go ahead", "default": false});
    let question = Question::form(message, "confirm", field);
    match sender.platform.ask(subject, &question).await {
        answer if answer.is_yes("confirm") => Ok(Decision::Confirmed),
        Answer::Deferred => Ok(Decision::ConfirmationAsked),
        _ => Err("none was given"),
    }
}

/// The digest leaves out secrets and files, and a yes must cover those too.
fn whole_requests(plan: &Plan) -> Value {
    let whole = |step: &Planned| {
        let file = step
            .request
            .file
            .as_ref()
            .map(|file| hex::encode(Sha256::digest(&*file.upload.bytes)));
        json!([step.request.target.encode(""), step.request.body, file])
    };
    plan.steps.iter().map(whole).collect()
}
