//! The appliance's error body: `{Code, Message, InnerError}`, and `ModelState` for a body that fails validation.

use serde_json::{Value, json};

use crate::wire::Reply;

pub type Outcome<T = Reply> = Result<T, ApiError>;

#[derive(Debug)]
pub struct ApiError {
    pub status: u16,
    pub code: u32,
    message: String,
    /// A property of the request's body, and what is wrong with it.
    invalid: Option<(String, String)>,
}

impl ApiError {
    pub fn new(status: u16, code: u32, message: impl Into<String>) -> Self {
        Self {
            status,
            code,
            message: message.into(),
            invalid: None,
        }
    }

    pub fn bad_request(code: u32, message: impl Into<String>) -> Self {
        Self::new(400, code, message)
    }

    pub fn invalid(property: &str, problem: impl Into<String>) -> Self {
        let invalid = Some((format!("entity.{property}"), problem.into()));
        Self {
            invalid,
            ..Self::bad_request(70000, "The request is invalid.")
        }
    }

    pub fn missing_body() -> Self {
        Self::bad_request(60245, "Missing request body.")
    }

    /// 401 without a live token, 403 without the role.
    pub fn unauthorized(status: u16) -> Self {
        Self::new(status, 60108, "Authorization is required for this request.")
    }

    pub fn not_found(collection: &str, id: &str) -> Self {
        Self::new(404, 60031, format!("{collection} has no entry '{id}'."))
    }

    pub fn body(&self) -> Value {
        let mut body = json!({"Code": self.code, "Message": self.message, "InnerError": null});
        if let Some((property, problem)) = &self.invalid {
            body["ModelState"][property] = json!([problem]);
        }
        body
    }

    pub fn into_reply(self) -> Reply {
        Reply::json(self.status, &self.body())
    }
}
