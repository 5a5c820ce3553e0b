"""The simulators, the packed files, and deployments of them on each platform."""

import json

import platforms
import pytest
from caller import LEGACY, MODERN

import harness


@pytest.fixture(scope="session", params=platforms.NAMES)
def platform(request):
    return request.param


@pytest.fixture(params=[LEGACY, MODERN])
def era(request):
    return request.param


@pytest.fixture(scope="session")
def sites():
    """Two of each appliance, so that a test can see a request go to the wrong one."""
    with harness.Simulators() as first, harness.Simulators() as second:
        yield first, second


@pytest.fixture(autouse=True)
def forget(sites):
    """Each test starts with no request recorded and no fault pending."""
    for site in sites:
        for appliance in (site.safeguard, site.safeline):
            appliance.control("heal")
            appliance.control("clear")


@pytest.fixture
def vault(sites):
    return sites[0].safeguard


@pytest.fixture(scope="session")
def wafs(sites):
    return {"a": sites[0].safeline, "b": sites[1].safeline}


@pytest.fixture(scope="session")
def packed(sites, tmp_path_factory):
    build = platforms.released().copy_to(tmp_path_factory.mktemp("packed"))
    vault = sites[0].safeguard
    harness.run("edge", "pack", "--host", vault.host, "--ca-file", vault.ca_file, build.component, build.worker)
    return build


@pytest.fixture(scope="session")
def taken_over(tmp_path_factory):
    return platforms.taken_over(tmp_path_factory.mktemp("taken-over"))


@pytest.fixture(scope="session")
def deploy(platform, sites, tmp_path_factory):
    """`deploy(build, variables)` starts a server that trusts every simulator, or only `trusting`."""

    def start(build, variables, trusting=None, expects_traps=False):
        folder = tmp_path_factory.mktemp(platform)
        trusted = trusting or [appliance for site in sites for appliance in (site.safeguard, site.safeline)]
        ca_file = harness.write_private(folder / "ca.pem", "".join(appliance.ca_pem for appliance in trusted))
        return platforms.Deployment(build, variables, ca_file, folder, expects_traps).start(platform)

    return start


@pytest.fixture(scope="session")
def safeguard_variables(sites):
    return {"SAFEGUARD_HOST": sites[0].safeguard.host, "SALLYPORT_CREDENTIALS": "inline"}


@pytest.fixture(scope="session")
def client_auth(tmp_path_factory):
    """SafeLine's client token, and the file that holds its hash."""
    state_file = tmp_path_factory.mktemp("auth") / "auth.json"
    return harness.run("safeline", "auth", "init", "--state-file", state_file).split()[-1], state_file


@pytest.fixture(scope="session")
def client_token(client_auth):
    return client_auth[0]


@pytest.fixture(scope="session")
def safeline_variables(platform, wafs, client_auth):
    _, state_file = client_auth
    variables = {"SAFELINE_TOOLS": "get_attack_events,get_sites,search_logs,check_sites"}
    if platform == "native":
        variables["MCP_AUTH_STATE_FILE"] = str(state_file)
    else:
        variables["MCP_AUTH_TOKEN_SHA256"] = json.loads(state_file.read_text())["token_hash"]
    instances = []
    for name, waf in wafs.items():
        token_variable = f"SAFELINE_TOKEN_{name.upper()}"
        variables[token_variable] = waf.token()
        instances.append({"id": name, "base_url": waf.url, "token_variable": token_variable, "timeout": 10})
    return variables | {"SAFELINE_INSTANCES": json.dumps(instances)}
