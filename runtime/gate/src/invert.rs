//! Works out what would undo a write: before it is sent, and again from its reply.

use sallyport_policy::{Entities, Inspected, Request, Reversal, Write, WriteKind};
use serde_json::Value;

use crate::{
    compare::{Comparison, IDS_PER_LOOKUP, Row, id_of, read_rows},
    diff,
    inverse::{Action, Inverse, expected},
    platform::Platform,
    sender::Sender,
};

const UNREAD: &str = "its present state could not be read";

/// What is known of a write before it is sent.
#[derive(Default)]
pub(crate) struct Foresight {
    /// In the order in which they would be sent.
    pub inverses: Vec<Inverse>,
    /// The write would change nothing.
    pub is_already_right: bool,
    /// The entity that it acts on, if that was read here.
    pub entity: Option<Value>,
}

pub(crate) struct Inverter<'a, P: Platform> {
    pub sender: &'a mut Sender<P>,
    pub entities: &'a dyn Entities,
    pub request: &'a Inspected,
    pub write: &'a Write,
}

impl<P: Platform> Inverter<'_, P> {
    pub async fn foresee(mut self, comparison: &Comparison) -> Foresight {
        let inverses = match (&self.write.reversal, self.write.kind) {
            (Reversal::Impossible(why), _) => vec![self.impossible(why)],
            (Reversal::OldValues, _) if self.request.file.is_some() => {
                vec![self.impossible("the earlier file is not kept")]
            }
            (Reversal::OldValues, WriteKind::ReplaceList(_)) => comparison
                .rows
                .iter()
                .map(|row| self.old_list(row))
                .collect(),
            (Reversal::OldValues, _) => comparison
                .rows
                .iter()
                .flat_map(|row| self.old_values(row))
                .collect(),
            (Reversal::Delete { .. }, _) => {
                let name = self.entities.name(self.body()).unwrap_or_default();
                vec![self.inverse(name, self.path().to_vec(), Action::Unknown)]
            }
            (Reversal::Items { adds, opposite }, _) => return self.items(*adds, opposite).await,
            (
                Reversal::Switch {
                    field,
                    value,
                    opposite,
                },
                _,
            ) => return self.switch(field, *value, opposite).await,
            (Reversal::Restore, _) => return self.restores(&comparison.rows).await,
        };
        Foresight {
            inverses,
            ..Foresight::default()
        }
    }

    fn old_values(&self, row: &Row) -> Vec<Inverse> {
        if row.entity.is_null() {
            return vec![self.impossible(UNREAD)];
        }
        let path = match (self.write.list, row.id) {
            (Some(list), Some(id)) => row_path(list, id),
            _ => self.path().to_vec(),
        };
        let name = self.entities.name(&row.entity).unwrap_or_default();
        let after = {
            let mut entity = row.entity.clone();
            let changes = row
                .changes
                .iter()
                .map(|change| (change.field.as_str(), &change.new));
            diff::merge(&mut entity, &diff::patch_of(changes));
            entity
        };
        let mut fields: Vec<_> = row
            .changes
            .iter()
            .map(|change| outermost_new(&row.entity, &change.field))
            .collect();
        fields.dedup();
        let is_secret = |field: &&str| {
            [&row.entity, &after]
                .iter()
                .any(|entity| !diff::masked_paths(diff::at(entity, field)).is_empty())
        };
        let (secret, plain): (Vec<_>, Vec<_>) = fields.into_iter().partition(is_secret);
        let mut inverses = Vec::new();
        if !plain.is_empty() {
            let patch = diff::patch_of(
                plain
                    .iter()
                    .map(|field| (*field, diff::at(&row.entity, field))),
            );
            let only_if = plain
                .iter()
                .map(|field| expected(self.entities, field, diff::at(&after, field)));
            inverses.push(Inverse {
                only_if: only_if.collect(),
                ..self.inverse(name.clone(), path.clone(), Action::Patch(patch))
            });
        }
        if !secret.is_empty() {
            let why = format!(
                "no secret is kept, so {} cannot be set back",
                secret.join(", ")
            );
            inverses.push(self.inverse(name, path, Action::Impossible(why)));
        }
        inverses
    }

    fn old_list(&self, row: &Row) -> Inverse {
        let Some((change, held)) = row
            .changes
            .first()
            .and_then(|change| Some((change, change.old.as_array()?)))
        else {
            return self.impossible(UNREAD);
        };
        let held: Value = held
            .iter()
            .map(|item| self.entities.reference_to(item))
            .collect();
        if !diff::masked_paths(&held).is_empty() {
            return self.impossible("the list holds a secret, and no secret is kept");
        }
        Inverse {
            only_if: vec![expected(self.entities, "", &change.new)],
            ..self.inverse(String::new(), self.path().to_vec(), Action::Put(held))
        }
    }

    /// Only what Add really adds is removed again, and only what Remove really removes is added.
    async fn items(&mut self, adds: bool, opposite: &str) -> Foresight {
        let given = self.body().as_array().cloned().unwrap_or_default();
        let Some(held) = self.held_items(&given).await else {
            return self.unread();
        };
        let entities = self.entities;
        let mut by_id = std::collections::HashMap::<_, Vec<_>>::new();
        for item in &held {
            by_id.entry(id_of(entities, item)).or_default().push(item);
        }
        let find = |item: &Value| match id_of(entities, item) {
            Some(id) => {
                let kind = entities.referent("", item);
                let mut same_id = by_id.get(&Some(id))?.iter().copied();
                same_id.find(|own| kind.is_none() || entities.referent("", own) == kind)
            }
            None => held.iter().find(|own| diff::contains(own, item)),
        };
        let touched = given.iter().filter_map(|item| match find(item) {
            None if adds => Some(item),
            found => found.filter(|_| !adds),
        });
        let touched: Vec<_> = touched
            .map(|item| diff::without_masks(entities.reference_to(item)))
            .collect();
        if touched.is_empty() {
            // An item with no id may be written otherwise than the list has it.
            let is_certain = !given.is_empty()
                && (adds || given.iter().all(|item| id_of(entities, item).is_some()));
            return if is_certain {
                Foresight {
                    is_already_right: true,
                    ..Foresight::default()
                }
            } else {
                self.unread()
            };
        }
        Foresight {
            inverses: vec![self.opposite(String::new(), opposite, touched.into())],
            ..Foresight::default()
        }
    }

    /// Asks for no more of the list than is needed, so that many rows do not each read all of it.
    async fn held_items(&mut self, given: &[Value]) -> Option<Vec<Value>> {
        let ids: Option<Vec<_>> = given
            .iter()
            .map(|item| id_of(self.entities, item))
            .collect();
        let narrow = ids
            .filter(|ids| (1..=IDS_PER_LOOKUP).contains(&ids.len()))
            .map(|ids| self.entities.only(self.above(), &ids));
        for request in narrow.into_iter().chain([self.above()]) {
            if let Some(Value::Array(items)) = self.sender.read_json(request).await {
                return Some(items);
            }
        }
        None
    }

    async fn switch(&mut self, field: &str, value: bool, opposite: &str) -> Foresight {
        let entity = self
            .sender
            .read_json(self.above())
            .await
            .unwrap_or_default();
        let Some(now) = entity[field].as_bool() else {
            return self.unread();
        };
        let name = self.entities.name(&entity).unwrap_or_default();
        let inverse = (now != value).then(|| self.opposite(name, opposite, Value::Null));
        Foresight {
            inverses: Vec::from_iter(inverse),
            is_already_right: now == value,
            entity: Some(entity),
        }
    }

    /// A restored entity comes back without those that were deleted with it, so each gets an inverse.
    async fn restores(&mut self, rows: &[Row]) -> Foresight {
        let list = self.write.list.unwrap_or_default();
        let own = if self.write.kind.is_batch() {
            let ids: Vec<_> = rows.iter().filter_map(|row| row.id).collect();
            let found = read_rows(self.sender, self.entities, list, &ids).await.ok();
            found.map(|mut found| ids.iter().filter_map(|id| found.remove(id)).collect())
        } else {
            let request = Request::get(&self.request.target.api, self.path().to_vec());
            self.sender
                .read_json(request)
                .await
                .map(|entity| vec![entity])
        };
        let Some(own): Option<Vec<Value>> = own else {
            return self.unread();
        };
        let mut inverses: Vec<_> = own
            .iter()
            .filter_map(|entity| self.restore(list, entity))
            .collect();
        let ids: Vec<_> = own
            .iter()
            .filter_map(|entity| id_of(self.entities, entity))
            .collect();
        for chunk in ids.chunks(IDS_PER_LOOKUP) {
            let Some((noun, mut request)) = self.entities.dependents(list, chunk) else {
                break;
            };
            request.query.retain(|(name, _)| name != "fields");
            let children = request.path.join("/");
            match self.sender.read_json(request).await {
                Some(Value::Array(rows)) => {
                    inverses.extend(rows.iter().filter_map(|row| self.restore(&children, row)))
                }
                _ => inverses.push(self.impossible(&format!("its {noun} could not be read"))),
            }
        }
        let entity = own
            .into_iter()
            .next()
            .filter(|_| !self.write.kind.is_batch());
        Foresight {
            inverses,
            entity,
            is_already_right: false,
        }
    }

    fn restore(&self, list: &str, entity: &Value) -> Option<Inverse> {
        let id = id_of(self.entities, entity)?;
        let lacking = self
            .entities
            .bin(list, id)?
            .lacks
            .iter()
            .map(|field| (*field, diff::at(entity, field)));
        let kept = diff::without_masks(diff::patch_of(
            lacking.filter(|(_, value)| !diff::is_blank(value)),
        ));
        let name = self.entities.name(entity).unwrap_or_default();
        Some(self.inverse(name, row_path(list, id), Action::Restore(kept)))
    }

    fn opposite(&self, name: String, action: &str, body: Value) -> Inverse {
        let mut path = self.above().path;
        path.push(action.to_owned());
        self.inverse(name, path, Action::Post(body))
    }

    fn unread(&self) -> Foresight {
        Foresight {
            inverses: vec![self.impossible(UNREAD)],
            ..Foresight::default()
        }
    }

    fn impossible(&self, why: &str) -> Inverse {
        self.inverse(
            String::new(),
            self.path().to_vec(),
            Action::Impossible(why.to_owned()),
        )
    }

    fn inverse(&self, name: String, path: Vec<String>, action: Action) -> Inverse {
        Inverse {
            name,
            api: self.request.target.api.clone(),
            path,
            action,
            only_if: Vec::new(),
        }
    }

    /// The request for what stands above the path's last segment.
    fn above(&self) -> Request {
        let path = self.path();
        Request::get(&self.request.target.api, path[..path.len() - 1].to_vec())
    }

    fn path(&self) -> &[String] {
        self.request.target.path.segments()
    }

    fn body(&self) -> &Value {
        self.request.shown_body.as_ref().unwrap_or(&Value::Null)
    }
}

