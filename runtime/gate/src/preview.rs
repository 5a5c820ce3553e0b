//! What a plan would do, in words that a person can judge: names and changes, not ids and bodies.
//!
//! Every text here has its invisible characters spelt out, and so is one line.

use std::fmt;

use sallyport_policy::Change;

#[derive(Clone, Default)]
pub struct StepPreview {
    /// Such as `Delete user "ana"`.
    pub heading: String,
    /// The heading without its names, such as `Delete user`.
    pub action: String,
    /// What tells this row from others with the same action, such as `"ana"`.
    pub name: String,
    /// It adds to a list, or removes from one.
    pub is_list_edit: bool,
    pub items: Vec<Item>,
    /// What else goes with it, and the request's options.
    pub notes: Vec<String>,
    /// Why the person is asked.
    pub cautions: Vec<&'static str>,
}

/// The request's own entity, or one row of a batch.
#[derive(Clone)]
pub struct Item {
    pub id: Option<i64>,
    /// As the appliance has it, if it was read.
    pub name: Option<String>,
    /// What heads a row's lines. Only a row of a batch has one.
    pub label: Option<String>,
    pub changes: Vec<Change>,
    pub lines: Vec<Line>,
}

/// One change in words, such as `Description: "old" → "new"`.
#[derive(Clone)]
pub struct Line {
    pub field: String,
    /// None where nothing is replaced.
    pub old: Option<String>,
    pub new: String,
    /// It is a reason to ask the person, so no summary may leave its value out.
    pub is_decisive: bool,
}

impl fmt::Display for Line {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            field, old, new, ..
        } = self;
        match old {
            Some(old) => write!(formatter, "{field}: {old} → {new}"),
            None => write!(formatter, "{field}: {new}"),
        }
    }
}

impl StepPreview {
    pub fn text(&self) -> String {
        let mut lines = vec![self.heading.clone()];
        for item in &self.items {
            let indent = if item.label.is_some() { "    " } else { "  " };
            lines.extend(item.label.iter().map(|label| format!("  {label}")));
            lines.extend(item.lines.iter().map(|line| format!("{indent}{line}")));
        }
        lines.extend(self.notes.iter().cloned());
        lines.extend(self.cautions.iter().map(|caution| (*caution).to_owned()));
        lines.join("\n")
    }
}
