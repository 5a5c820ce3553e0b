//! Reads the files that a call names before its tool runs, and saves its result afterwards.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context, Result};
use sallyport_files::{Folder, parse_rows};
use sallyport_gate::MAX_WRITES;
use sallyport_policy::{Credentials, Upload};
use sallyport_product_safeguard::{NamedFiles, mask_rows, named_files};
use sallyport_sandbox::tools::{self, Block, Outcome};
use serde_json::{Map, Value};

use crate::server::Server;

const MAX_ROWS_BYTES: u64 = 8 << 20;
const MAX_UPLOAD_BYTES: u64 = 32 << 20;
const MAX_ROW_FILES: usize = 8;

/// The files of one call.
#[derive(Default)]
pub(crate) struct CallFiles {
    rows: Vec<(String, String)>,
    pub upload: Option<Arc<Upload>>,
    save_to: Option<(Arc<Folder>, PathBuf)>,
}

impl CallFiles {
    /// With no folder there are none, and the tool says how to set one.
    pub async fn open(server: &Server, tool: &str, arguments: &Map<String, Value>) -> Result<Self> {
        let Some(folder) = server.files.clone() else {
            return Ok(Self::default());
        };
        let named = named_files(tool, arguments);
        if named.rows.is_empty() && named.upload.is_none() && named.save_as.is_none() {
            return Ok(Self::default());
        }
        let masks = server.policy.guards.credentials != Credentials::Inline;
        tokio::task::spawn_blocking(move || Self::read(&folder, named, masks)).await?
    }

    fn read(folder: &Arc<Folder>, mut named: NamedFiles, masks: bool) -> Result<Self> {
        let mut files = Self::default();
        named.rows.sort();
        named.rows.dedup();
        anyhow::ensure!(
            named.rows.len() <= MAX_ROW_FILES,
            "a plan reads at most {MAX_ROW_FILES} files"
        );
        for given in named.rows {
            let (name, bytes) = folder.read(&given, MAX_ROWS_BYTES).context("`each`")?;
            let mut rows = Value::from(parse_rows(&name, &bytes, MAX_WRITES).context("`each`")?);
            if masks {
                mask_rows(&mut rows);
            }
            files.rows.push((given, rows.to_string()));
        }
        if let Some(given) = named.upload {
            let (name, bytes) = folder
                .read(&given, MAX_UPLOAD_BYTES)
                .context("`bodyFile`")?;
            files.upload = Some(Arc::new(Upload {
                name,
                bytes: bytes.into(),
            }));
        }
        if let Some(name) = named.save_as {
            files.save_to = Some((folder.clone(), folder.free_path(&name).context("`saveAs`")?));
        }
        Ok(files)
    }

    /// What the component is told.
    pub fn for_tool(&mut self) -> tools::Files {
        tools::Files {
            rows: std::mem::take(&mut self.rows),
            upload: self.upload.as_ref().map(|upload| upload.name.clone()),
            save_to: self
                .save_to
                .as_ref()
                .map(|(_, path)| path.display().to_string()),
        }
    }

    /// Takes the file out of a result. If it cannot be saved, the result becomes that error.
    pub async fn save(self, mut outcome: Outcome) -> Outcome {
        let Some((folder, path)) = self.save_to else {
            return outcome;
        };
        let file = outcome
            .blocks
            .pop_if(|block| matches!(block, Block::File(_)));
        let Some(Block::File(text)) = file else {
            return outcome;
        };
        let saving = async {
            tokio::task::spawn_blocking(move || folder.save(&path, text.as_bytes())).await?
        };
        match saving.await {
            Ok(()) => outcome,
            Err(error) => Outcome {
                blocks: vec![Block::Text(format!("Nothing was saved: {error:#}."))],
                structured: None,
                is_error: true,
            },
        }
    }
}
