//! A call that was routed and admitted.

use serde_json::Value;

use super::spec::Operation;
use crate::wire::Call;

pub struct Request<'a> {
    pub call: &'a Call,
    pub operation: &'a Operation<'a>,
    /// The segments below `/v4`, with the spec's spelling of the literal ones.
    pub path: &'a [&'a str],
    /// The caller's `User` row; `Null` if anonymous.
    pub user: &'a Value,
}
