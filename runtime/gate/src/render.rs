//! Turns what a tool wrote into the parts of an MCP result. Text is moved, never copied.

use serde_json::{Value, json};

const MAX_RESULT_BYTES: usize = 64 << 20;
/// Charged for each block, so that a flood of empty ones meets the cap too.
const BLOCK_BYTES: usize = 512;

/// One block as the tool wrote it.
pub enum Written {
    Text(String),
    ForAssistant(String),
    Secret {
        handle: u32,
        heading: String,
    },
    /// One that the call did not ask to be saved.
    File,
}

/// One block for the client.
pub enum Content {
    Text(String),
    /// A whole MCP content block.
    Block(Value),
}

pub struct Rendered {
    pub content: Vec<Content>,
    /// Always an object.
    pub structured: Option<Value>,
}

/// `reveal` gives the content block for a handle and a heading.
///
/// None if the tool wrote too much or broken JSON, or placed a secret twice or without fetching it.
pub fn render(
    blocks: impl IntoIterator<Item = Written>,
    structured: Option<String>,
    reveal: impl Fn(u32, &str) -> Option<Value>,
) -> Option<Rendered> {
    let mut room = MAX_RESULT_BYTES.checked_sub(structured.as_ref().map_or(0, String::len))?;
    let (mut content, mut placed) = (Vec::new(), Vec::new());
    for block in blocks {
        let (Written::Text(text)
        | Written::ForAssistant(text)
        | Written::Secret { heading: text, .. }) = &block
        else {
            return None;
        };
        room = room.checked_sub(text.len() + BLOCK_BYTES)?;
        content.push(match block {
            Written::Text(text) => Content::Text(text),
            Written::ForAssistant(text) => {
                let mut block = json!({"type": "text", "text": null, "annotations": {"audience": ["assistant"]}});
                block["text"] = text.into();
                Content::Block(block)
            }
            Written::File => return None,
Written::Secret { handle, .. } if placed.contains(&handle) => return None,
            Written::Secret { handle, heading } => {
                placed.push(handle);
                Content::Block(reveal(handle, &heading.replace(char::is_control, " "))?)
            }
        });
    }
    // Clients that get `structuredContent` show it instead of the blocks, which would hide a secret.
    let structured = structured
        .filter(|_| placed.is_empty())
        .map(|json| serde_json::from_str::<Value>(&json));
    Some(Rendered {
        content,
        structured: structured.transpose().ok()?.filter(Value::is_object),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secret(handle: u32) -> Written {
        Written::Secret {
            handle,
            heading: "Pass\nword".into(),
        }
    }

    fn rendered(blocks: Vec<Written>, structured: &str) -> Option<Rendered> {
        render(blocks, Some(structured.into()), |handle, heading| {
            (handle == 0).then(|| heading.into())
        })
    }

    #[test]
    fn a_result_is_bounded_and_places_each_fetched_secret_once() {
        let text = |bytes| Written::Text("x".repeat(bytes));
        for (case, blocks, structured, keeps_structured) in [
            ("text", vec![text(4)], "{}", Some(true)),
            ("no object", vec![text(4)], "[]", Some(false)),
            ("secret", vec![secret(0)], "{}", Some(false)),
            ("broken JSON", vec![text(4)], "{", None),
            ("not fetched", vec![secret(1)], "{}", None),
            ("placed twice", vec![secret(0), secret(0)], "{}", None),
            ("too long", vec![text(MAX_RESULT_BYTES)], "{}", None),
            (
                "too many",
                (0..MAX_RESULT_BYTES / BLOCK_BYTES)
                    .map(|_| text(0))
                    .collect(),
                "{}",
                None,
            ),
        ] {
            let result = rendered(blocks, structured);
            assert_eq!(
                result.map(|result| result.structured.is_some()),
                keeps_structured,
                "{case}"
            );
        }
    }

    #[test]
    fn a_heading_is_one_line() {
        let content = rendered(vec![secret(0)], "{}").unwrap().content;
        assert!(matches!(&content[..], [Content::Block(heading)] if heading == "Pass word"));
    }
}
