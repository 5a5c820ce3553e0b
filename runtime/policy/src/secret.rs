//! A credential in the host's hands, and how it is shown to the person.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};
use zeroize::Zeroizing;

/// A secret route's reply. It has no `Debug`, and is wiped when dropped.
pub struct Secret {
    bytes: Zeroizing<Vec<u8>>,
    /// If the credential is a file: what MCP calls it.
    file_uri: Option<&'static str>,
    /// As the appliance names a file.
    pub file_name: Option<String>,
}

impl Secret {
    pub fn new(bytes: Vec<u8>, file_uri: Option<&'static str>) -> Self {
        Self {
            bytes: Zeroizing::new(bytes),
            file_uri,
            file_name: None,
        }
    }

    /// The bytes as they came, if the credential is a file.
    pub fn file(&self) -> Option<&[u8]> {
        self.file_uri.and(Some(self.bytes.as_slice()))
    }

    /// Labelled values for each entry of the reply. A bare string has an empty label.
    pub fn entries(&self) -> Vec<Vec<(String, String)>> {
        let items = match serde_json::from_slice(&self.bytes) {
            Ok(Value::Array(items)) => items,
            Ok(value) => vec![value],
            Err(_) => vec![String::from_utf8_lossy(&self.bytes).into()],
        };
        (items.into_iter())
            .map(|item| {
                let mut fields = Vec::new();
                flatten(String::new(), item, &mut fields);
                fields
            })
            .collect()
    }

    /// The MCP content block, marked for the user alone. A file that is not text travels as a blob.
    pub fn block(&self, heading: &str) -> Value {
        let annotations = json!({"audience": ["user"]});
        let text = match self.file().map(str::from_utf8) {
            Some(Ok(text)) if !text.contains('\0') => text.to_owned(),
            Some(_) => {
                let resource = json!({"uri": self.file_uri, "mimeType": "application/octet-stream",
                    "blob": STANDARD.encode(&*self.bytes)});
                return json!({"type": "resource", "resource": resource, "annotations": annotations});
            }
            None => self.text(),
        };
        json!({"type": "text", "text": format!("{heading}\n{text}"), "annotations": annotations})
    }

    fn text(&self) -> String {
        let line = |(label, value): (String, String)| match (label.is_empty(), value.contains('\n'))
        {
            (true, _) => value,
            (false, true) => format!("{label}:\n{value}"),
            (false, false) => format!("{label}: {value}"),
        };
        let entries: Vec<_> = self
            .entries()
            .into_iter()
            .map(|fields| fields.into_iter().map(line).collect::<Vec<_>>().join("\n"))
            .collect();
        if entries.is_empty() {
            "(no entries)".to_owned()
        } else {
            entries.join("\n\n")
        }
    }
}

fn flatten(label: String, value: Value, fields: &mut Vec<(String, String)>) {
    match value {
        Value::Null => {}
        Value::String(text) => fields.push((label, text)),
        Value::Object(children) => {
            for (name, child) in children {
                flatten(
                    if label.is_empty() {
                        name
                    } else {
                        format!("{label}.{name}")
                    },
                    child,
                    fields,
                );
            }
        }
        other => fields.push((label, other.to_string())),
    }
}
