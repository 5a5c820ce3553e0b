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
/// Runs of words that mean one word.
const PHRASES: &[(&str, &str)] = &[
    (" username ", " user name "),
    (" host name ", " hostname "),
    (" dns name ", " hostname "),
    (" common name ", " subject "),
    (" not after ", " expiration "),
    (" valid to ", " expiration "),
    (" valid until ", " expiration "),
    (" not before ", " start "),
    (" valid from ", " start "),
    (" operating system ", " platform "),
    (" two factor ", " mfa "),
    (" sign in ", " login "),
    (" log on ", " login "),
    (" e mail ", " email "),
    (" thumb print ", " thumbprint "),
    (" timezone ", " time zone "),
    (" dn ", " distinguished name "),
    (" rdp ", " remote desktop "),
];
/// Words that callers add or drop without changing what they mean.
const FILLER: [&str; 10] = ["is", "has", "was", "property", "effective", "info", "the", "of", "out", "require"];
/// Words that tell a value's type more than its meaning.
const GENERIC: [&str; 6] = ["date", "time", "on", "at", "last", "code"];

/// Up to three of `known`, likeliest first.
pub fn similar(wrong: &str, known: &[String]) -> Vec<String> {
    similar_in("", wrong, known)
}

/// Callers repeat the `subject` in a name where the API does not: on `Users`, `UserId` is `Id`.
pub fn similar_in(subject: &str, wrong: &str, known: &[String]) -> Vec<String> {
    if wrong.len() > MAX_NAME_BYTES {
        return Vec::new();
    }
    let (wanted, subject) = (words(wrong), words(subject));
    let own: Vec<_> = wanted.iter().skip_while(|word| subject.contains(word)).cloned().collect();
    let repeats_subject = (1..wanted.len()).contains(&own.len());
    let score = |name: &str| {
        let as_own = if repeats_subject { likeness(&own, name) - OWN_NAME_COST } else { 0.0 };
        likeness(&wanted, name).max(as_own)
    };
    let mut ranked: Vec<_> = known.iter().map(|name| (score(name), name)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let least = ranked.first().map_or(0.0, |(best, _)| best * LEAST_SHARE_OF_BEST).max(LEAST_LIKENESS);
    ranked.into_iter().take(3).filter(|(likeness, _)| *likeness >= least).map(|(_, name)| name.clone()).collect()
}

fn likeness(wanted: &[String], name: &str) -> f32 {
    let (parents, leaf) = name.rsplit_once('.').unwrap_or(("", name));
    let (parents, leaf) = (words(parents), words(leaf));
    let all = [parents.as_slice(), leaf.as_slice()].concat();
    // An array's size would otherwise trail the array itself into every list.
    if name.ends_with(".Count") && share(&leaf, wanted) == 0.0 {
        return 0.0;
    }
    let nesting = 0.03 * name.matches('.').count().pow(2) as f32;
    let spelling = |words: &[String]| match strsim::osa_distance(&wanted.concat(), &words.concat()) {
        distance if distance <= wanted.concat().len() / 5 => 1.1 - 0.07 * distance as f32,
        _ => 0.0,
    };
    let recall = share(wanted, &all);
    let precision = 0.8 * share(&leaf, wanted) + 0.2 * if parents.is_empty() { 0.7 } else { share(&parents, wanted) };
    let by_words = recall * (0.55 + 0.45 * precision) + 0.1 * precision * precision - 0.05;
    by_words.max(spelling(&all) + nesting).max(spelling(&leaf) - 0.1) - nesting
}

/// How much of `these` is found among `those`.
fn share(these: &[String], those: &[String]) -> f32 {
    let (found, all) = these.iter().fold((0.0, f32::EPSILON), |(found, all), word| {
        let weight = match word.as_str() {
            word if FILLER.contains(&word) => 0.15,
            word if GENERIC.contains(&word) => 0.55,
            _ => 1.0,
        };
        (found + weight * those.iter().map(|other| word_likeness(word, other)).fold(0.0, f32::max), all + weight)
    });
    found / all
}

fn word_likeness(a: &str, b: &str) -> f32 {
    let shorter = a.len().min(b.len());
    let in_group = |group: &str, word| group.split(' ').any(|member| member == word);
    if a == b {
        1.0
    } else if shorter >= 4 && a.len().abs_diff(b.len()) <= 2 && strsim::osa_distance(a, b) <= 1 + shorter / 8 {
        0.85
    } else if shorter >= 3 && (a.starts_with(b) || b.starts_with(a)) {
        0.75
    } else if RELATED.iter().any(|group| group.contains(a) && in_group(group, a) && in_group(group, b)) {
        0.7
    } else if shorter >= 4 && (a.ends_with(b) || b.ends_with(a)) {
        0.6
    } else {
        0.0
    }
}

/// Lower-case and singular.
fn words(name: &str) -> Vec<String> {
    let letters: Vec<_> = name.chars().collect();
    let mut spaced = String::from(" ");
    for (at, letter) in letters.iter().enumerate() {
        let starts_word =
            at > 0 && (letters[at - 1].is_lowercase() || letters.get(at + 1).is_some_and(|next| next.is_lowercase()));
        if (letter.is_uppercase() && starts_word) || !letter.is_alphanumeric() {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase().filter(|letter| letter.is_alphanumeric()));
    }
    spaced = spaced.replace("  ", " ") + " ";
    for (phrase, word) in PHRASES {
        if spaced.contains(phrase) {
            spaced = spaced.replace(phrase, word);
        }
    }
    spaced.split_whitespace().map(singular).collect()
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
        let known = ["Id", "Name", "Disabled", "CreatedOn", "Asset.Name", "Asset.NetworkAddress"].map(String::from);
        for (wrong, meant) in [
            ("Nmae", "Name"),
            ("is_disabled", "Disabled"),
            ("CreatedDate", "CreatedOn"),
            ("SystemName", "Asset.Name"),
            ("NetworkAdress", "Asset.NetworkAddress"),
        ] {
            let found = similar(wrong, &known);
            assert_eq!(found.first().map(String::as_str), Some(meant), "{wrong}: {found:?}");
        }
        assert!(similar("Zebra", &known).is_empty());
    }

    #[test]
    fn the_subject_and_set_phrases_count() {
        let known = ["CreatedByUserId", "Id", "NotAfter", "NotBefore"].map(String::from);
        assert_eq!(similar_in("Users", "UserId", &known)[0], "Id");
        assert_eq!(similar("valid_to", &known), ["NotAfter"]);
    }
}
