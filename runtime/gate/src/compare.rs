//! Reads what a write would touch, and works out what it would change.

use std::collections::{HashMap, HashSet};

use sallyport_policy::{
    Change, Effects, Entities, Inspected, Refusal, Request, Route, Rule, Unmasked, Write, WriteKind,
};
use serde_json::Value;

use crate::{
    diff,
    platform::Platform,
    response::{Response, Stop},
    sender::Sender,
    step::BodySchema,
};

/// Keeps the filter of one look-up well within the length of a URL.
pub(crate) const IDS_PER_LOOKUP: usize = 100;
const MAX_NAMED_PROPERTIES: usize = 30;
const DROPS_ITEMS: &str = "This removes items that the list now holds.";
const MAY_DROP_ITEMS: &str =
    "The list could not be read, so this may remove items that it now holds.";

/// A write, set against the appliance's present state.
pub(crate) struct Comparison {
    /// The request's route, with what the changes add to its effects and cautions.
    pub route: Route,
    /// One for the request's own entity, or one for each row of a batch.
    pub rows: Vec<Row>,
    /// The reply for the entity at the request's path, if it was read.
    pub current: Option<Response>,
    /// What an edit sends.
    pub edited: Option<Unmasked>,
    /// Why the write must not go, whoever agrees to it.
    pub objection: Option<Refusal>,
}

#[derive(Default)]
pub(crate) struct Row {
    pub id: Option<i64>,
    /// As it is now, masked. Null for one that is new, or was not read.
    pub entity: Value,
    pub changes: Vec<Change>,
}

impl Comparison {
    /// Whether it would do nothing but what `agreed` does, whatever else has changed since.
    pub fn stays_within(&self, agreed: &Self) -> bool {
        let is_within = |(now, agreed): (&Row, &Row)| {
            now.changes
                .iter()
                .all(|change| agreed.changes.contains(change))
        };
        self.rows.len() == agreed.rows.len() && self.rows.iter().zip(&agreed.rows).all(is_within)
    }

    /// Keeps only the changes, so that a plan of thousands of rows stays small.
    pub fn forget_entities(&mut self) {
        (self.current, self.edited) = (None, None);
        self.rows
            .iter_mut()
            .for_each(|row| row.entity = Value::Null);
    }
}

pub(crate) struct Comparer<'a, P: Platform> {
    pub sender: &'a mut Sender<P>,
    pub entities: &'a dyn Entities,
    pub request: &'a Inspected,
    pub write: &'a Write,
    pub schema: Option<&'a BodySchema>,
    /// False while its path waits for an earlier step's reply.
    pub can_read: bool,
}

