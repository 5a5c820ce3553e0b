//! The component's exports.

use sallyport_guest::{
    Outcome, log, log_panics,
    tools::{Call, Guest},
};

use crate::{
    arguments::Arguments,
    console::{Console, Fault},
    exit::{self, quoted},
    listing,
    settings::Settings,
    tools,
};

pub struct Component;

#[cfg(target_family = "wasm")]
#[allow(unsafe_code, reason = "generated glue for the component ABI")]
const _: () = {
    sallyport_guest::bindings::export!(Component);
};

impl Guest for Component {
    fn describe(settings: String) -> String {
        log_panics();
        listing::describe(&serde_json::from_str(&settings).unwrap_or_default()).to_string()
    }

    fn invoke(call: Call) -> Outcome {
        log_panics();
        let settings = serde_json::from_str(&call.settings).unwrap_or_default();
        let mut console = Console::new(&sallyport_guest::http::send, call.now_ms);
        let outcome = invoke(&call.tool, &call.arguments, &settings, &mut console);
        if let Some(complaint) = console.complaint {
            log::write(log::Level::Warn, &complaint);
        }
        outcome
    }

    fn document(_name: String) -> Option<String> {
        None
    }
}

pub fn invoke(name: &str, arguments: &str, settings: &Settings, console: &mut Console) -> Outcome {
    let Some(tool) = tools::enabled(settings).find(|tool| tool.name == name) else {
        return exit::failure(
            &format!(
                "{} is not enabled; add it to `tools` in the config file",
                quoted(name)
            ),
            false,
        );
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
        Ok((instance, report)) => {
            exit::success(instance, report, arguments.notices(), console.saw_mask)
        }
        Err(Fault {
            cause,
            quotes_appliance,
        }) => exit::failure(
            &format!("SafeLine query failed for instance {}: {cause}", quoted(id)),
            quotes_appliance,
        ),
    }
}
