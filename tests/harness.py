"""Starts the built binary and its simulated appliances for the Python tests and benchmarks.

Standard library only. Every child process gets a clean environment and a scratch folder, listens on loopback,
and is a context manager that ends it.
"""

import http.client
import itertools
import json
import os
import re
import socket
import ssl
import subprocess
import tempfile
import time
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
BINARY = Path(os.environ.get("SALLYPORT_TEST_BINARY") or REPOSITORY / "target/release/sallyport").resolve()
_SPECS = REPOSITORY.parent / "shared/data/safeguard-openapi"
# A real appliance's OpenAPI files, if they lie beside the checkout.
REAL_SPECS = _SPECS if _SPECS.is_dir() else None

CANARY = "canary-s3cret"  # Part of every secret and token of the simulators.
PASSWORD = "demo-password"  # Every simulated user's.
PATIENCE = 60  # Seconds after which a wait counts as a hang.

_ports_tried = itertools.count(os.getpid() % 200 * 100)


def free_port():
    """For a server that takes no port 0. It lies below the system's own range, so no connection takes it meanwhile."""
    for tried in itertools.islice(_ports_tried, 1000):
        port = 12_000 + tried % 20_000
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port
    raise OSError("no free port on loopback")


def eventually(what, probe):
    """Returns the first true value of `probe()`."""
    deadline = time.monotonic() + PATIENCE
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited in vain until {what}")
        time.sleep(0.02)
    return value


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def write_private(path, text):
    """Writes an owner-only file, as the binary demands of keys and tokens, and returns its path."""
    path.touch(mode=0o600)
    path.write_text(text)
    return str(path)


def run(*arguments):
    """The stdout of a sallyport command that must succeed, such as `keygen`."""
    return subprocess.run([BINARY, *arguments], env={}, stdout=subprocess.PIPE, text=True, check=True).stdout


def finish(arguments, env, binary=BINARY):
    """The exit code and whole output of a sallyport command that may fail."""
    with tempfile.TemporaryDirectory() as folder:
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        ended = subprocess.run(
            [binary, *arguments], check=False, env=env, cwd=folder, text=True, timeout=PATIENCE, **pipes
        )
    return ended.returncode, ended.stdout


