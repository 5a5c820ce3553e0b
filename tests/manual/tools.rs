//! The tables of `docs/tools.md`, from what the built binary lists.

use sallyport_test_support::{Client, Era, Program, Value, json};

use crate::cell;

pub fn page() -> String {
    let mut page = String::new();
    for (title, arguments) in [
        ("Safeguard tools", &["safeguard"][..]),
        ("SafeLine tools", &["safeline", "--demo", "--stdio"]),
    ] {
        let listed = Client::stdio(&Program::default().args(arguments), Era::Modern)
            .request("tools/list", json!({}));
        page += &format!("\n## {title}\n");
        page.extend(
            listed["result"]["tools"]
                .as_array()
                .unwrap()
                .iter()
                .map(section),
        );
    }
    page
}

fn section(tool: &Value) -> String {
    let effect = match (
        tool["annotations"]["readOnlyHint"] == true,
        tool["annotations"]["destructiveHint"] == true,
    ) {
        (true, _) => "Marked read-only.",
        (false, true) => "Marked destructive.",
        (false, false) => "Marked as adding, not destructive.",
    };
    // A SafeLine description ends with the configured instances.
    let description = tool["description"]
        .as_str()
        .unwrap()
        .split(" Never guess the instance")
        .next()
        .unwrap();
    let mut section = format!(
        "\n### {}\n\n{} {effect}\n",
        tool["name"].as_str().unwrap(),
        cell(description)
    );
    let schema = &tool["inputSchema"];
    for (position, (name, property)) in schema["properties"].as_object().unwrap().iter().enumerate()
    {
        if position == 0 {
            section += "\n| Argument | Type | Meaning |\n|---|---|---|\n";
        }
        let is_required = schema["required"]
            .as_array()
            .is_some_and(|required| required.contains(&json!(name)));
        let kind = format!(
            "{}{}",
            property["type"].as_str().unwrap(),
            if is_required { ", required" } else { "" }
        );
        let choices = property["enum"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|choice| format!("`{}`", choice.as_str().unwrap()));
        let parts = [
            cell(property["description"].as_str().unwrap_or_default()),
            choices.collect::<Vec<_>>().join(", "),
        ];
        section += &format!("| `{name}` | {kind} | {} |\n", parts.join(" ").trim());
    }
    section
}
