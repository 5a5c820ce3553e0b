//! Turns a journal into the plan that undoes its call, last write first.

use std::collections::{HashMap, HashSet};

use sallyport_policy::{Entities, Method, Request, fold, visible};
use serde_json::Value;

use crate::{
    compare::id_of,
    diff,
    inverse::{Action, Inverse},
    journal::Line,
    naming::quoted,
    plan::MAX_WRITES,
    platform::Platform,
    reference,
    report::{RowReport, State},
    response::Stop,
    sender::Sender,
    step::Step,
};

#[derive(Default)]
pub(crate) struct UndoPlan {
    pub steps: Vec<Step>,
    /// The rows that need no step, or can have none.
    pub settled: Vec<RowReport>,
    /// For each entity that is to be restored, the position of that step.
    restored: HashMap<String, usize>,
    deleted: HashSet<String>,
}

pub(crate) async fn plan<P: Platform>(
    sender: &mut Sender<P>,
    entities: &dyn Entities,
    id: &str,
) -> Result<UndoPlan, Stop> {
    let owner = sender.owner().await?;
    let mut lines = sender
        .journal
        .read(&mut sender.platform, &owner, id)
        .await?;
    sender.allow_requests_for(lines.iter().map(|line| line.inverses.len()).sum());
    drop_edits_of_what_was_created(&mut lines);
    let mut plan = UndoPlan::default();
    for Line { step, inverses, .. } in lines.into_iter().rev() {
        for inverse in inverses {
            plan.add(sender, entities, step, inverse).await?;
        }
    }
    Ok(plan)
}

/// The delete undoes those edits too, and must expect the values that they left.
fn drop_edits_of_what_was_created(lines: &mut [Line]) {
    let mut created = HashMap::<String, (usize, usize)>::new();
    for at in 0..lines.len() {
        for inverse in std::mem::take(&mut lines[at].inverses) {
            match (&inverse.action, created.get(&key(&inverse.path))) {
                (Action::Patch(_), Some(&(line, position))) => {
                    let only_if = &mut lines[line].inverses[position].only_if;
                    only_if.retain(|older| {
                        inverse
                            .only_if
                            .iter()
                            .all(|newer| newer.field != older.field)
                    });
                    only_if.extend(inverse.only_if);
                    continue;
                }
                (Action::Delete, _) => {
                    _ = created.insert(key(&inverse.path), (at, lines[at].inverses.len()))
                }
                _ => {}
            }
            lines[at].inverses.push(inverse);
        }
    }
}

impl UndoPlan {
    async fn add<P: Platform>(
        &mut self,
        sender: &mut Sender<P>,
        entities: &dyn Entities,
        number: u32,
        inverse: Inverse,
    ) -> Result<(), Stop> {
        // A restore may need two steps.
        if self.steps.len() + 2 > MAX_WRITES && matches!(inverse.action, Action::Restore(_)) {
            self.settle(
                number,
                &inverse,
                State::Left,
                "one plan cannot hold it too. Repeat this undo",
            );
            return Ok(());
        }
        let (method, body) = match &inverse.action {
            Action::Patch(values) => (Method::Patch, values),
            Action::Put(items) => (Method::Put, items),
            Action::Post(body) => (Method::Post, body),
            Action::Delete => {
                if let Some(why) = self
                    .would_delete_more(sender, entities, &inverse.path)
                    .await
                {
                    self.settle(number, &inverse, State::Left, &why);
                    return Ok(());
                }
                self.deleted.insert(key(&inverse.path));
                (Method::Delete, &Value::Null)
            }
            Action::Restore(lacking) => {
                return self
                    .restore(sender, entities, number, &inverse, lacking)
                    .await;
            }
            Action::Unknown => {
                self.settle(
                    number,
                    &inverse,
                    State::Left,
                    "it is not known whether it was created. Look for it by name",
                );
                return Ok(());
            }
            Action::Impossible(why) => {
                self.settle(number, &inverse, State::Left, why);
                return Ok(());
            }
        };
        self.push(number, &inverse, method, inverse.path.clone(), body);
        Ok(())
    }