impl<P: Platform> Comparer<'_, P> {
    pub async fn compare(mut self) -> Result<Comparison, Stop> {
        let (request, write) = (self.request, self.write);
        let body = request.shown_body.as_ref().unwrap_or(&Value::Null);
        let mut comparison = Comparison {
            route: request.route.clone(),
            rows: Vec::new(),
            current: None,
            edited: None,
            objection: None,
        };
        match (write.kind, body, write.list) {
            _ if request.is_edit && write.kind != WriteKind::Replace => return Err(not_editable()),
            (WriteKind::ReplaceList(name), ..) if !self.can_read => {
                comparison.route.caution(MAY_DROP_ITEMS);
                comparison.rows.push(list_row(name, Value::Null, body))
            }
            (WriteKind::Replace | WriteKind::Restore, ..)
                if !self.can_read || request.file.is_some() =>
            {
                comparison.rows.push(new_row(body))
            }

            _ if request.is_edit => self.edit(body, &mut comparison).await?,
            (WriteKind::Replace, Value::Object(_), _) => {
                self.replace(body, &mut comparison).await?
            }
            (WriteKind::ReplaceRows, Value::Array(rows), Some(list)) => {
                self.replace_rows(list, rows, &mut comparison).await?
            }
            (WriteKind::ReplaceList(name), ..) => {
                self.replace_list(name, body, &mut comparison).await
            }
            (WriteKind::Restore, ..) => comparison.rows.push(self.restored(body).await),
            (WriteKind::EditList(name), ..) => {
                comparison.rows.push(list_row(name, Value::Null, body))
            }
            (WriteKind::DeleteRows, Value::Array(ids), _)
                if ids.iter().all(|id| id_of(self.entities, id).is_some()) =>
            {
                comparison.rows.extend(ids.iter().map(|id| Row {
                    id: id_of(self.entities, id),
                    ..Row::default()
                }));
            }
            (WriteKind::Batch | WriteKind::ReplaceRows, Value::Array(items), _) => {
                comparison.rows.extend(items.iter().map(new_row))
            }
            _ => comparison.rows.push(new_row(body)),
        }
        for change in comparison.rows.iter().flat_map(|row| &row.changes) {
            if let Some(review) = self.entities.review(&request.target, write.kind, change) {
                comparison.route.add_review(review);
            }
            if !dropped_items(self.entities, change).is_empty() {
                comparison.route.effects |= Effects::DELETE;
            }
        }
        Ok(comparison)
    }

    async fn edit(&mut self, shown_patch: &Value, comparison: &mut Comparison) -> Result<(), Stop> {
        let patch = self.request.body.as_ref().filter(|patch| patch.is_object());
        let patch = patch.ok_or_else(not_editable)?;
        let (response, unmasked) = self.sender.read_for_edit(self.own_entity()).await?;
        if response.succeeded() && response.json().is_array() {
            return Err(not_editable());
        }
        let (entity, response) = self.entity_in(response)?;
        let mut edited = unmasked.ok_or_else(not_the_entity)?;
        diff::merge(&mut edited.entity, patch);

        let changes = diff::changes(&entity, shown_patch);
        let masked = diff::masked_paths(&edited.entity);
        comparison.objection = self
            .read_only_objection(&changes)
            .or_else(|| masked_objection(masked));
        comparison.rows.push(Row {
            id: None,
            entity,
            changes,
        });
        comparison.current = Some(response);
        comparison.edited = Some(edited);
        Ok(())
    }

    async fn replace(&mut self, body: &Value, comparison: &mut Comparison) -> Result<(), Stop> {
        let response = self.sender.read(self.own_entity()).await?;
        // Where there is nothing yet, there is nothing to erase.
        if matches!(response.status, 204 | 404 | 405) {
            comparison.rows.push(new_row(body));
            return Ok(());
        }
        let (entity, response) = self.entity_in(response)?;
        let (row, objection) = self.replaced(entity, body);
        comparison.rows.push(row);
        comparison.objection = objection;
        comparison.current = Some(response);
        Ok(())
    }

    async fn replace_rows(
        &mut self,
        list: &str,
        rows: &[Value],
        comparison: &mut Comparison,
    ) -> Result<(), Stop> {
        let ids: Vec<_> = rows
            .iter()
            .filter_map(|row| id_of(self.entities, row))
            .collect();
        let current = read_rows(self.sender, self.entities, list, &ids).await?;
        for body in rows {
            // The appliance fails a row that names no entity, and goes on with the rest.
            let Some(entity) = id_of(self.entities, body).and_then(|id| current.get(&id)) else {
                comparison.rows.push(new_row(body));
                continue;
            };
            let (row, objection) = self.replaced(entity.clone(), body);
            comparison.objection = comparison.objection.take().or(objection);
            comparison.rows.push(row);
        }
        Ok(())
    }

    async fn replace_list(&mut self, name: &str, body: &Value, comparison: &mut Comparison) {
        let held = self
            .sender
            .read_json(self.own_entity())
            .await
            .filter(Value::is_array);
        if held.is_none() {
            comparison.route.caution(MAY_DROP_ITEMS);
        }
        let row = list_row(name, held.unwrap_or_default(), body);
        if row
            .changes
            .iter()
            .any(|change| !dropped_items(self.entities, change).is_empty())
        {
            comparison.route.caution(DROPS_ITEMS);
        }
        comparison.rows.push(row);
    }

    /// The body repeats the bin's row, so only what differs from that is a change, and what needs review.
    async fn restored(&mut self, body: &Value) -> Row {
        let mut request = self.own_entity();
        request.path.pop();
        let stored = self.sender.read_json(request).await.unwrap_or_default();
        let mut row = new_row(body);
        row.changes.retain(|change| {
            *diff::at(&stored, &change.field) != change.new
                || self
                    .entities
                    .review(&self.request.target, self.write.kind, change)
                    .is_some()
        });
        row
    }

    /// What a whole new value does to an entity, and why it may not.
    fn replaced(&self, entity: Value, body: &Value) -> (Row, Option<Refusal>) {
        let id = id_of(self.entities, &entity);
        // A body with another id points the path at another entity, as a change of owner does.
        let is_same_entity = id_of(self.entities, body).is_none_or(|given| Some(given) == id);
        let mut omitted = if is_same_entity {
            diff::unmentioned(&entity, body)
        } else {
            Vec::new()
        };
        omitted.retain(|change| change.field != "Id");
        let is_writable = |field: &str| {
            self.schema
                .is_none_or(|schema| diff::is_within(field, &schema.writable))
        };
        let erased: Vec<_> = omitted
            .iter()
            .map(|change| change.field.clone())
            .filter(|field| is_writable(field))
            .collect();

        let mut changes = diff::changes(&entity, body);
        let objection = self
            .read_only_objection(&changes)
            .or_else(|| self.erasing_objection(id, erased));
        // The tool's schema cannot hide a change that a person must confirm.
        let needs_review = |change: &Change| {
            self.entities
                .review(&self.request.target, self.write.kind, change)
                .is_some()
        };
        changes.extend(
            omitted
                .into_iter()
                .filter(|change| is_writable(&change.field) || needs_review(change)),
        );
        (
            Row {
                id,
                entity,
                changes,
            },
            objection,
        )
    }

    fn erasing_objection(&self, id: Option<i64>, erased: Vec<String>) -> Option<Refusal> {
        // The page has no schema to tell what a PUT erases, so it shows the person all that is left out.
        if self.sender.caller.is_on_page() {
            return None;
        }
        let row = id
            .filter(|_| self.write.kind == WriteKind::ReplaceRows)
            .map(|id| format!(" of row {id}"));
        let reason = format!(
            "it would erase values that its body does not mention: {}{}. Use PATCH, which changes only \
             what it names. To erase a value on purpose, give it as null",
            listed(&erased)?,
            row.unwrap_or_default(),
        );
        Some(Refusal::new(Rule::Erases, reason).about(erased))
    }

    fn read_only_objection(&self, changes: &[Change]) -> Option<Refusal> {
        let read_only = &self.schema?.read_only;
        let fields = changes.iter().map(|change| change.field.clone());
        let fields: Vec<_> = fields
            .filter(|field| diff::is_within(field, read_only))
            .collect();
        let reason = format!(
            "the appliance would drop the change to {}, which is read-only",
            listed(&fields)?
        );
        Some(Refusal::new(Rule::ReadOnlyProperty, reason).about(fields))
    }

    fn own_entity(&self) -> Request {
        let target = &self.request.target;
        Request::get(&target.api, target.path.segments().to_vec())
    }

    /// A proxy or a maintenance page can answer 200 too. Taken for the entity, that would erase it.
    fn entity_in(&self, response: Response) -> Result<(Value, Response), Stop> {
        if !response.succeeded() {
            return Err(Stop::Unreadable(Box::new(response)));
        }
        let entity = response.json();
        let members = entity.as_object().ok_or_else(not_the_entity)?;
        let is_entity = match (self.request.target.path.last().parse::<i64>(), self.schema) {
            (Ok(id), _) => members
                .iter()
                .any(|(name, value)| name.ends_with("Id") && *value == id),
            (Err(_), Some(schema)) => {
                let mut known = schema
                    .writable
                    .iter()
                    .chain(&schema.read_only)
                    .filter_map(|path| path.split('.').next());
                known.any(|name| diff::member(&entity, name).is_some())
            }
            (Err(_), None) => members
                .keys()
                .any(|name| !matches!(name.as_str(), "Message" | "Code")),
        };
        if is_entity {
            Ok((entity, response))
        } else {
            Err(not_the_entity())
        }
    }
}

