//! An appliance's data: lists of rows and single objects, by name.

use std::collections::HashMap;

use serde_json::Value;

#[derive(Default)]
pub struct Store {
    entries: HashMap<String, Value>,
    /// The users it began with, who can still sign in after `Users` is seeded.
    pub first_users: Vec<Value>,
    /// The last list query and the positions of its rows, so that later pages need no new sort. Any write drops it.
    pub selection: Option<(String, Vec<usize>)>,
}

impl Store {
    pub fn new(entries: HashMap<String, Value>) -> Self {
        let first_users = entries
            .get("Users")
            .and_then(Value::as_array)
            .cloned()
            .unwrap_or_default();
        Self {
            entries,
            first_users,
            selection: None,
        }
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.entries.get(name)
    }

    pub fn set(&mut self, name: &str, value: Value) {
        self.selection = None;
        self.entries.insert(name.to_owned(), value);
    }

    pub fn has_list(&self, name: &str) -> bool {
        self.get(name).is_some_and(Value::is_array)
    }

    pub fn rows(&self, name: &str) -> &[Value] {
        self.get(name).map(items).unwrap_or_default()
    }

    pub fn edit<T>(&mut self, name: &str, change: impl FnOnce(&mut Vec<Value>) -> T) -> T {
        let mut rows = match self.entries.remove(name) {
            Some(Value::Array(rows)) => rows,
            _ => Vec::new(),
        };
        let outcome = change(&mut rows);
        self.set(name, Value::Array(rows));
        outcome
    }

    /// The row of a list whose `Id` is `id`.
    pub fn by_id(&self, name: &str, id: &Value) -> Option<&Value> {
        self.rows(name).iter().find(|row| row["Id"] == *id)
    }
}

/// Empty for anything but an array.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map(Vec::as_slice).unwrap_or_default()
}

/// Copies the properties of `changes` over those of `target`.
pub fn merge(target: &mut Value, changes: Value) {
    if let (Value::Object(target), Value::Object(changes)) = (target, changes) {
        target.extend(changes);
    }
}

/// Calls `change` on every scalar, with the name of the nearest property.
pub fn visit_scalars(name: &str, value: &mut Value, change: &impl Fn(&str, &mut Value)) {
    match value {
        Value::Array(values) => values
            .iter_mut()
            .for_each(|value| visit_scalars(name, value, change)),
        Value::Object(object) => object
            .iter_mut()
            .for_each(|(name, value)| visit_scalars(name, value, change)),
        scalar => change(name, scalar),
    }
}
