//! One step of a plan, as a tool asks for it.

use std::time::Duration;

use sallyport_policy::Request;

/// Its method and route decide how it is carried out, so a tool cannot pick a way with fewer checks.
/// A PATCH is an edit: the gate reads the entity, merges the body into it, and sends it as a PUT.
pub struct Step {
    pub request: Request,
    /// The pause between polls.
    pub delay: Duration,
    pub schema: Option<BodySchema>,
}

/// What the tool knows of the entity's properties, as dotted paths.
///
/// It only helps to catch the agent's mistakes. It lifts no rule, and hides no change from a person.
#[derive(Clone, Default)]
pub struct BodySchema {
    /// What a PUT erases by leaving it out.
    pub writable: Vec<String>,
    /// What the body may repeat, but not change.
    pub read_only: Vec<String>,
}

impl From<Request> for Step {
    fn from(request: Request) -> Self {
        Self {
            request,
            delay: Duration::ZERO,
            schema: None,
        }
    }
}
