//! Which known names a wrong one may stand for: compared word by word, so that order, nesting,
//! case, typos and another product's word for the same thing all cost little.

const MAX_NAME_BYTES: usize = 200;
const LEAST_LIKENESS: f32 = 0.25;
/// Beside a good match, a far weaker one is noise.
const LEAST_SHARE_OF_BEST: f32 = 0.5;
const OWN_NAME_COST: f32 = 0.15;

/// Words that stand in for each other in property names.
const RELATED: &[&str] = &[
    "asset system host machine server target device resource",
    "role entitlement",
    "date time on at timestamp when since",
    "timestamp log created date time",
    "state status result outcome",
    "expires expiry expiration expire expired after until end",
    "created creation create added submitted requested",
    "start started begin from before",
    "end ended finish finished completed completion stop",
    "name title label username login subject",
    "user actor requester requestor owner by creator author",
    "address ip hostname host network fqdn server",
    "ip ipv4 ipv6",
    "client source remote origin",
    "email mail",
    "description comment note summary detail message",
    "reason justification comment",
    "permission role right privilege admin",
    "disabled enabled active inactive suspended",
    "locked lockout lock",
    "type kind category class",
    "failure failed fail failing error",
    "success successful succeeded",
    "change changed rotation rotated rotate reset modified updated",
    "check checked verified verification validated",
    "login logon signin",
    "first given",
    "last surname family latest recent",
    "display full friendly",
    "platform os",
    "owner managed manager",
    "thumbprint fingerprint hash",
    "issuer issued",
    "phone mobile cell telephone",
    "mfa secondary 2fa",
    "event action activity operation",
    "priority order rank",
    "size length byte",
    "object entity item target resource",
    "old previous prior before",
    "new current after",
    "count number num total attempt",
    "member user",
    "primary leader master",
    "approval approver approved",
    "review reviewer reviewed",
    "deleted removed deletion",
    "denied rejected",
    "emergency urgent breakglass",
    "duration length",
    "progress percent",
    "appliance node",
    "app application",
    "require required must need force",
    "allow allowed can enabled permit",
    "directory domain",
    "frequency interval repeat",
    "result outcome success error",
    "error message reason",
    "encrypted protected",
];
/// Runs of words, and the words that they mean.
const PHRASES: &[(&[&str], &str)] = &[
    (&["username"], "user name"),
    (&["host", "name"], "hostname"),
    (&["dns", "name"], "hostname"),
    (&["common", "name"], "subject"),
    (&["not", "after"], "expiration"),
    (&["valid", "to"], "expiration"),
    (&["valid", "until"], "expiration"),
    (&["not", "before"], "start"),
    (&["valid", "from"], "start"),
    (&["operating", "system"], "platform"),
    (&["two", "factor"], "mfa"),
    (&["sign", "in"], "login"),
    (&["log", "on"], "login"),
    (&["e", "mail"], "email"),
    (&["thumb", "print"], "thumbprint"),
    (&["timezone"], "time zone"),
    (&["dn"], "distinguished name"),
    (&["rdp"], "remote desktop"),
];
/// Words that callers add or drop without changing what they mean.
const FILLER: [&str; 10] = [
    "is",
    "has",
    "was",
    "property",
    "effective",
    "info",
    "the",
    "of",
    "out",
    "require",
];
/// Words that tell a value's type more than its meaning.
const GENERIC: [&str; 6] = ["date", "time", "on", "at", "last", "code"];

/// A word of the wrong name. Its relatives are looked up once, as it meets thousands of other words.
struct Wanted {
    word: String,
    relatives: Vec<&'static str>,
}

/// A known name's words: those of the objects around it, then its own.
struct Candidate {
    words: Vec<String>,
    leaf_start: usize,
    depth: usize,
    is_array_size: bool,
}

/// Up to three of `known`, likeliest first.
pub fn similar(wrong: &str, known: &[String]) -> Vec<String> {
    shortlist(ranked("", wrong, known))
}

