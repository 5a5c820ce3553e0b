//! An attacker writes the texts of a SafeLine record. None of them uncovers a visitor's secret, or hides a character.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sallyport_policy::{Body, Product, Reply, Route, is_invisible};
use sallyport_product_safeline::SafeLine;
use serde_json::{Value, json};

const SECRET: &str = "Zq7Zq8Zq9";
const TOKEN: &str = "Xk4Xk5Xk6";

pub fn check(text: &str) {
    if text.contains("Zq") || text.contains("Xk") {
        return;
    }
    let (payload, rest) = text.split_once('\n').unwrap_or(("", text));
    let encoded = utf8_percent_encode(rest, NON_ALPHANUMERIC);
    let records = json!([
        {"payload": payload, "req_header": rest, "req_body": rest, "rsp_body": format!("{rest}{TOKEN}"), rest: 1},
        {"payload": payload, "req_header": format!("Cookie: id={SECRET}\r\n{rest}"), "rsp_body": format!("{SECRET} {rest}")},
        {"payload": payload, "req_body": json!({"note": rest, "password": SECRET}).to_string()},
        {"payload": payload, "req_body": format!("note={encoded}&password={SECRET}")},
    ]);
    let reply = Reply {
        status: 200,
        content_type: "application/json",
        bytes: records.to_string().into(),
        token: TOKEN,
        sent_secrets: &[],
    };
    let Body::Json(shown) = SafeLine { tools: Vec::new() }
        .screen(&Route::default(), reply)
        .body
    else {
        panic!("JSON was not passed on")
    };
    assert!(!shown.contains(SECRET) && !shown.contains(TOKEN), "{shown}");
    let shown: Vec<serde_json::Map<_, _>> =
        serde_json::from_str(&shown).expect("the records are still JSON");
    for (name, value) in shown.iter().flatten() {
        assert!(
            !name.contains(is_invisible)
                && !Value::as_str(value)
                    .unwrap_or_default()
                    .contains(is_invisible)
        );
    }
}
