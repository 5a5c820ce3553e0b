//! A throwaway certificate authority and server certificate. The keys never leave memory.

use std::sync::Arc;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose, PKCS_ECDSA_P256_SHA256,
};
use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;
use sha2::{Digest, Sha256};

use crate::tokens::random_hex;

pub struct Identity {
    pub config: Arc<ServerConfig>,
    pub ca_pem: String,
    pub leaf_sha256: String,
}

impl Identity {
    pub fn generate() -> anyhow::Result<Self> {
        let mut authority = CertificateParams::default();
        // Verifiers find an issuer by name, so two simulators must not share one.
        authority.distinguished_name.push(
            DnType::CommonName,
            format!("Sallyport simulator CA {}", random_hex(4)),
        );
        authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        authority.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let authority = CertifiedIssuer::self_signed(
            authority,
            KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?,
        )?;

        let mut leaf =
            CertificateParams::new(vec!["127.0.0.1".to_owned(), "localhost".to_owned()])?;
        leaf.distinguished_name
            .push(DnType::CommonName, "localhost");
        leaf.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // Python's strict verification insists on it.
        leaf.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?;
        let leaf = leaf.signed_by(&key, &authority)?;

        #[expect(
            deprecated,
            reason = "a simulator on loopback needs no post-quantum key exchange"
        )]
        let provider = rustls::crypto::ring::default_provider();
        let config = ServerConfig::builder_with_provider(Arc::new(provider))
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(
                vec![leaf.der().clone()],
                PrivatePkcs8KeyDer::from(key.serialize_der()).into(),
            )?;
        let leaf_sha256 = hex::encode(Sha256::digest(leaf.der()));
        Ok(Self {
            config: Arc::new(config),
            ca_pem: authority.pem(),
            leaf_sha256,
        })
    }
}
