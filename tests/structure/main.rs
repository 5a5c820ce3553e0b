//! Rules of the design that crate boundaries cannot enforce.
#![cfg(test)]

mod imports;

use std::{
    fs,
    path::{Path, PathBuf},
};

use sallyport_test_support::repository;

/// Every file with this extension below a folder.
fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for path in fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        if path.is_dir() && !path.ends_with("node_modules") {
            found.extend(files(&path, extension));
        } else if path.extension().is_some_and(|own| own == extension) {
            found.push(path);
        }
    }
    found
}

#[test]
fn no_module_imports_one_that_imports_it() {
    let manifests =
        ["components", "runtime", "shells"].map(|top| files(&repository().join(top), "toml"));
    let mut cycles = Vec::new();
    for manifest in manifests
        .concat()
        .iter()
        .filter(|path| path.ends_with("Cargo.toml"))
    {
        let source = manifest.with_file_name("src");
        let read = |path: &PathBuf| {
            let name = path
                .strip_prefix(&source)
                .unwrap()
                .to_str()
                .unwrap()
                .to_owned();
            (name, fs::read_to_string(path).unwrap())
        };
        let found = imports::cycles(files(&source, "rs").iter().map(read).collect());
        cycles.extend(
            found
                .iter()
                .map(|cycle| format!("{}: {cycle}", source.display())),
        );
    }
    assert!(cycles.is_empty(), "{}", cycles.join("\n"));
}

#[test]
fn the_gate_the_policy_and_the_perimeter_name_no_product() {
    for name in ["gate", "policy", "perimeter"] {
        let folder = repository().join("runtime").join(name);
        for path in [files(&folder, "rs"), files(&folder, "toml")].concat() {
            let text = fs::read_to_string(&path).unwrap().to_lowercase();
            assert!(
                !text.contains("safeguard") && !text.contains("safeline"),
                "{}",
                path.display()
            );
        }
    }
}

/// The catalog's instance outlives a call and serves every caller, so a body must have no way in.
#[test]
fn no_function_of_the_catalog_takes_a_body() {
    let wit = fs::read_to_string(repository().join("wit/catalog.wit")).unwrap();
    let catalog = wit
        .split("interface catalog {")
        .nth(1)
        .unwrap()
        .split("\n}")
        .next()
        .unwrap();
    let lists = catalog
        .split(": func(")
        .skip(1)
        .map(|rest| rest.split(')').next().unwrap());
    let parameters = lists.flat_map(|list| list.split(',')).map(str::trim);
    let texts: Vec<_> = parameters
        .filter(|parameter| parameter.contains("string") || parameter.contains("list<"))
        .collect();
    assert_eq!(
        texts,
        ["path: list<string>", "text: string", "name: string"]
    );
}
