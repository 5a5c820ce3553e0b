//! Answers an operation from its response schema: every property filled, and a canary wherever a secret can be.

use serde_json::{Map, Value, json};

use super::error::Outcome;
use super::request::Request;
use super::spec::Shape;
use super::{query, time};
use crate::secrets::CANARY;
use crate::store::items;
use crate::wire::Reply;

/// String properties that are secret in any schema.
const SECRET_PROPERTIES: &str = "AdminPassword ApiKey AuthenticationPassword BackupPassword ClientCredentials \
    ClientSecret Community ConnectionUri CryptoOfficerPassword EnablePassword EncryptionPassword InitialPassword \
    OneTimeToken Passphrase Password PrivateKey RdpConnectionFile RdpConnectionString SecretKey SecretToken \
    ServiceAccountApiKey ServiceAccountPassword SharedSecret SraConnectionString SraConnectionUri SshConnectionString \
    TacacsSecret TelnetConnectionString Token UserToken authorization_header password";

/// A bare string or a file is a secret if the last literal segment of its path is one of these.
const SECRET_ROUTES: &str = "ApiKey CheckOutFile CheckOutPassword Download GeneratePassword Log Password Quarantine \
    QuickGlance RegistrationRedirect SecureFiles SupportBundle";

pub fn answer(request: &Request) -> Outcome {
    let (status, shape) = request.operation.success();
    let route = request
        .operation
        .template
        .rsplit('/')
        .find(|part| !part.starts_with('{'))
        .unwrap_or_default();
    let scalar = if is_among(SECRET_ROUTES, route) {
        CANARY
    } else {
        "sample"
    };
    if shape.node.is_null() {
        return Ok(Reply::empty(status));
    }
    if shape.node["format"] == "byte" || shape.node["format"] == "binary" {
        // The last bytes are not UTF-8, so any handling as text shows.
        let file = [scalar.as_bytes(), &b"\x00\x80\xff"[..]].concat();
        return Ok(Reply::bytes(status, "application/octet-stream", file));
    }
    let is_read = request.call.method == "GET";
    match fill(shape, "", "", &mut Vec::new()) {
        Value::String(_) if shape.node["enum"].is_null() => Ok(Reply::json(status, &scalar)),
        Value::Array(rows) if is_read => query::list(request, &rows),
        object @ Value::Object(_) if is_read => query::one(request, &object),
        body => Ok(Reply::json(status, &body)),
    }
}

/// `open` holds the schemas being filled, so that one which contains itself ends.
fn fill<'a>(shape: Shape<'a>, owner: &str, property: &str, open: &mut Vec<&'a str>) -> Value {
    if !shape.name.is_empty() && open.contains(&shape.name) {
        return Value::Null;
    }
    let choices = items(&shape.node["enum"]);
    if let Some(first) = choices.first() {
        // A sampled task has ended, and a sampled script parameter is of the secret kind.
        let preferred = choices
            .iter()
            .find(|choice| matches!(choice.as_str(), Some("Success" | "Secret")));
        return preferred.unwrap_or(first).clone();
    }
    open.push(shape.name);
    let value = match shape.kind() {
        "array" if shape.node.get("items").is_none() => json!([]),
        "array" => match fill(shape.row(), owner, property, open) {
            Value::Null => json!([]),
            item => json!([item]),
        },
        "boolean" => json!(property == "IsSuccess"),
        "integer" | "number" => match (owner, property) {
            (_, "PercentComplete") => json!(100),
            ("TotpValue", "Period") => json!(30),
            _ => json!(1),
        },
        // An entry that was made this instant would lie after the end of any window.
        "string" if property == "LogTime" => json!(time::stamp(
            chrono::Utc::now() - chrono::TimeDelta::minutes(1)
        )),
        "string" if shape.node["format"] == "date-time" => json!(time::now()),
        "string" => json!(string(owner, property)),
        _ => {
            let filled = shape
                .properties()
                .map(|(name, inner)| (name.to_owned(), fill(inner, shape.name, name, open)));
            Value::Object(filled.collect::<Map<String, Value>>())
        }
    };
    open.pop();
    value
}

fn string(owner: &str, property: &str) -> String {
    let is_secret = match (owner, property) {
        ("ObjectChangeLog", "OldValue" | "NewValue") => {
            return json!({"Id": 1, "Password": CANARY}).to_string();
        }
        ("PropertyChange", "DisplayName") => return "Password".to_owned(),
        ("PropertyChange", "OldValue" | "NewValue")
        | ("TotpValue", "Code")
        | ("Entry", "Event") => true,
        (_, "Value") => owner.ends_with("CustomScriptParameter"),
        (_, "Base64CertificateData") => owner != "ServerCertificateLog",
        _ => is_among(SECRET_PROPERTIES, property),
    };
    format!("{}-{property}", if is_secret { CANARY } else { "sample" })
}

fn is_among(words: &str, word: &str) -> bool {
    words.split_ascii_whitespace().any(|listed| listed == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_canary_goes_only_where_a_secret_can_be() {
        for (owner, property, expected) in [
            ("Backup", "Password", true),
            ("TotpValue", "Code", true),
            ("AssetCustomScriptParameter", "Value", true),
            ("Setting", "Value", false),
            ("SshKeyData", "PublicKey", false),
        ] {
            assert_eq!(
                string(owner, property).contains(CANARY),
                expected,
                "{owner}.{property}"
            );
        }
    }

    #[test]
    fn a_schema_that_contains_itself_ends() {
        let node = json!({"$ref": "#/components/schemas/Node"});
        let schemas = json!({"Node": {"properties": {"Parent": node, "Children": {"type": "array", "items": node}}}});
        let filled = fill(Shape::new(&schemas, &node), "", "", &mut Vec::new());
        assert_eq!(filled, json!({"Parent": null, "Children": []}));
    }
}
