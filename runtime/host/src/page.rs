//! The person's page goes through the same gate as a tool.

use std::sync::Arc;

use sallyport_gate::{Caller, Link, PageGate};
use sallyport_upstream::Token;

use crate::{appliances::CallState, context::CallContext, platform::Native, server::Server};

/// The page's name in audit lines.
const PAGE: &str = "reveal-page";

/// Without the person's token it can only judge the link.
pub fn page_gate(server: &Arc<Server>, link: Link, bearer: Option<Arc<Token>>) -> PageGate<Native> {
    let context = CallContext {
        caller: Arc::new(Caller::on_page(PAGE)),
        bearer,
        ..CallContext::default()
    };
    let call = CallState {
        context: Arc::new(context),
        tool: link.tool.clone(),
        ..CallState::default()
    };
    let (platform, bound) = Native::new(server, call, Vec::new());
    PageGate::new(platform, bound, link)
}
