//! `appsettings.json` and its `Safeguard__*` variables, read as .NET reads them: comments, any case, quoted numbers.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value};

use crate::{near_miss::is_slip, options::boolean};

const FILE_NAME: &str = "appsettings.json";
const SECTION: &str = "Safeguard";
const IGNORE_SSL: &str = "IgnoreSsl";
const AUTO_INJECT_LIMIT: &str = "AutoInjectLimit";
/// Each with the tool component's name for it.
const THRESHOLDS: [(&str, &str); 3] = [
    ("MaxResultsBeforeTruncation", "maxResults"),
    ("MaxResponseChars", "maxResponseChars"),
    ("DefaultLimit", "defaultLimit"),
];

/// By lower-case key, nested names joined with colons.
type Entries = HashMap<String, String>;

pub struct AppSettings {
    pub ignore_ssl: bool,
    pub urls: Option<String>,
    pub shaping: Map<String, Value>,
}

impl AppSettings {
    pub fn load(named: Option<&Path>, is_http: bool) -> Result<Self> {
        let here = Some(PathBuf::from(FILE_NAME)).filter(|path| path.exists());
        let beside = std::env::current_exe()
            .ok()
            .map(|binary| binary.with_file_name(FILE_NAME))
            .filter(|path| path.exists());
        let mut entries = match named
            .or(here.as_deref().filter(|_| is_http))
            .or(beside.as_deref())
        {
            Some(path) => read(path)?,
            None => here.as_deref().map(read_from_a_project).unwrap_or_default(),
        };
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            Some((
                name.to_str()?.to_lowercase().replace("__", ":"),
                value.into_string().ok()?,
            ))
        });
        entries.extend(variables.filter(|(name, value)| name.contains(':') && !value.is_empty()));
        entries.keys().try_for_each(|key| check_spelling(key))?;

        let mut shaping = Map::new();
        for (key, name) in THRESHOLDS {
            shaping.extend(take(&mut entries, key, count).map(|count| (name.into(), count.into())));
        }
        shaping.extend(
            take(&mut entries, AUTO_INJECT_LIMIT, |text| boolean(text).ok())
                .map(|on| ("autoInjectLimit".into(), on.into())),
        );
        let ignore_ssl =
            take(&mut entries, IGNORE_SSL, |text| boolean(text).ok()).unwrap_or_default();
        for unknown in entries.keys().filter(|key| {
            key.strip_prefix("safeguard:")
                .is_some_and(|name| !name.is_empty())
        }) {
            tracing::warn!(
                "{FILE_NAME}: `{unknown}` is not a setting, so it is ignored; check its spelling"
            );
        }
        Ok(Self {
            ignore_ssl,
            urls: entries.remove("urls"),
            shaping,
        })
    }
}

fn check_spelling(key: &str) -> Result<()> {
    let Some((section, name)) = key.split_once(':') else {
        return Ok(());
    };
    let mistypes = |typed: &str, known: &str| {
        !typed.eq_ignore_ascii_case(known) && is_slip(typed, &known.to_lowercase())
    };
    let mut names = THRESHOLDS
        .iter()
        .map(|(name, _)| *name)
        .chain([IGNORE_SSL, AUTO_INJECT_LIMIT]);
    let (typed, meant) = match names.find(|known| mistypes(name, known)) {
        _ if mistypes(section, SECTION) => (section, SECTION),
        Some(meant) if section.eq_ignore_ascii_case(SECTION) => (name, meant),
        _ => return Ok(()),
    };
    bail!("{FILE_NAME} or a variable has `{typed}`, but the name is {meant}; correct it")
}

/// Some JSON writers give every number a fraction.
fn count(text: &str) -> Option<u32> {
    text.strip_suffix(".0")
        .unwrap_or(text)
        .parse()
        .ok()
        .filter(|count| *count > 0)
}

fn take<T>(entries: &mut Entries, key: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
    if entries.remove(&key.to_lowercase()).is_some() {
        tracing::warn!(
            "{FILE_NAME}: {key} is ignored where it stands; move it into the \"Safeguard\" object"
        );
    }
    let value = parse(
        entries
            .remove(&format!("safeguard:{}", key.to_lowercase()))?
            .trim(),
    );
    if value.is_none() {
        tracing::warn!(
            "{FILE_NAME}: the value of Safeguard:{key} is not usable, so its default applies"
        );
    }
    value
}

/// A stdio server starts in the agent's own project, so a file there neither stops it nor weakens TLS.
fn read_from_a_project(path: &Path) -> Entries {
    let mut entries = read(path)
        .inspect_err(|error| tracing::warn!("ignoring {error:#}"))
        .unwrap_or_default();
    if take(&mut entries, IGNORE_SSL, |text| boolean(text).ok()) == Some(true) {
        tracing::warn!(
            "IgnoreSsl in the working folder's {FILE_NAME} is ignored; name the file in SALLYPORT_SETTINGS_FILE if it is yours"
        );
    }
    entries
}

fn read(path: &Path) -> Result<Entries> {
    let mut text = sallyport_files::text::read(path)?;
    let advice = || format!("{} is not valid JSON; mend or remove it", path.display());
    json_strip_comments::strip(&mut text).with_context(advice)?;
    if text.trim().is_empty() {
        tracing::warn!("{} is empty, so the defaults apply", path.display());
        return Ok(Entries::new());
    }
    let document: Value = serde_json::from_str(&text).with_context(advice)?;
    ensure!(
        document.is_object(),
        "{} must hold one JSON object",
        path.display()
    );
    let mut entries = Entries::new();
    flatten(String::new(), document, &mut entries);
    Ok(entries)
}

fn flatten(key: String, value: Value, entries: &mut Entries) {
    match value {
        Value::Null => {}
        // An empty section still has a name that can be mistyped.
        Value::Object(children) if children.is_empty() => {
            drop(entries.insert(key + ":", String::new()))
        }
        Value::Object(children) => {
            for (name, child) in children {
                flatten(
                    format!("{key}:{}", name.trim().to_lowercase())
                        .trim_start_matches(':')
                        .to_owned(),
                    child,
                    entries,
                );
            }
        }
        Value::String(text) => drop(entries.insert(key, text)),
        other => drop(entries.insert(key, other.to_string())),
    }
}
