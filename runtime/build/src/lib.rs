//! Build-time half of the sandbox: compiles components, strips their WASI imports, precompiles them.
//!
//! Build scripts call this, so that the shipped binary holds machine code and no compiler.

#[path = "../../host/src/sandbox/engine_config.rs"]
mod engine_config;
mod strip_wasi;

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

const TARGET: &str = "wasm32-wasip2";

/// The root of the workspace.
pub fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// For a build script: builds `sallyport-<name>` for each name, and sets `SALLYPORT_COMPONENTS` to the
/// folder that then holds `<name>.wasm` and `<name>.cwasm`.
pub fn embed(names: &[&str], sources: &[&str]) -> Result<()> {
    for source in sources.iter().chain(&["wit", "Cargo.lock", "Cargo.toml"]) {
        println!("cargo::rerun-if-changed={}", workspace().join(source).display());
    }
    // Beside the profile folders, so that debug, release and clippy builds share the work.
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let folder = out.ancestors().nth(4).context("OUT_DIR is not in a target folder")?.join("components");
    add_missing_target()?;
    let modules = compile(names, &folder)?;
    let target = env::var("TARGET")?;
    let engine = wasmtime::Engine::new(&engine_config::engine_config(&target)?)?;
    // Even an empty module records the compiler's version, target and settings.
    let compiler = engine.precompile_module(b"\0asm\x01\0\0\0")?;
    for (name, module) in names.iter().zip(modules) {
        let component = strip_wasi::without_wasi(&module).with_context(|| format!("cannot strip WASI from {name}"))?;
        let stamp = hex::encode(Sha256::new().chain_update(&component).chain_update(&compiler).finalize());
        let file = |extension| folder.join(name).with_extension(extension);
        if fs::read_to_string(file("stamp")).is_ok_and(|last| last == stamp) {
            continue;
        }
        fs::write(file("cwasm"), engine.precompile_component(&component)?)?;
        fs::write(file("wasm"), component)?;
        fs::write(file("stamp"), stamp)?;
    }
    println!("cargo::rustc-env=SALLYPORT_COMPONENTS={}", folder.display());
    Ok(())
}

/// Builds one tool component that imports only Sallyport's interfaces.
pub fn sealed(name: &str, folder: &Path) -> Result<Vec<u8>> {
    strip_wasi::without_wasi(&compile(&[name], folder)?.concat())
}

/// Builds one trusted component that keeps its WASI imports.
pub fn trusted(name: &str, folder: &Path) -> Result<Vec<u8>> {
    strip_wasi::componentize(&compile(&[name], folder)?.concat())
}

/// So that a plain `cargo build` or `cargo install` works on a toolchain that rustup has just installed.
fn add_missing_target() -> Result<()> {
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    let libraries = rustc.args(["--print", "target-libdir", "--target", TARGET]).output()?.stdout;
    if !Path::new(String::from_utf8(libraries)?.trim()).exists() {
        println!("cargo::warning=running `rustup target add {TARGET}`");
        let is_added =
            Command::new("rustup").args(["target", "add", TARGET]).status().is_ok_and(|status| status.success());
        ensure!(
            is_added,
            "this toolchain lacks the {TARGET} target; install it, such as with `rustup target add {TARGET}`"
        );
    }
    Ok(())
}

/// Returns the linked core modules. A target folder of its own keeps the nested cargo from deadlocking.
fn compile(names: &[&str], folder: &Path) -> Result<Vec<Vec<u8>>> {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.current_dir(workspace()).args(["build", "--locked", "--profile", "component", "--target", TARGET]);
    cargo.arg("--target-dir").arg(folder);
    cargo.args(names.iter().map(|name| format!("--package=sallyport-{name}")));
    for inherited in ["RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER", "CLIPPY_ARGS"] {
        cargo.env_remove(inherited);
    }
    cargo.env("CARGO_ENCODED_RUSTFLAGS", "-Clink-arg=--skip-wit-component");
    ensure!(cargo.status().context("cannot run cargo")?.success(), "the components did not build");
    let built = |name: &&str| folder.join(format!("{TARGET}/component/sallyport_{}.wasm", name.replace('-', "_")));
    names.iter().map(|name| Ok(fs::read(built(name))?)).collect()
}
