"""Signing in, approving and typing a secret in Chromium, from a client that cannot ask.

Set SALLYPORT_TEST_SCREENSHOTS to a folder to keep a picture of each page.
"""

import os
import re

import pytest
from agent import LEGACY, Bearer, connect, stdio, text
from person import link_in, press, review, sign_in
from playwright.sync_api import expect

PHONE_IN_THE_DARK = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}
BROWSERS = {
    "desktop": {"viewport": {"width": 760, "height": 560}},
    "phone": PHONE_IN_THE_DARK,
    "no-scripts": {"java_script_enabled": False},
}


@pytest.fixture(params=["stdio", "http"])
def agent(request, simulators, vault, keep, tmp_path):
    if request.param == "stdio":
        return keep(connect(stdio(["safeguard"], simulators.safeguard_env("admin"), tmp_path), LEGACY))
    return keep(connect(keep(simulators.serve_safeguard({})).mcp_url, LEGACY, auth=Bearer(vault.token("admin"))))


def writes(vault):
    is_ours = re.compile("/RSTS/|/Token/").search
    return [sent for sent in vault.received() if sent["method"] != "GET" and not is_ours(sent["path"])]


def look_at(page, name):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), "the page scrolls sideways"
    if folder := os.environ.get("SALLYPORT_TEST_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png", full_page=True)


@pytest.mark.parametrize("browser", BROWSERS)
def test_a_change_is_sent_by_the_send_button_alone(agent, vault, new_page, browser):
    page = new_page(**BROWSERS[browser])
    link = link_in(agent.attempt("Safeguard_Execute", method="DELETE", path="/v4/Roles/2"))
    review(page, link, "admin")
    page.reload()
    assert writes(vault) == []

    review(page, link, "admin")
    expect(page.get_by_role("heading", level=2)).to_have_text('Delete role "Database Administration"')
    expect(page.get_by_text("This cannot be undone")).to_be_visible()
    look_at(page, f"approve-{browser}")
    press(page, "Send")
    expect(page.get_by_role("heading")).to_have_text("The change was sent")
    page.reload()
    assert [sent["method"] for sent in writes(vault)] == ["DELETE"]


def test_cancel_sends_nothing(agent, vault, page):
    body = {"Name": "new", "PlatformId": 1, "ConnectionProperties": {"ServiceAccountPassword": "$ask"}}
    review(page, link_in(agent.attempt("Safeguard_Execute", method="POST", path="/v4/Assets", body=body)), "admin")
    press(page, "Cancel")
    expect(page.get_by_role("heading")).to_have_text("Nothing was sent")
    assert writes(vault) == []


@pytest.mark.parametrize("browser", BROWSERS)
def test_a_secret_is_typed_by_keyboard_alone(agent, vault, new_page, browser):
    page = new_page(**BROWSERS[browser])
    connection = {"ServiceAccountName": "svc-vault", "ServiceAccountPassword": "$ask"}
    body = {"Name": "web-03", "PlatformId": 1, "NetworkAddress": "10.0.0.3", "ConnectionProperties": connection}
    review(page, link_in(agent.attempt("Safeguard_Execute", method="POST", path="/v4/Assets", body=body)), "admin")
    expect(page.get_by_label("Service account password", exact=True)).to_be_focused()
    page.keyboard.type("correct horse")
    look_at(page, f"type-{browser}")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading")).to_have_text("The change was sent")
    (sent,) = writes(vault)
    assert "correct horse" in sent["body"]
    assert "correct horse" not in str(agent.get("/v4/Assets", "filter=Name eq 'web-03'"))


def test_where_the_device_grant_is_off_the_person_signs_in_with_the_browser(simulators, vault, keep, page, tmp_path):
    vault.control("configure", device_grant=False)
    names = ("SAFEGUARD_PROVIDER", "SAFEGUARD_USER", "SAFEGUARD_PASSWORD")
    env = {name: value for name, value in simulators.safeguard_env("admin").items() if name not in names}
    agent = keep(connect(stdio(["safeguard"], env, tmp_path)))
    page.goto(re.search(r"https://\S+/RSTS/Login\S+", text(agent.attempt("Safeguard_Connect")))[0])
    sign_in(page, "operator")
    expect(page.get_by_role("heading")).to_have_text("You are signed in")
    assert agent.get("/v4/Me")["Name"] == "operator"
