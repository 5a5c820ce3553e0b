//! Signatures that appliances use, and that ring or webpki alone would turn down.

use p256::ecdsa::signature::hazmat::PrehashVerifier;
use rustls::{
    CertificateError, DigitallySignedStruct, Error,
    client::danger::HandshakeSignatureValid,
    crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key},
    pki_types::{AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm, alg_id},
};
use sha2::{Digest, Sha512};
use x509_cert::{
    Certificate,
    der::{Decode, Encode},
};

/// Windows' certificate authorities often pair any curve with SHA-512, which ring cannot check.
#[derive(Debug)]
enum EcdsaSha512 {
    P256,
    P384,
    P521,
}

/// ring's algorithms, and ours for the signatures in a chain.
pub(crate) fn chain_algorithms(
    ring: &WebPkiSupportedAlgorithms,
) -> Vec<&'static dyn SignatureVerificationAlgorithm> {
    let ours: [&dyn SignatureVerificationAlgorithm; 3] =
        [&EcdsaSha512::P256, &EcdsaSha512::P384, &EcdsaSha512::P521];
    [ring.all, &ours].concat()
}

impl SignatureVerificationAlgorithm for EcdsaSha512 {
    fn verify_signature(
        &self,
        public_key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        let digest = Sha512::digest(message);
        macro_rules! verify_on {
            ($curve:ident) => {
                $curve::ecdsa::VerifyingKey::from_sec1_bytes(public_key).and_then(|key| {
                    key.verify_prehash(&digest, &$curve::ecdsa::Signature::from_der(signature)?)
                })
            };
        }
        let verdict = match self {
            Self::P256 => verify_on!(p256),
            Self::P384 => verify_on!(p384),
            Self::P521 => verify_on!(p521),
        };
        verdict.map_err(|_| InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        match self {
            Self::P256 => alg_id::ECDSA_P256,
            Self::P384 => alg_id::ECDSA_P384,
            Self::P521 => alg_id::ECDSA_P521,
        }
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::ECDSA_SHA512
    }
}

/// The key of a certificate that webpki cannot read, such as one of X.509 version 1.
pub(crate) struct BareKey(Certificate);

impl BareKey {
    pub(crate) fn of(certificate: &[u8]) -> Result<Self, Error> {
        Certificate::from_der(certificate)
            .map(Self)
            .map_err(bad_encoding)
    }

    pub(crate) fn verify_tls13(
        &self,
        message: &[u8],
        signed: &DigitallySignedStruct,
        algorithms: &WebPkiSupportedAlgorithms,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = self
            .0
            .tbs_certificate()
            .subject_public_key_info()
            .to_der()
            .map_err(bad_encoding)?;
        verify_tls13_signature_with_raw_key(message, &key.into(), signed, algorithms)
    }

    pub(crate) fn verify_tls12(
        &self,
        message: &[u8],
        signed: &DigitallySignedStruct,
        algorithms: &WebPkiSupportedAlgorithms,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = self.0.tbs_certificate().subject_public_key_info();
        let kind = key.algorithm.to_der().map_err(bad_encoding)?;
        let for_scheme = algorithms
            .mapping
            .iter()
            .filter(|(scheme, _)| *scheme == signed.scheme)
            .flat_map(|(_, algorithms)| *algorithms);
        // rustls names a kind of key without the two bytes that open its DER sequence.
        let mut for_key = for_scheme
            .filter(|algorithm| kind.get(2..) == Some(algorithm.public_key_alg_id().as_ref()));
        let is_valid = for_key.any(|algorithm| {
            algorithm
                .verify_signature(
                    key.subject_public_key.raw_bytes(),
                    message,
                    signed.signature(),
                )
                .is_ok()
        });
        is_valid
            .then(HandshakeSignatureValid::assertion)
            .ok_or(CertificateError::BadSignature.into())
    }
}

fn bad_encoding(_: x509_cert::der::Error) -> Error {
    CertificateError::BadEncoding.into()
}
