//! Puts a write into words. Every name comes from the appliance, never from the request.
//!
//! A name that cannot be read stops nothing: the id is shown in its place.

use std::collections::{BTreeMap, HashMap};

use sallyport_policy::{
    Attached, Change, Entities, Inspected, MASK, Part, Request, Reversal, Write, WriteKind, visible,
};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::{
    compare::{Comparison, IDS_PER_LOOKUP, Row, dropped_items, id_of, read_rows},
    diff,
    platform::Platform,
    preview::{Item, Line, StepPreview},
    sender::Sender,
};

pub(crate) struct Namer<'a, P: Platform> {
    pub sender: &'a mut Sender<P>,
    pub entities: &'a dyn Entities,
    pub request: &'a Inspected,
    pub write: &'a Write,
    pub known: &'a mut KnownNames,
    /// The first segment of the path that an earlier step will fill, and the words for it.
    pub stand_in: Option<(usize, String)>,
}

/// The names that were looked up for one plan, whose rows mostly refer to the same few entities.
#[derive(Default)]
pub(crate) struct KnownNames {
    pub by_path: HashMap<Vec<String>, Option<String>>,
    by_id: HashMap<(&'static str, i64), Option<String>>,
}

impl<'a, P: Platform> Namer<'a, P> {
    /// Also returns the entity at the request's path, if it was read.
    pub async fn describe(mut self, comparison: &Comparison) -> (StepPreview, Option<Value>) {
        let mut current = comparison.current.as_ref().map(|response| response.json());
        let (mut subjects, mut own_names) = (Vec::new(), Vec::new());
        for part in &self.write.parts {
            let name = self.name_of(part, &mut current).await;
            subjects.push(
                name.as_ref()
                    .map_or(part.noun.clone(), |name| format!("{} {name}", part.noun)),
            );
            own_names.extend(name);
        }
        let count = match self.write.kind.is_batch() {
            true => format!(" {} of the", comparison.rows.len()),
            false => String::new(),
        };
        let verb = &self.write.verb;
        let nouns: Vec<_> = self
            .write
            .parts
            .iter()
            .map(|part| part.noun.as_str())
            .collect();
        let is_create = matches!(self.write.reversal, Reversal::Delete { .. })
            && self.write.kind == WriteKind::Other;
        let created = self
            .request
            .shown_body
            .as_ref()
            .filter(|_| is_create)
            .and_then(|body| self.entities.name(body));
        own_names.splice(..0, created.as_deref().map(quoted));

        let mut notes = Vec::from_iter(self.dependents(&comparison.rows).await);
        let options = self.request.target.query.iter();
        notes.extend(options.map(|(name, value)| visible(&format!("Option: {name}={value}"))));
        notes.extend(self.request.file.as_ref().map(file_note));

        self.look_up_names(&comparison.rows).await;
        let names = Names {
            entities: self.entities,
            known: &self.known.by_id,
        };
        let items = comparison
            .rows
            .iter()
            .zip(1..)
            .map(|(row, number)| self.item(row, number, &names));
        let preview = StepPreview {
            heading: visible(&format!("{verb}{count} {}", subjects.join(" of "))),
            action: visible(&format!("{verb} {}", nouns.join(" of "))),
            name: visible(&own_names.join(" of ")),
            is_list_edit: matches!(self.write.kind, WriteKind::EditList(_)),
            items: items.collect(),
            notes,
            cautions: comparison.route.cautions.clone(),
        };
        (preview, current)
    }

    /// None for a part that is no single entity.
    async fn name_of(&mut self, part: &Part, current: &mut Option<Value>) -> Option<String> {
        let path = part.path.as_ref()?;
        if let Some((_, words)) = self
            .stand_in
            .as_ref()
            .filter(|(position, _)| *position < path.len())
        {
            return Some(words.clone());
        }
        let is_own_path = path == self.request.target.path.segments();
        let name = match (&*current, self.known.by_path.get(path)) {
            (Some(entity), _) if is_own_path => self.entities.name(entity),
            (_, Some(name)) => name.clone(),
            _ => {
                let entity = self
                    .sender
                    .read_json(Request::get(&self.request.target.api, path.clone()))
                    .await;
                let name = entity
                    .as_ref()
                    .and_then(|entity| self.entities.name(entity));
                self.known.by_path.insert(path.clone(), name.clone());
                if is_own_path {
                    *current = entity;
                }
                name
            }
        };
        name.as_deref().map(quoted).or_else(|| path.last().cloned())
    }

