//! What a plan would do, in words that a person can judge: names and changes, not ids and bodies.
//!
//! Every text here has its invisible characters spelt out, and so is one line.

use sallyport_policy::Change;

pub struct Preview {
    /// The appliance's host.
    pub appliance: String,
    pub steps: Vec<StepPreview>,
}

#[derive(Default)]
pub struct StepPreview {
    /// Such as `Delete user "ana"`.
    pub heading: String,
    pub items: Vec<Item>,
    /// What else goes with it, and the request's options.
    pub notes: Vec<String>,
    /// Why the person is asked.
    pub cautions: Vec<&'static str>,
}

/// The request's own entity, or one row of a batch.
pub struct Item {
    pub id: Option<i64>,
    /// As the appliance has it, if it was read.
    pub name: Option<String>,
    /// What heads a row's lines. Only a row of a batch has one.
    pub label: Option<String>,
    pub changes: Vec<Change>,
    /// Each change in words, such as `Description: "old" → "new"`.
    pub lines: Vec<String>,
}

impl Preview {
    /// The question that the person answers.
    pub fn text(&self) -> String {
        let steps: Vec<_> = self.steps.iter().map(StepPreview::text).collect();
        format!(
            "The agent wants to do this on {}:\n\n{}",
            self.appliance,
            steps.join("\n\n")
        )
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
