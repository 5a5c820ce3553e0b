//! Writes to the console on a thread of its own, so that a pipe that nobody reads stops no other work.

use std::{
    io::{self, Write},
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
        mpsc,
    },
    time::Duration,
};

const MAX_WAITING_LINES: usize = 4096;
/// Waking the thread for each line would cost a tenth of a small call.
const REST_TIME: Duration = Duration::from_millis(10);
const FLUSH_TIME: Duration = Duration::from_secs(2);

static QUEUE: OnceLock<mpsc::Sender<Job>> = OnceLock::new();
static WAITING: AtomicUsize = AtomicUsize::new(0);
static DROPPED: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Console {
    Stderr,
    /// Warnings and errors still go to stderr.
    Stdout,
}

enum Job {
    Write(Console, String),
    Flush(mpsc::Sender<()>),
}

impl Console {
    /// `line` has its line break. It is dropped and counted if too many are waiting.
    pub fn write(self, line: String) {
        if WAITING.load(Relaxed) >= MAX_WAITING_LINES {
            DROPPED.fetch_add(1, Relaxed);
            return crate::metrics::dropped_log_line();
        }
        WAITING.fetch_add(1, Relaxed);
        let _ = QUEUE.get_or_init(start).send(Job::Write(self, line));
    }
}

/// Gives the lines so far a moment to be written. Call it before the process ends.
pub fn flush_console() {
    let (done, flushed) = mpsc::channel();
    if QUEUE
        .get()
        .is_some_and(|queue| queue.send(Job::Flush(done)).is_ok())
    {
        let _ = flushed.recv_timeout(FLUSH_TIME);
    }
}

fn start() -> mpsc::Sender<Job> {
    let (queue, jobs) = mpsc::channel();
    std::thread::spawn(move || {
        while let Ok(first) = jobs.recv() {
            perform(first);
            jobs.try_iter().for_each(perform);
            std::thread::sleep(REST_TIME);
        }
    });
    queue
}

fn perform(job: Job) {
    let (console, line) = match job {
        Job::Write(console, line) => (console, line),
        Job::Flush(done) => {
            let _ = done.send(());
            return;
        }
    };
    // A log that cannot be written has nowhere to say so.
    let _ = match console {
        Console::Stdout => io::stdout().write_all(line.as_bytes()),
        Console::Stderr => io::stderr().write_all(line.as_bytes()),
    };
    if WAITING.fetch_sub(1, Relaxed) == 1
        && let lines @ 1.. = DROPPED.swap(0, Relaxed)
    {
        tracing::warn!(
            lines,
            "log lines were dropped, since the console was not being read"
        );
    }
}
