//! The component's exports: the listing, the documents, and each tool by its name.

use sallyport_guest::{Arguments, Outcome, tools};

use crate::{
    access_request, apply,
    context::{Answer, Context},
    credential, discover, execute, library, listing, reference, run, schema, sign_in,
};

pub struct Component;

#[cfg(target_family = "wasm")]
#[allow(unsafe_code, reason = "generated glue for the component ABI")]
const _: () = {
    sallyport_guest::bindings::export!(Component);
};

impl tools::Guest for Component {
    fn describe(settings: String) -> String {
        listing::describe(&serde_json::from_str(&settings).unwrap_or_default())
    }

    fn invoke(call: tools::Call) -> Outcome {
        sallyport_guest::log_panics();
        let context = Context {
            settings: serde_json::from_str(&call.settings).unwrap_or_default(),
            now_ms: call.now_ms,
            files: call.files,
        };
        invoke(&call.tool, &call.arguments, &context).unwrap_or_else(Outcome::error)
    }

    fn document(name: String) -> Option<String> {
        library::document(&name).map(str::to_owned)
    }
}

fn invoke(tool: &str, arguments: &str, context: &Context) -> Answer {
    let run = match tool {
        "Safeguard_Connect" => sign_in::connect,
        "Safeguard_Disconnect" => sign_in::disconnect,
        "Safeguard_Discover" => discover::run,
        "Safeguard_Schema" => schema::run,
        "Safeguard_Reference" => reference::run,
        "Safeguard_Execute" => execute::run,
        "Safeguard_Apply" => apply::run,
        "Safeguard_OpenAccessRequest" => access_request::open,
        "Safeguard_CloseAccessRequest" => access_request::close,
        "Safeguard_RetrieveCredential" => credential::retrieve,
        "Safeguard_Run" => run::run,
        _ => return Err(format!("There is no tool named {tool}.")),
    };
    run(&Arguments::parse(arguments)?, context)
}
