//! `edge pack`: bakes an appliance's catalog into the edge component.

mod bake;

use std::{fs, path::PathBuf, process::ExitCode};

use anyhow::{Context, Result};
use clap::Subcommand;
use sallyport_host::{Audit, CatalogError, fetch_index};

use crate::{
    BadSettings,
    safeguard::{Connection, sign_in_by_device},
};

#[derive(Subcommand)]
pub enum Command {
    /// Fetch the appliance's API catalog, and bake it into sallyport-edge.wasm or the Worker's index.wasm
    Pack {
        /// The file to bake it into
        file: PathBuf,
        /// Where to write the result. Default: over FILE
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
        #[command(flatten)]
        connection: Connection,
    },
}

pub async fn run(Command::Pack { file, output, connection }: Command) -> Result<ExitCode> {
    let rsts = connection.rsts(false, Audit::default()).map_err(BadSettings)?;
    let component = fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?;
    let fetched = match fetch_index(&rsts, None).await {
        Err(CatalogError::NeedsToken) => {
            let token = sign_in_by_device(&rsts).await?;
            let fetched = fetch_index(&rsts, Some(&token)).await;
            rsts.revoke(&token).await?;
            fetched
        }
        fetched => fetched,
    };
    let (index, operations) = fetched.context("no catalog was fetched; `sallyport safeguard doctor` says how to mend that")?;
    let baked = bake::bake(&component, &index).with_context(|| file.display().to_string())?;
    let output = output.unwrap_or(file);
    fs::write(&output, baked).with_context(|| format!("cannot write {}", output.display()))?;
    crate::print(&format!("{} now holds {operations} operations of {}.", output.display(), rsts.origin.host()))
}