/// The rows of a list that have these ids, masked.
pub(crate) async fn read_rows<P: Platform>(
    sender: &mut Sender<P>,
    entities: &dyn Entities,
    list: &str,
    ids: &[i64],
) -> Result<HashMap<i64, Value>, Stop> {
    let mut found = HashMap::new();
    for chunk in ids.chunks(IDS_PER_LOOKUP) {
        let response = sender.read(entities.rows(list, chunk)).await?;
        if !response.succeeded() {
            return Err(Stop::Unreadable(Box::new(response)));
        }
        let Value::Array(rows) = response.json() else {
            return Err(not_the_entity());
        };
        for row in rows {
            found.insert(id_of(entities, &row).ok_or_else(not_the_entity)?, row);
        }
    }
    Ok(found)
}

/// The appliance reads `"7"` as 7.
pub(crate) fn id_of(entities: &dyn Entities, value: &Value) -> Option<i64> {
    let id = entities.id(value)?;
    id.as_i64().or_else(|| id.as_str()?.trim().parse().ok())
}

/// The items of a list that a change takes out.
pub(crate) fn dropped_items<'a>(entities: &dyn Entities, change: &'a Change) -> Vec<&'a Value> {
    let name = change.field.rsplit('.').next().unwrap_or_default();
    let identity = |item: &Value| match id_of(entities, item) {
        Some(id) => (entities.referent(name, item), id.to_string()),
        None => (None, item.to_string()),
    };
    let kept: HashSet<_> = change
        .new
        .as_array()
        .into_iter()
        .flatten()
        .map(identity)
        .collect();
    change
        .old
        .as_array()
        .into_iter()
        .flatten()
        .filter(|item| !kept.contains(&identity(item)))
        .collect()
}

