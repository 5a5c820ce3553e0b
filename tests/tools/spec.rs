//! The real OpenAPI files, read apart from the product's catalog, and a validator for the keywords that they use.

use sallyport_test_support::{Value, shared_data};

pub struct Specs(Vec<(&'static str, Value)>);

#[derive(Clone, Copy)]
pub struct Operation<'a> {
    pub service: &'static str,
    /// In lower case.
    method: &'a str,
    pub template: &'a str,
    node: &'a Value,
    file: &'a Value,
}

impl Specs {
    pub fn load() -> Option<Self> {
        let folder = shared_data("safeguard-openapi")?;
        let read = |name| {
            serde_json::from_slice(&std::fs::read(folder.join(format!("{name}.json"))).unwrap())
                .unwrap()
        };
        Some(Self(
            ["Core", "Appliance", "Notification"]
                .map(|name| (name, read(name)))
                .into(),
        ))
    }

    pub fn operations(&self) -> Vec<Operation<'_>> {
        let mut operations = Vec::new();
        for (service, file) in &self.0 {
            for (template, item) in members(&file["paths"]) {
                operations.extend(members(item).map(|(method, node)| Operation {
                    service,
                    method,
                    template,
                    node,
                    file,
                }));
            }
        }
        operations
    }

    pub fn schemas(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.0
            .iter()
            .flat_map(|(_, file)| members(&file["components"]["schemas"]))
    }
}

pub fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

impl<'a> Operation<'a> {
    pub fn method(&self) -> String {
        self.method.to_uppercase()
    }

    pub fn label(&self) -> String {
        format!("{} {}", self.method(), self.template)
    }

    pub fn parameter(&self, name: &str) -> Option<&'a Value> {
        items(&self.node["parameters"])
            .iter()
            .find(|parameter| parameter["name"] == name)
    }

    pub fn parameter_names(&self) -> Vec<&'a str> {
        items(&self.node["parameters"])
            .iter()
            .filter_map(|parameter| parameter["name"].as_str())
            .collect()
    }

    /// Whether a parameter's enum has this value.
    pub fn allows(&self, name: &str, value: &str) -> bool {
        self.parameter(name).is_some_and(|parameter| {
            items(&self.resolve(&parameter["schema"])["enum"]).contains(&value.into())
        })
    }

    /// The template with a fitting value for each placeholder.
    pub fn concrete_path(&self) -> String {
        let fill = |part: &'a str| match self
            .parameter(part.trim_matches(['{', '}']))
            .filter(|_| part.starts_with('{'))
        {
            Some(parameter) => self.resolve(&parameter["schema"])["enum"][0]
                .as_str()
                .unwrap_or("7"),
            None => part,
        };
        self.template
            .split('/')
            .map(fill)
            .collect::<Vec<_>>()
            .join("/")
    }

    pub fn body(&self) -> Option<&'a Value> {
        self.node["requestBody"]["content"]["application/json"].get("schema")
    }

    /// The schema of a dotted property of the reply's rows.
    pub fn property(&self, path: &str) -> Option<&'a Value> {
        let mut replies =
            members(&self.node["responses"]).filter(|(status, _)| status.starts_with('2'));
        let reply =
            replies.find_map(|(_, reply)| reply["content"]["application/json"].get("schema"))?;
        let row = self.resolve(reply.get("items").unwrap_or(reply));
        path.split('.').try_fold(row, |outer, name| match name {
            "Count" if outer["type"] == "array" => Some(outer),
            _ => outer["properties"]
                .get(name)
                .map(|inner| self.resolve(inner)),
        })
    }

    /// The ways in which a value breaks a schema. With `partial`, nothing is required.
    pub fn violations(
        &self,
        path: &str,
        schema: &'a Value,
        value: &Value,
        partial: bool,
    ) -> Vec<String> {
        let schema = self.resolve(schema);
        let within = |size: f64, least: &str, most: &str| {
            schema[least].as_f64().is_none_or(|least| size >= least)
                && schema[most].as_f64().is_none_or(|most| size <= most)
        };
        let fits = match (schema["type"].as_str(), value) {
            (_, Value::Null) => schema["nullable"] == true,
            _ if schema["enum"].is_array() => items(&schema["enum"]).contains(value),
            (Some("string"), Value::String(text)) => {
                let is_well_formed = match schema["format"].as_str() {
                    Some("date-time") => chrono::DateTime::parse_from_rfc3339(text).is_ok(),
                    Some("date-span") => text.matches(':').count() == 2,
                    Some("uuid") => text.len() == 36,
                    _ => true,
                };
                is_well_formed && within(text.len() as f64, "minLength", "maxLength")
            }
            (Some(kind @ ("integer" | "number")), Value::Number(number)) => {
                (kind == "number" || !number.is_f64())
                    && within(number.as_f64().unwrap(), "minimum", "maximum")
            }
            (Some("boolean"), Value::Bool(_)) | (Some("array"), Value::Array(_)) => true,
            (Some("object"), Value::Object(_)) | (None, _) => true,
            _ => false,
        };
        let mut found = Vec::from_iter((!fits).then(|| format!("{path} cannot be {value}")));
        for item in items(value) {
            found.extend(self.violations(&format!("{path}[]"), &schema["items"], item, partial));
        }
        for (name, member) in members(value) {
            match schema["properties"].get(name) {
                Some(inner) => {
                    found.extend(self.violations(&format!("{path}.{name}"), inner, member, partial))
                }
                None if schema["additionalProperties"] == false => {
                    found.push(format!("{path}.{name} is unknown"))
                }
                None => {}
            }
        }
        let required = items(&schema["required"])
            .iter()
            .filter_map(Value::as_str)
            .filter(|_| !partial);
        found.extend(
            required
                .filter(|name| value[name].is_null())
                .map(|name| format!("{path}.{name} is missing")),
        );
        found
    }

    fn resolve(&self, schema: &'a Value) -> &'a Value {
        schema["$ref"]
            .as_str()
            .map_or(schema, |pointer| self.file.pointer(&pointer[1..]).unwrap())
    }
}
