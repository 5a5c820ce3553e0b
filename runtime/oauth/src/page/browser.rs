//! What we keep in the person's browser: proof that a form was ours, and a sign-in that is under way.
//!
//! Anyone can write a URL, so nothing in one proves that a person agreed. Only a form that passed
//! [`Browser::own_form`] may park a sign-in, and only a parked sign-in can be resumed.

use bytes::Bytes;
use cookie::{Cookie, SameSite, time::Duration};
use http::{HeaderValue, Request, StatusCode, header};
use sallyport_gate::{Seal, random_text};
use sallyport_observe::unix_now;
use serde::{Serialize, de::DeserializeOwned};
use subtle::ConstantTimeEq;
use url::Url;

use super::{html::problem, packed::Packer, params::Params, reply::Reply};

/// How long a person has to sign in at the appliance.
pub(crate) const SIGN_IN_SECONDS: u32 = 600;
/// Browsers silently drop a cookie whose name and value are longer.
const MAX_COOKIE_BYTES: usize = 4096;
const FORM_SLOT: &str = "form";

pub(crate) struct Browser<'a> {
    request: &'a Request<Bytes>,
    packer: Packer<'a>,
}

impl<'a> Browser<'a> {
    pub(crate) fn new(
        request: &'a Request<Bytes>,
        public_url: &'a str,
        seal: Option<&'a Seal>,
    ) -> Self {
        Self {
            request,
            packer: Packer { seal, public_url },
        }
    }

    /// `page` gets the value for its form's `csrf` field. The form posts to the page's own URL.
    pub(crate) fn with_form(&self, page: impl FnOnce(&str) -> Reply) -> Reply {
        // Reusing the token keeps the forms in other tabs valid.
        let token = self.read(FORM_SLOT).unwrap_or_else(|| random_text(32));
        with_cookie(page(&token), &self.cookie(FORM_SLOT, token))
    }

    /// The posted form, if it came from a page that [`Self::with_form`] gave to this browser.
    pub(crate) fn own_form(&self) -> Option<Params> {
        // Other ports of a host share its cookies, so on loopback the token alone proves too little.
        let ours = Url::parse(self.packer.public_url)
            .ok()?
            .origin()
            .ascii_serialization();
        let from_our_page = self
            .request
            .headers()
            .get(header::ORIGIN)
            .is_none_or(|origin| origin == ours.as_str());
        let form = Params::of_form(self.request)?;
        let has_token = bool::from(
            form.one("csrf")?
                .as_bytes()
                .ct_eq(self.read(FORM_SLOT)?.as_bytes()),
        );
        (from_our_page && has_token).then_some(form)
    }

    /// The answer to a form that [`Self::own_form`] did not accept.
    pub(crate) fn refuse_form(&self) -> Reply {
        let cause = "The form did not come from this server's page, or the browser did not keep its cookie.";
        let target = self
            .request
            .uri()
            .path_and_query()
            .map_or("/", |target| target.as_str());
        let own_url = format!("{}{target}", self.packer.public_url);
        problem(
            StatusCode::FORBIDDEN,
            "Nothing was approved",
            cause,
            "Allow cookies for this site, and start again.",
            Some(&own_url),
        )
    }

    pub(crate) fn public_url(&self) -> &str {
        self.packer.public_url
    }

    /// The cookie that holds `value` while the person is at the appliance, unless it is too large for one.
    pub(crate) fn park(&self, slot: &str, value: &impl Serialize) -> Option<Cookie<'static>> {
        let mut cookie = self.cookie(
            slot,
            self.packer
                .pack(slot, unix_now() + u64::from(SIGN_IN_SECONDS), value),
        );
        cookie.set_max_age(Duration::seconds(SIGN_IN_SECONDS.into()));
        (cookie.name().len() + cookie.value().len() < MAX_COOKIE_BYTES).then_some(cookie)
    }

    /// What was parked, and the cookie that removes it.
    pub(crate) fn resume<T: DeserializeOwned>(&self, slot: &str) -> Option<(T, Cookie<'static>)> {
        let value = self.packer.unpack(slot, &self.read(slot)?)?;
        let mut removal = self.cookie(slot, String::new());
        removal.set_max_age(Duration::ZERO);
        Some((value, removal))
    }

    fn read(&self, slot: &str) -> Option<String> {
        let name = self.name(slot);
        // Another application on this host may have set a cookie that is not ASCII.
        let lines = self.request.headers().get_all(header::COOKIE).iter();
        let cookies =
            lines.flat_map(|line| Cookie::split_parse(String::from_utf8_lossy(line.as_bytes())));
        let found = cookies
            .flatten()
            .find(|cookie| cookie.name() == name && !cookie.value().is_empty());
        found.map(|cookie| cookie.value().to_owned())
    }

    /// `Lax`, because the way back from the appliance is a navigation from another site.
    fn cookie(&self, slot: &str, value: String) -> Cookie<'static> {
        let cookie = Cookie::build((self.name(slot), value))
            .path("/")
            .http_only(true);
        cookie
            .secure(self.is_https())
            .same_site(SameSite::Lax)
            .build()
    }

    /// The prefix keeps sibling hosts from planting the cookie. Browsers allow it only with HTTPS.
    fn name(&self, slot: &str) -> String {
        format!(
            "{}sallyport-{slot}",
            if self.is_https() { "__Host-" } else { "" }
        )
    }

    fn is_https(&self) -> bool {
        self.packer
            .public_url
            .get(..6)
            .is_some_and(|scheme| scheme.eq_ignore_ascii_case("https:"))
    }
}

pub(crate) fn with_cookie(mut reply: Reply, cookie: &Cookie<'_>) -> Reply {
    if let Ok(line) = HeaderValue::try_from(cookie.to_string()) {
        reply.headers_mut().append(header::SET_COOKIE, line);
    }
    reply
}

#[cfg(test)]
mod tests {
    use super::*;

    const PUBLIC: &str = "https://mcp.example";

    fn post(cookie: &str, origin: &str, body: &'static str) -> Request<Bytes> {
        let request =
            Request::post("/").header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
        request
            .header(header::COOKIE, cookie.as_bytes())
            .header(header::ORIGIN, origin)
            .body(body.into())
            .unwrap()
    }

    #[test]
    fn a_form_needs_our_origin_and_the_token_in_our_cookie() {
        for (cookie, origin, body, accepted) in [
            ("name=Zoë; __Host-sallyport-form=t", PUBLIC, "csrf=t", true),
            ("__Host-sallyport-form=t", PUBLIC, "csrf=u", false),
            ("__Host-sallyport-form=", PUBLIC, "csrf=", false),
            ("sallyport-form=t", PUBLIC, "csrf=t", false),
            (
                "__Host-sallyport-form=t",
                "https://mcp.example:8443",
                "csrf=t",
                false,
            ),
            ("__Host-sallyport-form=t", "null", "csrf=t", false),
        ] {
            let request = post(cookie, origin, body);
            assert_eq!(
                Browser::new(&request, PUBLIC, None).own_form().is_some(),
                accepted,
                "{cookie} {origin} {body}"
            );
        }
    }

    #[test]
    fn a_sign_in_resumes_only_from_its_own_slot() {
        let first = post("", PUBLIC, "");
        let cookie = Browser::new(&first, PUBLIC, None).park("a", &7).unwrap();
        let second = post(&cookie.stripped().to_string(), PUBLIC, "");
        let resume = |slot| {
            Browser::new(&second, PUBLIC, None)
                .resume::<u8>(slot)
                .map(|(value, _)| value)
        };
        assert_eq!((resume("a"), resume("b")), (Some(7), None));
    }
}
