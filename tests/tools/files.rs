//! Spreadsheets, saved reports and uploads, all within one folder.

use std::fs;

use sallyport_test_support::{
    CANARY, Client, Era, Fault, FaultKind, Reply, UNCONFIRMED, Value, Vault, is_private, json,
};

use crate::{assert_has, connected, start};

fn with_folder(vault: Vault) -> (Vault, Client) {
    let folder = vault.program.path("files");
    fs::create_dir(&folder).unwrap();
    connected(vault, &[("SALLYPORT_FILES_DIR", &folder), UNCONFIRMED])
}

fn onboard(client: &mut Client, file: &str) -> Reply {
    let body = r#"{"Name":"{Name}","NetworkAddress":"{Address}","PlatformId":"{Platform}","AssetPartitionId":-1}"#;
    client.call("Safeguard_Apply", json!({"steps": [{"each": format!("file:{file}"), "method": "POST", "path": "/v4/Assets", "body": body}]}))
}

fn save(client: &mut Client, path: &str, name: &str) -> Reply {
    client.execute("GET", path, json!({"saveAs": name}))
}

#[test]
fn a_spreadsheet_as_people_save_it_gives_the_same_rows() {
    let (vault, mut client) = with_folder(Vault::start());
    let assets = vault.rows("Assets");
    let clean = "Name,Address,Platform\nzoë,192.0.2.1,1\n007,192.0.2.2,2\n";
    let utf16: Vec<u8> = format!("\u{feff}{}", clean.replace(',', "\t"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for (name, content) in [
        ("clean.csv", clean.into()),
        ("excel.CSV", format!("\u{feff}sep=;\r\n{};;\r\n", clean.replace(',', ";").replace('\n', "\r\n")).into()),
        ("unicode.txt", utf16),
("pasted.csv", "Name,Address,Platform\nzoe\u{308},192.0.2.1,1.0\n007,192.0.2.2,2.00E+00".into()),
        ("typed.csv", "name, ADDRESS ,platform,\n\n\"zoë\", 192.0.2.1 ,1,\n=\"007\",192.0.2.2,2,".into()),
        ("rows.json", r#"[{"Name":"zoë","Address":"192.0.2.1","Platform":1},{"Name":"007","Address":"192.0.2.2","Platform":2}]"#.into()),
    ] {
        vault.seed("Assets", assets.clone());
        vault.program.write(&format!("files/{name}"), content);
        onboard(&mut client, name).ok();
        let made: Value = vault.rows("Assets")[8..].iter().map(|row| json!([row["Name"], row["NetworkAddress"], row["PlatformId"]])).collect();
        assert_eq!(made, json!([["zoë", "192.0.2.1", 1], ["007", "192.0.2.2", 2]]), "{name}");
    }
}

#[test]
fn a_faulty_spreadsheet_names_its_line_and_changes_nothing() {
    let (vault, mut client) = with_folder(Vault::start());
    for (content, cause) in [
        (&b"Name,Address,Platform\na,b,1\nc,d\n"[..], "line 3"),
        (b"Name,Address,Platform\n\"a,b,1\nc,d,1\n", "never closed"),
        (b"Name,Address,Platform\nzo\xeb,b,1\n", "UTF-8"),
        (b"Name,Adress,Platform\na,b,1\n", "no {Address}"),
        (b"Name,Address,Platform\na,b,1\nc,d,Ubuntu\n", "Row 2"),
        (
            b"Name,Address,Platform\na,b,1\nTotal,,1\n",
            "line 3 looks like a row of totals",
        ),
        (b"PK\x03\x04", "workbook"),
    ] {
        vault.program.write("files/servers.csv", content);
        onboard(&mut client, "servers.csv").fails_with(cause);
    }
    assert_eq!(vault.writes(), [""; 0]);
}

#[test]
fn a_saved_report_is_whole_masked_and_private() {
    let (vault, mut client) = with_folder(Vault::start());
    let account = |id| json!({"Id": id, "Name": format!("=app-{id}"), "Password": CANARY});
    vault.seed("AssetAccounts", (1..=2500).map(account).collect());
    for name in ["all.csv", "all.json"] {
        let saved = save(&mut client, "/v4/AssetAccounts", name);
        let data = &saved.json()["data"];
        assert!(
            data["rows"] == 2500 && data["firstRows"][0]["Id"] == 1 && saved.text.len() < 2500,
            "{}",
            saved.text
        );
        let path = data["path"].as_str().unwrap();
        let text = fs::read_to_string(path).unwrap();
        assert!(text.contains("=app-2500") && !text.contains(CANARY));
        assert!(is_private(path));
    }
    let table = fs::read_to_string(vault.program.path("files/all.csv")).unwrap();
    assert!(
        table.lines().count() == 2501 && !table.contains(",=app"),
        "{}",
        &table[..200]
    );
}

#[test]
fn a_report_that_was_not_read_whole_is_not_saved() {
    let (vault, mut client) = with_folder(Vault::start());
    vault.inject(Fault::on("/v4/Users", 100, FaultKind::CutShort));
    assert!(save(&mut client, "/v4/Users", "users.csv").is_error);
    assert_eq!(
        fs::read_dir(vault.program.path("files")).unwrap().count(),
        0
    );
}

#[cfg(unix)]
#[test]
fn no_name_or_link_leads_out_of_the_folder_and_nothing_is_overwritten() {
    use std::os::unix::fs::symlink;

    let (vault, mut client) = with_folder(Vault::start());
    let content = "Name,Address,Platform\na,b,1\n";
    let outside = vault.program.write("outside.csv", content);
    symlink(&outside, vault.program.path("files/soft.csv")).unwrap();
    symlink(
        vault.program.path("absent.csv"),
        vault.program.path("files/dangling.csv"),
    )
    .unwrap();
    fs::hard_link(&outside, vault.program.path("files/hard.csv")).unwrap();
    for name in [
        "../outside.csv",
        "..\\outside.csv",
        &outside,
        "soft.csv",
        "hard.csv",
        "dangling.csv",
    ] {
        assert!(onboard(&mut client, name).is_error, "{name}");
        assert!(save(&mut client, "/v4/Users", name).is_error, "{name}");
    }
    assert_eq!(vault.routes(), [""; 0]);
    assert_eq!(fs::read_to_string(outside).unwrap(), content);
}

#[test]
fn with_no_folder_the_error_says_how_to_set_one() {
    let (vault, mut client) = start();
    save(&mut client, "/v4/Users", "users.csv").fails_with("SALLYPORT_FILES_DIR");
    onboard(&mut client, "servers.csv").fails_with("SALLYPORT_FILES_DIR");
    let http = vault
        .program
        .args(&["--http", "--urls", "http://127.0.0.1:0"])
        .env(&[("SALLYPORT_FILES_DIR", ".")])
        .run("");
    assert!(
        http.code != Some(0) && http.stderr.contains("SALLYPORT_FILES_DIR"),
        "{}",
        http.stderr
    );
}

#[test]
fn an_upload_arrives_whole_and_never_passes_the_model() {
    let Some((vault, mut client)) = Vault::with_real_specs().map(with_folder) else {
        return;
    };
    vault.program.write("files/key.bin", "file-content");
    for (method, path, expected) in [
        ("PUT", "/v4/AssetAccounts/1/SecureFile", "file-content"),
        ("POST", "/v4/Licenses/Raw", "file-content"),
        (
            "POST",
            "/v4/Licenses",
            r#"{"Base64Data":"ZmlsZS1jb250ZW50"}"#,
        ),
        ("PUT", "/v4/Platforms/1/Script", r#""ZmlsZS1jb250ZW50""#),
    ] {
        vault.clear();
        let reply = client.execute(method, path, json!({"bodyFile": "key.bin"}));
        let sent = vault
            .requests()
            .into_iter()
            .find(|request| request.method == method)
            .expect(&reply.text);
        assert_eq!(sent.body, expected, "{path}");
        assert!(
            !reply.text.contains("file-content") && !reply.text.contains("ZmlsZS1jb250ZW50"),
            "{}",
            reply.text
        );
    }
    vault.clear();
    assert!(
        client
            .execute("POST", "/v4/Users", json!({"bodyFile": "key.bin"}))
            .is_error
    );
    assert_eq!(vault.writes(), [""; 0]);
}

#[test]
fn a_join_is_one_call() {
    let vault = Vault::start();
    let arguments = json!({
        "with": ["assets=/v4/Assets?fields=Id,Name"],
        "query": "fields=Id,Asset.Id",
        "jq": "[.[].Asset.Id] as $used | [$assets[] | select(.Id as $id | $used | index($id)) | .Name]",
    });
    assert_has(
        vault
            .stdio(Era::Legacy, &[])
            .execute("GET", "/v4/AssetAccounts", arguments)
            .ok(),
        &["web-01", "db-01"],
    );
}
