//! Text as editors save it and shells pipe it.

use std::{fs::File, io::Read, path::Path};

use anyhow::{Context, Result, bail, ensure};

const MAX_BYTES: u64 = 1 << 20;

pub fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    ensure!(
        read.with_context(|| format!("cannot read {}", path.display()))? as u64 <= MAX_BYTES,
        "{} is over 1 MiB; check that it is the right file",
        path.display()
    );
    decode(path, &bytes)
}

pub fn read_stdin() -> Result<String> {
    let mut bytes = Vec::new();
    std::io::stdin()
        .read_to_end(&mut bytes)
        .context("cannot read stdin")?;
    decode(Path::new("stdin"), &bytes)
}

/// UTF-8, or UTF-16 if a byte order mark says so, as Windows PowerShell writes it.
pub fn decode(path: &Path, bytes: &[u8]) -> Result<String> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    match text
        .lines()
        .position(|line| line.contains(['\0', char::REPLACEMENT_CHARACTER]))
    {
        Some(index) => bail!(
            "{}, line {}: this is not UTF-8 text; save the file as UTF-8",
            path.display(),
            index + 1
        ),
        None => Ok(text.into_owned()),
    }
}
