"""What a person does in Chromium, and the SDK's OAuth client that sends them there."""

import queue
import re
from concurrent.futures import ThreadPoolExecutor

from mcp.client.oauth import BrowserAuth

from agent import MODERN, connect, text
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

        def first_call():
            try:
                with connect(url, era, auth=self) as agent:
                    return agent.get("/v4/Me")["Name"]
            finally:
                self._to_open.put(None)

        with ThreadPoolExecutor() as background:
            name = background.submit(first_call)
            start = self._to_open.get(timeout=PATIENCE)
            assert start, f"the client opened no browser, and acted as {name.result()}"
            page.goto(start)
            press(page, "Allow")
            page.get_by_label("User").wait_for()
            meanwhile()
            sign_in(page, user)
            assert name.result() == user
        assert self._to_open.get() is None, "the client asked for a second sign-in"
