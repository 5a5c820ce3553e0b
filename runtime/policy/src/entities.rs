//! What a product that can be written to must add, so that the gate can lock, compare and name
//! what a write touches. An entity is one stored object, such as a user.

use serde::Serialize;
use serde_json::Value;

use crate::{
    effects::{Effects, Review},
    refusal::Refusal,
    request::{Request, Target},
    reversal::{Bin, Receipt, Reversal},
    upload::{Carriage, Upload},
};

pub trait Entities: Sync {
    /// Masks the secrets in a request's body, and returns them.
    fn mask_body(&self, effects: Effects, body: &mut Value) -> Vec<String>;

    /// How to have a secret set without choosing it. It completes a refusal.
    fn secret_advice(&self) -> &'static str;

    fn describe(&self, target: &Target) -> Write;

    /// Why a person should confirm this change, if it is more than ordinary work.
    fn review(&self, target: &Target, kind: WriteKind, change: &Change) -> Option<Review>;

    /// Turns an entity as the appliance sent it into what a PUT must carry to leave it unchanged.
    fn carry_over(&self, entity: Value) -> Unmasked;

    /// The request for what a credential belongs to, such as its account.
    fn owner(&self, credential: &Target) -> Option<Request>;

    /// Why this owner cannot give the credential now, with the next step. `owner` is null if there is none.
    fn withholds(&self, credential: &Target, owner: &Value) -> Option<String>;

    /// How an agent can tell whether a write was made. It completes "check with".
    fn how_to_check(&self, target: &Target, write: &Write) -> String;

    /// The request whose reply is the signed-in user.
    fn current_user(&self) -> Request;

    /// How this operation takes a file, or why it must not get this one.
    fn carriage(
        &self,
        target: &Target,
        effects: Effects,
        file: &Upload,
    ) -> Result<Carriage, Refusal>;

    /// None if what is deleted from this list is gone for good.
    fn bin(&self, list: &str, id: i64) -> Option<Bin>;

    fn receipt<'a>(&self, reply: &'a Value) -> Receipt<'a>;

    /// As little of a list's item as names it in a request.
    fn reference_to(&self, item: &Value) -> Value;

    /// Narrows the request for a list to the items with these ids.
    fn only(&self, list: Request, ids: &[i64]) -> Request;

    /// The request for these rows of a list.
    fn rows(&self, list: &str, ids: &[i64]) -> Request;

    /// What is deleted together with these rows: its name, and the request that lists it.
    fn dependents(&self, list: &str, ids: &[i64]) -> Option<(&'static str, Request)>;

    /// The list that a property's value refers to.
    fn referent(&self, property: &str, value: &Value) -> Option<&'static str>;

    /// The id of an entity, or of an item of a batch or its reply.
    fn id<'a>(&self, entity: &'a Value) -> Option<&'a Value>;

    fn name(&self, entity: &Value) -> Option<String>;
}

/// A write, in the terms that the gate needs.
pub struct Write {
    pub kind: WriteKind,
    /// Such as `Delete` or `Unlock:`.
    pub verb: String,
    /// What the path names, innermost first.
    pub parts: Vec<Part>,
    /// The top-level list that the path starts in, if the product knows it.
    pub list: Option<&'static str>,
    /// Writes with the same key take turns.
    pub lock: Option<String>,
    pub reversal: Reversal,
}

/// One thing that a path names.
pub struct Part {
    /// Such as `user`.
    pub noun: String,
    /// Where to read it, if it is one entity with a name.
    pub path: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteKind {
    /// The body takes the place of the entity at the path.
    Replace,
    /// The body takes the place of this list of references, such as a role's members.
    ReplaceList(&'static str),
    /// The body's items are added to this list of references, or removed from it.
    EditList(&'static str),
    Delete,
    /// The body is the row of a bin that stands above the path.
    Restore,
    /// Each row of the body takes the place of the entity with its id.
    ReplaceRows,
    /// The body lists the ids to delete.
    DeleteRows,
    /// Any other request whose body is a list of items that succeed or fail alone.
    Batch,
    /// A create, or an action such as unlocking.
    Other,
}

impl WriteKind {
    pub fn is_batch(self) -> bool {
        matches!(self, Self::ReplaceRows | Self::DeleteRows | Self::Batch)
    }
}

/// One value that a write changes. Secrets are masked on both sides.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    /// A dotted path.
    pub field: String,
    pub old: Value,
    pub new: Value,
}

/// An entity that only the appliance may be shown. It has no `Debug`.
pub struct Unmasked {
    /// It still holds the mask where a value cannot be sent back.
    pub entity: Value,
    /// The texts in it that replies must not repeat.
    pub secrets: Vec<String>,
}
