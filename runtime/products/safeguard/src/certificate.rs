//! Tells a public certificate from data that could also hold a private key, such as a PFX file.

use base64::{Engine, engine::general_purpose::STANDARD};
use x509_cert::{Certificate, der::Decode};

const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
const END: &str = "-----END CERTIFICATE-----";

/// Whether the text is certificates and nothing else: DER in base64, PEM, or PEM in base64.
pub(crate) fn is_public(text: &str) -> bool {
    let is_certificate = |der: &[u8]| Certificate::from_der(der).is_ok();
    let is_pem = |pem: &str| {
        let mut blocks = pem.trim().split_terminator(END).peekable();
        let der_of = |block: &str| decode(block.trim().strip_prefix(BEGIN)?);
        blocks.peek().is_some()
            && blocks.all(|block| der_of(block).is_some_and(|der| is_certificate(&der)))
    };
    match decode(text) {
        Some(bytes) => is_certificate(&bytes) || str::from_utf8(&bytes).is_ok_and(is_pem),
        None => is_pem(text),
    }
}

fn decode(base64: &str) -> Option<Vec<u8>> {
    STANDARD
        .decode(base64.replace(char::is_whitespace, ""))
        .ok()
}
