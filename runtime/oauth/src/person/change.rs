//! Shows a change as the gate previews it, and sends it when the person says so.

use std::sync::Arc;

use askama::Template;
use http::StatusCode;
use sallyport_gate::{Cause, Item, Link, Overview, Report, Stop};
use sallyport_host::LinkState;
use sallyport_policy::{Blank, Rule, visible};
use sallyport_upstream::Token;
use tracing::Instrument;

use super::{
    fields::label,
    opened::Opened,
    outcome,
    problem::{Problem, rejection},
    review::OpenReview,
};
use crate::page::{
    browser::{Browser, with_cookie},
    html::{Ability, Page},
    params::Params,
    reply::Reply,
};

const CHANGED: &str =
    "Nothing was sent: someone changed these values meanwhile. This is what would happen now.";

#[derive(Template)]
#[template(path = "review.html")]
struct ReviewPage<'a> {
    page: &'a Page,
    csrf: &'a str,
    link: &'a str,
    review: &'a str,
    overview: &'a Overview,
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
    let review = match opened.gate(token.clone()).review().await {
        Ok(review) => review,
        Err(halt) => {
            opened.safeguard.revoke(&token).await;
            return Err(halt.into());
        }
    };
    let open = OpenReview {
        token: token.expose().to_owned(),
        digest: review.overview.digest.clone(),
        link: opened.encoded.clone(),
    };
    let (field, cookie) = open.park(browser).ok_or(Problem::NotStarted)?;

    let overview = &review.overview;
    let mut inputs = Vec::new();
    for ((blanks, last_segment), step) in review.blanks.iter().zip(&overview.steps) {
        let row = overview.groups.as_ref().map(|_| &step.name);
        inputs.extend(
            blanks
                .iter()
                .map(|blank| Input::new(blank, &step.items, row, last_segment)),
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
            overview,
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
    let (open, removal) = OpenReview::take(browser, &opened, form)?;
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
    let (reply, state) = match typed {
        None => {
            gate.decline().await;
            (Ok(outcome::cancelled()), Some(LinkState::Declined))
        }
        Some(typed) => {
            let typed: Vec<_> = typed.iter().map(String::as_str).collect();
            let report = gate
                .send(&digest, &typed)
                .await
                .unwrap_or_else(Report::from);
            if let Some(why) = mendable(&report, &opened.link, !typed.is_empty()) {
                return Next::ReviewAgain(why);
            }
            let reply = outcome::sent(report, opened.link.has_rows, &gate.undoable());
            let state = reply.is_ok().then_some(LinkState::Used);
            (reply, state)
        }
    };
    opened.safeguard.revoke(&token).await;
    if let Some(state) = state {
        opened.safeguard.server.note_link(state);
    }
    Next::Finished(reply)
}

/// Why nothing was changed, if the person can mend that.
fn mendable(report: &Report, link: &Link, has_typed: bool) -> Option<String> {
    let is_lone_request = !link.has_rows && link.parked_as.is_none();
    match &report.halt.as_ref()?.cause {
        Cause::Stop(Stop::Refused(refusal)) if report.rows.is_empty() || is_lone_request => {
            match refusal.rule {
                Rule::ChangedMeanwhile => Some(CHANGED.into()),
                Rule::Untyped => Some("Nothing was sent: fill in every field.".into()),
                _ => None,
            }
        }
        // Such as a password that is too weak.
        Cause::Rejected(response) if has_typed && is_lone_request && response.status == 400 => {
            Some(visible(&rejection(response)))
        }
        _ => None,
    }
}

impl Input {
    /// A body that is the secret itself has no property to name it, and is named after its path.
    fn new(blank: &Blank, items: &[Item], row: Option<&String>, last_segment: &str) -> Self {
        let is_position = |step: &&String| step.parse::<usize>().is_ok();
        let property = blank.path.iter().rfind(|step| !is_position(step));
        let name = label(property.map_or(last_segment, String::as_str));
        let row = blank
            .path
            .first()
            .and_then(|step| items.get(step.parse::<usize>().ok()?)?.label.as_ref())
            .or(row);
        Self {
            has_lines: name.ends_with("rivate key") || name.contains("ertificate"),
            label: visible(&row.map_or(name.clone(), |row| format!("{name} for {row}"))),
        }
    }
}
