//! The journal: what would undo each write of a call, stored before that write is sent.
//!
//! One call has one file of JSON lines, in its user's folder. The first line gives the version.
//! Each other line gives the inverses of one write, and replaces an earlier line for that write.

use std::{collections::BTreeMap, io, ops::Deref, sync::Arc};

use sallyport_policy::{Refusal, Rule};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::{
    inverse::Inverse,
    platform::{Level, Platform},
    random::random,
};

const VERSION: u32 = 1;
pub const JOURNAL_DAYS: u64 = 30;
pub(crate) const NO_JOURNAL: &str =
    "this server keeps no journal. An operator can set SALLYPORT_JOURNAL_DIR on the native server";
const UNWRITABLE: &str = "the journal cannot be written, so this could not be undone. An operator must mend SALLYPORT_JOURNAL_DIR";

/// Where a shell keeps journals. Each method may block, and returns once its text is safely stored.
pub trait JournalStore: Send + Sync {
    /// Fails with `AlreadyExists` if the id is taken.
    fn create(&self, owner: &str, id: &str, text: &str) -> io::Result<()>;
    fn append(&self, owner: &str, id: &str, text: &str) -> io::Result<()>;
    /// Fails with `NotFound` once it is older than [`JOURNAL_DAYS`].
    fn read(&self, owner: &str, id: &str) -> io::Result<String>;
    /// A few ids, newest first, each with its time.
    fn latest(&self, owner: &str) -> Vec<(String, String)>;
}

/// What the caller is told of undoing this call.
#[derive(Default)]
pub struct Undoable {
    pub id: Option<String>,
    /// Why some of it cannot be undone.
    pub limit: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Line {
    write: usize,
    /// Which of the caller's steps the write belonged to.
    pub step: u32,
    pub inverses: Vec<Inverse>,
}

#[derive(Deserialize)]
struct Head {
    version: u32,
}

/// One user of one appliance.
pub(crate) struct Owner {
    pub origin: String,
    pub user: i64,
}

impl Owner {
    fn folder(&self) -> String {
        hex::encode(&Sha256::digest(format!("{} {}", self.origin, self.user))[..16])
    }
}

/// Named, since the compiler cannot prove a future `Send` whose closure holds a bare `dyn`.
#[derive(Clone)]
struct Store(Arc<dyn JournalStore>);

impl Deref for Store {
    type Target = dyn JournalStore;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

/// The journal of one call.
#[derive(Default)]
pub(crate) struct Journal {
    store: Option<Store>,
    id: Option<String>,
    /// Set once the file exists.
    folder: Option<String>,
    /// Lines that wait until there is something to undo.
    unwritten: String,
    writes: usize,
    /// How many of them can be undone.
    undoable: usize,
    /// The person's page will make the writes, under this call's id.
    is_promised: bool,
    limit: Option<String>,
}

impl Journal {
    pub fn new(store: Option<Arc<dyn JournalStore>>) -> Self {
        Self {
            store: store.map(Store),
            ..Self::default()
        }
    }

    pub fn is_kept(&self) -> bool {
        self.store.is_some()
    }

    pub fn undoable(&self) -> Undoable {
        Undoable {
            id: self
                .id
                .clone()
                .filter(|_| self.undoable > 0 || self.is_promised),
            limit: self.limit.clone(),
        }
    }

    pub fn note_limit(&mut self, why: String) {
        self.limit.get_or_insert(why);
    }

    /// The id for writes that the page is to make.
    pub fn promise(&mut self) -> Option<String> {
        self.store.as_ref()?;
        self.is_promised = true;
        Some(self.id.get_or_insert_with(new_id).clone())
    }

    pub fn use_id(&mut self, promised: Option<&str>) {
        self.id = promised.filter(|id| is_id(id)).map(str::to_owned);
    }

    /// Before a write. `owner` is needed once any of the inverses is possible.
    pub async fn begin(
        &mut self,
        platform: &mut impl Platform,
        owner: Option<Owner>,
        step: u32,
        inverses: &[Inverse],
    ) -> Result<(), Refusal> {
        self.writes += 1;
        self.add_line(step, inverses);
        let written = match (&self.folder, owner) {
            (Some(_), _) => self.flush(platform).await,
            (None, Some(owner)) => self.create(platform, owner).await,
            (None, None) => Ok(()),
        };
        if let Err(error) = written {
            platform.log(Level::Error, &format!("cannot write the journal: {error}"));
            return Err(Refusal::new(Rule::Journal, UNWRITABLE));
        }
        self.undoable += usize::from(inverses.iter().any(Inverse::is_possible));
        Ok(())
    }

