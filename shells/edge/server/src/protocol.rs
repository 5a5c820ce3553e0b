//! The JSON-RPC envelope in both MCP eras: with a handshake up to 2025-11-25, and self-contained since 2026-07-28.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use crate::message::{Head, Response};

const MODERN: &str = "2026-07-28";
/// Newest first.
pub const VERSIONS: [&str; 5] = [
    MODERN,
    "2025-11-25",
    "2025-06-18",
    "2025-03-26",
    "2024-11-05",
];

pub const METHOD_NOT_FOUND: i32 = -32601;
pub const INVALID_PARAMS: i32 = -32602;
pub const INTERNAL_ERROR: i32 = -32603;
pub const LEGACY_RESOURCE_NOT_FOUND: i32 = -32002;
const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const HEADER_MISMATCH: i32 = -32020;
const UNSUPPORTED_VERSION: i32 = -32022;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Era {
    Legacy,
    Modern,
}

pub struct Request {
    id: Value,
    pub era: Era,
    pub method: String,
    pub params: Value,
}

/// A JSON-RPC error object.
pub struct Error(Value);

impl Error {
    pub fn new(code: i32, message: &str) -> Self {
        Self(json!({"code": code, "message": message}))
    }

    pub fn with_data(mut self, data: Value) -> Self {
        self.0["data"] = data;
        self
    }

    fn response(self, status: u16, id: &Value) -> Response {
        Response::json(
            status,
            &json!({"jsonrpc": "2.0", "id": id, "error": self.0}),
        )
    }
}

/// The error is the whole response to a message that no method answers, a notification included.
pub fn read(head: &Head, body: &[u8]) -> Result<Request, Response> {
    if sallyport_policy::is_too_dense(body) {
        let why = format!("Parse error: {}", sallyport_policy::TOO_DENSE);
        return Err(Error::new(PARSE_ERROR, &why).response(400, &Value::Null));
    }
    let Some(mut message) = serde_json::from_slice::<Value>(body)
        .ok()
        .filter(Value::is_object)
    else {
        return Err(Error::new(
            PARSE_ERROR,
            "The body must be one JSON-RPC message, not a batch.",
        )
        .response(400, &Value::Null));
    };
    let params = message["params"].take();
    let is_json_rpc = message["jsonrpc"] == "2.0" && (params.is_object() || params.is_null());
    let is_answer = message.get("result").or(message.get("error")).is_some();
    match (message["method"].as_str(), message.get("id")) {
        (Some(method), Some(id @ (Value::String(_) | Value::Number(_)))) if is_json_rpc => {
            let era = era(head, method, &params).map_err(|error| error.response(400, id))?;
            Ok(Request {
                id: id.clone(),
                era,
                method: method.into(),
                params,
            })
        }
        (Some(_), None) if is_json_rpc => Err(Response::accepted()),
        (None, Some(_)) if is_json_rpc && is_answer => Err(Response::accepted()),
        _ => {
            let advice = "A request needs jsonrpc \"2.0\", a string or number id, a method, and params as an object.";
            Err(Error::new(INVALID_REQUEST, advice).response(400, &Value::Null))
        }
    }
}

impl Request {
    pub fn respond(&self, result: Result<Value, Error>) -> Response {
        let is_modern = self.era == Era::Modern;
        let mut result = match result {
            Ok(result) => result,
            Err(error) if is_modern && error.0["code"] == METHOD_NOT_FOUND => {
                return error.response(404, &self.id);
            }
            Err(error) => return error.response(200, &self.id),
        };
        if is_modern {
            if result["resultType"].is_null() {
                result["resultType"] = "complete".into();
            }
            result["_meta"] = json!({"io.modelcontextprotocol/serverInfo": identity()});
            if self.method.ends_with("/list")
                || matches!(self.method.as_str(), "server/discover" | "resources/read")
            {
                result["ttlMs"] = 0.into();
                result["cacheScope"] = "private".into();
            }
        }
        Response::json(
            200,
            &json!({"jsonrpc": "2.0", "id": self.id, "result": result}),
        )
    }
}

pub fn identity() -> Value {
    json!({"name": "sallyport", "version": env!("CARGO_PKG_VERSION")})
}

/// The version that `initialize` settles on.
pub fn negotiate(requested: &Value) -> &'static str {
    let [_, legacy @ ..] = VERSIONS;
    legacy
        .into_iter()
        .find(|version| requested.as_str() == Some(*version))
        .unwrap_or(legacy[0])
}

