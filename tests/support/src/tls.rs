//! A throwaway certificate for a listener, and one HTTPS exchange at a time.

use std::{
    io::{Read, Write},
    net::TcpStream,
    sync::Arc,
};

use rustls::{
    ClientConfig, ClientConnection, RootCertStore, StreamOwned,
    pki_types::{CertificateDer, pem::PemObject},
};

use crate::{PATIENCE, Program};

/// Writes `tls.crt` and `tls.key`, for 127.0.0.1, in the program's folder. Returns the certificate.
pub fn write_identity(program: &Program) -> String {
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
    let certificate = rcgen::CertificateParams::new(vec!["127.0.0.1".to_owned()])
        .unwrap()
        .self_signed(&key)
        .unwrap();
    program.write("tls.key", key.serialize_pem());
    program.write("tls.crt", certificate.pem());
    certificate.pem()
}

/// The whole response, head included, from a server on 127.0.0.1 that `ca_pem` vouches for.
#[expect(deprecated, reason = "ring is the provider that the product builds")]
pub fn exchange(
    method: &str,
    url: &str,
    ca_pem: &str,
    headers: &[(&str, &str)],
    body: &str,
) -> String {
    let rest = url.strip_prefix("https://").expect("an https URL");
    let (address, target) = rest.split_at(rest.find('/').unwrap());
    let mut roots = RootCertStore::empty();
    roots
        .add(CertificateDer::from_pem_slice(ca_pem.as_bytes()).unwrap())
        .unwrap();
    let config =
        ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let config = config
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots);
    let client = ClientConnection::new(
        Arc::new(config.with_no_client_auth()),
        "127.0.0.1".try_into().unwrap(),
    );
    let socket = TcpStream::connect(address).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let mut stream = StreamOwned::new(client.unwrap(), socket);

    let mut request =
        format!("{method} {target} HTTP/1.1\r\nhost: {address}\r\nconnection: close\r\n");
    request.extend(
        headers
            .iter()
            .map(|(name, value)| format!("{name}: {value}\r\n")),
    );
    request += &format!("content-length: {}\r\n\r\n{body}", body.len());
    stream.write_all(request.as_bytes()).unwrap();
    let mut response = Vec::new();
    // A server may close without TLS's closing alert.
    let _ = stream.read_to_end(&mut response);
    String::from_utf8(response).unwrap()
}

/// Submits an encoded form, and returns where the response sends the browser.
pub fn submit_form(url: &str, ca_pem: &str, form: &str) -> String {
    let response = exchange(
        "POST",
        url,
        ca_pem,
        &[("content-type", "application/x-www-form-urlencoded")],
        form,
    );
    let location = response
        .lines()
        .find_map(|line| line.strip_prefix("location: "));
    location
        .unwrap_or_else(|| panic!("no redirect: {response}"))
        .to_owned()
}
