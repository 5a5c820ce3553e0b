//! One tool call's way out. The policy judges each request; the gate adds the token and screens the reply.

mod catalog;
mod connect;
mod dispatch;
mod transmit;
mod wit;

use std::{sync::Arc, time::Duration};

use rmcp::{
    Peer, RoleServer,
    model::{ProgressNotificationParam, ProgressToken},
};
use sallyport_policy::{Admitted, Decision, Effect, Refusal, Secret, Unconfirmed};
use serde_json::json;

pub(crate) use self::transmit::{me, transmit};
use crate::{
    Caller, Link, Server, Token,
    ask::{Answer, Asker, Question},
    observe::{Entry, metrics},
    sandbox::{
        http::{self, Failure},
        log::Level,
    },
};

const MAX_REQUESTS: u32 = 2000;
const MAX_DELAY_MS: u32 = 10_000;
const MAX_LOG_LINES: u32 = 20;
const MAX_NOTE_CHARS: usize = 500;
/// A person cannot judge more than this in a dialog, so a longer request is not put to them cut short.
const MAX_CONFIRMED_BYTES: usize = 64 << 10;
const ASKED: &str = "The person is being asked first.";

pub(crate) struct Gate {
    server: Arc<Server>,
    caller: Arc<Caller>,
    tool: String,
    /// The SafeLine instance that the call's arguments named, bound before the component starts.
    instance: Option<usize>,
    trace: Vec<(&'static str, String)>,
    progress: Option<(Peer<RoleServer>, ProgressToken)>,
    pub asker: Asker,
    /// What the handles in `http.body.secret` stand for.
    pub secrets: Vec<Secret>,
    /// A request that changes something may have reached the appliance.
    pub wrote: bool,
    token_used: Option<Arc<Token>>,
    /// This call has already shown or waited for a device code.
    prompted: bool,
    requests: u32,
    log_lines: u32,
    steps: u32,
}

/// What the client's request says beside its arguments.
pub(crate) struct Envelope {
    pub asker: Asker,
    pub trace: Vec<(&'static str, String)>,
    pub progress: Option<(Peer<RoleServer>, ProgressToken)>,
}

impl Gate {
    pub(crate) fn new(
        server: Arc<Server>,
        caller: Arc<Caller>,
        tool: String,
        instance: Option<usize>,
        envelope: Envelope,
    ) -> Self {
        let Envelope { asker, trace, progress } = envelope;
        let (secrets, wrote, token_used) = (Vec::new(), false, None);
        Self {
            server,
            caller,
            tool,
            instance,
            trace,
            progress,
            asker,
            secrets,
            wrote,
            token_used,
            prompted: false,
            requests: 0,
            log_lines: 0,
            steps: 0,
        }
    }

    pub(crate) async fn send(&mut self, request: http::Request) -> Result<http::Response, Failure> {
        self.requests += 1;
        if self.asker.deferred.is_some() {
            return Err(Failure::Unavailable(ASKED.into()));
        } else if self.caller.is_rejected() {
            // The client will get 401 and repeat the call, so nothing more may take effect in this one.
            return Err(Failure::Unavailable("The appliance rejected the token. Sign in again.".into()));
        } else if self.requests > MAX_REQUESTS {
            return Err(Failure::Refused(format!(
                "One call may make {MAX_REQUESTS} requests; this one was not sent. Ask for less."
            )));
        } else if request.delay_ms > 0 {
            tokio::time::sleep(Duration::from_millis(request.delay_ms.min(MAX_DELAY_MS).into())).await;
        }
        let request = wit::request(request);
        let mut entry = self.entry(&request);
        let link_request = self.server.links_credentials().then(|| request.clone());
        let admitted = match self.server.policy.admit(&self.tool, request) {
            Ok(Decision::Send(admitted)) => admitted,
            Ok(Decision::Confirm(unconfirmed)) => self.confirm(unconfirmed, &entry).await?,
            Ok(Decision::Link(_)) => return self.link(link_request, &entry).await,
            Err(refusal) => {
                self.server.note_refusal(&entry, refusal.rule());
                return Err(if refusal == Refusal::SecretRoute {
                    Failure::SecretRoute
                } else {
                    Failure::Refused(refusal.explain())
                });
            }
        };
        let (origin, reply) = self.dispatch(&admitted, &mut entry).await?;
        let (response, secret) =
            wit::response(admitted, reply, &origin, self.token_used.clone(), self.secrets.len()).await?;
        if secret.is_some() {
            self.server.audit.record(&entry, "revealed", Some(response.status));
            tracing::info!(caller = entry.caller, route = entry.route, "a credential was retrieved");
        }
        self.secrets.extend(secret);
        Ok(response)
    }

    pub(crate) fn rehearse(&self, request: http::Request) -> http::Rehearsal {
        let (decision, body) = self.server.policy.rehearse(wit::request(request));
        http::Rehearsal { verdict: wit::verdict(decision), body }
    }

    pub(crate) fn signed_in(&self) -> Option<http::SignIn> {
        let host = self.server.vault()?.rsts()?.origin.host().to_owned();
        Some(http::SignIn { host, expires: self.token_used.as_ref()?.expires() })
    }

