//! What the audit records. An event has no place for a query, a body or a token.

use std::fmt;

use sallyport_policy::{Method, Rule, visible};
use serde_json::{Value, json};

const MAX_FIELD_CHARS: usize = 400;

#[derive(Clone)]
pub struct Event {
    pub caller: String,
    pub tool: String,
    pub instance: Option<String>,
    pub method: Method,
    pub route: String,
    /// The entities that a batch names.
    pub ids: Vec<Value>,
    /// The command that a credential goes to: its name, account, asset and line.
    pub command: Option<String>,
    pub decision: Decision,
    pub status: Option<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// A change, or a request for a secret, is about to leave.
    Sending,
    Sent,
    NoAnswer,
    Cancelled,
    Refused(Rule),
    ConfirmationAsked,
    Confirmed,
    /// The person pressed Cancel on the page.
    Declined,
    SecretTyped,
    LinkIssued,
    Revealed,
    /// A command is about to connect, and to get a credential.
    Running,
    /// The event's status is the command's exit status.
    Ran,
    NotRun,
}

impl Event {
    /// For a call that its tool refused before any request.
    pub fn refused_call(caller: String, tool: String, instance: Option<String>) -> Self {
        Self {
            caller,
            tool,
            instance,
            method: Method::Get,
            route: String::new(),
            ids: Vec::new(),
            command: None,
            decision: Decision::Refused(Rule::Arguments),
            status: None,
        }
    }

    #[must_use]
    pub fn with(&self, decision: Decision, status: Option<u16>) -> Self {
        Self {
            decision,
            status,
            ..self.clone()
        }
    }

    /// The members of an audit line that every shell writes. `scrub` removes the shell's secrets.
    pub fn fields(&self, scrub: impl Fn(&str) -> String) -> Value {
        let readable = |text: &str| {
            visible(&scrub(text))
                .chars()
                .take(MAX_FIELD_CHARS)
                .collect::<String>()
        };
        let mut fields = json!({
            "caller": readable(&self.caller),
            "tool": readable(&self.tool),
            "instance": self.instance.as_deref().map(readable),
            "method": self.method.as_str(),
            "route": readable(&self.route),
            "decision": self.decision.to_string(),
            "status": self.status,
        });
        if let Some(command) = &self.command {
            fields["command"] = visible(&scrub(command)).into();
        }
        if !self.ids.is_empty() {
            let id = |id: &Value| {
                id.as_str()
                    .map_or_else(|| id.clone(), |text| readable(text).into())
            };
            fields["ids"] = self.ids.iter().map(id).collect();
        }
        fields
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Refused(rule) => return write!(formatter, "refused:{rule}"),
            Self::Sending => "sending",
            Self::Sent => "sent",
            Self::NoAnswer => "no-answer",
            Self::Cancelled => "cancelled",
            Self::ConfirmationAsked => "confirmation-asked",
            Self::Confirmed => "confirmed",
            Self::Declined => "declined",
            Self::SecretTyped => "secret-typed",
            Self::LinkIssued => "link-issued",
            Self::Revealed => "revealed",
            Self::Running => "running",
            Self::Ran => "ran",
            Self::NotRun => "not-run",
        })
    }
}
