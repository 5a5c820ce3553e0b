//! The seal key file: `keygen` makes it, and a server reads it.

use std::{fs, path::Path, process::ExitCode};

use anyhow::{Context, Result, bail, ensure};
use sallyport_gate::Seal;

use crate::{output::print, private_file};

pub fn generate(output: Option<&Path>) -> Result<ExitCode> {
    let key = Seal::generate_key();
    let Some(path) = output else {
        return print(&key);
    };
    private_file::create_folder(path)?;
    let is_new = private_file::write_new(path, format!("{key}\n").as_bytes())?;
    ensure!(
        is_new,
        "{} exists, and its keys may still open tokens; name a new file",
        path.display()
    );
    print(&format!(
        "The key is saved in {}, which only you can read.",
        path.display()
    ))
}

/// A group may read the file, as Kubernetes mounts a Secret that way.
pub fn read(path: &Path) -> Result<Seal> {
    let (text, shown) = (sallyport_files::text::read(path)?, path.display());
    let seal = Seal::parse(&text).with_context(|| shown.to_string())?;
    if let Some(mode) = private_file::loose_mode(&fs::metadata(path)?, 0o007) {
        bail!(
            "{shown} has mode {mode:04o}, so anyone here can open the tokens that it seals; run `chmod o-rwx {shown}`"
        );
    }
    Ok(seal)
}
