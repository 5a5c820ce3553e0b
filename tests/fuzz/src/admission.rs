//! What the targets that judge a request share.

use sallyport_policy::{Actor, Admitted, Guards, Policy, Request};
use sallyport_product_safeguard::Safeguard;

pub fn admit(guards: Guards, tool: &str, request: Request) -> Option<Admitted> {
    let policy = Policy {
        product: Box::new(Safeguard::default()),
        guards,
    };
    policy.admit(Actor::Tool(tool), request).ok()
}
