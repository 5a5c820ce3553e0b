"""The two servers, started alike: default settings, the same appliance, the same CA, a log in a file."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from calls import SEARCHES, SMALL
from clients import Http, Stdio

import harness
from harness import Process, Simulators

VENDOR_PACKAGE = "@oneidentity/safeguard-mcp-linux-x64"
VENDOR_VERSION = "0.3.1"
TOOLS = harness.REPOSITORY / "target/tools"
# Both servers read it. Port 0 takes any free one.
LOOPBACK = {"ASPNETCORE_URLS": "http://127.0.0.1:0"}


@dataclass(frozen=True)
class Contender:
    binary: Path
    arguments: tuple[str, ...]
    simulators: Simulators
    env: dict[str, str]

    def stdio(self) -> Stdio:
        env = self.simulators.safeguard_env("admin") | self.env | LOOPBACK
        return Stdio([self.binary, *self.arguments], env, self.simulators.folder)

    @contextmanager
    def http(self, warm: bool = True, **env: str) -> Iterator[tuple[int, Http]]:
        """The server's process id and a client. A warm server has its catalog, and has seen the bearer."""
        env = self.simulators.safeguard_env() | self.env | env | LOOPBACK
        with Process([self.binary, *self.arguments, "--http"], env) as server:
            port = int(server.await_log(r"listening on:? http://127\.0\.0\.1:(\d+)\D")[1])
            with Http(port, self.simulators.safeguard.token()).initialize() as client:
                if warm:
                    client.call_until_right(SEARCHES[0])
                    client.call(SMALL)
                yield server.pid, client


def sallyport(simulators: Simulators, binary: Path = harness.BINARY) -> Contender:
    return Contender(binary, ("safeguard",), simulators, {})


def vendor(simulators: Simulators) -> Contender | None:
    """Installs it on first use. None, with a message, if that fails."""
    folder = TOOLS / "vendor"
    binary = folder / "node_modules" / VENDOR_PACKAGE / "safeguard-mcp"
    if not binary.exists():
        install = ["install", "--silent", "--ignore-scripts", "--prefix", folder, f"{VENDOR_PACKAGE}@{VENDOR_VERSION}"]
        try:
            subprocess.run([shutil.which("npm") or "npm", *install], check=True, timeout=120, stdout=sys.stderr)
        except (OSError, subprocess.SubprocessError) as error:
            print(f"The vendor's binary is skipped: npm (see `make tools`) did not install it. {error}\n")
            return None
    return Contender(binary, (), simulators, {"SSL_CERT_FILE": simulators.safeguard.ca_file})
