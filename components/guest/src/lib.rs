//! What every tool component needs: the WIT bindings, arguments, notices and the mask.

mod arguments;
#[allow(unsafe_code, reason = "generated glue for the component ABI")]
pub mod bindings;
mod notice;
mod outcome;
mod text;

pub use arguments::{Arguments, is_absent, whole_number};
pub use bindings::{
    exports::sallyport::core::tools::{self, Block, Outcome, SecretBlock},
    sallyport::core::{
        catalog, hints, http, log, query,
        types::{Method, Service},
    },
};
pub use notice::Notice;
pub use outcome::log_panics;
pub use text::{MASK, clip, first_utf16_units};
