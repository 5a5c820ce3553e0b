//! `Safeguard_Reference`, and the same texts as MCP resources and prompts.

use sallyport_test_support::{Client, Vault, json};

use crate::{assert_has, list, start, start_with_real_specs};

/// The name and Markdown of each resource, then of each prompt.
pub fn documents(client: &mut Client) -> Vec<(String, String)> {
    let mut documents = Vec::new();
    for (kind, verb, key, text) in [
        ("resources", "read", "uri", "/contents/0/text"),
        ("prompts", "get", "name", "/messages/0/content/text"),
    ] {
        for entry in list(&client.request(&format!("{kind}/list"), json!({}))["result"][kind]) {
            assert!(
                entry["description"]
                    .as_str()
                    .is_some_and(|text| text.len() > 20),
                "{entry}"
            );
            let reply = client.request(&format!("{kind}/{verb}"), json!({key: entry[key]}));
            let text = reply["result"].pointer(text).unwrap().as_str().unwrap();
            documents.push((entry[key].as_str().unwrap().to_owned(), text.to_owned()));
        }
    }
    documents
}

#[test]
fn four_resources_and_29_prompts_are_the_reference_texts_on_every_transport() {
    Vault::start().on_every_transport(&[], |mut client, _, _| {
        let documents = documents(&mut client);
        let (resources, prompts) = documents.split_at(4);
        for ((uri, text), topic) in resources.iter().zip([
            "api-overview",
            "query-syntax",
            "common-patterns",
            "terminology",
        ]) {
            assert_eq!(*uri, format!("safeguard://{topic}"));
            assert_eq!(
                client
                    .call(
                        "Safeguard_Reference",
                        json!({"topic": topic, "search": "*"})
                    )
                    .ok(),
                text
            );
        }
        assert_eq!(prompts.len(), 31);
        for (id, text) in prompts {
            assert_eq!(
                client
                    .call(
                        "Safeguard_Reference",
                        json!({"topic": "workflows", "id": id})
                    )
                    .ok(),
                text
            );
            assert_has(text, &["\n## Steps\n1. ", "\n## Warnings\n- "]);
        }
        assert!(
            client.request("resources/read", json!({"uri": "safeguard://nothing"}))["error"]
                .is_object()
        );
        assert!(client.request("prompts/get", json!({"name": "nothing"}))["error"].is_object());
    });
}

#[test]
fn every_topic_answers_under_each_of_its_names() {
    let (vault, mut client) = start();
    for (topics, expected) in [
        (&["", "nonsense"][..], "Pass one of these as `topic`"),
        (
            &["query-syntax", "QUERY", "filter"],
            "\n## Filter operators\n## ",
        ),
        (
            &["workflows", "workflow", "recipes"],
            "| user-audit | Audit a user | ",
        ),
        (&["enum", "enums"], "AccessRequestType"),
        (&["terminology", "terms"], "\n## Entitlements"),
        (&["overview", "api-overview"], "\n## Core endpoints"),
        (&["common-patterns", "patterns"], "\n## Lookup by name"),
    ] {
        for topic in topics {
            assert_has(
                client
                    .call("Safeguard_Reference", json!({"topic": topic}))
                    .ok(),
                &[expected],
            );
        }
    }
    assert!(vault.requests().is_empty());
}

#[test]
fn arguments_narrow_a_topic() {
    let Some((_vault, mut client)) = start_with_real_specs() else {
        return;
    };
    for (arguments, has, lacks) in [
        (
            json!({"topic": "query", "search": "icontains, iew"}),
            "| Text, ignoring case |",
            "## Counting",
        ),
        (
            json!({"topic": "query", "search": "zebra"}),
            "## Counting",
            "meta.count",
        ),
        (
            json!({"topic": "query", "path": "/v4/Users/7"}),
            "LastLoginDate",
            "LogTime",
        ),
        (
            json!({"topic": "query", "path": "/v4/AuditLog/Logins"}),
            "unless you send startDate",
            "LastLoginDate",
        ),
        (
            json!({"topic": "query", "path": "/service/core/v4/Users"}),
            "Use /v4/Users",
            "Fields of",
        ),
        (
            json!({"topic": "recipes", "search": "ldap"}),
            "| directory-integration |",
            "| user-audit |",
        ),
        (
            json!({"topic": "recipes", "id": "backup"}),
            "| backup-restore |",
            "## Steps",
        ),
        (
            json!({"topic": "enum", "name": "accessrequeststate"}),
            "24 in total",
            "more",
        ),
        (
            json!({"topic": "enum", "name": "EventName", "pattern": "userauth", "limit": "1"}),
            "more: raise `limit`",
            "Asset",
        ),
        (
            json!({"topic": "enum", "name": "AccessRequestStatus"}),
            "Did you mean",
            "in total",
        ),
    ] {
        let reply = client.call("Safeguard_Reference", arguments);
        assert!(
            reply.ok().contains(has) && !reply.text.contains(lacks),
            "{has}: {}",
            reply.text
        );
    }
}
