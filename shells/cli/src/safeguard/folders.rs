//! The two folders of a Safeguard server: its journal, and the files that tools may name.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use etcetera::BaseStrategy;
use sallyport_files::Folder;
use sallyport_host::JournalFolder;

#[derive(Args)]
#[command(next_help_heading = "Undo and files")]
pub struct Folders {
    /// Where to keep, for 30 days, what undoes each change. Default: your state folder for stdio and `call`, and none for HTTP
    #[arg(
        long,
        env = "SALLYPORT_JOURNAL_DIR",
        value_name = "FOLDER",
        global = true
    )]
    pub journal_dir: Option<PathBuf>,

    /// The one folder in which tools read spreadsheets and uploads, and save reports. Not with --http
    #[arg(
        long,
        env = "SALLYPORT_FILES_DIR",
        value_name = "FOLDER",
        global = true
    )]
    files_dir: Option<PathBuf>,
}

impl Folders {
    pub fn journal(&self, is_http: bool) -> Result<Option<JournalFolder>> {
        if let Some(path) = &self.journal_dir {
            return JournalFolder::open(path)
                .map(Some)
                .context("SALLYPORT_JOURNAL_DIR");
        }
        if is_http {
            return Ok(None);
        }
        // A container's home is often read-only, and the server must still start there.
        let journal = default_journal().inspect_err(|error| {
            tracing::warn!("no change can be undone: {error:#}. Set SALLYPORT_JOURNAL_DIR");
        });
        Ok(journal.ok())
    }

    pub fn files(&self, is_http: bool) -> Result<Option<Folder>> {
        ensure!(
            !is_http || self.files_dir.is_none(),
            "unset SALLYPORT_FILES_DIR: with --http all callers would share its files"
        );
        self.files_dir
            .as_deref()
            .map(Folder::open)
            .transpose()
            .context("SALLYPORT_FILES_DIR")
    }
}

fn default_journal() -> Result<JournalFolder> {
    let folders = etcetera::choose_base_strategy()?;
    // Windows has no state folder. Its cache folder is the one that does not roam.
    let state = folders.state_dir().unwrap_or_else(|| folders.cache_dir());
    JournalFolder::open(&state.join("sallyport").join("journal"))
}
