//! Keeps journals on disk: a folder for each user of each appliance, and a file for each call.

use std::{
    cmp::Reverse,
    fs::{self, File, OpenOptions},
    io::{self, Write},
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Context, Result};
use chrono::{DateTime, SecondsFormat, Utc};
use parking_lot::Mutex;
use sallyport_files::private::{create_folder, create_new};
use sallyport_gate::{JOURNAL_DAYS, JournalStore};

const LIFETIME: Duration = Duration::from_secs(JOURNAL_DAYS * 86_400);
const TIME_BETWEEN_SWEEPS: Duration = Duration::from_secs(3600);
const LISTED_IDS: usize = 5;
const EXTENSION: &str = "jsonl";

pub struct JournalFolder {
    root: PathBuf,
    last_sweep: Mutex<Option<Instant>>,
}

impl JournalFolder {
    /// Creates the folder if it is missing, and makes sure that it can be written.
    pub fn open(root: &Path) -> Result<Self> {
        let probe = root.join(format!(".probe-{}", sallyport_gate::random_text(6)));
        let opening = || {
            create_folder(root)?;
            create_new(&probe)?;
            fs::remove_file(&probe)
        };
        opening().with_context(|| format!("cannot write in {}", root.display()))?;
        Ok(Self {
            root: root.to_owned(),
            last_sweep: Mutex::default(),
        })
    }

    /// Removes what has expired, at most once an hour.
    pub(crate) fn sweep(&self) {
        let mut last = self.last_sweep.lock();
        if last.is_some_and(|last| last.elapsed() < TIME_BETWEEN_SWEEPS) {
            return;
        }
        *last = Some(Instant::now());
        drop(last);
        let folders = fs::read_dir(&self.root)
            .into_iter()
            .flatten()
            .map_while(Result::ok);
        // The operator may have named a folder that holds other things.
        let is_ours =
            |name: &str| name.len() == 32 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        for folder in folders.filter(|folder| folder.file_name().to_str().is_some_and(is_ours)) {
            for (path, _) in journals(&folder.path()).filter(|(_, time)| has_expired(*time)) {
                let _ = fs::remove_file(path);
            }
        }
    }

    fn path(&self, owner: &str, id: &str) -> PathBuf {
        self.root.join(owner).join(id).with_extension(EXTENSION)
    }
}

impl JournalStore for JournalFolder {
    fn create(&self, owner: &str, id: &str, text: &str) -> io::Result<()> {
        self.sweep();
        let folder = self.root.join(owner);
        // `AlreadyExists` must mean the id, for which the gate then tries another.
        create_folder(&folder).map_err(io::Error::other)?;
        store(create_new(&self.path(owner, id))?, text)?;
        // Not every system can sync a folder.
        let _ = File::open(folder).and_then(|folder| folder.sync_all());
        Ok(())
    }

    fn append(&self, owner: &str, id: &str, text: &str) -> io::Result<()> {
        store(
            OpenOptions::new().append(true).open(self.path(owner, id))?,
            text,
        )
    }

    fn read(&self, owner: &str, id: &str) -> io::Result<String> {
        let path = self.path(owner, id);
        if has_expired(fs::metadata(&path)?.modified()?) {
            return Err(io::ErrorKind::NotFound.into());
        }
        Ok(String::from_utf8_lossy(&fs::read(path)?).into_owned())
    }

    fn latest(&self, owner: &str) -> Vec<(String, String)> {
        let mut found: Vec<_> = journals(&self.root.join(owner))
            .filter(|(_, time)| !has_expired(*time))
            .collect();
        found.sort_by_key(|(_, time)| Reverse(*time));
        let describe = |(path, time): (PathBuf, SystemTime)| {
            let time = DateTime::<Utc>::from(time).to_rfc3339_opts(SecondsFormat::Secs, true);
            Some((path.file_stem()?.to_str()?.to_owned(), time))
        };
        found
            .into_iter()
            .take(LISTED_IDS)
            .filter_map(describe)
            .collect()
    }
}

/// A line that is written only in part is taken back, so that later lines can follow.
fn store(mut file: File, text: &str) -> io::Result<()> {
    let length = file.metadata()?.len();
    let stored = file
        .write_all(text.as_bytes())
        .and_then(|()| file.sync_data());
    stored.inspect_err(|_| _ = file.set_len(length))
}

/// Each with the time of its last line.
fn journals(folder: &Path) -> impl Iterator<Item = (PathBuf, SystemTime)> + use<> {
    let entries = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .map_while(Result::ok);
    let dated =
        entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?.modified().ok()?)));
    dated.filter(|(path, _)| {
        path.extension()
            .is_some_and(|extension| extension == EXTENSION)
    })
}

fn has_expired(time: SystemTime) -> bool {
    time.elapsed().is_ok_and(|age| age > LIFETIME)
}
