//! Where a code may be sent: to loopback, or to an https URI that the operator listed.
//!
//! Client ids can be forged, so each step that redirects asks this policy again.

use sallyport_perimeter::is_loopback;
use url::Url;

/// The callbacks of Claude and of VS Code.
pub const DEFAULT_REDIRECTS: [&str; 4] = [
    "https://claude.ai/api/mcp/auth_callback",
    "https://claude.com/api/mcp/auth_callback",
    "https://vscode.dev/redirect",
    "https://insiders.vscode.dev/redirect",
];

const MAX_URI_BYTES: usize = 512;

pub(super) struct Redirects(Vec<Url>);

impl Redirects {
    pub(super) fn new(listed: &[String]) -> Self {
        Self(
            listed
                .iter()
                .map(String::as_str)
                .filter_map(parse)
                .collect(),
        )
    }

    /// The URI as a browser would read it, or why no code may go there.
    pub(super) fn admit(&self, uri: &str) -> Result<Url, String> {
        let Some(url) = parse(uri) else {
            return Err(format!(
                "A redirect URI must be https, or http on loopback, with no wildcard, user or fragment, \
                 and at most {MAX_URI_BYTES} bytes long."
            ));
        };
        if is_loopback(&url) || self.0.contains(&url) {
            return Ok(url);
        }
        Err(format!(
            "{url} is not an allowed redirect URI. The operator can add it to BRIDGE_ALLOWED_REDIRECTS."
        ))
    }
}

/// A URI whose form would allow it to be a redirect.
pub(super) fn parse(uri: &str) -> Option<Url> {
    let url = Url::parse(uri)
        .ok()
        .filter(|url| url.as_str().len() <= MAX_URI_BYTES)?;
    let is_private = url.scheme() == "https" || (url.scheme() == "http" && is_loopback(&url));
    let is_plain =
        url.username().is_empty() && url.password().is_none() && url.fragment().is_none();
    (is_private && is_plain && !uri.contains('*')).then_some(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_goes_only_to_loopback_or_to_a_listed_uri() {
        let redirects = Redirects::new(&[
            "https://app.example/done".to_owned(),
            "http://plain.example/".to_owned(),
        ]);
        for (uri, admitted) in [
            ("http://localhost:4711/callback", true),
            ("http://127.0.0.2/", true),
            ("http://[::1]:80/a?b=c", true),
            ("https://APP.example:443/done", true),
            ("https://app.example/done/more", false),
            ("https://app.example/done?next=1", false),
            ("https://app.example:8443/done", false),
            ("http://plain.example/", false),
            ("http://localhost.other.example/", false),
            ("http://localhost@other.example/", false),
            ("http://other.example\\@localhost/", false),
            ("http://localhost/#part", false),
            ("javascript://localhost/%0Aalert(1)", false),
            ("/callback", false),
        ] {
            assert_eq!(redirects.admit(uri).is_ok(), admitted, "{uri}");
        }
    }
}
