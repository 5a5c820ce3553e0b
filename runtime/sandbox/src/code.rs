//! The machine code that the build made from the components.

use std::{io::Read, ptr::NonNull};

use flate2::bufread::ZlibDecoder;
use parking_lot::Mutex;
use wasmtime::{Engine, component::Component};

use crate::in_place::{self, PageAligned};

/// A component as `sallyport-build` compiled it.
#[derive(Clone, Copy)]
pub struct Precompiled {
    bytes: &'static [u8],
    is_deflated: bool,
}

macro_rules! built {
    ($file:literal) => {
        include_bytes!(concat!(env!("SALLYPORT_COMPONENTS"), "/", $file))
    };
}

macro_rules! plain {
    ($file:literal) => {{
        static CODE: &PageAligned<[u8]> = &PageAligned(*built!($file));
        Precompiled {
            bytes: &CODE.0,
            is_deflated: false,
        }
    }};
}

pub(crate) static CATALOG: Precompiled = plain!("catalog.cwasm");
static SAFEGUARD: Precompiled = plain!("safeguard.cwasm");
// Deflated, these take a third of the room. Each costs a few milliseconds at its first use.
static SAFELINE: Precompiled = Precompiled::deflated(built!("safeline.cwasm.z"));
pub(crate) static HINTS: Precompiled = Precompiled::deflated(built!("hints.cwasm.z"));
pub(crate) static QUERY: Precompiled = Precompiled::deflated(built!("query.cwasm.z"));

impl Precompiled {
    pub fn safeguard_tools() -> Self {
        SAFEGUARD
    }

    pub fn safeline_tools() -> Self {
        SAFELINE
    }

    const fn deflated(bytes: &'static [u8]) -> Self {
        Self {
            bytes,
            is_deflated: true,
        }
    }

    /// True only once: wasmtime lets one address hold the code of only one loaded component.
    fn claim_place(self) -> bool {
        static CLAIMED: Mutex<Vec<usize>> = Mutex::new(Vec::new());
        let (mut claimed, address) = (CLAIMED.lock(), self.bytes.as_ptr().addr());
        let is_free = !claimed.contains(&address);
        claimed.extend(is_free.then_some(address));
        is_free
    }
}

#[allow(unsafe_code, reason = "wasmtime cannot check machine code")]
impl Precompiled {
    /// # Safety
    /// `bytes` must be a `.cwasm` file that `sallyport_build::embed` wrote, unchanged.
    pub unsafe fn new(bytes: &'static [u8]) -> Self {
        Self {
            bytes,
            is_deflated: false,
        }
    }

    pub(crate) fn load(self, engine: &Engine) -> wasmtime::Result<Component> {
        let mut inflated = Vec::new();
        let bytes = if self.is_deflated {
            ZlibDecoder::new(self.bytes).read_to_end(&mut inflated)?;
            &inflated
        } else if in_place::can_run(self.bytes) && self.claim_place() {
            // SAFETY: as below. The bytes are also static, and never change.
            return unsafe { Component::deserialize_raw(engine, NonNull::from(self.bytes)) };
        } else {
            self.bytes
        };
        // SAFETY: the bytes come from this build, or from a caller of `new`, who promised the same.
        unsafe { Component::deserialize(engine, bytes) }
    }
}
