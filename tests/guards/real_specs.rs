//! Every operation of a real appliance's OpenAPI files. These tests are skipped where the files are missing.

use std::{collections::BTreeSet, fs};

use sallyport_policy::{Effects, MASK};
use sallyport_product_safeguard::{Row, table};
use sallyport_test_support::{CANARY, Client, Era, Reply, Value, Vault, json, shared_data};

use crate::RETRIEVE;

fn name(route: &Row) -> String {
    format!(
        "{} {} {}",
        route.service,
        route.method.as_str(),
        route.template
    )
}

/// The reference list's operations of these classes, each with where its secret sits.
fn listed(classes: &[&str]) -> Option<Vec<(&'static Row, String)>> {
    let text = fs::read_to_string(shared_data("secret-operations.tsv")?).unwrap();
    let rows = text
        .lines()
        .map(|line| line.split('\t').collect::<Vec<_>>())
        .filter(|row| classes.contains(&row[4]));
    let find = |wanted: String| {
        table()
            .iter()
            .find(|route| name(route) == wanted)
            .expect(&wanted)
    };
    Some(
        rows.map(|row| (find(row[..3].join(" ")), row[3].to_owned()))
            .collect(),
    )
}

fn path(route: &Row) -> String {
    let fill = |part| match part {
        "{operation}" => "Add",
        _ if part.starts_with('{') => "1",
        _ => part,
    };
    format!(
        "/v4/{}",
        route.segments().map(fill).collect::<Vec<_>>().join("/")
    )
}

fn execute(client: &mut Client, route: &Row, mut more: Value) -> Reply {
    more["service"] = route.service.into();
    client.execute(route.method.as_str(), &path(route), more)
}

/// It answers every operation with every property filled, and a canary in each secret one.
fn sampling_vault() -> Option<Vault> {
    Vault::with_real_specs()
        .inspect(|vault| vault.configure(|behaviour| behaviour.schema_only = true))
}

#[test]
fn the_route_table_has_exactly_the_real_operations() {
    let Some(folder) = shared_data("safeguard-openapi") else {
        return;
    };
    let mut real = BTreeSet::new();
    for service in ["Core", "Appliance", "Notification"] {
        let spec: Value =
            serde_json::from_slice(&fs::read(folder.join(format!("{service}.json"))).unwrap())
                .unwrap();
        for (template, methods) in spec["paths"].as_object().unwrap() {
            let methods = methods.as_object().unwrap().keys();
            real.extend(
                methods.map(|method| format!("{service} {} {template}", method.to_uppercase())),
            );
        }
    }
    let ours: BTreeSet<_> = table().iter().map(name).collect();
    assert_eq!(
        ours.symmetric_difference(&real).collect::<Vec<_>>(),
        [""; 0]
    );
    assert_eq!(table().len(), real.len());
}

#[test]
fn the_route_table_marks_every_listed_secret() {
    let (Some(always), Some(fields)) = (listed(&["always"]), listed(&["field"])) else {
        return;
    };
    let revealing: BTreeSet<_> = table()
        .iter()
        .filter(|route| route.effects.contains(Effects::REVEALS))
        .map(name)
        .collect();
    assert_eq!(
        revealing,
        always.iter().map(|(route, _)| name(route)).collect()
    );
    for (route, _) in fields {
        assert!(
            route.effects.contains(Effects::HOLDS_SECRET),
            "{}",
            name(route)
        );
    }
}

#[test]
fn execute_sends_no_secret_operation_and_each_next_call_works() {
    let (Some(vault), Some(always)) = (sampling_vault(), listed(&["always"])) else {
        return;
    };
    assert_eq!(always.len(), 37);
    vault.on_every_transport(&[crate::INLINE, crate::UNCONFIRMED], |mut client, _, _| {
        for (route, _) in &always {
            vault.clear();
            let (reply, line) = (
                execute(&mut client, route, json!({})),
                format!("{} {}", route.method.as_str(), path(route)),
            );
            assert!(
                vault
                    .received()
                    .iter()
                    .all(|sent| !sent.path.ends_with(&path(route))),
                "{line}"
            );
            if route.has("never") {
                reply.fails_with("rule `never`");
                continue;
            }
            let next = &reply.json()["data"]["next_call"];
            assert_eq!(next["tool"], RETRIEVE, "{line}");
            let retrieved = client.call(RETRIEVE, next["arguments"].clone());
            let mut sent = vault.routes();
            sent.retain(|route| route != "GET /v4/Me");
            assert_eq!(sent, [line.as_str()], "{}", retrieved.text);
            let [model, person] = &retrieved.result["content"].as_array().unwrap()[..] else {
                panic!("{line}: {}", retrieved.text)
            };
            assert!(!model.to_string().contains(CANARY), "{line}");
            assert_eq!(person["annotations"]["audience"], json!(["user"]), "{line}");
            assert!(
                person.to_string().contains(CANARY) || person["resource"]["blob"].is_string(),
                "{line}: {person}"
            );
        }
    });
}

