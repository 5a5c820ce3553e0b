//! The files that a call names, and how Safeguard takes an upload.

use base64::{Engine, engine::general_purpose::STANDARD};
use sallyport_policy::{Carriage, Effects, Refusal, Rule, Target, Upload};
use serde_json::{Map, Value};

use crate::{
    mask::Masker,
    prose, routes,
    scope::{APPLY, EXECUTE},
};

const CERTIFICATE: Option<&str> = Some("Base64CertificateData");

/// The operations that take a file as text, and its property. With none, it is the whole body.
const TEXT_UPLOADS: [(&str, Option<&str>); 12] = [
    ("/v4/AuditLog/Retention/SigningCertificate", CERTIFICATE),
    ("/v4/EmailClientConfig/ClientCertificate", CERTIFICATE),
    ("/v4/Licenses", Some("Base64Data")),
    ("/v4/Me/Certificates", CERTIFICATE),
    ("/v4/Me/Certificates/{id}", CERTIFICATE),
    ("/v4/Me/Photo", Some("Base64PhotoData")),
    ("/v4/Platforms/ValidateScript", None),
    ("/v4/Platforms/{id}/Script", None),
    ("/v4/SslCertificates", CERTIFICATE),
    ("/v4/SyslogServers/ClientCertificate", CERTIFICATE),
    ("/v4/TrustedCertificates", CERTIFICATE),
    ("/v4/Users/{id}/Photo", Some("Base64PhotoData")),
];

/// The names in a call's arguments. The host deals with these files, since a component cannot.
#[derive(Default)]
pub struct NamedFiles {
    pub rows: Vec<String>,
    pub upload: Option<String>,
    pub save_as: Option<String>,
}

pub fn named_files(tool: &str, arguments: &Map<String, Value>) -> NamedFiles {
    match tool {
        EXECUTE => NamedFiles {
            rows: Vec::new(),
            upload: text(arguments, "bodyFile"),
            save_as: text(arguments, "saveAs"),
        },
        APPLY => NamedFiles {
            rows: row_files(arguments),
            ..NamedFiles::default()
        },
        _ => NamedFiles::default(),
    }
}

/// Masks a file's rows as a reply is masked: a spreadsheet may have a column of passwords.
pub fn mask_rows(rows: &mut Value) {
    Masker::for_reply(&[], &[]).mask(rows);
}

pub(crate) fn carriage(
    target: &Target,
    effects: Effects,
    file: &Upload,
) -> Result<Carriage, Refusal> {
    let row = routes::find(&target.api, target.method, target.path.segments());
    let takes_body = matches!(target.method.as_str(), "POST" | "PUT");
    let as_text = TEXT_UPLOADS
        .into_iter()
        .find(|(template, _)| takes_body && row.is_some_and(|row| row.template == *template));
    if as_text.is_none() && !effects.contains(Effects::UPLOAD) {
        let reason = "this operation takes no file. Leave `bodyFile` out, and give JSON as `body`";
        return Err(Refusal::new(Rule::Malformed, reason));
    }
    let text = String::from_utf8_lossy(&file.bytes);
    let is_certificate = as_text.is_some_and(|(_, property)| property == CERTIFICATE);
    if prose::holds_private_key(&text) && !is_certificate && !effects.contains(Effects::SETS_SECRET)
    {
        let reason =
            "the file holds a private key, and what this operation stores can be read back";
        return Err(Refusal::new(Rule::SetsSecret, reason));
    }
    let Some((_, property)) = as_text else {
        return Ok(Carriage::Stream);
    };
    // PEM is base64 already, and the vendor's client sends it as it is.
    let pem = text.trim_start_matches('\u{feff}').trim();
    let text = if is_certificate && pem.starts_with("-----BEGIN ") {
        pem.to_owned()
    } else {
        STANDARD.encode(&*file.bytes)
    };
    Ok(Carriage::Text {
        property,
        text: text.into(),
    })
}

fn row_files(arguments: &Map<String, Value>) -> Vec<String> {
    let steps = match member(arguments, "steps") {
        Some(Value::String(json)) => serde_json::from_str(json).unwrap_or_default(),
        other => other.cloned().unwrap_or_default(),
    };
    let steps = steps
        .as_array()
        .map_or(std::slice::from_ref(&steps), Vec::as_slice);
    let name = |step: &Value| {
        Some(
            text(step.as_object()?, "each")?
                .strip_prefix("file:")?
                .trim()
                .to_owned(),
        )
    };
    steps.iter().filter_map(name).collect()
}

fn text(arguments: &Map<String, Value>, name: &str) -> Option<String> {
    let text = member(arguments, name)?.as_str()?.trim();
    (!matches!(text, "" | "null")).then(|| text.to_owned())
}

fn member<'a>(arguments: &'a Map<String, Value>, name: &str) -> Option<&'a Value> {
    let mut given = arguments.iter().filter(|(_, value)| !value.is_null());
    given
        .find(|(own, _)| own.eq_ignore_ascii_case(name))
        .map(|(_, value)| value)
}
