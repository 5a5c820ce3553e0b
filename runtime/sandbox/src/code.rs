//! The machine code that the build made from the components.

use std::sync::LazyLock;

use wasmtime::{Engine, component::Component};

use crate::engine_config::engine_config;

pub(crate) static ENGINE: LazyLock<Engine> = LazyLock::new(|| {
    engine_config(env!("SALLYPORT_TARGET"))
        .and_then(|config| Engine::new(&config))
        .expect("the build used the same settings")
});

/// A component as `sallyport-build` compiled it.
#[derive(Clone, Copy)]
pub struct Precompiled(&'static [u8]);

macro_rules! embedded {
    ($($name:ident = $file:literal),*) => {
        $(pub(crate) static $name: Precompiled = Precompiled(include_bytes!(concat!(env!("SALLYPORT_COMPONENTS"), "/", $file, ".cwasm")));)*
    };
}

embedded!(
    CATALOG = "catalog",
    HINTS = "hints",
    QUERY = "query",
    SAFEGUARD = "safeguard",
    SAFELINE = "safeline"
);

impl Precompiled {
    pub fn safeguard_tools() -> Self {
        SAFEGUARD
    }

    pub fn safeline_tools() -> Self {
        SAFELINE
    }
}

#[allow(unsafe_code, reason = "wasmtime cannot check machine code")]
impl Precompiled {
    /// # Safety
    /// `bytes` must be a `.cwasm` file that `sallyport_build::embed` wrote, unchanged.
    pub unsafe fn new(bytes: &'static [u8]) -> Self {
        Self(bytes)
    }

    pub(crate) fn load(self) -> wasmtime::Result<Component> {
        // SAFETY: the bytes come from this build, or from a caller of `new`, who promised the same.
        unsafe { Component::deserialize(&ENGINE, self.0) }
    }
}
