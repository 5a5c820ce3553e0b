//! A stateless MCP server on `wasi:http/incoming-handler`, for either product.
//!
//! It reads the platform's variables and checks the caller. It cannot reach the network: the egress component does.

mod address;
mod door;
mod glue;
mod instances;
mod message;
mod methods;
mod protocol;
mod settings;
mod toolset;
mod variables;
mod wire;

use std::sync::atomic::{AtomicBool, Ordering};

pub use glue::Server;

use crate::{
    door::Route,
    message::{Head, Response},
    settings::Settings,
    toolset::Toolset,
    variables::Variables,
};

const REUSED: &str = "the platform gave a second request to one instance, so a tool could carry data between \
    callers. Turn instance reuse off; for `jco serve`, add `--isolate-requests`";

static HAS_SERVED: AtomicBool = AtomicBool::new(false);

/// The body is read only for a caller who got through the door.
fn serve(head: &Head, read_body: impl FnOnce() -> Result<Vec<u8>, Response>) -> Result<Response, Response> {
    if HAS_SERVED.swap(true, Ordering::Relaxed) {
        return Err(out_of_service(REUSED.into()));
    }
    let variables = Variables::new(wasi::cli::environment::get_environment());
    let settings = Settings::read(variables).map_err(out_of_service)?;
    let toolset = Toolset::configure(&settings.product).map_err(out_of_service)?;
    match door::admit(&settings, head)? {
        Route::Health => Ok(Response::text(200, "Healthy")),
        Route::Readiness => toolset.load_catalog().map(|()| Response::text(200, "Healthy")).map_err(out_of_service),
        Route::Mcp { bearer } => {
            let request = protocol::read(head, &read_body()?)?;
            Ok(methods::answer(&request, &toolset, &bearer))
        }
    }
}

/// The cause goes to the log alone, since the caller has not been checked.
fn out_of_service(cause: String) -> Response {
    // In one write, since `jco serve` drops what follows the first when it retires a worker.
    let line = format!("sallyport error: not serving: {cause}.\n");
    eprint!("{line}");
    Response::text(503, "This server is not set up correctly. The platform's log says what to change.")
}
