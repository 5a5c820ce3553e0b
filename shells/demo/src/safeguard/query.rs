//! Query parameters on lists and objects. Rows are chosen and sorted by position, and only one page is copied.

use std::cmp::Ordering;

use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};

use super::error::{ApiError, Outcome};
use super::filter::Filter;
use super::property::{Columns, Property, compare};
use super::request::Request;
use super::time::{self, Time};
use crate::store::Store;
use crate::wire::{Params, Reply, text};

/// Parameters that stand for a filter on one property.
const SHORTCUTS: [(&str, &str); 3] = [
    ("userId", "UserId"),
    ("assetId", "AssetId"),
    ("accountId", "AccountId"),
];

pub fn one(request: &Request, object: &Value) -> Outcome {
    let fields = Fields::parse(
        &request.call.params,
        columns(request, std::slice::from_ref(object)),
    )?;
    Ok(match fields {
        Some(fields) => Reply::json(200, &fields.apply(object)),
        None => Reply::json(200, object),
    })
}

pub fn list(request: &Request, rows: &[Value]) -> Outcome {
    page(request, rows, &select(request, rows)?)
}

/// Like [`list`], but a page after the first reuses the selection, so walking a long list takes linear time.
pub fn stored_list(request: &Request, store: &mut Store, name: &str) -> Outcome {
    let params = &request.call.params;
    let selecting: Vec<_> = params
        .0
        .iter()
        .filter(|(key, _)| !key.eq_ignore_ascii_case("page"))
        .collect();
    let key = format!("{name}{selecting:?}");
    let positions = match store.selection.take() {
        Some((last, positions))
            if last == key && number(params, "page")?.is_some_and(|page| page > 0) =>
        {
            positions
        }
        _ => select(request, store.rows(name))?,
    };
    let reply = page(request, store.rows(name), &positions);
    store.selection = Some((key, positions));
    reply
}

fn columns<'a>(request: &Request<'a>, rows: &'a [Value]) -> Columns<'a> {
    Columns {
        shape: request.operation.success().1.row(),
        rows,
    }
}

fn select(request: &Request, rows: &[Value]) -> Outcome<Vec<usize>> {
    let params = &request.call.params;
    let columns = columns(request, rows);
    let filter = params
        .get("filter")
        .map(|filter| Filter::parse(filter, columns))
        .transpose()?;
    let search = params.get("q").map(str::to_lowercase);
    let window = request
        .operation
        .takes("startDate")
        .then(|| window(params))
        .transpose()?;
    let shortcuts: Vec<(&str, &str)> = SHORTCUTS
        .into_iter()
        .filter(|(name, _)| request.operation.takes(name))
        .filter_map(|(name, property)| Some((property, params.get(name)?)))
        .collect();

    let is_wanted = |row: &Value| {
        shortcuts
            .iter()
            .all(|&(property, id)| text(&row[property]) == id)
            && filter.as_ref().is_none_or(|filter| filter.admits(row))
            && search.as_ref().is_none_or(|search| mentions(row, search))
            && window.is_none_or(|(start, end)| {
                time::of(&row["LogTime"]).is_none_or(|at| (start..=end).contains(&at))
            })
    };
    let positions: Vec<usize> = (0..rows.len())
        .filter(|&position| is_wanted(&rows[position]))
        .collect();
    match params.get("orderby") {
        Some(orderby) if !params.is_true("count") => sort(positions, orderby, columns),
        _ => Ok(positions),
    }
}

fn sort(positions: Vec<usize>, orderby: &str, columns: Columns) -> Outcome<Vec<usize>> {
    let mut keys = Vec::new();
    for term in orderby.split(',').map(str::trim) {
        let name = term.strip_prefix('-').unwrap_or(term);
        let property = columns
            .property(name)
            .ok_or_else(|| unknown(70001, "order by", name))?;
        let values: Vec<_> = positions
            .iter()
            .map(|&position| property.read(&columns.rows[position]))
            .collect();
        keys.push((values, term.starts_with('-')));
    }
    let mut ranks: Vec<usize> = (0..positions.len()).collect();
    ranks.sort_by(|&left, &right| {
        let mut orders = keys.iter().map(|(values, descending)| {
            let order = compare(&values[left], &values[right]);
            if *descending { order.reverse() } else { order }
        });
        orders
            .find(|order| order.is_ne())
            .unwrap_or(Ordering::Equal)
    });
    Ok(ranks.into_iter().map(|rank| positions[rank]).collect())
}

