//! Whatever a recipe or reference text puts in backticks exists: in the real specs, or among the tools' own words.

use std::collections::BTreeSet;

use sallyport_test_support::{Client, Value, Vault, json};

use crate::{
    connected,
    reference::documents,
    spec::{Operation, Specs, items, members},
};

const OPERATORS: &str =
    "eq ne gt ge lt le contains sw ew ieq icontains isw iew in and or not true false null";
const REPLY_WORDS: &str =
    "data meta notices count paging more next truncation batch undo digest each";

/// Each span in backticks, after the text that leads up to it.
fn spans(text: &str) -> Vec<(&str, &str)> {
    text.split('`')
        .collect::<Vec<_>>()
        .chunks_exact(2)
        .map(|pair| (pair[0], pair[1]))
        .collect()
}

/// With `or_below`, the path may be only the start of the template.
fn fits(operation: &Operation, path: &str, or_below: bool) -> bool {
    let (ours, theirs): (Vec<_>, Vec<_>) = (
        operation.template.split('/').collect(),
        path.split('/').collect(),
    );
    let same = |(ours, theirs): (&&str, &&str)| match ours.strip_prefix('{') {
        Some(name) => {
            theirs.starts_with('{') || operation.allows(name.trim_end_matches('}'), theirs)
        }
        None => ours == theirs,
    };
    (ours.len() == theirs.len() || (or_below && ours.len() > theirs.len()))
        && ours.iter().zip(&theirs).all(same)
}

fn query_faults(operation: &Operation, query: &str) -> Vec<String> {
    let mut faults = Vec::new();
    for (option, value) in query.split('&').filter_map(|option| option.split_once('=')) {
        if operation.parameter(option).is_none() {
            faults.push(format!("no option {option}"));
        }
        if !["filter", "fields", "orderby"].contains(&option) {
            continue;
        }
        let mut choices: &[Value] = &[];
        for (position, part) in value.split('\'').enumerate() {
            if position % 2 == 1 {
                faults.extend(
                    (!choices.is_empty() && !choices.contains(&json!(part)))
                        .then(|| format!("no value {part}")),
                );
                continue;
            }
            for name in part
                .split([' ', ',', '(', ')', '-'])
                .filter(|word| word.starts_with(char::is_uppercase))
            {
                match operation.property(name) {
                    Some(schema) => choices = items(&schema["enum"]),
                    None => faults.push(format!("no property {name}")),
                }
            }
        }
    }
    faults
}

/// Each step, and each list that a step repeats over, is a real operation with real options.
fn plan_faults(operations: &[Operation], plan: &str) -> Vec<String> {
    let plan: Value = serde_json::from_str(plan).expect(plan);
    let mut calls = Vec::new();
    for step in items(&plan["steps"]) {
        let text = |name: &str| step[name].as_str().unwrap_or_default();
        calls.push((
            text("method").replace("PATCH", "PUT"),
            format!("{}?{}", text("path"), text("query")),
        ));
        calls.extend(
            text("each")
                .starts_with('/')
                .then(|| ("GET".to_owned(), text("each").to_owned())),
        );
    }
    let faults = |(method, target): &(String, String)| {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let segments = path.split('/').map(|part| {
            if part.parse::<i64>().is_ok() {
                "{id}"
            } else {
                part
            }
        });
        let path = segments.collect::<Vec<_>>().join("/");
        let fitting = operations
            .iter()
            .filter(|operation| operation.method() == *method && fits(operation, &path, false));
        match fitting.min_by_key(|operation| operation.template.matches('{').count()) {
            Some(operation) => query_faults(operation, query.trim_end_matches('?')),
            None => vec![format!("no operation {method} {path}")],
        }
    };
    calls.iter().flat_map(faults).collect()
}

/// The program compiles, and every capitalised name in it is a property somewhere.
fn jq_faults(client: &mut Client, program: &str, known: &BTreeSet<String>) -> Vec<String> {
    let reply = client.execute(
        "POST",
        "/v4/Backups",
        json!({"jq": program, "dryRun": true}),
    );
    let code = program
        .split('"')
        .step_by(2)
        .flat_map(|code| code.split(|letter: char| !letter.is_alphanumeric()));
    let unknown =
        code.filter(|word| word.starts_with(char::is_uppercase) && !known.contains(*word));
    unknown
        .map(|word| format!("no property {word}"))
        .chain(reply.is_error.then_some(reply.text))
        .collect()
}

