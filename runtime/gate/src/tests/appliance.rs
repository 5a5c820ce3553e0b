//! The directory's appliance, as values by path.

use std::collections::BTreeMap;

use serde_json::{Value, json};

pub const SECRET: &str = "canary";

pub struct Appliance(pub BTreeMap<String, Value>);

impl Default for Appliance {
    fn default() -> Self {
        let values = json!({
            "Me": {"Id": 7, "Name": "admin"},
            "Status": {"Up": true},
            "Settings": {"Port": 2222},
            "Users/1": {"Id": 1, "Name": "ana", "Title": "clerk", "Disabled": false},
            "Users/2": {"Id": 2, "Name": "bo", "TeamId": 1, "Tags": ["night"]},
            "Users/3": {"Id": 3, "Name": "cy", "Password": SECRET},
            "Users/3/Password": SECRET,
            "Teams/1": {"Id": 1, "Name": "ops"},
            "Teams/1/Members": [{"Id": 1, "Name": "ana"}, {"Id": 2, "Name": "bo"}],
            "Teams/2": {"Id": 2, "Name": "dev"},
            "Teams/2/Members": [],
            "Notes/1": {"Id": 1, "Name": "memo"},
            "Requests/1": {"Id": 1, "State": "Open", "UserId": 7, "Address": "db.test"},
        });
        Self(serde_json::from_value(values).unwrap())
    }
}

impl Appliance {
    /// None is 404.
    pub fn answer(&mut self, method: &str, target: &str, body: Value) -> Option<Value> {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let (above, last) = path.rsplit_once('/').unwrap_or(("", path));
        let items = body.as_array().cloned().unwrap_or_default().into_iter();
        match (method, last) {
            ("GET", "Users" | "Teams") => Some(matching(self.rows(path), query)),
            ("GET", "Members") => Some(matching(self.0.get(path)?.as_array()?.clone(), query)),
            ("GET", _) => self.0.get(path).cloned(),
            ("PUT", _) => Some(self.store(path, body)),
            ("DELETE", _) => self.delete(path),
            (_, "Users" | "Teams" | "Notes") => Some(self.create(path, body)),
            (_, "BatchCreate") => Some(items.map(|item| self.create(above, item)).collect()),
            (_, "BatchUpdate") => Some(
                items
                    .map(|item| self.store(&format!("{above}/{}", item["Id"]), item))
                    .collect(),
            ),
            (_, "BatchDelete") => Some(
                items
                    .filter_map(|id| self.delete(&format!("{above}/{id}")))
                    .collect(),
            ),
            (_, "Restore") => {
                let row = self.0.remove(above)?;
                Some(self.store(above.trim_start_matches("Deleted/"), row))
            }
            (_, "Add" | "Remove") => {
                let given = Vec::from_iter(items);
                let held = self
                    .0
                    .entry(above.into())
                    .or_insert(json!([]))
                    .as_array_mut()?;
                held.retain(|own| given.iter().all(|item| item["Id"] != own["Id"]));
                held.extend(given.into_iter().filter(|_| last == "Add"));
                Some(held.clone().into())
            }
            (_, "Disable" | "Enable") => {
                self.0.get_mut(above)?["Disabled"] = (last == "Disable").into();
                self.0.get(above).cloned()
            }
            (_, "CheckOut" | "Regenerate") => Some(SECRET.into()),
            _ => Some(json!({})),
        }
    }

    fn rows(&self, list: &str) -> Vec<Value> {
        let is_row = |path: &str| {
            path.rsplit_once('/')
                .is_some_and(|(above, _)| above == list)
        };
        self.0
            .iter()
            .filter(|(path, _)| is_row(path))
            .map(|(_, row)| row.clone())
            .collect()
    }

    /// Like many appliances, it stores a title otherwise than it was given.
    fn store(&mut self, path: &str, mut value: Value) -> Value {
        if let Some(Value::String(title)) = value.get_mut("Title") {
            *title = title.trim().into();
        }
        self.0.insert(path.into(), value.clone());
        value
    }

    fn create(&mut self, list: &str, mut entity: Value) -> Value {
        let id = 10 + self.rows(list).len();
        entity["Id"] = id.into();
        self.store(&format!("{list}/{id}"), entity)
    }

    /// A team takes its users along, and the bin keeps no tags.
    fn delete(&mut self, path: &str) -> Option<Value> {
        let mut row = self.0.remove(path)?;
        for user in self.rows("Users") {
            if path == format!("Teams/{}", user["TeamId"]) {
                self.delete(&format!("Users/{}", user["Id"]));
            }
        }
        row.as_object_mut()?.remove("Tags");
        let id = row["Id"].clone();
        self.0.insert(format!("Deleted/{path}"), row);
        Some(json!({"Id": id}))
    }
}

/// An option such as `Id=1,2` picks rows, and `fields` keeps only the id and the name.
fn matching(mut rows: Vec<Value>, query: &str) -> Value {
    for (name, values) in query.split('&').filter_map(|option| option.split_once('=')) {
        match name {
            "fields" => rows
                .iter_mut()
                .for_each(|row| *row = json!({"Id": row["Id"], "Name": row["Name"]})),
            _ => rows.retain(|row| {
                values
                    .split(',')
                    .any(|value| value == row[name].to_string().as_str())
            }),
        }
    }
    rows.into()
}
