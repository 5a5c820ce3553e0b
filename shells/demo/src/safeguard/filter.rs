//! The `filter` language: comparisons joined by `not`, `and` and `or`, which bind in that order.

use std::cmp::Ordering;
use std::iter::Peekable;

use serde_json::Value;

use super::error::{ApiError, Outcome};
use super::property::{Columns, Property, compare};
use super::time::{self, Time};

const MAX_NESTING: usize = 64;

pub enum Filter {
    Any(Vec<Filter>),
    All(Vec<Filter>),
    Not(Box<Filter>),
    Test(Property, Operator, Literal),
}

#[derive(Clone, Copy)]
pub enum Operator {
    Equal,
    Order(fn(Ordering) -> bool),
    Text {
        ignore_case: bool,
        holds: fn(&str, &str) -> bool,
    },
}

pub struct Literal {
    value: Value,
    /// Set if the value reads as a date, which then compares as one.
    time: Option<Time>,
}

impl Filter {
    pub fn parse(text: &str, columns: Columns) -> Outcome<Self> {
        let mut parser = Parser {
            tokens: tokenize(text)?.into_iter().peekable(),
            columns,
        };
        let filter = parser.any(0)?;
        match parser.tokens.next() {
            None => Ok(filter),
            Some(_) => Err(malformed("expected 'and' or 'or'")),
        }
    }

    pub fn admits(&self, row: &Value) -> bool {
        match self {
            Self::Any(filters) => filters.iter().any(|filter| filter.admits(row)),
            Self::All(filters) => filters.iter().all(|filter| filter.admits(row)),
            Self::Not(filter) => !filter.admits(row),
            Self::Test(property, operator, literal) => operator.holds(&property.read(row), literal),
        }
    }
}

impl Operator {
    fn named(name: &str) -> Option<Self> {
        let holds: fn(&str, &str) -> bool = match name {
            "eq" => return Some(Self::Equal),
            "gt" => return Some(Self::Order(Ordering::is_gt)),
            "ge" => return Some(Self::Order(Ordering::is_ge)),
            "lt" => return Some(Self::Order(Ordering::is_lt)),
            "le" => return Some(Self::Order(Ordering::is_le)),
            "ieq" => |text, wanted| text == wanted,
            "contains" | "icontains" => |text, wanted| text.contains(wanted),
            "sw" | "isw" => |text, wanted| text.starts_with(wanted),
            "ew" | "iew" => |text, wanted| text.ends_with(wanted),
            _ => return None,
        };
        Some(Self::Text {
            ignore_case: name.starts_with('i'),
            holds,
        })
    }

    fn holds(self, value: &Value, literal: &Literal) -> bool {
        let order = || match literal
            .time
            .and_then(|wanted| Some(time::of(value)?.cmp(&wanted)))
        {
            Some(order) => order,
            None => compare(value, &literal.value),
        };
        match (self, value.as_str().zip(literal.value.as_str())) {
            (Self::Equal, _) => value.is_null() == literal.value.is_null() && order().is_eq(),
            (Self::Order(accepts), _) => !value.is_null() && accepts(order()),
            (Self::Text { .. }, None) => false,
            (
                Self::Text {
                    ignore_case: false,
                    holds,
                },
                Some((text, wanted)),
            ) => holds(text, wanted),
            (Self::Text { holds, .. }, Some((text, wanted))) => {
                holds(&text.to_lowercase(), &wanted.to_lowercase())
            }
        }
    }
}

enum Token {
    /// A name, a keyword, an unquoted literal or one punctuation mark.
    Word(String),
    Quoted(String),
}

fn tokenize(text: &str) -> Outcome<Vec<Token>> {
    const PUNCTUATION: &str = "()[],";
    let mut tokens = Vec::new();
    let mut letters = text.chars().peekable();
    while let Some(first) = letters.next() {
        if first == '\'' || first == '"' {
            let mut quoted = String::new();
            loop {
                match letters
                    .next()
                    .ok_or_else(|| malformed("a string is not closed"))?
                {
                    '\\' => quoted.extend(letters.next()),
                    letter if letter == first => break,
                    letter => quoted.push(letter),
                }
            }
            tokens.push(Token::Quoted(quoted));
        } else if PUNCTUATION.contains(first) {
            tokens.push(Token::Word(first.to_string()));
        } else if !first.is_whitespace() {
            let mut word = first.to_string();
            while let Some(letter) =
                letters.next_if(|&c| !c.is_whitespace() && c != '\'' && !PUNCTUATION.contains(c))
            {
                word.push(letter);
            }
            tokens.push(Token::Word(word));
        }
    }
    Ok(tokens)
}

struct Parser<'a> {
    tokens: Peekable<std::vec::IntoIter<Token>>,
    columns: Columns<'a>,
}

