//! State that travels through a client and comes back unread and unchanged.

use anyhow::{Context, Result, ensure};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use chacha20poly1305::{
    KeyInit, XChaCha20Poly1305,
    aead::{Aead, Payload},
};
use serde::{Serialize, de::DeserializeOwned};
use zeroize::Zeroizing;

use crate::random::{random, random_text};

const NONCE_BYTES: usize = 24;

/// XChaCha20-Poly1305 keys. The first seals, and any of them opens.
#[derive(Clone)]
pub struct Seal {
    sealing: XChaCha20Poly1305,
    retired: Vec<XChaCha20Poly1305>,
}

impl Seal {
    /// A key that only this process knows.
    pub fn ephemeral() -> Self {
        Self {
            sealing: XChaCha20Poly1305::new(&random::<32>().into()),
            retired: Vec::new(),
        }
    }

    /// One line for a key file.
    pub fn generate_key() -> String {
        random_text(32)
    }

    /// A key file's text: one key a line.
    pub fn parse(text: &str) -> Result<Self> {
        let lines = text.lines().map(str::trim).zip(1..);
        let keys = lines
            .filter(|(line, _)| !line.is_empty() && !line.starts_with('#'))
            .map(|(line, number)| {
                let bytes = Zeroizing::new(URL_SAFE_NO_PAD.decode(line).unwrap_or_default());
                XChaCha20Poly1305::new_from_slice(&bytes)
                    .ok()
                    .with_context(|| {
                        format!("line {number} is not a key; `sallyport keygen` prints one")
                    })
            });
        let mut keys = keys.collect::<Result<Vec<_>>>()?;
        ensure!(
            !keys.is_empty(),
            "the file holds no key; `sallyport keygen` prints one"
        );
        Ok(Self {
            sealing: keys.remove(0),
            retired: keys,
        })
    }

    /// `purpose` keeps text that was sealed for one use from being taken for another.
    pub fn seal(&self, purpose: &str, value: &impl Serialize) -> String {
        let nonce = random::<NONCE_BYTES>();
        let plain = Zeroizing::new(serde_json::to_vec(value).unwrap_or_default());
        let sealed = self.sealing.encrypt(
            &nonce.into(),
            Payload {
                msg: &plain,
                aad: purpose.as_bytes(),
            },
        );
        URL_SAFE_NO_PAD.encode([&nonce[..], &sealed.unwrap_or_default()].concat())
    }

    pub fn open<T: DeserializeOwned>(&self, purpose: &str, text: &str) -> Option<T> {
        let bytes = URL_SAFE_NO_PAD.decode(text).ok()?;
        let (nonce, sealed) = bytes.split_first_chunk::<NONCE_BYTES>()?;
        let open = |key: &XChaCha20Poly1305| {
            key.decrypt(
                nonce.into(),
                Payload {
                    msg: sealed,
                    aad: purpose.as_bytes(),
                },
            )
            .ok()
        };
        let plain = Zeroizing::new(
            std::iter::once(&self.sealing)
                .chain(&self.retired)
                .find_map(open)?,
        );
        serde_json::from_slice(&plain).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_retired_key_still_opens_but_only_for_the_same_purpose() {
        let (old, new) = (Seal::generate_key(), Seal::generate_key());
        let sealed = Seal::parse(&old).unwrap().seal("token", &7);
        let rotated = Seal::parse(&format!("{new} \r\n# retired\r\n{old}\r\n")).unwrap();
        assert_eq!(rotated.open("token", &sealed), Some(7));
        assert_eq!(rotated.open::<u8>("code", &sealed), None);
        assert_eq!(
            Seal::parse(&new).unwrap().open::<u8>("token", &sealed),
            None
        );
    }

    #[test]
    fn a_bad_key_is_named_by_line_and_not_quoted() {
        let error = Seal::parse(&format!("{}\nhunter2", Seal::generate_key()))
            .err()
            .unwrap()
            .to_string();
        assert!(
            error.starts_with("line 2 ") && !error.contains("hunter2"),
            "{error}"
        );
    }
}