fn era(head: &Head, method: &str, params: &Value) -> Result<Era, Error> {
    let meta = &params["_meta"];
    let declared = meta["io.modelcontextprotocol/protocolVersion"].as_str();
    let header = head.header("mcp-protocol-version");
    if declared.is_none() && method == "initialize" {
        return Ok(Era::Legacy);
    }
    if declared.is_none() && method != "server/discover" && header.as_deref() != Some(MODERN) {
        return header
            .as_deref()
            .map_or(Ok(()), supported)
            .map(|()| Era::Legacy);
    }
    let Some(version) =
        declared.filter(|_| meta["io.modelcontextprotocol/clientCapabilities"].is_object())
    else {
        let advice = "params._meta needs io.modelcontextprotocol/protocolVersion and \
                      io.modelcontextprotocol/clientCapabilities.";
        return Err(Error::new(INVALID_PARAMS, advice));
    };
    mirrored(head, "MCP-Protocol-Version", version)?;
    supported(version)?;
    if version != MODERN && method != "server/discover" {
        return Ok(Era::Legacy);
    }
    mirrored(head, "Mcp-Method", method)?;
    let name = match method {
        "tools/call" | "prompts/get" => params["name"].as_str(),
        "resources/read" => params["uri"].as_str(),
        _ => None,
    };
    name.map_or(Ok(()), |name| mirrored(head, "Mcp-Name", name))
        .map(|()| Era::Modern)
}

fn supported(version: &str) -> Result<(), Error> {
    if VERSIONS.contains(&version) {
        return Ok(());
    }
    let data = json!({"supported": VERSIONS, "requested": version});
    Err(Error::new(UNSUPPORTED_VERSION, "Unsupported protocol version.").with_data(data))
}

/// A gateway may route or filter by these headers, so they must say what the body says.
fn mirrored(head: &Head, name: &str, expected: &str) -> Result<(), Error> {
    let agrees = |value: String| match value
        .strip_prefix("=?base64?")
        .and_then(|rest| rest.strip_suffix("?="))
    {
        Some(encoded) => STANDARD
            .decode(encoded)
            .is_ok_and(|bytes| bytes == expected.as_bytes()),
        None => value == expected,
    };
    if head.header(name).is_some_and(agrees) {
        return Ok(());
    }
    Err(Error::new(
        HEADER_MISMATCH,
        &format!("The {name} header is missing, or differs from the body."),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_modern_request_needs_headers_that_agree_with_its_body() {
        for (declared, version, name, expected) in [
            (None, "2025-06-18", "", Ok(Era::Legacy)),
            (None, "1999-01-01", "", Err(UNSUPPORTED_VERSION)),
            (None, MODERN, "t", Err(INVALID_PARAMS)),
            (Some(MODERN), MODERN, "t", Ok(Era::Modern)),
            (Some(MODERN), MODERN, "=?base64?dA==?=", Ok(Era::Modern)),
            (Some(MODERN), MODERN, "u", Err(HEADER_MISMATCH)),
            (Some(MODERN), "2025-11-25", "t", Err(HEADER_MISMATCH)),
            (
                Some("2999-01-01"),
                "2999-01-01",
                "t",
                Err(UNSUPPORTED_VERSION),
            ),
        ] {
            let headers = [
                ("mcp-protocol-version", version),
                ("mcp-method", "tools/call"),
                ("mcp-name", name),
            ];
            let meta = json!({"io.modelcontextprotocol/protocolVersion": declared,
                "io.modelcontextprotocol/clientCapabilities": {}});
            let era = era(
                &Head::post("localhost", &headers),
                "tools/call",
                &json!({"name": "t", "_meta": meta}),
            );
            let got = era.map_err(|error| error.0["code"].clone());
            assert_eq!(
                got,
                expected.map_err(Value::from),
                "{declared:?} {version} {name}"
            );
        }
    }

    #[test]
    fn only_one_well_formed_request_reaches_a_method() {
        for (body, status) in [
            (r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#, None),
            (
                r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#,
                Some(202),
            ),
            (r#"{"jsonrpc":"2.0","id":1,"result":{}}"#, Some(202)),
            (r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#, Some(400)),
            (
                r#"{"jsonrpc":"2.0","id":1,"method":"ping","params":[]}"#,
                Some(400),
            ),
            (r#"[{"jsonrpc":"2.0","id":1,"method":"ping"}]"#, Some(400)),
            ("{", Some(400)),
        ] {
            let refusal = read(&Head::post("localhost", &[]), body.as_bytes()).err();
            assert_eq!(refusal.map(|response| response.status), status, "{body}");
        }
    }
}