impl Parser<'_> {
    fn any(&mut self, depth: usize) -> Outcome<Filter> {
        let mut filters = vec![self.all(depth)?];
        while self.skip("or") {
            filters.push(self.all(depth)?);
        }
        Ok(Filter::Any(filters))
    }

    fn all(&mut self, depth: usize) -> Outcome<Filter> {
        let mut filters = vec![self.term(depth)?];
        while self.skip("and") {
            filters.push(self.term(depth)?);
        }
        Ok(Filter::All(filters))
    }

    fn term(&mut self, depth: usize) -> Outcome<Filter> {
        if depth > MAX_NESTING {
            Err(malformed("it is nested too deeply"))
        } else if self.skip("not") {
            Ok(Filter::Not(Box::new(self.term(depth + 1)?)))
        } else if self.skip("(") {
            let filter = self.any(depth + 1)?;
            self.require(")")?;
            Ok(filter)
        } else {
            self.comparison()
        }
    }

    fn comparison(&mut self) -> Outcome<Filter> {
        let name = self.word("expected a property")?;
        let property = self
            .columns
            .property(&name)
            .ok_or_else(|| unknown_property(&name))?;
        let operator = self.word("expected an operator")?;
        match operator.to_lowercase().as_str() {
            "ne" => Ok(Filter::Not(Box::new(Filter::Test(
                property,
                Operator::Equal,
                self.literal()?,
            )))),
            "in" => {
                self.require("[")?;
                let mut choices = Vec::new();
                while !self.skip("]") {
                    if !choices.is_empty() {
                        self.require(",")?;
                    }
                    choices.push(Filter::Test(
                        property.clone(),
                        Operator::Equal,
                        self.literal()?,
                    ));
                }
                Ok(Filter::Any(choices))
            }
            // The appliance takes it for a property.
            "not_in" => Err(unknown_property(&operator)),
            other => match Operator::named(other) {
                Some(known) => Ok(Filter::Test(property, known, self.literal()?)),
                None => Err(malformed(&format!("'{operator}' is not a valid operator"))),
            },
        }
    }

    fn literal(&mut self) -> Outcome<Literal> {
        match self.tokens.next() {
            Some(Token::Quoted(text)) => Ok(Literal {
                time: time::parse(&text),
                value: Value::String(text),
            }),
            Some(Token::Word(word)) => match serde_json::from_str::<Value>(&word.to_lowercase()) {
                Ok(value) => Ok(Literal { value, time: None }),
                Err(_) => Err(unknown_property(&word)),
            },
            None => Err(malformed("expected a value")),
        }
    }

    fn word(&mut self, complaint: &str) -> Outcome<String> {
        match self.tokens.next() {
            Some(Token::Word(word)) => Ok(word),
            _ => Err(malformed(complaint)),
        }
    }

    fn skip(&mut self, wanted: &str) -> bool {
        self.tokens
            .next_if(
                |token| matches!(token, Token::Word(word) if word.eq_ignore_ascii_case(wanted)),
            )
            .is_some()
    }

    fn require(&mut self, mark: &str) -> Outcome<()> {
        if self.skip(mark) {
            Ok(())
        } else {
            Err(malformed(&format!("expected '{mark}'")))
        }
    }
}

fn malformed(problem: &str) -> ApiError {
    ApiError::bad_request(70003, format!("Invalid filter - {problem}."))
}

fn unknown_property(name: &str) -> ApiError {
    ApiError::bad_request(
        70009,
        format!("Invalid filter property - '{name}' is not a valid filter property name."),
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::spec::Shape;
    use super::*;

    #[test]
    fn a_filter_admits_a_row_or_fails_with_the_appliances_code() {
        let rows = [json!({
            "Id": 7, "Name": "O'Neil", "Note": null, "Asset": {"Name": "web"}, "Tags": [{"Id": 1}],
            "Seen": "2026-06-01T10:00:00Z",
        })];
        let no_schema = Value::Null;
        let columns = Columns {
            shape: Shape::new(&no_schema, &no_schema),
            rows: &rows,
        };
        for (text, expected) in [
            (r"name EQ 'O\'Neil'", Ok(true)),
            ("Name contains 'neil'", Ok(false)),
            ("Name icontains 'neil' and Asset.Name sw 'w'", Ok(true)),
            ("Id eq 7 or Id eq 1 and Id eq 2", Ok(true)),
            ("not (Id in [1,7])", Ok(false)),
            (
                "Tags.Count gt 0 and Note eq null and Name ne null",
                Ok(true),
            ),
            (
                "Seen ge '2026-06-01T11:00:00+02:00' and Seen lt '2026-06-02'",
                Ok(true),
            ),
            ("Tags.Id eq 1", Err(70009)),
            ("Id not_in [1]", Err(70009)),
            ("Name startswith 'O'", Err(70003)),
            ("Name eq 'O''Neil'", Err(70003)),
            ("(Id eq 7", Err(70003)),
        ] {
            let outcome = Filter::parse(text, columns).map(|filter| filter.admits(&rows[0]));
            assert_eq!(outcome.map_err(|error| error.code), expected, "{text}");
        }
    }
}
