//! What a JWT says of itself. Nothing is verified: only the appliance decides whether a token is valid.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde_json::Value;

/// In Unix seconds.
pub fn claimed_expiry(token: &str) -> Option<u64> {
    claim(token, "exp")?.as_u64()
}

pub fn claimed_subject(token: &str) -> Option<String> {
    claim(token, "sub")?.as_str().map(str::to_owned)
}

fn claim(token: &str, name: &str) -> Option<Value> {
    let claims = URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    Some(
        serde_json::from_slice::<Value>(&claims)
            .ok()?
            .get_mut(name)?
            .take(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_well_formed_claim_is_read() {
        for (claims, expiry) in [
            (r#"{"exp":17}"#, Some(17)),
            (r#"{"exp":"17"}"#, None),
            ("[17]", None),
            ("{", None),
        ] {
            assert_eq!(
                claimed_expiry(&format!("e30.{}.c2ln", URL_SAFE_NO_PAD.encode(claims))),
                expiry,
                "{claims}"
            );
        }
        assert_eq!(claimed_expiry("opaque"), None);
    }
}
