//! A row's value never becomes syntax in a step of a plan. The input is the value, then the step as JSON.

use sallyport_guest::Arguments;
use sallyport_policy::Request;
use serde_json::{Value, json};

use crate::{
    execute::call::Call,
    reference,
    template::{MARK, Row},
};

pub fn check(text: &str) {
    let Some((value, step)) = text.split_once('\n') else {
        return;
    };
    let row = json!({"V": value});
    check_filter(&row, value);

    let Ok(step) = Arguments::parse(step).and_then(|step| Call::read_template(&step)) else {
        return;
    };
    if let Ok(filled) = Row::Known(&row).fill_target(&step) {
        assert_eq!(filled.path.len(), step.path.len());
        let names = |call: &Call| Vec::from_iter(call.query.iter().map(|(name, _)| name.clone()));
        assert_eq!(names(&filled), names(&step));
    }
    let body = step.parsed_body();
    let Ok(filled) = Row::Known(&row).fill_value(&body) else {
        return;
    };
    assert_eq!(shape(&filled), shape(&body));
    if !body.to_string().contains(MARK) {
        assert_eq!(
            filled_by_the_gate(&body, &row),
            filled,
            "a row and an earlier reply fill it differently"
        );
    }
}

/// However the placeholder is quoted, the filter gets one literal, and that reads back as the value.
fn check_filter(row: &Value, value: &str) {
    for quote in ["", "'", "\""] {
        let step = json!({"method": "GET", "path": "/v4/Users", "query": {"filter": format!("Name eq {quote}{{V}}{quote}")}});
        let step = Arguments::parse(&step.to_string()).and_then(|step| Call::read_template(&step));
        let Ok(filled) = Row::Known(row).fill_target(&step.expect("the step is valid")) else {
            return;
        };
        let literal = filled.query[0]
            .1
            .strip_prefix("Name eq ")
            .expect("the start stays");
        assert_eq!(read_literal(literal), value);
    }
}

fn read_literal(literal: &str) -> String {
    if literal.parse::<i64>().is_ok() || literal.parse::<bool>().is_ok() {
        return literal.to_owned();
    }
    let (mut letters, mut text) = (literal.chars(), String::new());
    let quote = letters
        .next()
        .filter(|quote| "'\"".contains(*quote))
        .expect("a quote opens it");
    loop {
        match letters.next().expect("a quote closes it") {
            '\\' => text.extend(letters.next()),
            '*' => panic!("a wildcard in {literal}"),
            letter if letter == quote => break,
            letter => text.push(letter),
        }
    }
    assert_eq!(letters.as_str(), "", "more follows the literal");
    text
}

fn filled_by_the_gate(body: &Value, reply: &Value) -> Value {
    let pending = Row::Pending.fill_value(body).expect("any field can wait");
    let request = Request {
        body: Some(pending.to_string()),
        ..Request::get("Core", Vec::new())
    };
    let filled = reference::filled(&request, reply).expect("the reply has each field");
    filled
        .body
        .and_then(|body| body.parse().ok())
        .expect("the body stays JSON")
}

/// The value with every text emptied.
fn shape(value: &Value) -> Value {
    match value {
        Value::String(_) => "".into(),
        Value::Array(items) => items.iter().map(shape).collect(),
        Value::Object(members) => members
            .iter()
            .map(|(name, member)| (name.clone(), shape(member)))
            .collect(),
        other => other.clone(),
    }
}