fn new_row(body: &Value) -> Row {
    Row {
        changes: diff::changes(&Value::Null, body),
        ..Row::default()
    }
}

fn list_row(name: &str, held: Value, body: &Value) -> Row {
    let change = Change {
        field: name.to_owned(),
        old: held,
        new: body.clone(),
    };
    Row {
        changes: vec![change],
        ..Row::default()
    }
}

fn masked_objection(masked: Vec<String>) -> Option<Refusal> {
    let reason = format!(
        "this entity holds a masked secret in {}. A PUT must carry every property, so sending the mask \
         would overwrite the secret and leaving it out could erase it. Give it a new value in the patch, \
         or have a person make this edit in the appliance's web client",
        listed(&masked)?
    );
    Some(Refusal::new(Rule::MaskInBody, reason).about(masked))
}

/// None if there are none.
fn listed(fields: &[String]) -> Option<String> {
    let (named, others) = fields.split_at(fields.len().min(MAX_NAMED_PROPERTIES));
    let more = if others.is_empty() {
        String::new()
    } else {
        format!(" and {} more", others.len())
    };
    (!named.is_empty()).then(|| named.join(", ") + &more)
}

fn not_editable() -> Stop {
    let reason = "PATCH needs an object, and edits one entity with GET and PUT. \
        For a list, POST to its Add or Remove path";
    Refusal::new(Rule::Malformed, reason).into()
}

fn not_the_entity() -> Stop {
    Stop::Unavailable(
        "Nothing was changed: the appliance reported success, but its reply is not the entity that was \
         asked for. A proxy or a maintenance page may be in the way. Try again shortly."
            .into(),
    )
}
