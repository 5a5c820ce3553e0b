//! Shows a change as the gate previews it, and sends it when the person says so.

use std::{sync::Arc, time::Duration};

use askama::Template;
use http::StatusCode;
use sallyport_gate::{Item, Report, StepPreview, Stop, Wanted};
use sallyport_host::LinkState;
use sallyport_policy::{Admitted, Blank, Rule, visible};
use sallyport_upstream::Token;
use serde_json::Value;
use tracing::Instrument;

use super::{
    fields::label,
    opened::Opened,
    problem::{Problem, rejection},
    review::OpenReview,
};
use crate::page::{
    browser::{Browser, SIGN_IN_SECONDS, with_cookie},
    html::{self, Ability, Page},
    params::Params,
    reply::Reply,
};

/// After this, the person's sign-in is revoked.
pub(super) const TIME_TO_DECIDE: Duration = Duration::from_secs(SIGN_IN_SECONDS as u64);
const BACK_TO_ASSISTANT: &str = "Close this tab, and tell your assistant.";
const CHANGED: &str =
    "Nothing was sent: someone changed these values meanwhile. This is what would happen now.";

#[derive(Template)]
#[template(path = "review.html")]
struct ReviewPage<'a> {
    page: &'a Page,
    csrf: &'a str,
    link: &'a str,
    review: &'a str,
    appliance: &'a str,
    steps: &'a [StepPreview],
    inputs: Vec<Input>,
    problem: Option<String>,
}

struct Input {
    label: String,
    /// Such as a private key.
    has_lines: bool,
}

/// `problem` says why the person sees the review once more.
pub(super) async fn review(
    browser: &Browser<'_>,
    opened: &Opened,
    token: Arc<Token>,
    problem: Option<String>,
) -> Result<Reply, Problem> {
    let mut gate = opened.gate(token.clone());
    let reviewed = async {
        let requests = changes(gate.admit()?)?;
        let bare_labels: Vec<_> = requests
            .iter()
            .map(|request| label(request.target.path.last()))
            .collect();
        Ok::<_, Problem>((gate.review(requests).await?, bare_labels))
    };
    let (review, bare_labels) = match reviewed.await {
        Ok(reviewed) => reviewed,
        Err(problem) => {
            opened.safeguard.revoke(&token).await;
            return Err(problem);
        }
    };
    let open = OpenReview {
        token: token.expose().to_owned(),
        digest: review.digest(),
        link: opened.encoded.clone(),
    };
    let (field, cookie) = open.park(browser).ok_or(Problem::NotStarted)?;

    let steps = &review.preview.steps;
    let mut inputs = Vec::new();
    for ((blanks, step), bare_label) in review.blanks.iter().zip(steps).zip(&bare_labels) {
        inputs.extend(
            blanks
                .iter()
                .map(|blank| Input::new(blank, &step.items, bare_label)),
        );
    }
    let page = &Page::new(
        if inputs.is_empty() {
            "Approve this change?"
        } else {
            "Type the secret"
        },
        Ability::Script,
    );
    let reply = browser.with_form(|csrf| {
        let shown = ReviewPage {
            page,
            csrf,
            link: &opened.url(),
            review: &field,
            appliance: &review.preview.appliance,
            steps,
            inputs,
            problem,
        };
        page.reply(StatusCode::OK, &shown)
    });
    Ok(with_cookie(reply, &cookie))
}

/// The person pressed Send or Cancel.
pub(super) async fn decide(
    browser: &Browser<'_>,
    opened: Opened,
    form: &Params,
) -> Result<Reply, Problem> {
    let resumed = form
        .one("review")
        .and_then(|field| OpenReview::resume(browser, field));
    let is_current = |(open, id, _): &(OpenReview, &str, _)| {
        open.link == opened.encoded && opened.safeguard.server.is_first_use(id, TIME_TO_DECIDE)
    };
    let (open, _, removal) = resumed.filter(is_current).ok_or(Problem::NotStarted)?;
    let token = Arc::new(Token::new(open.token));
    // A browser sends each line break as two characters.
    let typed =
        (0..).map_while(|index| Some(form.one(&format!("secret-{index}"))?.replace("\r\n", "\n")));
    let typed = (form.one("decision") == Some("send")).then(|| typed.collect());

    // In a task of its own, so that closing the tab neither cuts a write short nor leaves the token valid.
    let acting = act(opened.clone(), token.clone(), open.digest, typed);
    let reply = match tokio::spawn(acting.in_current_span()).await? {
        Next::Finished(reply) => reply,
        Next::ReviewAgain(why) => review(browser, &opened, token, Some(why)).await,
    };
    let again = opened.url();
    Ok(with_cookie(
        reply.unwrap_or_else(|problem| problem.page(Some(&again))),
        &removal,
    ))
}

