//! The one way from a tool to an appliance, for every shell. No I/O, and no product by name.
//!
//! A [`Gate`] serves one tool call. Its unit is a plan: it admits every step, reads what the
//! steps would change, asks the person once, and then sends each step and screens its reply.
//! A shell supplies the rest as a [`Platform`].
//!
//! The types hold a shell to that order. It can send only an [`Approved`] request, which only
//! this crate makes and which one send uses up. It cannot read the [`RawReply`] that it returns.

mod apply;
mod approved;
mod caller;
mod carry_out;
mod command;
mod compare;
mod confirm;
mod diff;
mod dry_run;
mod event;
mod gate;
mod hand_over;
mod inverse;
mod invert;
mod journal;
mod link;
mod naming;
mod outlook;
mod overview;
mod page_gate;
mod parking;
mod plan;
mod platform;
mod preview;
mod question;
mod random;
mod raw_reply;
mod reference;
mod render;
mod report;
mod response;
mod run;
mod seal;
mod sender;
mod step;
mod summary;
#[cfg(test)]
mod tests;
mod undo;

pub use apply::{Order, Source};
pub use approved::Approved;
pub use caller::{Caller, Verdict};
pub use command::{Chosen, Command, Connected, Intent, Ran};
pub use event::{Decision, Event};
pub use gate::{Call, Gate};
pub use hand_over::PageAccess;
pub use journal::{JOURNAL_DAYS, JournalStore, Undoable};
pub use link::{Link, User};
pub use overview::Overview;
pub use page_gate::{Fetched, PageGate, Review, Wanted};
pub use parking::Parking;
pub use plan::MAX_WRITES;
pub use platform::{AuditError, Connection, Level, Lock, Need, Platform, SendError};
pub use preview::{Item, StepPreview};
pub use question::{ANSWER_SECONDS, Answer, Deferred, Offers, Question, RoundTrip};
pub use random::random_text;
pub use raw_reply::RawReply;
pub use render::{Content, Rendered, Written, render};
pub use report::{Cause, Halt, Report, RowReport, State};
pub use response::{DryRun, Judgement, Payload, Response, Stop};
pub use seal::Seal;
pub use sender::{MAX_CALL_TIME, MAX_REQUESTS, Stores};
pub use step::{BodySchema, Expected, Step};
