"""Old and unusual certificates, made and served by Debian's OpenSSL."""

import contextlib
import hashlib
import socket
import ssl
import subprocess
import threading

import pytest

from harness import Process, finish, free_port

OPENSSL = "/usr/bin/openssl"
P256 = "ec -pkeyopt ec_paramgen_curve:P-256"
SERVER_KEY_EXCHANGE = 12


@pytest.fixture
def issue(tmp_path):
    """Writes `ca.pem`, `leaf.pem` and `leaf.key`, and returns the variables that trust the CA, and those that pin."""

    def issue(ca_key=P256, leaf_key=P256, signing="-sha256", version=3):
        (tmp_path / "names").write_text("subjectAltName=IP:127.0.0.1\n")
        extensions = "-extfile names" if version == 3 else ""
        for command in [
            f"req -x509 -newkey {ca_key} -nodes -keyout ca.key -out ca.pem -subj /CN=CA -days 2",
            f"req -newkey {leaf_key} -nodes -keyout leaf.key -out leaf.csr -subj /CN=127.0.0.1",
            f"x509 -req -in leaf.csr -CA ca.pem -CAkey ca.key -out leaf.pem -days 2 {signing} {extensions}",
        ]:
            subprocess.run([OPENSSL, *command.split()], cwd=tmp_path, check=True, capture_output=True)
        pin = hashlib.sha256(ssl.PEM_cert_to_DER_cert((tmp_path / "leaf.pem").read_text())).hexdigest()
        return {"SAFEGUARD_CA_FILE": str(tmp_path / "ca.pem")}, {"SAFEGUARD_CERT_SHA256": pin}

    return issue


@pytest.fixture
def serve(tmp_path, keep):
    """Starts `openssl s_server` with the leaf, and returns its port."""

    def serve(options="-cipher DEFAULT"):
        port = free_port()
        command = f"s_server -www -accept 127.0.0.1:{port} {options} -cert leaf.pem -key leaf.key"
        keep(Process([OPENSSL, *command.split()], cwd=tmp_path)).await_log("ACCEPT")
        return port

    return serve


def tls_line(port, env):
    """What `doctor` says of TLS, and all that follows."""
    # s_server leaves a POST unanswered.
    _, output = finish(["safeguard", "--timeout-seconds", "2", "doctor"], env | {"SAFEGUARD_HOST": f"127.0.0.1:{port}"})
    lines = output.splitlines()
    first = next(number for number, line in enumerate(lines) if line.split()[1:2] in (["TLS"], ["TLS:"]))
    return "\n".join(lines[first:])


@contextlib.contextmanager
def spoiling_signature(port):
    """A relay that changes the last byte of a TLS 1.2 server's signature. Yields its own port."""

    def relay():
        with contextlib.suppress(OSError):
            while True:
                with listener.accept()[0] as client, socket.create_connection(("127.0.0.1", port)) as server:
                    server.sendall(client.recv(1 << 16))
                    records = server.makefile("rb")
                    # ServerHello, Certificate, ServerKeyExchange and ServerHelloDone.
                    for _ in range(4):
                        head = records.read(5)
                        body = bytearray(records.read(int.from_bytes(head[3:])))
                        body[-1] ^= body[0] == SERVER_KEY_EXCHANGE
                        client.sendall(head + body)
                    client.recv(1 << 16)
                    records.close()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay, daemon=True).start()
        yield listener.getsockname()[1]


@pytest.mark.parametrize("leaf_key", [P256, "rsa:2048"])
def test_a_version_1_certificate_can_be_pinned_and_must_still_sign(issue, serve, leaf_key):
    by_ca, by_pin = issue(leaf_key=leaf_key, version=1)
    for protocol in ("-tls1_3", "-tls1_2"):
        port = serve(protocol)
        assert tls_line(port, by_pin).startswith("ok")
        assert "X.509 version 1" in tls_line(port, by_ca)
    with spoiling_signature(port) as spoiled:
        assert "did not prove that it holds" in tls_line(spoiled, by_pin)


@pytest.mark.parametrize("curve", ["P-256", "P-384", "P-521"])
def test_an_ecdsa_ca_may_sign_with_sha_512(issue, serve, curve):
    authority = {"ca_key": P256.replace("P-256", curve), "signing": "-sha512"}
    by_ca, _ = issue(**authority)
    port = serve()
    assert tls_line(port, by_ca).startswith("ok")
    issue(**authority)
    assert "issuer is not trusted" in tls_line(port, by_ca), "another CA of the same name"


@pytest.mark.parametrize(
    ("certificate", "options", "cause"),
    [
        ({"leaf_key": "rsa:2048"}, "-tls1_2 -cipher ECDHE-RSA-AES256-SHA384", "CBC suites"),
        ({}, "-tls1_1 -cipher DEFAULT:@SECLEVEL=0", "before TLS 1.2"),
        ({"leaf_key": "rsa:1024"}, "-cipher DEFAULT:@SECLEVEL=0", "under 2,048 bits"),
        ({"ca_key": "rsa:1024"}, "-cipher DEFAULT:@SECLEVEL=0", "issuer has an RSA key of under 2,048"),
        ({"ca_key": "rsa:2048", "signing": "-sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:20"}, "", "RSA-PSS"),
        ({"ca_key": "rsa:2048", "signing": "-sha1"}, "-cipher DEFAULT:@SECLEVEL=0", "SHA-1"),
    ],
)
def test_a_failed_handshake_names_its_true_cause(issue, serve, certificate, options, cause):
    by_ca, _ = issue(**certificate)
    said = tls_line(serve(options), by_ca)
    assert said.startswith("FAIL") and cause in said, said
