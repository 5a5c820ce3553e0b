//! The only thing that a platform can send for a tool.

use sallyport_policy::{Carriage, Effects, Inspected, Method, Unmasked};
use serde_json::{Value, json};
use zeroize::Zeroizing;

/// A request that the policy admitted and, where that is needed, a person confirmed.
///
/// A platform gets one from the gate, and may send it:
///
/// ```
/// use sallyport_gate::{Approved, Platform};
/// async fn once(platform: &mut impl Platform, request: Approved) {
///     let _ = platform.send(request).await;
/// }
/// ```
///
/// It cannot send without a decision, since it cannot make one:
///
/// ```compile_fail,E0451
/// use sallyport_gate::Approved;
/// use sallyport_policy::{Effects, Method};
/// let request = Approved { method: Method::Delete, target: String::new(), body: None, effects: Effects::WRITE };
/// ```
///
/// It cannot send twice, nor keep a copy:
///
/// ```compile_fail,E0382
/// use sallyport_gate::{Approved, Platform};
/// async fn twice(platform: &mut impl Platform, request: Approved) {
///     let _ = platform.send(request).await;
///     let _ = platform.send(request).await;
/// }
/// ```
///
/// ```compile_fail,E0599
/// fn copy(request: sallyport_gate::Approved) {
///     let _ = request.clone();
/// }
/// ```
pub struct Approved {
    pub(crate) method: Method,
    pub(crate) target: String,
    pub(crate) body: Option<(&'static str, Zeroizing<Vec<u8>>)>,
    pub(crate) effects: Effects,
}

impl Approved {
    pub fn method(&self) -> Method {
        self.method
    }

    /// The encoded path and query, from the API's root on.
    pub fn target(&self) -> &str {
        &self.target
    }

    /// The content type and the bytes.
    pub fn body(&self) -> Option<(&'static str, &[u8])> {
        self.body
            .as_ref()
            .map(|(kind, bytes)| (*kind, bytes.as_slice()))
    }

    pub fn needs_token(&self) -> bool {
        !self.effects.contains(Effects::ANONYMOUS)
    }
}

/// `edited` is the whole entity that an edit sends in place of its patch.
pub(crate) fn body(
    request: &Inspected,
    edited: Option<&Unmasked>,
) -> Option<(&'static str, Zeroizing<Vec<u8>>)> {
    let as_json = |body: &Value| ("application/json", body.to_string().into_bytes().into());
    let Some(file) = &request.file else {
        return edited
            .map(|edited| &edited.entity)
            .or(request.body.as_ref())
            .map(as_json);
    };
    Some(match &file.carriage {
        Carriage::Stream => ("application/octet-stream", file.upload.bytes.clone()),
        Carriage::Text {
            property: None,
            text,
        } => as_json(&text.as_str().into()),
        Carriage::Text {
            property: Some(property),
            text,
        } => {
            let mut body = request.body.clone().unwrap_or_else(|| json!({}));
            body[property] = text.as_str().into();
            as_json(&body)
        }
    })
}
