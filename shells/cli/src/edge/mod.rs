//! `edge pack`: bakes an appliance's catalog into the edge component.

mod bake;

use std::{fs, path::PathBuf, process::ExitCode};

use anyhow::{Context, Result};
use clap::Subcommand;
use sallyport_host::fetch_index;
use sallyport_observe::Audit;
use sallyport_safeguard_session::CatalogError;

use crate::{
    output::BadSettings,
    safeguard::{Connection, sign_in},
};

#[derive(Subcommand)]
pub enum Command {
    /// Fetch the appliance's API catalog, and bake it into the edge component or the Worker
    Pack {
        /// sallyport-edge.wasm, or the Worker's folder. Each is rewritten in place
        #[arg(required = true)]
        paths: Vec<PathBuf>,
        #[command(flatten)]
        connection: Connection,
    },
}

pub async fn run(Command::Pack { paths, connection }: Command) -> Result<ExitCode> {
    let rsts = connection
        .rsts(false, Audit::default())
        .map_err(BadSettings)?;
    let fetched = match fetch_index(&rsts, None).await {
        Err(CatalogError::NeedsToken) => {
            let token = sign_in(&rsts, None).await?;
            let fetched = fetch_index(&rsts, Some(&token)).await;
            rsts.revoke(&token).await?;
            fetched
        }
        fetched => fetched,
    };
    let (index, operations) = fetched
        .context("no catalog was fetched; `sallyport safeguard doctor` says how to mend that")?;
    for path in paths {
        let file = if path.is_dir() {
            path.join("index.wasm")
        } else {
            path
        };
        let component =
            fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?;
        let baked = bake::bake(&component, &index).with_context(|| file.display().to_string())?;
        fs::write(&file, baked).with_context(|| format!("cannot write {}", file.display()))?;
        crate::output::print(&format!(
            "{} now holds {operations} operations of {}.",
            file.display(),
            rsts.origin.host()
        ))?;
    }
    Ok(ExitCode::SUCCESS)
}
