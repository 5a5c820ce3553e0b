//! Files that hold a secret: read only if nobody else could have seen or swapped them, and written atomically.
//!
//! Errors name the path and never the content. On Windows, the access list of a file that is read is not checked.

use std::{
    fs::{self, File, Metadata},
    io::{self, Read, Write},
    path::Path,
};

use anyhow::{Context, Result, bail, ensure};
use sallyport_files::private;
use secrecy::SecretString;
use tempfile::NamedTempFile;

const MAX_BYTES: u64 = 16_384;
const MOUNT_HINT: &str = "for a Kubernetes Secret, set SALLYPORT_SECRET_MOUNTS=true";

/// The file's text, trimmed and not empty. `secret_mounts` admits links, and a file that its group can read.
pub fn read(path: &Path, secret_mounts: bool) -> Result<SecretString> {
    let shown = path.display();
    let unreadable = || format!("cannot read {shown}");
    // Kubernetes keeps its links in a folder of mode 1777, so it is their target that is judged.
    let real = if secret_mounts {
        fs::canonicalize(path).with_context(unreadable)?
    } else {
        path.to_owned()
    };
    let listed = fs::symlink_metadata(&real).with_context(unreadable)?;
    ensure!(
        !listed.is_symlink(),
        "{shown} is a symbolic link; name the file itself or, {MOUNT_HINT}"
    );
    ensure!(
        listed.is_file(),
        "{shown} is not a regular file; name the file that holds the secret"
    );
    check_folder(folder_of(&real), if secret_mounts { 0o002 } else { 0o022 })?;

    let file = File::open(&real).with_context(unreadable)?;
    let opened = file.metadata().with_context(unreadable)?;
    ensure!(
        is_same_file(&listed, &opened),
        "{shown} was replaced while it was being opened; try again"
    );
    match loose_mode(&opened, if secret_mounts { 0o037 } else { 0o077 }) {
        None => {}
        Some(mode) if secret_mounts => {
            bail!("{shown} has mode {mode:04o}; mount it with `defaultMode: 0440`")
        }
        Some(mode) => bail!(
            "{shown} has mode {mode:04o}, open to others; run `chmod 600` on it or, {MOUNT_HINT}"
        ),
    }

    let mut bytes = Vec::new();
    file.take(MAX_BYTES + 1)
        .read_to_end(&mut bytes)
        .with_context(unreadable)?;
    ensure!(
        bytes.len() as u64 <= MAX_BYTES,
        "{shown} is over {MAX_BYTES} bytes; check that it is the right file"
    );
    let text = sallyport_files::text::decode(path, &bytes)?;
    ensure!(
        !text.trim().is_empty(),
        "{shown} is empty; save the secret in it"
    );
    Ok(text.trim().into())
}

/// Creates or replaces an owner-only file. A kill at any moment leaves the old content or the new.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    // A rename would replace a link or a device such as /dev/stdout, not write through it.
    let is_replaceable = fs::symlink_metadata(path)
        .ok()
        .is_none_or(|existing| existing.is_file());
    ensure!(
        is_replaceable,
        "{} is a link, a folder or a device; name a regular file",
        path.display()
    );
    let placed = stage(path, bytes).and_then(|staged| Ok(staged.persist(path)?));
    placed.with_context(|| unwritable(path))?;
    sync_folder(path);
    Ok(())
}

/// Like [`write`], but returns false and changes nothing if the file exists, even if it appeared just now.
pub fn write_new(path: &Path, bytes: &[u8]) -> Result<bool> {
    match stage(path, bytes)
        .with_context(|| unwritable(path))?
        .persist_noclobber(path)
    {
        Ok(_) => {
            sync_folder(path);
            Ok(true)
        }
        Err(lost) if lost.error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        Err(failed) => Err(failed.error).with_context(|| unwritable(path)),
    }
}

/// Creates the folder of `path`, owner-only, if it is missing. An existing one is left as it is.
pub fn create_folder(path: &Path) -> Result<()> {
    let folder = folder_of(path);
    private::create_folder(folder)
        .with_context(|| format!("cannot create the folder {}", folder.display()))
}

