//! Sign-ins under way at the Safeguard appliance.

use std::collections::HashMap;

use chrono::Utc;

use crate::tokens::{Tokens, jwt};
use crate::wire::Params;

pub const CODE_SECONDS: i64 = 300;

#[derive(Default)]
pub struct SignIns {
    pub devices: HashMap<String, Device>,
    pub codes: HashMap<String, Code>,
    /// By cookie: a user who gave the right password, and whether a second factor is still due.
    pub sessions: HashMap<String, (String, bool)>,
    pub failures: HashMap<String, u32>,
    pub access_tokens: Tokens,
}

pub struct Device {
    pub approver: Option<String>,
    pub expires: i64,
}

pub struct Code {
    pub user: String,
    pub challenge: Option<String>,
    pub expires: i64,
}

impl SignIns {
    pub fn approve_devices(&mut self) {
        for device in self.devices.values_mut() {
            device.approver = Some("admin".to_owned());
        }
    }

    /// Returns whether a device is waiting under that user code.
    pub fn approve_device(&mut self, user_code: &str, user: &str) -> bool {
        let user_code = user_code.replace('-', "").to_uppercase();
        let waiting = self
            .devices
            .iter_mut()
            .find(|(code, _)| code.get(..9) == Some(user_code.as_str()));
        let Some((_, device)) = waiting else {
            return false;
        };
        device.approver = Some(user.to_owned());
        true
    }

    pub fn issue_code(&mut self, user: &str, fields: &Params) -> String {
        let expires = Utc::now().timestamp() + CODE_SECONDS;
        let code = jwt(user, expires);
        let challenge = fields.get("code_challenge").map(str::to_owned);
        self.codes.insert(
            code.clone(),
            Code {
                user: user.to_owned(),
                challenge,
                expires,
            },
        );
        code
    }
}
