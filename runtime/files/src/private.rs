//! Creates files and folders that only their owner can open, from their first moment.

use std::{
    fs::{File, OpenOptions},
    io,
    path::Path,
};

use tempfile::NamedTempFile;

#[cfg(windows)]
pub use crate::private_windows::{create_folder, create_new};

/// Fails if the file exists.
#[cfg(unix)]
pub fn create_new(path: &Path) -> io::Result<File> {
    std::os::unix::fs::OpenOptionsExt::mode(&mut OpenOptions::new(), 0o600)
        .read(true)
        .write(true)
        .create_new(true)
        .open(path)
}

/// With any missing folders above it. An existing one is left as it is.
#[cfg(unix)]
pub fn create_folder(path: &Path) -> io::Result<()> {
    std::os::unix::fs::DirBuilderExt::mode(&mut std::fs::DirBuilder::new(), 0o700)
        .recursive(true)
        .create(path)
}

/// For reading and appending. The file is created if it is missing.
pub fn open_to_append(path: &Path) -> io::Result<File> {
    let open = || OpenOptions::new().read(true).append(true).open(path);
    match open() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => match create_new(path) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
            _ => open(),
        },
        opened => opened,
    }
}

/// A hidden file that is removed unless it is persisted.
pub fn stage(folder: &Path, prefix: &str) -> io::Result<NamedTempFile> {
    tempfile::Builder::new()
        .prefix(prefix)
        .suffix(".tmp")
        .make_in(folder, create_new)
}
