//! Whom to believe at the other end of a connection.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};

use anyhow::{Result, ensure};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, OtherError, RootCertStore,
    SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature},
    pki_types::{CertificateDer, ServerName, SignatureVerificationAlgorithm, UnixTime},
    server::ParsedCertificate,
};
use sha2::{Digest, Sha256};
use x509_cert::{Certificate, der::Decode};

use crate::{
    ca_file::read_certificates,
    diagnosis,
    signatures::{BareKey, chain_algorithms},
};

/// The operator's TLS settings for one appliance. A pin, when set, is the only check.
#[derive(Clone, Default)]
pub struct Trust {
    pub ca_file: Option<PathBuf>,
    /// The CA file replaces the system's roots instead of adding to them.
    pub ca_file_only: bool,
    pub cert_sha256: Option<String>,
    pub skip_verification: bool,
    /// The name to ask for and check, if not the one in the address.
    pub server_name: Option<String>,
}

/// A certificate that was turned down. It holds no address.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{check}. Its SHA-256 fingerprint is {fingerprint}")]
pub struct Distrusted {
    check: &'static str,
    pub fingerprint: String,
}

/// A certificate that no setting can make usable.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Unusable(pub &'static str);

/// Reading the whole store takes longer than the rest of the start, so it waits until nothing else vouches.
static SYSTEM_ROOTS: LazyLock<RootCertStore> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    // `SSL_CERT_FILE` makes that call skip the system's own folders.
    if std::env::var_os("SSL_CERT_FILE").is_some() {
        for folder in openssl_probe::candidate_cert_dirs() {
            roots.add_parsable_certificates(
                rustls_native_certs::load_certs_from_paths(None, Some(folder)).certs,
            );
        }
    }
    roots
});

impl Trust {
    pub(crate) fn client_config(&self) -> Result<ClientConfig> {
        let mut listed = self
            .ca_file
            .as_deref()
            .map(read_certificates)
            .transpose()?
            .unwrap_or_default();
        let with_system = !(self.ca_file_only && self.ca_file.is_some());
        if let Some(path) =
            std::env::var_os("SSL_CERT_FILE").filter(|path| with_system && !path.is_empty())
        {
            let found = read_certificates(Path::new(&path));
            listed.extend(
                found
                    .inspect_err(|error| tracing::warn!("SSL_CERT_FILE is not used: {error:#}"))
                    .unwrap_or_default(),
            );
        }
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(listed.iter().cloned());
        let provider = crypto_provider();
        let verifier = Verifier {
            pin: self
                .cert_sha256
                .as_deref()
                .map(parse_fingerprint)
                .transpose()?,
            skip: self.skip_verification,
            listed,
            roots,
            with_system,
            chain_algorithms: chain_algorithms(&provider.signature_verification_algorithms),
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()?;
        Ok(builder
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth())
    }
}

#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but is smaller and quicker to start than aws-lc"
)]
pub fn crypto_provider() -> rustls::crypto::CryptoProvider {
    ring::default_provider()
}

/// Takes the digits as browsers and `openssl x509 -fingerprint` show them.
pub fn parse_fingerprint(typed: &str) -> Result<String> {
    let digits = typed
        .rsplit('=')
        .next()
        .unwrap_or_default()
        .to_ascii_lowercase();
    let digits = digits
        .trim()
        .trim_start_matches("sha256:")
        .replace([':', ' '], "");
    ensure!(
        digits.len() == 64 && digits.bytes().all(|digit| digit.is_ascii_hexdigit()),
        "the certificate pin is not a SHA-256 fingerprint: it needs 64 hex digits, with or without colons"
    );
    Ok(digits)
}

#[derive(Debug)]
struct Verifier {
    pin: Option<String>,
    skip: bool,
    listed: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    with_system: bool,
    chain_algorithms: Vec<&'static dyn SignatureVerificationAlgorithm>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    fn check_chain(
        &self,
        leaf: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        now: UnixTime,
    ) -> Result<(), Error> {
        let parsed = ParsedCertificate::try_from(leaf)?;
        let signed_by = |roots| {
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                roots,
                chain,
                now,
                &self.chain_algorithms,
            )
        };
        match signed_by(&self.roots) {
            // A factory certificate signs itself and may be flagged as a CA, which webpki refuses in a leaf.
            Err(Error::InvalidCertificate(CertificateError::Other(_)))
                if self.listed.contains(leaf) =>
            {
                Ok(())
            }
            Err(Error::InvalidCertificate(CertificateError::UnknownIssuer)) if self.with_system => {
                signed_by(&SYSTEM_ROOTS)
            }
            verdict => verdict,
        }?;
        match verify_server_name(&parsed, name) {
            // Factory certificates often have a common name only. That is enough for one that the operator listed itself.
            Err(Error::InvalidCertificate(CertificateError::NotValidForNameContext {
                presented,
                ..
            })) if presented.is_empty()
                && self.listed.contains(leaf)
                && has_common_name(leaf, &name.to_str()) =>
            {
                Ok(())
            }
            verdict => verdict,
        }
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if diagnosis::has_short_key(leaf) {
            return Err(Error::Other(OtherError(Arc::new(Unusable(
                diagnosis::SHORT_KEY,
            )))));
        }
        let fingerprint = hex::encode(Sha256::digest(leaf));
        let failed_check = match &self.pin {
            Some(pin) => (*pin != fingerprint).then_some("the certificate is not the pinned one"),
            None if self.skip => None,
            None => self
                .check_chain(leaf, chain, name, now)
                .err()
                .map(|error| diagnosis::of_certificate(&error, leaf, chain, &self.listed)),
        };
        match failed_check {
            None => Ok(ServerCertVerified::assertion()),
            Some(check) => Err(Error::Other(OtherError(Arc::new(Distrusted {
                check,
                fingerprint,
            })))),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match ParsedCertificate::try_from(leaf) {
            Ok(_) => verify_tls12_signature(message, leaf, signed, &self.algorithms),
            Err(_) => BareKey::of(leaf)?.verify_tls12(message, signed, &self.algorithms),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match ParsedCertificate::try_from(leaf) {
            Ok(_) => verify_tls13_signature(message, leaf, signed, &self.algorithms),
            Err(_) => BareKey::of(leaf)?.verify_tls13(message, signed, &self.algorithms),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn has_common_name(certificate: &[u8], name: &str) -> bool {
    let Ok(certificate) = Certificate::from_der(certificate) else {
        return false;
    };
    let common_name = certificate.tbs_certificate().subject().common_name();
    common_name
        .ok()
        .flatten()
        .is_some_and(|own| own.value().eq_ignore_ascii_case(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fingerprint_is_taken_as_tools_print_it() {
        let plain = "ab".repeat(32);
        for typed in [
            plain.clone(),
            format!("sha256 Fingerprint={}", ["AB"; 32].join(":")),
            format!(" SHA256:{plain}\n"),
        ] {
            assert_eq!(parse_fingerprint(&typed).unwrap(), plain);
        }
        assert!(
            parse_fingerprint(&"ab".repeat(20)).is_err(),
            "a SHA-1 thumbprint is no pin"
        );
    }
}