/// Requires a real folder with none of the `forbidden` permission bits.
pub fn check_folder(folder: &Path, forbidden: u32) -> Result<()> {
    let shown = folder.display();
    let found =
        fs::symlink_metadata(folder).with_context(|| format!("cannot read the folder {shown}"))?;
    ensure!(
        found.is_dir(),
        "{shown} is a symbolic link or a file; name a real folder"
    );
    match loose_mode(&found, forbidden) {
        Some(mode) => bail!(
            "the folder {shown} has mode {mode:04o}, open to others; use a folder of mode 0700"
        ),
        None => Ok(()),
    }
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

fn stage(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let prefix = format!(".{}-", path.file_stem().unwrap_or_default().display());
    remove_abandoned(folder_of(path), &prefix);
    let mut staged = private::stage(folder_of(path), &prefix)?;
    staged.write_all(bytes)?;
    staged.as_file().sync_all()?;
    Ok(staged)
}

/// A kill between staging and renaming leaves a hidden copy of a secret. A recent one may be another process's.
fn remove_abandoned(folder: &Path, prefix: &str) {
    for entry in fs::read_dir(folder)
        .into_iter()
        .flatten()
        .map_while(Result::ok)
    {
        let is_ours = entry
            .file_name()
            .to_str()
            .and_then(|name| name.strip_prefix(prefix)?.strip_suffix(".tmp"))
            .is_some_and(|random| {
                random.len() == 6 && random.bytes().all(|byte| byte.is_ascii_alphanumeric())
            });
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        if is_ours && age().is_some_and(|age| age.as_secs() >= 10) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Best effort: the file is in place, so failing now would lose a token that was never shown.
fn sync_folder(path: &Path) {
    let _ = File::open(folder_of(path)).and_then(|folder| folder.sync_all());
}

fn unwritable(path: &Path) -> String {
    format!(
        "cannot write {}; check that its folder exists and is writable",
        path.display()
    )
}

#[cfg(unix)]
pub fn loose_mode(found: &Metadata, forbidden: u32) -> Option<u32> {
    Some(std::os::unix::fs::MetadataExt::mode(found) & 0o7777).filter(|mode| mode & forbidden != 0)
}

#[cfg(not(unix))]
pub fn loose_mode(_found: &Metadata, _forbidden: u32) -> Option<u32> {
    None
}

#[cfg(unix)]
fn is_same_file(listed: &Metadata, opened: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    (listed.dev(), listed.ino()) == (opened.dev(), opened.ino())
}

/// Stable Rust gives no file identity here.
#[cfg(not(unix))]
fn is_same_file(listed: &Metadata, opened: &Metadata) -> bool {
    listed.file_type() == opened.file_type()
}

#[cfg(test)]
pub mod tests {
    use secrecy::ExposeSecret;

    use super::*;

    /// A scratch folder, and a path in an owner-only folder below it.
    pub fn scratch(name: &str) -> (tempfile::TempDir, std::path::PathBuf) {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join("private").join(name);
        create_folder(&path).unwrap();
        (root, path)
    }

    pub fn utf16(text: &str) -> Vec<u8> {
        format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect()
    }

    #[cfg(unix)]
    pub fn chmod(path: &Path, mode: u32) {
        fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode)).unwrap();
    }

    #[test]
    fn a_secret_reads_the_same_however_it_was_saved_or_the_error_says_why() {
        let (_root, path) = scratch("a.token");
        for saved in [
            b"canary".to_vec(),
            "\u{feff}canary \t\r\n\r\n".into(),
            utf16("canary\r\n"),
        ] {
            write(&path, &saved).unwrap();
            assert_eq!(
                read(&path, false).unwrap().expose_secret(),
                "canary",
                "{saved:?}"
            );
        }
        for (saved, cause) in [
            (b" \n".to_vec(), "is empty"),
            (b"canary\xe9".to_vec(), "not UTF-8"),
            (vec![b'a'; 16_385], "over 16384"),
        ] {
            write(&path, &saved).unwrap();
            let error = format!("{:#}", read(&path, false).unwrap_err());
            assert!(
                error.contains(cause) && !error.contains("canary"),
                "{error}"
            );
        }
    }

    #[test]
    fn the_second_creator_changes_nothing_and_leaves_nothing_behind() {
        let (_root, path) = scratch("auth.json");
        assert!(write_new(&path, b"first").unwrap());
        assert!(!write_new(&path, b"second").unwrap());
        assert_eq!(fs::read(&path).unwrap(), b"first");
        assert_eq!(fs::read_dir(folder_of(&path)).unwrap().count(), 1);
    }

    #[cfg(unix)]
    #[test]
    fn only_a_secret_mount_may_be_read_by_its_group() {
        let (_root, path) = scratch("a.token");
        write(&path, b"canary").unwrap();
        for (folder, file, expected) in [
            (0o755, 0o600, [true, true]),
            (0o755, 0o440, [false, true]),
            (0o775, 0o400, [false, true]),
            (0o755, 0o660, [false, false]),
            (0o755, 0o444, [false, false]),
            (0o777, 0o600, [false, false]),
        ] {
            chmod(folder_of(&path), folder);
            chmod(&path, file);
            assert_eq!(
                [false, true].map(|mounts| read(&path, mounts).is_ok()),
                expected,
                "{folder:o} {file:o}"
            );
        }
    }

    #[cfg(unix)]
    #[test]
    fn a_link_is_read_only_as_a_secret_mount_and_never_written() {
        let (root, path) = scratch("a.token");
        write(&path, b"canary").unwrap();
        let (data, link) = (root.path().join("..data"), root.path().join("a.token"));
        std::os::unix::fs::symlink("private", &data).unwrap();
        std::os::unix::fs::symlink("..data/a.token", &link).unwrap();
        chmod(root.path(), 0o1777);
        for linked in [&link, &data.join("a.token")] {
            assert!(
                read(linked, false)
                    .unwrap_err()
                    .to_string()
                    .contains("symbolic link"),
                "{linked:?}"
            );
            assert_eq!(read(linked, true).unwrap().expose_secret(), "canary");
        }
        assert!(write(&link, b"other").is_err());
    }
}
