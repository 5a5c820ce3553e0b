//! Decides from a request's head alone who gets in: bearer, `Host`, `Origin`, path, method and type.

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::{
    address::Address,
    message::{Head, Response},
    settings::{Product, Settings},
};

const NO_BEARER: &str = "Send a Safeguard user token as `Authorization: Bearer`. `sallyport safeguard login` gets one.";

pub enum Route {
    Health,
    Readiness,
    Mcp { bearer: String },
}

pub fn admit(settings: &Settings, head: &Head) -> Result<Route, Response> {
    let bearer = bearer(head);
    match (&settings.product, head.path.as_str()) {
        (Product::SafeLine { client_token_sha256, .. }, _) => {
            let matches = |token: &str| bool::from(Sha256::digest(token)[..].ct_eq(&client_token_sha256[..]));
            if !bearer.as_deref().is_some_and(matches) {
                return Err(challenge(r#"Bearer realm="safeline-mcp""#, "Unauthorized\n"));
            }
        }
        (Product::Safeguard { .. }, "/healthz") => return Ok(Route::Health),
        (Product::Safeguard { .. }, "/readyz") => return Ok(Route::Readiness),
        (Product::Safeguard { .. }, _) => {}
    }
    check_host_and_origin(settings, head)?;
    if head.path != "/mcp" {
        return Err(Response::text(404, "Not found. MCP is at /mcp."));
    }
    let bearer = bearer.ok_or_else(|| challenge(r#"Bearer realm="safeguard-mcp""#, NO_BEARER))?;
    if !head.is_post {
        return Err(Response::text(405, "This server keeps no session or stream. Use POST.").with("allow", "POST"));
    }
    let content_type = head.header("content-type").unwrap_or_default();
    if !content_type.split(';').next().unwrap_or_default().trim().eq_ignore_ascii_case("application/json") {
        return Err(Response::text(415, "Content-Type must be application/json."));
    }
    Ok(Route::Mcp { bearer })
}

/// For a relayed bearer that the appliance turned down.
pub fn token_rejected() -> Response {
    let advice = "The appliance rejected this token. `sallyport safeguard login` gets a new one.";
    challenge(r#"Bearer realm="safeguard-mcp", error="invalid_token""#, advice)
}

fn challenge(header: &'static str, body: &str) -> Response {
    Response::text(401, body).with("www-authenticate", header)
}

fn bearer(head: &Head) -> Option<String> {
    let header = head.header("authorization")?;
    let (scheme, token) = header.split_once([' ', '\t'])?;
    let token = token.trim_start();
    let is_token = scheme.eq_ignore_ascii_case("bearer") && token.bytes().all(|byte| byte.is_ascii_graphic());
    is_token.then(|| token.to_owned())
}

fn check_host_and_origin(settings: &Settings, head: &Head) -> Result<(), Response> {
    let is_listed = |host: &Address| {
        (settings.hosts.iter()).any(|ours| ours.host == host.host && (ours.port.is_none() || ours.port == host.port))
    };
    let Some(host) = Address::parse_host(&head.authority).filter(|host| host.is_loopback() || is_listed(host)) else {
        return Err(Response::text(
            403,
            "This Host is not allowed. An operator can add it to SALLYPORT_ALLOWED_HOSTS.",
        ));
    };
    let is_allowed = |origin: Address| {
        (host.is_loopback() && origin.is_loopback()) || settings.origins.iter().any(|ours| ours.has_origin_of(&origin))
    };
    if head.header("origin").is_some_and(|origin| !Address::parse(&origin).is_some_and(is_allowed)) {
        return Err(Response::text(
            403,
            "This Origin is not allowed. An operator can add it to SALLYPORT_ALLOWED_ORIGINS.",
        ));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::tests::{CLIENT_TOKEN, SAFEGUARD, SAFELINE, settings};

    fn status(settings: &Settings, authority: &str, headers: &[(&str, &str)]) -> u16 {
        let head = Head::post(authority, &[headers, &[("Content-Type", "application/json")]].concat());
        admit(settings, &head).map_or_else(|refusal| refusal.status, |_| 200)
    }

    #[test]
    fn safeline_needs_its_own_token_and_safeguard_any_bearer() {
        let right = format!("bearer  {CLIENT_TOKEN}");
        for (product, authorization, expected) in [
            (SAFELINE, right.as_str(), 200),
            (SAFELINE, "Bearer admin", 401),
            (SAFELINE, "", 401),
            (SAFEGUARD, "Bearer abc", 200),
            (SAFEGUARD, "Bearer ", 401),
            (SAFEGUARD, "Bearer a, Bearer b", 401),
            (SAFEGUARD, "Basic abc", 401),
        ] {
            let got = status(&settings(product, &[]).unwrap(), "localhost", &[("Authorization", authorization)]);
            assert_eq!(got, expected, "{authorization}");
        }
    }

    #[test]
    fn only_listed_hosts_and_origins_get_in() {
        let settings = settings(SAFEGUARD, &[("MCP_PUBLIC_URL", "https://mcp.test/")]).unwrap();
        for (host, origin, expected) in [
            ("MCP.test:8080", None, 200),
            ("mcp.test", Some("https://mcp.test:443"), 200),
            ("[::1]:8080", Some("http://localhost:6274"), 200),
            ("other.test", None, 403),
            ("mcp.test", Some("http://mcp.test"), 403),
            ("mcp.test", Some("http://localhost"), 403),
            ("127.0.0.1", Some("null"), 403),
        ] {
            let mut headers = vec![("Authorization", "Bearer abc")];
            headers.extend(origin.map(|origin| ("Origin", origin)));
            assert_eq!(status(&settings, host, &headers), expected, "{host} {origin:?}");
        }
    }
}
