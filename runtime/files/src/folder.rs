//! The one folder in which tools may name files. No name or link leads out of it, and nothing is overwritten.

use std::{
    fs::{self, File, Metadata},
    io::{ErrorKind, Read, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};

const MAX_NAME_BYTES: usize = 200;
const SAVED_EXTENSIONS: [&str; 2] = ["csv", "json"];
/// On Windows these name a device, whatever follows them.
const DEVICES: [&str; 6] = ["con", "prn", "aux", "nul", "com", "lpt"];

pub struct Folder(PathBuf);

impl Folder {
    pub fn open(path: &Path) -> Result<Self> {
        ensure!(
            path.is_dir(),
            "{} is no folder; create it, or name another",
            path.display()
        );
        Ok(Self(std::path::absolute(path)?))
    }

    /// The file's own name, and its bytes.
    pub fn read(&self, name: &str, max_bytes: u64) -> Result<(String, Vec<u8>)> {
        let (name, path) = self.place(name)?;
        let listed = match fs::symlink_metadata(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                bail!(
                    "there is no {name} in {}; ask the person to put it there",
                    self.0.display()
                )
            }
            other => other.with_context(|| format!("cannot read {name}"))?,
        };
        ensure!(
            listed.is_file(),
            "{name} is a link or a folder; put the file itself in {}",
            self.0.display()
        );
        let file = File::open(&path).with_context(|| format!("cannot read {name}"))?;
        ensure!(
            is_only_name(&listed, &file.metadata()?),
            "{name} is a hard link, or was just replaced; use a copy of it"
        );
        let too_large = || format!("{name} is over {} MiB, which is the limit", max_bytes >> 20);
        ensure!(listed.len() <= max_bytes, too_large());
        let mut bytes = Vec::with_capacity(listed.len() as usize);
        file.take(max_bytes + 1)
            .read_to_end(&mut bytes)
            .with_context(|| format!("cannot read {name}"))?;
        ensure!(bytes.len() as u64 <= max_bytes, too_large());
        ensure!(!bytes.is_empty(), "{name} is empty");
        Ok((name.to_owned(), bytes))
    }

    /// Where a result would be saved under this name.
    pub fn free_path(&self, name: &str) -> Result<PathBuf> {
        let (name, path) = self.place(name)?;
        let extension = path.extension().unwrap_or_default();
        ensure!(
            SAVED_EXTENSIONS
                .iter()
                .any(|known| extension.eq_ignore_ascii_case(known)),
            "the name must end in .csv or .json"
        );
        ensure!(
            fs::symlink_metadata(&path).is_err(),
            "{name} exists, and nothing is overwritten; choose another name"
        );
        Ok(path)
    }

    /// The file is owner-only, and appears whole or not at all.
    pub fn save(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        let saving = || {
            let mut staged = crate::private::stage(&self.0, ".saving-")?;
            staged.write_all(bytes)?;
            staged.as_file().sync_all()?;
            staged
                .persist_noclobber(path)
                .map_err(|failed| failed.error)
        };
        saving()
            .map(drop)
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// Also takes the whole path of a file in the folder, as a result gives it.
    fn place<'a>(&self, given: &'a str) -> Result<(&'a str, PathBuf)> {
        let inside = Path::new(given)
            .strip_prefix(&self.0)
            .ok()
            .and_then(Path::to_str);
        let name = inside.unwrap_or(given.strip_prefix("./").unwrap_or(given));
        let is_syntax = |letter: char| "/\\:*?\"<>|".contains(letter) || letter.is_control();
        let stem = name
            .split('.')
            .next()
            .unwrap_or_default()
            .trim()
            .to_ascii_lowercase();
        let is_device =
            DEVICES.contains(&stem.trim_end_matches(|letter: char| letter.is_ascii_digit()));
        let is_plain = (1..=MAX_NAME_BYTES).contains(&name.len())
            && !name.contains(is_syntax)
            && !name.starts_with('.')
            && !name.ends_with(['.', ' ']);
        ensure!(
            is_plain && !is_device,
            "give a plain name such as report.csv, with no folder and no leading dot. Files live in {}",
            self.0.display()
        );
        Ok((name, self.0.join(name)))
    }
}

/// Whether what was opened is what was listed, and has no other name that may lie elsewhere.
#[cfg(unix)]
fn is_only_name(listed: &Metadata, opened: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    (listed.dev(), listed.ino(), 1) == (opened.dev(), opened.ino(), opened.nlink())
}

/// Stable Rust gives no file identity here.
#[cfg(not(unix))]
fn is_only_name(listed: &Metadata, opened: &Metadata) -> bool {
    listed.file_type() == opened.file_type()
}
