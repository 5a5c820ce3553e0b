//! The person's page: where they read a credential, approve a change or type a secret.
//!
//! A link carries no authority, and anyone can forge one. The person agrees by a form and signs in
//! at the appliance. The gate then judges the link again, and acts with that sign-in alone.
//! What must last between two steps waits in the browser, so any replica can take the next.

mod change;
mod credential;
mod fields;
mod opened;
mod outcome;
mod own_account;
mod problem;
mod review;
mod sign_in;

use askama::Template;
use bytes::Bytes;
use http::{Method, Request, Response, StatusCode};
use sallyport_gate::Wanted;
use sallyport_host::SafeguardServer;
use tracing::Instrument;

use self::{
    opened::Opened,
    problem::Problem,
    sign_in::{Arrival, Pending, SignIn},
};
pub use self::{problem::sign_in_outcome, sign_in::ReturnBy};
use crate::page::{
    browser::{Browser, with_cookie},
    html::{Ability, Page},
    params::Params,
    reply::{Reply, wrong_method},
};

/// Holds the latest link, for a page that has lost track of its own.
const LAST_LINK_SLOT: &str = "last-link";
/// Cookies share a limit on the size of a request's headers, so a long link is not kept twice.
const MAX_KEPT_LINK_BYTES: usize = 800;

#[derive(Template)]
#[template(path = "start.html")]
struct Start<'a> {
    page: &'a Page,
    csrf: &'a str,
    appliance: &'a str,
    /// None for a change.
    credential: Option<String>,
    cautions: &'a [&'static str],
}

pub struct PersonsPage {
    safeguard: SafeguardServer,
    sign_in: SignIn,
}

impl PersonsPage {
    pub fn new(safeguard: SafeguardServer, return_by: ReturnBy) -> Self {
        Self {
            safeguard,
            sign_in: SignIn::new(return_by),
        }
    }

    /// `None` if the request is not for this page. `public_url` has no final slash.
    pub async fn handle(
        &self,
        request: &Request<Bytes>,
        public_url: &str,
    ) -> Option<Response<Bytes>> {
        let server = &self.safeguard.server;
        // Replicas with no shared key must read each other's cookies, which are then only encoded.
        let is_sealed = server.has_shared_seal() || self.sign_in.is_local();
        let browser = Browser::new(request, public_url, is_sealed.then(|| server.seal()));
        if request.uri().path() == "/reveal" {
            return Some(self.at_link(request, &browser).await);
        }
        Some(match self.sign_in.arrival(request, public_url)? {
            _ if request.method() != Method::GET => wrong_method("GET"),
            Arrival::Elsewhere(redirect) => redirect,
            Arrival::Here { slot, code } => self.back_from_sign_in(&browser, &slot, code).await,
        })
    }

    async fn at_link(&self, request: &Request<Bytes>, browser: &Browser<'_>) -> Reply {
        let query = Params::of_query(request);
        let (opened, wanted) =
            match Opened::new(&self.safeguard, browser.public_url(), query.one("r")) {
                Ok(judged) => judged,
                Err(problem) => return problem.page(None),
            };
        let again = opened.url();
        let reply = match (request.method().as_str(), browser.own_form()) {
            ("GET", _) => Ok(start_page(browser, &opened, &wanted)),
            ("POST", None) => Ok(browser.refuse_form()),
            ("POST", Some(form)) if form.one("review").is_some() => match wanted {
                Wanted::Credential(request) => {
                    own_account::launch(browser, opened, *request, &form).await
                }
                Wanted::Change { .. } => change::decide(browser, opened, &form).await,
            },
            ("POST", Some(_)) => self.sign_in.depart(browser, &opened).await,
            _ => Ok(wrong_method("GET, POST")),
        };
        reply.unwrap_or_else(|problem| problem.page(Some(&again)))
    }

    async fn back_from_sign_in(
        &self,
        browser: &Browser<'_>,
        slot: &str,
        code: Option<String>,
    ) -> Reply {
        let Some((pending, removal)) = browser.resume::<Pending>(slot) else {
            // On a fixed port, the server's own sign-in returns here too.
            if let Some(tokens) = self
                .safeguard
                .tokens()
                .filter(|_| self.sign_in.shares_port())
                && let Some(outcome) = tokens.redeem(code).await
            {
                return sign_in_outcome(outcome);
            }
            let last = browser
                .resume::<String>(LAST_LINK_SLOT)
                .map(|(link, _)| link);
            let opened = Opened::new(&self.safeguard, browser.public_url(), last.as_deref());
            return Problem::NotStarted
                .page(opened.ok().map(|(opened, _)| opened.url()).as_deref());
        };
        let reply = match Opened::new(&self.safeguard, browser.public_url(), Some(&pending.link)) {
            Ok((opened, wanted)) => {
                let again = opened.url();
                let shown = self.show(browser, opened, wanted, pending, code).await;
                shown.unwrap_or_else(|problem| problem.page(Some(&again)))
            }
            Err(problem) => problem.page(None),
        };
        with_cookie(reply, &removal)
    }

    /// In tasks of their own, so that the person's token is revoked even if they close the tab.
    async fn show(
        &self,
        browser: &Browser<'_>,
        opened: Opened,
        wanted: Wanted,
        pending: Pending,
        code: Option<String>,
    ) -> Result<Reply, Problem> {
        let redeeming = self
            .sign_in
            .redeem(&opened, pending, code.ok_or(Problem::NotSignedIn)?);
        match wanted {
            Wanted::Credential(request) if request.blanks.is_empty() => {
                let showing =
                    async move { credential::show(&opened, *request, redeeming.await?, &[]).await };
                tokio::spawn(showing.in_current_span()).await?
            }
            _ => {
                let safeguard = self.safeguard.clone();
                let lending = async move {
                    let token = redeeming.await?;
                    safeguard.revoke_later(token.clone(), review::TIME_TO_DECIDE);
                    Ok::<_, Problem>(token)
                };
                let token = tokio::spawn(lending.in_current_span()).await??;
                match wanted {
                    Wanted::Credential(request) => {
                        own_account::ask_password(browser, &opened, &request, token).await
                    }
                    Wanted::Change { .. } => change::review(browser, &opened, token, None).await,
                }
            }
        }
    }
}

/// Nobody has signed in yet, so it shows only what the server itself knows.
fn start_page(browser: &Browser<'_>, opened: &Opened, wanted: &Wanted) -> Reply {
    let (title, credential, cautions) = match wanted {
        Wanted::Credential(request) => {
            let cautions = request.route.cautions.as_slice();
            let title = if cautions.is_empty() {
                "View a credential"
            } else {
                "Replace a key"
            };
            (title, Some(credential::request_line(request)), cautions)
        }
        Wanted::Change { has_blanks: true } => ("Type a secret", None, &[][..]),
        Wanted::Change { .. } => ("Approve a change", None, &[][..]),
    };
    let (page, appliance) = (&Page::new(title, Ability::Form), opened.rsts.origin.host());
    let reply = browser.with_form(|csrf| {
        page.reply(
            StatusCode::OK,
            &Start {
                page,
                csrf,
                appliance,
                credential,
                cautions,
            },
        )
    });
    let kept = Some(&opened.encoded).filter(|link| link.len() <= MAX_KEPT_LINK_BYTES);
    match browser.park(LAST_LINK_SLOT, &kept) {
        Some(cookie) => with_cookie(reply, &cookie),
        None => reply,
    }
}
