//! What one instance may spend, and what all of them may hold together.

use std::{
    sync::{
        LazyLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread::{self, Thread},
    time::Duration,
};

use wasmtime::{Engine, ResourceLimiter, Store, UpdateDeadline};

use crate::engines::{ON_DEMAND, advance_epoch};

const TICK: Duration = Duration::from_millis(5);
/// Waking the clock for each call would cost more than a second of ticking.
const IDLE_TICKS: u32 = 200;
const MAX_TABLE_ENTRIES: usize = 20_000;
/// What an instance starts with. An ordinary call touches a tenth of it, and needs no more.
const OWN_BYTES: usize = 2 << 20;
/// What all instances may grow by. With the replies that the host holds, this fits the chart's limit of 1 GiB.
const POOL_BYTES: usize = 768 << 20;
/// Only an instance of up to this size may take the last of the pool, so large calls cannot starve the rest.
const SMALL_BYTES: usize = 4 << 20;
const RESERVED_BYTES: usize = 32 << 20;

static GROWN: AtomicUsize = AtomicUsize::new(0);
static RUNNING: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy)]
pub struct Limits {
    /// Time spent running in one tool instance or one jq program. Waiting does not count.
    pub compute: Duration,
    /// A whole call, waiting included.
    pub deadline: Duration,
    /// Calls that run at once.
    pub calls: usize,
}

/// Why an instance was stopped, in words for the caller.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Stopped {
    #[error("it computed for longer than its time limit")]
    Compute,
    #[error("it needed more than its memory limit of {} MiB", .0 >> 20)]
    Memory(usize),
    #[error("the memory that all calls share is in use")]
    Pool,
    #[error("it did not finish within its deadline of {} s", .0.as_secs())]
    Deadline(Duration),
    #[error("it was cancelled")]
    Cancelled,
    #[error("the API catalog failed")]
    Catalog,
    #[error("it trapped")]
    Trap,
}

impl From<wasmtime::Error> for Stopped {
    fn from(error: wasmtime::Error) -> Self {
        error.downcast_ref().copied().unwrap_or_else(|| {
            tracing::error!(error = %error.root_cause(), "a component trapped");
            Self::Trap
        })
    }
}

pub(crate) struct Budget {
    max_bytes: usize,
    bytes: usize,
    ticks: u128,
}

impl Budget {
    pub(crate) fn new(max_bytes: usize, compute: Duration) -> Self {
        let mut budget = Self {
            max_bytes,
            bytes: 0,
            ticks: 0,
        };
        budget.refill(compute);
        budget
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Its part of the memory that all instances share.
    pub(crate) fn grown(&self) -> usize {
        self.bytes.saturating_sub(OWN_BYTES)
    }

    pub(crate) fn refill(&mut self, compute: Duration) {
        self.ticks = compute.as_millis() / TICK.as_millis();
    }

    fn spend_tick(&mut self) -> wasmtime::Result<()> {
        self.ticks = self.ticks.checked_sub(1).ok_or(Stopped::Compute)?;
        Ok(())
    }
}

/// A store for an instance that has a thread to itself, or returns at once.
pub(crate) fn blocking_store(budget: Budget) -> Store<Budget> {
    let mut store = Store::new(&ON_DEMAND, budget);
    store.limiter(|budget| budget);
    store.epoch_deadline_callback(|mut store| {
        store
            .data_mut()
            .spend_tick()
            .map(|()| UpdateDeadline::Continue(1))
    });
    store.set_epoch_deadline(1);
    store
}

/// A store for an instance that shares its thread, and so gives way to other calls at every tick.
pub(crate) fn yielding_store<T: Send>(
    engine: &Engine,
    data: T,
    budget: fn(&mut T) -> &mut Budget,
) -> Store<T> {
    let mut store = Store::new(engine, data);
    store.limiter(move |data| budget(data));
    store.epoch_deadline_callback(move |mut store| {
        budget(store.data_mut()).spend_tick()?;
        Ok(UpdateDeadline::YieldCustom(
            1,
            Box::pin(tokio::task::yield_now()),
        ))
    });
    store.set_epoch_deadline(1);
    store
}

impl ResourceLimiter for Budget {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        let total = self.bytes.saturating_add(desired - current);
        if total > self.max_bytes {
            return Err(Stopped::Memory(self.max_bytes).into());
        }
        let more = total.saturating_sub(OWN_BYTES) - self.grown();
        let most = if total <= SMALL_BYTES {
            POOL_BYTES
        } else {
            POOL_BYTES - RESERVED_BYTES
        };
        GROWN
            .fetch_update(Relaxed, Relaxed, |used| {
                Some(used + more).filter(|used| more == 0 || *used <= most)
            })
            .map_err(|_| Stopped::Pool)?;
        self.bytes = total;
        Ok(true)
    }

    fn table_growing(
        &mut self,
        _: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        Ok(desired <= MAX_TABLE_ENTRIES)
    }
}

impl Drop for Budget {
    fn drop(&mut self) {
        GROWN.fetch_sub(self.grown(), Relaxed);
    }
}

/// Keeps the clock behind every budget ticking. An idle server's clock sleeps.
pub(crate) struct Ticking;

impl Ticking {
    pub(crate) fn start() -> Self {
        static CLOCK: LazyLock<Thread> = LazyLock::new(|| thread::spawn(tick).thread().clone());
        RUNNING.fetch_add(1, Relaxed);
        CLOCK.unpark();
        Self
    }
}

impl Drop for Ticking {
    fn drop(&mut self) {
        RUNNING.fetch_sub(1, Relaxed);
    }
}

fn tick() {
    loop {
        for _ in 0..IDLE_TICKS {
            thread::sleep(TICK);
            advance_epoch();
        }
        if RUNNING.load(Relaxed) == 0 {
            thread::park();
        }
    }
}
