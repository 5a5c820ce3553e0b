//! A file that goes to the appliance without passing the model or a component.

use std::sync::Arc;

use zeroize::Zeroizing;

/// It has no `Debug`, since it may be a secret.
pub struct Upload {
    pub name: String,
    pub bytes: Zeroizing<Vec<u8>>,
}

/// How an operation takes a file.
pub enum Carriage {
    /// The bytes are the body.
    Stream,
    /// As text in a JSON body: in this property, or else as the whole body.
    Text {
        property: Option<&'static str>,
        text: Zeroizing<String>,
    },
}

/// A file, and how its request carries it.
pub struct Attached {
    pub upload: Arc<Upload>,
    pub carriage: Carriage,
}
