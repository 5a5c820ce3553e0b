//! What a product knows of undoing a write, and of whether a write worked.

use serde_json::Value;

/// How a write is undone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reversal {
    /// It completes "This cannot be undone:".
    Impossible(&'static str),
    /// The earlier values, or the earlier list, are sent back.
    OldValues,
    /// The body's items go to the same path, with `opposite` as its last segment.
    Items { adds: bool, opposite: &'static str },
    /// The write sets a flag of the entity above its path, and `opposite` sets it back.
    Switch {
        field: &'static str,
        value: bool,
        opposite: &'static str,
    },
    /// What the write returns is deleted from this list.
    Delete { list: Vec<String> },
    /// What the write deletes goes to a bin.
    Restore,
}

/// Where a deleted entity waits.
pub struct Bin {
    /// Its row there.
    pub row: Vec<String>,
    /// Takes that row as its body.
    pub restore: Vec<String>,
    /// The properties that the row lacks.
    pub lacks: &'static [&'static str],
}

/// What a reply with a status of 2xx says of its write.
#[derive(Default)]
pub struct Receipt<'a> {
    /// As they are now: one, or one for each item of a batch that worked.
    pub entities: Vec<&'a Value>,
    /// A sentence for each item or task that failed.
    pub failures: Vec<String>,
    /// It started a task, which has not ended.
    pub is_running: bool,
}
