//! The catalog component: a throwaway instance builds the index, and a long-lived one serves it.
//!
//! It imports nothing, and it is given no request body and no reply, so sharing it between calls is safe.

use std::{sync::LazyLock, time::Duration};

use parking_lot::Mutex;
use wasmtime::{
    Store,
    component::{Component, ComponentNamedList, ComponentType, Instance, Lift, Linker, Lower},
};

use crate::{
    bindings::{export, types::Service},
    budget::{Budget, Stopped, Ticking, blocking_store},
    code,
    engine_config::MEMORY_RESERVATION,
    engines::ON_DEMAND,
};

const BUILD_TIME: Duration = Duration::from_secs(30);
const LOOKUP_TIME: Duration = Duration::from_secs(1);

#[derive(ComponentType, Lift)]
#[component(record)]
pub struct Compiled {
    pub index: Vec<u8>,
    pub skipped: Vec<String>,
    pub unreadable: Vec<Service>,
}

struct Running {
    store: Store<Budget>,
    instance: Instance,
}

impl Running {
    fn new() -> wasmtime::Result<Self> {
        static COMPONENT: LazyLock<wasmtime::Result<Component>> =
            LazyLock::new(|| code::CATALOG.load(&ON_DEMAND));
        let component = COMPONENT
            .as_ref()
            .map_err(|error| wasmtime::format_err!("{error}"))?;
        let mut store = blocking_store(Budget::new(MEMORY_RESERVATION, BUILD_TIME));
        let instance = Linker::new(&ON_DEMAND).instantiate(&mut store, component)?;
        Ok(Self { store, instance })
    }

    fn serving(index: &[u8]) -> wasmtime::Result<Self> {
        let mut running = Self::new()?;
        running
            .call::<_, Result<(), String>>("indexer", "load", (index,))?
            .map_err(wasmtime::Error::msg)?;
        Ok(running)
    }

    fn call<P: ComponentNamedList + Lower, R: Lift>(
        &mut self,
        interface: &str,
        name: &str,
        parameters: P,
    ) -> wasmtime::Result<R> {
        let function = export::<_, P, (R,)>(&mut self.store, &self.instance, interface, name)?;
        Ok(function.call(&mut self.store, parameters)?.0)
    }
}

pub struct Index {
    /// Kept because a trap poisons the instance.
    bytes: Vec<u8>,
    running: Mutex<Option<Running>>,
    pub operations: u32,
}

impl Index {
    /// Blocks while it works.
    pub fn compile(specs: &[(Service, Vec<u8>)]) -> Result<Compiled, Stopped> {
        let _ticking = Ticking::start();
        Ok(Running::new()?.call("indexer", "compile", (specs,))?)
    }

    /// Blocks while it works.
    pub fn load(bytes: Vec<u8>) -> Result<Self, Stopped> {
        let _ticking = Ticking::start();
        let mut running = Running::serving(&bytes)?;
        let operations = running
            .call::<_, Result<u32, String>>("catalog", "status", ())?
            .unwrap_or_default();
        Ok(Self {
            running: Mutex::new(Some(running)),
            bytes,
            operations,
        })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Calls a function of the `catalog` interface.
    pub(crate) fn ask<P: ComponentNamedList + Lower, R: Lift>(
        &self,
        name: &str,
        parameters: P,
    ) -> Result<R, Stopped> {
        let mut slot = self.running.lock();
        let running = slot
            .take()
            .map_or_else(|| Running::serving(&self.bytes), Ok);
        let answered = running.and_then(|mut running| {
            running.store.data_mut().refill(LOOKUP_TIME);
            let answer = running.call("catalog", name, parameters)?;
            *slot = Some(running);
            Ok(answer)
        });
        answered.map_err(|error| {
            tracing::error!(error = %error.root_cause(), "the catalog failed, and is loaded again");
            Stopped::Catalog
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bindings::catalog::Operation;

    #[test]
    fn a_failed_look_up_is_an_error_and_no_empty_answer() {
        let damaged = Index {
            bytes: vec![0xff],
            running: Mutex::default(),
            operations: 1,
        };
        let answer = damaged.ask::<_, Vec<Operation>>("route", (vec!["Users".to_owned()],));
        assert!(matches!(answer, Err(Stopped::Catalog)));
    }
}
