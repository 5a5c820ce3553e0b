//! A write answers with the id, the name and what changed, unless `fields` asks for more.

use sallyport_test_support::json;

use crate::start;

#[test]
fn an_edit_answers_briefly_unless_more_is_asked_for() {
    let (_vault, mut client) = start();
    let mut edit = |text: &str, query: &str| {
        client
            .execute(
                "PATCH",
                "/v4/Users/4",
                json!({"body": {"Description": text}, "query": query}),
            )
            .json()
    };
    let brief = edit("a", "");
    assert_eq!(brief["data"], json!({"Id": 4, "Name": "helpdesk"}));
    assert_eq!(brief["meta"]["changes"][0]["new"], "a");
    assert_eq!(
        edit("b", "fields=Locked")["data"],
        json!({"Id": 4, "Name": "helpdesk", "Locked": false})
    );
    assert!(edit("c", "fields=*")["data"]["AdminRoles"].is_array());
}

#[test]
fn adding_to_a_long_list_does_not_repeat_it() {
    let (vault, mut client) = start();
    let mut roles = vault.rows("Roles");
    roles[0]["Members"] = (100..600)
        .map(|id| json!({"Id": id, "Name": format!("user-{id}")}))
        .collect();
    vault.seed("Roles", roles);
    let added = client.execute(
        "POST",
        "/v4/Roles/1/Members/Add",
        json!({"body": [{"Id": 5}]}),
    );
    assert_eq!(
        added.json()["data"],
        json!({"Added": [{"Id": 5, "Name": "dba"}], "Total": 501})
    );
}
