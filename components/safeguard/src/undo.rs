//! What a result says of undoing its call.

use sallyport_guest::{Notice, http};

/// The id for `meta.undo`, and a notice if some of the change cannot be undone.
pub fn id_and_notice() -> (Option<String>, Option<Notice>) {
    let http::Undo { id, limit } = http::undoable();
    let part = if id.is_some() { "Some of this" } else { "This" };
    let notice =
        limit.map(|why| Notice::new("no_undo", format!("{part} cannot be undone: {why}.")));
    (id, notice)
}

/// For an error after which a change may still be made, or may have been.
pub fn line() -> String {
    let id = http::undoable().id;
    id.map(|id| {
        format!("\nOnce the change is made, this undoes it: Safeguard_Apply {{\"undo\":\"{id}\"}}")
    })
    .unwrap_or_default()
}
