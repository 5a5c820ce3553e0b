//! What a product must tell the gate: its routes, its secrets and how its token travels.

use serde_json::Value;

use crate::{
    effects::{Effects, Review},
    entities::Entities,
    guards::Guards,
    login::Logins,
    refusal::Refusal,
    reply::{Reply, Screened},
    request::Target,
};

pub trait Product: Send + Sync {
    fn wire(&self) -> Wire;

    /// Each API's name, and its root on the appliance with no final slash.
    fn roots(&self) -> &'static [(&'static str, &'static str)];

    /// Finds the route and its effects. Refuses one that is not part of the actor's job.
    fn classify(&self, actor: Actor<'_>, target: &Target) -> Result<Route, Refusal>;

    /// The product's own objections to a request that the guards permit.
    fn check(
        &self,
        actor: Actor<'_>,
        route: &Route,
        target: &Target,
        body: Option<&Value>,
    ) -> Result<(), Refusal>;

    /// Whether a tool exists and can do its job under these guards.
    fn offers(&self, tool: &str, guards: &Guards) -> bool;

    /// Decides what of a reply a component may see.
    fn screen(&self, route: &Route, reply: Reply<'_>) -> Screened;

    /// None for a product that is only read.
    fn entities(&self) -> Option<&dyn Entities>;

    /// Whether a call that fails before any request still gets an audit line.
    fn records_refused_calls(&self) -> bool {
        false
    }

    /// Whether a reply says that the token is not valid, although its status is not 401.
    fn rejects_token(&self, _body: &[u8]) -> bool {
        false
    }

    /// None where no command is run.
    fn logins(&self) -> Option<&dyn Logins> {
        None
    }
}

/// What differs between products on the wire.
#[derive(Clone, Copy)]
pub struct Wire {
    pub token_header: &'static str,
    pub token_prefix: &'static str,
    /// Of one reply from the appliance, after decompression.
    pub max_reply_bytes: usize,
    /// Of one HTTP message from an MCP client.
    pub max_message_bytes: usize,
}

impl Wire {
    /// The value of `token_header`.
    pub fn credential(&self, token: &str) -> String {
        [self.token_prefix, token].concat()
    }
}

/// Who makes a request.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Actor<'a> {
    Tool(&'a str),
    /// The gate itself, which reads what it needs to compare and name things. It never writes.
    Gate,
}

/// What a product knows of one request.
#[derive(Clone, Debug, Default)]
pub struct Route {
    /// None if the product's table lacks the route.
    pub template: Option<&'static str>,
    pub effects: Effects,
    /// Sentences that tell a person why they are asked.
    pub cautions: Vec<&'static str>,
}

impl Route {
    pub fn add_review(&mut self, review: Review) {
        let (Review::ByDefault(sentence) | Review::Always(sentence)) = review;
        self.caution(sentence);
        if matches!(review, Review::Always(_)) {
            self.effects |= Effects::ALWAYS_ASKS;
        }
    }

    /// Makes it a request that a person confirms by default.
    pub fn caution(&mut self, sentence: &'static str) {
        self.effects |= Effects::DANGEROUS;
        if !self.cautions.contains(&sentence) {
            self.cautions.push(sentence);
        }
    }
}
