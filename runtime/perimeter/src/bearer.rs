//! The `Authorization` header.

use http::{HeaderMap, header};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

/// None unless there is exactly one: of two, a proxy and we might each believe a different one.
pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let mut lines = headers.get_all(header::AUTHORIZATION).iter();
    let line = lines.next().filter(|_| lines.next().is_none())?;
    let mut words = line.to_str().ok()?.split_whitespace();
    let (scheme, token) = (words.next()?, words.next()?);
    (scheme.eq_ignore_ascii_case("bearer") && words.next().is_none()).then_some(token)
}

/// Whether the request's bearer has this SHA-256.
pub fn has_digest(headers: &HeaderMap, digest: &[u8; 32]) -> bool {
    bearer(headers).is_some_and(|token| Sha256::digest(token).as_slice().ct_eq(digest).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_well_formed_bearer_counts() {
        for (lines, expected) in [
            (&["bearer  abc"][..], Some("abc")),
            (&["Bearer "], None),
            (&["Basic abc"], None),
            (&["Bearer a, Bearer b"], None),
            (&["Bearer a", "Bearer b"], None),
        ] {
            let headers = lines
                .iter()
                .map(|line| (header::AUTHORIZATION, line.parse().unwrap()))
                .collect();
            assert_eq!(bearer(&headers), expected, "{lines:?}");
        }
    }
}
