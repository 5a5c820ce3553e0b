//! Reads OpenAPI 3 files. An odd operation or schema costs only itself.

use std::borrow::Cow;

use foldhash::{HashMap, fast::RandomState};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use crate::{
    bindings::{Method, Service, Upload},
    index::{Index, Kind, Operation, Parameter, Property, Schema},
    openapi_types::{
        Components, Document, Entries, Parsed, Payload, RawOperation, RawParameter, RawSchema,
    },
    terms::SearchIndex,
};

/// What could not be read.
#[derive(Default)]
pub struct Report {
    pub skipped: Vec<String>,
    pub unreadable: Vec<Service>,
}

type IndexSet<T> = indexmap::IndexSet<T, RandomState>;

/// What one of an operation's responses says.
#[derive(Default)]
struct Response {
    kind: Option<Kind>,
    errors: Vec<u32>,
    /// The lines of its description that name no error. For a 403, they name the roles.
    sentences: String,
}

/// What a file's parameters and responses gave, by their text. Nine in ten repeat an earlier one.
#[derive(Default)]
struct Seen<'a> {
    parameters: HashMap<&'a str, Option<u32>>,
    responses: HashMap<&'a str, Response>,
}

#[derive(Default)]
struct Reader {
    index: Index,
    report: Report,
    parameters: IndexSet<Parameter>,
    errors: IndexSet<(u32, String)>,
    /// The current file's schema names; each service has its own.
    names: HashMap<String, u32>,
}

impl Index {
    pub fn compile(specs: &[(Service, Vec<u8>)]) -> (Self, Report) {
        let mut reader = Reader::default();
        for (service, bytes) in specs {
            // The lossy conversion checks valid text several times more slowly.
            let text = str::from_utf8(bytes)
                .map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed);
            let text = text.trim_start_matches('\u{feff}');
            match serde_json::from_str(text).or_else(|_| reader.salvage(text)) {
                Ok(document) => reader.document(*service, document),
                Err(error) => {
                    reader.report.skipped.push(format!("{service:?}: {error}"));
                    reader.report.unreadable.push(*service);
                }
            }
        }
        let mut index = reader.index;
        index.parameters = reader.parameters.into_iter().collect();
        index.errors = reader.errors.into_iter().collect();
        index.terms = SearchIndex::build(&index);
        (index, reader.report)
    }
}

impl Reader {
    fn document(&mut self, service: Service, document: Parsed) {
        let schemas = document
            .components
            .and_then(|components| components.schemas)
            .unwrap_or_default();
        let first = self.index.schemas.len();
        self.names = schemas.keys().cloned().zip(first as u32..).collect();
        self.index
            .schemas
            .resize_with(first + schemas.len(), Schema::default);
        for (position, (name, raw)) in schemas.into_iter().enumerate() {
            self.index.schemas[first + position] = self.schema(&name, raw);
        }
        let mut seen = Seen::default();
        for (template, item) in document.paths {
            for (method, raw) in item
                .into_iter()
                .filter_map(|(verb, raw)| Some((method_of(&verb)?, raw)))
            {
                let operation = self.operation(service, method, &template, raw, &mut seen);
                let family = operation
                    .segments()
                    .next()
                    .unwrap_or_default()
                    .to_ascii_lowercase();
                self.index
                    .families
                    .entry(family)
                    .or_default()
                    .push(self.index.operations.len());
                self.index.operations.push(operation);
            }
        }
    }

