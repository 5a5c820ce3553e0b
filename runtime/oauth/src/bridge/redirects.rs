//! Where a code may be sent: to loopback, or to a URI that the operator listed.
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
/// A browser opens these itself, so none leads to an installed program.
const BROWSER_SCHEMES: [&str; 11] = [
    "about",
    "blob",
    "data",
    "file",
    "filesystem",
    "ftp",
    "javascript",
    "vbscript",
    "view-source",
    "ws",
    "wss",
];

pub(super) struct Redirects(Vec<Listed>);

/// One entry of the operator's list.
pub(super) enum Listed {
    Exactly(Url),
    /// From `https://host/path/*`: this text, and then one more segment.
    Below(String),
}

impl Listed {
    pub(super) fn parse(entry: &str) -> Option<Self> {
        match entry.strip_suffix('*') {
            None => parse(entry).map(Self::Exactly),
            Some(start) => {
                let is_folder = |url: &Url| {
                    url.scheme() == "https" && url.query().is_none() && start.ends_with('/')
                };
                parse(start)
                    .filter(is_folder)
                    .map(|url| Self::Below(url.into()))
            }
        }
    }

    fn covers(&self, url: &Url) -> bool {
        let is_segment = |rest: &str| {
            !rest.is_empty()
                && rest
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        match self {
            Self::Exactly(listed) => listed == url,
            Self::Below(start) => url.as_str().strip_prefix(start).is_some_and(is_segment),
        }
    }
}

impl Redirects {
    pub(super) fn new(listed: &[String]) -> Self {
        Self(
            listed
                .iter()
                .filter_map(|entry| Listed::parse(entry))
                .collect(),
        )
    }

    /// The URI as a browser would read it, or why no code may go there.
    pub(super) fn admit(&self, uri: &str) -> Result<Url, String> {
        let Some(url) = parse(uri) else {
            return Err(format!(
                "A redirect URI must be https, http on loopback or a program's own scheme, with no wildcard, user or \
                 fragment, and at most {MAX_URI_BYTES} bytes long."
            ));
        };
        if (is_web(&url) && is_loopback(&url)) || self.0.iter().any(|listed| listed.covers(&url)) {
            return Ok(url);
        }
        Err(format!(
            "{url} is not an allowed redirect URI. The operator can add it to BRIDGE_ALLOWED_REDIRECTS, beside the word `defaults`."
        ))
    }
}

pub(super) fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

/// A URI whose form would allow it to be a redirect.
fn parse(uri: &str) -> Option<Url> {
    let url = Url::parse(uri)
        .ok()
        .filter(|url| url.as_str().len() <= MAX_URI_BYTES)?;
    let is_private = match url.scheme() {
        "http" => is_loopback(&url),
        // `host:443/path` would read as a scheme.
        scheme => !BROWSER_SCHEMES.contains(&scheme) && !url.cannot_be_a_base(),
    };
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
            "editor://app/callback".to_owned(),
            "https://hub.example/oauth/*".to_owned(),
            "javascript://app/x".to_owned(),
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
            ("editor://app/callback", true),
            ("editor://app/other", false),
            ("editor://localhost/", false),
            ("javascript://app/x", false),
            ("https://hub.example/oauth/a-1", true),
            ("https://hub.example/oauth/", false),
            ("https://hub.example/oauth/a/b", false),
            ("https://hub.example/oauth/a?to=b", false),
            ("https://hub.example/oauth/..%2Fa", false),
            ("https://hub.example/oauth/../a", false),
        ] {
            assert_eq!(redirects.admit(uri).is_ok(), admitted, "{uri}");
        }
    }
}