/// The inverses once the write has worked: with the ids of what it created, and the values as stored.
pub(crate) fn settled(
    entities: &dyn Entities,
    request: &Inspected,
    write: &Write,
    mut inverses: Vec<Inverse>,
    reply: &Value,
) -> Vec<Inverse> {
    let stored = entities.receipt(reply).entities;
    if let Reversal::Delete { list } = &write.reversal {
        let created = stored
            .iter()
            .map(|entity| deletion(entities, request, write, list, entity));
        let created: Vec<_> = created.collect();
        // A reply that is no entity leaves it unknown what was created.
        return if created.is_empty() && !reply.is_array() {
            inverses
        } else {
            created
        };
    }
    let by_id: std::collections::HashMap<_, _> = stored
        .iter()
        .filter_map(|entity| Some((id_of(entities, entity)?.to_string(), *entity)))
        .collect();
    for inverse in &mut inverses {
        let now = if write.kind.is_batch() {
            inverse.path.last().and_then(|id| by_id.get(id).copied())
        } else {
            Some(reply)
        };
        for condition in &mut inverse.only_if {
            let first = condition.field.split('.').next().unwrap_or_default();
            let tells = |now: &&Value| {
                if first.is_empty() {
                    now.is_array()
                } else {
                    diff::member(now, first).is_some()
                }
            };
            if let Some(now) = now.filter(tells) {
                *condition = expected(entities, &condition.field, diff::at(now, &condition.field));
            }
        }
    }
    inverses
}

