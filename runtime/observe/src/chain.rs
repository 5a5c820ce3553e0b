//! The audit file's format: JSON lines, each naming the hash of the line before it and its own.
//!
//! The last line is read from the file under a lock for every new one, so restarts and other
//! processes need no shared memory.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write},
    path::Path,
};

use anyhow::{Context, Result};
use chrono::{DateTime, SecondsFormat, Utc};
use sallyport_gate::Seal;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

const VERSION: u64 = 1;
/// Enough for any line but that of a large batch.
const TAIL_BYTES: u64 = 8 << 10;
const HASH_KEY: &str = ",\"hash\":\"";
const PROOF_KEY: &str = ",\"seal\":\"";
const LINE_START: &[u8] = b"{\"version\":";

pub struct Verified {
    pub lines: usize,
    /// With a key: how many lines came before the first keyed one.
    pub lines_before_key: usize,
    pub last_hash: String,
    /// Each names its line. The chain is intact if there are none.
    pub faults: Vec<String>,
}

/// The caller holds the file's lock.
pub(crate) fn append(
    mut file: &File,
    time: DateTime<Utc>,
    fields: Value,
    seal: Option<&Seal>,
) -> io::Result<()> {
    let length = file.metadata()?.len();
    let tail = read_tail(file, length)?;
    let last_line = tail
        .trim_ascii_end()
        .rsplit(|byte| *byte == b'\n')
        .next()
        .unwrap_or_default();

    let mut members = Map::new();
    members.insert("version".into(), VERSION.into());
    members.insert(
        "time".into(),
        time.to_rfc3339_opts(SecondsFormat::Millis, true).into(),
    );
    if let Value::Object(fields) = fields {
        members.extend(fields);
    }
    members.insert("previous".into(), digest(last_line).into());
    let object = Value::Object(members).to_string();
    let mut hashed = object.strip_suffix('}').unwrap_or_default().to_owned();
    if let Some(seal) = seal {
        let proof = seal.seal(&purpose(&hashed), &());
        hashed.extend([PROOF_KEY, &proof, "\""]);
    }

    // A crash can leave half a line, which must not swallow this one.
    let gap = if tail.is_empty() || tail.ends_with(b"\n") {
        ""
    } else {
        "\n"
    };
    let line = format!("{gap}{hashed}{HASH_KEY}{}\"}}\n", digest(hashed.as_bytes()));
    if let Err(error) = file.write_all(line.as_bytes()) {
        let _ = file.set_len(length);
        return Err(error);
    }
    Ok(())
}

/// Enough of the file's end to hold its whole last line.
fn read_tail(mut file: &File, length: u64) -> io::Result<Vec<u8>> {
    let mut wanted = TAIL_BYTES;
    loop {
        let mut tail = Vec::new();
        file.seek(SeekFrom::Start(length.saturating_sub(wanted)))?;
        file.take(length.min(wanted)).read_to_end(&mut tail)?;
        if wanted >= length || tail.trim_ascii_end().contains(&b'\n') {
            return Ok(tail);
        }
        wanted *= 4;
    }
}

/// Checks every line, so that one fault cannot hide a later one.
pub fn verify_audit(path: &Path, seal: Option<&Seal>) -> Result<Verified> {
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut verified = Verified {
        lines: 0,
        lines_before_key: 0,
        last_hash: digest(b""),
        faults: Vec::new(),
    };
    // What followed a changed line cannot match it, and is no second fault.
    let mut follows_change = false;
    let mut has_keyed_line = false;
    for line in BufReader::new(file).split(b'\n') {
        let line = line?;
        let line = line.trim_ascii_end();
        verified.lines += 1;
        let fields = intact_fields(line);
        let is_changed = fields.is_none() && !is_torn(line);
        let is_keyed = fields
            .as_ref()
            .is_some_and(|fields| fields["seal"].is_string());
        has_keyed_line |= is_keyed;
        verified.lines_before_key += usize::from(!has_keyed_line);
        let fault = match &fields {
            None if is_changed => Some("was changed: it does not match its own hash"),
            None => Some("is torn: it ends early, as after a crash or a full disk"),
            Some(fields) if fields["version"] != VERSION => {
                Some("has another format version; use the Sallyport that wrote it")
            }
            Some(fields) if fields["previous"] != verified.last_hash && !follows_change => Some(
                "is missing: the line now in its place follows another one. Lines were removed or moved \
                 here, or the line before was rewritten",
            ),
            Some(_) if seal.is_some() && has_keyed_line && !is_keyed => {
                Some("is not keyed, although an earlier line is")
            }
            Some(_) if is_keyed && seal.is_some_and(|seal| !is_proved(seal, line)) => {
                Some("was rewritten, or was keyed with a key that the key file lacks")
            }
            Some(_) => None,
        };
        verified
            .faults
            .extend(fault.map(|fault| format!("line {} {fault}", verified.lines)));
        verified.last_hash = digest(line);
        follows_change = is_changed;
    }
    if seal.is_some() && !has_keyed_line {
        verified
            .faults
            .push("no line is keyed: the file was rewritten, or its server had no seal key".into());
    }
    Ok(verified)
}

/// The proof is a sealed nothing, bound to all of the line before it. That includes the previous line's hash.
fn purpose(text: &str) -> String {
    format!("audit:{text}")
}

fn is_proved(seal: &Seal, line: &[u8]) -> bool {
    let opened = || {
        let (hashed, _) = str::from_utf8(line).ok()?.rsplit_once(HASH_KEY)?;
        let (text, proof) = hashed.strip_suffix('"')?.rsplit_once(PROOF_KEY)?;
        seal.open::<()>(&purpose(text), proof)
    };
    opened().is_some()
}

/// None unless the line matches its own hash.
fn intact_fields(line: &[u8]) -> Option<Value> {
    let (hashed, hash) = str::from_utf8(line)
        .ok()?
        .strip_suffix("\"}")?
        .rsplit_once(HASH_KEY)?;
    serde_json::from_slice(line)
        .ok()
        .filter(|_| digest(hashed.as_bytes()) == hash)
}

fn is_torn(line: &[u8]) -> bool {
    let starts_like_ours =
        !line.is_empty() && (line.starts_with(LINE_START) || LINE_START.starts_with(line));
    starts_like_ours
        && serde_json::from_slice::<IgnoredAny>(line).is_err_and(|error| error.is_eof())
}

fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
