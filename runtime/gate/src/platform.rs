//! What a shell supplies: the network, the person, the clock and the audit.

use std::{any::Any, time::Duration};

use crate::{
    approved::Approved,
    event::Event,
    question::{Answer, Question},
    raw_reply::RawReply,
    response::Stop,
};

/// A platform is bound to one appliance for one call. It holds the token, and decides nothing.
pub trait Platform: Send {
    /// Makes ready for a send: finds the appliance, and signs in if that is needed.
    ///
    /// `has_written` forbids a question whose answer makes the client repeat the call.
    fn connect(
        &mut self,
        need: Need,
        has_written: bool,
    ) -> impl Future<Output = Result<Connection, Stop>> + Send;

    /// Sends once, and follows no redirect.
    fn send(
        &mut self,
        request: Approved,
    ) -> impl Future<Output = Result<RawReply, SendError>> + Send;

    /// The appliance no longer takes the last token. True if `connect` can get another.
    fn drop_token(&mut self) -> impl Future<Output = bool> + Send;

    /// Why this client cannot put a question to the person, if it cannot.
    fn cannot_ask(&self) -> Option<&'static str>;

    /// An answer counts only for the same `subject`.
    fn ask(&mut self, subject: &str, question: &Question) -> impl Future<Output = Answer> + Send;

    /// Offers the person a link that the result will also hold.
    fn offer(&mut self, url: &str, question: &Question) -> impl Future<Output = Answer> + Send;

    /// Returns once the event is safely stored. A change is sent only after that.
    fn record_intent(
        &mut self,
        event: Event,
    ) -> impl Future<Output = Result<(), AuditError>> + Send;

    /// For what has already happened.
    fn record(&self, event: Event);

    fn log(&self, level: Level, line: &str);

    /// Tells the client of one more step, if it asked for that.
    fn progress(&mut self, note: &str) -> impl Future<Output = ()> + Send;

    /// Removes the platform's tokens from a text.
    fn scrub(&self, text: &str) -> String;

    /// Waits until no other call holds this key.
    fn lock(&mut self, key: &str) -> impl Future<Output = Lock> + Send;

    /// Ends early, with an error, if the platform is shutting down.
    fn sleep(&mut self, time: Duration) -> impl Future<Output = Result<(), Stop>> + Send;

    /// Since the call began.
    fn elapsed(&self) -> Duration;

    /// Runs long work where it holds up no other call. None if it panicked.
    fn compute<T: Send + 'static>(
        &mut self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> impl Future<Output = Option<T>> + Send;
}

/// Which token a request needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    NoToken,
    /// The one that is held, for a sign-out. No sign-in starts for it.
    HeldToken,
    Token,
}

pub struct Connection {
    /// The scheme, host and any port.
    pub origin: String,
}

impl Connection {
    /// For display.
    pub fn host(&self) -> &str {
        self.origin.trim_start_matches("https://")
    }
}

/// Each text is a sentence that holds no address and no token.
pub enum SendError {
    NotSent(String),
    /// Nothing was sent, and the platform has since mended the cause.
    TryAgain,
    /// The appliance may have received the request.
    Unanswered(String),
}

/// The platform has logged the cause.
pub struct AuditError;

/// Released when dropped.
pub type Lock = Box<dyn Any + Send + Sync>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Debug,
    Info,
    Warn,
    Error,
}
