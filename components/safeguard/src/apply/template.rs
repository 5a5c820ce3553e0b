//! `{Field}` in a step, filled from a row. The step is parsed first, so a value never becomes syntax.

use sallyport_guest::{MASK, clip};
use serde_json::Value;

use crate::execute::call::Call;

/// Around a field that the gate fills from an earlier step's reply. `wit/http.wit` defines it.
pub const MARK: char = '\u{e000}';
const MAX_FIELD_BYTES: usize = 100;

/// Where the values come from.
#[derive(Clone, Copy)]
pub enum Row<'a> {
    Known(&'a Value),
    /// The reply of an earlier step, which only the gate will have.
    Pending,
}

enum Piece<'a> {
    Text(&'a str),
    Field(&'a str),
}

/// The fields that a step names.
pub fn fields(template: &Call, body: &Value) -> Vec<String> {
    fn texts<'a>(value: &'a Value, found: &mut Vec<&'a str>) {
        match value {
            Value::String(text) => found.push(text),
            Value::Array(items) => items.iter().for_each(|item| texts(item, found)),
            Value::Object(members) => members.values().for_each(|member| texts(member, found)),
            _ => {}
        }
    }
    let options = template.query.iter().map(|(_, value)| value);
    let mut all: Vec<_> = template
        .path
        .iter()
        .chain(options)
        .map(String::as_str)
        .collect();
    texts(body, &mut all);
    let mut fields = Vec::new();
    for piece in all.into_iter().flat_map(pieces) {
        if let Piece::Field(field) = piece
            && !fields.iter().any(|known| known == field)
        {
            fields.push(field.to_owned());
        }
    }
    fields
}

pub fn has_field(text: &str) -> bool {
    pieces(text)
        .iter()
        .any(|piece| matches!(piece, Piece::Field(_)))
}

impl Row<'_> {
    /// The path and the query, filled.
    pub fn fill_target(self, template: &Call) -> Result<Call, String> {
        let mut call = template.clone();
        for segment in &mut call.path {
            let filled = self.fill_text(segment, |text, _| text)?;
            if filled.is_empty() {
                return Err(format!("{segment} is empty, and the path needs it."));
            }
            *segment = filled;
        }
        for (name, value) in &mut call.query {
            let is_filter = name.eq_ignore_ascii_case("filter");
            let filled = self.fill_text(value, |text, before| {
                if is_filter {
                    literal(&text, before)
                } else {
                    text
                }
            })?;
            // The appliance ignores an empty option, and would then answer with every row.
            if filled.is_empty() {
                return Err(format!(
                    "{value} is empty, and the option `{name}` needs it."
                ));
            }
            *value = filled;
        }
        Ok(call)
    }

    /// A string that is one placeholder takes the value's type.
    pub fn fill_value(self, template: &Value) -> Result<Value, String> {
        Ok(match template {
            Value::String(text) => match pieces(text)[..] {
                [Piece::Field(field)] => self.get(field)?,
                _ => self.fill_text(text, |text, _| text)?.into(),
            },
            Value::Array(items) => items
                .iter()
                .map(|item| self.fill_value(item))
                .collect::<Result<_, _>>()?,
            Value::Object(members) => {
                let members = members
                    .iter()
                    .map(|(name, member)| Ok((name.clone(), self.fill_value(member)?)));
                Value::Object(members.collect::<Result<_, String>>()?)
            }
            other => other.clone(),
        })
    }

    /// `write` gets each value, and the text before it.
    fn fill_text(
        self,
        template: &str,
        write: impl Fn(String, &str) -> String,
    ) -> Result<String, String> {
        let mut filled = String::new();
        for piece in pieces(template) {
            let text = match piece {
                Piece::Text(text) => text.to_owned(),
                Piece::Field(field) => match self.get(field)? {
                    Value::Null => write(String::new(), &filled),
                    Value::String(text) => write(text, &filled),
                    Value::Array(_) | Value::Object(_) => {
                        return Err(format!(
                            "{{{field}}} is a list or an object, so it cannot stand inside a text."
                        ));
                    }
                    other => write(other.to_string(), &filled),
                },
            };
            filled += &text;
        }
        Ok(filled)
    }

    fn get(self, field: &str) -> Result<Value, String> {
        let Self::Known(row) = self else {
            return Ok(format!("{MARK}{field}{MARK}").into());
        };
        let value = match row {
            Value::Object(_) => member(row, field).or_else(|| nested(row, field)),
            bare => ["Id", "Value"]
                .iter()
                .any(|name| name.eq_ignore_ascii_case(field))
                .then_some(bare),
        };
        match value {
            Some(value) if value.to_string().contains(MASK) => Err(format!(
                "{{{field}}} holds a secret, which is masked. Give \"$ask\" for the person to type it, or let the appliance generate one."
            )),
            Some(value) => Ok(value.clone()),
            None => {
                let names = row
                    .as_object()
                    .map(|members| Vec::from_iter(members.keys().map(String::as_str)).join(", "));
                Err(format!(
                    "The row has no {{{field}}}. It has: {}.",
                    clip(names.as_deref().unwrap_or("Value"), 600)
                ))
            }
        }
    }
}

