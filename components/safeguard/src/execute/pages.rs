//! The rows of a list, gathered page by page up to stated limits. They stay the text that they arrived as.

const MAX_ROWS: usize = 200_000;
const MAX_BYTES: usize = 40_000_000;
/// Bounds the requests that a small `limit` would cause.
const MAX_PAGES: usize = 2000;

/// What one reading of a list found.
#[derive(Default)]
pub struct Pages {
    /// The rows of each page, joined by commas.
    pub(super) pages: Vec<String>,
    pub rows: usize,
    pub(super) bytes: usize,
    /// Set if the list was not read to its end.
    pub unfinished: Option<Unfinished>,
}

pub struct Unfinished {
    /// A sentence.
    pub why: String,
    /// The query that goes on from here.
    pub next: Option<String>,
}

impl Pages {
    pub fn add(&mut self, rows: &[impl std::borrow::Borrow<str>]) {
        if !rows.is_empty() {
            let page = rows.join(",");
            self.rows += rows.len();
            self.bytes += page.len() + 1;
            self.pages.push(page);
        }
    }

    pub fn count(&self) -> usize {
        self.pages.len()
    }

    /// Why no further page may be read, if that is so.
    pub fn limit_reached(&self) -> Option<String> {
        let is_full =
            self.rows >= MAX_ROWS || self.bytes >= MAX_BYTES || self.pages.len() >= MAX_PAGES;
        is_full.then(|| {
            format!(
                "The limits are {MAX_ROWS} rows, {} MB and {MAX_PAGES} pages.",
                MAX_BYTES / 1_000_000
            )
        })
    }

    #[must_use]
    pub fn stopped(self, why: String, next: String) -> Self {
        Self {
            unfinished: Some(Unfinished {
                why,
                next: Some(next),
            }),
            ..self
        }
    }

    /// Allocated once, as growing 40 MB by doubling would pass the memory limit.
    pub fn take_array(&mut self) -> String {
        let mut array = String::with_capacity(self.bytes + 2);
        array.push('[');
        for (position, page) in self.pages.drain(..).enumerate() {
            array.extend([if position == 0 { "" } else { "," }, page.as_str()]);
        }
        array + "]"
    }
}

#[cfg(test)]
mod tests {
    use super::{super::array::rows, *};

    #[test]
    fn pages_join_into_one_array() {
        let mut pages = Pages::default();
        for page in [" [1,[2]]\n", "[ ]", r#"["]"]"#] {
            pages.add(&rows(page).unwrap());
        }
        assert_eq!(
            (pages.rows, pages.take_array().as_str(), rows("{}")),
            (3, r#"[1,[2],"]"]"#, None)
        );
    }
}
