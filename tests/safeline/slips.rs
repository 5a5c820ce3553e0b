//! Small slips of clients and operators: each is put right, or its cause is named.

use sallyport_test_support::{Era, Waf, json};

use crate::{JSON, answer_next, edit, events, refuses};

#[test]
fn fillers_that_clients_add_count_as_absent() {
    let waf = Waf::start("");
    let mut client = waf.stdio(Era::Modern);
    events(
        &mut client,
        json!({"ip": "null", "page_size": 5.0, "toolCallId": "call_1"}),
    )
    .ok();
    let query = waf.a.received().pop().unwrap().query;
    assert!(
        query.contains("page_size=5") && !query.contains("ip=") && !query.contains("5.0"),
        "{query}"
    );
    events(&mut client, json!({"page_size": 2.5})).fails_with("page_size");
    events(&mut client, json!({"toolCall": "call_1"})).fails_with("toolCall");
    assert_eq!(waf.a.received().len(), 1);
}

#[test]
fn a_client_that_lists_resources_or_prompts_gets_a_list() {
    Waf::start("").on_every_transport(|mut client, _, _| {
        for (method, key) in [
            ("resources/list", "resources"),
            ("resources/templates/list", "resourceTemplates"),
            ("prompts/list", "prompts"),
        ] {
            let reply = client.request(method, json!({}));
            assert!(reply["result"][key].is_array(), "{reply}");
        }
    });
}

#[test]
fn a_replaced_token_file_is_read_after_a_rejection() {
    let waf = Waf::start("");
    waf.program.write("a.token", "withdrawn");
    let mut client = waf.stdio(Era::Modern);
    events(&mut client, json!({})).fails_with("token");
    assert_eq!(
        waf.a.received().len(),
        1,
        "the same token is not tried again"
    );
    waf.program.write("a.token", waf.a.token("admin"));
    events(&mut client, json!({})).ok();
    assert_eq!(waf.a.received().len(), 3);

    // Some consoles reject a token with HTTP 200.
    waf.program.write("a.token", "newest");
    answer_next(
        &waf.a,
        200,
        &[JSON],
        json!({"err": "login-required", "msg": "Login required"}),
    );
    events(&mut client, json!({}));
    assert_eq!(
        waf.a.received().pop().unwrap().headers["x-slce-api-token"],
        "newest"
    );
}

#[test]
fn a_slip_in_the_files_is_named() {
    let waf = Waf::start("");
    let (program, url) = (
        waf.program.args(&["--stdio"]),
        format!("https://{}", waf.a.host()),
    );
    for (from, to, cause) in [
        (url.as_str(), format!("{url}/api/"), "ends in /api"),
        ("id: a", "id: “a”".into(), "curly quotes"),
    ] {
        edit(&waf, &[(from, &to)]);
        let log = program.run("").stderr;
        assert!(log.contains(cause), "{log}");
    }
    for (to, cause) in [
        ("~/a.token", "starts with ~"),
        ("“a.token”", "curly quotes"),
    ] {
        edit(&waf, &[("a.token", to)]);
        refuses(&program, cause);
    }
    edit(&waf, &[]);
    program.write("a.token", format!("TOKEN={}", waf.a.token("admin")));
    refuses(&program, "NAME=value");
    assert!(waf.a.received().is_empty());
}