    async fn look_up_names(&mut self, rows: &[Row]) {
        let mut wanted = BTreeMap::<_, Vec<i64>>::new();
        for row in rows {
            if let (Some(list), Some(id), Value::Null) = (self.write.list, row.id, &row.entity) {
                wanted.entry(list).or_default().push(id);
            }
            for change in &row.changes {
                for value in [&change.old, &change.new] {
                    collect_references(self.entities, property_of(change), value, &mut wanted);
                }
            }
        }
        for (list, mut ids) in wanted {
            ids.sort_unstable();
            ids.dedup();
            ids.retain(|id| !self.known.by_id.contains_key(&(list, *id)));
            let found = read_rows(self.sender, self.entities, list, &ids)
                .await
                .unwrap_or_default();
            for id in ids {
                let name = found.get(&id).and_then(|row| self.entities.name(row));
                self.known.by_id.insert((list, id), name);
            }
        }
    }

    fn item(&self, row: &Row, number: usize, names: &Names<'_>) -> Item {
        let looked_up = || names.known.get(&(self.write.list?, row.id?))?.clone();
        let name = self.entities.name(&row.entity).or_else(looked_up);
        let label = match (&name, row.id) {
            (Some(name), _) => quoted(name),
            (None, Some(id)) => format!("id {id}"),
            (None, None) => format!("Item {number}"),
        };
        Item {
            id: row.id,
            name: name.as_deref().map(visible),
            label: self.write.kind.is_batch().then(|| visible(&label)),
            changes: row.changes.clone(),
            lines: row
                .changes
                .iter()
                .map(|change| {
                    let (old, new) = names.change(change, &row.entity);
                    let review =
                        self.entities
                            .review(&self.request.target, self.write.kind, change);
                    Line {
                        field: visible(&change.field),
                        old: old.as_deref().map(visible),
                        new: visible(&new),
                        is_decisive: review.is_some(),
                    }
                })
                .collect(),
        }
    }

    /// What a delete takes with it.
    async fn dependents(&mut self, rows: &[Row]) -> Option<String> {
        let ids: Vec<_> = match self.write.kind {
            _ if self.stand_in.is_some() => return None,
            WriteKind::Delete => vec![self.request.target.path.last().parse().ok()?],
            WriteKind::DeleteRows => rows.iter().filter_map(|row| row.id).collect(),
            _ => return None,
        };
        let (mut noun, mut names) = ("", Vec::new());
        for chunk in ids.chunks(IDS_PER_LOOKUP) {
            let request;
            (noun, request) = self.entities.dependents(self.write.list?, chunk)?;
            let Some(Value::Array(children)) = self.sender.read_json(request).await else {
                return Some(format!(
                    "Also deleted: the {noun} that belong to it, which could not be read."
                ));
            };
            names.extend(
                children
                    .iter()
                    .map(|child| quoted(&self.entities.name(child).unwrap_or_default())),
            );
        }
        (!names.is_empty()).then(|| {
            visible(&format!(
                "Also deleted, its {noun} ({}): {}",
                names.len(),
                names.join(", ")
            ))
        })
    }
}

/// The names of the entities that a write refers to, by list and id.
struct Names<'a> {
    entities: &'a dyn Entities,
    known: &'a HashMap<(&'static str, i64), Option<String>>,
}

