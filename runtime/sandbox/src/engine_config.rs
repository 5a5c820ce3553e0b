//! The engine settings, shared with the build: precompiled code loads only under the ones that made it.

/// The most linear memory that any instance can have.
pub const MEMORY_RESERVATION: usize = 256 << 20;

pub fn engine_config(target: &str) -> wasmtime::Result<wasmtime::Config> {
    let mut config = wasmtime::Config::new();
    // Naming the target turns off CPU detection, so the code runs on every CPU of that architecture.
    config.target(target)?;
    config.epoch_interruption(true);
    // The default reserves 4 GiB an instance, which fails under a limit on address space.
    config
        .memory_reservation(MEMORY_RESERVATION as u64)
        .memory_guard_size(64 << 10)
        .memory_may_move(false);
    config
        .generate_address_map(false)
        .debug_symbols(false)
        .wasm_backtrace_max_frames(None);
    // Only Windows needs unwind tables, and registering them slows the start.
    config.native_unwind_info(target.contains("windows"));
    Ok(config)
}
