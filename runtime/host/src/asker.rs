//! Puts questions to the person behind one call's client, in either protocol era.

use std::{collections::HashSet, sync::Arc, time::Duration};

use rmcp::{
    Peer, RoleServer,
    model::{CallToolRequestParams, ElicitRequestParams, InputRequiredResult},
    service::RequestContext,
};
use sallyport_gate::{ANSWER_SECONDS, Answer, Caller, Offers, Question, RoundTrip, Seal};
use sallyport_observe::unix_now;
use serde_json::{Value, json};

use crate::used_once::{Use, UsedOnce};

/// What all calls share to check the answers of 2026-07-28 clients.
pub(crate) struct AnswerChecks {
    pub seal: Seal,
    pub used: UsedOnce,
}

pub(crate) fn is_modern(context: &RequestContext<RoleServer>) -> bool {
    context
        .protocol_version()
        .is_some_and(|version| version.as_str() >= "2026-07-28")
}

/// The default has no client to ask.
#[derive(Default)]
pub(crate) struct Asker {
    channel: Channel,
    offers: Offers,
    /// So that one call does not put the same question twice.
    asked: HashSet<String>,
    /// The question that becomes this call's result.
    pub deferred: Option<InputRequiredResult>,
}

#[derive(Default)]
enum Channel {
    #[default]
    None,
    /// The client is asked in the middle of the call.
    Legacy(Peer<RoleServer>),
    Modern(Box<Modern>),
}

/// The client gets the question as the result, and repeats the call with the answer.
struct Modern {
    checks: Arc<AnswerChecks>,
    caller: Arc<Caller>,
    tool: String,
    request_state: Option<String>,
    input_responses: Value,
}

impl Asker {
    pub(crate) fn new(
        checks: &Arc<AnswerChecks>,
        caller: &Arc<Caller>,
        call: &CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Self {
        let channel = match is_modern(context) {
            false => Channel::Legacy(context.peer.clone()),
            true => Channel::Modern(Box::new(Modern {
                checks: checks.clone(),
                caller: caller.clone(),
                tool: call.name.to_string(),
                request_state: call.request_state.clone(),
                input_responses: json!(call.input_responses),
            })),
        };
        let elicitation = context
            .client_capabilities()
            .and_then(|capabilities| capabilities.elicitation);
        Self {
            channel,
            offers: Offers::of(&json!(elicitation)),
            ..Self::default()
        }
    }

    pub(crate) fn offers(&self) -> Offers {
        self.offers
    }

    /// A modern client repeats the call to answer, so it is not asked once the call has written.
    pub(crate) async fn ask(
        &mut self,
        subject: &str,
        question: &Question,
        has_written: bool,
    ) -> Answer {
        if !self.offers.include(question) {
            return Answer::CannotAsk;
        }
        if !self.asked.insert(subject.to_owned()) {
            return Answer::Declined;
        }
        match &self.channel {
            Channel::Legacy(peer) => elicit(peer.clone(), question.parameters()).await,
            Channel::Modern(modern) if !has_written => match modern.answer_to(subject) {
                Some(answer) => answer,
                None => {
                    self.deferred = modern.defer(subject, question);
                    if self.deferred.is_some() {
                        Answer::Deferred
                    } else {
                        Answer::CannotAsk
                    }
                }
            },
            _ => Answer::CannotAsk,
        }
    }

    /// Shows something that the result will also hold, and does not wait for a legacy client.
    pub(crate) async fn show(
        &mut self,
        subject: &str,
        question: &Question,
        has_written: bool,
    ) -> Answer {
        let Channel::Legacy(peer) = &self.channel else {
            return self.ask(subject, question, has_written).await;
        };
        if self.offers.include(question) {
            tokio::spawn(elicit(peer.clone(), question.parameters()));
        }
        Answer::CannotAsk
    }

    /// The answer that came with a repeated call. It can be taken once.
    pub(crate) fn answer_to(&self, subject: &str) -> Option<Answer> {
        match &self.channel {
            Channel::Modern(modern) => modern.answer_to(subject),
            _ => None,
        }
    }
}

impl Modern {
    fn round_trip(&self) -> RoundTrip<'_> {
        RoundTrip {
            seal: &self.checks.seal,
            caller: &self.caller,
            tool: &self.tool,
            now: unix_now(),
        }
    }

    fn answer_to(&self, subject: &str) -> Option<Answer> {
        let is_first_use =
            |nonce: &str, expires| self.checks.used.note(nonce, expires) == Use::First;
        self.round_trip().answer(
            subject,
            self.request_state.as_ref()?,
            &self.input_responses,
            is_first_use,
        )
    }

    fn defer(&self, subject: &str, question: &Question) -> Option<InputRequiredResult> {
        let deferred = self.round_trip().defer(subject, question);
        let requests = serde_json::from_value(deferred.input_requests).ok()?;
        Some(InputRequiredResult::new(
            Some(requests),
            Some(deferred.request_state),
        ))
    }
}

async fn elicit(peer: Peer<RoleServer>, parameters: Value) -> Answer {
    let Ok(parameters) = serde_json::from_value::<ElicitRequestParams>(parameters) else {
        return Answer::CannotAsk;
    };
    match peer
        .create_elicitation_with_timeout(parameters, Some(Duration::from_secs(ANSWER_SECONDS)))
        .await
    {
        Ok(result) => Answer::from_result(&json!(result)),
        Err(_) => Answer::Declined,
    }
}
