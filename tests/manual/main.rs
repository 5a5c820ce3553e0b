//! The manual against the code. `UPDATE_DOCS=1 cargo test --test manual` rewrites the generated pages.
#![cfg(test)]

#[cfg(unix)]
mod guides;
mod settings;
mod tools;

use std::fs;

use sallyport_test_support::repository;

const GENERATED_BELOW: &str =
    "<!-- Generated from the code below this line; see contributing.md. -->\n";

/// A page is written by hand down to the mark.
fn assert_page_ends_with(name: &str, generated: &str) {
    let path = repository().join("docs").join(name);
    let page = fs::read_to_string(&path).unwrap();
    let expected = format!(
        "{}{GENERATED_BELOW}{generated}",
        page.split_once(GENERATED_BELOW).unwrap().0
    );
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(path, &expected).unwrap();
    } else {
        assert!(
            page == expected,
            "docs/{name} is out of date; run `UPDATE_DOCS=1 cargo test --test manual`"
        );
    }
}

fn cell(text: &str) -> String {
    text.replace('|', "\\|")
        .replace('*', "\\*")
        .replace('\n', " ")
}

#[test]
fn the_settings_page_is_the_command_line() {
    assert_page_ends_with("settings.md", &settings::page());
}

#[test]
fn the_tools_page_is_what_the_servers_list() {
    assert_page_ends_with("tools.md", &tools::page());
}

#[test]
fn the_readme_lists_every_page_and_every_link_leads_somewhere() {
    let readme = repository().join("README.md");
    let pages: Vec<_> = fs::read_dir(repository().join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file())
        .collect();
    for page in &pages {
        let link = format!("(docs/{})", page.file_name().unwrap().display());
        assert!(
            fs::read_to_string(&readme).unwrap().contains(&link),
            "the README lacks {link}"
        );
    }
    for page in pages.iter().chain([&readme]) {
        let text = fs::read_to_string(page).unwrap();
        for link in text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next())
            .filter(|link| !link.contains("://"))
        {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                page.clone()
            } else {
                page.with_file_name(file)
            };
            assert!(target.exists(), "{}: {link}", page.display());
            let has_heading = || {
                fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && slug(line) == anchor)
            };
            assert!(
                anchor.is_empty() || has_heading(),
                "{}: {link}",
                page.display()
            );
        }
    }
}

fn slug(heading: &str) -> String {
    let words = heading
        .trim_start_matches('#')
        .trim()
        .to_lowercase()
        .replace(' ', "-");
    words
        .chars()
        .filter(|letter| letter.is_alphanumeric() || "-_".contains(*letter))
        .collect()
}
