"""Lean MCP clients for stdio and Streamable HTTP. Both servers get the very same messages."""

import http.client
import itertools
import json
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Self

from calls import Call, Json, WrongReply

from harness import PATIENCE

PROTOCOL = "2025-11-25"


def response_in(body: bytes) -> Json:
    """The JSON-RPC response in a JSON body, or at the end of an event stream."""
    if not body.startswith(b"{"):
        body = body.rpartition(b"\ndata:")[2] if b"\ndata:" in body else body.removeprefix(b"data:")
    return json.loads(body)


class Client(AbstractContextManager, ABC):
    def __init__(self) -> None:
        self._numbers = itertools.count(1)

    @abstractmethod
    def exchange(self, message: Json) -> Json:
        """Sends a message, and returns its response; {} for a notification."""

    def initialize(self) -> Self:
        client = {"name": "bench", "version": "1"}
        self.request("initialize", protocolVersion=PROTOCOL, capabilities={}, clientInfo=client)
        self.exchange({"jsonrpc": "2.0", "method": "notifications/initialized"})
        return self

    def request(self, method: str, **parameters: object) -> Json:
        response = self.exchange({"jsonrpc": "2.0", "id": next(self._numbers), "method": method, "params": parameters})
        if "result" not in response:
            raise WrongReply(f"{method}: {response}")
        return response["result"]

    def call(self, call: Call) -> str:
        return call.check(self.exchange(call.message(next(self._numbers))))

    def call_until_right(self, call: Call) -> None:
        """For a server that is still loading its catalog."""
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                self.call(call)
                return
            except WrongReply:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.005)


class Stdio(Client):
    """Owns its server. The log goes to a file, as it does for a server over HTTP."""

    def __init__(self, command: Sequence[str | Path], env: dict[str, str], cwd: Path) -> None:
        super().__init__()
        with tempfile.TemporaryFile() as log:
            self._child = subprocess.Popen(
                command, env=env, cwd=cwd, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log
            )
        self.pid = self._child.pid

    def exchange(self, message: Json) -> Json:
        assert self._child.stdin and self._child.stdout
        self._child.stdin.write(json.dumps(message).encode() + b"\n")
        self._child.stdin.flush()
        if "id" not in message:
            return {}
        for line in self._child.stdout:
            if "method" not in (response := json.loads(line)):
                return response
        raise ChildProcessError(f"the server ended with {self._child.wait()} before it answered")

    def __exit__(self, *_: object) -> None:
        try:
            self._child.communicate(timeout=10)
        except subprocess.TimeoutExpired:
            self._child.kill()
            self._child.wait()


class Http(Client):
    """One connection that is kept alive."""

    def __init__(self, port: int, bearer: str = "", patience: float = PATIENCE) -> None:
        super().__init__()
        self.port = port
        self.headers = {
            "content-type": "application/json",
            "accept": "application/json, text/event-stream",
            "mcp-protocol-version": PROTOCOL,
        } | ({"authorization": f"Bearer {bearer}"} if bearer else {})
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=patience)

    def post(self, body: bytes, headers: dict[str, str] | None = None) -> tuple[int, bytes]:
        self._connection.request("POST", "/mcp", body, self.headers | (headers or {}))
        reply = self._connection.getresponse()
        if session := reply.getheader("mcp-session-id"):
            self.headers["mcp-session-id"] = session
        return reply.status, reply.read()

    def exchange(self, message: Json) -> Json:
        status, body = self.post(json.dumps(message).encode())
        if status not in (200, 202):
            raise WrongReply(f"HTTP {status}: {body[:300]!r}")
        return response_in(body) if "id" in message else {}

    def head(self, length: int) -> bytes:
        """The start of a request, for callers that write to a socket themselves."""
        headers = self.headers | {"host": f"127.0.0.1:{self.port}", "content-length": length}
        return "\r\n".join(
            ["POST /mcp HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items()), "\r\n"]
        ).encode()

    def __exit__(self, *_: object) -> None:
        self._connection.close()
