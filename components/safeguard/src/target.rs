//! What a caller writes for a method, service, path or query, read into a request's parts and written back.
//!
//! These checks exist for their messages. The host's gate judges every path again.

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};

use sallyport_guest::{Method, Service, http};

/// Query options in the order sent, not percent-encoded.
pub type Pairs = Vec<(String, String)>;

const SERVICE_ROOTS: [&str; 5] = ["core", "appliance", "notification", "a2a", "rsts"];

/// The decoded segments below `/v4`, and any query that was written into the path.
pub fn parse_path(text: &str) -> Result<(Vec<String>, Pairs), String> {
    let (path, query) = text.trim().split_once('?').unwrap_or((text.trim(), ""));
    if path.contains(":/") || path.starts_with("//") {
        return Err("`path` cannot be a URL: the server chooses the appliance. Give a path such as /v4/Users.".into());
    }
    let path = path.strip_prefix('/').unwrap_or(path);
    let segments: Vec<_> = path
        .strip_suffix('/')
        .unwrap_or(path)
        .split('/')
        .map(decode)
        .collect();
    if let [first, service, rest @ ..] = segments.as_slice()
        && first.eq_ignore_ascii_case("service")
        && SERVICE_ROOTS
            .iter()
            .any(|root| root.eq_ignore_ascii_case(service))
    {
        let bare = path_text(below_version(rest));
        return Err(format!(
            "Leave /service/{service} out of `path`; the server adds it. Use {bare}"
        ));
    }
    let segments = below_version(&segments);
    let is_unclear = |segment: &String| {
        matches!(segment.as_str(), "" | "." | "..") || segment.contains(['/', '\\', '#', '?'])
    };
    if segments.is_empty() || segments.iter().any(is_unclear) {
        return Err(
            "`path` must be a plain path such as /v4/Users/7, with no empty, `.` or `..` segment, \
                    no `#` or backslash, and no encoded `/` or `?`. Safeguard_Discover finds paths."
                .into(),
        );
    }
    Ok((segments.to_vec(), parse_query(query)?))
}

/// Reads raw or percent-encoded text. An `&` between a filter's quotes belongs to the filter.
pub fn parse_query(text: &str) -> Result<Pairs, String> {
    let mut pairs = Pairs::new();
    let mut rest = text.trim().trim_start_matches('?');
    while !rest.is_empty() {
        let (part, after) = rest.split_at(option_length(rest));
        match part.split_once('=') {
            Some((name, value)) => pairs.push((decode(name.trim()), decode(value))),
            None if part.trim().is_empty() => {}
            // Anything else is a filter without its name, or the rest of a search such as q=R&D.
            None if part.bytes().all(|byte| byte.is_ascii_alphanumeric())
                && pairs
                    .last()
                    .is_none_or(|(name, _)| !name.eq_ignore_ascii_case("q")) =>
            {
                pairs.push((part.to_owned(), String::new()));
            }
            None => {
                return Err(format!(
                    "`{part}` in the query is not name=value. Write options as in filter=Name eq 'x'&limit=5, \
                     and an & inside a value as %26."
                ));
            }
        }
        rest = after.strip_prefix('&').unwrap_or(after);
    }
    Ok(pairs)
}

pub fn parse_method(text: &str) -> Result<Method, String> {
    [
        Method::Get,
        Method::Post,
        Method::Put,
        Method::Patch,
        Method::Delete,
    ]
    .into_iter()
    .find(|method| method_name(*method).eq_ignore_ascii_case(text.trim()))
    .ok_or_else(|| "`method` must be GET, POST, PUT, PATCH or DELETE.".into())
}

pub fn parse_service(text: &str) -> Result<Service, String> {
    [Service::Core, Service::Appliance, Service::Notification]
        .into_iter()
        .find(|service| service_name(*service).eq_ignore_ascii_case(text.trim()))
        .ok_or_else(|| "`service` must be Core, Appliance or Notification.".into())
}

pub fn method_name(method: Method) -> &'static str {
    match method {
        Method::Get => "GET",
        Method::Post => "POST",
        Method::Put => "PUT",
        Method::Patch => "PATCH",
        Method::Delete => "DELETE",
    }
}

pub fn service_name(service: Service) -> &'static str {
    match service {
        Service::Core => "Core",
        Service::Appliance => "Appliance",
        Service::Notification => "Notification",
        Service::Safeline => "SafeLine",
    }
}

pub fn core_request(
    method: Method,
    path: &[&str],
    query: &[(&str, &str)],
    body: Option<String>,
) -> http::Request {
    let path = path.iter().map(|segment| (*segment).to_owned()).collect();
    http::Request {
        query: query
            .iter()
            .map(|(name, value)| ((*name).to_owned(), (*value).to_owned()))
            .collect(),
        body,
        ..http::Request::new(Service::Core, method, path)
    }
}