class Process:
    """Any program, with `env` as its whole environment, and stdout and stderr in one log."""

    def __init__(self, command, env=None, cwd=None):
        self._scratch = tempfile.TemporaryDirectory(prefix="sallyport-")
        self.folder = Path(self._scratch.name)
        self._log = self.folder / "process.log"
        with self._log.open("ab") as log:
            self.child = subprocess.Popen(
                command, env=env or {}, cwd=cwd or self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self.pid = self.child.pid
        self.companions = []  # Other processes, which end with this one.

    def log(self):
        return self._log.read_text(errors="replace")

    def wait_until(self, what, probe):
        """Like `eventually`, but gives up when the program ends. A failure stops it and quotes its log."""
        try:
            eventually(what, lambda: probe() or self.child.poll() is not None)
            if value := probe():
                return value
            raise ChildProcessError(f"it ended with {self.child.returncode} before {what}")
        except OSError as error:
            error.add_note(self.log()[-4000:])
            self.close()
            raise

    def await_log(self, pattern):
        """The match of a regular expression in the log."""
        return self.wait_until(f"the log shows {pattern!r}", lambda: re.search(pattern, self.log()))

    def await_port(self, port):
        self.wait_until(f"port {port} listens", lambda: is_listening(port))

    def stop(self):
        """Sends SIGTERM and returns the exit code. The log stays readable."""
        self.child.terminate()
        try:
            return self.child.wait(10)
        except subprocess.TimeoutExpired:
            self.child.kill()
            return self.child.wait()

    def close(self):
        self.stop()
        self._scratch.cleanup()
        for companion in self.companions:
            companion.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class Server(Process):
    """The binary serving HTTP. `url` has no path."""

    def __init__(self, arguments, env):
        super().__init__([BINARY, *arguments], env)
        self.url, port = self.await_log(r"listening on (https?://127\.0\.0\.1:(\d+))/mcp").groups()
        self.port = int(port)
        self.mcp_url = f"{self.url}/mcp"


class Appliance:
    """One simulator. `host` is `127.0.0.1:port`, and `tls` a context that trusts only its CA."""

    def __init__(self, address, ca_file):
        self.host, self.cert_sha256, self.ca_pem = address["host"], address["cert_sha256"], address["ca_pem"]
        self.url = f"https://{self.host}"
        self.ca_file = write_private(ca_file, self.ca_pem)
        self.tls = ssl.create_default_context(cafile=self.ca_file)

    def request(self, method, path, body=None, token=None):
        """Returns the status, and the JSON of the reply or None."""
        headers = {"content-type": "application/json"} | ({"authorization": f"Bearer {token}"} if token else {})
        connection = http.client.HTTPSConnection(self.host, context=self.tls, timeout=PATIENCE)
        try:
            connection.request(method, path, None if body is None else json.dumps(body).encode(), headers)
            reply = connection.getresponse()
            return reply.status, json.loads(reply.read() or "null")
        finally:
            connection.close()

    def control(self, action, /, **fields):
        """The actions and their fields are listed in shells/demo/src/control.rs."""
        status, reply = self.request("POST", f"/control/{action}", fields)
        if status != 200:
            raise ValueError(reply)
        return reply

    def token(self, user="admin"):
        """A new Safeguard bearer, or SafeLine's one API token."""
        return self.control("token", user=user)["token"]

    def received(self):
        """`[{method, path, query, headers, body}]`, oldest first."""
        return self.control("received")


class Simulators(Process):
    """`sallyport demo serve`: the appliances `safeguard` and `safeline`. `specs` may be `REAL_SPECS`."""

    def __init__(self, specs=None):
        super().__init__([BINARY, "demo", "serve", *(["--specs", specs] if specs else [])])
        addresses = json.loads(self.await_log(r"(?m)^\{.*\}\n")[0])
        self.safeguard = Appliance(addresses["safeguard"], self.folder / "safeguard.pem")
        self.safeline = Appliance(addresses["safeline"], self.folder / "safeline.pem")

    def safeguard_env(self, user=None):
        """The variables that point the binary at the appliance; with `user`, also those of a stdio sign-in."""
        sign_in = {"SAFEGUARD_PROVIDER": "local", "SAFEGUARD_USER": user, "SAFEGUARD_PASSWORD": PASSWORD}
        appliance = {"SAFEGUARD_HOST": self.safeguard.host, "SAFEGUARD_CA_FILE": self.safeguard.ca_file}
        # A stdio server would otherwise keep its journal in the real user's home.
        state = {"XDG_STATE_HOME": str(self.folder / "state")}
        return appliance | (sign_in | state if user else {})

    def safeline_config(self, more=""):
        """Writes a config file with the one instance `demo`, followed by `more`, and returns its path."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        instance = {
            "id": "demo",
            "display_name": "Demo WAF",
            "base_url": self.safeline.url,
            "token_file": write_private(folder / "token", self.safeline.token()),
            "ca_file": self.safeline.ca_file,
        }
        server = {"name": "Test WAF", "version": "2.0.0", "host": "127.0.0.1", "port": free_port()}
        text = f"server: {json.dumps(server)}\nlogger: {{}}\ninstances: {json.dumps([instance])}\n{more}"
        return write_private(folder / "config.yaml", text)

    def serve_safeguard(self, env=None, port=0):
        """Starts `sallyport safeguard --http`."""
        arguments = ["safeguard", "--http", "--urls", f"http://127.0.0.1:{port}"]
        return Server(arguments, self.safeguard_env() | (env or {}))

    def serve_safeline(self, env=None, more=""):
        """Starts `sallyport safeline` over HTTP."""
        return Server(["safeline", "--config", self.safeline_config(more)], env)
