//! `Safeguard_Schema` on the real specs.

use sallyport_test_support::{Era, json};

use crate::{CAP, assert_has, json_after, spec::Specs, start, start_with_real_specs};

#[test]
fn every_operation_is_described_briefly_with_an_example_that_validates() {
    let (Some(specs), Some((_vault, mut client))) = (Specs::load(), start_with_real_specs()) else {
        return;
    };
    let (mut sizes, mut faults, mut examples) = (Vec::new(), Vec::new(), 0);
    for operation in specs.operations() {
        let arguments = json!({"path": operation.template, "method": operation.method(), "service": operation.service});
        let reply = client.call("Safeguard_Schema", arguments);
        assert_has(
            reply.ok(),
            &[&format!(
                "Endpoint: {} ({})",
                operation.label(),
                operation.service
            )],
        );
        sizes.push(reply.text.len());
        if let Some(schema) = operation.body() {
            examples += 1;
            faults.extend(operation.violations(
                &operation.label(),
                schema,
                &json_after(&reply.text, "  Example: "),
                false,
            ));
        }
    }
    sizes.sort_unstable();
    let (most, usual) = (sizes[sizes.len() - 1], sizes[sizes.len() * 95 / 100]);
    println!("Schema: {examples} examples; 95% within {usual} bytes, all within {most}");
    assert!(faults.is_empty(), "{faults:#?}");
    assert!(usual < 6000 && most <= CAP && examples > 300);
}

#[test]
fn the_largest_schemas_keep_within_the_cap_at_any_depth() {
    let Some((vault, client)) = start_with_real_specs() else {
        return;
    };
    for (mut client, cap) in [
        (client, CAP),
        (
            vault.stdio(Era::Modern, &[("Safeguard__MaxResponseChars", "4000")]),
            4000,
        ),
    ] {
        for path in [
            "/v4/Assets",
            "/v4/AccessPolicies",
            "/v4/IdentityProviders",
            "/v4/Assets/BatchCreate",
        ] {
            for depth in [-1, 2, 3, 99] {
                let reply = client.call("Safeguard_Schema", json!({"path": path, "depth": depth}));
                assert!(
                    reply.ok().len() <= cap,
                    "{path} at {depth}: {}",
                    reply.text.len()
                );
                assert!(
                    path != "/v4/Assets" || reply.text.contains("Shortened") || cap > 4000,
                    "{}",
                    reply.text
                );
            }
        }
    }
}

#[test]
fn a_description_gives_what_is_really_needed() {
    let Some((_vault, mut client)) = start_with_real_specs() else {
        return;
    };
    for (method, path, expected) in [
        (
            "",
            "/v4/AssetAccounts",
            &[
                "REQUEST BODY:",
                "Required:\n    Asset (",
                r#""Asset":{"#,
                "AGENT HINTS:",
                "AssetAdmin",
            ][..],
        ),
        (
            "post",
            "Users",
            &[
                r#""PrimaryAuthenticationProvider":{"Id":-1"#,
                "RESPONSE BODY (POST):",
            ],
        ),
        (
            "PUT",
            "/v4/Users/5",
            &["Endpoint: PUT /v4/Users/{id} (Core)", "Optional:"],
        ),
        (
            "PATCH",
            "/v3/users/5",
            &[
                "Endpoint: PUT /v4/Users/{id}",
                "send only the properties to change",
            ],
        ),
        (
            "",
            "/v4/AccessRequests",
            &["enum<AccessRequestType>", "Allowed: Password, "],
        ),
        (
            "",
            "/v4/AccessRequests/1-2/Approve",
            &["Type: string", "A bare JSON value"],
        ),
        ("", "/v4/Roles/5/Members/Add", &["array<", "Add|Remove"]),
        (
            "GET",
            "/v4/AuditLog/Logins",
            &["topic=enum name=EventName", "UserProperties.UserName"],
        ),
        ("GET", "/v4/Roles", &["Members.Count"]),
        ("GET", "/v4/Settings", &["pass service=Appliance"]),
        (
            "",
            "/v4/AccessRequests/1/CheckOutPassword",
            &["kind=access-request-password"],
        ),
        (
            "DELETE",
            "/v4/Users",
            &["No schema is available", "POST   Core"],
        ),
        ("", "/v4/Usres", &["No schema is available", "/v4/Users"]),
    ] {
        assert_has(
            client
                .call("Safeguard_Schema", json!({"method": method, "path": path}))
                .ok(),
            expected,
        );
    }
}

#[test]
fn a_bad_argument_is_an_error_that_names_it() {
    let (_vault, mut client) = start();
    for (arguments, named) in [
        (json!({"path": " "}), "`path`"),
        (json!({"path": "/service/core/v4/Users"}), "Use /v4/Users"),
        (json!({"path": "/v4/Users", "method": "FETCH"}), "`method`"),
        (json!({"path": "/v4/Users", "depth": "2.5"}), "`depth`"),
    ] {
        client.call("Safeguard_Schema", arguments).fails_with(named);
    }
}
