"""An MCP client over HTTP that shows what came over the wire: status, headers and message."""

import http.client
import json
from dataclasses import dataclass, field

MODERN, LEGACY = "2026-07-28", "2025-11-25"
# Longer than the harness's patience, since a call that spins must first use up its budget.
TIMEOUT_SECONDS = 240


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: str

    @property
    def message(self):
        """The JSON-RPC answer: the body, or the last event of a stream."""
        if self.headers.get_content_type() != "text/event-stream":
            return json.loads(self.body)
        return json.loads([line for line in self.body.splitlines() if line.startswith("data:")][-1][5:])

    @property
    def result(self):
        assert self.status == 200 and "result" in self.message, self.body
        return self.message["result"]

    @property
    def text(self):
        return "\n".join(block["text"] for block in self.result["content"])

    def ok(self):
        """The text of a tool's success."""
        assert not self.result.get("isError"), self.text
        return self.text

    def data(self):
        """The first block of a tool's success, as JSON."""
        self.ok()
        return json.loads(self.result["content"][0]["text"])

    def failure(self):
        """The text of a tool's error."""
        assert self.result.get("isError"), self.text
        return self.text


@dataclass
class Caller:
    port: int
    version: str
    bearer: str | None
    capabilities: dict = field(default_factory=dict)

    def fetch(self, method, path, body=None, headers=None):
        authorization = {"authorization": f"Bearer {self.bearer}"} if self.bearer else {}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT_SECONDS)
        try:
            connection.request(method, path, body, authorization | (headers or {}))
            reply = connection.getresponse()
            return Response(reply.status, reply.headers, reply.read().decode())
        finally:
            connection.close()

    def request(self, method, params=None, headers=None):
        params = dict(params or {})
        sent = {
            "content-type": "application/json",
            "accept": "application/json, text/event-stream",
            "mcp-protocol-version": self.version,
        }
        if self.version == MODERN:
            params["_meta"] = {
                "io.modelcontextprotocol/protocolVersion": MODERN,
                "io.modelcontextprotocol/clientCapabilities": self.capabilities,
            }
            sent["mcp-method"] = method
            if name := params.get("name") or params.get("uri"):
                sent["mcp-name"] = name
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return self.fetch("POST", "/mcp", json.dumps(message).encode(), sent | (headers or {}))

    def greet(self):
        """The era's first request."""
        if self.version == MODERN:
            return self.request("server/discover")
        client = {"name": "edge tests", "version": "0"}
        return self.request("initialize", {"protocolVersion": self.version, "capabilities": {}, "clientInfo": client})

    def tools(self):
        return {tool["name"] for tool in self.request("tools/list").result["tools"]}

    def call(self, tool, /, **arguments):
        return self.request("tools/call", {"name": tool, "arguments": arguments})

    def execute(self, line, **arguments):
        """`line` is like `GET /v4/Users`."""
        method, path = line.split()
        return self.call("Safeguard_Execute", method=method, path=path, **arguments)