fn member<'a>(value: &'a Value, name: &str) -> Option<&'a Value> {
    let in_any_case = || {
        value
            .as_object()?
            .iter()
            .find(|(own, _)| own.to_lowercase() == name.to_lowercase())
            .map(|(_, member)| member)
    };
    value.get(name).or_else(in_any_case)
}

fn nested<'a>(row: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.').try_fold(row, |outer, name| {
        if outer.is_null() {
            Some(outer)
        } else {
            member(outer, name)
        }
    })
}

/// A value as one literal of a filter. `before` is the filter up to it.
fn literal(text: &str, before: &str) -> String {
    let (mut quote, mut letters) = (None, before.chars());
    while let Some(letter) = letters.next() {
        match (quote, letter) {
            (None, '\'' | '"') => quote = Some(letter),
            (Some(_), '\\') => _ = letters.next(),
            (Some(open), _) if open == letter => quote = None,
            _ => {}
        }
    }
    let escaped: String = text
        .chars()
        .flat_map(|letter| {
            "\\'\"*"
                .contains(letter)
                .then_some('\\')
                .into_iter()
                .chain([letter])
        })
        .collect();
    let is_bare = text.parse::<i64>().is_ok() || text.parse::<bool>().is_ok();
    if quote.is_some() || is_bare {
        escaped
    } else {
        format!("'{escaped}'")
    }
}

/// `{{Name}}` is the text `{Name}`. Braces around anything but a name are text too.
fn pieces(mut rest: &str) -> Vec<Piece<'_>> {
    let is_name = |name: &&str| {
        (1..=MAX_FIELD_BYTES).contains(&name.len())
            && !name.contains(['{', '"', ':', '\n', MARK])
            && name.trim() == *name
    };
    let mut pieces = Vec::new();
    while let Some(open) = rest.find('{') {
        let (before, inside) = (&rest[..open], &rest[open + 1..]);
        pieces.extend((!before.is_empty()).then_some(Piece::Text(before)));
        let near = &inside[..inside.floor_char_boundary(MAX_FIELD_BYTES + 3)];
        let doubled = near
            .strip_prefix('{')
            .and_then(|near| near.split_once("}}"))
            .map(|(name, _)| name);
        let (piece, length) = match (
            doubled.filter(is_name),
            near.split_once('}').map(|(name, _)| name).filter(is_name),
        ) {
            (Some(name), _) => (Piece::Text(&inside[..name.len() + 2]), name.len() + 3),
            (None, Some(name)) => (Piece::Field(name), name.len() + 1),
            (None, None) => (Piece::Text("{"), 0),
        };
        pieces.push(piece);
        rest = &inside[length..];
    }
    pieces.extend((!rest.is_empty()).then_some(Piece::Text(rest)));
    pieces
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    #[test]
    fn a_lone_placeholder_takes_the_type_of_its_value() {
        let row =
            json!({"Id": 7, "IP Address": "10.0.0.1", "Asset": {"Name": "web"}, "Owner": null});
        let template = json!([
            "{id}",
            "#{Id}",
            "{IP Address}",
            "{Asset.Name}",
            "{Owner.Name}",
            "{{Id}}",
            "{\"a\":1}"
        ]);
        let filled = json!([7, "#7", "10.0.0.1", "web", null, "{Id}", "{\"a\":1}"]);
        assert_eq!(Row::Known(&row).fill_value(&template), Ok(filled));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_value_never_becomes_syntax(value in r#"([{}"'\\&=,*?/ a-c]|\{Name\}| or ){1,12}"#) {
            let row = json!({"Name": value});
            let body = Row::Known(&row).fill_value(&json!({"Name": "<{Name}>"})).unwrap();
            prop_assert_eq!(body, json!({"Name": format!("<{value}>")}));

            for filter in ["Name eq '{Name}'", "Name eq {Name}"] {
                let template = Call::of("GET", &format!("/v4/Users?filter={filter}"));
                let call = Row::Known(&row).fill_target(&template).unwrap();
                let [(_, filter)] = &call.query[..] else { panic!("one option") };
                let inside = filter.strip_prefix("Name eq '").and_then(|rest| rest.strip_suffix('\'')).unwrap();
                let (mut read, mut letters) = (String::new(), inside.chars());
                while let Some(letter) = letters.next() {
                    prop_assert!(!"'*".contains(letter));
                    read.push(if letter == '\\' { letters.next().unwrap() } else { letter });
                }
                prop_assert_eq!(&read, &value);
            }
        }
    }
}
