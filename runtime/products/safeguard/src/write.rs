//! What kind of write a request is, and the words for it.

use sallyport_policy::{Effects, Method, Part, Reversal, Target, Write, WriteKind, fold};

use crate::{
    names::words,
    reversal::reversal,
    routes::{self, Row},
};

pub(crate) fn describe(target: &Target) -> Write {
    match routes::find(&target.api, target.method, target.path.segments()) {
        Some(row) => describe_known(row, target),
        None => describe_unknown(target),
    }
}

fn describe_known(row: &'static Row, target: &Target) -> Write {
    let path = target.path.segments();
    let template: Vec<_> = row.segments().collect();
    let last = template[template.len() - 1];
    let last_literal = template
        .iter()
        .rfind(|part| !part.starts_with('{'))
        .copied()
        .unwrap_or_default();
    let is_readable = |path: &[String]| {
        routes::find(&target.api, Method::Get, path)
            .is_some_and(|read| !read.effects.contains(Effects::REVEALS))
    };
    // Only a list has rows below it, so a POST to one creates a row.
    let child = [path, &["0".to_owned()]].concat();
    let is_list = [Method::Put, Method::Delete]
        .iter()
        .any(|method| routes::find(&target.api, *method, &child).is_some());
    let is_whole_entity = !row.effects.contains(Effects::SETS_SECRET) && is_readable(path);

    // With the number of final segments that the verb stands for.
    let (kind, verb, verb_segments) = match (row.method, last) {
        (_, "{operation}") if fold(target.path.last()) == "add" => {
            (WriteKind::EditList(last_literal), "Add to".into(), 1)
        }
        (_, "{operation}") => (WriteKind::EditList(last_literal), "Remove from".into(), 1),
        (_, "BatchDelete") => (WriteKind::DeleteRows, "Delete".into(), 1),
        (_, "BatchUpdate") => (WriteKind::ReplaceRows, "Change".into(), 1),
        (_, "BatchCreate") => (WriteKind::Batch, "Create".into(), 1),
        (_, batch) if batch.starts_with("Batch") => (WriteKind::Batch, action(batch), 1),
        (_, "Restore") if template[0] == "Deleted" => (WriteKind::Restore, "Restore".into(), 1),
        (Method::Delete, _) => (WriteKind::Delete, "Delete".into(), 0),
        (Method::Put, _) if row.has("list") => {
            (WriteKind::ReplaceList(last_literal), "Replace".into(), 0)
        }
        (Method::Put, _) if is_whole_entity => (WriteKind::Replace, "Change".into(), 0),
        (Method::Put, _) => (WriteKind::Other, "Set".into(), 0),
        _ if is_list || last.starts_with('{') => (WriteKind::Other, "Create in".into(), 0),
        _ => (WriteKind::Other, action(last), 1),
    };

    let mut parts: Vec<Part> = Vec::new();
    for (position, segment) in template[..template.len() - verb_segments]
        .iter()
        .enumerate()
    {
        let prefix = &path[..=position];
        if !segment.starts_with('{') {
            parts.push(Part {
                noun: words(segment).join(" "),
                path: None,
            });
        } else if let Some(list) = parts.pop_if(|part| part.path.is_none()) {
            parts.push(Part {
                noun: singular(&list.noun),
                path: Some(prefix.to_vec()),
            });
        } else {
            parts.push(Part {
                noun: "item".into(),
                path: Some(prefix.to_vec()),
            });
        }
    }
    parts.reverse();

    // An edit sends a whole entity back, so it also races with writes to the paths below that entity.
    let lock = match template.get(1) {
        Some(second) if second.starts_with('{') => Some(lock_key(&path[..2])),
        _ => (row.method == Method::Put).then(|| lock_key(path)),
    };
    let list = match kind {
        WriteKind::ReplaceRows | WriteKind::DeleteRows => row
            .template
            .trim_start_matches("/v4/")
            .rsplit_once('/')
            .map(|(list, _)| list),
        WriteKind::Delete if template.len() == 2 => Some(template[0]),
        _ => None,
    };
    Write {
        kind,
        verb,
        parts,
        list,
        lock,
        reversal: reversal(row, target, kind),
    }
}

fn describe_unknown(target: &Target) -> Write {
    let kind = if target.method == Method::Put {
        WriteKind::Replace
    } else {
        WriteKind::Other
    };
    let parts = vec![Part {
        noun: format!("/v4{}", target.path),
        path: None,
    }];
    let lock = (kind == WriteKind::Replace).then(|| lock_key(target.path.segments()));
    Write {
        kind,
        verb: format!("Send {} to", target.method),
        parts,
        list: None,
        lock,
        reversal: if kind == WriteKind::Replace {
            Reversal::OldValues
        } else {
            Reversal::Impossible("this operation is not known here")
        },
    }
}

/// `ChangePassword` as `Change password:`.
fn action(segment: &str) -> String {
    let mut verb = words(segment).join(" ") + ":";
    verb[..1].make_ascii_uppercase();
    verb
}

fn singular(plural: &str) -> String {
    match plural.strip_suffix("ies") {
        Some(stem) => format!("{stem}y"),
        None => plural.strip_suffix('s').unwrap_or(plural).to_owned(),
    }
}

/// The same for every spelling of a path, such as `Users/7` and `users/07`.
fn lock_key(path: &[String]) -> String {
    let canonical = |segment: &String| {
        segment
            .parse::<i64>()
            .map_or_else(|_| fold(segment), |id| id.to_string())
    };
    path.iter().map(canonical).collect::<Vec<_>>().join("/")
}
