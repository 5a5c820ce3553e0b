//! Questions to the person behind the client, in both protocol eras.
//!
//! A legacy client is asked in the middle of the call. A modern one gets the question as the call's
//! result and repeats the call, so its answer counts only beside sealed state for that very question.

use std::{sync::Arc, time::Duration};

use rmcp::{
    Peer, RoleServer,
    model::{CallToolRequestParams, ElicitRequestParams, InputRequiredResult},
    service::RequestContext,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{Caller, Server, mcp::is_modern, random_text, unix_now};

const ANSWER_WITHIN: Duration = Duration::from_secs(120);
const PURPOSE: &str = "question";
const KEY: &str = "answer";

pub(crate) struct Question {
    message: String,
    /// The parameters beside the message: a form's schema, or a URL.
    rest: Value,
}

impl Question {
    pub(crate) fn form(message: String, field: &str, schema: Value) -> Self {
        let required = if schema["default"] == true { vec![] } else { vec![field] };
        let schema = json!({"type": "object", "properties": {field: schema}, "required": required});
        Self { message, rest: json!({"mode": "form", "requestedSchema": schema}) }
    }

    pub(crate) fn open(message: String, url: &str) -> Self {
        Self { message, rest: json!({"mode": "url", "url": url, "elicitationId": random_text(12)}) }
    }

    fn parameters(&self) -> Value {
        let mut parameters = self.rest.clone();
        parameters["message"] = self.message.as_str().into();
        parameters
    }
}

#[derive(Clone)]
pub(crate) enum Answer {
    /// With the form's content.
    Accepted(Value),
    Declined,
    CannotAsk,
    /// The question becomes this call's result.
    Deferred,
}

impl Answer {
    fn from_result(mut result: Value) -> Self {
        if result["action"] == "accept" { Self::Accepted(result["content"].take()) } else { Self::Declined }
    }

    pub(crate) fn is_yes(&self, field: &str) -> bool {
        matches!(self, Self::Accepted(content) if content[field] == true)
    }
}

#[derive(Serialize, Deserialize)]
struct State {
    digest: String,
    expires: u64,
    nonce: String,
}

pub(crate) struct Asker {
    server: Arc<Server>,
    caller: Arc<Caller>,
    call: Arc<CallToolRequestParams>,
    peer: Peer<RoleServer>,
    is_modern: bool,
    offers_form: bool,
    offers_url: bool,
    /// So that one call does not put the same question twice.
    declined: Vec<String>,
    pub deferred: Option<InputRequiredResult>,
}

impl Asker {
    pub(crate) fn new(
        server: Arc<Server>,
        caller: Arc<Caller>,
        call: Arc<CallToolRequestParams>,
        context: &RequestContext<RoleServer>,
    ) -> Self {
        let offers = context.client_capabilities().and_then(|capabilities| capabilities.elicitation);
        Self {
            server,
            caller,
            call,
            peer: context.peer.clone(),
            is_modern: is_modern(context),
            offers_form: offers.as_ref().is_some_and(|offers| offers.form.is_some() || offers.url.is_none()),
            offers_url: offers.is_some_and(|offers| offers.url.is_some()),
            declined: Vec::new(),
            deferred: None,
        }
    }

    /// `subject` is what the answer is bound to. A modern client repeats the call, so `may_repeat` must be false after a write.
    pub(crate) async fn ask(&mut self, subject: &str, question: &Question, may_repeat: bool) -> Answer {
        let answer = if self.declined.iter().any(|declined| declined == subject) {
            return Answer::Declined;
        } else if !self.offers(question) || (self.is_modern && !may_repeat) {
            Answer::CannotAsk
        } else if self.is_modern {
            self.answer_to(subject).unwrap_or_else(|| self.defer(subject, question))
        } else {
            elicit(self.peer.clone(), question.parameters()).await
        };
        if !matches!(answer, Answer::Deferred | Answer::CannotAsk)
            && !matches!(&answer, Answer::Accepted(content) if is_all_yes(content))
        {
            self.declined.push(subject.to_owned());
        }
        answer
    }

    /// Shows something that the result will also hold, and does not wait for a legacy client.
    pub(crate) async fn show(&mut self, subject: &str, question: &Question, may_repeat: bool) -> Answer {
        if self.is_modern {
            return self.ask(subject, question, may_repeat).await;
        }
        if self.offers(question) {
            tokio::spawn(elicit(self.peer.clone(), question.parameters()));
        }
        Answer::CannotAsk
    }

    /// The answer that came with a repeated call. It can be taken once.
    pub(crate) fn answer_to(&self, subject: &str) -> Option<Answer> {
        let result = self.call.input_responses.as_ref()?.get(KEY).filter(|result| result.is_object())?;
        let state: State = self.server.seal.open(PURPOSE, self.call.request_state.as_ref()?)?;
        let is_live = state.digest == self.digest(subject) && state.expires >= unix_now();
        (is_live && self.server.answers.first_use(&state.nonce, state.expires) == Some(true))
            .then(|| Answer::from_result(result.clone()))
    }

    fn offers(&self, question: &Question) -> bool {
        if question.rest["mode"] == "url" { self.offers_url } else { self.offers_form }
    }

    fn defer(&mut self, subject: &str, question: &Question) -> Answer {
        let state = State {
            digest: self.digest(subject),
            expires: unix_now() + ANSWER_WITHIN.as_secs(),
            nonce: random_text(16),
        };
        let request = json!({KEY: {"method": "elicitation/create", "params": question.parameters()}});
        let Ok(requests) = serde_json::from_value(request) else { return Answer::CannotAsk };
        self.deferred = Some(InputRequiredResult::new(Some(requests), Some(self.server.seal.seal(PURPOSE, &state))));
        Answer::Deferred
    }

    fn digest(&self, subject: &str) -> String {
        hex::encode(Sha256::digest(json!([self.caller.digest(), self.call.name, subject]).to_string()))
    }
}

fn is_all_yes(content: &Value) -> bool {
    content.as_object().is_some_and(|fields| !fields.is_empty() && fields.values().all(|value| *value == true))
}

async fn elicit(peer: Peer<RoleServer>, parameters: Value) -> Answer {
    let Ok(parameters) = serde_json::from_value::<ElicitRequestParams>(parameters) else { return Answer::CannotAsk };
    match peer.create_elicitation_with_timeout(parameters, Some(ANSWER_WITHIN)).await {
        Ok(result) => Answer::from_result(json!(result)),
        Err(_) => Answer::Declined,
    }
}
