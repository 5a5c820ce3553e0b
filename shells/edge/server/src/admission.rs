//! Decides from a request's head alone who gets in: bearer, `Host`, `Origin`, path, method and type.

use sallyport_perimeter::{bearer, has_digest};

use crate::{
    message::{Head, Response},
    settings::{Product, Settings},
};

const NO_BEARER: &str =
    "Send a Safeguard user token as `Authorization: Bearer`. `sallyport safeguard login` gets one.";

pub enum Route {
    Health,
    Readiness,
    Mcp { bearer: String },
}

pub fn admit(settings: &Settings, head: &Head) -> Result<Route, Response> {
    let path = settings.perimeter.local_target(&head.path);
    match (&settings.product, path) {
        (
            Product::SafeLine {
                client_token_sha256,
                ..
            },
            _,
        ) => {
            if !has_digest(&head.headers, client_token_sha256) {
                return Err(challenge(
                    r#"Bearer realm="safeline-mcp""#,
                    "Unauthorized\n",
                ));
            }
        }
        (Product::Safeguard { .. }, "/healthz") => return Ok(Route::Health),
        (Product::Safeguard { .. }, "/readyz") => return Ok(Route::Readiness),
        (Product::Safeguard { .. }, _) => {}
    }
    let perimeter = &settings.perimeter;
    perimeter
        .check_host(&head.authority)
        .and_then(|()| perimeter.check_origin(&head.authority, &head.headers))
        .map_err(|denial| Response::text(403, denial.text()))?;
    if path != "/mcp" {
        return Err(Response::text(404, "Not found. MCP is at /mcp."));
    }
    let bearer = bearer(&head.headers)
        .ok_or_else(|| challenge(r#"Bearer realm="safeguard-mcp""#, NO_BEARER))?;
    if !head.is_post {
        return Err(
            Response::text(405, "This server keeps no session or stream. Use POST.")
                .with("allow", "POST"),
        );
    }
    let content_type = head.header("content-type").unwrap_or_default();
    if !content_type
        .split(';')
        .next()
        .unwrap_or_default()
        .trim()
        .eq_ignore_ascii_case("application/json")
    {
        return Err(Response::text(
            415,
            "Content-Type must be application/json.",
        ));
    }
    Ok(Route::Mcp {
        bearer: bearer.to_owned(),
    })
}

/// For a relayed bearer that the appliance turned down.
pub fn token_rejected() -> Response {
    let advice = "The appliance rejected this token. `sallyport safeguard login` gets a new one.";
    challenge(
        r#"Bearer realm="safeguard-mcp", error="invalid_token""#,
        advice,
    )
}

fn challenge(header: &'static str, body: &str) -> Response {
    Response::text(401, body).with("www-authenticate", header)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::tests::{CLIENT_TOKEN, SAFEGUARD, SAFELINE, settings};

    fn status(settings: &Settings, authority: &str, headers: &[(&str, &str)]) -> u16 {
        let head = Head::post(
            authority,
            &[headers, &[("Content-Type", "application/json")]].concat(),
        );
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
            let got = status(
                &settings(product, &[]).unwrap(),
                "localhost",
                &[("Authorization", authorization)],
            );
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
            assert_eq!(
                status(&settings, host, &headers),
                expected,
                "{host} {origin:?}"
            );
        }
    }
}