enum Next {
    Finished(Result<Reply, Problem>),
    /// Nothing was changed, and the person can mend the cause without signing in again.
    ReviewAgain(String),
}

/// `typed` is none for Cancel.
async fn act(
    opened: Opened,
    token: Arc<Token>,
    digest: String,
    typed: Option<Vec<String>>,
) -> Next {
    let mut gate = opened.gate(token.clone());
    let server = &opened.safeguard.server;
    let outcome = match (gate.admit().map_err(Problem::from).and_then(changes), typed) {
        (Err(problem), _) => Err(problem),
        (Ok(requests), None) => {
            gate.decline(&requests).await;
            let lines = [
                "You cancelled this change.".into(),
                BACK_TO_ASSISTANT.into(),
            ];
            Ok((html::done("Nothing was sent", &lines), LinkState::Declined))
        }
        (Ok(requests), Some(typed)) => {
            let blanks: usize = requests.iter().map(|request| request.blanks.len()).sum();
            if typed.len() < blanks {
                return Next::ReviewAgain("Nothing was sent: fill in every field.".into());
            }
            let typed: Vec<_> = typed.iter().map(String::as_str).collect();
            match gate.send(requests, &digest, &typed).await {
                Err(Stop::Refused(refusal)) if refusal.rule == Rule::ChangedMeanwhile => {
                    return Next::ReviewAgain(CHANGED.into());
                }
                // Such as a password that is too weak.
                Ok(Report { responses, .. })
                    if blanks > 0 && matches!(&responses[..], [only] if only.status == 400) =>
                {
                    return Next::ReviewAgain(visible(&rejection(&responses[0])));
                }
                Ok(report) => sent(report).map(|reply| (reply, LinkState::Used)),
                Err(stop) => Err(stop.into()),
            }
        }
    };
    opened.safeguard.revoke(&token).await;
    Next::Finished(outcome.map(|(reply, state)| {
        server.note_link(state);
        reply
    }))
}

fn sent(report: Report) -> Result<Reply, Problem> {
    if let Some(stop) = report.stop {
        return Err(stop.into());
    }
    if let Some(failed) = report
        .responses
        .iter()
        .find(|response| !response.succeeded())
    {
        return Err(Problem::Refused(rejection(failed)));
    }
    // A batch answers 200 however many of its items fail.
    let replies: Vec<_> = report
        .responses
        .iter()
        .map(|response| response.json())
        .collect();
    let items = replies
        .iter()
        .filter_map(Value::as_array)
        .flat_map(|items| items.iter().zip(1..));
    let failure = |(item, number): (&Value, usize)| {
        let cause = item["Error"]["Message"].as_str().unwrap_or_default();
        (item["IsSuccess"] == false).then(|| visible(&format!("Item {number} failed. {cause}")))
    };
    let mut lines: Vec<_> = items.filter_map(failure).collect();
    let title = if lines.is_empty() {
        "The change was sent"
    } else {
        "Sent, but not all of it worked"
    };
    if lines.is_empty() {
        lines.push("The appliance accepted it.".into());
    }
    lines.push(BACK_TO_ASSISTANT.into());
    Ok(html::done(title, &lines))
}

fn changes(wanted: Wanted) -> Result<Vec<Admitted>, Problem> {
    match wanted {
        Wanted::Change(requests) => Ok(requests),
        Wanted::Credential(_) => Err(Problem::BadLink),
    }
}

impl Input {
    /// A body that is the secret itself has no property to name it, and gets `bare_label`.
    fn new(blank: &Blank, items: &[Item], bare_label: &str) -> Self {
        let is_position = |step: &&String| step.parse::<usize>().is_ok();
        let property = blank.path.iter().rfind(|step| !is_position(step));
        let name = property.map_or(bare_label.to_owned(), |property| label(property));
        let row = blank
            .path
            .first()
            .and_then(|step| items.get(step.parse::<usize>().ok()?)?.label.as_ref());
        Self {
            has_lines: name.ends_with("rivate key") || name.contains("ertificate"),
            label: visible(&row.map_or(name.clone(), |row| format!("{name} for {row}"))),
        }
    }
}