    /// After that write, if its outcome changed its inverses.
    pub async fn correct(
        &mut self,
        platform: &mut impl Platform,
        step: u32,
        before: &[Inverse],
        after: &[Inverse],
    ) {
        if before == after {
            return;
        }
        self.undoable -= usize::from(before.iter().any(Inverse::is_possible));
        self.undoable += usize::from(after.iter().any(Inverse::is_possible));
        self.add_line(step, after);
        if let Err(error) = self.flush(platform).await {
            platform.log(Level::Error, &format!("cannot write the journal: {error}"));
            self.note_limit("the journal could not be written".into());
        }
    }

    /// The lines of an earlier call, in the order of its writes.
    pub async fn read(
        &self,
        platform: &mut impl Platform,
        owner: &Owner,
        id: &str,
    ) -> Result<Vec<Line>, Refusal> {
        let refuse = |reason: String| Refusal::new(Rule::Journal, reason);
        let store = self
            .store
            .clone()
            .ok_or_else(|| refuse(NO_JOURNAL.into()))?;
        let (folder, id) = (owner.folder(), id.to_ascii_lowercase());
        let reading = move || {
            let text = if is_id(&id) {
                store.read(&folder, &id)
            } else {
                Err(io::ErrorKind::NotFound.into())
            };
            text.map_err(|error| match error.kind() {
                io::ErrorKind::NotFound => not_found(&store.latest(&folder)),
                _ => format!("the journal cannot be read: {error}"),
            })
        };
        let text = platform.compute(reading).await.unwrap_or(Ok(String::new()));
        parse(&text.map_err(refuse)?).map_err(refuse)
    }

    fn add_line(&mut self, step: u32, inverses: &[Inverse]) {
        let line = Line {
            write: self.writes,
            step,
            inverses: inverses.to_vec(),
        };
        self.unwritten += &format!("{}\n", json!(line));
    }

    async fn create(&mut self, platform: &mut impl Platform, owner: Owner) -> io::Result<()> {
        let Some(store) = self.store.clone() else {
            return Ok(());
        };
        let head = json!({"version": VERSION, "appliance": owner.origin, "user": owner.user});
        let text = format!("{head}\n{}", std::mem::take(&mut self.unwritten));
        let (folder, mut id) = (owner.folder(), self.id.take().unwrap_or_else(new_id));
        let creating = move || loop {
            match store.create(&folder, &id, &text) {
                // A link can be opened twice.
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => id = new_id(),
                created => return created.map(|()| id),
            }
        };
        self.id = Some(
            platform
                .compute(creating)
                .await
                .ok_or(io::ErrorKind::Other)??,
        );
        self.folder = Some(owner.folder());
        Ok(())
    }

    async fn flush(&mut self, platform: &mut impl Platform) -> io::Result<()> {
        let (Some(store), Some(folder), Some(id)) =
            (self.store.clone(), self.folder.clone(), self.id.clone())
        else {
            return Ok(());
        };
        let text = std::mem::take(&mut self.unwritten);
        platform
            .compute(move || store.append(&folder, &id, &text))
            .await
            .ok_or(io::ErrorKind::Other)?
    }
}

fn parse(text: &str) -> Result<Vec<Line>, String> {
    let damaged = |number: usize| format!("line {number} of its journal is damaged");
    // A last line with no end was being written when the process died, so its write was never sent.
    let mut lines = text
        .split_inclusive('\n')
        .filter(|line| line.ends_with('\n'));
    let head: Head =
        serde_json::from_str(lines.next().unwrap_or_default()).map_err(|_| damaged(1))?;
    if head.version != VERSION {
        return Err(format!(
            "its journal has version {}, which needs a later Sallyport",
            head.version
        ));
    }
    let mut by_write = BTreeMap::new();
    for (line, number) in lines.zip(2..) {
        let line: Line = serde_json::from_str(line).map_err(|_| damaged(number))?;
        by_write.insert(line.write, line);
    }
    Ok(by_write.into_values().collect())
}

fn not_found(latest: &[(String, String)]) -> String {
    let latest: Vec<_> = latest
        .iter()
        .map(|(id, time)| format!("{id} ({time})"))
        .collect();
    let latest = if latest.is_empty() {
        "none".into()
    } else {
        latest.join(", ")
    };
    format!(
        "you made no change with that id on this appliance in the last {JOURNAL_DAYS} days. Your latest: {latest}"
    )
}

/// The letter keeps a model from sending it as a number.
fn new_id() -> String {
    format!("u{}", hex::encode(random::<4>()))
}

fn is_id(text: &str) -> bool {
    text.strip_prefix('u')
        .is_some_and(|digits| digits.len() == 8 && hex::decode(digits).is_ok())
}
