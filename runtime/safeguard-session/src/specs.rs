//! Fetches one of the appliance's OpenAPI files.

use sallyport_policy::Method;
use sallyport_upstream::{OwnRequest, Token, WireError};

use crate::rsts::Rsts;

const MAX_SPEC_BYTES: usize = 64 << 20;

#[derive(Clone, Debug, thiserror::Error)]
pub enum CatalogError {
    #[error(transparent)]
    Wire(#[from] WireError),
    #[error("the appliance serves its OpenAPI files only after sign-in")]
    NeedsToken,
    #[error("the appliance rejected the token that asked for its OpenAPI files")]
    TokenRejected,
    #[error("the appliance answered HTTP {0} for an OpenAPI file")]
    Status(u16),
    #[error("an OpenAPI file could not be read")]
    Unreadable,
}

/// `service` is `core`, `appliance` or `notification`.
pub async fn fetch_spec(
    rsts: &Rsts,
    token: Option<&Token>,
    service: &str,
) -> Result<Vec<u8>, CatalogError> {
    let target = format!("/service/{service}/swagger/v4/swagger.json");
    let request = OwnRequest {
        token,
        max_reply_bytes: Some(MAX_SPEC_BYTES),
        ..OwnRequest::new(Method::Get, &target)
    };
    let reply = rsts.exchange(request).await?;
    match reply.status {
        200 => Ok(reply.body),
        401 | 403 if token.is_none() => Err(CatalogError::NeedsToken),
        401 => Err(CatalogError::TokenRejected),
        status => Err(CatalogError::Status(status)),
    }
}
