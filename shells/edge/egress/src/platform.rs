//! The gate's platform at the edge, for one call.

use std::{sync::Arc, time::Duration};

use sallyport_gate::{
    Answer, Approved, AuditError, Call, Caller, Connection, Deferred, Event, Gate, Level, Lock,
    MAX_CALL_TIME, Need, Offers, Platform, Question, RawReply, RoundTrip, SendError, Stop, Stores,
    Verdict,
};
use sallyport_policy::{claimed_expiry, scrub_tokens};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use wasi::clocks::{monotonic_clock, wall_clock};

use crate::{
    bindings::{
        gate::{Appliance, Client, Ending},
        http::SignIn,
    },
    exchange::{self, Deadline, Origin},
    guards::Configured,
    log,
};

/// A shorter token would match inside ordinary words.
const MIN_SCRUBBED_BYTES: usize = 8;

pub struct Edge {
    configured: Configured,
    caller: Arc<Caller>,
    tool: String,
    origin: Origin,
    token: SecretString,
    /// The token is the caller's, and not the operator's.
    is_relayed: bool,
    timeout: Duration,
    started_ns: u64,
    client: Option<Client>,
    has_written: bool,
    /// The question that becomes this call's result.
    deferred: Option<Deferred>,
}

impl Edge {
    pub fn gate(
        configured: Configured,
        tool: String,
        appliance: Appliance,
        client: Option<Client>,
    ) -> Gate<Self> {
        let Appliance {
            instance,
            tls,
            authority,
            prefix,
            token,
            timeout_seconds,
        } = appliance;
        let is_relayed = instance.is_none();
        let caller = Arc::new(if is_relayed {
            Caller::with_bearer(&token, false)
        } else {
            Caller::named("client")
        });
        let call = Call {
            policy: configured.policy.clone(),
            caller: caller.clone(),
            tool: tool.clone(),
            instance,
            page: None,
            stores: Stores::default(),
            upload: None,
            command: None,
        };
        let platform = Self {
            configured,
            caller,
            tool,
            origin: Origin {
                tls,
                authority,
                prefix,
            },
            token: token.into(),
            is_relayed,
            timeout: Duration::from_secs(timeout_seconds.into()),
            started_ns: monotonic_clock::now(),
            client,
            has_written: false,
            deferred: None,
        };
        Gate::new(platform, call)
    }

    pub fn sign_in(&self) -> Option<SignIn> {
        (self.is_relayed && self.caller.verdict().is_some()).then(|| SignIn {
            host: self.origin.authority.clone(),
            expires: claimed_expiry(self.token.expose_secret()),
        })
    }

    pub fn ending(&mut self) -> Ending {
        match self.deferred.take() {
            Some(question) => {
                Ending::Question((question.input_requests.to_string(), question.request_state))
            }
            None if self.is_relayed && self.caller.verdict() == Some(Verdict::Rejected) => {
                Ending::TokenRejected
            }
            None => Ending::Complete,
        }
    }
}

impl Platform for Edge {
    async fn connect(&mut self, _: Need, has_written: bool) -> Result<Connection, Stop> {
        if self.deferred.is_some() {
            return Err(Stop::Unavailable("The person is being asked first.".into()));
        }
        self.has_written = has_written;
        let scheme = if self.origin.tls { "https" } else { "http" };
        Ok(Connection {
            origin: format!("{scheme}://{}", self.origin.authority),
        })
    }

    async fn send(&mut self, request: Approved) -> Result<RawReply, SendError> {
        let token = Some(self.token.expose_secret()).filter(|_| request.needs_token());
        let time_left = MAX_CALL_TIME
            .max(self.timeout)
            .saturating_sub(self.elapsed());
        let deadline = Deadline::after(self.timeout.min(time_left));
        exchange::send(
            &self.origin,
            request,
            self.configured.policy.product.wire(),
            token,
            deadline,
        )
    }

    async fn drop_token(&mut self) -> bool {
        false
    }

    fn cannot_ask(&self) -> Option<&'static str> {
        let offers = self
            .client
            .as_ref()
            .map(|client| Offers::of(&parse(&client.elicitation)));
        if self.configured.seal.is_none() {
            Some("the edge server cannot ask without SALLYPORT_SEAL_KEY")
        } else if !offers.is_some_and(|offers| offers.form) {
            Some(
                "this client cannot ask for one (at the edge that takes protocol 2026-07-28 with elicitation)",
            )
        } else {
            None
        }
    }

    async fn ask(&mut self, subject: &str, question: &Question) -> Answer {
        // The client repeats the call to answer, and with it any write that went before.
        let (Some(seal), Some(client), false) =
            (&self.configured.seal, &self.client, self.has_written)
        else {
            return Answer::CannotAsk;
        };
        let trip = RoundTrip {
            seal,
            caller: &self.caller,
            tool: &self.tool,
            now: wall_clock::now().seconds,
        };
        // Requests share no memory here, so a used answer can be told only within this call.
        let (responses, is_first_use) = (parse(&client.input_responses), |_: &str, _| true);
        let answer = client
            .request_state
            .as_ref()
            .and_then(|state| trip.answer(subject, state, &responses, is_first_use));
        if answer.is_none() {
            self.deferred = Some(trip.defer(subject, question));
        }
        if let Some(client) = &mut self.client {
            client.request_state = None;
        }
        answer.unwrap_or(Answer::Deferred)
    }

    async fn offer(&mut self, _: &str, _: &Question) -> Answer {
        Answer::CannotAsk
    }

    async fn record_intent(&mut self, event: Event) -> Result<(), AuditError> {
        self.record(event);
        Ok(())
    }

    fn record(&self, event: Event) {
        log::audit(&event.fields(|text| self.scrub(text)));
    }

    fn log(&self, level: Level, line: &str) {
        log::write(level, line);
    }

    /// A reply at the edge is one JSON document, so there is no stream to report on.
    async fn progress(&mut self, _: &str) {}

    fn scrub(&self, text: &str) -> String {
        match self.token.expose_secret() {
            token if token.len() >= MIN_SCRUBBED_BYTES => {
                scrub_tokens(text.replace(token, "[REDACTED]"))
            }
            _ => scrub_tokens(text.to_owned()),
        }
    }

    /// Requests share no memory here, so there is nothing to lock.
    async fn lock(&mut self, _: &str) -> Lock {
        Box::new(())
    }

    async fn sleep(&mut self, time: Duration) -> Result<(), Stop> {
        Deadline::after(time).sleep();
        Ok(())
    }

    fn elapsed(&self) -> Duration {
        Duration::from_nanos(monotonic_clock::now().saturating_sub(self.started_ns))
    }

    async fn compute<T: Send + 'static>(
        &mut self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        Some(work())
    }
}

fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_default()
}
