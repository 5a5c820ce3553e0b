//! The account and the machine behind an access request, for a command that uses its credential.

use sallyport_policy::{Login, LoginSecret, Logins, Request, Secret, Target, fold};
use serde_json::Value;

use crate::checkout;

const DEFAULT_SSH_PORT: u16 = 22;
const ACTIVE: [&str; 4] = [
    "RequestAvailable",
    "PasswordCheckedOut",
    "SshKeyCheckedOut",
    "SessionInitialized",
];

pub(crate) struct SafeguardLogins;

impl Logins for SafeguardLogins {
    fn login(&self, credential: &Target, request: &Value, user: i64) -> Result<Login, String> {
        if let Some(why) = checkout::withholds(credential, request) {
            return Err(why.trim_end_matches('.').to_owned());
        }
        // An approver or an administrator can read the requests of others.
        if request["RequesterId"].as_i64() != Some(user) {
            return Err("this access request is someone else's. Open one of your own".into());
        }
        if !ACTIVE.iter().any(|state| request["State"] == *state) {
            return Err("this access request is not active. Read its State".into());
        }
        let text = |name: &str| {
            request[name]
                .as_str()
                .map(str::trim)
                .filter(|text| !text.is_empty())
                .map(str::to_owned)
        };
        let required =
            |name: &str| text(name).ok_or_else(|| format!("the access request has no {name}"));
        Ok(Login {
            account: required("AccountName")?,
            asset: required("AssetName")?,
            address: text("AssetNetworkAddress"),
            port: DEFAULT_SSH_PORT,
            host_key: text("AssetSshHostKey"),
            is_by_key: fold(credential.path.last()) == "checkoutsshkey",
        })
    }

    fn port_request(&self, request: &Value) -> Option<Request> {
        let asset = request["AssetId"].as_i64()?.to_string();
        Some(Request::get(
            "Core",
            vec!["Me".into(), "AccessRequestAssets".into(), asset],
        ))
    }

    fn port(&self, asset: &Value) -> Option<u16> {
        let port = asset["SessionAccessProperties"]["SshSessionPort"].as_u64()?;
        u16::try_from(port).ok().filter(|port| *port > 0)
    }

    fn login_secret(&self, secret: &Secret) -> Option<LoginSecret> {
        let mut fields = secret.entries().pop()?;
        let mut take = |name: &str| {
            let (_, value) = fields
                .iter_mut()
                .find(|(label, value)| label == name && !value.is_empty())?;
            Some(std::mem::take(value).into())
        };
        match take("PrivateKey") {
            Some(text) => Some(LoginSecret::Key {
                text,
                passphrase: take("Passphrase"),
            }),
            None => take("").map(LoginSecret::Password),
        }
    }
}
