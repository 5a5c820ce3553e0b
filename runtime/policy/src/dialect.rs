//! What differs on the wire between the two kinds of appliance.

#[derive(Clone, Copy)]
pub struct Dialect {
    pub token_header: &'static str,
    token_prefix: &'static str,
    pub max_reply_bytes: usize,
}

impl Dialect {
    pub const SAFEGUARD: Self =
        Self { token_header: "authorization", token_prefix: "Bearer ", max_reply_bytes: 16 << 20 };
    pub const SAFELINE: Self = Self { token_header: "x-slce-api-token", token_prefix: "", max_reply_bytes: 4 << 20 };

    /// The value of `token_header`.
    pub fn credential(&self, token: &str) -> String {
        [self.token_prefix, token].concat()
    }
}
