//! The true cause of a failed handshake, in our own words: rustls's quote the address.

use rustls::{
    AlertDescription, CertificateError, Error, PeerIncompatible, pki_types::CertificateDer,
};
use x509_cert::{
    Certificate, Version,
    der::{Decode, asn1::UintRef, oid::ObjectIdentifier},
};

const RSA: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.1");
const RSA_PSS: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.10");
/// RSA with MD5, RSA with SHA-1, and ECDSA with SHA-1.
const BROKEN_HASHES: [ObjectIdentifier; 3] = [
    ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.4"),
    ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.5"),
    ObjectIdentifier::new_unwrap("1.2.840.10045.4.1"),
];
const MIN_RSA_BYTES: usize = 256;

pub(crate) const SHORT_KEY: &str = "the appliance's certificate has an RSA key of under 2,048 bits, which is too weak even for a pin. Give it a certificate with a longer key";
pub(crate) const HUNG_UP: &str = "the appliance closed the connection during the handshake, as Windows does when no cipher suite is shared. It must offer TLS 1.3, or TLS 1.2 with ECDHE and AES-GCM. CBC suites are not spoken";

pub(crate) fn of_handshake(error: &Error) -> &'static str {
    match error {
        Error::AlertReceived(
            AlertDescription::HandshakeFailure | AlertDescription::InsufficientSecurity,
        ) => {
            "the appliance shares no cipher suite or kind of key with Sallyport. Let it offer TLS 1.3, or TLS 1.2 with ECDHE and AES-GCM. CBC suites are not spoken, and its key must be RSA, P-256, P-384 or Ed25519"
        }
        Error::AlertReceived(AlertDescription::ProtocolVersion)
        | Error::PeerIncompatible(PeerIncompatible::ServerDoesNotSupportTls12Or13) => {
            "the appliance speaks only a version before TLS 1.2. Switch TLS 1.2 on there"
        }
        Error::InvalidMessage(_) => "this port does not speak TLS. Check the port",
        Error::InvalidCertificate(_) => {
            "the appliance did not prove that it holds its certificate's key. Check for a device in between that intercepts TLS"
        }
        _ => {
            "the appliance broke it off. Check that this port serves HTTPS, and asks for no client certificate"
        }
    }
}

/// `sent` came with the leaf, and `listed` are the operator's CAs.
pub(crate) fn of_certificate<'a>(
    error: &Error,
    leaf: &[u8],
    sent: &'a [CertificateDer<'a>],
    listed: &'a [CertificateDer<'a>],
) -> &'static str {
    use CertificateError::*;
    let parse = |der: &[u8]| Certificate::from_der(der).ok();
    let chain: Vec<_> = parse(leaf)
        .into_iter()
        .chain(sent.iter().filter_map(|der| parse(der)))
        .collect();
    let is_signed_with = |algorithms: &[ObjectIdentifier]| {
        chain
            .iter()
            .any(|link| algorithms.contains(&link.signature_algorithm().oid))
    };
    let signs_a_link = |issuer: &Certificate| {
        chain
            .iter()
            .any(|link| link.tbs_certificate().issuer() == issuer.tbs_certificate().subject())
    };
    let has_weak_issuer = || {
        sent.iter()
            .chain(listed)
            .any(|der| has_short_key(der) && parse(der).as_ref().is_some_and(signs_a_link))
    };
    let Error::InvalidCertificate(error) = error else {
        return "the certificate could not be checked";
    };
    match error {
        _ if chain
            .first()
            .is_some_and(|leaf| leaf.tbs_certificate().version() != Version::V3) =>
        {
            "the certificate is of X.509 version 1, which has no names to check, so it can only be pinned"
        }
        Expired | ExpiredContext { .. } => "the certificate has expired",
        NotValidYet | NotValidYetContext { .. } => "the certificate is not valid yet",
        NotValidForNameContext { presented, .. } if presented.is_empty() => {
            "the certificate lists no alternative name to match, so it can only be pinned"
        }
        NotValidForName | NotValidForNameContext { .. } => "the certificate is for another name",
        BadSignature if has_weak_issuer() => {
            "the certificate's issuer has an RSA key of under 2,048 bits, so it can only be pinned"
        }
        UnknownIssuer | BadSignature => "the certificate's issuer is not trusted",
        UnsupportedSignatureAlgorithmContext { .. }
        | UnsupportedSignatureAlgorithmForPublicKeyContext { .. } => {
            if is_signed_with(&[RSA_PSS]) {
                "the certificate is signed by RSA-PSS with a salt or key that cannot be checked. Pin it, or issue it again with a salt as long as the hash"
            } else if is_signed_with(&BROKEN_HASHES) {
                "the certificate is signed with SHA-1 or MD5. Pin it, or issue it again with SHA-256"
            } else {
                "the certificate is signed by an algorithm that cannot be checked. Pin it, or issue it again with SHA-256"
            }
        }
        _ => "the certificate is self-signed or not fit for a server",
    }
}

pub(crate) fn has_short_key(certificate: &[u8]) -> bool {
    let Ok(certificate) = Certificate::from_der(certificate) else {
        return false;
    };
    let key = certificate.tbs_certificate().subject_public_key_info();
    // An RSA key is its modulus and its exponent.
    let numbers = Vec::<UintRef<'_>>::from_der(key.subject_public_key.raw_bytes());
    key.algorithm.oid == RSA
        && numbers.is_ok_and(|numbers| {
            numbers
                .first()
                .is_some_and(|modulus| modulus.as_bytes().len() < MIN_RSA_BYTES)
        })
}
