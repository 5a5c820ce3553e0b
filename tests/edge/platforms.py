"""Starts one deployment on one platform, as docs/edge.md tells an operator to.

A deployment is described by the edge's variables. `native` turns them into the binary's own files and flags.
"""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness import BINARY, REPOSITORY, Process, free_port, write_private

NODE_TOOLS = REPOSITORY / "shells/edge/node_modules/.bin"
WASMTIME = os.environ.get("WASMTIME")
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
    return Build(BINARY, built("COMPONENT", "dist/sallyport-edge.wasm"), built("WORKER", "dist/worker"))


def taken_over(folder):
    """With tests/misbehaving in place of the tools."""
    component = built("TAKEN_OVER_COMPONENT", "target/edge/taken-over.wasm")
    script = REPOSITORY / "shells/edge/worker/build.mjs"
    subprocess.run(["node", script, "--component", component, "--out", folder], check=True)
    return Build(built("TAKEN_OVER_BINARY", "target/debug/sallyport-taken-over"), component, folder)


def start(platform, build, variables, ca_file, folder):
    """Returns the listening process, with its `port`."""
    port = free_port()
    command, env = platform(build, variables | PLATFORM_SECRET, ca_file, folder, port)
    process = Process(command, env)
    process.await_port(port)
    process.port = port
    return process


def native(build, variables, ca_file, folder, port):
    env = dict(variables)
    if "SAFEGUARD_HOST" in env:
        if rules := env.pop("SALLYPORT_POLICY", None):
            env["SALLYPORT_POLICY_FILE"] = write_private(folder / "policy", rules)
        command = [build.binary, "safeguard", "--http", "--urls", f"http://127.0.0.1:{port}"]
        return command, env | {"SAFEGUARD_CA_FILE": ca_file}
    instances = json.loads(env.pop("SAFELINE_INSTANCES"))
    for instance in instances:
        token = env.pop(instance.pop("token_variable"))
        instance |= {"token_file": write_private(folder / instance["id"], token), "ca_file": ca_file}
    config = {
        "server": {"name": "sallyport", "version": "0", "host": "127.0.0.1", "port": port},
        "logger": {"console": True},
        "instances": instances,
        "tools": env.pop("SAFELINE_TOOLS").split(","),
    }
    config_file = write_private(folder / "config.yaml", json.dumps(config))
    return [build.binary, "safeline", "--config", config_file], env | {"MCP_AUTH_ENABLED": "true"}


def jco(build, variables, ca_file, folder, port):
    command = [NODE_TOOLS / "jco", "serve", build.component, "--host", "127.0.0.1", "--port", str(port)]
    command += ["--isolate-requests", "worker", "--isolate-worker-pool-size", "1"]
    return command, variables | {"NODE_EXTRA_CA_CERTS": ca_file, "PATH": os.environ["PATH"], "TMPDIR": str(folder)}


def workerd(build, variables, ca_file, folder, port):
    """With the shipped config.capnp, changed where its comments say."""
    worker = shutil.copytree(build.worker, folder / "worker")
    shutil.copy(ca_file, worker / "ca.pem")
    config = (worker / "config.capnp").read_text()
    unbound = (name for name in variables if f'"{name}"' not in config)
    for sample, ours in {
        '["public", "private"]': '["127.0.0.1/32"]',
        "# For a private CA: ": "",
        "127.0.0.1:8080": f"127.0.0.1:{port}",
        "bindings = [": "bindings = [" + "".join(f'(name = "{name}", fromEnvironment = "{name}"),' for name in unbound),
    }.items():
        assert sample in config
        config = config.replace(sample, ours)
    (worker / "config.capnp").write_text(config)
    return [NODE_TOOLS / "workerd", "serve", worker / "config.capnp"], variables | {"PATH": os.environ["PATH"]}


def wasmtime(build, variables, ca_file, folder, port):
    passed = [f"--env={name}" for name in variables]
    command = [WASMTIME, "serve", "-Scli", "--addr", f"127.0.0.1:{port}", *passed, build.component]
    # Deployments share a home, and so Wasmtime's cache of compiled code.
    return command, variables | {"HOME": str(folder.parent)}


ALL = [native, jco, workerd, *([wasmtime] if WASMTIME else [])]
