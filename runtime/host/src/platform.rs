//! The gate's platform in a native process, for one call.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use sallyport_gate::{
    Answer, Approved, AuditError, Call, Connection, Decision, Event, Level, Lock, Need, PageAccess,
    Platform, Question, RawReply, SendError, Stop,
};
use sallyport_observe::metrics;
use sallyport_sandbox::Index;
use sallyport_upstream::{Token, WireError};

use crate::{
    appliances::{CallState, Destination, sentence},
    server::{LinkState, Server},
};

pub struct Native {
    server: Arc<Server>,
    pub(crate) call: CallState,
    /// The W3C trace context to pass upstream.
    trace: Vec<(&'static str, String)>,
    started: Instant,
    /// Where the last `connect` led.
    destination: Option<Destination>,
}

impl Native {
    /// With what a gate must be told of the call.
    pub(crate) fn new(
        server: &Arc<Server>,
        call: CallState,
        trace: Vec<(&'static str, String)>,
    ) -> (Self, Call) {
        let page = |url| PageAccess {
            url,
            takes_approvals: !server.is_scripted,
        };
        let bound = Call {
            policy: server.policy.clone(),
            caller: call.context.caller.clone(),
            tool: call.tool.clone(),
            instance: call.instance.clone(),
            page: call.context.public_url.clone().map(page),
            stores: server.stores.clone(),
            upload: None,
            command: None,
        };
        let native = Self {
            server: server.clone(),
            call,
            trace,
            started: Instant::now(),
            destination: None,
        };
        (native, bound)
    }

    pub(crate) async fn catalog(&mut self) -> Result<Arc<Index>, String> {
        self.server.appliances.catalog(&mut self.call).await
    }

    /// The appliance's host and the token of the last request, unless the server's own stands for nobody.
    pub(crate) fn sign_in(&self) -> Option<(&str, &Token)> {
        let destination = self
            .destination
            .as_ref()
            .filter(|_| self.call.instance.is_none())?;
        Some((destination.origin.host(), destination.token.as_deref()?))
    }

    fn scrubbed(&self, event: Event) -> Event {
        Event {
            route: self.call.context.scrub(&event.route),
            command: event.command.map(|line| self.call.context.scrub(&line)),
            ..event
        }
    }
}

impl Platform for Native {
    async fn connect(&mut self, need: Need, has_written: bool) -> Result<Connection, Stop> {
        if self.call.asker.deferred.is_some() {
            return Err(Stop::Unavailable("The person is being asked first.".into()));
        }
        self.call.has_written = has_written;
        let destination = self.server.appliances.connect(&mut self.call, need).await?;
        let origin = destination.origin.base().to_owned();
        self.destination = Some(destination);
        Ok(Connection { origin })
    }

    async fn send(&mut self, request: Approved) -> Result<RawReply, SendError> {
        let destination = self
            .destination
            .as_ref()
            .ok_or_else(|| SendError::NotSent("No appliance is connected.".into()))?;
        let token = destination
            .token
            .as_deref()
            .filter(|_| request.needs_token());
        match destination.origin.send(request, token, &self.trace).await {
            Ok(reply) => Ok(reply),
            Err(WireError::Distrusted(certificate)) => {
                let trusted = self
                    .server
                    .appliances
                    .ask_trust(&mut self.call, &certificate)
                    .await;
                Err(trusted.map_or_else(SendError::NotSent, |()| SendError::TryAgain))
            }
            Err(error) if error.may_have_arrived() => Err(SendError::Unanswered(sentence(&error))),
            Err(error) => Err(SendError::NotSent(sentence(&error))),
        }
    }

    async fn drop_token(&mut self) -> bool {
        match self
            .destination
            .as_ref()
            .and_then(|destination| destination.token.as_ref())
        {
            Some(token) => self.server.appliances.drop_token(&self.call, token).await,
            None => false,
        }
    }

    fn cannot_ask(&self) -> Option<&'static str> {
        let why = if self.server.is_scripted {
            "stdin is not a terminal, so nobody can give one"
        } else {
            "this client cannot ask for one"
        };
        (!self.call.asker.offers().form).then_some(why)
    }

    async fn ask(&mut self, subject: &str, question: &Question) -> Answer {
        self.call
            .asker
            .ask(subject, question, self.call.has_written)
            .await
    }

    async fn offer(&mut self, url: &str, question: &Question) -> Answer {
        self.call
            .asker
            .show(url, question, self.call.has_written)
            .await
    }

    async fn record_intent(&mut self, event: Event) -> Result<(), AuditError> {
        self.server
            .audit
            .record_intent(&self.scrubbed(event))
            .await
            .map_err(|error| {
                tracing::error!(%error, "cannot write the audit file");
                AuditError
            })
    }

    fn record(&self, event: Event) {
        let event = self.scrubbed(event);
        let Event {
            caller,
            tool,
            route,
            ..
        } = &event;
        match event.decision {
            Decision::Refused(rule) => {
                metrics::refusal(rule.into());
                tracing::debug!(caller, tool, %rule, "a request was refused");
            }
            Decision::Revealed => tracing::info!(caller, route, "a credential was retrieved"),
            Decision::LinkIssued => _ = self.server.link_state.send_replace(LinkState::Waiting),
            _ => {}
        }
        if self.call.context.is_stranger() {
            self.server.audit.record_stranger(&event);
        } else {
            self.server.audit.record(&event);
        }
    }

    fn log(&self, level: Level, line: &str) {
        let (tool, request_id) = (&self.call.tool, &self.call.context.request_id);
        match level {
            Level::Debug => tracing::debug!(tool, request_id, "{line}"),
            Level::Info => tracing::info!(tool, request_id, "{line}"),
            Level::Warn => tracing::warn!(tool, request_id, "{line}"),
            Level::Error => tracing::error!(tool, request_id, "{line}"),
        }
    }

    async fn progress(&mut self, note: &str) {
        if let Some(progress) = &mut self.call.progress {
            progress.report(&self.call.context, note).await;
        }
    }

    fn scrub(&self, text: &str) -> String {
        self.call.context.scrub(text)
    }

    async fn lock(&mut self, key: &str) -> Lock {
        Box::new(self.server.locks.take(key.to_owned()).await)
    }

    async fn sleep(&mut self, time: Duration) -> Result<(), Stop> {
        let slept = self
            .server
            .draining
            .run_until_cancelled(tokio::time::sleep(time))
            .await;
        slept.ok_or_else(|| Stop::Unavailable("The server is shutting down. Call again.".into()))
    }

    fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    async fn compute<T: Send + 'static>(
        &mut self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        // Masking builds a tree many times the size of the text.
        static TURNS: tokio::sync::Semaphore = tokio::sync::Semaphore::const_new(2);
        let turn = TURNS.acquire().await.ok()?;
        let working = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            work()
        });
        working.await.ok()
    }
}
