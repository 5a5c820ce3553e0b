//! The `toolset` world. A component exports its tools with `bindings::export!`.

wit_bindgen::generate!({
    path: "../../wit",
    world: "toolset",
    pub_export_macro: true,
    default_bindings_module: "sallyport_guest::bindings",
});