/// What was created is deleted only while the values that it was given still stand.
fn deletion(
    entities: &dyn Entities,
    request: &Inspected,
    write: &Write,
    list: &[String],
    entity: &Value,
) -> Inverse {
    let id = entities
        .id(entity)
        .map(|id| id.as_str().map_or_else(|| id.to_string(), str::to_owned));
    let body = request.shown_body.as_ref().unwrap_or(&Value::Null);
    let given = match write.kind {
        // A restored entity's dates and counts move on by themselves.
        WriteKind::Restore => &Value::Null,
        _ => body.get(0).unwrap_or(body),
    };
    let fields = diff::changes(&Value::Null, given)
        .into_iter()
        .map(|change| change.field);
    Inverse {
        name: entities.name(entity).unwrap_or_default(),
        api: request.target.api.clone(),
        action: match id {
            Some(_) => Action::Delete,
            None => Action::Impossible("the appliance gave no id for what it created".into()),
        },
        path: list.iter().cloned().chain(id).collect(),
        only_if: fields
            .map(|field| expected(entities, &field, diff::at(entity, &field)))
            .collect(),
    }
}

/// Where an object took the place of null, the whole object is what changed.
fn outermost_new<'a>(entity: &Value, field: &'a str) -> &'a str {
    let mut outer = field.match_indices('.').map(|(end, _)| &field[..end]);
    outer
        .find(|outer| diff::at(entity, outer).is_null())
        .unwrap_or(field)
}

fn row_path(list: &str, id: i64) -> Vec<String> {
    list.split('/')
        .map(str::to_owned)
        .chain([id.to_string()])
        .collect()
}
