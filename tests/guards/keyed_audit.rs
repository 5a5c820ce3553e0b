//! With a seal key, whoever can write the audit file cannot rewrite it unnoticed.

use std::fs;

use sallyport_gate::Seal;
use sallyport_test_support::{Era, Finished, Vault};
use sha2::{Digest, Sha256};

fn read_once(vault: &Vault, key_file: &str) {
    let mut client = vault.stdio(
        Era::Modern,
        &[
            ("SALLYPORT_AUDIT_FILE", "audit"),
            ("SALLYPORT_SEAL_KEY_FILE", key_file),
        ],
    );
    client.get("/v4/Me", "").ok();
    client.close();
}

fn verify(vault: &Vault, file: &str, key_file: &str) -> Finished {
    let (file, key_file) = (vault.program.path(file), vault.program.path(key_file));
    sallyport_test_support::Program::default()
        .args(&["audit", "verify", &file, "--seal-key-file", &key_file])
        .run("")
}

/// Changes each line, and mends the chain as anyone could.
fn rewritten(
    text: &str,
    change: impl Fn(&mut serde_json::Map<String, serde_json::Value>),
) -> String {
    let mut previous = String::new();
    text.lines()
        .map(|line| {
            let mut members: serde_json::Map<_, _> = serde_json::from_str(line).unwrap();
            change(&mut members);
            members.shift_remove("hash");
            members["previous"] = hex::encode(Sha256::digest(&previous)).into();
            let object = serde_json::to_string(&members).unwrap();
            let hashed = object.strip_suffix('}').unwrap();
            previous = format!(
                "{hashed},\"hash\":\"{}\"}}",
                hex::encode(Sha256::digest(hashed))
            );
            format!("{previous}\n")
        })
        .collect()
}

#[test]
fn a_file_without_a_key_grows_with_one_and_a_rewrite_shows() {
    let vault = Vault::start();
    let (old, new) = (Seal::generate_key(), Seal::generate_key());
    vault.program.write("old.key", &old);
    vault.program.write("both.key", format!("{new}\n{old}"));
    read_once(&vault, "");
    let unkeyed = fs::read_to_string(vault.program.path("audit"))
        .unwrap()
        .lines()
        .count();
    read_once(&vault, "old.key");
    read_once(&vault, "both.key");
    let intact = verify(&vault, "audit", "both.key");
    assert!(
        intact
            .stdout
            .contains(&format!("The first {unkeyed} were written without a key")),
        "{}",
        intact.stderr
    );
    assert!(
        verify(&vault, "audit", "old.key")
            .stderr
            .contains("a key that the key file lacks")
    );

    let text = fs::read_to_string(vault.program.path("audit")).unwrap();
    assert_eq!(rewritten(&text, |_| ()), text);
    for (forgery, fault) in [
        (
            rewritten(&text, |line| line["caller"] = "someone else".into()),
            "was rewritten",
        ),
        (
            rewritten(text.split_once('\n').unwrap().1, |_| ()),
            "was rewritten",
        ),
        (
            rewritten(&text, |line| _ = line.shift_remove("seal")),
            "no line is keyed",
        ),
        (
            rewritten(&format!("{text}{}", text.lines().next().unwrap()), |_| ()),
            "is not keyed",
        ),
    ] {
        vault.program.write("forged", forgery);
        let ended = verify(&vault, "forged", "both.key");
        assert!(
            ended.code == Some(1) && ended.stderr.contains(fault),
            "{fault}: {}",
            ended.stderr
        );
    }
}
