//! The effects of every known Safeguard operation, and the cautious guess for any other.
//!
//! The table is ours, not the appliance's: a changed or forged OpenAPI file cannot loosen it.

use std::{collections::HashMap, sync::LazyLock};

use crate::{CanonicalPath, Method, Service};

/// Last segments that make a write dangerous even where the table does not know the route.
const DANGEROUS_ENDINGS: [&str; 7] = ["FactoryReset", "Reset", "Reboot", "Shutdown", "Restore", "Install", "Purge"];

/// One word of the table's last column; `data/safeguard-routes.tsv` defines them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Read,
    Request,
    Write,
    Delete,
    Dangerous,
    Reveals,
    Never,
    SetsSecret,
    SecretBody,
    HoldsSecret,
    Text,
    Anonymous,
}

impl Effect {
    fn parse(word: &str) -> Option<Self> {
        Some(match word {
            "read" => Self::Read,
            "request" => Self::Request,
            "write" => Self::Write,
            "delete" => Self::Delete,
            "dangerous" => Self::Dangerous,
            "reveals" => Self::Reveals,
            "never" => Self::Never,
            "sets-secret" => Self::SetsSecret,
            "secret-body" => Self::SecretBody,
            "holds-secret" => Self::HoldsSecret,
            "text" => Self::Text,
            "anonymous" => Self::Anonymous,
            _ => return None,
        })
    }
}

/// A set of [`Effect`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effects(u16);

impl Effects {
    pub fn has(self, effect: Effect) -> bool {
        self.0 & (1 << effect as u16) != 0
    }

    #[must_use]
    pub fn with(self, effect: Effect) -> Self {
        Self(self.0 | (1 << effect as u16))
    }

    fn without(self, effect: Effect) -> Self {
        Self(self.0 & !(1 << effect as u16))
    }

    pub(crate) fn of(effects: impl IntoIterator<Item = Effect>) -> Self {
        effects.into_iter().fold(Self::default(), Self::with)
    }

    /// For a route that the table lacks.
    pub(crate) fn cautious(method: Method, path: &CanonicalPath) -> Self {
        if method == Method::Get {
            return Self::of([Effect::Read, Effect::HoldsSecret]);
        }
        let last = path.segments().last().map_or("", String::as_str);
        let guesses = [
            (Effect::Delete, method == Method::Delete || last.to_ascii_lowercase().ends_with("delete")),
            (Effect::Dangerous, DANGEROUS_ENDINGS.iter().any(|ending| ending.eq_ignore_ascii_case(last))),
            (Effect::SetsSecret, method != Method::Delete && crate::mask::is_secret_name(last)),
        ];
        let guessed = guesses.into_iter().filter_map(|(effect, applies)| applies.then_some(effect));
        Self::of(guessed.chain([Effect::Write, Effect::HoldsSecret, Effect::SecretBody]))
    }
}

/// One line of the table.
#[derive(Debug)]
pub struct Route {
    pub method: Method,
    pub service: Service,
    pub template: &'static str,
    pub effects: Effects,
    depth: usize,
}

impl Route {
    fn parse(line: &'static str) -> Option<Self> {
        let mut columns = line.split('\t');
        let method = Method::parse(columns.next()?)?;
        let service = match columns.next()? {
            "Core" => Service::Core,
            "Appliance" => Service::Appliance,
            "Notification" => Service::Notification,
            _ => return None,
        };
        let template = columns.next()?;
        let effects = Effects::of(columns.next()?.split(',').map(Effect::parse).collect::<Option<Vec<_>>>()?);
        Some(Self { method, service, template, effects, depth: template.matches('/').count() - 1 })
    }

    /// The template's segments below `/v4`.
    pub fn segments(&self) -> impl Iterator<Item = &'static str> {
        self.template.split('/').skip(2)
    }

    /// The effects of one request to this route. An `{operation}` of `Add` removes nothing.
    pub(crate) fn effects_at(&self, path: &CanonicalPath) -> Effects {
        let adds = self.template.ends_with("/{operation}")
            && path.segments().last().is_some_and(|last| last.eq_ignore_ascii_case("Add"));
        if adds { self.effects.without(Effect::Delete) } else { self.effects }
    }

    /// How closely a folded path fits: a bit for each literal segment, earlier ones worth more.
    fn closeness(&self, path: &[String]) -> Option<u32> {
        if self.depth != path.len() {
            return None;
        }
        self.segments().zip(path).try_fold(0, |bits, (expected, given)| match expected.starts_with('{') {
            true => Some(bits << 1),
            false => given.eq_ignore_ascii_case(expected).then_some(bits << 1 | 1),
        })
    }
}

/// Upper-casing first folds the non-ASCII letters (ſ, ı) that a server may take for ASCII ones.
pub(crate) fn fold(text: &str) -> impl Iterator<Item = char> {
    text.chars().flat_map(char::to_uppercase).flat_map(char::to_lowercase).filter(|letter| *letter != '\u{307}')
}

/// Every known operation.
pub fn routes() -> &'static [Route] {
    static ROUTES: LazyLock<Vec<Route>> = LazyLock::new(|| table_lines().filter_map(Route::parse).collect());
    &ROUTES
}

fn table_lines() -> impl Iterator<Item = &'static str> {
    include_str!("../data/safeguard-routes.tsv").lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// The route that the appliance would pick. Naming another service does not hide a route's effects.
pub(crate) fn find(service: Service, method: Method, path: &CanonicalPath) -> Option<&'static Route> {
    static BY_FIRST_SEGMENT: LazyLock<HashMap<String, Vec<&Route>>> = LazyLock::new(|| {
        let mut families = HashMap::<_, Vec<_>>::new();
        for route in routes() {
            families.entry(route.segments().next().unwrap_or_default().to_ascii_lowercase()).or_default().push(route);
        }
        families
    });
    let folded: Vec<String> = path.segments().iter().map(|segment| fold(segment).collect()).collect();
    (BY_FIRST_SEGMENT.get(folded.first()?)?.iter().copied())
        .filter(|route| route.method == method)
        .filter_map(|route| Some(((route.closeness(&folded)?, route.service == service), route)))
        .max_by_key(|(rank, _)| *rank)
        .map(|(_, route)| route)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_of_the_table_is_read_and_has_one_main_effect() {
        assert_eq!(routes().len(), table_lines().count());
        for route in routes() {
            let main = [Effect::Read, Effect::Request, Effect::Write].map(|effect| route.effects.has(effect));
            assert_eq!(main.iter().filter(|has| **has).count(), 1, "{}", route.template);
        }
    }

    #[test]
    fn each_route_is_found_by_its_own_path() {
        for route in routes() {
            let segments = route.segments().map(|part| if part.starts_with('{') { "7" } else { part }.to_owned());
            let found = find(route.service, route.method, &CanonicalPath::new(segments.collect()).unwrap());
            assert_eq!(found.map(|found| found.effects), Some(route.effects), "{}", route.template);
        }
    }
}
