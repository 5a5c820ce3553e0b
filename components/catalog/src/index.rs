//! The index: operations and schemas without the bulk of OpenAPI, and the look-ups over them.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use crate::{
    bindings::{Method, Service, Upload},
    terms::SearchIndex,
};

const MAX_PROPERTY_PATHS: usize = 500;
const MAX_PATH_DEPTH: usize = 3;

#[derive(Default, Serialize, Deserialize)]
pub struct Index {
    pub(crate) operations: Vec<Operation>,
    pub(crate) schemas: Vec<Schema>,
    /// Shared between operations: most take the same seven.
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) errors: Vec<(u32, String)>,
    pub(crate) terms: SearchIndex,
    /// Operation ids by the first segment of their template, in lower case.
    pub(crate) families: BTreeMap<String, Vec<usize>>,
}

#[derive(Serialize, Deserialize)]
pub struct Operation {
    pub service: Service,
    pub method: Method,
    pub template: String,
    pub summary: String,
    pub role: String,
    pub takes: Upload,
    pub body: Option<Kind>,
    pub body_note: String,
    pub reply: Option<Kind>,
    pub parameters: Vec<u32>,
    pub errors: Vec<u32>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    pub kind: Kind,
    pub in_path: bool,
    pub required: bool,
    pub preferred: bool,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    Any,
    Text,
    DateTime,
    Integer,
    Number,
    Boolean,
    Array(Box<Kind>),
    Named(u32),
}

/// An enum if it has values, else an object.
#[derive(Default, Serialize, Deserialize)]
pub struct Schema {
    pub name: String,
    pub values: Vec<String>,
    pub properties: Vec<Property>,
}

#[derive(Serialize, Deserialize)]
pub struct Property {
    pub name: String,
    pub kind: Kind,
    pub description: String,
    pub required: bool,
    pub read_only: bool,
    pub is_key: bool,
    /// Of a number's value, or of a text's length.
    pub least: Option<i32>,
    pub most: Option<i32>,
}

impl Kind {
    /// The object or enum that it names, looking through arrays.
    pub(crate) fn schema_id(&self) -> Option<u32> {
        match self {
            Self::Array(item) => item.schema_id(),
            Self::Named(id) => Some(*id),
            _ => None,
        }
    }
}

impl Operation {
    /// The template's segments below the version.
    pub fn segments(&self) -> impl Iterator<Item = &str> {
        self.template.split('/').skip(2)
    }

    /// A bit for each literal segment that fits, so that literals win over placeholders, leftmost first.
    fn closeness(&self, path: &[String]) -> Option<u64> {
        // Most of a family's templates have another length, which is quicker to tell.
        if self.template.bytes().filter(|byte| *byte == b'/').count() != path.len() + 1 {
            return None;
        }
        let mut segments = self.segments();
        path.iter()
            .try_fold(0, |bits: u64, given| match segments.next()? {
                expected if expected.starts_with('{') => Some(bits << 1),
                expected => expected
                    .eq_ignore_ascii_case(given)
                    .then_some(bits << 1 | 1),
            })
    }
}

impl Index {
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, String> {
        postcard::from_bytes(bytes)
            .map_err(|error| format!("the index is damaged or from another build: {error}"))
    }

    /// `METHOD /v4/template` of an operation.
    pub fn label(&self, id: usize) -> String {
        let operation = &self.operations[id];
        format!("{} {}", method_name(operation.method), operation.template)
    }

    pub fn route(&self, path: &[String]) -> Vec<usize> {
        let family = path
            .first()
            .and_then(|first| self.families.get(&first.to_ascii_lowercase()));
        let fitting = family
            .into_iter()
            .flatten()
            .filter_map(|id| Some((self.operations.get(*id)?.closeness(path)?, *id)));
        let mut fitting: Vec<_> = fitting.collect();
        fitting.sort_by_key(|(closeness, _)| std::cmp::Reverse(*closeness));
        fitting.into_iter().map(|(_, id)| id).collect()
    }

    pub(crate) fn schema(&self, kind: &Kind) -> Option<&Schema> {
        self.schemas.get(kind.schema_id()? as usize)
    }

