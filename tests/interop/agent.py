"""The official Python MCP SDK behind a blocking interface, so that one test can drive it and a browser."""

import json
from contextlib import contextmanager

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult

from harness import BINARY, PATIENCE

LEGACY, MODERN = "2025-11-25", "2026-07-28"
ERAS = [LEGACY, MODERN]


def new_client(server, era, **options):
    # The SDK's default, `auto`, must find the modern era by itself.
    return Client(server, mode="legacy" if era == LEGACY else "auto", read_timeout_seconds=PATIENCE, **options)


class Agent:
    """`answer` is the person's reply to every elicitation. Without one, the client declares that it cannot ask."""

    def __init__(self, portal, server, era, auth, answer):
        async def ask(_context, question):
            self.questions.append(question)
            return answer

        self.portal, self.questions = portal, []
        self.client = new_client(server, era, auth=auth, elicitation_callback=ask if answer else None)

    def ask_server(self, method, *arguments):
        """Calls a method of the SDK's client, such as `list_resources`."""
        return self.portal.call(getattr(self.client, method), *arguments)

    def tools(self):
        return {tool.name: tool for tool in self.ask_server("list_tools").tools}

    def attempt(self, tool, /, **arguments):
        return self.ask_server("call_tool", tool, arguments)

    def call(self, tool, /, **arguments):
        result = self.attempt(tool, **arguments)
        assert not result.is_error, text(result)
        return result

    def get(self, path, query=""):
        return data(self.call("Safeguard_Execute", method="GET", path=path, query=query))

    def open_request(self, kind="Password", **more):
        """Opens an access request that needs no approval, and returns its id."""
        terms = {"accountId": 1, "accessRequestType": kind, "durationHours": 1, "reasonComment": "Maintenance"}
        return data(self.call("Safeguard_OpenAccessRequest", **terms, **more))["Id"]


@contextmanager
def connect(server, era=MODERN, auth=None, answer=None):
    """`server` is a URL, or what `stdio` returns."""
    with start_blocking_portal() as portal:
        agent = Agent(portal, server, era, auth, answer)
        session = portal.wrap_async_context_manager(agent.client)
        session.__enter__()
        try:
            assert agent.client.protocol_version == era
            yield agent
        finally:
            # Told of a test's failure, the SDK would bury it in exception groups.
            session.__exit__(None, None, None)


def stdio(arguments, env, cwd, program=BINARY):
    return StdioServerParameters(command=str(program), args=arguments, env=env, cwd=cwd)


class Bearer(httpx2.Auth):
    def __init__(self, token):
        self.token = token

    def auth_flow(self, request):
        request.headers["authorization"] = f"Bearer {self.token}"
        yield request


def accept(**content):
    return ElicitResult(action="accept", content=content or None)


def text(result):
    return "\n".join(block.text for block in result.content if block.type == "text")


def data(result):
    return json.loads(result.content[0].text)["data"]