#[test]
fn no_operation_leaks_a_canary() {
    let (Some(vault), Some(holders)) = (sampling_vault(), listed(&["field", "write-only"])) else {
        return;
    };
    let holders: BTreeSet<_> = holders.iter().map(|(route, _)| name(route)).collect();
    let variables = [crate::INLINE, crate::UNCONFIRMED];
    let server = vault.http(&variables);
    let mut clients = [
        vault.stdio(Era::Legacy, &variables),
        server.client(Era::Modern, &vault.token("admin")),
    ];
    let mut faults = Vec::new();
    for client in &mut clients {
        for route in table()
            .iter()
            .filter(|route| !route.effects.contains(Effects::REVEALS) && !route.has("upload"))
        {
            vault.clear();
            // jq sees the whole reply, before the size cap cuts it.
            let sieve = format!(
                "tojson | [contains({}), contains({})]",
                json!(CANARY),
                json!(MASK)
            );
            let reply = execute(client, route, json!({"jq": sieve, "waitSeconds": 0}));
            let was_sent = vault
                .received()
                .iter()
                .any(|sent| sent.path.ends_with(&path(route)));
            let data = if reply.is_error {
                Value::Null
            } else {
                reply.json()["data"].take()
            };
            let fault = if reply.text.contains(CANARY) || data[0] == true {
                "leaks"
            } else if reply.is_error || !was_sent {
                "was not answered, which proves nothing"
            } else if holders.contains(&name(route)) && data[1] != true {
                "had nothing to mask"
            } else {
                continue;
            };
            faults.push(format!("{} {fault}: {:.200}", name(route), reply.text));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn no_listed_secret_field_can_be_filtered_or_sorted_on() {
    let (Some(vault), Some(holders)) = (sampling_vault(), listed(&["field", "write-only"])) else {
        return;
    };
    let mut client = vault.client();
    let mut faults = Vec::new();
    for (route, places) in holders
        .iter()
        .filter(|(route, places)| name(route).contains(" GET ") && places.starts_with("[]"))
    {
        for field in places
            .replace("[]", "")
            .split(',')
            .map(|place| place.trim_start_matches('.'))
        {
            for query in [
                format!("filter={field} sw 'c'"),
                format!("orderby={}", field.to_lowercase()),
            ] {
                vault.clear();
                if !execute(&mut client, route, json!({"query": query})).is_error
                    || !vault.routes().is_empty()
                {
                    faults.push(format!("{}?{query}", name(route)));
                }
            }
        }
    }
    assert_eq!(faults, [""; 0]);
}

#[test]
fn read_only_sends_no_change_and_no_secret_operation() {
    let Some(vault) = sampling_vault() else {
        return;
    };
    let mut client = vault.stdio(Era::Modern, &[("SALLYPORT_ACCESS", "read-only")]);
    for route in table() {
        vault.clear();
        let reply = execute(&mut client, route, json!({"jq": "null"}));
        let was_sent =
            vault
                .routes()
                .contains(&format!("{} {}", route.method.as_str(), path(route)));
        let only_reads = route.effects.contains(Effects::READ)
            && !route.effects.contains(Effects::REVEALS)
            && !route.has("upload")
            && !route.effects.contains(Effects::SIGNS_OUT);
        assert!(
            only_reads || (reply.is_error && vault.routes().is_empty()),
            "{}",
            name(route)
        );
        assert!(
            !was_sent || matches!(route.method.as_str(), "GET" | "POST"),
            "{}",
            name(route)
        );
        assert_eq!(
            reply.text.contains("Refused by rule"),
            !only_reads,
            "{}: {}",
            name(route),
            reply.text
        );
    }
}

#[test]
fn the_route_table_knows_which_placeholders_take_text() {
    let Some(folder) = shared_data("safeguard-openapi") else {
        return;
    };
    for service in ["Core", "Appliance", "Notification"] {
        let spec: Value =
            serde_json::from_slice(&fs::read(folder.join(format!("{service}.json"))).unwrap())
                .unwrap();
        for route in table().iter().filter(|route| route.service == service) {
            let operation = &spec["paths"][route.template][route.method.as_str().to_lowercase()];
            let parameters = operation["parameters"].as_array().into_iter().flatten();
            let numbers =
                parameters.filter(|one| one["in"] == "path" && one["schema"]["type"] == "integer");
            let ours = route
                .operation()
                .segments
                .iter()
                .filter(|segment| matches!(segment, sallyport_policy::Segment::Number))
                .count();
            assert_eq!(ours, numbers.count(), "{}", name(route));
        }
    }
}
