//! Turns components into machine code for the binary to embed.

use std::{env, fs, io::Read, path::PathBuf};

use anyhow::{Context, Result};
use flate2::{Compression, bufread::ZlibEncoder};
use sha2::{Digest, Sha256};

use crate::{
    compile::{Components, workspace},
    engine_config::engine_config,
    strip_wasi::without_wasi,
};

/// For a build script: builds `sallyport-<name>` for each name, and sets `SALLYPORT_COMPONENTS` to
/// the folder that then holds `<name>.wasm`, `<name>.cwasm`, and that deflated as `<name>.cwasm.z`.
pub fn embed(names: &[&str], sources: &[&str]) -> Result<()> {
    for source in sources.iter().chain(&["wit", "Cargo.lock", "Cargo.toml"]) {
        println!(
            "cargo::rerun-if-changed={}",
            workspace().join(source).display()
        );
    }
    // Beside the profile folders, so that builds, tests and clippy share the work.
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let above_profile = out
        .ancestors()
        .nth(4)
        .context("OUT_DIR is not in a target folder")?;
    // A build for a named target has one more level.
    let target_folder = match above_profile.parent() {
        Some(parent) if above_profile.ends_with(env::var("TARGET")?) => parent,
        _ => above_profile,
    };
    let components = Components {
        folder: target_folder.join("components"),
        is_release: env::var("PROFILE")? == "release",
    };
    components.compile_sealed()?;

    let folder = components
        .folder
        .join("precompiled")
        .join(env::var("TARGET")?)
        .join(components.profile());
    fs::create_dir_all(&folder)?;
    let engine = wasmtime::Engine::new(&engine_config(&env::var("TARGET")?)?)?;
    // Even an empty module records the compiler's version, target and settings.
    let compiler = engine.precompile_module(b"\0asm\x01\0\0\0")?;
    for name in names {
        let module = components.module(name)?;
        let steps = concat!(include_str!("strip_wasi.rs"), include_str!("embed.rs"));
        let inputs = Sha256::new()
            .chain_update(&module)
            .chain_update(steps)
            .chain_update(&compiler);
        let stamp = hex::encode(inputs.finalize());
        let file = |extension| folder.join(name).with_extension(extension);
        if fs::read_to_string(file("stamp")).is_ok_and(|last| last == stamp) {
            continue;
        }
        let component =
            without_wasi(&module).with_context(|| format!("cannot strip WASI from {name}"))?;
        let (code, mut deflated) = (engine.precompile_component(&component)?, Vec::new());
        ZlibEncoder::new(code.as_slice(), Compression::default()).read_to_end(&mut deflated)?;
        fs::write(file("cwasm"), code)?;
        fs::write(file("cwasm.z"), deflated)?;
        fs::write(file("wasm"), component)?;
        fs::write(file("stamp"), stamp)?;
    }
    println!("cargo::rustc-env=SALLYPORT_COMPONENTS={}", folder.display());
    Ok(())
}
