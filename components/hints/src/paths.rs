//! Which known paths a wrong one may stand for.

/// The product's word in its UI or its v3 API, and the v4 segment.
const RENAMED: [(&str, &str); 10] = [
    ("entitlements", "Roles"),
    ("partitions", "AssetPartitions"),
    ("accounts", "AssetAccounts"),
    ("systems", "Assets"),
    ("policies", "AccessPolicies"),
    ("accessrequestpolicies", "AccessPolicies"),
    ("requests", "AccessRequests"),
    ("groups", "UserGroups"),
    ("audit", "AuditLog"),
    ("passwordprofiles", "Profiles"),
];
const MOST_COST: f32 = 0.55;

/// Up to three paths, nearest first, with the caller's ids put into their placeholders.
pub fn nearest(path: &[String], templates: &[String]) -> Vec<Vec<String>> {
    let mut ranked: Vec<_> = templates
        .iter()
        .filter_map(|template| align(path, template))
        .collect();
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.len().cmp(&b.1.len())));
    ranked.dedup_by(|a, b| a.1 == b.1);
    ranked.into_iter().take(3).map(|(_, path)| path).collect()
}

fn align(path: &[String], template: &str) -> Option<(f32, Vec<String>)> {
    let segments: Vec<_> = template.split('/').skip(2).collect();
    if segments.len() == path.len() {
        let cost: f32 = segments
            .iter()
            .zip(path)
            .map(|(expected, given)| cost(expected, given))
            .sum();
        if cost <= MOST_COST {
            let pick = |(expected, given): (&&str, &String)| {
                if expected.starts_with('{') {
                    given
                } else {
                    *expected
                }
                .to_owned()
            };
            return Some((cost, segments.iter().zip(path).map(pick).collect()));
        }
    }
    // Otherwise the same last word under another parent.
    let last_given = path.iter().rfind(|segment| !is_id(segment))?;
    let cost = cost(
        segments.iter().rfind(|segment| !segment.starts_with('{'))?,
        last_given,
    );
    let shared = path
        .iter()
        .filter(|given| segments.iter().any(|s| s.eq_ignore_ascii_case(given)))
        .count();
    let total = 2.0 + cost - 0.3 * shared as f32 + 0.1 * segments.len().abs_diff(path.len()) as f32;
    let mut ids = path
        .iter()
        .filter(|segment| is_id(segment))
        .map(String::as_str);
    let filled = segments.iter().map(|s| {
        if s.starts_with('{') {
            ids.next().unwrap_or(s)
        } else {
            s
        }
        .to_owned()
    });
    (cost <= 0.34).then(|| (total, filled.collect()))
}

fn cost(expected: &str, given: &str) -> f32 {
    let (ours, theirs) = (
        expected.to_lowercase(),
        given.to_lowercase().replace(['-', '_'], ""),
    );
    if expected.starts_with('{') {
        if is_id(given) { 0.0 } else { 0.45 }
    } else if ours == theirs {
        0.0
    } else if RENAMED.contains(&(&theirs, expected)) {
        0.1
    } else if ours.len().abs_diff(theirs.len()) > ours.len() / 2 {
        1.0
    } else {
        strsim::osa_distance(&ours, &theirs) as f32 / theirs.len().max(3) as f32
    }
}

pub fn is_id(segment: &str) -> bool {
    segment.starts_with(|first: char| first.is_ascii_digit() || matches!(first, '-' | '{'))
        || segment.bytes().filter(u8::is_ascii_digit).count() >= 4
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typos_old_names_and_wrong_parents_are_repaired_with_the_ids_kept() {
        let templates = [
            "/v4/Users/{id}",
            "/v4/Roles/{id}/Members",
            "/v4/AuditLog/Logins",
        ]
        .map(String::from);
        for (wrong, meant) in [
            ("Usres/7", "Users/7"),
            ("Entitlements/3/Members", "Roles/3/Members"),
            ("Logins", "AuditLog/Logins"),
        ] {
            let path: Vec<_> = wrong.split('/').map(String::from).collect();
            assert_eq!(nearest(&path, &templates)[0].join("/"), meant);
        }
    }
}
