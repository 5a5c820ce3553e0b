"""Both products through Debian's tinyproxy."""

import re
import shutil

import pytest

from harness import BINARY, Process, finish, free_port

PROXY_PASSWORD = "proxy-s3cret"
WHO = ["call", "Execute", '{"method": "GET", "path": "/v4/Me"}']


class Proxy(Process):
    def __init__(self, folder, ports):
        program = shutil.which("tinyproxy")
        assert program, "install Debian's tinyproxy-bin"
        port = free_port()
        lines = [f"Port {port}", "Listen 127.0.0.1", "LogLevel Connect", f"BasicAuth agent {PROXY_PASSWORD}"]
        lines += [f"ConnectPort {allowed}" for allowed in ports]
        (folder / "proxy.conf").write_text("\n".join(lines) + "\n")
        super().__init__([program, "-d", "-c", folder / "proxy.conf"])
        self.await_port(port)
        self.url = f"http://agent:{PROXY_PASSWORD}@127.0.0.1:{port}"

    def requests(self):
        return set(re.findall(r"Request \(file descriptor \d+\): (\S+ \S+)", self.log()))


@pytest.fixture
def proxy(simulators, keep, tmp_path):
    ports = [appliance.host.split(":")[1] for appliance in (simulators.safeguard, simulators.safeline)]
    return keep(Proxy(tmp_path, ports))


def test_both_products_pass_the_proxy_which_sees_only_tunnels(simulators, proxy):
    env = {"SALLYPORT_PROXY": proxy.url, "SALLYPORT_LOG_LEVEL": "trace"}
    safeline = ["safeline", "--config", simulators.safeline_config()]
    for arguments, variables, expected in [
        (["safeguard", *WHO], simulators.safeguard_env("admin"), '"admin"'),
        (["safeguard", "doctor"], simulators.safeguard_env("admin"), "opens a tunnel"),
        ([*safeline, "call", "get_attack_events", '{"instance_id": "demo"}'], {}, '"nodes"'),
        ([*safeline, "doctor"], {}, "opens a tunnel"),
    ]:
        code, output = finish(arguments, variables | env)
        assert code == 0 and expected in output and PROXY_PASSWORD not in output, output
    assert proxy.requests() == {f"CONNECT {simulators.safeguard.host}", f"CONNECT {simulators.safeline.host}"}
    assert not any("proxy-authorization" in request["headers"] for request in simulators.safeguard.received())


def test_the_appliances_certificate_is_checked_inside_the_tunnel(simulators, proxy):
    env = {"SALLYPORT_PROXY": proxy.url, "SAFEGUARD_CA_FILE": simulators.safeline.ca_file}
    code, output = finish(["safeguard", *WHO], simulators.safeguard_env("admin") | env)
    assert code != 0 and "not trusted" in output, output
    assert proxy.requests() and not simulators.safeguard.received()


def test_a_proxy_that_fails_is_named_and_never_bypassed(simulators, proxy):
    for url, cause in [
        (proxy.url.replace(PROXY_PASSWORD, f"not-{PROXY_PASSWORD}"), "user and password"),
        (proxy.url.replace(f"agent:{PROXY_PASSWORD}@", ""), "wants a user and password"),
        (f"127.0.0.1:{free_port()}", "proxy cannot be reached"),
    ]:
        for command in (WHO, ["doctor"]):
            code, output = finish(["safeguard", *command], simulators.safeguard_env("admin") | {"SALLYPORT_PROXY": url})
            assert code != 0 and cause in output and PROXY_PASSWORD not in output, output
    assert not simulators.safeguard.received()


def test_the_usual_variables_count_only_under_the_vendors_name(simulators, proxy, tmp_path):
    env = simulators.safeguard_env("admin") | {"HTTPS_PROXY": proxy.url}
    code, output = finish(["safeguard", "doctor"], env)
    assert code == 0 and "HTTPS_PROXY is set, but not used" in output, output
    renamed = tmp_path / "safeguard-mcp"
    renamed.symlink_to(BINARY)
    assert finish(WHO, env | {"NO_PROXY": "other.test, 127.0.0.1"}, renamed)[0] == 0
    assert not proxy.requests()
    assert finish(WHO, env, renamed)[0] == 0
    assert proxy.requests() == {f"CONNECT {simulators.safeguard.host}"}
