//! The two engines: one keeps a few slots ready for tool calls, and the other maps memory for each instance.

use std::sync::LazyLock;

use tokio::sync::{Semaphore, SemaphorePermit};
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig};

use crate::{
    engine_config::{MEMORY_RESERVATION, engine_config},
    in_place,
};

/// Each reserves address space, and keeps some memory once it has been used.
const SLOTS: u32 = 16;
/// This much of a slot is wiped by hand after a call. The rest goes back to the system.
const RESIDENT_BYTES: usize = 192 << 10;
/// A component is several core instances, two of them with a table.
const PARTS_PER_SLOT: u32 = 4;

pub(crate) static ON_DEMAND: LazyLock<Engine> = LazyLock::new(|| {
    config()
        .and_then(|config| Engine::new(&config))
        .expect("the build used the same settings")
});

/// Mapping and unmapping memory would take more than half of a small call.
///
/// None under a low limit on address space, and off Linux, where a slot is mapped anew to be wiped.
pub(crate) static POOLED: LazyLock<Option<Engine>> = LazyLock::new(|| {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(SLOTS)
        .total_memories(SLOTS)
        .total_stacks(SLOTS)
        .total_core_instances(SLOTS * PARTS_PER_SLOT)
        .total_tables(SLOTS * PARTS_PER_SLOT)
        .max_memory_size(MEMORY_RESERVATION)
        .linear_memory_keep_resident(RESIDENT_BYTES)
        .table_keep_resident(RESIDENT_BYTES)
        .pagemap_scan(Enabled::Auto);
    let mut config = config().ok().filter(|_| cfg!(target_os = "linux"))?;
    Engine::new(config.allocation_strategy(pool)).ok()
});

/// Room for one instance of [`POOLED`]. It must outlive that instance's store.
pub(crate) fn free_slot() -> Option<SemaphorePermit<'static>> {
    static FREE: Semaphore = Semaphore::const_new(SLOTS as usize);
    FREE.try_acquire().ok()
}

pub(crate) fn advance_epoch() {
    POOLED
        .iter()
        .chain([&*ON_DEMAND])
        .for_each(Engine::increment_epoch);
}

fn config() -> wasmtime::Result<Config> {
    let mut config = engine_config(env!("SALLYPORT_TARGET"))?;
    config.with_custom_code_memory(in_place::code_memory());
    Ok(config)
}
