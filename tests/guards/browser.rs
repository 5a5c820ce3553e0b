//! A person's browser, reduced to plain requests and a cookie jar.

use std::collections::BTreeMap;

use sallyport_safeguard_session::pkce_challenge;
use sallyport_test_support::{HttpServer, PASSWORD, Response, Vault, fetch, free_port, json, tls};
use url::{Url, form_urlencoded::Serializer};

const FORM: (&str, &str) = ("content-type", "application/x-www-form-urlencoded");

#[derive(Clone, Default)]
pub struct Browser {
    cookies: BTreeMap<String, String>,
}

impl Browser {
    pub fn open(&mut self, url: &str) -> Response {
        self.request("GET", url, "")
    }

    /// Agrees to the form at `url`, and returns the appliance's sign-in page.
    pub fn depart(&mut self, vault: &Vault, url: &str) -> String {
        let page = self.open(url);
        let departure = self.submit(url, &page, &[("decision", "allow")]);
        let login = departure.header("location");
        assert!(
            login.starts_with(&format!("https://{}/RSTS/Login?", vault.host())),
            "{}",
            departure.body
        );
        assert!(login.contains("code_challenge_method=S256"), "{login}");
        login.to_owned()
    }

    /// Goes on to sign in there, and returns the address at which the server takes the browser back.
    pub fn sign_in(&mut self, vault: &Vault, url: &str, user: &str) -> String {
        let login = self.depart(vault, url);
        self.log_in(vault, &login, user)
    }

    pub fn log_in(&mut self, vault: &Vault, login: &str, user: &str) -> String {
        let back = log_in(vault, login, user);
        // A stdio server's port for this one sign-in only passes the browser on.
        if back.contains("/?oauth=") {
            self.open(&back).header("location").to_owned()
        } else {
            back
        }
    }

    /// The page that follows the sign-in.
    pub fn follow(&mut self, vault: &Vault, link: &str, user: &str) -> Response {
        let back = self.sign_in(vault, link, user);
        self.open(&back)
    }

    /// Posts the page's form to `url`, with its hidden fields and these.
    pub fn submit(&mut self, url: &str, page: &Response, fields: &[(&str, &str)]) -> Response {
        let hidden = page
            .body
            .split(r#"<input type="hidden" name=""#)
            .skip(1)
            .map(|input| {
                let parts: Vec<_> = input.split('"').collect();
                (parts[0], parts[2])
            });
        let fields: Vec<_> = hidden.chain(fields.iter().copied()).collect();
        self.request("POST", url, &form(&fields))
    }

    fn request(&mut self, method: &str, url: &str, body: &str) -> Response {
        let jar: Vec<_> = self
            .cookies
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        let response = fetch(method, url, &[FORM, ("cookie", &jar.join("; "))], body);
        for line in response.headers.get_all("set-cookie") {
            let (name, value) = line
                .to_str()
                .unwrap()
                .split(';')
                .next()
                .unwrap()
                .split_once('=')
                .unwrap();
            self.cookies.insert(name.into(), value.into());
        }
        response
    }
}

/// Fills in the appliance's sign-in page, and returns where that sends the browser.
pub fn log_in(vault: &Vault, login: &str, user: &str) -> String {
    tls::submit_form(
        login,
        vault.ca_pem(),
        &form(&[("user", user), ("password", PASSWORD)]),
    )
}

fn form(pairs: &[(&str, &str)]) -> String {
    Serializer::new(String::new()).extend_pairs(pairs).finish()
}

/// Two servers with one seal key. The first one's address is the public URL of both.
pub fn replicas(vault: &Vault, variables: &[(&str, &str)]) -> [HttpServer; 2] {
    let key = vault
        .program
        .write("seal.key", sallyport_gate::Seal::generate_key());
    let public_url = format!("http://127.0.0.1:{}", free_port());
    let program = vault
        .program
        .env(&[
            ("SALLYPORT_SEAL_KEY_FILE", &key),
            ("MCP_PUBLIC_URL", &public_url),
        ])
        .env(variables);
    [&public_url, "http://127.0.0.1:0"]
        .map(|url| HttpServer::start(&program.args(&["--http", "--urls", url])))
}

/// An access token for `user`, got through the server's OAuth bridge as a client would.
pub fn access_token(vault: &Vault, server: &HttpServer, user: &str) -> String {
    // The code is read from the redirect to this address, which is never followed.
    let (redirect, verifier) = ("http://localhost/callback", "v".repeat(43));
    let metadata = json!({"client_name": "test", "redirect_uris": [redirect]}).to_string();
    let registered = server
        .fetch(
            "POST",
            "/register",
            &[("content-type", "application/json")],
            &metadata,
        )
        .json();
    let client = form(&[
        ("client_id", registered["client_id"].as_str().unwrap()),
        ("redirect_uri", redirect),
    ]);
    let pkce = format!(
        "code_challenge_method=S256&code_challenge={}",
        pkce_challenge(&verifier)
    );
    let mut browser = Browser::default();
    let back = browser.sign_in(
        vault,
        &format!(
            "{}/authorize?response_type=code&{client}&{pkce}",
            server.url
        ),
        user,
    );
    let arrival = Url::parse(browser.open(&back).header("location")).unwrap();
    let (_, code) = arrival
        .query_pairs()
        .find(|(name, _)| name == "code")
        .unwrap();
    let grant = form(&[
        ("grant_type", "authorization_code"),
        ("code", &code),
        ("code_verifier", &verifier),
    ]);
    let issued = server
        .fetch("POST", "/token", &[FORM], &format!("{client}&{grant}"))
        .json();
    issued["access_token"].as_str().unwrap().to_owned()
}
