//! Takes audit events to their file, on a thread of its own: a stalled disk stops no other work.

use std::{
    io::{self, Seek},
    path::Path,
    sync::mpsc,
    time::Duration,
};

use anyhow::{Context, Result};
use chrono::{DateTime, Utc};
use sallyport_files::private::open_to_append;
use sallyport_gate::Event;
use serde_json::Value;
use tokio::sync::oneshot;

use crate::{chain, scrub::scrub};

const MAX_QUEUED: usize = 8192;
const MAX_WAIT: Duration = Duration::from_secs(10);

/// Where lines go; nowhere by default.
#[derive(Clone, Default)]
pub struct Audit(Option<mpsc::SyncSender<Job>>);

type Done = oneshot::Sender<io::Result<()>>;

struct Line {
    time: DateTime<Utc>,
    fields: Value,
}

enum Job {
    Write(Line),
    /// Reports once the line is on disk.
    WriteAndSync(Line, Done),
    /// Reports once the earlier lines are written.
    Flush(Done),
}

impl Audit {
    pub fn open(path: &Path) -> Result<Self> {
        let seekable = open_to_append(path).and_then(|mut file| file.stream_position());
        seekable.with_context(|| {
            format!(
                "cannot write the audit file {}, which must be a regular file",
                path.display()
            )
        })?;
        let (queue, jobs) = mpsc::sync_channel(MAX_QUEUED);
        let path = path.to_owned();
        std::thread::spawn(move || jobs.into_iter().for_each(|job| perform(&path, job)));
        Ok(Self(Some(queue)))
    }

    /// For what has already happened, so a failure can only be logged.
    pub fn record(&self, event: &Event) {
        let Some(queue) = &self.0 else { return };
        if queue.try_send(Job::Write(Line::of(event))).is_err() {
            let (route, decision) = (&event.route, event.decision);
            tracing::error!(route, %decision, "cannot write the audit file: too many lines are waiting");
        }
    }

    /// Returns once the line is on disk. A write or a reveal is sent only after that.
    pub async fn record_intent(&self, event: &Event) -> io::Result<()> {
        self.wait_for(|done| Job::WriteAndSync(Line::of(event), done))
            .await
    }

    /// Waits for the lines so far, so that an answer does not overtake its own record.
    pub async fn flush(&self) {
        if let Err(error) = self.wait_for(Job::Flush).await {
            tracing::error!(%error, "the audit file is behind");
        }
    }

    async fn wait_for(&self, job: impl FnOnce(Done) -> Job) -> io::Result<()> {
        let Some(queue) = &self.0 else { return Ok(()) };
        let (done, outcome) = oneshot::channel();
        queue
            .try_send(job(done))
            .map_err(|_| io::Error::other("too many lines are waiting"))?;
        tokio::time::timeout(MAX_WAIT, outcome)
            .await?
            .map_err(io::Error::other)?
    }
}

impl Line {
    fn of(event: &Event) -> Self {
        Self {
            time: Utc::now(),
            fields: event.fields(scrub),
        }
    }
}

/// A report fails only if the call that waited for it has gone.
fn perform(path: &Path, job: Job) {
    match job {
        Job::Write(line) => {
            if let Err(error) = chain::append(path, line.time, line.fields) {
                tracing::error!(%error, "cannot write the audit file");
            }
        }
        Job::WriteAndSync(line, done) => {
            let written = chain::append(path, line.time, line.fields);
            let synced = written.and_then(|file| file.sync_data());
            let _ = done.send(synced);
        }
        Job::Flush(done) => {
            let _ = done.send(Ok(()));
        }
    }
}
