//! One step of a plan, as a tool asks for it.

use std::{sync::Arc, time::Duration};

use sallyport_policy::Request;
use serde::{Deserialize, Serialize};

/// Its method and route decide how it is carried out, so a tool cannot pick a way with fewer checks.
/// A PATCH is an edit: the gate reads the entity, merges the body into it, and sends it as a PUT.
#[derive(Clone, Serialize, Deserialize)]
pub struct Step {
    pub request: Request,
    /// The pause between polls.
    #[serde(skip)]
    pub delay: Duration,
    #[serde(skip)]
    pub schema: Option<Arc<BodySchema>>,
    /// Which of the caller's steps this is one row of, from 1.
    pub number: u32,
    /// The position in the plan of the step whose reply fills this one's references.
    pub source: Option<usize>,
    /// For an undo: what must still be as the change left it.
    pub only_if: Vec<Expected>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Expected {
    /// A dotted path. Empty for a whole list.
    pub field: String,
    /// A digest of its value, since the agent may have put a secret there.
    pub fingerprint: String,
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
            number: 1,
            source: None,
            only_if: Vec::new(),
        }
    }
}
