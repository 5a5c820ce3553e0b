"""Starts one deployment on one platform, as docs/edge.md tells an operator to.

A deployment is described by the edge's variables. `native` turns them into the binary's own files and flags.
"""

import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from neighbour import Neighbour

from harness import BINARY, REPOSITORY, Process, free_port, write_private

NODE_TOOLS = REPOSITORY / "shells/edge/node_modules/.bin"
WASMTIME = os.environ.get("WASMTIME")
NAMES = ["wasmtime"] if WASMTIME else ["native", "jco", "workerd"]
# Set on every platform and meant for no part of Sallyport.
PLATFORM_SECRET = {"DEPLOY_KEY": "platform-s3cret"}


@dataclass
class Build:
    """One set of tool components, in the form that each platform runs."""

    binary: Path
    component: Path
    worker: Path

    def copy_to(self, folder):
        """`sallyport edge pack` rewrites its files."""
        component = Path(shutil.copy(self.component, folder))
        return Build(self.binary, component, shutil.copytree(self.worker, folder / "worker"))


def built(variable, default):
    path = Path(os.environ.get(f"SALLYPORT_TEST_{variable}") or REPOSITORY / default).resolve()
    if not path.exists():
        raise FileNotFoundError(f"{path} is missing; run `make edge`, or set SALLYPORT_TEST_{variable}")
    return path


def released():
    return Build(
        BINARY, built("COMPONENT", "target/packed/sallyport-edge.wasm"), built("WORKER", "target/packed/worker")
    )


def taken_over(folder):
    """With tests/misbehaving in place of the tools."""
    component = built("TAKEN_OVER_COMPONENT", "target/edge/taken-over.wasm")
    script = REPOSITORY / "shells/edge/worker/build.mjs"
    subprocess.run(["node", script, "--component", component, "--out", folder], check=True)
    return Build(built("TAKEN_OVER_BINARY", "target/debug/sallyport-taken-over"), component, folder)


@dataclass
class Deployment:
    """Each platform's method returns the command and its whole environment."""

    build: Build
    variables: dict[str, str]
    ca_file: str
    folder: Path
    expects_traps: bool
    port: int = field(default_factory=free_port)
    neighbours: list[Neighbour] = field(default_factory=list)

    def start(self, platform):
        """Returns the listening process, with its `port`."""
        command, env = getattr(self, platform)()
        process = Process(command, env | PLATFORM_SECRET)
        process.companions = self.neighbours
        process.await_port(self.port)
        process.port = self.port
        return process

    def native(self):
        env = dict(self.variables)
        if "SAFEGUARD_HOST" in env:
            if rules := env.pop("SALLYPORT_POLICY", None):
                env["SALLYPORT_POLICY_FILE"] = write_private(self.folder / "policy", rules)
            # Natively a key would also turn raw bearers away, and confirmation needs none.
            env.pop("SALLYPORT_SEAL_KEY", None)
            command = [self.build.binary, "safeguard", "--http", "--urls", f"http://127.0.0.1:{self.port}"]
            return command, env | {"SAFEGUARD_CA_FILE": self.ca_file}
        instances = json.loads(env.pop("SAFELINE_INSTANCES"))
        for instance in instances:
            token = env.pop(instance.pop("token_variable"))
            instance |= {"token_file": write_private(self.folder / instance["id"], token), "ca_file": self.ca_file}
        config = {
            "server": {"name": "sallyport", "version": "0", "host": "127.0.0.1", "port": self.port},
            "logger": {"console": True},
            "instances": instances,
            "tools": env.pop("SAFELINE_TOOLS").split(","),
        }
        config_file = write_private(self.folder / "config.yaml", json.dumps(config))
        return [self.build.binary, "safeline", "--config", config_file], env | {"MCP_AUTH_ENABLED": "true"}

    def jco(self):
        # jco does not pass SIGTERM on to the server that it starts; `timeout` signals them both.
        command = ["timeout", "1h", NODE_TOOLS / "jco", "serve", self.build.component]
        command += ["--host", "127.0.0.1", "--port", str(self.port), "--jco-dir", self.folder / "transpiled"]
        # Only a worker survives a trap, but it compiles the component again for each request.
        command += ["--isolate-requests", "worker" if self.expects_traps else "instance"]
        command += ["--isolate-worker-pool-size", "1"]
        return command, self.variables | {"NODE_EXTRA_CA_CERTS": self.ca_file, "PATH": os.environ["PATH"]}

    def workerd(self):
        """With the shipped config.capnp, changed where its comments say."""
        worker = shutil.copytree(self.build.worker, self.folder / "worker")
        shutil.copy(self.ca_file, worker / "ca.pem")
        config = (worker / "config.capnp").read_text()
        unbound = [name for name in self.variables | PLATFORM_SECRET if f'"{name}"' not in config]
        bindings = "".join(f'(name = "{name}", fromEnvironment = "{name}"),' for name in unbound)
        for sample, ours in {
            '["public", "private"]': '["127.0.0.1/32"]',
            "# For a private CA: ": "",
            "127.0.0.1:8080": f"127.0.0.1:{self.port}",
            "bindings = [": f"bindings = [{bindings}",
        }.items():
            assert sample in config
            config = config.replace(sample, ours)
        (worker / "config.capnp").write_text(config)
        return [NODE_TOOLS / "workerd", "serve", worker / "config.capnp"], self.variables | {"PATH": os.environ["PATH"]}

    def wasmtime(self):
        passed = [f"--env={name}" for name in self.variables | PLATFORM_SECRET]
        command = [WASMTIME, "serve", "-Scli", "--addr", f"127.0.0.1:{self.port}", *passed, self.build.component]
        # Deployments share a home, and so Wasmtime's cache of compiled code.
        return command, self.through_neighbours() | {"HOME": str(self.folder.parent)}

    def through_neighbours(self):
        """The variables, with a neighbour's address for each simulator's."""

        def neighbour(address):
            self.neighbours.append(Neighbour(address[1], self.ca_file))
            return self.neighbours[-1].url

        addresses = re.compile(r"(?:^|https://)(127\.0\.0\.1:\d+)")
        return {name: addresses.sub(neighbour, value) for name, value in self.variables.items()}