/// Every known name with its likeness, likeliest first.
///
/// Callers repeat the `subject` in a name where the API does not: on `Users`, `UserId` is `Id`.
pub fn ranked<'a>(subject: &str, wrong: &str, known: &'a [String]) -> Vec<(f32, &'a str)> {
    if wrong.len() > MAX_NAME_BYTES {
        return Vec::new();
    }
    let (wanted, subject): (Vec<_>, _) = (
        words(wrong).into_iter().map(Wanted::new).collect(),
        words(subject),
    );
    let own_start = wanted
        .iter()
        .position(|wanted| !subject.contains(&wanted.word))
        .filter(|start| *start > 0);
    let score = |name: &str| {
        let candidate = Candidate::new(name);
        let as_own = own_start.map_or(0.0, |start| {
            candidate.likeness(&wanted[start..]) - OWN_NAME_COST
        });
        candidate.likeness(&wanted).max(as_own)
    };
    let mut ranked: Vec<_> = known
        .iter()
        .map(|name| (score(name), name.as_str()))
        .collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    ranked
}

/// The first three of a ranking that are worth offering.
pub fn shortlist<'a>(ranked: impl IntoIterator<Item = (f32, &'a str)>) -> Vec<String> {
    let first: Vec<_> = ranked.into_iter().take(3).collect();
    let least = first
        .first()
        .map_or(0.0, |(best, _)| best * LEAST_SHARE_OF_BEST)
        .max(LEAST_LIKENESS);
    first
        .into_iter()
        .filter(|(likeness, _)| *likeness >= least)
        .map(|(_, name)| name.to_owned())
        .collect()
}

impl Candidate {
    fn new(name: &str) -> Self {
        let (parents, leaf) = name.rsplit_once('.').unwrap_or(("", name));
        let mut all = words(parents);
        let leaf_start = all.len();
        all.extend(words(leaf));
        Self {
            words: all,
            leaf_start,
            depth: name.matches('.').count(),
            is_array_size: name.ends_with(".Count"),
        }
    }

    fn likeness(&self, wanted: &[Wanted]) -> f32 {
        let (parents, leaf) = self.words.split_at(self.leaf_start);
        let asked_for = |words: &[String]| {
            share(words.iter().map(|word| {
                (
                    word,
                    best(wanted.iter().map(|wanted| wanted.likeness(word))),
                )
            }))
        };
        // An array's size would otherwise trail the array itself into every list.
        if self.is_array_size && asked_for(leaf) == 0.0 {
            return 0.0;
        }
        let nesting = 0.03 * self.depth.pow(2) as f32;
        let written: String = wanted.iter().map(|wanted| wanted.word.as_str()).collect();
        let spelling = |words: &[String]| {
            slips(&written, &words.concat(), written.len() / 5)
                .map_or(0.0, |slips| 1.1 - 0.07 * slips as f32)
        };
        let recall = share(wanted.iter().map(|wanted| {
            (
                &wanted.word,
                best(self.words.iter().map(|word| wanted.likeness(word))),
            )
        }));
        let precision = 0.8 * asked_for(leaf)
            + 0.2
                * if parents.is_empty() {
                    0.7
                } else {
                    asked_for(parents)
                };
        let by_words = recall * (0.55 + 0.45 * precision) + 0.1 * precision * precision - 0.05;
        by_words
            .max(spelling(&self.words) + nesting)
            .max(spelling(leaf) - 0.1)
            - nesting
    }
}

impl Wanted {
    fn new(word: String) -> Self {
        let groups = RELATED
            .iter()
            .filter(|group| group.split(' ').any(|member| member == word));
        Self {
            relatives: groups.flat_map(|group| group.split(' ')).collect(),
            word,
        }
    }

    fn likeness(&self, other: &str) -> f32 {
        let (a, b) = (self.word.as_str(), other);
        let shorter = a.len().min(b.len());
        if a == b {
            1.0
        } else if shorter >= 4 && slips(a, b, 1 + shorter / 8).is_some() {
            0.85
        } else if shorter >= 3 && (a.starts_with(b) || b.starts_with(a)) {
            0.75
        } else if self.relatives.contains(&b) {
            0.7
        } else if shorter >= 4 && (a.ends_with(b) || b.ends_with(a)) {
            0.6
        } else {
            0.0
        }
    }
}

