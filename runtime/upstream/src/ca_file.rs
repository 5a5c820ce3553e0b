//! A file of CA certificates, as people put one together.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use rustls::pki_types::{CertificateDer, pem::PemObject};

const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
const END: &str = "-----END CERTIFICATE-----";

/// Finds each certificate wherever it starts: joined files leave byte order marks and missing line breaks inside.
pub(crate) fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let shown = path.display();
    let bytes = std::fs::read(path).with_context(|| format!("cannot read the CA file {shown}"))?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let mut certificates = Vec::new();
    let mut parts = text.split(BEGIN);
    let mut before = parts.next().unwrap_or_default();
    for (part, number) in parts.zip(1..) {
        let line_start = std::mem::replace(&mut before, part)
            .rsplit('\n')
            .next()
            .unwrap_or_default();
        if line_start.trim_start().starts_with('#') {
            continue;
        }
        certificates.push(decode(part).with_context(|| {
            format!("certificate {number} of {shown} is cut short or damaged; export it again")
        })?);
    }
    ensure!(
        !certificates.is_empty(),
        "{shown} holds no readable certificate; export it as PEM (Base-64 text)"
    );
    Ok(certificates)
}

fn decode(after_begin: &str) -> Option<CertificateDer<'static>> {
    let base64: String = after_begin.split_once(END)?.0.split_whitespace().collect();
    CertificateDer::from_pem_slice(format!("{BEGIN}\n{base64}\n{END}\n").as_bytes()).ok()
}
