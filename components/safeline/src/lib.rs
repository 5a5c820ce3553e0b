//! The SafeLine tools. A call is checked, sent, shaped, and then leaves through `exit`, whatever its result.

mod arguments;
mod codes;
mod console;
mod exit;
mod fields;
mod glue;
mod listing;
mod tools;

use serde::Deserialize;

pub use glue::Component;

use crate::{
    arguments::Arguments,
    console::{Console, Fault},
    glue::Outcome,
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Settings {
    instances: Vec<Instance>,
    tools: Vec<String>,
}

#[derive(Deserialize)]
struct Instance {
    id: String,
    display_name: String,
}

fn invoke(name: &str, arguments: &str, settings: &Settings, console: &mut Console) -> Outcome {
    let Some(tool) = tools::enabled(settings).find(|tool| tool.name == name) else {
        return exit::failure(&format!("{} is not enabled; add it to `tools` in the config file", quoted(name)), false);
    };
    let arguments = match Arguments::check(tool.parameters, arguments) {
        Ok(arguments) => arguments,
        Err(problem) => return exit::failure(&problem, false),
    };
    let id = arguments.text("instance_id");
    let report = match settings.instances.iter().find(|instance| instance.id == id) {
        Some(instance) => (tool.run)(&arguments, console).map(|report| (instance, report)),
        None => Err(Fault::from(format!(
            "no instance has this id, and nothing was sent. Use one of these ids exactly:\n{}",
            listing::mappings(settings)
        ))),
    };
    match report {
        Ok((instance, report)) => exit::success(instance, report, arguments.notices(), console.saw_mask),
        Err(Fault { cause, quotes_appliance }) => {
            exit::failure(&format!("SafeLine query failed for instance {}: {cause}", quoted(id)), quotes_appliance)
        }
    }
}

/// A caller's text, short enough and safe to repeat in a message.
fn quoted(text: &str) -> String {
    format!("{:?}", exit::shortened(text, 200))
}

#[cfg(test)]
mod tests;
