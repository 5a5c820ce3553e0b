//! What a plan would do, or what became of it, row by row.

use crate::response::{Response, Stop};

#[derive(Default)]
pub struct Report {
    /// Changes when any request or any value that it replaces does.
    pub digest: String,
    pub needs_confirmation: bool,
    /// The changes in words, grouped by likeness.
    pub changes: Vec<String>,
    /// Empty if the plan was refused as it was made.
    pub rows: Vec<RowReport>,
    pub halt: Option<Halt>,
    /// The id under which the rows that were not tried wait.
    pub resume: Option<String>,
}

pub struct RowReport {
    /// Which of the caller's steps it belongs to.
    pub step: u32,
    pub name: String,
    pub state: State,
    /// Of what it created.
    pub id: Option<i64>,
    /// Why it, or a part of it, was left.
    pub note: Option<String>,
    /// Why it cannot be undone.
    pub lasting: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// In a dry run, every row that would be sent.
    NotTried,
    AlreadyRight,
    /// An undo leaves it as it is.
    Left,
    Done,
    /// It started a task, which has not ended.
    Started,
    Failed,
    Unknown,
}

/// Why a plan did not reach its end.
pub struct Halt {
    /// The position of the request at fault, and its method and path.
    pub at: Option<(usize, String)>,
    pub cause: Cause,
}

pub enum Cause {
    Stop(Stop),
    /// The appliance answered with an error status.
    Rejected(Box<Response>),
    /// It answered 2xx, but a task or some items of a batch failed.
    Reported(Vec<String>),
}

impl<T: Into<Stop>> From<T> for Halt {
    fn from(stop: T) -> Self {
        Self {
            at: None,
            cause: Cause::Stop(stop.into()),
        }
    }
}

impl From<Halt> for Report {
    fn from(halt: Halt) -> Self {
        Self {
            halt: Some(halt),
            ..Self::default()
        }
    }
}
