//! What a site's settings and health checks mean.

use serde_json::Value;

/// The console's `mode` may say "defend" all the same.
pub fn has_protection_off(site: &Value) -> bool {
    site["semantics"] == false
}

/// The numbers in `state` are undocumented, so only the error tells.
pub fn health(site: &Value, upstream: &Value) -> &'static str {
    match upstream["error"].as_str().unwrap_or_default() {
        _ if site["health_check"] == false => "unknown",
        "" => "healthy",
        _ => "unhealthy",
    }
}
