//! From the `path` that a model writes to the wire: what is sent is what was judged, and a query reads back as it was.

use percent_encoding::percent_decode_str;
use sallyport_policy::{Access, Effects, Guards, Method, Request};
use sallyport_product_safeguard::EXECUTE;
use url::Url;

use crate::target;

pub fn check(text: &str) {
    // A component that was taken over skips its own parser, and the policy must hold all the same.
    judge(text.split('/').map(str::to_owned).collect(), Vec::new());
    if let Ok((path, query)) = target::parse_path(text) {
        judge(path, query.clone());
        assert_eq!(
            target::parse_query(&target::query_text(&query)),
            Ok(query),
            "the next page's query differs"
        );
    }
}

fn judge(path: Vec<String>, query: Vec<(String, String)>) {
    for method in [Method::Get, Method::Post, Method::Delete] {
        let admit = |path| {
            let request = Request {
                api: "Core".into(),
                method,
                path,
                query: query.clone(),
                body: None,
                file: None,
            };
            crate::admission::admit(
                Guards {
                    access: Access::ReadOnly,
                    ..Guards::default()
                },
                EXECUTE,
                request,
            )
        };
        let verdict = admit(path.clone());
        let shouted = admit(
            path.iter()
                .map(|segment| segment.to_ascii_uppercase())
                .collect(),
        );
        assert_eq!(
            verdict.is_some(),
            shouted.is_some(),
            "the appliance ignores case, and the policy did not"
        );
        let Some(admitted) = verdict else { continue };
        let effects = admitted.route.effects;
        assert!(!effects.changes() && !effects.contains(Effects::REVEALS));

        let url = Url::parse(&format!(
            "https://appliance.test{}",
            admitted.target.encode("/service/core/v4")
        ))
        .expect("a valid URL");
        let below = url
            .path()
            .strip_prefix("/service/core/v4/")
            .expect("a path below the service's root");
        let arrived: Vec<_> = below
            .split('/')
            .map(|part| percent_decode_str(part).decode_utf8_lossy())
            .collect();
        assert_eq!(arrived, path);
        assert_eq!(url.query_pairs().into_owned().collect::<Vec<_>>(), query);
        assert_eq!(
            (url.host_str(), url.fragment()),
            (Some("appliance.test"), None)
        );
    }
}
