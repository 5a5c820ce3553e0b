//! The clients' bearer token. Only its SHA-256 is kept, in the `auth.json` format of SafeLine MCP Server v2.

use std::{fs, io::ErrorKind, path::Path};

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use chrono::{DateTime, SecondsFormat, Utc};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::private_file;

pub const DEFAULT_PATH: &str = "/var/lib/safeline-mcp/auth.json";
/// Stricter than for a token file: others may not even list the folder.
const FORBIDDEN_FOLDER_BITS: u32 = 0o077;
/// The start of the year 1, which Go writes for a time that was never set.
const UNSET_TIMESTAMP: i64 = -62_135_596_800;

/// Whether authentication is switched on or off. `MCP_AUTH_ENABLED` wins over `MCP_AUTH_DISABLED`.
pub fn switched(auth_enabled: Option<&str>, auth_disabled: Option<&str>) -> Result<Option<bool>> {
    match switch("MCP_AUTH_ENABLED", auth_enabled)? {
        Some(is_on) => Ok(Some(is_on)),
        None => Ok(switch("MCP_AUTH_DISABLED", auth_disabled)?.map(|is_off| !is_off)),
    }
}

/// The SHA-256 of the whole token that clients must send.
pub fn read_hash(path: &Path, secret_mounts: bool) -> Result<[u8; 32]> {
    let shown = path.display();
    let command = format!("`sallyport safeline auth init --state-file {shown}`");
    ensure!(
        !is_missing(path),
        "client authentication is not initialized: there is no {shown}; run {command}"
    );
    read_existing(path, secret_mounts).with_context(|| {
        format!("the client token's file is unusable (correct it, or remove it and run {command})")
    })
}

/// Creates the file unless a valid one exists. Returns the lines for stdout, with no final newline.
pub fn init(path: &Path) -> Result<String> {
    if is_missing(path) {
        private_file::create_folder(path)?;
        private_file::check_folder(private_file::folder_of(path), FORBIDDEN_FOLDER_BITS)?;
        let token = new_token()?;
        if private_file::write_new(path, render(&token, Utc::now()).as_bytes())? {
            return Ok(format!(
                "Client token. It is shown only once, so store it now:\n{token}"
            ));
        }
    }
    read_hash(path, false)?;
    Ok(format!(
        "Client authentication is already initialized in {}; `auth rotate` makes a new token.",
        path.display()
    ))
}

/// Replaces the token of a valid file. Returns the lines for stdout, with no final newline.
pub fn rotate(path: &Path) -> Result<String> {
    read_hash(path, false)?;
    let token = new_token()?;
    private_file::write(path, render(&token, Utc::now()).as_bytes())?;
    Ok(format!(
        "New client token. It is shown only once, so store it now, then restart the server:\n{token}"
    ))
}

fn switch(name: &str, value: Option<&str>) -> Result<Option<bool>> {
    match value.unwrap_or_default().trim() {
        "" => Ok(None),
        "1" | "t" | "T" | "true" | "TRUE" | "True" => Ok(Some(true)),
        "0" | "f" | "F" | "false" | "FALSE" | "False" => Ok(Some(false)),
        _ => bail!("{name} must be true or false"),
    }
}

fn is_missing(path: &Path) -> bool {
    fs::symlink_metadata(path).is_err_and(|error| error.kind() == ErrorKind::NotFound)
}

fn read_existing(path: &Path, secret_mounts: bool) -> Result<[u8; 32]> {
    let text = private_file::read(path, secret_mounts)?;
    if !secret_mounts {
        private_file::check_folder(private_file::folder_of(path), FORBIDDEN_FOLDER_BITS)?;
    }
    parse(text.expose_secret())
}

fn parse(text: &str) -> Result<[u8; 32]> {
    // Decoding into a struct would quote a misplaced value, which could be the token.
    let state: Value = serde_json::from_str(text).context("it is not JSON")?;
    let fields = state.as_object().context("it is not a JSON object")?;
    let field = |name: &str| {
        fields
            .iter()
            .rfind(|(key, _)| key.eq_ignore_ascii_case(name))
            .map_or(&Value::Null, |(_, value)| value)
    };
    ensure!(
        field("version").as_u64() == Some(1),
        "`version` must be the number 1"
    );
    let created = field("created_at")
        .as_str()
        .and_then(|time| DateTime::parse_from_rfc3339(time).ok());
    ensure!(
        created.is_some_and(|time| time.timestamp() != UNSET_TIMESTAMP),
        "`created_at` must be a time such as 2026-08-24T09:15:02Z"
    );
    let mut hash = [0; 32];
    let digits = field("token_hash").as_str().unwrap_or_default();
    ensure!(
        hex::decode_to_slice(digits, &mut hash).is_ok(),
        "`token_hash` must be 64 hex digits"
    );
    Ok(hash)
}

