//! One value inside a text, as a parser found it.

use std::ops::Range;

use super::escapes::Escapes;

/// The parts of a text that are masked. They may overlap, and come in any order.
pub(super) type Spans = Vec<Range<usize>>;

pub(super) struct Leaf<'a> {
    /// A slice of the text that was parsed.
    pub text: &'a str,
    pub escapes: Escapes,
    /// Otherwise it is searched in its turn.
    pub is_secret: bool,
}

impl<'a> Leaf<'a> {
    pub fn new(text: &'a str, escapes: Escapes, is_secret: bool) -> Self {
        Self {
            text,
            escapes,
            is_secret,
        }
    }
}

/// Where a slice of `whole` starts in it.
pub(super) fn offset(whole: &str, part: &str) -> usize {
    part.as_ptr().addr() - whole.as_ptr().addr()
}
