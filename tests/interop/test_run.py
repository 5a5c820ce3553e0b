"""`Safeguard_Run` against real OpenSSH and PostgreSQL, with the simulator as the vault."""

import json

import pytest
from agent import ERAS, MODERN, accept, connect, data, stdio, text
from servers import ACCOUNT, OpenSsh, PostgreSql, keygen

from harness import CANARY, write_private

PASSWORD = f"{CANARY} 'ü\"&+"
COMMANDS = """
commands:
  - {name: disk, assets: ["web-*"], ssh: "df -h {path}"}
  - {name: probe, assets: ["web-*"], ssh: "tty; cat; echo agent=$SSH_AUTH_SOCK; cat notes; cat notes >&2; exit 4"}
  - {name: slow, assets: ["web-*"], ssh: "echo begun; sleep 5", timeout_seconds: 2}
  - {name: shell, assets: ["web-*"], free_text: true}
  - name: sessions
    assets: ["web-*"]
    exec: [psql, -h, "{address}", -p, "{port}", -U, "{account}", postgres, -c, "select usename from pg_stat_activity"]
    secret_env: PGPASSWORD
"""


@pytest.fixture
def sshd(keep, tmp_path):
    return keep(OpenSsh(tmp_path, PASSWORD))


@pytest.fixture
def start(keep, simulators, tmp_path):
    def start(era=MODERN, answer=None):
        commands = write_private(tmp_path / "commands.yaml", COMMANDS)
        env = simulators.safeguard_env("admin") | {"SALLYPORT_COMMANDS_FILE": commands, "PATH": "/usr/bin:/bin"}
        return keep(connect(stdio(["safeguard"], env, tmp_path), era, answer=answer))

    return start


def request(vault, agent, port, host_key, kind="Password", secret=PASSWORD):
    """Points web-01 at loopback, opens a request for it, and returns a function that runs a command."""
    assets = vault.control("rows", collection="Assets")
    assets[0]["NetworkAddress"], assets[0]["SshHostKey"] = "127.0.0.1", {"SshHostKey": host_key}
    assets[0]["SessionAccessProperties"] = {"SshSessionPort": port}
    vault.control("seed", collection="Assets", rows=assets)
    request_id = agent.open_request(kind)
    [opened] = vault.control("rows", collection="AccessRequests")
    vault.control("seed", collection="AccessRequests", rows=[opened | {"AccountName": ACCOUNT}])
    reply = {"status": 200, "headers": {"content-type": "application/json"}, "body": json.dumps(secret)}
    vault.control("inject", path="/CheckOut", kind="reply", times=10, **reply)

    def run(command, **values):
        result = agent.attempt(
            "Safeguard_Run", accessRequestId=request_id, command=command, arguments=json.dumps(values)
        )
        assert CANARY not in result.model_dump_json()
        return result

    return run


def checkouts(vault):
    return sum("CheckOut" in received["path"] for received in vault.received())


@pytest.mark.parametrize(("kind", "is_bare"), [("ed25519", False), ("ecdsa", True), ("rsa", False)])
def test_a_password_signs_in_under_whichever_host_key_is_stored(vault, sshd, start, kind, is_bare):
    line = sshd.host_keys[kind]
    result = request(vault, start(), sshd.port, line.split()[1] if is_bare else line)("disk", path="/")
    assert not result.is_error and "Mounted on" in data(result)["stdout"], text(result)
    assert f"Accepted password for {ACCOUNT}" in sshd.log()


def test_a_server_that_only_prompts_for_the_password_gets_it(vault, keep, tmp_path, start):
    sshd = keep(OpenSsh(tmp_path, PASSWORD, only_prompts=True))
    request(vault, start(), sshd.port, sshd.host_keys["ed25519"])("disk", path="/")
    assert f"Accepted keyboard-interactive/pam for {ACCOUNT}" in sshd.log()


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa", "rsa", "rsa -m PEM", "rsa -m PKCS8"])
def test_an_encrypted_key_signs_in(vault, sshd, start, tmp_path, kind):
    sshd.authorized_keys.write_text(keygen(tmp_path / "id", *kind.split(), "-a", "1", passphrase=CANARY))
    secret = {"PrivateKey": (tmp_path / "id").read_text(), "Passphrase": CANARY}
    result = request(vault, start(), sshd.port, sshd.host_keys["ed25519"], "SshKey", secret)("disk", path="/")
    assert not result.is_error, text(result)
    assert f"Accepted publickey for {ACCOUNT}" in sshd.log()


def test_with_a_wrong_host_key_nothing_is_checked_out_and_nobody_signs_in(vault, sshd, start, tmp_path):
    result = request(vault, start(), sshd.port, keygen(tmp_path / "other", "ed25519"))("disk", path="/")
    assert "does not have the host key" in text(result)
    sshd.await_log(r"(closed|reset|Disconnected).*preauth")
    assert checkouts(vault) == 0 and ACCOUNT not in sshd.log()


def test_with_no_host_key_nothing_connects(vault, sshd, start):
    assert "no SSH host key" in text(request(vault, start(), sshd.port, None)("disk", path="/"))
    assert checkouts(vault) == 0 and "Connection from" not in sshd.log()


def test_a_wrong_password_is_tried_once(vault, sshd, start):
    result = request(vault, start(), sshd.port, sshd.host_keys["ed25519"], secret="stale")("disk", path="/")
    assert "rejected the credential" in text(result)
    assert sshd.log().count("Failed password") == 1


def test_there_is_no_terminal_stdin_or_agent_and_the_output_is_masked(vault, sshd, start, tmp_path):
    (tmp_path / "notes").write_text(f"{PASSWORD} {json.dumps(PASSWORD)}")
    run = request(vault, start(), sshd.port, sshd.host_keys["ed25519"])
    masked = '[masked by Sallyport] "[masked by Sallyport]"'
    assert data(run("probe")) == {"exitStatus": 4, "stdout": f"not a tty\nagent=\n{masked}", "stderr": masked}
    ended = data(run("slow"))
    assert (ended["ended"], ended["stdout"]) == ("time_limit", "begun\n")


@pytest.mark.parametrize("era", ERAS)
def test_a_person_confirms_each_free_line(vault, sshd, start, era):
    agent = start(era, accept(confirm=True))
    run = request(vault, agent, sshd.port, sshd.host_keys["ed25519"])
    assert [data(run("shell", line="echo a | tr a b"))["stdout"] for _ in range(2)] == ["b\n"] * 2
    assert len(agent.questions) == 2
    for part in ("echo a | tr a b", ACCOUNT, f"127.0.0.1, port {sshd.port}", "SHA256:"):
        assert part in agent.questions[0].message
    assert "one line" in text(run("shell", line="true\nrm notes"))
    assert checkouts(vault) == 2


def test_psql_gets_the_password_in_its_variable(vault, keep, start):
    database = keep(PostgreSql(PASSWORD))
    result = request(vault, start(), 22, None)("sessions", port=database.port)
    assert not result.is_error and ACCOUNT in data(result)["stdout"], text(result)
