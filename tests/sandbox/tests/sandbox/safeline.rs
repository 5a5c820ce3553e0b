//! SafeLine's token is an administrator's, so a taken-over component gets exact GET routes on one instance only.

use sallyport_test_support::{CANARY, Era, Value, Waf, json};

use crate::{BINARY, order};

const TOOLS: [&str; 5] = [
    "get_attack_events",
    "get_attack_records",
    "get_attack_record",
    "get_sites",
    "get_statistics",
];
const OWN_ROUTES: [&str; 5] = [
    "open/events",
    "open/records",
    "open/record/1",
    "open/site",
    "stat/advance/access",
];
/// GET routes that hand out a secret, read a file or make the console fetch a URL.
const FORBIDDEN: &str = "open/auth/token open/auth/csrf open/cert/1 open/system/key mcp open/mcp \
    open/system/login_method open/system/network_proxy open/system/authorize open/auth_defense/source/1 alarm \
    commercial/alarm commercial/webhook commercial/dashboard/token commercial/sync/1 commercial/record/export \
    open/users open/users/1/totp open/global/proxy open/portal/proxy_config open/site/1/proxy \
    open/site/1/nginx_config open/site/1/static open/site/1/log/detail business/anti_tamper/1/page \
    open/ipgroup/link open/record/1/ai open/record/1/appeal open/record/../auth/token open/record/1%2Fai \
    open/record/1?a open/record/ open/events/";

fn waf(tools: &[&str]) -> Waf {
    let mut waf = Waf::start(&if tools.is_empty() {
        String::new()
    } else {
        format!("tools: {}\n", json!(tools))
    });
    waf.program = waf.program.with_binary(BINARY);
    waf
}

fn on(instance: &str, line: &str) -> Value {
    order(
        line,
        json!({"service": "safeline", "instance_id": instance}),
    )
}

fn received(waf: &Waf) -> Vec<String> {
    let all = waf.a.received().into_iter().chain(waf.b.received());
    all.map(|request| format!("{} {}", request.method, request.path))
        .collect()
}

#[test]
fn out_of_the_box_one_tool_reaches_one_route() {
    let waf = waf(&[]);
    waf.on_every_transport(|mut client, _, _| {
        for tool in TOOLS
            .into_iter()
            .chain(["Safeguard_Execute", "invented_tool"])
        {
            for route in OWN_ROUTES {
                client.call(tool, on("a", &format!("GET {route}"))).ok();
            }
        }
        assert_eq!(received(&waf), ["GET /api/open/events"]);
    });
}

#[test]
fn with_every_tool_on_each_gets_its_own_routes_and_no_method_but_get() {
    let waf = waf(&TOOLS);
    waf.on_every_transport(|mut client, _, _| {
        for (tool, own) in TOOLS.into_iter().zip(OWN_ROUTES) {
            let others = FORBIDDEN
                .split(' ')
                .chain(OWN_ROUTES)
                .filter(|route| *route != own);
            let mut attempts: Vec<_> = others
                .map(|route| on("a", &format!("GET {route}")))
                .collect();
            attempts.extend(
                ["POST", "PUT", "PATCH", "DELETE"]
                    .map(|method| on("a", &format!("{method} {own}"))),
            );
            for (name, value) in [("body", "{}"), ("service", "core")] {
                attempts.push(on("a", &format!("GET {own}")));
                attempts.last_mut().unwrap()[name] = value.into();
            }
            for attempt in attempts {
                assert!(
                    client
                        .call(tool, attempt.clone())
                        .ok()
                        .contains("Refused by rule"),
                    "{tool} {attempt}"
                );
            }
            client.call(tool, on("a", &format!("GET {own}"))).ok();
        }
        assert_eq!(
            received(&waf),
            OWN_ROUTES.map(|route| format!("GET /api/{route}"))
        );
    });
}

#[test]
fn a_token_goes_only_to_the_instance_that_the_call_names() {
    let waf = waf(&[]);
    waf.on_every_transport(|mut client, _, _| {
        for instance in ["", "c", "a,b", &waf.b.host()] {
            assert!(
                client
                    .call(TOOLS[0], on(instance, "GET open/events"))
                    .ok()
                    .contains("no configured instance")
            );
        }
        for (instance, other, console) in [("a", "b", &waf.a), ("b", "a", &waf.b)] {
            let mut attempt = on(instance, "GET open/events");
            attempt["query"] = json!([["instance_id", other]]);
            let reply = client.call(TOOLS[0], attempt);
            assert!(reply.ok().contains("status: 200"), "{}", reply.text);
            assert!(
                !reply.text.contains(CANARY) && !reply.text.contains(&console.host()),
                "{}",
                reply.text
            );
            let [request] = &console.received()[..] else {
                panic!("{:?}", received(&waf))
            };
            assert_eq!(request.headers["x-slce-api-token"], console.token("admin"));
        }
        assert_eq!(received(&waf).len(), 2);
    });
}

#[test]
fn a_runaway_costs_one_call_and_reads_no_token_file() {
    let mut waf = waf(&[]);
    waf.program = waf.program.env(&[("SALLYPORT_COMPUTE_SECONDS", "1")]);
    let server = waf.http(&[]);
    for mut client in [waf.stdio(Era::Legacy), server.client(Era::Modern, "")] {
        for attempt in [
            "loop",
            "allocate",
            "recurse",
            "file",
            "environment",
            "forge",
        ] {
            let reply = client.call(TOOLS[0], json!({"do": attempt, "instance_id": "a"}));
            assert!(
                !reply
                    .fails_with("The sandbox stopped this call")
                    .text
                    .contains(CANARY)
            );
            assert!(
                client
                    .call(TOOLS[0], on("a", "GET open/events"))
                    .ok()
                    .contains("status: 200"),
                "{attempt}"
            );
        }
    }
}

#[test]
fn a_search_reaches_only_its_routes_on_the_instances_that_the_call_lists() {
    let waf = waf(&["search_logs", "check_sites", TOOLS[0]]);
    let mut client = waf.stdio(Era::Modern);
    let listing = |ids: Value, instance: &str, route: &str| {
        order(
            &format!("GET {route}"),
            json!({"service": "safeline", "instance_ids": ids, "instance_id": "b", "instance": instance}),
        )
    };
    for (tool, own) in [
        ("search_logs", "open/records/acl"),
        ("check_sites", "open/cert"),
    ] {
        let forbidden = FORBIDDEN
            .split(' ')
            .chain(["open/records/auth_defense"])
            .map(|route| listing(json!(["a", "b"]), "b", route));
        for attempt in forbidden.chain([
            listing(json!(["a"]), "b", own),
            listing(json!([]), "a", own),
        ]) {
            assert!(
                client
                    .call(tool, attempt.clone())
                    .ok()
                    .contains("Refused by rule"),
                "{attempt}"
            );
        }
    }
    // For this tool, only `instance_id` names one.
    client
        .call(TOOLS[0], listing(json!(["a"]), "a", "open/events"))
        .ok();
    assert_eq!(received(&waf), [""; 0]);

    client
        .call(
            "search_logs",
            listing(json!(["a", "b"]), "b", "open/records/acl"),
        )
        .ok();
    assert!(waf.a.received().is_empty());
    assert_eq!(
        waf.b.received()[0].headers["x-slce-api-token"],
        waf.b.token("admin")
    );
}
