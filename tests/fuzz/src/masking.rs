//! Whatever the appliance answers, a component sees no secret field and no token, and the rest as it was.

use sallyport_policy::{Body, Guards, MASK, Product, Reply, Request};
use sallyport_product_safeguard::{EXECUTE, Safeguard};
use serde_json::Value;

const TOKEN: &str = "the-token";
const SECRET_ENDINGS: [&str; 5] = ["password", "passphrase", "secret", "privatekey", "apikey"];

pub fn check(bytes: &[u8]) {
    let request = Request::get("Core", vec!["Assets".into()]);
    let admitted =
        crate::admission::admit(Guards::default(), EXECUTE, request).expect("a read is admitted");
    let repeats_token = String::from_utf8_lossy(bytes).contains(TOKEN);
    for status in [200, 400] {
        let reply = Reply {
            status,
            content_type: "application/json",
            bytes: bytes.to_vec(),
            token: TOKEN,
            sent_secrets: &[],
        };
        match Safeguard::default().screen(&admitted.route, reply).body {
            Body::Json(text) => {
                // What a component cannot parse either must at least have been left alone.
                let Ok(mut shown) = serde_json::from_str::<Value>(&text) else {
                    assert!(bytes.ends_with(text.as_bytes()), "masking broke the JSON");
                    continue;
                };
                if status == 200 && !text.contains(MASK) {
                    assert!(
                        serde_json::from_slice::<Value>(bytes)
                            .ok()
                            .is_none_or(|sent| sent == shown)
                    );
                }
                if let Some(Value::Object(messages)) =
                    shown.get_mut("ModelState").filter(|_| status == 400)
                {
                    // Validation messages are filed under a field's name, and are no value of it.
                    let texts: Value = std::mem::take(messages).into_values().collect();
                    messages.insert("Messages".into(), texts);
                }
                assert_masked("", &shown, repeats_token);
            }
            Body::Text(text) | Body::Withheld(text) | Body::Unexpected(text) => {
                assert!(!text.contains(TOKEN))
            }
            Body::Secret(_) => panic!("an ordinary route gave a secret"),
            Body::Empty => assert!(bytes.trim_ascii().is_empty()),
        }
    }
}

fn assert_masked(name: &str, value: &Value, repeats_token: bool) {
    match value {
        Value::Array(items) => items
            .iter()
            .for_each(|item| assert_masked(name, item, repeats_token)),
        Value::Object(fields) => fields
            .iter()
            .for_each(|(name, field)| assert_masked(name, field, repeats_token)),
        Value::String(text) => {
            let is_secret = SECRET_ENDINGS
                .iter()
                .any(|ending| name.to_ascii_lowercase().ends_with(ending));
            assert!(
                !is_secret || text.is_empty() || text == MASK,
                "`{name}` is not masked"
            );
            assert!(
                !(repeats_token && text.contains(TOKEN)),
                "the token is in `{name}`"
            );
            if let Ok(embedded @ (Value::Array(_) | Value::Object(_))) =
                serde_json::from_str::<Value>(text)
            {
                assert_masked("", &embedded, false);
            }
        }
        _ => {}
    }
}