    pub(crate) fn fields(&self, kind: Option<&Kind>) -> &[Property] {
        kind.and_then(|kind| self.schema(kind))
            .map_or(&[], |schema| &schema.properties)
    }

    pub(crate) fn kind_name(&self, kind: &Kind) -> String {
        match (kind, self.schema(kind)) {
            (Kind::Text, _) => "string".into(),
            (Kind::DateTime, _) => "date-time".into(),
            (Kind::Integer, _) => "integer".into(),
            (Kind::Number, _) => "number".into(),
            (Kind::Boolean, _) => "boolean".into(),
            (Kind::Array(item), Some(schema)) if matches!(**item, Kind::Named(_)) => {
                format!("array<{}>", schema.name)
            }
            (Kind::Array(item), _) => format!("array<{}>", self.kind_name(item)),
            (_, Some(schema)) if schema.values.is_empty() => format!("object<{}>", schema.name),
            (_, Some(schema)) => format!("enum<{}>", schema.name),
            _ => "any".into(),
        }
    }

    /// What a filter can name: to-one objects take dots, and arrays only `.Count`.
    pub fn property_paths(&self, id: usize) -> Vec<String> {
        let mut paths = Vec::new();
        let mut counts = Vec::new();
        let mut pending = VecDeque::from([(String::new(), self.reply_fields(id), 1)]);
        while let Some((prefix, fields, depth)) = pending.pop_front() {
            for field in fields
                .iter()
                .take(MAX_PROPERTY_PATHS.saturating_sub(paths.len()))
            {
                let path = format!("{prefix}{}", field.name);
                match field.kind {
                    Kind::Array(_) => counts.push(format!("{path}.Count")),
                    Kind::Named(_) if depth < MAX_PATH_DEPTH => {
                        pending.push_back((
                            format!("{path}."),
                            self.fields(Some(&field.kind)),
                            depth + 1,
                        ));
                    }
                    _ => {}
                }
                paths.push(path);
            }
        }
        paths.extend(counts);
        paths
    }

    pub fn keys(&self, id: usize) -> Vec<String> {
        let fields = self.reply_fields(id);
        let named = |name: &str| {
            fields
                .iter()
                .find(|field| field.name == name)
                .map(|field| vec![field.name.clone()])
        };
        let marked = fields
            .iter()
            .filter(|field| field.is_key && self.schema(&field.kind).is_none());
        let marked: Vec<_> = marked.map(|field| field.name.clone()).collect();
        named("LogId")
            .or((!marked.is_empty()).then_some(marked))
            .or_else(|| named("Id"))
            .unwrap_or_default()
    }

    pub fn error_text(&self, id: Option<usize>, code: u32) -> Option<String> {
        let own = id
            .and_then(|id| self.operations.get(id))
            .into_iter()
            .flat_map(|operation| &operation.errors);
        let mut candidates = own
            .filter_map(|error| self.errors.get(*error as usize))
            .chain(&self.errors);
        candidates
            .find(|(known, _)| *known == code)
            .map(|(_, text)| text.clone())
    }

    pub fn enumerations(&self) -> Vec<String> {
        let enums = self
            .schemas
            .iter()
            .filter(|schema| !schema.values.is_empty());
        let mut names: Vec<_> = enums.map(|schema| schema.name.clone()).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    pub fn enumeration(&self, name: &str) -> Vec<String> {
        let schema = self
            .schemas
            .iter()
            .find(|schema| schema.name == name && !schema.values.is_empty());
        schema
            .map(|schema| schema.values.clone())
            .unwrap_or_default()
    }

    fn reply_fields(&self, id: usize) -> &[Property] {
        self.fields(
            self.operations
                .get(id)
                .and_then(|operation| operation.reply.as_ref()),
        )
    }
}

pub(crate) fn method_name(method: Method) -> &'static str {
    match method {
        Method::Get => "GET",
        Method::Post => "POST",
        Method::Put => "PUT",
        Method::Patch => "PATCH",
        Method::Delete => "DELETE",
    }
}
