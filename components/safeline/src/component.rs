//! The component's exports.

use sallyport_guest::{
    Outcome, log, log_panics,
    tools::{Call, Guest},
};

use crate::{
    arguments::Arguments,
    console::Console,
    exit::{self, quoted},
    listing, prompts,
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

    fn document(name: String) -> Option<String> {
        prompts::text(&name).map(str::to_owned)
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
    let arguments = match Arguments::check(tool.parameters, arguments, console.now) {
        Ok(arguments) => arguments,
        Err(problem) => return exit::failure(&problem, false),
    };
    let ids = arguments.list(tool.parameters[0].0);
    let find = |id: &String| {
        settings
            .instances
            .iter()
            .find(|instance| instance.id == *id)
    };
    let failed = |id: &str, cause: &str| {
        format!("SafeLine query failed for instance {}: {cause}", quoted(id))
    };
    if let Some(unknown) = ids.iter().find(|id| find(id).is_none()) {
        let cause = format!(
            "no instance has this id, and nothing was sent. Use one of these ids exactly:\n{}",
            listing::mappings(settings)
        );
        return exit::failure(&failed(unknown, &cause), false);
    }

    let source = ids
        .first()
        .and_then(find)
        .filter(|_| !tool.spans_instances());
    match ((tool.run)(&arguments, console), source) {
        (Ok(report), _) => exit::success(source, report, arguments.notices, console.saw_mask),
        (Err(fault), Some(instance)) => {
            exit::failure(&failed(&instance.id, &fault.cause), fault.quotes_appliance)
        }
        (Err(fault), None) => exit::failure(&fault.cause, fault.quotes_appliance),
    }
}