fn known_words(
    specs: &Specs,
    client: &mut Client,
    documents: &[(String, String)],
) -> BTreeSet<String> {
    let mut known: BTreeSet<_> = OPERATORS
        .split(' ')
        .chain(REPLY_WORDS.split(' '))
        .map(str::to_owned)
        .collect();
    known.extend(documents.iter().map(|(name, _)| name.clone()));
    let texts = |values: &Value| {
        items(values)
            .iter()
            .filter_map(Value::as_str)
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    for (_, schema) in specs.schemas() {
        known.extend(
            members(&schema["properties"])
                .map(|(name, _)| name.clone())
                .chain(texts(&schema["enum"])),
        );
    }
    known.extend(
        specs
            .operations()
            .iter()
            .flat_map(Operation::parameter_names)
            .map(str::to_owned),
    );
    for tool in items(&client.request("tools/list", json!({}))["result"]["tools"]) {
        known.insert(tool["name"].as_str().unwrap().to_owned());
        for (name, property) in members(&tool["inputSchema"]["properties"]) {
            known.extend(texts(&property["enum"]).into_iter().chain([name.clone()]));
        }
    }
    known
}

#[test]
fn every_call_field_and_name_that_a_text_cites_exists() {
    let (Some(specs), Some(vault)) = (Specs::load(), Vault::with_real_specs()) else {
        return;
    };
    let commands = vault.program.write(
        "commands.yaml",
        "commands: [{name: disk, assets: ['*'], ssh: df}]",
    );
    let (_vault, mut client) = connected(vault, &[("SALLYPORT_COMMANDS_FILE", &commands)]);
    let (operations, documents) = (specs.operations(), documents(&mut client));
    let known = known_words(&specs, &mut client, &documents);
    let (mut faults, mut calls) = (Vec::new(), 0);
    for (name, text) in &documents {
        let mut last_call = None;
        for (lead, span) in spans(text) {
            let found = match span.split_once(" /v4/") {
                _ if lead.ends_with("with plan ") => plan_faults(&operations, span),
                Some((method, _)) => {
                    calls += 1;
                    let target = &span[method.len() + 1..];
                    let (path, query) = target.split_once('?').unwrap_or((target, ""));
                    let find = |method: &str| {
                        let fitting = operations
                            .iter()
                            .filter(|op| op.method() == method && fits(op, path, false));
                        fitting.min_by_key(|operation| operation.template.matches('{').count())
                    };
                    last_call = if method == "PATCH" {
                        find("GET").and(find("PUT"))
                    } else {
                        find(method)
                    };
                    last_call.map_or(vec!["no such operation".into()], |operation| {
                        query_faults(operation, query)
                    })
                }
                None if span.starts_with("/v4/") => Vec::from_iter(
                    (!operations.iter().any(|op| fits(op, span, true)))
                        .then(|| "no such path".into()),
                ),
                None if lead.ends_with("with body ") => {
                    match last_call.and_then(|op| Some((op, op.body()?))) {
                        // References and patches leave out what the schema requires of a whole entity.
                        Some((operation, schema)) => operation.violations(
                            "body",
                            schema,
                            &serde_json::from_str(span).unwrap(),
                            true,
                        ),
                        None => vec!["the call takes no body".into()],
                    }
                }
                None if lead.ends_with("with jq ") => jq_faults(&mut client, span, &known),
                None if span.starts_with(char::is_alphabetic) && !span.contains([' ', '=']) => span
                    .split('.')
                    .filter(|word| !known.contains(*word))
                    .map(|_| "no such name".into())
                    .collect(),
                None => Vec::new(),
            };
            faults.extend(
                found
                    .into_iter()
                    .map(|fault: String| format!("{name}: `{span}`: {fault}")),
            );
        }
    }
    println!("{calls} cited calls");
    assert!(
        faults.is_empty() && calls > 150,
        "{calls} calls: {faults:#?}"
    );
}
