//! The host's side of `wit/`. The types of a tool's imports also serve to call the components behind them.

use wasmtime::{
    Store,
    component::{ComponentNamedList, Instance, Lift, Lower, TypedFunc},
    error::Context,
};

pub use self::{
    exports::sallyport::core::tools,
    sallyport::core::{catalog, hints, http, log, query, types},
};

wasmtime::component::bindgen!({
    path: "../../wit",
    world: "toolset",
    imports: {
        "sallyport:core/http.send": async,
        "sallyport:core/http.apply": async,
        "sallyport:core/http.rehearse": async,
        "sallyport:core/log.progress": async,
        "sallyport:core/catalog.status": async | trappable,
        "sallyport:core/catalog": trappable,
        "sallyport:core/hints": async,
        "sallyport:core/query": async,
    },
    exports: { default: async },
});

pub(crate) fn export<T, P, R>(
    store: &mut Store<T>,
    instance: &Instance,
    interface: &str,
    name: &str,
) -> wasmtime::Result<TypedFunc<P, R>>
where
    P: ComponentNamedList + Lower,
    R: ComponentNamedList + Lift,
{
    let interface = instance.get_export_index(
        &mut *store,
        None,
        &format!("sallyport:core/{interface}@0.1.0"),
    );
    let function = instance
        .get_export_index(&mut *store, interface.as_ref(), name)
        .context("a missing export")?;
    instance.get_typed_func(store, function)
}