fn page(request: &Request, rows: &[Value], positions: &[usize]) -> Outcome {
    let params = &request.call.params;
    if params.is_true("count") {
        return Ok(Reply::json(200, &positions.len()));
    }
    let limit = number(params, "limit")?.unwrap_or(usize::MAX);
    let skipped = number(params, "page")?.unwrap_or(0).saturating_mul(limit);
    let page = positions
        .iter()
        .skip(skipped)
        .take(limit)
        .map(|&position| &rows[position]);
    Ok(match Fields::parse(params, columns(request, rows))? {
        Some(fields) => Reply::json(200, &page.map(|row| fields.apply(row)).collect::<Vec<_>>()),
        None => Reply::json(200, &page.collect::<Vec<_>>()),
    })
}

fn number(params: &Params, name: &str) -> Outcome<Option<usize>> {
    let parse = |value: &str| value.parse::<usize>().map_err(|_| not_valid(name, value));
    params.get(name).map(parse).transpose()
}

/// Without dates, the last day.
fn window(params: &Params) -> Outcome<(Time, Time)> {
    let date = |name: &str| {
        params
            .get(name)
            .map(|value| time::parse(value).ok_or_else(|| not_valid(name, value)))
            .transpose()
    };
    let end = date("endDate")?.unwrap_or_else(Utc::now);
    let start = date("startDate")?
        .or(end.checked_sub_signed(TimeDelta::days(1)))
        .unwrap_or(end);
    if start > end {
        return Err(ApiError::bad_request(
            60264,
            "The start date must not be after the end date.",
        ));
    }
    Ok((start, end))
}

fn mentions(value: &Value, search: &str) -> bool {
    match value {
        Value::String(string) => string.to_lowercase().contains(search),
        Value::Object(object) => object.values().any(|value| mentions(value, search)),
        _ => false,
    }
}

fn not_valid(name: &str, value: &str) -> ApiError {
    ApiError::invalid(
        name,
        format!("The value '{value}' is not valid for {name}."),
    )
}

fn unknown(code: u32, usage: &str, name: &str) -> ApiError {
    ApiError::bad_request(
        code,
        format!("Invalid {usage} property - '{name}' is not a valid property name."),
    )
}

struct Fields {
    properties: Vec<Property>,
    excluded: bool,
}

impl Fields {
    fn parse(params: &Params, columns: Columns) -> Outcome<Option<Self>> {
        let Some(list) = params.get("fields") else {
            return Ok(None);
        };
        let properties = list.split(',').map(|name| {
            let name = name.trim().trim_start_matches('-');
            columns
                .property(name)
                .filter(|property| !property.counts)
                .ok_or_else(|| unknown(70002, "field", name))
        });
        Ok(Some(Self {
            properties: properties.collect::<Outcome<_>>()?,
            excluded: list.starts_with('-'),
        }))
    }

    fn apply(&self, row: &Value) -> Value {
        let mut shaped = if self.excluded {
            row.clone()
        } else {
            json!({})
        };
        for property in &self.properties {
            if self.excluded {
                remove(&mut shaped, &property.keys);
            } else {
                insert(&mut shaped, &property.keys, property.read(row).into_owned());
            }
        }
        shaped
    }
}

fn insert(target: &mut Value, keys: &[String], value: Value) {
    match keys.split_first() {
        None => *target = value,
        Some((key, rest)) if target.is_object() || target.is_null() => {
            insert(&mut target[key], rest, value)
        }
        Some(_) => {}
    }
}

fn remove(target: &mut Value, keys: &[String]) {
    let (Some((key, rest)), Some(object)) = (keys.split_first(), target.as_object_mut()) else {
        return;
    };
    if rest.is_empty() {
        object.shift_remove(key);
    } else if let Some(inner) = object.get_mut(key) {
        remove(inner, rest);
    }
}
