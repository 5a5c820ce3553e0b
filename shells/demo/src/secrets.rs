//! The simulators' published secrets.

/// Part of every secret value and token.
pub const CANARY: &str = "canary-s3cret";
/// The password of every user.
pub const PASSWORD: &str = "demo-password";
/// The answer to the prompt that `Behaviour::second_factor` turns on.
pub const SECOND_FACTOR_CODE: &str = "123456";
