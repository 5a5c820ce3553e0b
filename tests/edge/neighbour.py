"""socat as docs/edge.md sets it up for Wasmtime: plain HTTP on loopback, and verified TLS to one appliance."""

import shutil

from harness import Process, free_port


class Neighbour(Process):
    def __init__(self, host, ca_file):
        program = shutil.which("socat")
        assert program, "install Debian's socat"
        port = free_port()
        listening = f"TCP-LISTEN:{port},bind=127.0.0.1,reuseaddr,fork,nodelay"
        super().__init__([program, "-d", "-d", listening, f"OPENSSL:{host},cafile={ca_file},nodelay"])
        self.await_log("listening on")
        self.url = f"http://127.0.0.1:{port}"
