//! Builds the components and composes them into `sallyport-edge.wasm`, with an empty catalog.

mod limits;
mod wiring;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use clap::Parser;
use sallyport_build::{sealed, trusted, workspace};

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
    /// Cargo's target folder for the components (default: target/edge).
    #[arg(long, value_name = "FOLDER")]
    target_dir: Option<PathBuf>,
}

fn main() -> Result<()> {
    let Options { out, tools, target_dir } = Options::parse();
    // Apart from the host's folder, where cargo unifies features over other packages and would rebuild them.
    let folder = std::path::absolute(target_dir.unwrap_or_else(|| workspace().join("target/edge")))?;
    let component = compose(tools.as_deref(), &folder)?;
    let write = || out.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&out, &component));
    write().with_context(|| format!("cannot write {}", out.display()))?;
    println!("{}: {} bytes", out.display(), component.len());
    Ok(())
}

fn compose(stand_in: Option<&str>, folder: &Path) -> Result<Vec<u8>> {
    let confined = |name: &str| limits::impose(&sealed(name, folder)?);
    let mut wiring = Wiring::default();
    let egress = wiring.trusted("egress", trusted("edge-egress", folder)?, &[])?;
    let catalog = wiring.sealed("catalog", confined("catalog")?, &[])?;
    let catalog_queries = wiring.export(&catalog, "sallyport:core/catalog@")?;
    let hints = wiring.sealed("hints", confined("hints")?, std::slice::from_ref(&catalog_queries))?;
    let query = wiring.sealed("query", confined("query")?, &[])?;

    let for_tools = [
        wiring.export(&egress, "sallyport:core/http@")?,
        wiring.export(&egress, "sallyport:core/log@")?,
        catalog_queries,
        wiring.export(&hints, "sallyport:core/hints@")?,
        wiring.export(&query, "sallyport:core/query@")?,
    ];
    let safeguard = wiring.sealed("safeguard", confined(stand_in.unwrap_or("safeguard"))?, &for_tools)?;
    let safeline = wiring.sealed("safeline", confined(stand_in.unwrap_or("safeline"))?, &for_tools)?;

    let holder = wat::parse_str(include_str!("index.wat").replace("VERSION", env!("CARGO_PKG_VERSION")))?;
    let index = wiring.sealed("index", holder, &[])?;
    let for_server = [
        wiring.export(&egress, "sallyport:edge/gate")?,
        wiring.export(&safeguard, TOOLS)?,
        wiring.export(&safeline, TOOLS)?.renamed("sallyport:edge/safeline-tools"),
        wiring.export(&catalog, "sallyport:core/indexer@")?,
        wiring.export(&index, "baked-index")?,
    ];
    let server = wiring.trusted("server", trusted("edge-server", folder)?, &for_server)?;
    let handler = wiring.export(&server, "wasi:http/incoming-handler@")?;
    wiring.finish(&handler)
}
