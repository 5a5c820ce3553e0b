//! What the bridge and the person's page share: HTML, cookies, forms and carried state.

pub(crate) mod browser;
pub(crate) mod html;
pub(crate) mod packed;
pub(crate) mod params;
pub(crate) mod reply;

/// Where the appliance returns the browser, for the bridge and for links alike.
pub(crate) const CALLBACK_PATH: &str = "/authorize/callback";

/// The client id that the appliance sees on the way to `CALLBACK_PATH`: the public URL, unless one is configured.
pub(crate) fn rsts_client_id<'a>(configured: &'a str, public_url: &'a str) -> &'a str {
    if configured.is_empty() {
        public_url
    } else {
        configured
    }
}
