//! Changes that would send a command's credential to another machine. While commands are on, a
//! person confirms each of them, whatever the setting.

use sallyport_policy::{Change, Method, Review, Target, WriteKind, fold};

use crate::routes::{Row, option_name};

const REDIRECTS: Review = Review::Always("This changes where Safeguard_Run sends a credential.");
/// A policy can let a directory's account sign in to it.
const ADDS_TARGET: Review =
    Review::Always("This adds a machine to which Safeguard_Run can send a credential.");

/// The name is among them, since the commands file lists assets by name.
const ASSET_FIELDS: [&str; 5] = [
    "name",
    "networkaddress",
    "sshhostkey",
    "connectionproperties.port",
    "sessionaccessproperties.sshsessionport",
];
const SAVES_HOST_KEY: [&str; 2] = ["autoacceptsshhostkey", "autosavesshhostkey"];

/// `row` is none for a route that the table lacks.
pub(crate) fn of_route(row: Option<&Row>, target: &Target) -> Option<Review> {
    if target.method == Method::Get {
        return None;
    }
    let saves_key = target
        .query
        .iter()
        .any(|(name, _)| SAVES_HOST_KEY.contains(&option_name(name).as_str()));
    match row.map(|row| row.template) {
        Some("/v4/Assets" | "/v4/Assets/BatchCreate" | "/v4/Deleted/Assets/{id}/Restore") => {
            Some(ADDS_TARGET)
        }
        Some(template)
            if template.starts_with("/v4/Assets/{id}/") && template.ends_with("SshHostKey") =>
        {
            Some(REDIRECTS)
        }
        Some(_) => saves_key.then_some(REDIRECTS),
        None => (saves_key || family(target) == "assets").then_some(REDIRECTS),
    }
}

pub(crate) fn of_change(target: &Target, kind: WriteKind, change: &Change) -> Option<Review> {
    let field = fold(&change.field);
    let is_within = |name: &&str| {
        field
            .strip_prefix(*name)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    let is_edit = matches!(kind, WriteKind::Replace | WriteKind::ReplaceRows);
    let is_set = !change.new.is_null() && change.new != false;
    let redirects = match family(target).as_str() {
        "assets" if is_edit => ASSET_FIELDS.iter().any(is_within),
        "assetaccounts" if is_edit => field == "asset.id",
        // An action such as TestConnection can store the key that it meets, or that it is given.
        "assets" | "assetaccounts" => {
            is_set && (SAVES_HOST_KEY.iter().any(is_within) || field == "sshhostkey")
        }
        _ => false,
    };
    redirects.then_some(REDIRECTS)
}

fn family(target: &Target) -> String {
    fold(&target.path.segments()[0])
}
