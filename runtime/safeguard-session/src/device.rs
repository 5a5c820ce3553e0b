//! Sign-in by device code: a person approves in a browser while we poll.

use std::time::Duration;

use sallyport_upstream::Token;
use serde_json::json;
use tokio::time::Instant;

use crate::rsts::{Rsts, SignInError};

const DEFAULT_INTERVAL_SECONDS: u64 = 5;
const GRANT_OFF: &str = "the appliance does not allow sign-in by device code";

/// What the person must open and confirm.
pub struct DevicePrompt {
    pub url: String,
    pub user_code: String,
    pub expires_in: u64,
    pub(crate) interval: Duration,
    device_code: Token,
}

pub async fn start_device(rsts: &Rsts) -> Result<DevicePrompt, SignInError> {
    // Only an empty client id matches whichever address the person's browser uses.
    let start = json!({"client_id": "", "scope": "rsts:sts:primaryproviderid:local"});
    let reply = rsts.post("/RSTS/oauth2/DeviceLogin", start).await?;
    let answer = reply.json();
    let text = |name: &str| {
        answer[name]
            .as_str()
            .filter(|text| !text.is_empty())
            .map(str::to_owned)
    };
    let url = text("verification_uri_complete").or_else(|| text("verification_uri"));
    if let (Some(url), Some(user_code), Some(device_code)) =
        (url, text("user_code"), text("device_code"))
    {
        let interval = Duration::from_secs(
            answer["interval"]
                .as_u64()
                .unwrap_or(DEFAULT_INTERVAL_SECONDS)
                .clamp(1, 30),
        );
        let expires_in = answer["expires_in"].as_u64().unwrap_or(300).min(1800);
        return Ok(DevicePrompt {
            url,
            user_code,
            expires_in,
            interval,
            device_code: Token::new(device_code),
        });
    }
    let page = String::from_utf8_lossy(&reply.body).to_ascii_lowercase();
    if page.contains("device code grant type is not allowed")
        || page.contains("oauth2devicecodenotallowed")
    {
        return Err(SignInError::Rejected(GRANT_OFF.into()));
    }
    Err(SignInError::at("the start of a device sign-in", &reply))
}

/// Polls until the person decides or the code expires, and calls `still_waiting` after each poll in between.
pub async fn finish_device(
    rsts: &Rsts,
    prompt: &DevicePrompt,
    still_waiting: impl Fn(),
) -> Result<Token, SignInError> {
    let deadline = Instant::now() + Duration::from_secs(prompt.expires_in);
    let mut interval = prompt.interval;
    while Instant::now() < deadline {
        tokio::time::sleep(interval).await;
        let grant = json!({"grant_type": "urn:ietf:params:oauth:grant-type:device_code",
                "device_code": prompt.device_code.expose(), "client_id": ""});
        // A hiccup in the network should not cost the person their code.
        if let Some(reply) = rsts
            .post("/RSTS/oauth2/token", grant)
            .await
            .ok()
            .filter(|reply| reply.status < 500)
        {
            match reply.json()["error"].as_str() {
                Some("authorization_pending") => {}
                Some("slow_down") => interval += Duration::from_secs(DEFAULT_INTERVAL_SECONDS),
                Some("expired_token") => break,
                _ => return rsts.trade(&reply).await,
            }
        }
        still_waiting();
    }
    Err(SignInError::Rejected(
        "the sign-in code expired before anyone approved it".into(),
    ))
}
