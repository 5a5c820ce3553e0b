"""What a person does in Chromium, and the SDK's OAuth client that sends them there."""

import queue
import re

from agent import MODERN, data, new_client, text
from anyio.from_thread import start_blocking_portal
from mcp.client.oauth import BrowserAuth

from harness import PASSWORD, PATIENCE


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def sign_in(page, user):
    """Fills in the simulated appliance's page, and follows its redirects to their end."""
    page.get_by_label("User").fill(user)
    page.get_by_label("Password").fill(PASSWORD)
    with page.expect_navigation() as navigation:
        press(page, "Sign in")
    return navigation.value


def reveal(page, link, user):
    page.goto(link)
    press(page, "Sign in to view")
    return sign_in(page, user)


def review(page, link, user):
    page.goto(link)
    press(page, "Sign in to review")
    return sign_in(page, user)


def link_in(result):
    return re.search(r"http://127\.0\.0\.1:\d+/reveal\?r=[\w%-]+", text(result))[0]


class OAuthClient(BrowserAuth):
    """Discovery, registration, PKCE and the loopback listener are all the SDK's. Only the browser is ours."""

    def __init__(self):
        async def open_url(url):
            self._to_open.put(url)

        self._to_open = queue.SimpleQueue()
        super().__init__("Interop agent", open_url=open_url)

    def authorize(self, url, page, user, era=MODERN, meanwhile=lambda: None):
        """Connects with no valid token, while `user` allows it. `meanwhile` runs with the appliance's page open."""

        async def first_call():
            try:
                async with new_client(url, era, auth=self) as client:
                    return await client.call_tool("Safeguard_Execute", {"method": "GET", "path": "/v4/Me"})
            finally:
                self._to_open.put(None)

        # A failure in this block cancels the call, which would otherwise go on waiting for the browser.
        with start_blocking_portal() as portal:
            call = portal.start_task_soon(first_call)
            start = self._to_open.get(timeout=PATIENCE)
            assert start, f"the client opened no browser: {text(call.result())}"
            page.goto(start)
            press(page, "Allow and sign in")
            page.get_by_label("User").wait_for()
            meanwhile()
            assert sign_in(page, user).ok, page.inner_text("body")
            assert self._to_open.get(timeout=PATIENCE) is None, "the client asked for a second sign-in"
            assert data(call.result())["Name"] == user
