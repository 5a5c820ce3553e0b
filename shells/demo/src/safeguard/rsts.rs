//! The sign-in service: the device grant, the password flow with PKCE, and the trade of its tokens for user tokens.
//!
//! The pages for people are in `browser`.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use chrono::Utc;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::browser;
use super::error::{ApiError, Outcome};
use super::users::check_password;
use crate::secrets::SECOND_FACTOR_CODE;
use crate::sign_ins::{CODE_SECONDS, Device};
use crate::state::State;
use crate::tokens::{random_bytes, random_hex};
use crate::wire::{Call, Params, Reply, text};

const ACCESS_TOKEN_SECONDS: u64 = 600;
const USER_CODE_LETTERS: &[u8; 20] = b"BCDFGHJKLMNPQRSTVWXZ";
const SESSION_COOKIE: &str = "RstsSession";

pub fn answer(state: &mut State, call: &Call) -> Reply {
    let fields = call.fields();
    // pysafeguard's password grant doubles the slash after `RSTS`.
    let path = call.path.to_lowercase().replace("//", "/");
    match (call.method.as_str(), path.as_str()) {
        ("POST", "/rsts/oauth2/devicelogin") => start_device(state, call),
        ("POST", "/rsts/oauth2/devicelogin/") => Reply::empty(405),
        ("POST", "/rsts/oauth2/token") => match redeem(state, &fields) {
            Ok(user) => {
                let token = state
                    .sign_ins
                    .access_tokens
                    .issue(&user, ACCESS_TOKEN_SECONDS);
                Reply::json(
                    200,
                    &json!({"access_token": token, "token_type": "Bearer", "expires_in": ACCESS_TOKEN_SECONDS}),
                )
            }
            Err((error, description)) => Reply::json(
                400,
                &json!({"error": error, "error_description": description, "success": false}),
            ),
        },
        ("POST", "/rsts/userlogin/logincontroller") => {
            login_step(state, call, &fields).unwrap_or_else(|problem| Reply::text(400, problem))
        }
        ("GET", "/rsts/oauth2/auth") => {
            Reply::empty(302).header("location", &format!("/RSTS/Login?{}", call.query))
        }
        ("GET", "/rsts/login" | "/rsts/devicelogin") => browser::form(call, 200, ""),
        ("POST", "/rsts/login") => browser::submit(state, call, &fields),
        _ => Reply::empty(404),
    }
}

/// `POST Token/LoginResponse`.
pub fn login_response(state: &mut State, call: &Call) -> Outcome {
    let fields = call.fields();
    let token = fields
        .get("StsAccessToken")
        .ok_or_else(|| ApiError::bad_request(60155, "StsAccessToken is missing."))?;
    let grant = state.sign_ins.access_tokens.grant(token);
    let grant = grant.ok_or_else(|| ApiError::bad_request(60519, "Invalid STS access_token."))?;
    let response = json!({
        "Status": "Success",
        "UserToken": state.tokens.issue(&grant.user, state.behaviour.token_lifetime_seconds),
        "PrimaryProviderId": "local",
        "SecondaryProviderId": null,
        "WebClientInactivityTimeout": 15,
        "DesktopClientInactivityTimeout": 1440,
    });
    Ok(Reply::json(200, &response))
}

fn start_device(state: &mut State, call: &Call) -> Reply {
    if !state.behaviour.device_grant {
        return browser::page(
            400,
            "<p>The OAuth2 device code grant type is not allowed.</p>",
        );
    }
    if !call.json().is_object() {
        return Reply::text(400, "The request body must be JSON.");
    }
    let letters: String = random_bytes(9)
        .into_iter()
        .map(|byte| char::from(USER_CODE_LETTERS[usize::from(byte) % 20]))
        .collect();
    let device_code = format!("{letters}{}", random_hex(24));
    let mut started = json!({
        "device_code": device_code,
        "user_code": format!("{}-{}-{}", &letters[..3], &letters[3..6], &letters[6..]),
        "verification_uri": format!("{}/RSTS/DeviceLogin", call.origin()),
        "verification_uri_complete": format!("{}/RSTS/Login?device={letters}", call.origin()),
        "expires_in": CODE_SECONDS,
    });
    if state.behaviour.device_interval != 5 {
        started["interval"] = json!(state.behaviour.device_interval);
    }
    state.sign_ins.devices.insert(
        device_code,
        Device {
            approver: None,
            expires: Utc::now().timestamp() + CODE_SECONDS,
        },
    );
    Reply::json(200, &started)
}