    async fn restore<P: Platform>(
        &mut self,
        sender: &mut Sender<P>,
        entities: &dyn Entities,
        number: u32,
        inverse: &Inverse,
        lacking: &Value,
    ) -> Result<(), Stop> {
        let bin = list_and_id(&inverse.path).and_then(|(list, id)| entities.bin(list, id));
        let Some(bin) = bin else {
            self.settle(
                number,
                inverse,
                State::Left,
                "the appliance has no Restore for it",
            );
            return Ok(());
        };
        let stored = sender.read(Request::get(&inverse.api, bin.row)).await?;
        if stored.status == 404 {
            match sender
                .read_json(Request::get(&inverse.api, inverse.path.clone()))
                .await
            {
                Some(_) => self.settle(number, inverse, State::AlreadyRight, ""),
                None => self.settle(
                    number,
                    inverse,
                    State::Left,
                    "it has been purged from the bin",
                ),
            }
            return Ok(());
        }
        if !stored.succeeded() {
            return Err(Stop::Unreadable(Box::new(stored)));
        }
        self.push(
            number,
            inverse,
            Method::Post,
            bin.restore,
            &diff::without_masks(stored.json()),
        );
        self.restored
            .insert(key(&inverse.path), self.steps.len() - 1);
        if lacking.as_object().is_some_and(|values| !values.is_empty()) {
            self.push(
                number,
                inverse,
                Method::Patch,
                inverse.path.clone(),
                lacking,
            );
        }
        Ok(())
    }

    /// Why not, if someone has since added to the entity what its delete would take along.
    async fn would_delete_more<P: Platform>(
        &self,
        sender: &mut Sender<P>,
        entities: &dyn Entities,
        path: &[String],
    ) -> Option<String> {
        let (list, id) = list_and_id(path)?;
        let (noun, request) = entities.dependents(list, &[id])?;
        let children = request.path.join("/");
        let Some(Value::Array(rows)) = sender.read_json(request).await else {
            return Some(format!("its {noun} could not be read"));
        };
        let is_deleted_too = |row: &Value| {
            id_of(entities, row)
                .is_some_and(|id| self.deleted.contains(&fold(&format!("{children}/{id}"))))
        };
        (!rows.iter().all(is_deleted_too)).then(|| format!("it has {noun} that were added since"))
    }

    fn push(
        &mut self,
        number: u32,
        inverse: &Inverse,
        method: Method,
        mut path: Vec<String>,
        body: &Value,
    ) {
        // What is still in the bin cannot be read, so its steps wait for the reply to its restore.
        let source = path
            .get(..2)
            .and_then(|entity| self.restored.get(&key(entity)))
            .copied();
        let mut only_if = inverse.only_if.clone();
        if source.is_some() {
            path[1] = reference::to("Id");
            only_if.clear();
        }
        let body = (!body.is_null()).then(|| body.to_string());
        let request = Request {
            method,
            body,
            ..Request::get(&inverse.api, path)
        };
        self.steps.push(Step {
            number,
            source,
            only_if,
            ..request.into()
        });
    }

    fn settle(&mut self, step: u32, inverse: &Inverse, state: State, why: &str) {
        let name = match inverse.name.as_str() {
            "" => format!("/{}", inverse.path.join("/")),
            name => quoted(name),
        };
        let note = (!why.is_empty()).then(|| why.to_owned());
        self.settled.push(RowReport {
            step,
            name: visible(&name),
            state,
            id: None,
            note,
            lasting: None,
        });
    }
}

fn list_and_id(path: &[String]) -> Option<(&str, i64)> {
    let [list, id] = path else { return None };
    Some((list, id.parse().ok()?))
}

fn key(path: &[String]) -> String {
    fold(&path.join("/"))
}
