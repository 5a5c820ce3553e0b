//! Finds the files of one crate that import each other, directly or through others.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// The segments below `crate`.
type Module = Vec<String>;

/// Takes each file's path below `src`, with its text.
pub fn cycles(sources: Vec<(String, String)>) -> Vec<String> {
    let is_test = |path: &str| {
        path.starts_with("tests") || path.ends_with("tests.rs") || path.ends_with("properties.rs")
    };
    let sources = sources.into_iter().filter(|(path, _)| !is_test(path));
    let texts: BTreeMap<_, _> = sources
        .map(|(path, text)| (module_of(&path), text))
        .collect();
    let mut imports = BTreeMap::new();
    for (module, text) in &texts {
        let mut paths = Vec::new();
        collect_paths(text.parse().unwrap(), module, &mut paths);
        // A path belongs to the deepest file that it passes through.
        let file_of = |path: &Module| {
            (0..=path.len())
                .rev()
                .map(|end| path[..end].to_vec())
                .find(|start| texts.contains_key(start))
        };
        // A module that `#[path]` brings in from another crate.
        let is_foreign = |path: &&Module| {
            path.first().is_some_and(|name| {
                !texts.contains_key(&vec![name.clone()])
                    && texts[&Module::new()].contains(&format!("mod {name};"))
            })
        };
        let files: BTreeSet<_> = paths
            .iter()
            .filter(|path| !is_foreign(path))
            .filter_map(file_of)
            .filter(|file| file != module)
            .collect();
        imports.insert(module.clone(), files);
    }
    let (mut found, mut finished) = (Vec::new(), BTreeSet::new());
    for module in imports.keys() {
        visit(
            &imports,
            &mut vec![module.clone()],
            &mut finished,
            &mut found,
        );
    }
    found
}

fn module_of(path: &str) -> Module {
    let segments = path.trim_end_matches(".rs").split('/');
    segments
        .filter(|name| !["lib", "main", "mod"].contains(name))
        .map(str::to_owned)
        .collect()
}

fn visit(
    imports: &BTreeMap<Module, BTreeSet<Module>>,
    trail: &mut Vec<Module>,
    finished: &mut BTreeSet<Module>,
    found: &mut Vec<String>,
) {
    let current = trail.last().unwrap().clone();
    for next in &imports[&current] {
        if let Some(start) = trail.iter().position(|earlier| earlier == next) {
            let names = trail[start..]
                .iter()
                .chain([next])
                .map(|module| format!("::{}", module.join("::")));
            found.push(names.collect::<Vec<_>>().join(" -> "));
        } else if !finished.contains(next) {
            trail.push(next.clone());
            visit(imports, trail, finished, found);
            trail.pop();
        }
    }
    finished.insert(current);
}

/// Every `a::b` in the code of the module `here`, made absolute. Test modules are left out.
fn collect_paths(code: TokenStream, here: &Module, paths: &mut Vec<Module>) {
    let tokens: Vec<_> = code.into_iter().collect();
    let mut rest = &tokens[..];
    while let Some((first, after)) = rest.split_first() {
        rest = match rest {
            [
                TokenTree::Ident(word),
                TokenTree::Ident(name),
                TokenTree::Group(body),
                after @ ..,
            ] if word == "mod" => {
                if name != "tests" {
                    collect_paths(
                        body.stream(),
                        &[here.clone(), vec![name.to_string()]].concat(),
                        paths,
                    );
                }
                after
            }
            [TokenTree::Ident(_), ..] if after_separator(after).is_some() => {
                read_path(rest, here.clone(), paths)
            }
            _ => {
                if let TokenTree::Group(group) = first {
                    collect_paths(group.stream(), here, paths);
                }
                after
            }
        };
    }
}

/// Reads one path or `use` tree that starts at `path`, and returns the tokens after it.
fn read_path<'a>(
    tokens: &'a [TokenTree],
    mut path: Module,
    paths: &mut Vec<Module>,
) -> &'a [TokenTree] {
    match tokens {
        [TokenTree::Ident(name), after @ ..] => {
            match name.to_string().as_str() {
                "crate" => path.clear(),
                "super" => drop(path.pop()),
                "self" => {}
                name => path.push(name.to_owned()),
            }
            if let Some(rest) = after_separator(after) {
                return read_path(rest, path, paths);
            }
            paths.push(path);
            after
        }
        [TokenTree::Group(group), after @ ..] if group.delimiter() == Delimiter::Brace => {
            let inner: Vec<_> = group.stream().into_iter().collect();
            for branch in inner
                .split(|token| token.to_string() == ",")
                .filter(|branch| !branch.is_empty())
            {
                read_path(branch, path.clone(), paths);
            }
            after
        }
        _ => {
            paths.push(path);
            tokens
        }
    }
}

fn after_separator(tokens: &[TokenTree]) -> Option<&[TokenTree]> {
    match tokens {
        [TokenTree::Punct(one), TokenTree::Punct(two), rest @ ..]
            if [one.as_char(), two.as_char()] == [':'; 2] =>
        {
            Some(rest)
        }
        _ => None,
    }
}

#[test]
fn a_child_that_imports_its_parent_is_found() {
    let with_child = |child: &str| {
        let sources = [
            ("lib.rs", "mod a; mod b;"),
            ("a/mod.rs", "fn f() { c::g() }"),
            ("a/c.rs", child),
            ("b.rs", ""),
        ];
        cycles(
            sources
                .map(|(path, text)| (path.to_owned(), text.to_owned()))
                .into(),
        )
    };
    assert_eq!(
        with_child("use crate::{b::B, a::{self, f}};"),
        ["::a -> ::a::c -> ::a"]
    );
    assert_eq!(with_child("fn g() { super::f() }").len(), 1);
    assert!(with_child("use crate::b::B; mod tests { use crate::a::f; }").is_empty());
}
