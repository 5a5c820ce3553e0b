//! Turns a linked module into a component that cannot name WASI at all.
//!
//! Rust's standard library imports the environment, stdio and clocks whether or not a program uses
//! them. Replacing those imports here means that no host, ours or an edge platform's, can grant them.

use anyhow::{Context, Result};
use walrus::{
    ImportKind, Module, ModuleConfig,
    ir::{MemArg, StoreKind},
};

pub fn without_wasi(module: &[u8]) -> Result<Vec<u8>> {
    let mut module = Module::from_buffer_with_config(
        module,
        ModuleConfig::new().generate_producers_section(false),
    )?;
    let memory = module
        .memories
        .iter()
        .next()
        .context("the module has no memory")?
        .id();
    let imports: Vec<_> = (module.imports.iter())
        .filter(|import| import.module.starts_with("wasi"))
        .filter_map(|import| match import.kind {
            ImportKind::Function(function) => {
                Some((function, seeds_hash_maps(&import.module, &import.name)))
            }
            _ => None,
        })
        .collect();
    for (function, answers_zero) in imports {
        module.replace_imported_func(function, |(body, arguments)| match arguments.first() {
            Some(&result) if answers_zero => {
                for offset in [0, 8] {
                    let place = MemArg { align: 8, offset };
                    body.local_get(result).i64_const(0).store(
                        memory,
                        StoreKind::I64 { atomic: false },
                        place,
                    );
                }
            }
            _ => {
                body.unreachable();
            }
        })?;
    }
    componentize(&module.emit_wasm())
}

pub fn componentize(module: &[u8]) -> Result<Vec<u8>> {
    wit_component::ComponentEncoder::default()
        .validate(true)
        .module(module)?
        .encode()
}

/// Hash maps cannot be built without these two; each writes 16 bytes through its one argument.
fn seeds_hash_maps(interface: &str, function: &str) -> bool {
    function == "insecure-seed"
        || (interface.starts_with("wasi:clocks/wall-clock") && function == "now")
}
