//! Builds the components and composes them into `sallyport-edge.wasm`, with an empty catalog.

mod limits;
mod wiring;

use std::{fs, path::PathBuf};

use anyhow::{Context, Result};
use clap::Parser;
use sallyport_build::{Components, componentize, without_wasi, workspace};

use crate::wiring::Wiring;

const TOOLS: &str = "sallyport:core/tools@";

/// Builds the edge components and composes them into one wasi:http component.
#[derive(Parser)]
struct Options {
    /// The file to write, such as dist/sallyport-edge.wasm.
    out: PathBuf,
    /// For tests: the package sallyport-NAME takes the place of both tool components.
    #[arg(long, value_name = "NAME")]
    tools: Option<String>,
    /// Optimise fully, as for a release.
    #[arg(long)]
    release: bool,
    /// Cargo's target folder for the components (default: target/components).
    #[arg(long, value_name = "FOLDER")]
    target_dir: Option<PathBuf>,
}

fn main() -> Result<()> {
    let Options {
        out,
        tools,
        release,
        target_dir,
    } = Options::parse();
    let folder = target_dir.unwrap_or_else(|| workspace().join("target/components"));
    let components = Components {
        folder: std::path::absolute(folder)?,
        is_release: release,
    };
    components.compile_sealed()?;
    components.compile_trusted()?;
    let component = compose(tools.as_deref(), &components)?;
    let write = || {
        out.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| fs::write(&out, &component))
    };
    write().with_context(|| format!("cannot write {}", out.display()))?;
    println!("{}: {} bytes", out.display(), component.len());
    Ok(())
}

fn compose(stand_in: Option<&str>, components: &Components) -> Result<Vec<u8>> {
    let trusted = |name: &str| componentize(&components.module(name)?);
    let confined = |name: &str| limits::impose(&without_wasi(&components.module(name)?)?);
    let mut wiring = Wiring::default();
    let egress = wiring.trusted("egress", trusted("edge-egress")?, &[])?;
    let catalog = wiring.sealed("catalog", confined("catalog")?, &[])?;
    let catalog_queries = wiring.export(&catalog, "sallyport:core/catalog@")?;
    let hints = wiring.sealed(
        "hints",
        confined("hints")?,
        std::slice::from_ref(&catalog_queries),
    )?;
    let query = wiring.sealed("query", confined("query")?, &[])?;

    let for_tools = [
        wiring.export(&egress, "sallyport:core/http@")?,
        wiring.export(&egress, "sallyport:core/log@")?,
        catalog_queries,
        wiring.export(&hints, "sallyport:core/hints@")?,
        wiring.export(&query, "sallyport:core/query@")?,
    ];
    let safeguard = wiring.sealed(
        "safeguard",
        confined(stand_in.unwrap_or("safeguard"))?,
        &for_tools,
    )?;
    let safeline = wiring.sealed(
        "safeline",
        confined(stand_in.unwrap_or("safeline"))?,
        &for_tools,
    )?;

    let holder =
        wat::parse_str(include_str!("index.wat").replace("VERSION", env!("CARGO_PKG_VERSION")))?;
    let index = wiring.sealed("index", holder, &[])?;
    let for_server = [
        wiring.export(&egress, "sallyport:edge/gate")?,
        wiring.export(&safeguard, TOOLS)?,
        wiring
            .export(&safeline, TOOLS)?
            .renamed("sallyport:edge/safeline-tools"),
        wiring.export(&catalog, "sallyport:core/indexer@")?,
        wiring.export(&index, "baked-index")?,
    ];
    let server = wiring.trusted("server", trusted("edge-server")?, &for_server)?;
    let handler = wiring.export(&server, "wasi:http/incoming-handler@")?;
    wiring.finish(&handler)
}
