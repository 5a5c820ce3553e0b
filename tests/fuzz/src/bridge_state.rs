//! State that the OAuth bridge leaves with a client comes back unchanged or not at all, and codes go nowhere else.

use std::sync::LazyLock;

use sallyport_gate::Seal;
use serde_json::Value;

use crate::{packed::Packer, redirects::Redirects};

const LISTED: &str = "https://app.test/done";
const NOW: u64 = 1_000;

static SEAL: LazyLock<Seal> = LazyLock::new(Seal::ephemeral);

pub fn unix_now() -> u64 {
    NOW
}

pub fn check(text: &str) {
    let sealed = Packer {
        seal: Some(&*SEAL),
        public_url: "https://bridge.test",
    };
    let plain = Packer {
        seal: None,
        ..sealed
    };
    assert_eq!(
        sealed.unpack::<Value>("code", text),
        None,
        "forged state was accepted"
    );
    if let Some(state) = plain.unpack::<Value>("code", text) {
        assert_eq!(
            plain.unpack::<Value>("code", &plain.pack("code", NOW, &state)),
            Some(state)
        );
    }
    for packer in [sealed, plain] {
        assert_eq!(
            packer
                .unpack::<String>("code", &packer.pack("code", NOW, &text))
                .as_deref(),
            Some(text)
        );
        assert_eq!(
            packer.unpack::<String>("code", &packer.pack("code", NOW - 1, &text)),
            None,
            "it has expired"
        );
    }
    let state = sealed.pack("code", NOW, &7);
    assert_eq!(
        sealed.unpack::<u8>(text, &state).is_some(),
        text == "code",
        "it was sealed for another purpose"
    );
    assert_eq!(
        sealed
            .unpack::<u8>("code", &format!("{state}{text}"))
            .is_some(),
        text.is_empty(),
        "it was altered"
    );

    if let Ok(url) = Redirects::new(&[LISTED.to_owned()]).admit(text) {
        // Read from the text that the browser gets, not from the parser's own view of it.
        let authority = url.as_str().split('/').nth(2).expect("an authority");
        let host = authority
            .rsplit_once(':')
            .filter(|_| !authority.ends_with(']'))
            .map_or(authority, |(host, _)| host);
        let is_loopback = host
            .trim_matches(['[', ']'])
            .parse()
            .is_ok_and(|ip: std::net::IpAddr| ip.is_loopback());
        assert!(
            url.as_str() == LISTED || host == "localhost" || is_loopback,
            "a code would go to {url}"
        );
    }
}
