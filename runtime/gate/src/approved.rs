//! The only thing that a platform can send for a tool.

use sallyport_policy::{Effects, Method};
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
    pub(crate) body: Option<Zeroizing<String>>,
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

    /// JSON text.
    pub fn body(&self) -> Option<&str> {
        self.body.as_deref().map(String::as_str)
    }

    pub fn needs_token(&self) -> bool {
        !self.effects.contains(Effects::ANONYMOUS)
    }
}
