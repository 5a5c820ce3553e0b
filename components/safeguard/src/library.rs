//! The reference texts and recipes, and which recipe a search means.
//!
//! Each is Markdown: a `# ` title, then header lines up to the first blank one. Matching reads only those.

pub struct Document {
    pub id: &'static str,
    pub text: &'static str,
}

macro_rules! documents {
    ($folder:literal: $($id:literal),+ $(,)?) => {
        &[$(Document { id: $id, text: include_str!(concat!("../", $folder, "/", $id, ".md")) }),+]
    };
}

pub static GUIDES: &[Document] =
    documents!("reference": "api-overview", "query-syntax", "common-patterns", "terminology");

pub static RECIPES: &[Document] = documents!("recipes":
    "a2a-credential-retrieval",
    "access-request-audit",
    "account-discovery-status",
    "appliance-diagnostics",
    "backup-restore",
    "bulk-asset-operations",
    "certificate-management",
    "cluster-operations",
    "count-with-filter",
    "create-entitlement",
    "deleted-objects-recovery",
    "directory-integration",
    "emergency-access",
    "entitlement-review",
    "health-check",
    "offboard-user", "partition-reassignment",
    "partition-schedule-update",
    "password-access-request",
    "password-rotation-status",
    "patch-upgrade",
    "personal-password-vault",
    "recent-activity-decision-tree",
    "run-command", "session-access-request",
    "set-initial-account-password",
    "ssh-key-rotation",
    "summarize-audit-log",
    "task-triage",
    "time-bucketed-counts",
    "user-audit",
);

const URI_SCHEME: &str = "safeguard://";
const MAX_SEARCH_WORDS: usize = 32;

/// The Markdown of a resource, by URI, or of a recipe, by id.
pub fn document(name: &str) -> Option<&'static str> {
    let (shelf, id) = name
        .strip_prefix(URI_SCHEME)
        .map_or((RECIPES, name), |id| (GUIDES, id));
    shelf
        .iter()
        .find(|document| document.id.eq_ignore_ascii_case(id))
        .map(|document| document.text)
}

/// The recipes whose id or a tag says what the search says, best first.
pub fn strong_matches(search: &str) -> Vec<&'static Document> {
    let search = search.to_lowercase();
    let wanted: Vec<_> = roots(&search).take(MAX_SEARCH_WORDS).collect();
    if wanted.is_empty() {
        return Vec::new();
    }
    let mut ranked: Vec<_> = RECIPES
        .iter()
        .filter_map(|recipe| Some((recipe.fit(&wanted)?, recipe)))
        .collect();
    ranked.sort_by_key(|(fit, _)| std::cmp::Reverse(*fit));
    ranked.into_iter().map(|(_, recipe)| recipe).collect()
}

/// Weakest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// The search has every word of a tag with this many, and has them in a row or not. One word alone says too
    /// little about a longer search.
    HoldsTag(usize, bool),
    PartOfId,
    Tag,
    Id,
}

impl Document {
    pub fn uri(&self) -> String {
        format!("{URI_SCHEME}{}", self.id)
    }

    pub fn title(&self) -> &'static str {
        self.text
            .lines()
            .next()
            .unwrap_or_default()
            .trim_start_matches("# ")
    }

    pub fn description(&self) -> &'static str {
        self.text
            .lines()
            .nth(1)
            .unwrap_or_default()
            .trim_start_matches("description: ")
    }

    /// The value of a `name: value` header line.
    pub fn header(&self, name: &str) -> Option<&'static str> {
        let mut header = self.text.lines().take_while(|line| !line.is_empty());
        header.find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    /// Each level-2 section as its heading and its whole text, less the leading `## `.
    pub fn sections(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.text.split("\n## ").skip(1).map(|section| {
            (
                section.lines().next().unwrap_or_default(),
                section.trim_end(),
            )
        })
    }

    fn fit(&self, wanted: &[&str]) -> Option<Fit> {
        let tags = self.header("tags").unwrap_or_default();
        // Taking roots is most of the cost, and a root is the start of its word.
        let is_met = |text: &&str| wanted.iter().any(|root| mentions(text, root));
        let mut words: Vec<_> = Some(self.id)
            .filter(is_met)
            .into_iter()
            .flat_map(roots)
            .collect();
        if words == wanted {
            return Some(Fit::Id);
        }
        let mut best = holds(&words, wanted).then_some(Fit::PartOfId);
        for tag in Some(tags)
            .filter(is_met)
            .into_iter()
            .flat_map(|tags| tags.split(','))
            .filter(is_met)
        {
            words.clear();
            words.extend(roots(tag));
            if words == wanted {
                return Some(Fit::Tag);
            }
            if words.len() > 1 && words.iter().all(|word| wanted.contains(word)) {
                best = best.max(Some(Fit::HoldsTag(words.len(), holds(wanted, &words))));
            }
        }
        best
    }
}

/// For such short texts, `contains` spends more on setting up its search than on the search.
fn mentions(text: &str, root: &str) -> bool {
    let root = root.as_bytes();
    text.as_bytes()
        .windows(root.len())
        .any(|window| window[0] == root[0] && window == root)
}

/// `run` is not empty.
fn holds(words: &[&str], run: &[&str]) -> bool {
    words.windows(run.len()).any(|window| window == run)
}

/// The words of lower-case text, less fillers and common endings. A real stemmer would cost more than the search.
fn roots(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| {
            !matches!(
                *word,
                "" | "a" | "an" | "the" | "this" | "our" | "all" | "from"
            )
        })
        .map(|word| {
            ["ing", "ed", "s", "ure", "ion", "e", "y"]
                .into_iter()
                .fold(word, |word, ending| {
                    word.strip_suffix(ending)
                        .filter(|root| root.len() > 2)
                        .unwrap_or(word)
                })
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_is_embedded_with_its_header() {
        for (folder, shelf) in [("reference", GUIDES), ("recipes", RECIPES)] {
            let files =
                std::fs::read_dir(format!("{}/{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap();
            assert_eq!(files.count(), shelf.len(), "{folder}");
        }
        for recipe in RECIPES {
            assert_eq!(
                recipe.header("description"),
                Some(recipe.description()),
                "{}",
                recipe.id
            );
            assert!(
                recipe
                    .header("tags")
                    .is_some_and(|tags| tags == tags.to_lowercase()),
                "{}",
                recipe.id
            );
            assert_eq!(document(recipe.id), Some(recipe.text));
        }
        assert!(
            GUIDES
                .iter()
                .all(|guide| document(&guide.uri()) == Some(guide.text))
        );
    }

    #[test]
    fn a_recipe_leads_only_when_whole_words_name_it() {
        for (search, expected) in [
            ("health-check", Some("health-check")),
            ("AD", Some("directory-integration")),
            ("restore from backup", Some("backup-restore")),
            ("How many users are locked?", Some("count-with-filter")),
            ("moving an asset", Some("partition-reassignment")),
            ("upload", None),
            ("syslog server status", None),
            ("the", None),
        ] {
            assert_eq!(
                strong_matches(search).first().map(|recipe| recipe.id),
                expected,
                "{search}"
            );
        }
    }
}
