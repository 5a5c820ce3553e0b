//! The WIT exports, over the one index that this instance has loaded.

use std::cell::RefCell;

use bindings::exports::sallyport::core::{catalog, indexer};
pub use bindings::{
    exports::sallyport::core::catalog::{Problem, Upload},
    sallyport::core::types::{Method, Service},
};

use crate::Index;

#[allow(unsafe_code, reason = "generated glue for the component ABI")]
mod bindings {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "catalog-service",
        additional_derives: [serde::Serialize, serde::Deserialize],
    });
    #[cfg(target_family = "wasm")]
    export!(Component);
    pub struct Component;
}

thread_local! {
    static INDEX: RefCell<Index> = RefCell::default();
}

impl indexer::Guest for bindings::Component {
    fn compile(specs: Vec<(Service, Vec<u8>)>) -> indexer::Compiled {
        let (index, report) = Index::compile(&specs);
        let index = postcard::to_allocvec(&index).unwrap_or_default();
        indexer::Compiled { index, skipped: report.skipped, unreadable: report.unreadable }
    }

    fn load(index: Vec<u8>) -> Result<(), String> {
        INDEX.set(Index::from_bytes(&index)?);
        Ok(())
    }
}

impl catalog::Guest for bindings::Component {
    fn status() -> Result<u32, String> {
        match INDEX.with_borrow(|index| index.operations.len()) {
            0 => Err("No API catalog is loaded.".into()),
            count => Ok(count as u32),
        }
    }

    fn route(path: Vec<String>) -> Vec<catalog::Operation> {
        INDEX.with_borrow(|index| index.route(&path).into_iter().map(|id| export(index, id, true)).collect())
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
            let operations = index.operations.iter().filter(|operation| operation.method == method);
            operations.map(|operation| operation.template.clone()).collect()
        })
    }

    fn describe(operation: u32, depth: u32, max_bytes: u32) -> String {
        INDEX.with_borrow(|index| index.describe(operation as usize, depth as usize, max_bytes as usize))
    }

    fn properties(operation: u32) -> Vec<String> {
        INDEX.with_borrow(|index| index.property_paths(operation as usize))
    }

    fn keys(operation: u32) -> Vec<String> {
        INDEX.with_borrow(|index| index.keys(operation as usize))
    }

    fn writable(operation: u32) -> Vec<String> {
        INDEX.with_borrow(|index| index.writable(operation as usize))
    }

    fn check_body(operation: u32, body: String, partial: bool) -> Vec<Problem> {
        INDEX.with_borrow(|index| index.check_body(operation as usize, &body, partial))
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

fn export(index: &Index, id: usize, detailed: bool) -> catalog::Operation {
    let operation = &index.operations[id];
    let parameters = operation.parameters.iter().filter(|_| detailed).map(|id| &index.parameters[*id as usize]);
    catalog::Operation {
        id: id as u32,
        service: operation.service,
        method: operation.method,
        template: operation.template.clone(),
        summary: operation.summary.clone(),
        takes: operation.takes,
        returns_list: matches!(operation.reply, Some(crate::index::Kind::Array(_))),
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
