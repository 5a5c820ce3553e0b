//! Lets machine code run where it lies in the binary, so that only the pages that run are ever read.
//!
//! Only for Linux on x86-64: its pages have one size, and no instruction cache needs flushing.

use std::sync::Arc;

use wasmtime::CustomCodeMemory;

const PAGE_BYTES: usize = 4096;
const IS_SUPPORTED: bool = cfg!(all(target_os = "linux", target_arch = "x86_64"));

#[repr(C, align(4096))]
pub(crate) struct PageAligned<Bytes: ?Sized>(pub Bytes);

pub(crate) fn can_run(code: &[u8]) -> bool {
    IS_SUPPORTED && code.as_ptr().addr().is_multiple_of(PAGE_BYTES)
}

pub(crate) fn code_memory() -> Option<Arc<dyn CustomCodeMemory>> {
    #[cfg(target_os = "linux")]
    if IS_SUPPORTED {
        return Some(Arc::new(Pages));
    }
    None
}

#[cfg(target_os = "linux")]
struct Pages;

#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "only the system can make memory executable")]
impl CustomCodeMemory for Pages {
    fn required_alignment(&self) -> usize {
        PAGE_BYTES
    }

    fn publish_executable(&self, start: *const u8, length: usize) -> wasmtime::Result<()> {
        use rustix::mm::{MprotectFlags, mprotect};
        let flags = MprotectFlags::READ | MprotectFlags::EXEC;
        // SAFETY: wasmtime names whole pages of machine code, which nothing writes to.
        Ok(unsafe { mprotect(start.cast_mut().cast(), length, flags) }?)
    }

    /// A copy is unmapped next, and the binary's own pages stay as they are.
    fn unpublish_executable(&self, _: *const u8, _: usize) -> wasmtime::Result<()> {
        Ok(())
    }
}
