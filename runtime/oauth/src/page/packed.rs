//! State that a browser or a client carries between steps, so that no replica has to store it.
//!
//! With a seal key it is secret and cannot be altered. Without one it is only encoded: its holder can
//! read and forge it, so whoever unpacks it checks again whatever matters.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use sallyport_gate::Seal;
use sallyport_observe::unix_now;
use serde::{Serialize, de::DeserializeOwned};

#[derive(Clone, Copy)]
pub(crate) struct Packer<'a> {
    pub(crate) seal: Option<&'a Seal>,
    pub(crate) public_url: &'a str,
}

impl Packer<'_> {
    /// `expires` is in Unix seconds. A seal also binds the text to `purpose` and to the public URL.
    pub(crate) fn pack(self, purpose: &str, expires: u64, value: &impl Serialize) -> String {
        match self.seal {
            Some(seal) => seal.seal(&self.binding(purpose), &(expires, value)),
            None => {
                URL_SAFE_NO_PAD.encode(serde_json::to_vec(&(expires, value)).unwrap_or_default())
            }
        }
    }

    pub(crate) fn unpack<T: DeserializeOwned>(self, purpose: &str, text: &str) -> Option<T> {
        let (expires, value) = self.open(purpose, text)?;
        (unix_now() <= expires).then_some(value)
    }

    /// With the time at which it expires, which may have passed.
    pub(crate) fn open<T: DeserializeOwned>(self, purpose: &str, text: &str) -> Option<(u64, T)> {
        match self.seal {
            Some(seal) => seal.open(&self.binding(purpose), text),
            None => serde_json::from_slice(&URL_SAFE_NO_PAD.decode(text).ok()?).ok(),
        }
    }

    fn binding(self, purpose: &str) -> String {
        format!("{purpose} {}", self.public_url)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sealed_state_opens_only_in_time_for_its_purpose_and_its_server() {
        let seal = Seal::ephemeral();
        let sealed = Packer {
            seal: Some(&seal),
            public_url: "https://a.example",
        };
        let (plain, elsewhere) = (
            Packer {
                seal: None,
                ..sealed
            },
            Packer {
                public_url: "https://b.example",
                ..sealed
            },
        );
        for (case, text, expected) in [
            ("as sealed", sealed.pack("code", u64::MAX, &7), Some(7)),
            ("expired", sealed.pack("code", 1, &7), None),
            ("another purpose", sealed.pack("token", u64::MAX, &7), None),
            ("another server", elsewhere.pack("code", u64::MAX, &7), None),
            ("not sealed", plain.pack("code", u64::MAX, &7), None),
        ] {
            assert_eq!(sealed.unpack::<u8>("code", &text), expected, "{case}");
        }
    }
}
