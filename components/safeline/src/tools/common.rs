//! What a tool is, and the parameters and paging that the tools share.

use serde_json::Value;

use crate::{
    arguments::{Accepts, Arguments, Parameter},
    console::{Console, Fault},
    exit::Report,
    fields::{self, Decoding, Field},
};

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub parameters: &'static [Parameter],
    /// The result, without the `source` and `notices` that every tool has.
    pub result: &'static [Field],
    pub run: fn(&Arguments, &mut Console) -> Result<Report, Fault>,
}

pub const INSTANCE: Parameter = Parameter(
    "instance_id",
    Accepts::RequiredText,
    "The exact id of a configured instance, not its display name.",
);
pub const PAGE: Parameter = Parameter(
    "page",
    Accepts::Positive {
        most: None,
        default: Some(1),
    },
    "Page number, from 1.",
);
pub const PAGE_SIZE: Parameter = Parameter(
    "page_size",
    Accepts::Positive {
        most: Some(100),
        default: Some(10),
    },
    "Rows on a page.",
);
pub const IP: Parameter = Parameter(
    "ip",
    Accepts::Text,
    "The attacker's address, a part of it, or a CIDR range.",
);
pub const HOST: Parameter = Parameter("host", Accepts::Text, "The protected host.");
pub const PORT: Parameter = Parameter(
    "port",
    Accepts::Positive {
        most: Some(65535),
        default: None,
    },
    "The protected port.",
);
pub const START: Parameter = Parameter(
    "start",
    Accepts::Instant,
    "Start of the period, in Unix milliseconds.",
);
pub const END: Parameter = Parameter(
    "end",
    Accepts::Instant,
    "End of the period, in Unix milliseconds.",
);

/// Shapes one page of a list, which repeats the `page` and `page_size` that were asked for.
pub fn page(
    result: &[Field],
    mut data: Value,
    arguments: &Arguments,
    decoding: Decoding,
) -> Result<Report, Fault> {
    if data.is_object() || data.is_null() {
        for name in ["page", "page_size"] {
            data[name] = arguments.number(name).into();
        }
    }
    Ok(Report {
        body: fields::shape(result, &data, decoding)?,
        notices: Vec::new(),
    })
}

/// For a reply in which zeros and blanks would pass for findings.
pub fn present(data: Value) -> Result<Value, Fault> {
    match &data {
        Value::Object(fields) if !fields.is_empty() => Ok(data),
        _ => Err(Fault::from(
            "SafeLine answered without data; check any id given, and the console's version"
                .to_owned(),
        )),
    }
}
