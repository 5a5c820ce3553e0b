"""A credential link in Chromium, from a stdio server and from an HTTP one."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from agent import Bearer, connect, stdio
from person import link_in, press, reveal, sign_in
from playwright.sync_api import expect

from harness import CANARY, eventually

JSON = {"content-type": "application/json"}


@pytest.fixture(params=["stdio", "http"])
def ask_for(request, simulators, vault, keep, tmp_path):
    """As `operator`, opens an access request and returns the link to its credential."""
    if request.param == "stdio":
        agent = keep(connect(stdio(["safeguard"], simulators.safeguard_env("operator"), tmp_path)))
    else:
        agent = keep(connect(keep(simulators.serve_safeguard({})).mcp_url, auth=Bearer(vault.token("operator"))))

    def ask_for(credential="password", request_type="Password"):
        arguments = {"kind": f"access-request-{credential}", "accessRequestId": agent.open_request(request_type)}
        result = agent.call("Safeguard_RetrieveCredential", **arguments)
        assert CANARY not in result.model_dump_json()
        return link_in(result)

    return ask_for


def checkouts(vault):
    return [request for request in vault.received() if "/CheckOut" in request["path"]]


def test_the_credential_is_fetched_only_with_the_persons_sign_in_which_is_then_revoked(ask_for, vault, page):
    link = ask_for()
    agents_bearer = vault.received()[-1]["headers"]["authorization"]
    page.goto(link)
    press(page, "Sign in to view")
    page.get_by_label("User").wait_for()
    assert checkouts(vault) == []

    reply = sign_in(page, "operator")
    assert (reply.status, reply.headers["cache-control"]) == (200, "no-store")
    (bearer,) = (request["headers"]["authorization"] for request in checkouts(vault))
    statuses = [vault.request("GET", "/service/core/v4/Me", token=b.split()[1])[0] for b in (bearer, agents_bearer)]
    assert statuses == [401, 200]


def test_a_password_is_hidden_until_shown_and_is_copied_unseen(ask_for, page):
    complaints = []
    page.on("pageerror", lambda error: complaints.append(error.message))
    page.on("console", lambda message: "Content Security Policy" in message.text and complaints.append(message.text))
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    reveal(page, ask_for(), "operator")
    secret = page.get_by_text(CANARY)
    expect(page.get_by_role("heading")).to_have_text("Password for root on web-01")

    press(page, "Copy Password")
    eventually("the password is on the clipboard", lambda: page.evaluate("navigator.clipboard.readText()") == CANARY)
    expect(secret).to_be_hidden()
    press(page, "Show Password")
    expect(secret).to_be_visible()
    press(page, "Hide Password")
    expect(secret).to_be_hidden()
    assert complaints == []


def test_neither_going_back_nor_reloading_brings_the_credential_back(ask_for, vault, page):
    link = ask_for()
    for leave_and_return in [page.reload, lambda: (page.goto("about:blank"), page.go_back())]:
        reveal(page, link, "operator")
        expect(page).to_have_url(link)
        leave_and_return()
        assert CANARY not in page.content()
    assert len(checkouts(vault)) == 2


def test_one_time_codes_count_down_and_follow_each_other(ask_for, vault, page):
    # Hour-long periods keep the test's own pace out of the result; the page's clock is then moved by hand.
    now, hour = datetime.now(UTC), 3600
    codes = [
        {"Code": code, "Period": hour, "TimeStamp": (now + timedelta(hours=index)).isoformat()}
        for index, code in enumerate(["012345", "678901"])
    ]
    vault.control("inject", path="CheckOutTotp", kind="reply", status=200, body=codes, headers=JSON)
    page.clock.install()
    reveal(page, ask_for("totp"), "operator")
    timer = page.get_by_role("timer")
    press(page, "Show One-time code")
    copy = page.get_by_role("button", name="Copy One-time code")
    copy.focus()
    expect(page.get_by_text("012345")).to_be_visible()
    expect(timer).to_have_text(re.compile(r"Valid for 3\d\d\d s"))

    page.clock.fast_forward("30:00")
    expect(timer).to_have_text(re.compile(r"Valid for 1\d\d\d s"))
    page.clock.fast_forward("01:00:00")
    expect(page.get_by_text("678901")).to_be_visible()
    expect(page.get_by_text("012345")).to_be_hidden()
    expect(copy).to_be_focused()
    page.clock.fast_forward("01:00:00")
    expect(timer).to_contain_text("Expired")
    assert "678901" not in page.content()


def test_a_file_downloads_byte_for_byte(ask_for, page):
    reveal(page, ask_for("file", "File"), "operator")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert download.value.suggested_filename.startswith("root-web-01")
    assert download.value.path().read_bytes() == CANARY.encode() + b"\x00\x80\xff"


def test_another_user_is_refused_and_signed_out(ask_for, vault, page):
    reply = reveal(page, ask_for(), "admin")
    assert (reply.status, checkouts(vault)) == (403, [])
    expect(page.get_by_role("alert")).to_contain_text("user")
    assert vault.control("stats")["live_tokens"] == 1


def test_a_password_can_be_read_without_scripts(ask_for, new_page):
    page = new_page(java_script_enabled=False)
    reveal(page, ask_for(), "operator")
    expect(page.get_by_text(CANARY)).to_be_visible()
