//! The prompts for an analyst's usual jobs. Both need `search_logs`.

use serde_json::{Value, json};

use crate::settings::Settings;

/// Each name, description and text.
const PROMPTS: [(&str, &str, &str); 2] = [
    (
        "morning-report",
        "What attacked us in the last 24 hours, and which sites need attention.",
        include_str!("../prompts/morning-report.md"),
    ),
    (
        "blocked-customer",
        "Why a visitor is blocked, and until when.",
        include_str!("../prompts/blocked-customer.md"),
    ),
];

pub fn listed(settings: &Settings) -> Vec<Value> {
    let offered = PROMPTS
        .iter()
        .filter(|_| settings.tools.iter().any(|tool| tool == "search_logs"));
    offered
        .map(|(name, description, _)| json!({"name": name, "description": description}))
        .collect()
}

pub fn text(name: &str) -> Option<&'static str> {
    PROMPTS
        .iter()
        .find(|(own, ..)| *own == name)
        .map(|(.., text)| *text)
}
