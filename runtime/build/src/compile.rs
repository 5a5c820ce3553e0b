//! Runs cargo for the wasm target.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};

const TARGET: &str = "wasm32-wasip2";

/// The components that import only Sallyport's interfaces. They are always built together: cargo
/// unifies features over one run, so another selection would compile their dependencies again.
const SEALED: [&str; 6] = [
    "catalog",
    "hints",
    "misbehaving",
    "query",
    "safeguard",
    "safeline",
];
/// The edge's own components, which keep their WASI imports.
const TRUSTED: [&str; 2] = ["edge-egress", "edge-server"];

const LINKER_FLAGS: [&str; 2] = [
    "-Clink-arg=--skip-wit-component",
    // A small call then never grows its memory, which costs two system calls.
    "-Clink-arg=--initial-memory=2097152",
];

/// The root of the workspace.
pub fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Where the components are built, and how well they are optimised.
pub struct Components {
    /// A target folder of their own, which keeps a nested cargo from deadlocking.
    pub folder: PathBuf,
    pub is_release: bool,
}

impl Components {
    pub fn profile(&self) -> &'static str {
        if self.is_release {
            "component"
        } else {
            "component-dev"
        }
    }

    pub fn compile_sealed(&self) -> Result<()> {
        self.compile(&SEALED)
    }

    pub fn compile_trusted(&self) -> Result<()> {
        self.compile(&TRUSTED)
    }

    /// The linked core module of `sallyport-<name>`, once it is compiled.
    pub fn module(&self, name: &str) -> Result<Vec<u8>> {
        let file = format!("sallyport_{}.wasm", name.replace('-', "_"));
        let path = self.folder.join(TARGET).join(self.profile()).join(file);
        fs::read(&path).with_context(|| format!("cannot read {}", path.display()))
    }

    fn compile(&self, names: &[&str]) -> Result<()> {
        add_missing_target()?;
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.current_dir(workspace());
        cargo.args([
            "build",
            "--locked",
            "--profile",
            self.profile(),
            "--target",
            TARGET,
        ]);
        cargo.arg("--target-dir").arg(&self.folder);
        cargo.args(
            names
                .iter()
                .map(|name| format!("--package=sallyport-{name}")),
        );
        for inherited in ["RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER", "CLIPPY_ARGS"] {
            cargo.env_remove(inherited);
        }
        cargo.env("CARGO_ENCODED_RUSTFLAGS", LINKER_FLAGS.join("\x1f"));
        let status = cargo.status().context("cannot run cargo")?;
        ensure!(status.success(), "the components did not build");
        Ok(())
    }
}

/// So that a plain `cargo build` or `cargo install` works on a toolchain that rustup has just installed.
fn add_missing_target() -> Result<()> {
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    let libraries = rustc
        .args(["--print", "target-libdir", "--target", TARGET])
        .output()?
        .stdout;
    if !Path::new(String::from_utf8(libraries)?.trim()).exists() {
        println!("cargo::warning=running `rustup target add {TARGET}`");
        let is_added = Command::new("rustup")
            .args(["target", "add", TARGET])
            .status()
            .is_ok_and(|status| status.success());
        ensure!(
            is_added,
            "this toolchain lacks the {TARGET} target; install it, such as with `rustup target add {TARGET}`"
        );
    }
    Ok(())
}
