//! The audit file: JSON lines, each naming the hash of the line before it and its own.
//!
//! The chain's tip is read from the file under a lock for every line, so restarts and other
//! processes need no shared memory.

use std::{
    fs::{File, OpenOptions},
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write},
    path::Path,
    sync::mpsc,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use chrono::{SecondsFormat, Utc};
use sallyport_policy::Request;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::sync::oneshot;

use super::scrub;

const VERSION: u64 = 1;
const MAX_FIELD_CHARS: usize = 400;
/// More than the longest line that the field limit allows.
const TAIL_BYTES: u64 = 8 << 10;
const MAX_QUEUED: usize = 8192;
const PATIENCE: Duration = Duration::from_secs(10);
const HASH_KEY: &str = ",\"hash\":\"";

/// Where lines go; nowhere by default.
#[derive(Clone, Default)]
pub struct Audit(Option<mpsc::SyncSender<Job>>);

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

/// A line to write, or none to learn that the earlier ones are written.
struct Job {
    fields: Option<Value>,
    done: Option<oneshot::Sender<io::Result<()>>>,
}

impl Audit {
    /// Lines are written by a thread of their own, so that a stalled disk or a held lock stops no other work.
    pub fn open(path: &Path) -> Result<Self> {
        let opened = open(path).and_then(|mut file| file.stream_position());
        opened
            .with_context(|| format!("cannot write the audit file {}, which must be a regular file", path.display()))?;
        let ((queue, jobs), path) = (mpsc::sync_channel(MAX_QUEUED), path.to_owned());
        std::thread::spawn(move || jobs.into_iter().for_each(|job| perform(&path, job)));
        Ok(Self(Some(queue)))
    }

    /// For what has already happened, so a failure can only be logged.
    pub(crate) fn record(&self, entry: &Entry, decision: &str, status: Option<u16>) {
        let Some(queue) = &self.0 else { return };
        if queue.try_send(Job { fields: Some(fields(entry, decision, status)), done: None }).is_err() {
            tracing::error!(route = entry.route, decision, "cannot write the audit file: too many lines are waiting");
        }
    }

    /// Returns once the line is on disk. A write or a reveal is sent only after that.
    pub(crate) async fn record_intent(&self, entry: &Entry) -> io::Result<()> {
        self.submit(|| Some(fields(entry, "sending", None))).await
    }

    /// Waits for the lines so far, so that an answer does not overtake its own record.
    pub(crate) async fn flush(&self) {
        if let Err(error) = self.submit(|| None).await {
            tracing::error!(%error, "the audit file is behind");
        }
    }

    async fn submit(&self, fields: impl FnOnce() -> Option<Value>) -> io::Result<()> {
        let Some(queue) = &self.0 else { return Ok(()) };
        let (done, outcome) = oneshot::channel();
        queue
            .try_send(Job { fields: fields(), done: Some(done) })
            .map_err(|_| io::Error::other("too many lines are waiting"))?;
        tokio::time::timeout(PATIENCE, outcome).await?.map_err(io::Error::other)?
    }
}

fn perform(path: &Path, Job { fields, done }: Job) {
    let written = fields.map(|fields| append(path, fields)).transpose();
    match (done, written) {
        (Some(done), written) => drop(done.send(written.and_then(|file| file.map_or(Ok(()), |file| file.sync_data())))),
        (None, Err(error)) => tracing::error!(%error, "cannot write the audit file"),
        (None, Ok(_)) => {}
    }
}

fn fields(entry: &Entry, decision: &str, status: Option<u16>) -> Value {
    let bounded = |text: &str| scrub(text).chars().take(MAX_FIELD_CHARS).collect::<String>();
    json!({
        "version": VERSION, "time": Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true),
        "caller": bounded(&entry.caller), "tool": entry.tool, "instance": entry.instance.as_deref().map(bounded),
        "method": entry.method, "route": bounded(&entry.route), "decision": decision, "status": status,
    })
}

fn open(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).append(true).create(true).open(path)
}

fn append(path: &Path, mut fields: Value) -> io::Result<File> {
    let mut file = open(path)?;
    file.lock()?;
    let length = file.metadata()?.len();
    let mut tail = Vec::new();
    file.seek(SeekFrom::Start(length.saturating_sub(TAIL_BYTES)))?;
    (&file).take(length.min(TAIL_BYTES)).read_to_end(&mut tail)?;
    let last = tail.trim_ascii_end().rsplit(|byte| *byte == b'\n').next().unwrap_or_default();

    fields["previous"] = digest(last).into();
    let mut fields = fields.to_string();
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
