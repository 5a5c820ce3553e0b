//! A client and its person's browser, signing in at three replicas that take turns.

use std::cell::Cell;

use sallyport_test_support::{
    HttpServer, PASSWORD, Program, Response, Variables, Vault, json, tls,
};
use url::{Url, form_urlencoded};

use crate::JSON;

pub const PUBLIC: &str = "https://mcp.test";
pub const CALLBACK: &str = "https://mcp.test/authorize/callback";
pub const REDIRECT: &str = "http://localhost:50123/callback";
pub const STATE: &str = "the client's state & more";
/// The pair in RFC 7636, appendix B.
pub const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
pub const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";
pub const FORM: (&str, &str) = ("content-type", "application/x-www-form-urlencoded");

pub struct Fleet {
    pub vault: Vault,
    pub replicas: Vec<HttpServer>,
    turn: Cell<usize>,
}

/// A person on their way to the appliance.
pub struct Departure {
    pub login: String,
    pub cookie: String,
}

impl Fleet {
    /// One server, which makes its own key.
    pub fn plain(variables: Variables) -> Self {
        Self::start(Vault::start(), variables, 1)
    }

    /// With the key file `seal.key`.
    pub fn sealed() -> Self {
        Self::sealed_with(&[])
    }

    pub fn sealed_with(variables: Variables) -> Self {
        let vault = Vault::start();
        vault.program.write("seal.key", new_key());
        Self::start(
            vault,
            &[&[("SALLYPORT_SEAL_KEY_FILE", "seal.key")], variables].concat(),
            3,
        )
    }

    fn start(vault: Vault, variables: Variables, count: usize) -> Self {
        let variables = [
            &[("MCP_PUBLIC_URL", PUBLIC), ("SALLYPORT_LOG_LEVEL", "trace")],
            variables,
        ]
        .concat();
        let replicas = (0..count)
            .map(|_| crate::ready(&vault, &variables))
            .collect();
        Self {
            vault,
            replicas,
            turn: Cell::new(0),
        }
    }

    pub fn next(&self) -> &HttpServer {
        &self.replicas[self.turn.replace(self.turn.get() + 1) % self.replicas.len()]
    }

    pub fn register(&self, name: &str, redirect: &str) -> Response {
        let metadata = json!({"client_name": name, "redirect_uris": [redirect]});
        self.next()
            .fetch("POST", "/register", &[JSON], &metadata.to_string())
    }

    /// Registers a loopback redirect with no port, as native clients do.
    pub fn client_id(&self, name: &str) -> String {
        self.register(name, "http://localhost/callback").json()["client_id"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// Opens the consent page, and presses one of its buttons.
    pub fn decide(&self, path: &str, decision: &str) -> Response {
        let page = self.next().fetch("GET", path, &[], "");
        let form = encode(&[("csrf", csrf(&page)), ("decision", decision)], &[]);
        self.next().fetch(
            "POST",
            path,
            &[FORM, ("cookie", cookie(&page)), ("origin", PUBLIC)],
            &form,
        )
    }

    pub fn allow(&self, path: &str) -> Departure {
        let allowed = self.decide(path, "allow");
        assert_eq!(allowed.status, 303, "{}", allowed.body);
        Departure {
            login: allowed.header("location").to_owned(),
            cookie: cookie(&allowed).to_owned(),
        }
    }

    /// Signs in at the appliance, and returns where that sends the browser.
    pub fn log_in(&self, departure: &Departure, user: &str) -> String {
        let form = encode(&[("user", user), ("password", PASSWORD)], &[]);
        tls::submit_form(&departure.login, self.vault.ca_pem(), &form)
    }

    pub fn come_back(&self, url: &str, cookie: &str) -> Response {
        self.next().fetch(
            "GET",
            url.strip_prefix(PUBLIC).unwrap(),
            &[("cookie", cookie)],
            "",
        )
    }

    /// Every step up to the client's code.
    pub fn code(&self, client_id: &str) -> String {
        let departure = self.allow(&authorize(client_id, &[]));
        let back = self.come_back(&self.log_in(&departure, "operator"), &departure.cookie);
        parameter(back.header("location"), "code")
    }

    pub fn redeem(&self, client_id: &str, code: &str, changes: Variables) -> Response {
        self.next()
            .fetch("POST", "/token", &[FORM], &grant(client_id, code, changes))
    }

    /// A whole sign-in as `operator`.
    pub fn access_token(&self) -> String {
        let client_id = self.client_id("Editor");
        self.redeem(&client_id, &self.code(&client_id), &[]).json()["access_token"]
            .as_str()
            .unwrap()
            .to_owned()
    }
}

pub fn new_key() -> String {
    Program::default().args(&["keygen"]).run("").stdout
}

/// The path and query of a good request, but for `changes`.
pub fn authorize(client_id: &str, changes: Variables) -> String {
    let good = [
        ("client_id", client_id),
        ("redirect_uri", REDIRECT),
        ("response_type", "code"),
        ("code_challenge", CHALLENGE),
        ("code_challenge_method", "S256"),
        ("state", STATE),
        ("resource", "https://mcp.test/mcp"),
    ];
    format!("/authorize?{}", encode(&good, changes))
}

/// The form of a good token request, but for `changes`.
pub fn grant(client_id: &str, code: &str, changes: Variables) -> String {
    let good = [
        ("grant_type", "authorization_code"),
        ("code", code),
        ("code_verifier", VERIFIER),
        ("redirect_uri", REDIRECT),
        ("client_id", client_id),
        ("resource", "https://mcp.test/mcp"),
    ];
    encode(&good, changes)
}

/// A change replaces the pair of its name, and an empty one removes it.
pub fn encode(pairs: Variables, changes: Variables) -> String {
    let kept = pairs
        .iter()
        .filter(|(name, _)| changes.iter().all(|(changed, _)| changed != name));
    let pairs = kept.chain(changes).filter(|(_, value)| !value.is_empty());
    form_urlencoded::Serializer::new(String::new())
        .extend_pairs(pairs)
        .finish()
}

/// Empty if the URL lacks it.
#[track_caller]
pub fn parameter(url: &str, name: &str) -> String {
    let url = Url::parse(url).unwrap();
    url.query_pairs()
        .find(|(key, _)| key == name)
        .map(|(_, value)| value.into_owned())
        .unwrap_or_default()
}

/// The `name=value` that a response sets.
pub fn cookie(response: &Response) -> &str {
    response.header("set-cookie").split(';').next().unwrap()
}

#[track_caller]
pub fn csrf(page: &Response) -> &str {
    page.body
        .split_once(r#"name="csrf" value=""#)
        .expect("a consent form")
        .1
        .split('"')
        .next()
        .unwrap()
}

#[track_caller]
pub fn assert_error(response: &Response, status: u16, error: &str) {
    assert_eq!(
        (response.status, response.json()["error"].as_str()),
        (status, Some(error)),
        "{}",
        response.body
    );
    assert!(response.json()["error_description"].is_string());
}