fn new_token() -> Result<String> {
    let mut random = [0; 32];
    getrandom::fill(&mut random).context("the system gave no random bytes")?;
    Ok(token_from(random))
}

fn token_from(random: [u8; 32]) -> String {
    format!("slmcp_{}", BASE64_URL_SAFE_NO_PAD.encode(random))
}

fn render(token: &str, now: DateTime<Utc>) -> String {
    let state = json!({
        "version": 1,
        "token_hash": hex::encode(Sha256::digest(token)),
        "created_at": now.to_rfc3339_opts(SecondsFormat::Secs, true),
    });
    format!("{state:#}\n")
}

#[cfg(test)]
mod tests {
    use super::{private_file::tests::scratch, *};

    const TOKEN: &str = "slmcp_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8";
    const HASH: &str = "f69de20b0a3991c3b1d89a14344ea074ab7c217abd8c51f80844924e4c0f821d";
    const TIME: &str = "2026-08-24T09:15:02.1234567Z";

    fn file(hash: &str, time: &str) -> String {
        format!(
            "{{\n  \"version\": 1,\n  \"token_hash\": \"{hash}\",\n  \"created_at\": \"{time}\"\n}}\n"
        )
    }

    #[test]
    fn the_token_and_its_file_are_written_in_v2s_format() {
        assert_eq!(token_from(std::array::from_fn(|index| index as u8)), TOKEN);
        assert_eq!(
            render(TOKEN, TIME.parse().unwrap()),
            file(HASH, "2026-08-24T09:15:02Z")
        );
    }

    #[test]
    fn a_file_is_judged_as_v2_judges_it() {
        for (text, valid) in [
            (file(HASH, TIME), true),
            (file(HASH, TIME).to_uppercase(), true),
            (
                file(HASH, "2026-08-24T17:15:02+08:00").replace('{', "{\"note\": [],"),
                true,
            ),
            (file(HASH, "0001-01-01T00:00:00Z"), false),
            (file(HASH, ""), false),
            (file(TOKEN, TIME), false),
            (file(HASH, TIME).replace(": 1,", ": 2,"), false),
            (format!("{TOKEN:?}"), false),
        ] {
            match parse(&text) {
                Ok(hash) => assert!(valid && hex::encode(hash) == HASH, "{text}"),
                Err(error) => assert!(
                    !valid && !format!("{error:#}").contains(TOKEN),
                    "{text}: {error:#}"
                ),
            }
        }
    }

    #[test]
    fn init_prints_a_token_once_and_rotate_replaces_it() {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join("state/auth.json");
        let stored = || hex::encode(read_hash(&path, false).unwrap());
        let hash_of =
            |printed: String| hex::encode(Sha256::digest(printed.split_once('\n').unwrap().1));
        assert!(
            rotate(&path)
                .unwrap_err()
                .to_string()
                .contains("auth init --state-file")
        );

        let first = hash_of(init(&path).unwrap());
        let again = init(&path).unwrap();
        assert!(
            again.contains("already initialized") && !again.contains('\n'),
            "{again}"
        );
        assert_eq!(stored(), first);

        let second = hash_of(rotate(&path).unwrap());
        assert_ne!(second, first);
        assert_eq!(stored(), second);
    }

    #[test]
    fn an_invalid_file_is_left_untouched() {
        let (_root, path) = scratch("auth.json");
        private_file::write(&path, b"{}").unwrap();
        assert!(init(&path).is_err() && rotate(&path).is_err());
        assert_eq!(fs::read(&path).unwrap(), b"{}");
    }

    #[cfg(unix)]
    #[test]
    fn a_folder_that_others_can_list_is_refused_unless_it_is_a_secret_mount() {
        let (_root, path) = scratch("auth.json");
        private_file::tests::chmod(private_file::folder_of(&path), 0o755);
        assert!(init(&path).is_err() && !path.exists());
        private_file::write(&path, file(HASH, TIME).as_bytes()).unwrap();
        assert_eq!(
            [false, true].map(|mounts| read_hash(&path, mounts).is_ok()),
            [false, true]
        );
    }

    #[test]
    fn the_variable_that_enables_authentication_wins() {
        for (on, off, expected) in [
            (None, None, Some(None)),
            (Some(" True "), Some("true"), Some(Some(true))),
            (Some("0"), Some("false"), Some(Some(false))),
            (Some(""), Some("false"), Some(Some(true))),
            (None, Some("true"), Some(Some(false))),
            (Some("yes"), None, None),
        ] {
            assert_eq!(switched(on, off).ok(), expected, "{on:?} {off:?}");
        }
    }
}
