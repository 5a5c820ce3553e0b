//! What a request does, which its method does not tell.

bitflags::bitflags! {
    /// A request has exactly one of `READ`, `REQUEST` and `WRITE`, and any of the rest.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Effects: u16 {
        /// Changes nothing.
        const READ = 1;
        /// Opens, uses or closes the caller's own access request.
        const REQUEST = 1 << 1;
        /// Any other change.
        const WRITE = 1 << 2;
        /// May remove something.
        const DELETE = 1 << 3;
        /// A person confirms it by default. The route's cautions say why.
        const DANGEROUS = 1 << 4;
        /// The purpose of the reply is to hand out a secret.
        const REVEALS = 1 << 5;
        /// Sets a secret that the caller chose.
        const SETS_SECRET = 1 << 6;
        /// The whole request body is a secret.
        const SECRET_BODY = 1 << 7;
        /// The reply may have a secret field among others.
        const HOLDS_SECRET = 1 << 8;
        /// The reply is bare text, and no secret.
        const TEXT = 1 << 9;
        /// Needs no token.
        const ANONYMOUS = 1 << 10;
        /// Revokes the token that it carries.
        const SIGNS_OUT = 1 << 11;
        /// Takes a file, not JSON.
        const UPLOAD = 1 << 12;
        /// A person confirms it, whatever the setting.
        const ALWAYS_ASKS = 1 << 13;
    }
}

impl Effects {
    /// Whether anything can change, an access request included.
    pub fn changes(self) -> bool {
        !self.contains(Self::READ)
    }
}

/// When a person must confirm something, with the sentence that tells them why.
#[derive(Clone, Copy)]
pub enum Review {
    ByDefault(&'static str),
    Always(&'static str),
}
