"""Each test gets appliances and a browser profile of its own."""

import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

import harness
from harness import PATIENCE, REAL_SPECS, Simulators


@pytest.fixture(scope="session", autouse=True)
def no_public_roots(tmp_path_factory):
    """No test needs them, and each HTTP client would spend a tenth of a second on loading them."""
    with Simulators() as simulators, pytest.MonkeyPatch.context() as patch:
        roots = shutil.copy(simulators.safeguard.ca_file, tmp_path_factory.mktemp("roots"))
        patch.setenv("SSL_CERT_FILE", str(roots))
        yield


@pytest.fixture
def keep():
    """Enters a context manager, and leaves it when the test ends."""
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def simulators(keep):
    return keep(Simulators(REAL_SPECS))


@pytest.fixture
def vault(simulators):
    return simulators.safeguard


@pytest.fixture
def shared_key(tmp_path):
    return {"SALLYPORT_SEAL_KEY_FILE": harness.write_private(tmp_path / "seal.key", harness.run("keygen"))}


@pytest.fixture(params=["key file", "own key"])
def token_mode(request, shared_key):
    """The variables for each source of the key that seals access tokens."""
    return shared_key if request.param == "key file" else {}


@pytest.fixture(scope="session")
def chromium():
    program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    assert program, "Chromium is missing: install Debian's chromium-headless-shell"
    expect.set_options(timeout=PATIENCE * 1000)
    loopback_only = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[loopback_only, "--no-proxy-server"])


@pytest.fixture
def new_page(chromium, keep):
    """Opens a page that shares no cookie with any other."""

    def new_page(**options):
        # Chromium takes no CA file, and the simulator's authority is new at each start.
        context = keep(chromium.new_context(ignore_https_errors=True, **options))
        context.set_default_timeout(PATIENCE * 1000)
        return context.new_page()

    return new_page


@pytest.fixture
def page(new_page):
    return new_page()