    /// Reads entry by entry, which takes three passes over the text.
    fn salvage<'a>(&mut self, text: &'a str) -> serde_json::Result<Parsed<'a>> {
        let document: Document<&RawValue, &RawValue> = serde_json::from_str(text)?;
        let schemas = document
            .components
            .and_then(|components| components.schemas)
            .into_iter()
            .flatten();
        let schemas = schemas.map(|(name, raw)| {
            let schema = self
                .parse(raw, || format!("schema {name}"))
                .unwrap_or_default();
            (name, schema)
        });
        let components = Some(Components {
            schemas: Some(schemas.collect()),
        });
        let paths = document.paths.into_iter().map(|(template, item)| {
            let mut verbs: Entries<&RawValue> =
                self.parse(item, || template.clone()).unwrap_or_default();
            verbs.retain(|verb, _| method_of(verb).is_some());
            let operations = verbs.iter().filter_map(|(verb, raw)| {
                Some((
                    verb.clone(),
                    self.parse(raw, || format!("{verb} {template}"))?,
                ))
            });
            (template.clone(), operations.collect())
        });
        Ok(Document {
            paths: paths.collect(),
            components,
        })
    }

    fn parse<'a, T: Deserialize<'a>>(
        &mut self,
        raw: &'a RawValue,
        name: impl Fn() -> String,
    ) -> Option<T> {
        serde_json::from_str(raw.get())
            .map_err(|error| self.report.skipped.push(format!("{}: {error}", name())))
            .ok()
    }

    fn operation<'a>(
        &mut self,
        service: Service,
        method: Method,
        template: &str,
        raw: RawOperation<'a>,
        seen: &mut Seen<'a>,
    ) -> Operation {
        let mut operation = Operation {
            service,
            method,
            template: template.to_owned(),
            summary: one_line(raw.summary.as_deref()),
            role: String::new(),
            takes: Upload::Nothing,
            body: None,
            body_note: String::new(),
            reply: None,
            parameters: Vec::new(),
            errors: Vec::new(),
        };
        for raw in raw.parameters {
            let id = seen.parameters.entry(raw.get());
            operation
                .parameters
                .extend(*id.or_insert_with(|| self.parameter(raw, template)));
        }
        if let Some(Payload {
            description,
            content: Some(content),
        }) = raw.request_body
        {
            operation.body_note = one_line(description.as_deref());
            operation.body = content.json.map(|media| self.kind("Body", media.schema));
            operation.takes = if operation.body.is_some() {
                Upload::Json
            } else {
                Upload::Binary
            };
        }
        for (status, raw) in raw.responses {
            let response = seen.responses.entry(raw.get());
            let response = response.or_insert_with(|| self.response(raw, template));
            operation.errors.extend(&response.errors);
            if status.starts_with('2') && operation.reply.is_none() {
                operation.reply.clone_from(&response.kind);
            } else if status == "403" {
                operation.role.clone_from(&response.sentences);
            }
        }
        operation
    }

    /// Its position in the index. None for one that no call can give, such as a header.
    fn parameter(&mut self, raw: &RawValue, template: &str) -> Option<u32> {
        let raw: RawParameter = self.parse(raw, || format!("a parameter of {template}"))?;
        if !matches!(&*raw.place, "path" | "query") {
            return None;
        }
        let parameter = Parameter {
            kind: self.kind(&raw.name, raw.schema),
            name: raw.name,
            in_path: raw.place == "path",
            required: raw.required,
            preferred: raw.description.contains("Preferred over"),
        };
        Some(self.parameters.insert_full(parameter).0 as u32)
    }

    fn response(&mut self, raw: &RawValue, template: &str) -> Response {
        let payload: Payload = self
            .parse(raw, || format!("a response of {template}"))
            .unwrap_or_default();
        let media = payload.content.and_then(|content| content.json);
        let (mut errors, mut sentences) = (Vec::new(), String::new());
        for line in payload
            .description
            .unwrap_or_default()
            .lines()
            .map(str::trim)
        {
            let error = line
                .split_once(" - ")
                .and_then(|(code, text)| Some((code.parse().ok()?, text.to_owned())));
            match error {
                Some(error) => errors.push(self.errors.insert_full(error).0 as u32),
                None if line.contains(' ') => sentences.extend([line, " "]),
                None => {}
            }
        }
        Response {
            kind: media.map(|media| self.kind("Reply", media.schema)),
            errors,
            sentences: one_line(Some(&sentences)),
        }
    }

    fn schema(&mut self, name: &str, raw: RawSchema) -> Schema {
        let values = raw
            .values
            .iter()
            .filter_map(Value::as_str)
            .map(str::to_owned)
            .collect();
        let properties = (*raw.properties.unwrap_or_default())
            .into_iter()
            .map(|(name, field)| {
                let description = one_line(field.description.as_deref());
                let is_text = field.kind.as_deref() == Some("string");
                let bounds = if is_text {
                    (field.min_length, field.max_length)
                } else {
                    (field.minimum, field.maximum)
                };
                let marks = ["(Read-only)", "(read-only)", "(Read-Only)"];
                let has_mark = description.contains('(')
                    && marks.iter().any(|mark| description.contains(mark));
                Property {
                    required: raw.required.contains(&name),
                    read_only: field.read_only || has_mark,
                    is_key: field.is_key,
                    least: bounds.0.map(|bound| bound as i32),
                    most: bounds.1.map(|bound| bound as i32),
                    kind: self.kind(&name, field),
                    description: if has_mark {
                        description.replace(" (Read-only)", "")
                    } else {
                        description
                    },
                    name,
                }
            });
        Schema {
            name: name.to_owned(),
            values,
            properties: properties.collect(),
        }
    }

    fn kind(&mut self, name: &str, mut raw: RawSchema) -> Kind {
        if let Some(reference) = &raw.reference {
            let id = reference
                .rsplit('/')
                .next()
                .and_then(|name| self.names.get(name));
            return id.map_or(Kind::Any, |id| Kind::Named(*id));
        }
        if raw.all_of.len() == 1 {
            return self.kind(name, raw.all_of.remove(0));
        }
        if raw.properties.is_some() || raw.values.iter().any(Value::is_string) {
            let inline = self.schema(name, raw);
            self.index.schemas.push(inline);
            return Kind::Named(self.index.schemas.len() as u32 - 1);
        }
        match raw.kind.as_deref() {
            Some("array") => Kind::Array(Box::new(
                raw.items.map_or(Kind::Any, |item| self.kind(name, *item)),
            )),
            Some("string") if raw.format.as_deref() == Some("date-time") => Kind::DateTime,
            Some("string") => Kind::Text,
            Some("integer") => Kind::Integer,
            Some("number") => Kind::Number,
            Some("boolean") => Kind::Boolean,
            _ => Kind::Any,
        }
    }
}

