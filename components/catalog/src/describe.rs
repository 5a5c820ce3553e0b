//! The text of `Safeguard_Schema`. It sheds detail step by step until it fits, and says so.

use std::fmt::Write;

use crate::{
    bindings::{Method, Upload},
    guidance,
    index::{Index, Kind, Operation, Property, Schema, method_name},
};

/// What a reply at the default depth aims for, whatever the cap.
const DEFAULT_DEPTH_BYTES: usize = 5900;

#[derive(Clone, Copy)]
struct Detail {
    depth: usize,
    description_chars: usize,
    enum_values: usize,
    child_names: usize,
    paths: usize,
}

const FULL: Detail = Detail {
    depth: 1,
    description_chars: 300,
    enum_values: 30,
    child_names: 25,
    paths: 500,
};
const REDUCED: [Detail; 6] = [
    Detail {
        description_chars: 90,
        paths: 60,
        ..FULL
    },
    Detail {
        description_chars: 60,
        child_names: 12,
        paths: 30,
        ..FULL
    },
    Detail {
        description_chars: 0,
        paths: 60,
        ..FULL
    },
    Detail {
        description_chars: 0,
        child_names: 10,
        paths: 25,
        ..FULL
    },
    Detail {
        description_chars: 0,
        enum_values: 12,
        child_names: 4,
        paths: 10,
        ..FULL
    },
    Detail {
        description_chars: 0,
        enum_values: 0,
        child_names: 0,
        paths: 0,
        ..FULL
    },
];

struct Page<'a> {
    index: &'a Index,
    detail: Detail,
    text: String,
    /// Writing stops here: a text past it is thrown away anyway.
    budget: usize,
}

impl Index {
    pub fn describe(&self, id: usize, depth: usize, max_bytes: usize) -> String {
        let Some(operation) = self.operations.get(id) else {
            return String::new();
        };
        let budget = if depth <= 1 {
            max_bytes.min(DEFAULT_DEPTH_BYTES)
        } else {
            max_bytes
        };
        let ladder = (1..=depth.max(1)).rev().flat_map(|depth| {
            std::iter::once(FULL)
                .chain(REDUCED)
                .map(move |detail| Detail { depth, ..detail })
        });
        let mut text = String::new();
        for (step, detail) in ladder.enumerate() {
            let mut page = Page {
                index: self,
                detail,
                text: String::new(),
                budget: max_bytes,
            };
            page.operation(id, operation);
            text = page.text;
            if step > 0 && depth <= 1 {
                text.push_str("\nShortened to save space; depth=2 shows more.");
            } else if step > 0 {
                let _ = write!(
                    text,
                    "\nShortened to fit the size cap, at depth {}.",
                    detail.depth
                );
            }
            if text.len() <= budget {
                return text;
            }
        }
        if text.len() > max_bytes {
            const CUT: &str = "\n(cut at the size cap; raise MaxResponseChars for the rest)";
            text.truncate(text.floor_char_boundary(max_bytes.saturating_sub(CUT.len())));
            text.push_str(CUT);
        }
        text
    }
}

