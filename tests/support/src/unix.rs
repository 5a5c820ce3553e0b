//! What the tests do differently on Linux and macOS.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::Path,
    process::{Child, Command},
};

/// Whether only its owner can open this file or folder.
pub fn is_private(path: impl AsRef<Path>) -> bool {
    let found = fs::metadata(path).unwrap();
    found.permissions().mode() & 0o777 == if found.is_dir() { 0o700 } else { 0o600 }
}

pub fn chmod(path: impl AsRef<Path>, mode: u32) {
    fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
}

pub(crate) fn give_second_name(binary: &Path, name: &Path) {
    std::os::unix::fs::symlink(binary, name).unwrap();
}

/// Keeps the program's state in `folder`.
pub(crate) fn prepare(command: &mut Command, folder: &Path) {
    command.env("XDG_STATE_HOME", folder.join("state"));
}

pub(crate) fn ask_to_stop(child: &Child) {
    let id = child.id();
    let sent = Command::new("sh")
        .args(["-c", &format!("kill -TERM {id}")])
        .status();
    assert!(sent.unwrap().success());
}