impl Names<'_> {
    fn of(&self, list: &'static str, id: i64) -> String {
        self.known
            .get(&(list, id))
            .and_then(Option::as_deref)
            .map_or_else(|| format!("id {id}"), quoted)
    }

    /// The old value and the new. `entity` is null where nothing is replaced.
    fn change(&self, change: &Change, entity: &Value) -> (Option<String>, String) {
        let Change { old, new, .. } = change;
        let property = property_of(change);
        let (Value::Array(held), Value::Array(given)) = (old, new) else {
            return (
                (!entity.is_null()).then(|| self.value(property, old)),
                self.value(property, new),
            );
        };
        let removed = dropped_items(self.entities, change)
            .into_iter()
            .map(|item| self.held(property, item));
        let is_new = |item: &&Value| !held.iter().any(|own| diff::contains(own, item));
        let added = given
            .iter()
            .filter(is_new)
            .map(|item| self.value(property, item));
        let parts = [
            ("removes", Vec::from_iter(removed)),
            ("adds", Vec::from_iter(added)),
        ];
        let parts = parts.iter().filter(|(_, items)| !items.is_empty());
        let parts: Vec<_> = parts
            .map(|(verb, items)| format!("{verb} {}", items.join(", ")))
            .collect();
        (
            None,
            if parts.is_empty() {
                "the same items".into()
            } else {
                parts.join("; ")
            },
        )
    }

    /// An item that the appliance itself sent, so that its name can be believed.
    fn held(&self, property: &str, item: &Value) -> String {
        let name = self.entities.id(item).and(self.entities.name(item));
        name.map_or_else(|| self.value(property, item), |name| quoted(&name))
    }

    fn value(&self, property: &str, value: &Value) -> String {
        let reference =
            reference(self.entities, property, value).map(|(list, id)| self.of(list, id));
        match (value, reference) {
            (Value::Array(items), _) if !items.is_empty() => items
                .iter()
                .map(|item| self.value(property, item))
                .collect::<Vec<_>>()
                .join(", "),
            (Value::Object(members), reference) => {
                // The appliance ignores a reference's own name, which could only mislead.
                let is_shown = |name: &str| {
                    reference.is_none()
                        || !(name.ends_with("Name") || name.eq_ignore_ascii_case("Id"))
                };
                let shown = members
                    .iter()
                    .filter(|(name, value)| is_shown(name) && !value.is_null());
                let shown: Vec<_> = shown
                    .map(|(name, value)| format!("{name}: {}", self.value(name, value)))
                    .collect();
                match reference {
                    Some(name) if shown.is_empty() => name,
                    Some(name) => format!("{name} ({})", shown.join(", ")),
                    None => format!("({})", shown.join(", ")),
                }
            }
            (_, Some(name)) => name,
            (Value::Null | Value::Array(_), _) => "none".into(),
            (Value::String(text), _) if text == MASK => MASK.into(),
            (Value::String(text), _) => quoted(text),
            (other, _) => other.to_string(),
        }
    }
}

/// The property that a change's ids are filed under: `Asset` for `Asset.Id`.
fn property_of(change: &Change) -> &str {
    let field = change.field.strip_suffix(".Id").unwrap_or(&change.field);
    field.rsplit('.').next().unwrap_or_default()
}

fn reference(
    entities: &dyn Entities,
    property: &str,
    value: &Value,
) -> Option<(&'static str, i64)> {
    Some((entities.referent(property, value)?, id_of(entities, value)?))
}

fn collect_references(
    entities: &dyn Entities,
    property: &str,
    value: &Value,
    wanted: &mut BTreeMap<&'static str, Vec<i64>>,
) {
    match (reference(entities, property, value), value) {
        (Some((list, id)), _) => wanted.entry(list).or_default().push(id),
        (None, Value::Array(items)) => items
            .iter()
            .for_each(|item| collect_references(entities, property, item, wanted)),
        (None, Value::Object(members)) => {
            members
                .iter()
                .for_each(|(name, member)| collect_references(entities, name, member, wanted));
        }
        _ => {}
    }
}

fn file_note(file: &Attached) -> String {
    let (name, bytes) = (quoted(&file.upload.name), &file.upload.bytes);
    // It ties the person's yes to these bytes, and is too short to confirm a guess at a secret.
    let checksum = hex::encode(&Sha256::digest(bytes)[..2]);
    visible(&format!(
        "File: {name}, {} bytes, SHA-256 {checksum}…",
        bytes.len()
    ))
}

/// A quote inside a name cannot pass for its end.
pub(crate) fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}
