//! `sallyport` in every part but its tool component.

use sallyport_sandbox::Precompiled;

static MISBEHAVING: &[u8] =
    include_bytes!(concat!(env!("SALLYPORT_COMPONENTS"), "/misbehaving.cwasm"));

#[allow(unsafe_code, reason = "wasmtime cannot check machine code")]
fn main() -> std::process::ExitCode {
    // SAFETY: this package's build script wrote the file.
    sallyport::run(Some(unsafe { Precompiled::new(MISBEHAVING) }))
}
