//! The audit file: JSON lines, each naming the hash of the line before it and its own.
//!
//! The chain's tip is read from the file under a lock for every line, so restarts and other
//! processes need no shared memory.

use std::{
    fs::{File, OpenOptions},
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, bail, ensure};
use chrono::{SecondsFormat, Utc};
use sallyport_policy::Request;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::scrub;

const VERSION: u64 = 1;
const MAX_FIELD_CHARS: usize = 400;
/// More than the longest line that the field limit allows.
const TAIL_BYTES: u64 = 8 << 10;
const HASH_KEY: &str = ",\"hash\":\"";

/// Where lines go; nowhere by default.
#[derive(Clone, Default)]
pub struct Audit(Option<Arc<PathBuf>>);

/// Who asked for what. It has no place for a query, a body or a token.
#[derive(Clone)]
pub(crate) struct Entry {
    pub caller: String,
    pub tool: String,
    pub method: &'static str,
    pub route: String,
    pub instance: Option<String>,
}

impl Entry {
    pub(crate) fn of(caller: String, tool: &str, request: &Request) -> Self {
        let route = format!("{}/{}", request.service.root(), request.path.join("/"));
        Self { caller, tool: tool.to_owned(), method: request.method.as_str(), route, instance: None }
    }
}

impl Audit {
    pub fn open(path: &Path) -> Result<Self> {
        open(path).with_context(|| format!("cannot write the audit file {}", path.display()))?;
        Ok(Self(Some(Arc::new(path.to_owned()))))
    }

    /// For what has already happened, so a failure can only be logged.
    pub(crate) fn record(&self, entry: &Entry, decision: &str, status: Option<u16>) {
        if let Some(Err(error)) = self.0.as_ref().map(|path| append(path, entry, decision, status)) {
            tracing::error!(%error, "cannot write the audit file");
        }
    }

    /// Returns once the line is on disk. A write or a reveal is sent only after that.
    pub(crate) async fn record_intent(&self, entry: &Entry) -> io::Result<()> {
        let Some(path) = self.0.clone() else { return Ok(()) };
        let entry = entry.clone();
        tokio::task::spawn_blocking(move || append(&path, &entry, "sending", None)?.sync_data()).await?
    }
}

fn open(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).append(true).create(true).open(path)
}

fn append(path: &Path, entry: &Entry, decision: &str, status: Option<u16>) -> io::Result<File> {
    let mut file = open(path)?;
    file.lock()?;
    let length = file.metadata()?.len();
    let mut tail = Vec::new();
    file.seek(SeekFrom::Start(length.saturating_sub(TAIL_BYTES)))?;
    (&file).take(length.min(TAIL_BYTES)).read_to_end(&mut tail)?;
    let last = tail.trim_ascii_end().rsplit(|byte| *byte == b'\n').next().unwrap_or_default();

    let bounded = |text: &str| scrub(text).chars().take(MAX_FIELD_CHARS).collect::<String>();
    let mut fields = json!({
        "version": VERSION, "time": Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true),
        "caller": bounded(&entry.caller), "tool": entry.tool, "instance": entry.instance.as_deref().map(bounded),
        "method": entry.method, "route": bounded(&entry.route), "decision": decision, "status": status,
        "previous": digest(last),
    })
    .to_string();
    fields.pop();
    // A crash can leave half a line, which must not swallow this one.
    let gap = if tail.is_empty() || tail.ends_with(b"\n") { "" } else { "\n" };
    let line = format!("{gap}{fields}{HASH_KEY}{}\"}}\n", digest(fields.as_bytes()));
    file.write_all(line.as_bytes()).inspect_err(|_| drop(file.set_len(length)))?;
    file.unlock()?;
    Ok(file)
}

fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Returns the number of lines and the hash of the last, or names the first line that is changed or missing.
pub fn verify_audit(path: &Path) -> Result<(usize, String)> {
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let (mut count, mut previous) = (0, digest(b""));
    for line in BufReader::new(file).split(b'\n') {
        let line = line?;
        let line = line.trim_ascii_end();
        count += 1;
        let hashed = str::from_utf8(line).ok().and_then(|line| line.strip_suffix("\"}")?.rsplit_once(HASH_KEY));
        let intact = hashed.is_some_and(|(fields, hash)| digest(fields.as_bytes()) == hash);
        let Some(fields) = serde_json::from_slice::<Value>(line).ok().filter(|_| intact) else {
            bail!("line {count} was changed: it does not match its own hash");
        };
        ensure!(
            fields["version"] == VERSION,
            "line {count} has another format version; use the Sallyport that wrote it"
        );
        ensure!(
            fields["previous"] == previous,
            "line {count} is missing: the line now in its place follows another one. Lines were removed or moved here, \
             or the line before was rewritten"
        );
        previous = digest(line);
    }
    Ok((count, previous))
}
