//! The `wasi:http` export: one request, from its head to its response.

use std::sync::atomic::{AtomicBool, Ordering};

use wasi::{
    exports::http::incoming_handler::Guest,
    http::types::{IncomingRequest, ResponseOutparam},
};

use crate::{
    admission::{self, Route},
    message::Response,
    methods, protocol,
    settings::Settings,
    toolset::Toolset,
    variables::Variables,
    wire,
};

const REUSED: &str = "the platform gave a second request to one instance, so a tool could carry data between \
    callers. Turn instance reuse off; for `jco serve`, add `--isolate-requests`";

static HAS_SERVED: AtomicBool = AtomicBool::new(false);

pub struct Server;

#[cfg(target_family = "wasm")]
#[allow(unsafe_code, reason = "generated glue for the component ABI")]
mod exported {
    use super::Server;
    wasi::http::proxy::export!(Server with_types_in wasi);
}

impl Guest for Server {
    fn handle(request: IncomingRequest, outlet: ResponseOutparam) {
        let (Ok(response) | Err(response)) = serve(&request);
        wire::respond(outlet, response);
    }
}

/// The body is read only for a caller who was admitted.
fn serve(request: &IncomingRequest) -> Result<Response, Response> {
    if HAS_SERVED.swap(true, Ordering::Relaxed) {
        return Err(out_of_service(REUSED.into()));
    }
    let variables = Variables::new(wasi::cli::environment::get_environment());
    let settings = Settings::read(variables).map_err(out_of_service)?;
    let toolset = Toolset::configure(&settings.product).map_err(out_of_service)?;
    let head = wire::head(request);
    match admission::admit(&settings, &head)? {
        Route::Health => Ok(Response::text(200, "Healthy")),
        Route::Readiness => toolset
            .load_catalog()
            .map(|()| Response::text(200, "Healthy"))
            .map_err(out_of_service),
        Route::Mcp { bearer } => {
            let body = wire::body(request, settings.product.max_message_bytes())?;
            let request = protocol::read(&head, &body)?;
            Ok(methods::answer(&request, &toolset, &bearer))
        }
    }
}

/// The cause goes to the log alone, since the caller has not been checked.
fn out_of_service(cause: String) -> Response {
    // In one write, since `jco serve` drops what follows the first when it retires a worker.
    let line = format!("sallyport error: not serving: {cause}.\n");
    eprint!("{line}");
    Response::text(
        503,
        "This server is not set up correctly. The platform's log says what to change.",
    )
}