/// The edit distance, if it is at most `most`. Lengths and letters rule out most pairs at a fraction of its cost.
fn slips(a: &str, b: &str, most: usize) -> Option<usize> {
    let letters = |word: &str| {
        word.bytes()
            .fold(0_u32, |set, letter| set | 1 << (letter % 32))
    };
    let may_be_near = a.len().abs_diff(b.len()) <= most
        && (letters(a) ^ letters(b)).count_ones() as usize <= 2 * most;
    may_be_near
        .then(|| strsim::osa_distance(a, b))
        .filter(|distance| *distance <= most)
}

fn best(likenesses: impl Iterator<Item = f32>) -> f32 {
    likenesses.fold(0.0, f32::max)
}

/// How much of some words was found, given how well each was.
fn share<'a>(words: impl Iterator<Item = (&'a String, f32)>) -> f32 {
    let (found, all) = words.fold((0.0, f32::EPSILON), |(found, all), (word, likeness)| {
        let weight = match word.as_str() {
            word if FILLER.contains(&word) => 0.15,
            word if GENERIC.contains(&word) => 0.55,
            _ => 1.0,
        };
        (found + weight * likeness, all + weight)
    });
    found / all
}

/// Lower-case and singular.
fn words(name: &str) -> Vec<String> {
    let letters: Vec<_> = name.chars().collect();
    let mut spaced = String::new();
    for (at, letter) in letters.iter().enumerate() {
        let starts_word = at > 0
            && (letters[at - 1].is_lowercase()
                || letters.get(at + 1).is_some_and(|next| next.is_lowercase()));
        if (letter.is_uppercase() && starts_word) || !letter.is_alphanumeric() {
            spaced.push(' ');
        }
        spaced.extend(
            letter
                .to_lowercase()
                .filter(|letter| letter.is_alphanumeric()),
        );
    }
    let split: Vec<_> = spaced.split_ascii_whitespace().collect();
    let (mut words, mut rest) = (Vec::new(), split.as_slice());
    while let [first, ..] = rest {
        let (length, meant) = match PHRASES.iter().find(|(phrase, _)| rest.starts_with(phrase)) {
            Some((phrase, meant)) => (phrase.len(), *meant),
            None => (1, *first),
        };
        words.extend(meant.split(' ').map(singular));
        rest = &rest[length..];
    }
    words
}

fn singular(word: &str) -> String {
    match (word.strip_suffix("ies"), word.strip_suffix('s')) {
        (Some(stem), _) => format!("{stem}y"),
        (_, Some(stem)) if stem.len() > 2 && !stem.ends_with(['s', 'u']) => stem.to_owned(),
        _ => word.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_slip_finds_its_name_and_nonsense_finds_none() {
        let known = [
            "Id",
            "Name",
            "Disabled",
            "CreatedOn",
            "Asset.Name",
            "Asset.NetworkAddress",
        ]
        .map(String::from);
        for (wrong, meant) in [
            ("Nmae", "Name"),
            ("is_disabled", "Disabled"),
            ("CreatedDate", "CreatedOn"),
            ("SystemName", "Asset.Name"),
            ("NetworkAdress", "Asset.NetworkAddress"),
        ] {
            let found = similar(wrong, &known);
            assert_eq!(
                found.first().map(String::as_str),
                Some(meant),
                "{wrong}: {found:?}"
            );
        }
        assert!(similar("Zebra", &known).is_empty());
    }

    #[test]
    fn the_subject_and_set_phrases_count() {
        let known = ["CreatedByUserId", "Id", "NotAfter", "NotBefore"].map(String::from);
        assert_eq!(ranked("Users", "UserId", &known)[0].1, "Id");
        assert_eq!(similar("valid_to", &known), ["NotAfter"]);
    }
}
