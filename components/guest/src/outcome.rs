//! Short forms of the WIT's calls and results.

use crate::bindings::{
    exports::sallyport::core::tools::{Block, Outcome},
    sallyport::core::{
        http::{Request, Response},
        log,
        types::{Method, Service},
    },
};

/// A panic's message could quote an argument or a reply, so only its place is logged.
pub fn log_panics() {
    std::panic::set_hook(Box::new(|panic| {
        log::write(
            log::Level::Error,
            &format!("panic at {:?}", panic.location()),
        )
    }));
}

impl Request {
    pub fn new(service: Service, method: Method, path: Vec<String>) -> Self {
        Self {
            instance: None,
            service,
            method,
            path,
            query: Vec::new(),
            body: None,
            delay_ms: 0,
            schema: None,
            with_file: false,
        }
    }
}

impl Response {
    pub fn succeeded(&self) -> bool {
        (200..300).contains(&self.status)
    }
}

impl Outcome {
    pub fn text(text: impl Into<String>) -> Self {
        Self {
            blocks: vec![Block::Text(text.into())],
            structured: None,
            is_error: false,
        }
    }

    pub fn error(text: impl Into<String>) -> Self {
        Self {
            is_error: true,
            ..Self::text(text)
        }
    }
}
