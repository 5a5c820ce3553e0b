//! The type of an operation's body, read from the catalog piece by piece.
//!
//! The catalog's instance serves every caller, so it is told only the ids of types, never a body.

use std::{collections::HashMap, rc::Rc};

use sallyport_guest::{
    catalog::{self, BaseType, NamedType, Operation, ValueType},
    http::BodySchema,
};

const MAX_DEPTH: usize = 3;

pub struct BodyType {
    pub root: ValueType,
    known: HashMap<u32, Option<Rc<NamedType>>>,
}

impl BodyType {
    /// None if the operation takes no JSON.
    pub fn of(operation: &Operation) -> Option<Self> {
        Some(Self {
            root: catalog::body_type(operation.id)?,
            known: HashMap::new(),
        })
    }

    pub fn is_text(&self) -> bool {
        self.root.arrays == 0 && matches!(self.root.base, BaseType::Text)
    }

    /// The object or enum that a type names, looking through arrays.
    pub fn named(&mut self, kind: ValueType) -> Option<Rc<NamedType>> {
        let BaseType::Named(id) = kind.base else {
            return None;
        };
        self.known
            .entry(id)
            .or_insert_with(|| catalog::schema(id).map(Rc::new))
            .clone()
    }

    /// As people read it, such as `array<Identity>`.
    pub fn name(&mut self, kind: ValueType) -> String {
        let base = match (kind.base, self.named(kind)) {
            (BaseType::Text, _) => "string".into(),
            (BaseType::Integer, _) => "integer".into(),
            (BaseType::Number, _) => "number".into(),
            (BaseType::Boolean, _) => "boolean".into(),
            (_, Some(named)) if kind.arrays > 0 => named.name.clone(),
            (_, Some(named)) if named.values.is_empty() => format!("object<{}>", named.name),
            (_, Some(named)) => format!("enum<{}>", named.name),
            _ => "any".into(),
        };
        (0..kind.arrays).fold(base, |inner, _| format!("array<{inner}>"))
    }

    /// The dotted paths of the entity's properties. None if the body is no entity.
    pub fn schema(&mut self) -> Option<BodySchema> {
        let entity = self
            .named(self.root)
            .filter(|entity| !entity.properties.is_empty())?;
        let mut schema = BodySchema {
            writable: Vec::new(),
            read_only: Vec::new(),
        };
        self.collect("", &entity, 1, &mut schema);
        Some(schema)
    }

    fn collect(&mut self, prefix: &str, object: &NamedType, depth: usize, schema: &mut BodySchema) {
        for property in &object.properties {
            let path = format!("{prefix}{}", property.name);
            if property.read_only {
                schema.read_only.push(path);
                continue;
            }
            let is_nested = property.kind.arrays == 0 && depth < MAX_DEPTH;
            let inner = is_nested.then(|| self.named(property.kind)).flatten();
            match inner.filter(|inner| !inner.properties.is_empty()) {
                // Another entity's whole type stands for a reference to it, which only its id makes.
                Some(inner)
                    if inner
                        .properties
                        .iter()
                        .any(|own| own.name == "Id" && own.read_only) =>
                {
                    schema.writable.push(path + ".Id");
                }
                Some(inner) => self.collect(&format!("{path}."), &inner, depth + 1, schema),
                None => schema.writable.push(path),
            }
        }
    }
}