impl Page<'_> {
    fn line(&mut self, indent: usize, line: impl std::fmt::Display) {
        let _ = writeln!(self.text, "{:width$}{line}", "", width = indent * 2);
    }

    fn operation(&mut self, id: usize, operation: &Operation) {
        let index = self.index;
        let service = format!("{:?}", operation.service);
        self.line(
            0,
            format_args!(
                "Endpoint: {} ({})",
                index.label(id),
                service.trim_start_matches("Service::")
            ),
        );
        if !operation.summary.is_empty() {
            self.line(0, &operation.summary);
        }
        if !operation.role.is_empty() {
            self.line(0, format_args!("Role: {}", operation.role));
        }
        self.parameters(operation);
        if operation.takes == Upload::Binary {
            self.line(0, "\nREQUEST BODY:\n  A file: name it with `bodyFile`.");
        }
        if let Some(body) = &operation.body {
            self.line(0, "\nREQUEST BODY:");
            self.body(body, Some(&operation.body_note));
        }
        if let Some(example) = index.example(operation) {
            self.line(1, format_args!("Example: {example}"));
        }
        let reader = index.operations.iter().enumerate().find(|(_, other)| {
            other.method == Method::Get
                && other.template == operation.template
                && other.service == operation.service
        });
        let (id, source) = reader
            .filter(|_| operation.reply.is_none())
            .unwrap_or((id, operation));
        let Some(reply) = &source.reply else { return };
        self.line(
            0,
            format_args!("\nRESPONSE BODY ({}):", method_name(source.method)),
        );
        match index.schema(reply) {
            Some(schema)
                if operation
                    .body
                    .as_ref()
                    .and_then(|b| index.schema(b))
                    .is_some_and(|b| b.name == schema.name) =>
            {
                self.line(
                    1,
                    format_args!(
                        "Type: {}, with the properties above",
                        index.kind_name(reply)
                    ),
                );
            }
            _ => self.body(reply, None),
        }
        // Only a read can be filtered or sorted by them.
        if operation.method == Method::Get {
            self.paths(id);
        }
    }

    fn parameters(&mut self, operation: &Operation) {
        let parameters = operation
            .parameters
            .iter()
            .filter_map(|id| self.index.parameters.get(*id as usize));
        let listed: Vec<_> = parameters
            .map(|parameter| {
                let kind = match self.index.schema(&parameter.kind) {
                    Some(schema)
                        if (1..=self.detail.enum_values).contains(&schema.values.len()) =>
                    {
                        schema.values.join("|")
                    }
                    _ => self.index.kind_name(&parameter.kind),
                };
                format!(
                    "{}{} ({kind})",
                    parameter.name,
                    if parameter.required { "*" } else { "" }
                )
            })
            .collect();
        if !listed.is_empty() {
            self.line(
                0,
                format_args!("Parameters (* = required): {}", listed.join(", ")),
            );
        }
    }

    /// `request_note` is present for a request body.
    fn body(&mut self, kind: &Kind, request_note: Option<&str>) {
        self.line(1, format_args!("Type: {}", self.index.kind_name(kind)));
        let Some(schema) = self
            .index
            .schema(kind)
            .filter(|schema| !schema.properties.is_empty())
        else {
            self.allowed(2, self.index.schema(kind));
            if let Some(note) = request_note {
                self.line(1, format_args!("A bare JSON value, not an object. {note}"));
            }
            return;
        };
        let mut sorted: Vec<_> = schema.properties.iter().collect();
        sorted.sort_by_key(|property| &property.name);
        let (required, optional): (Vec<_>, Vec<_>) = sorted
            .into_iter()
            .partition(|p| guidance::is_required(schema, p));
        let (unsettable, optional): (Vec<_>, Vec<_>) = optional
            .into_iter()
            .partition(|property| request_note.is_some() && self.has_nothing_to_set(property));
        for (heading, properties) in [("Required:", &required), ("Optional:", &optional)] {
            if !properties.is_empty() {
                self.line(1, heading);
                properties
                    .iter()
                    .for_each(|property| self.property(property, 1, request_note.is_some()));
            }
        }
        if !unsettable.is_empty() {
            self.line(
                1,
                format_args!(
                    "Read-only, not to be changed: {}",
                    names(&unsettable, usize::MAX)
                ),
            );
        }
        let hinted = required
            .iter()
            .chain(&optional)
            .filter_map(|p| Some((&p.name, guidance::hint(p)?)));
        for (position, (name, hint)) in hinted.filter(|_| request_note.is_some()).enumerate() {
            if position == 0 {
                self.line(1, "AGENT HINTS:");
            }
            self.line(2, format_args!("{name}: {hint}"));
        }
    }

    fn has_nothing_to_set(&self, property: &Property) -> bool {
        let children = self
            .index
            .schema(&property.kind)
            .map(|schema| &schema.properties[..])
            .unwrap_or_default();
        let is_fixed = |child: &Property| child.read_only && child.name != "Id";
        property.read_only || (!children.is_empty() && children.iter().all(is_fixed))
    }

    fn property(&mut self, property: &Property, level: usize, is_request: bool) {
        if self.text.len() > self.budget {
            return;
        }
        let mut line = format!(
            "{} ({})",
            property.name,
            self.index.kind_name(&property.kind)
        );
        if property.read_only {
            line.push_str(" [read-only]");
        }
        let description = &property.description;
        if !description.is_empty() && self.detail.description_chars > 0 {
            let shown =
                &description[..description.floor_char_boundary(self.detail.description_chars)];
            let _ = write!(
                line,
                " - {shown}{}",
                if shown.len() < description.len() {
                    "…"
                } else {
                    ""
                }
            );
        }
        self.line(level + 1, line);
        let Some(schema) = self.index.schema(&property.kind) else {
            return;
        };
        self.allowed(level + 2, Some(schema));
        let shown = |child: &&Property| !(is_request && child.read_only) || child.name == "Id";
        let children: Vec<_> = schema.properties.iter().filter(shown).collect();
        if level < self.detail.depth {
            children
                .iter()
                .for_each(|child| self.property(child, level + 1, is_request));
        } else if !children.is_empty() && self.detail.child_names > 0 {
            self.line(
                level + 2,
                format_args!("Fields: {}", names(&children, self.detail.child_names)),
            );
        }
    }

    fn allowed(&mut self, indent: usize, schema: Option<&Schema>) {
        match schema.filter(|schema| !schema.values.is_empty()) {
            Some(schema) if schema.values.len() <= self.detail.enum_values => {
                self.line(
                    indent,
                    format_args!("Allowed: {}", schema.values.join(", ")),
                );
            }
            Some(schema) => self.line(
                indent,
                format_args!(
                    "Allowed: see Safeguard_Reference topic=enum name={}",
                    schema.name
                ),
            ),
            None => {}
        }
    }

    fn paths(&mut self, id: usize) {
        let mut paths = self.index.property_paths(id);
        if paths.len() > self.detail.paths {
            paths.retain(|path| path.contains('.'));
        }
        let more = paths.len().saturating_sub(self.detail.paths);
        paths.truncate(self.detail.paths);
        if more > 0 {
            paths.push(format!(
                "and {more} more (Safeguard_Reference topic=query-syntax with this path lists all)"
            ));
        }
        if !paths.is_empty() {
            self.line(0, format_args!("\nProperty paths: {}", paths.join(", ")));
        }
    }
}

fn names(properties: &[&Property], most: usize) -> String {
    let shown: Vec<_> = properties
        .iter()
        .take(most)
        .map(|property| property.name.as_str())
        .collect();
    match properties.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} (+{more})", shown.join(", ")),
    }
}
