"""The calls that are measured, each with the words that prove its reply right, and the rows behind them."""

import json
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

Json = dict[str, Any]


class WrongReply(Exception):
    pass


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: Json = field(default_factory=dict)
    expected: str = ""
    fails: bool = False

    def message(self, number: int) -> Json:
        parameters = {"name": self.tool, "arguments": self.arguments}
        return {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": parameters}

    def check(self, response: Json) -> str:
        """Returns the text of the result."""
        result = response.get("result", {})
        text = "\n".join(block.get("text", "") for block in result.get("content", []))
        if not text or result.get("isError", False) != self.fails or self.expected not in text:
            wanted = f"{'an error' if self.fails else 'a result'} with {self.expected!r}"
            raise WrongReply(f"{self.tool} {str(self.arguments)[:200]}: wanted {wanted}, got {str(response)[:600]}")
        return text


def execute(method: str, path: str, expected: str, fails: bool = False, **more: Any) -> Call:
    return Call("Safeguard_Execute", {"method": method, "path": path, **more}, expected, fails)


CONNECT = Call("Safeguard_Connect", expected="Connected")
SEARCHES = [
    Call("Safeguard_Discover", {"search": words}, path)
    for words, path in [
        ("users", "/v4/Users"),
        ("asset accounts", "/v4/AssetAccounts"),
        ("access requests", "/v4/AccessRequests"),
        ("logins", "/v4/AuditLog/Logins"),
    ]
]
SMALL_PATH = "/v4/Users/2"
SMALL = execute("GET", SMALL_PATH, "operator@example.com")
LIST = execute("GET", "/v4/Assets", "host-000001")
CSV_LIST = execute("GET", "/v4/Assets", "host-000001", format="csv")
ATTACK_EVENTS = Call("get_attack_events", {"instance_id": "demo"}, "deny_count")

LIST_ROWS = 50  # Both servers' default limit.
LIST_BYTES = 190_000


def assets(count: int = LIST_ROWS, password: str | None = None) -> list[Json]:
    """Rows as wide as an appliance's: many short properties, some nested, with `password` in a secret field."""

    def asset(number: int) -> Json:
        connection = {"ServiceAccountName": "svc-vault", "ServiceAccountPassword": password, "Port": 22}
        row: Json = {"Id": number, "Name": f"host-{number:06}", "ConnectionProperties": connection}
        values = [f"Managed by team {number % 9}", number * 31, False, None, "2026-01-05T08:30:00Z"]
        while len(json.dumps(row, separators=(",", ":"))) < LIST_BYTES / LIST_ROWS - 80:
            row[f"Section{len(row)}"] = {f"ConfiguredSetting{at}": value for at, value in enumerate(values)}
        return row

    first = json.dumps(asset(1))
    return [json.loads(first) | {"Id": number, "Name": f"host-{number:06}"} for number in range(1, count + 1)]


def logins(count: int) -> tuple[list[Json], Call]:
    """An audit log, and the one call that finds the ten users with most failed sign-ins in it."""
    now = datetime.now(UTC)
    rows: list[Json] = [
        {
            "LogId": f"{number:08}-0000-4000-8000-000000000000",
            "LogTime": f"{now - timedelta(seconds=60 + number % 3600):%FT%TZ}",
            "UserProperties": {"UserName": f"user-{number * number % 499:03}"},
            "EventName": "UserAuthenticationFailed" if number % 3 else "UserAuthenticated",
        }
        for number in range(count)
    ]
    failures = Counter(row["UserProperties"]["UserName"] for row in rows if row["EventName"].endswith("Failed"))
    leaders = sorted(failures.items(), key=lambda entry: (-entry[1], entry[0]))[:10]
    program = (
        'map(select(.EventName == "UserAuthenticationFailed") | .UserProperties.UserName)'
        " | group_by(.) | map([.[0], length]) | sort_by([-.[1], .[0]]) | .[:10]"
    )
    expected = json.dumps(leaders, separators=(",", ":"))
    query = "fields=EventName,UserProperties.UserName"
    return rows, execute("GET", "/v4/AuditLog/Logins", expected, query=query, allPages=True, jq=program)
