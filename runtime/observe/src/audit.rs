//! Takes audit events to their file, on a thread of its own: a stalled disk stops no other work.

use std::{
    fs::File,
    io::{self, Seek},
    path::{Path, PathBuf},
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError},
    },
    time::Duration,
};

use anyhow::{Context, Result};
use chrono::{DateTime, Utc};
use parking_lot::Mutex;
use sallyport_files::private::open_to_append;
use sallyport_gate::{Event, Seal};
use serde_json::Value;
use tokio::{
    sync::{oneshot, watch},
    time::Instant,
};

use crate::{
    chain,
    scrub::scrub,
    strangers::{PERIOD, Strangers},
};

const MAX_QUEUED: usize = 8192;
const MAX_WAIT: Duration = Duration::from_secs(10);
/// Another Sallyport holds the file's lock for far less than this.
const LOCK_PATIENCE: Duration = Duration::from_millis(500);

/// Where lines go; nowhere by default.
#[derive(Clone, Default)]
pub struct Audit(Option<Queue>);

#[derive(Clone)]
struct Queue {
    jobs: mpsc::SyncSender<Job>,
    /// Since when another process has held the file's lock.
    locked_out: watch::Receiver<Option<Instant>>,
    strangers: Arc<Mutex<Strangers>>,
}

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
    /// The same, after the sum of what was left out.
    Finish(Done),
}

struct Writer {
    path: PathBuf,
    seal: Option<Seal>,
    locked_out: watch::Sender<Option<Instant>>,
    strangers: Arc<Mutex<Strangers>>,
}

impl Audit {
    /// With a seal, each line is keyed.
    pub fn open(path: &Path, seal: Option<Seal>) -> Result<Self> {
        let seekable = open_to_append(path).and_then(|mut file| file.stream_position());
        seekable.with_context(|| {
            format!(
                "cannot write the audit file {}, which must be a regular file",
                path.display()
            )
        })?;
        let (jobs, received) = mpsc::sync_channel(MAX_QUEUED);
        let writer = Writer {
            path: path.to_owned(),
            seal,
            locked_out: watch::Sender::new(None),
            strangers: Arc::default(),
        };
        let queue = Queue {
            jobs,
            locked_out: writer.locked_out.subscribe(),
            strangers: writer.strangers.clone(),
        };
        std::thread::spawn(move || writer.run(&received));
        Ok(Self(Some(queue)))
    }

    /// For what has already happened, so a failure can only be logged.
    pub fn record(&self, event: &Event) {
        let Some(queue) = &self.0 else { return };
        if queue.jobs.try_send(Job::Write(Line::of(event))).is_err() {
            let (route, decision) = (&event.route, event.decision);
            tracing::error!(route, %decision, "cannot write the audit file: too many lines are waiting");
        }
    }

    /// For what anyone could cause. In a flood it is only counted.
    pub fn record_stranger(&self, event: &Event) {
        if self
            .0
            .as_ref()
            .is_some_and(|queue| queue.strangers.lock().admit())
        {
            self.record(event);
        }
    }

    /// Returns once the line is on disk. A write or a reveal is sent only after that.
    pub async fn record_intent(&self, event: &Event) -> io::Result<()> {
        self.wait_for(|done| Job::WriteAndSync(Line::of(event), done))
            .await
    }

    /// Waits for the lines so far, so that an answer does not overtake its own record. While another process
    /// keeps the file locked, they stay in the queue.
    pub async fn flush(&self) {
        let Some(queue) = &self.0 else { return };
        tokio::select! {
            biased;
            () = queue.until_locked_out() => {}
            outcome = self.wait_for(Job::Flush) => report_delay(outcome),
        }
    }

    /// Call it before the process ends.
    pub async fn finish(&self) {
        report_delay(self.wait_for(Job::Finish).await);
    }

    async fn wait_for(&self, job: impl FnOnce(Done) -> Job) -> io::Result<()> {
        let Some(queue) = &self.0 else { return Ok(()) };
        let (done, outcome) = oneshot::channel();
        queue
            .jobs
            .try_send(job(done))
            .map_err(|_| io::Error::other("too many lines are waiting"))?;
        tokio::time::timeout(MAX_WAIT, outcome)
            .await?
            .map_err(io::Error::other)?
    }
}

fn report_delay(outcome: io::Result<()>) {
    if let Err(error) = outcome {
        tracing::error!(%error, "the audit file is behind");
    }
}

impl Queue {
    async fn until_locked_out(&self) {
        let mut state = self.locked_out.clone();
        loop {
            let since = *state.borrow_and_update();
            let end = since.map_or_else(
                || Instant::now() + 2 * MAX_WAIT,
                |since| since + LOCK_PATIENCE,
            );
            if !matches!(
                tokio::time::timeout_at(end, state.changed()).await,
                Ok(Ok(()))
            ) {
                return;
            }
        }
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

impl Writer {
    fn run(&self, jobs: &mpsc::Receiver<Job>) {
        let mut last_sum = Instant::now();
        loop {
            match jobs.recv_timeout(PERIOD.saturating_sub(last_sum.elapsed())) {
                Ok(job) => self.perform(job),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            if last_sum.elapsed() >= PERIOD {
                self.write_sum();
                last_sum = Instant::now();
            }
        }
    }

    /// A report fails only if the call that waited for it has gone.
    fn perform(&self, job: Job) {
        match job {
            Job::Write(line) => {
                if let Err(error) = self.append(line) {
                    tracing::error!(%error, "cannot write the audit file");
                }
            }
            Job::WriteAndSync(line, done) => {
                _ = done.send(self.append(line).and_then(|file| file.sync_data()))
            }
            Job::Flush(done) => _ = done.send(Ok(())),
            Job::Finish(done) => {
                self.write_sum();
                let _ = done.send(Ok(()));
            }
        }
    }

    fn write_sum(&self) {
        let sum = self.strangers.lock().take_sum();
        if let Some(fields) = sum {
            self.perform(Job::Write(Line {
                time: Utc::now(),
                fields,
            }));
        }
    }

    fn append(&self, line: Line) -> io::Result<File> {
        let file = open_to_append(&self.path)?;
        if file.try_lock().is_err() {
            self.locked_out.send_replace(Some(Instant::now()));
            let locked = file.lock();
            self.locked_out.send_replace(None);
            locked?;
        }
        chain::append(&file, line.time, line.fields, self.seal.as_ref())?;
        // The line is written whatever this says, and closing the file also unlocks it.
        let _ = file.unlock();
        Ok(file)
    }
}
