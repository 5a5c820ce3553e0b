"""One of the two servers with an appliance of its own, and what a program can observe of it."""

import http.client
import json
import shutil
from contextlib import ExitStack
from functools import cached_property
from urllib.parse import parse_qsl, urlencode

from calls import CONNECT, SEARCHES
from clients import Stdio

import harness

REDIRECT = "http://127.0.0.1:50123/callback"
CHALLENGE = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"


class Subject(ExitStack):
    """Both run under the vendor's command name, in a folder of their own."""

    def __init__(self, contender_for, folder):
        super().__init__()
        self.simulators = self.enter_context(harness.Simulators(harness.REAL_SPECS))
        self.vault, self.folder = self.simulators.safeguard, folder
        contender = contender_for(self.simulators)
        assert contender, "the vendor's binary could not be installed"
        self.binary, self.env = folder / "safeguard-mcp", contender.env
        shutil.copy(contender.binary, self.binary)

    def start(self, user="admin", **env):
        variables = self.simulators.safeguard_env(user) | self.env | env
        return self.enter_context(Stdio([self.binary], variables, self.folder)).initialize()

    @cached_property
    def client(self):
        client = self.start()
        client.call(CONNECT)
        client.call_until_right(SEARCHES[0])
        return client

    def tool(self, name, /, **arguments):
        """Whether it failed, and its blocks of text. The appliance forgets what it received before."""
        client = self.client
        self.vault.control("clear")
        result = client.request("tools/call", name=f"Safeguard_{name}", arguments=arguments)
        return result.get("isError", False), [block["text"] for block in result["content"]]

    def text(self, name, /, **arguments):
        return "\n".join(self.tool(name, **arguments)[1])

    def result(self, name, **arguments):
        """The JSON of a call that must succeed."""
        failed, blocks = self.tool(name, **arguments)
        if failed:
            raise ValueError(blocks)
        return json.loads(blocks[0])

    def get(self, path, query="", **more):
        return self.result("Execute", method="GET", path=path, query=query, **more)

    def sent(self, part="/v4/"):
        """The requests for paths that hold `part`, but for checks of the token."""
        return [
            (request["method"], request["path"], dict(parse_qsl(request["query"])), request["body"])
            for request in self.vault.received()
            if part in request["path"] and not request["path"].endswith(("/LoginMessage", "/Me", "swagger.json"))
        ]

    def writes(self):
        return [(method, path, body and json.loads(body)) for method, path, _, body in self.sent() if method != "GET"]

    def answer_once(self, path, body, status=200, content_type="application/json"):
        _ = self.client
        text = body if isinstance(body, str) else json.dumps(body)
        headers = {"content-type": content_type}
        self.vault.control("inject", path=path, kind="reply", times=1, status=status, headers=headers, body=text)

    def command(self, *arguments, **env):
        """The exit code and output."""
        return harness.finish(arguments, self.simulators.safeguard_env() | self.env | env, self.binary)

    @cached_property
    def port(self):
        env = self.simulators.safeguard_env() | self.env | {"ASPNETCORE_URLS": "http://127.0.0.1:0"}
        server = self.enter_context(harness.Process([self.binary, "--http"], env))
        return int(server.await_log(r"listening on:? http://127\.0\.0\.1:(\d+)\D")[1])

    def fetch(self, method, path, body=None, **headers):
        """The status, the headers and the text, in which the server's own address reads `URL`."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=harness.PATIENCE)
        usual = {"content-type": "application/json", "accept": "application/json, text/event-stream"}
        connection.request(method, path, body and json.dumps(body), usual | headers)
        reply = connection.getresponse()
        text = reply.read().decode().replace(f"http://127.0.0.1:{self.port}", "URL")
        connection.close()
        return reply.status, reply.headers, text

    def register(self, redirect=REDIRECT, **headers):
        status, _, text = self.fetch("POST", "/register", {"redirect_uris": [redirect]}, **headers)
        return status, json.loads(text)

    def authorize(self, **changes):
        query = {
            "client_id": self.register()[1]["client_id"],
            "redirect_uri": REDIRECT,
            "response_type": "code",
            "code_challenge": CHALLENGE,
            "code_challenge_method": "S256",
            "state": "mine",
            "resource": f"http://127.0.0.1:{self.port}",
        }
        return self.fetch("GET", f"/authorize?{urlencode({k: v for k, v in (query | changes).items() if v})}")
