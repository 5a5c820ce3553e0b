"""The consent page in Chromium, which is what enforces its cookies and its ban on frames."""

import base64
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlencode, urlsplit

import httpx2
import pytest
from agent import Bearer, connect
from person import OAuthClient, press, sign_in
from playwright.sync_api import expect

NAME = "<b>Night</b> & day"
VERIFIER = "v" * 43
ALLOW = "Allow and sign in"


class Application(ThreadingHTTPServer):
    """A registered client on loopback. It notes each answer sent to it, and serves whatever `html` holds."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            if url.path == "/callback":
                self.server.answers.append({name: value for name, (value,) in parse_qs(url.query).items()})
            self.send_response(200)
            self.send_header("content-type", "text/html")
            self.end_headers()
            self.wfile.write(self.server.html.encode())

        def log_message(self, *_):
            """The request lines would hold codes."""

    def __init__(self, issuer):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.issuer, self.answers, self.html = issuer, [], "Done"
        self.url = f"http://127.0.0.1:{self.server_port}"
        redirect_uri = f"{self.url}/callback"
        client = self.post("/register", json={"client_name": NAME, "redirect_uris": [redirect_uri]})
        self.identity = {"client_id": client["client_id"], "redirect_uri": redirect_uri}
        challenge = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).rstrip(b"=")
        terms = {"response_type": "code", "code_challenge": challenge, "code_challenge_method": "S256", "state": "a&b"}
        self.consent_url = f"{issuer}/authorize?{urlencode(self.identity | terms)}"

    def post(self, path, **body):
        return httpx2.post(self.issuer + path, trust_env=False, **body).raise_for_status().json()

    def redeem(self, code):
        grant = {"grant_type": "authorization_code", "code": code, "code_verifier": VERIFIER}
        return self.post("/token", data=self.identity | grant)["access_token"]


@pytest.fixture
def application(simulators, token_mode, keep):
    with Application(keep(simulators.serve_safeguard(token_mode)).url) as application:
        threading.Thread(target=application.serve_forever, args=[0.02]).start()
        yield application
        application.shutdown()


@pytest.mark.parametrize("scripts", [True, False], ids=["scripts", "no-scripts"])
def test_allowing_gives_the_named_client_a_working_code(application, vault, new_page, scripts):
    page = new_page(java_script_enabled=scripts)
    page.goto(application.consent_url)
    for fact in [NAME, vault.host, urlsplit(application.url).netloc]:
        expect(page.get_by_text(fact, exact=True)).to_be_visible()
    press(page, ALLOW)
    sign_in(page, "operator")

    (answer,) = application.answers
    assert (answer["state"], answer["iss"]) == ("a&b", application.issuer)
    with connect(f"{application.issuer}/mcp", auth=Bearer(application.redeem(answer["code"]))) as agent:
        assert agent.get("/v4/Me")["Name"] == "operator"


def test_denying_tells_the_client_and_never_reaches_the_appliance(application, vault, page):
    page.goto(application.consent_url)
    press(page, "Deny")
    page.wait_for_url(f"{application.url}/callback?*")
    assert [(answer["error"], "code" in answer) for answer in application.answers] == [("access_denied", False)]
    assert not [request for request in vault.received() if request["path"].startswith("/RSTS")]


def test_the_page_is_not_shown_in_a_frame(application, page):
    application.html = f'<iframe src="{application.consent_url}"></iframe>'
    with page.expect_console_message(lambda message: "frame-ancestors" in message.text):
        page.goto(application.url)
    assert page.frames[1].get_by_role("button", name=ALLOW).count() == 0


def test_a_form_without_its_cookie_is_refused(application, page):
    page.goto(application.consent_url)
    page.context.clear_cookies()
    with page.expect_navigation() as navigation:
        press(page, ALLOW)
    assert (navigation.value.status, application.answers) == (403, [])


def test_a_callback_in_a_browser_that_did_not_consent_is_refused(application, page, new_page):
    page.goto(application.consent_url)
    press(page, ALLOW)
    page.get_by_label("User").wait_for()

    other = new_page()
    other.goto(page.url)
    assert (sign_in(other, "admin").status, application.answers) == (400, [])
    expect(other.get_by_role("alert")).to_contain_text("not approved in this browser")

    sign_in(page, "operator")
    assert ["code" in answer for answer in application.answers] == [True]


def test_the_cookie_comes_back_from_an_appliance_on_another_site(simulators, vault, token_mode, page, keep):
    # Ports do not part sites, but these two names do.
    elsewhere = {"SAFEGUARD_HOST": vault.host.replace("127.0.0.1", "localhost")}
    server = keep(simulators.serve_safeguard(token_mode | elsewhere))
    sites = []
    OAuthClient().authorize(server.mcp_url, page, "admin", meanwhile=lambda: sites.append(urlsplit(page.url).hostname))
    assert sites == ["localhost"]
