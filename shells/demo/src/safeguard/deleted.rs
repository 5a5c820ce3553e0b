//! `/v4/Deleted`: lists, restores and purges what is in the bin.

use super::error::Outcome;
use super::request::Request;
use super::{bin, query, writes};
use crate::store::{Store, merge};
use crate::wire::Reply;

pub fn answer(store: &mut Store, request: &Request, list: &str, rest: &[&str]) -> Outcome {
    let bin = bin::name(list);
    let Some(id) = rest.first() else {
        return query::list(request, store.rows(&bin));
    };
    let position = writes::position(store, &bin, id)?;
    let mut row = store.rows(&bin)[position].clone();
    match request.call.method.as_str() {
        "GET" => return query::one(request, &row),
        "DELETE" => {
            store.edit(&bin, |rows| rows.remove(position));
            return Ok(Reply::empty(204));
        }
        _ => {}
    }
    let id = row["Id"].clone();
    merge(&mut row, writes::validated(request, request.call.json())?);
    row["Id"] = id;
    row.as_object_mut()
        .map(|members| members.shift_remove("DeletedDate"));
    writes::link(store, list, &mut row)?;
    writes::require_unique_name(store, list, &row)?;
    store.edit(&bin, |rows| rows.remove(position));
    store.edit(list, |rows| {
        let place = rows.partition_point(|other| other["Id"].as_i64() < row["Id"].as_i64());
        rows.insert(place, row.clone());
    });
    Ok(Reply::json(201, &row))
}
