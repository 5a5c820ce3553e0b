//! What the built components can name at all.

use std::{collections::BTreeMap, fs};

use wasmparser::{ComponentType, ComponentTypeRef, InstanceTypeDeclaration, Parser, Payload};

/// Each import of the outermost component, with the number of functions in it.
fn imports(component: &[u8]) -> BTreeMap<String, usize> {
    let (mut found, mut depth, mut functions) = (BTreeMap::new(), 0, None);
    for payload in Parser::new(0).parse_all(component) {
        match payload.unwrap() {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            // The encoder writes each interface's type just before its import.
            Payload::ComponentTypeSection(types) if depth == 1 => {
                functions = match types.into_iter().last().unwrap().unwrap() {
                    ComponentType::Instance(items) => {
                        Some(items.iter().filter(|item| is_function(item)).count())
                    }
                    _ => None,
                };
            }
            Payload::ComponentImportSection(section) if depth == 1 => {
                for import in section {
                    let name = import.unwrap().name.name;
                    found.insert(name.to_owned(), functions.take().expect(name));
                }
            }
            _ => {}
        }
    }
    found
}

fn is_function(item: &InstanceTypeDeclaration) -> bool {
    matches!(
        item,
        InstanceTypeDeclaration::Export {
            ty: ComponentTypeRef::Func(_),
            ..
        }
    )
}

#[test]
fn components_import_only_our_interfaces_and_catalog_and_query_no_function() {
    let mut callable = BTreeMap::new();
    for entry in fs::read_dir(env!("SALLYPORT_COMPONENTS")).unwrap() {
        let path = entry.unwrap().path();
        if path
            .extension()
            .is_some_and(|extension| extension == "wasm")
        {
            let mut interfaces = Vec::new();
            for (name, functions) in imports(&fs::read(&path).unwrap()) {
                let interface = name
                    .strip_prefix("sallyport:core/")
                    .unwrap_or_else(|| panic!("{path:?} imports {name}"));
                interfaces.extend(
                    (functions > 0).then(|| interface.split('@').next().unwrap().to_owned()),
                );
            }
            callable.insert(
                path.file_stem().unwrap().to_str().unwrap().to_owned(),
                interfaces.join(" "),
            );
        }
    }
    for (component, expected) in [
        ("catalog", ""),
        ("query", ""),
        ("hints", "catalog"),
        ("safeguard", "catalog hints http log query"),
        ("safeline", "http log"),
        ("misbehaving", "http log"),
    ] {
        assert_eq!(callable[component], expected, "{component}");
    }
}
