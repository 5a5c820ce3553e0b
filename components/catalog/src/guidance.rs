//! What the appliance needs but its OpenAPI files do not say.

use crate::index::{Property, Schema};

/// Schema, property, and a working value as JSON (empty where the example generator's will do).
const ALSO_REQUIRED: [(&str, &str, &str); 12] = [
    ("AssetAccount", "Asset", r#"{"Id":1}"#),
    ("Asset", "AssetPartitionId", "-1"),
    ("User", "PrimaryAuthenticationProvider", r#"{"Id":-1}"#),
    (
        "AccessPolicy",
        "AccessRequestProperties",
        r#"{"AccessRequestType":"Password"}"#,
    ),
    ("NewAccessRequest", "AccountId", ""),
    ("NewAccessRequest", "AssetId", ""),
    ("NewAccessRequest", "AccessRequestType", ""),
    ("PolicyScopeItem", "ScopeItemType", r#""Account""#),
    ("ChangePasswordParameters", "OldPassword", ""),
    ("ChangePasswordParameters", "NewPassword", ""),
    ("LoginResponseRequestData", "StsAccessToken", ""),
    ("Setting", "Value", ""),
];

/// Schema (empty for any) and property that the appliance derives, though the spec does not mark them.
const ALSO_READ_ONLY: [(&str, &str); 8] = [
    ("", "Platform"),
    ("", "TaskProperties"),
    ("", "DiscoveredProperties"),
    ("AccountAssetProperties", "Name"),
    ("AccountAssetProperties", "NetworkAddress"),
    ("UserIdentityProvider", "TypeReferenceName"),
    ("UserPrimaryAuthenticationProvider", "TypeReferenceName"),
    ("UserSecondaryAuthenticationProvider", "TypeReferenceName"),
];

const HINTS: [(&str, &str); 11] = [
    (
        "PrimaryAuthenticationProvider",
        r#"needed to create a user; {"Id":-1} is the local provider"#,
    ),
    ("IdentityProvider", r#"{"Id":-1} is the local provider"#),
    ("AssetPartitionId", "-1 is the default partition"),
    (
        "PlatformId",
        "differs between appliances; look it up in GET /v4/Platforms and prefer a version-neutral one",
    ),
    (
        "Asset",
        r#"Asset.Id is what links it; send {"Id":<asset id>}"#,
    ),
    (
        "RoleId",
        "the id of an existing entitlement (GET /v4/Roles)",
    ),
    ("Members", r#"an array of {"Id":n}"#),
    (
        "ScopeItems",
        r#"an array of {"Id":n,"ScopeItemType":"Account"}"#,
    ),
    ("AccessRequestProperties", "must hold AccessRequestType"),
    (
        "ConnectionProperties",
        "for WinRM, UseSslEncryption is usually false with port 5985; 5986 needs a listener",
    ),
    ("NetworkAddress", "a DNS name or an IP address"),
];

/// A value for a property that is required in practice though not in the spec.
pub fn needed_value(schema: &Schema, property: &Property) -> Option<&'static str> {
    let row = ALSO_REQUIRED
        .iter()
        .find(|(owner, name, _)| *owner == schema.name && *name == property.name);
    row.map(|(_, _, value)| *value)
}

pub fn is_required(schema: &Schema, property: &Property) -> bool {
    property.required || needed_value(schema, property).is_some()
}

pub fn is_read_only(schema: &Schema, property: &Property) -> bool {
    let is_listed = |(owner, name): &(&str, &str)| {
        (owner.is_empty() || *owner == schema.name) && *name == property.name
    };
    property.read_only || ALSO_READ_ONLY.iter().any(is_listed)
}

pub fn hint(property: &Property) -> Option<&'static str> {
    HINTS
        .iter()
        .find(|(name, _)| *name == property.name)
        .map(|(_, hint)| *hint)
}
