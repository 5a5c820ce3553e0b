//! The WIT exports, over the one index that this instance has loaded.

use std::cell::RefCell;

use crate::{
    bindings::{
        Method, Service,
        exports::sallyport::core::{catalog, indexer},
    },
    guidance,
    index::{Index, Kind},
};

pub struct Component;

#[cfg(target_family = "wasm")]
#[allow(unsafe_code, reason = "generated glue for the component ABI")]
const _: () = {
    crate::bindings::export!(Component with_types_in crate::bindings);
};

thread_local! {
    static INDEX: RefCell<Index> = RefCell::default();
}

impl indexer::Guest for Component {
    fn compile(specs: Vec<(Service, Vec<u8>)>) -> indexer::Compiled {
        let (index, report) = Index::compile(&specs);
        let bytes = postcard::to_allocvec(&index).unwrap_or_default();
        // This instance ends with the call, which frees it all at once.
        std::mem::forget((index, specs));
        indexer::Compiled {
            index: bytes,
            skipped: report.skipped,
            unreadable: report.unreadable,
        }
    }

    fn load(index: Vec<u8>) -> Result<(), String> {
        INDEX.set(Index::from_bytes(&index)?);
        Ok(())
    }
}

impl catalog::Guest for Component {
    fn status() -> Result<u32, String> {
        match INDEX.with_borrow(|index| index.operations.len()) {
            0 => Err("No API catalog is loaded.".into()),
            count => Ok(count as u32),
        }
    }

    fn route(path: Vec<String>) -> Vec<catalog::Operation> {
        INDEX.with_borrow(|index| {
            index
                .route(&path)
                .into_iter()
                .map(|id| export(index, id, true))
                .collect()
        })
    }

    fn search(
        text: String,
        service: Option<Service>,
        method: Option<Method>,
        skip: u32,
        take: u32,
        detailed: bool,
    ) -> catalog::Hits {
        INDEX.with_borrow(|index| {
            let ranked = index.search(&text, service, method);
            let page = ranked.iter().skip(skip as usize).take(take as usize);
            catalog::Hits {
                total: ranked.len() as u32,
                operations: page.map(|id| export(index, *id, detailed)).collect(),
            }
        })
    }

    fn templates(method: Method) -> Vec<String> {
        INDEX.with_borrow(|index| {
            let operations = index
                .operations
                .iter()
                .filter(|operation| operation.method == method);
            operations
                .map(|operation| operation.template.clone())
                .collect()
        })
    }

    fn describe(operation: u32, depth: u32, max_bytes: u32) -> String {
        INDEX.with_borrow(|index| {
            index.describe(operation as usize, depth as usize, max_bytes as usize)
        })
    }

    fn properties(operation: u32) -> Vec<String> {
        INDEX.with_borrow(|index| index.property_paths(operation as usize))
    }

    fn keys(operation: u32) -> Vec<String> {
        INDEX.with_borrow(|index| index.keys(operation as usize))
    }

    fn body_type(operation: u32) -> Option<catalog::ValueType> {
        INDEX.with_borrow(|index| {
            index
                .operations
                .get(operation as usize)?
                .body
                .as_ref()
                .map(value_type)
        })
    }

    fn schema(id: u32) -> Option<catalog::NamedType> {
        INDEX.with_borrow(|index| {
            let schema = index.schemas.get(id as usize)?;
            let properties = schema.properties.iter().map(|property| catalog::Property {
                name: property.name.clone(),
                kind: value_type(&property.kind),
                required: guidance::is_required(schema, property),
                read_only: guidance::is_read_only(schema, property),
            });
            Some(catalog::NamedType {
                name: schema.name.clone(),
                values: schema.values.clone(),
                properties: properties.collect(),
            })
        })
    }

    fn error_text(operation: Option<u32>, code: u32) -> Option<String> {
        INDEX.with_borrow(|index| index.error_text(operation.map(|id| id as usize), code))
    }

    fn enumerations() -> Vec<String> {
        INDEX.with_borrow(Index::enumerations)
    }

    fn enumeration(name: String) -> Vec<String> {
        INDEX.with_borrow(|index| index.enumeration(&name))
    }
}

fn value_type(kind: &Kind) -> catalog::ValueType {
    let base = match kind {
        Kind::Array(item) => {
            let inner = value_type(item);
            return catalog::ValueType {
                arrays: inner.arrays.saturating_add(1),
                ..inner
            };
        }
        Kind::Any => catalog::BaseType::Any,
        Kind::Text | Kind::DateTime => catalog::BaseType::Text,
        Kind::Integer => catalog::BaseType::Integer,
        Kind::Number => catalog::BaseType::Number,
        Kind::Boolean => catalog::BaseType::Boolean,
        Kind::Named(id) => catalog::BaseType::Named(*id),
    };
    catalog::ValueType { arrays: 0, base }
}

fn export(index: &Index, id: usize, detailed: bool) -> catalog::Operation {
    let operation = &index.operations[id];
    let parameters = operation
        .parameters
        .iter()
        .filter(|_| detailed)
        .map(|id| &index.parameters[*id as usize]);
    catalog::Operation {
        id: id as u32,
        service: operation.service,
        method: operation.method,
        template: operation.template.clone(),
        summary: operation.summary.clone(),
        takes: operation.takes,
        returns_list: matches!(operation.reply, Some(Kind::Array(_))),
        parameters: parameters
            .map(|parameter| catalog::Parameter {
                name: parameter.name.clone(),
                kind: index.kind_name(&parameter.kind),
                in_path: parameter.in_path,
                required: parameter.required,
                preferred: parameter.preferred,
            })
            .collect(),
        role: operation.role.clone(),
    }
}