pub fn path_text(path: &[String]) -> String {
    format!("/v4/{}", path.join("/"))
}

/// Text that `parse_query` reads back exactly, encoded no more than that takes.
pub fn query_text(query: &[(String, String)]) -> String {
    query.iter().map(option_text).collect::<Vec<_>>().join("&")
}

fn option_text(option: &(String, String)) -> String {
    let written =
        |encode: fn(&str) -> String| format!("{}={}", encode(&option.0), encode(&option.1));
    let plain = written(|text| text.replace('%', "%25").replace('&', "%26"));
    // A quote left open would reach into the options that follow.
    let ends_here = option_length(&format!("{plain}&'&\"&")) == plain.len();
    if ends_here && parse_query(&plain).is_ok_and(|read| read == std::slice::from_ref(option)) {
        return plain;
    }
    written(|text| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string())
}

/// The `Safeguard_Execute` arguments for a request. The body is left out, as it may hold a secret.
pub fn call_arguments(method: Method, path: &[String], query: &[(String, String)]) -> Value {
    let mut arguments = json!({ "method": method_name(method), "path": path_text(path) });
    if !query.is_empty() {
        arguments["query"] = query_text(query).into();
    }
    arguments
}

fn below_version(segments: &[String]) -> &[String] {
    match segments {
        [version, rest @ ..] if matches!(version.as_str(), "v3" | "v4" | "V3" | "V4") => rest,
        _ => segments,
    }
}

/// Text that does not decode, such as `'%admin%'`, was never encoded.
fn decode(text: &str) -> String {
    percent_decode_str(text)
        .decode_utf8()
        .map_or_else(|_| text.to_owned(), String::from)
}

fn option_length(text: &str) -> usize {
    let plain = text.find('&').unwrap_or(text.len());
    // Elsewhere a quote is only a letter, as in q=O'Brien.
    let name = text.split('=').next().unwrap_or_default();
    if name.len() > plain || !name.to_ascii_lowercase().contains("filter") {
        return plain;
    }
    let mut quote = None;
    let mut bytes = text.bytes().enumerate();
    while let Some((position, byte)) = bytes.next() {
        match (quote, byte) {
            (None, b'&') => return position,
            (None, b'\'' | b'"') => quote = Some(byte),
            (Some(_), b'\\') => _ = bytes.next(),
            (Some(open), _) if open == byte => quote = None,
            _ => {}
        }
    }
    if quote.is_none() { text.len() } else { plain }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_path_gives_the_same_segments() {
        for text in [
            "/v4/Users/{id}",
            "v3/Users/{id}/",
            " Users/{id} ",
            "/V4/%55sers/{id}?limit=2",
        ] {
            assert_eq!(parse_path(text).unwrap().0, ["Users", "{id}"], "{text}");
        }
        assert_eq!(
            parse_path("/v4/Users?limit=2").unwrap().1,
            [("limit".to_owned(), "2".to_owned())]
        );
    }

    #[test]
    fn a_path_with_another_reading_is_refused() {
        for (text, advice) in [
            ("https://other.test/v4/Users", "URL"),
            ("/v4/https://other.test/x", "URL"),
            ("//other.test/x", "URL"),
            ("/service/Core/v4/Users/7", "Use /v4/Users/7"),
            ("/v4/Users/../Me", "plain path"),
            ("/v4/Users/%2e", "plain path"),
            ("/v4/Users//7", "plain path"),
            ("/v4/Users/7%2FPassword", "plain path"),
            ("/v4/Users#a", "plain path"),
            ("/v4/", "plain path"),
        ] {
            assert!(parse_path(text).unwrap_err().contains(advice), "{text}");
        }
    }

    #[test]
    fn a_query_splits_outside_quotes_and_reads_back() {
        for (text, values) in [
            ("?filter=Name eq 'R&D'&limit=2&", vec!["Name eq 'R&D'", "2"]),
            (r"filter=Name eq 'a\'&b=c'", vec![r"Name eq 'a\'&b=c'"]),
            (
                "q=O'Brien&filter=Name eq 'x'",
                vec!["O'Brien", "Name eq 'x'"],
            ),
            (
                "filter=Name%20eq%20%27a+b%2525%27",
                vec!["Name eq 'a+b%25'"],
            ),
            ("q=%admin%", vec!["%admin%"]),
            (
                "filter=a%27&q=b%27&%3F%3D%20=the%20",
                vec!["a'", "b'", "the "],
            ),
        ] {
            let pairs = parse_query(text).unwrap();
            assert_eq!(
                pairs
                    .iter()
                    .map(|(_, value)| value.as_str())
                    .collect::<Vec<_>>(),
                values,
                "{text}"
            );
            assert_eq!(parse_query(&query_text(&pairs)).unwrap(), pairs, "{text}");
        }
        assert!(parse_query("q=R&D").unwrap_err().contains("%26"));
    }
}
