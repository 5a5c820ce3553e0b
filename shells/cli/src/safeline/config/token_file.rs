//! The file that holds one console's API token.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use secrecy::{ExposeSecret, SecretString};

use crate::private_file;

#[derive(Clone, Debug)]
pub struct TokenFile {
    pub path: PathBuf,
    pub secret_mounts: bool,
}

impl TokenFile {
    pub fn read(&self) -> Result<SecretString> {
        let token = private_file::read(&self.path, self.secret_mounts)?;
        let (text, shown) = (token.expose_secret(), self.path.display());
        // Base64 has `=` only at its end.
        ensure!(
            !text.trim_end_matches('=').contains('='),
            "{shown} holds NAME=value, as an .env file does; save the token alone in it"
        );
        ensure!(
            text.bytes()
                .all(|byte| byte.is_ascii_graphic() && !b"\"'".contains(&byte)),
            "{shown} holds spaces, quotes, several lines or non-ASCII characters; save the token alone in it"
        );
        Ok(token)
    }
}