fn method_of(verb: &str) -> Option<Method> {
    match verb {
        "get" => Some(Method::Get),
        "post" => Some(Method::Post),
        "put" => Some(Method::Put),
        "patch" => Some(Method::Patch),
        "delete" => Some(Method::Delete),
        _ => None,
    }
}

fn one_line(text: Option<&str>) -> String {
    let text = text.unwrap_or_default().trim_ascii();
    let is_odd_space = |pair: &[u8]| pair[0] <= b' ' && (pair[0] != b' ' || pair[1] <= b' ');
    // Most are one line already.
    if !text.as_bytes().windows(2).any(is_odd_space) {
        return text.to_owned();
    }
    Vec::from_iter(text.split_ascii_whitespace()).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_parameter_or_response_means_the_same_each_time() {
        let operation = r##"{"parameters": [7, {"name": "q", "in": "query"}, {"name": "h", "in": "header"}],
            "responses": {"200": {"content": {"application/json": {"schema": {"$ref": "#/Row"}}}},
                "403": {"description": "Forbidden\n Must be  an Auditor.\n60108 - No access"}}}"##;
        let spec = |schemas: &str| {
            let paths = format!(r#"{{"/v4/A": {{"get": {operation}, "put": {operation}}}}}"#);
            format!(r#"{{"paths": {paths}, "components": {{"schemas": {schemas}}}}}"#).into_bytes()
        };
        let (index, report) = Index::compile(&[
            (
                Service::Core,
                spec(r#"{"Row": {"properties": {"Id": {}}}}"#),
            ),
            (
                Service::Appliance,
                spec(r#"{"Row": {"properties": {"Name": {}}}}"#),
            ),
        ]);
        for (id, property) in ["Id", "Id", "Name", "Name"].into_iter().enumerate() {
            assert_eq!(index.property_paths(id), [property]);
            assert_eq!(index.operations[id].parameters, [0]);
            assert_eq!(index.operations[id].errors, [0]);
            assert_eq!(index.operations[id].role, "Must be an Auditor.");
        }
        assert_eq!(report.skipped.len(), 2);
    }

    #[test]
    fn an_odd_entry_costs_only_itself() {
        let spec = br#"{"paths": {"/v4/A": {"get": {"parameters": 7}, "post": {}}, "/v4/B": [], "/v4/C": {"get": {}}},
            "components": {"schemas": {"Odd": {"required": 1}}}}"#;
        let (index, report) = Index::compile(&[
            (Service::Core, spec.to_vec()),
            (Service::Appliance, b"{\"pa".to_vec()),
        ]);
        assert_eq!(
            [index.label(0), index.label(1)],
            ["POST /v4/A", "GET /v4/C"]
        );
        assert_eq!(report.skipped.len(), 4);
        assert_eq!(report.unreadable, [Service::Appliance]);
    }
}
