//! The table of tools.

mod check;
mod common;
mod events;
mod records;
mod search;
mod sites;
mod statistics;

pub use self::common::Tool;
use crate::settings::Settings;

static TOOLS: [Tool; 7] = [
    events::TOOL,
    records::LIST,
    records::DETAIL,
    sites::TOOL,
    statistics::TOOL,
    search::TOOL,
    check::TOOL,
];

pub fn enabled(settings: &Settings) -> impl Iterator<Item = &'static Tool> {
    TOOLS
        .iter()
        .filter(move |tool| settings.tools.iter().any(|name| name == tool.name))
}