/// The user that a grant stands for, or an OAuth error and its description.
fn redeem(state: &mut State, fields: &Params) -> Result<String, (&'static str, &'static str)> {
    let field = |name: &str| fields.get(name).unwrap_or_default();
    let now = Utc::now().timestamp();
    match field("grant_type") {
        "urn:ietf:params:oauth:grant-type:device_code" => {
            let device = state
                .sign_ins
                .devices
                .get(field("device_code"))
                .ok_or(("access_denied", ""))?;
            if device.expires <= now {
                return Err(("expired_token", ""));
            }
            let automatic = state
                .behaviour
                .device_auto_approve
                .then(|| "admin".to_owned());
            let user = device
                .approver
                .clone()
                .or(automatic)
                .ok_or(("authorization_pending", ""))?;
            state.sign_ins.devices.remove(field("device_code"));
            Ok(user)
        }
        "authorization_code" => {
            let code = state
                .sign_ins
                .codes
                .remove(field("code"))
                .filter(|code| code.expires > now);
            let code = code.ok_or(("invalid_grant", "The code is unknown, used or expired."))?;
            let proof =
                BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(field("code_verifier").as_bytes()));
            if code.challenge.is_some_and(|challenge| challenge != proof) {
                return Err((
                    "invalid_grant",
                    "The code verifier does not match the challenge.",
                ));
            }
            Ok(code.user)
        }
        "password" => {
            let setting = state
                .store
                .rows("Settings")
                .iter()
                .find(|row| row["Name"] == "Allowed OAuth2 Grant Types");
            if !setting.is_some_and(|setting| text(&setting["Value"]).contains("ResourceOwner")) {
                return Err((
                    "invalid_request",
                    "The resource owner password grant type is not allowed.",
                ));
            }
            check_password(state, field("username"), field("password"))
                .map_err(|problem| ("invalid_grant", problem))?;
            Ok(field("username").to_owned())
        }
        _ => Err(("unsupported_grant_type", "")),
    }
}

/// One step of the login page's controller: 1 begins, 3 checks the password, 7 and 5 ask for and check a second
/// factor, and 6 issues the code.
fn login_step(state: &mut State, call: &Call, fields: &Params) -> Result<Reply, &'static str> {
    let field = |name: &str| fields.get(name).unwrap_or_default();
    if fields
        .get("csrfTokenTextbox")
        .is_none_or(|token| cookie(call, "CsrfToken") != Some(token))
    {
        return Err("The CSRF token does not match its cookie.");
    }
    if !field("directoryComboBox").eq_ignore_ascii_case("local") {
        return Err("Unknown authentication provider.");
    }
    let session_id = cookie(call, SESSION_COOKIE).unwrap_or_default();
    let session = state.sign_ins.sessions.get(session_id).cloned();
    match (field("loginRequestStep"), session) {
        ("1", _) => Ok(Reply::json(200, &json!({}))),
        ("3", _) => {
            check_password(state, field("usernameTextbox"), field("passwordTextbox"))?;
            let (id, is_due) = (random_hex(16), state.behaviour.second_factor);
            let cookie = format!("{SESSION_COOKIE}={id}; Path=/RSTS; Secure; HttpOnly");
            state
                .sign_ins
                .sessions
                .insert(id, (field("usernameTextbox").to_owned(), is_due));
            let body = json!({"SecondaryProviderID": if is_due { "radius" } else { "" }});
            Ok(Reply::json(200, &body).header("set-cookie", &cookie))
        }
        ("7", Some(_)) => Ok(Reply::json(
            200,
            &json!({"State": "prompted", "Message": "Enter your one-time code."}),
        )),
        ("5", Some((user, _))) if field("secondaryLoginTextbox") == SECOND_FACTOR_CODE => {
            state
                .sign_ins
                .sessions
                .insert(session_id.to_owned(), (user, false));
            Ok(Reply::empty(200))
        }
        ("5", Some(_)) => Ok(Reply::json(
            203,
            &json!({"Message": "The one-time code is wrong."}),
        )),
        ("6", Some((user, false))) => {
            state.sign_ins.sessions.remove(session_id);
            let url = format!(
                "{}?code={}",
                field("redirect_uri"),
                state.sign_ins.issue_code(&user, fields)
            );
            Ok(Reply::json(200, &json!({"RelyingPartyUrl": url})))
        }
        _ => Err("The user has not been authenticated."),
    }
}

fn cookie<'a>(call: &'a Call, name: &str) -> Option<&'a str> {
    call.header("cookie")
        .split(';')
        .find_map(|pair| pair.trim().strip_prefix(name)?.strip_prefix('='))
}