    pub(crate) fn log(&mut self, level: Level, message: &str) {
        self.log_lines = self.log_lines.saturating_add(1);
        if self.log_lines > MAX_LOG_LINES {
            return;
        }
        let (tool, request_id, note) =
            (self.tool.as_str(), self.caller.request_id.as_str(), shortened(&self.caller.without_bearer(message)));
        match level {
            Level::Debug => tracing::debug!(tool, request_id, "{note}"),
            Level::Info => tracing::info!(tool, request_id, "{note}"),
            Level::Warn => tracing::warn!(tool, request_id, "{note}"),
            Level::Error => tracing::error!(tool, request_id, "{note}"),
        }
    }

    pub(crate) async fn progress(&mut self, message: &str) {
        // A notification commits the HTTP status, which must wait for the appliance's word on the bearer.
        let is_early =
            self.caller.bearer.is_some() && (self.caller.verdict.get().is_none() || self.caller.is_rejected());
        if let Some((peer, token)) = self.progress.as_ref().filter(|_| !is_early && self.steps < MAX_REQUESTS) {
            self.steps += 1;
            let step =
                ProgressNotificationParam::new(token.clone(), self.steps.into()).with_message(shortened(message));
            // A client that has gone cancels the call by itself.
            let _ = peer.notify_progress(step).await;
        }
    }

    fn entry(&self, request: &sallyport_policy::Request) -> Entry {
        let instance =
            self.instance.and_then(|index| self.server.instances().get(index)).map(|instance| instance.id.clone());
        let entry = Entry::of(self.caller.label(), &self.tool, request);
        Entry { instance, route: self.caller.without_bearer(&entry.route), ..entry }
    }

    async fn confirm(&mut self, unconfirmed: Unconfirmed, entry: &Entry) -> Result<Admitted, Failure> {
        // Signing in may need the person too, and would otherwise spend their one-time answer.
        let (origin, _) = self.destination(unconfirmed.request()).await?;
        let request = unconfirmed.request();
        let summary = request.summary();
        let warning = if request.effects().has(Effect::Dangerous) { " It may not be possible to undo it." } else { "" };
        let message = format!("The agent wants to send this request to {}.{warning}\n\n{summary}", origin.host());
        let question = Question::form(
            message,
            "confirm",
            json!({"type": "boolean", "title": "Send this request", "default": false}),
        );
        let subject = json!([request.method().as_str(), request.target(), request.body()]).to_string();
        let why = if summary.len() > MAX_CONFIRMED_BYTES {
            "it is over 64 KiB, which is too long to show; split it"
        } else {
            match self.asker.ask(&subject, &question, !self.wrote).await {
                answer if answer.is_yes("confirm") => {
                    self.server.audit.record(entry, "confirmed", None);
                    return Ok(unconfirmed.confirmed());
                }
                Answer::Deferred => {
                    self.server.audit.record(entry, "confirmation-asked", None);
                    return Err(Failure::Unavailable(ASKED.into()));
                }
                Answer::CannotAsk => {
                    "this client cannot ask for one (over HTTP that takes protocol 2026-07-28 with elicitation)"
                }
                _ => "none was given",
            }
        };
        self.server.note_refusal(entry, "confirmation");
        Err(Failure::Refused(Unconfirmed::refusal(why, self.server.confirm_setting())))
    }

    /// Fetches no credential: it only learns who is asking, so that the page can check it.
    async fn link(
        &mut self,
        request: Option<sallyport_policy::Request>,
        entry: &Entry,
    ) -> Result<http::Response, Failure> {
        let (Some(request), Some(public_url)) = (request, self.caller.public_url.clone()) else {
            return Err(Failure::Unavailable(
                "No reveal page is served here. Use a running server, or the appliance's web client.".into(),
            ));
        };
        let (who, mut who_entry) = me(&self.server, self.caller.label()).map_err(Failure::Refused)?;
        let (_, reply) = self.dispatch(&who, &mut who_entry).await?;
        let Some(user_id) = reply.json()["Id"].as_i64().filter(|_| reply.succeeded()) else {
            return Err(Failure::Unavailable(format!(
                "The appliance did not say who is signed in (HTTP {}). Try again.",
                reply.status
            )));
        };
        let url = format!("{public_url}/reveal?r={}", Link { request, user_id }.encode());
        let question =
            Question::open("Open this page and sign in to see the credential. The agent will not see it.".into(), &url);
        if matches!(self.asker.show(&url, &question, !self.wrote).await, Answer::Deferred) {
            return Err(Failure::Unavailable(ASKED.into()));
        }
        self.server.audit.record(&Entry { caller: who_entry.caller, ..entry.clone() }, "link-issued", None);
        Ok(http::Response {
            status: 200,
            body: http::Body::Link(url),
            masked: Vec::new(),
            location: None,
            retry_after: None,
            date: None,
        })
    }
}

impl Server {
    pub(crate) fn note_refusal(&self, entry: &Entry, rule: &'static str) {
        metrics::refusal(rule);
        self.audit.record(entry, &format!("refused:{rule}"), None);
        tracing::debug!(caller = entry.caller, tool = entry.tool, rule, "a request was refused");
    }
}

/// Scrubbed first, since a token cut in half is no longer recognised.
fn shortened(message: &str) -> String {
    let start = &message[..message.floor_char_boundary(16 * MAX_NOTE_CHARS)];
    crate::scrub(start).chars().take(MAX_NOTE_CHARS).collect()
}

fn sentence(error: &impl ToString) -> String {
    let mut text = error.to_string() + ".";
    if let Some(first) = text.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    text
}
