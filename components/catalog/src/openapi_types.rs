//! The parts of an OpenAPI 3 file that the index needs.

use std::borrow::Cow;

use foldhash::fast::RandomState;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

pub type Entries<T> = indexmap::IndexMap<String, T, RandomState>;
pub type Parsed<'a> = Document<Entries<RawOperation<'a>>, RawSchema>;

#[derive(Deserialize)]
pub struct Document<PathItem, Schema> {
    pub paths: Entries<PathItem>,
    pub components: Option<Components<Schema>>,
}

#[derive(Deserialize)]
pub struct Components<Schema> {
    pub schemas: Option<Entries<Schema>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RawOperation<'a> {
    pub summary: Option<String>,
    #[serde(borrow)]
    pub parameters: Vec<&'a RawValue>,
    pub request_body: Option<Payload>,
    #[serde(borrow)]
    pub responses: Entries<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RawParameter<'a> {
    pub name: String,
    #[serde(rename = "in", borrow)]
    pub place: Cow<'a, str>,
    #[serde(borrow)]
    pub description: Cow<'a, str>,
    pub required: bool,
    pub schema: RawSchema,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Payload {
    pub description: Option<String>,
    pub content: Option<Content>,
}

#[derive(Deserialize)]
pub struct Content {
    #[serde(rename = "application/json")]
    pub json: Option<Media>,
}

#[derive(Deserialize)]
pub struct Media {
    #[serde(default)]
    pub schema: RawSchema,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RawSchema {
    #[serde(rename = "$ref")]
    pub reference: Option<String>,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub format: Option<String>,
    pub description: Option<String>,
    pub items: Option<Box<RawSchema>>,
    pub all_of: Vec<RawSchema>,
    #[serde(rename = "enum")]
    pub values: Vec<Value>,
    pub properties: Option<Box<Entries<RawSchema>>>,
    pub required: Vec<String>,
    pub read_only: bool,
    #[serde(rename = "x-key")]
    pub is_key: bool,
    pub minimum: Option<f64>,
    pub maximum: Option<f64>,
    pub min_length: Option<f64>,
    pub max_length: Option<f64>,
}
