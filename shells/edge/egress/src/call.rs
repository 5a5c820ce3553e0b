//! One tool call: its appliance, token, budget and secrets.
//!
//! Order matters: ask the policy, attach the token, send once, screen the reply.

use std::time::Duration;

use sallyport_policy::{Body, Dialect, Effect, Policy, ReplyHeaders, Request, Secret, claimed_expiry};
use secrecy::{ExposeSecret, SecretString};

use crate::{
    exchange::{self, Deadline, Fault, Origin, Reply},
    glue::{gate::Appliance, http},
    guards,
};

const MAX_REQUESTS: u32 = 1000;
const MAX_CALL_TIME: Duration = Duration::from_secs(120);
const MAX_DELAY_MS: u32 = 10_000;

pub struct Call {
    tool: String,
    origin: Origin,
    token: SecretString,
    timeout: Duration,
    deadline: Deadline,
    requests: u32,
    /// Of the requests that carried the token.
    first_status: Option<u16>,
    secrets: Vec<Secret>,
}

impl Call {
    pub fn new(tool: String, appliance: Appliance) -> Self {
        let Appliance { tls, authority, prefix, token, timeout_seconds } = appliance;
        let timeout = Duration::from_secs(timeout_seconds.into());
        Self {
            tool,
            origin: Origin { tls, authority, prefix },
            token: token.into(),
            timeout,
            deadline: Deadline::after(MAX_CALL_TIME.max(timeout)),
            requests: 0,
            first_status: None,
            secrets: Vec::new(),
        }
    }

    pub fn send(&mut self, policy: &Policy, request: Request, delay_ms: u32) -> Result<http::Response, http::Failure> {
        let admitted = guards::unattended(policy, policy.admit(&self.tool, request))?;
        Deadline::after(Duration::from_millis(delay_ms.min(MAX_DELAY_MS).into())).min(self.deadline).sleep();
        if self.requests == MAX_REQUESTS || self.deadline.has_passed() {
            return Err(http::Failure::Unavailable(format!(
                "One call may make {MAX_REQUESTS} requests in {} seconds, so this one was not sent. Ask for less.",
                MAX_CALL_TIME.as_secs()
            )));
        }
        self.requests += 1;

        let token = self.token.expose_secret();
        let dialect = match policy {
            Policy::Safeguard(_) => Dialect::SAFEGUARD,
            Policy::SafeLine(_) => Dialect::SAFELINE,
        };
        let needs_token = !admitted.effects().has(Effect::Anonymous);
        let credential = needs_token.then(|| (dialect.token_header, dialect.credential(token)));
        let deadline = Deadline::after(self.timeout).min(self.deadline);
        let Reply { status, headers, bytes } =
            exchange::send(&self.origin, &admitted, credential, deadline, dialect.max_reply_bytes)
                .map_err(|fault| failure(fault, admitted.changes()))?;
        if needs_token {
            self.first_status.get_or_insert(status);
        }

        let header = |wanted: &str| {
            let (_, value) = headers.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted))?;
            str::from_utf8(value).ok()
        };
        let content_type = ReplyHeaders::content_type(header("content-type"), token);
        let screened = admitted.screen().reply(status, content_type, bytes, token);
        let body = match screened.body {
            Body::Empty => http::Body::Empty,
            Body::Json(json) => http::Body::Json(json),
            Body::Text(text) => http::Body::Text(text),
            Body::Withheld(what) => http::Body::Withheld(what),
            Body::Secret(secret) => {
                self.secrets.push(secret);
                http::Body::Secret(self.secrets.len() as u32 - 1)
            }
        };
        let origin = format!("https://{}", self.origin.authority);
        let ReplyHeaders { location, retry_after, date } = ReplyHeaders::screen(header, &origin, token);
        Ok(http::Response { status, body, masked: screened.masked, location, retry_after, date })
    }

    pub fn reveal(&self, handle: u32, heading: &str) -> Option<String> {
        Some(self.secrets.get(handle as usize)?.block(heading).to_string())
    }

    pub fn sign_in(&self) -> Option<http::SignIn> {
        let expires = claimed_expiry(self.token.expose_secret());
        self.first_status.map(|_| http::SignIn { host: self.origin.authority.clone(), expires })
    }

    /// Only the first answer counts: a client that gets 401 repeats the call, with any write that went before.
    pub fn token_was_rejected(&self) -> bool {
        self.first_status == Some(401)
    }
}

fn failure(fault: Fault, changes: bool) -> http::Failure {
    match fault {
        Fault::NotSent(cause) => http::Failure::Unavailable(format!("Nothing was sent: {cause}.")),
        Fault::Unanswered(cause) if changes => http::Failure::OutcomeUnknown(format!(
            "Outcome unknown: {cause}. The change may have been applied, and was not sent again. \
             Read the object or the audit log before repeating it."
        )),
        Fault::Unanswered(cause) => http::Failure::Unavailable(format!("The request failed: {cause}.")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_write_that_may_have_left_has_an_unknown_outcome() {
        for (fault, writes, unknown) in [
            (Fault::Unanswered("closed"), true, true),
            (Fault::Unanswered("closed"), false, false),
            (Fault::NotSent("refused"), true, false),
        ] {
            let failure = failure(fault, writes);
            assert_eq!(matches!(failure, http::Failure::OutcomeUnknown(_)), unknown, "{failure:?}");
        }
    }
}
