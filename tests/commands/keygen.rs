//! `keygen`, and its key file as shells and editors save it.

use sallyport_test_support::{Program, Vault, chmod, is_private};

use crate::{Outcome, utf16};

fn key() -> String {
    Program::default()
        .args(&["keygen"])
        .run("")
        .ok()
        .strip_suffix('\n')
        .unwrap()
        .to_owned()
}

#[test]
fn each_key_is_new_and_is_read_however_its_file_was_saved() {
    let (vault, new, old) = (Vault::start(), key(), key());
    assert_ne!(new, old);
    for saved in [
        format!("{new}\n").into(),
        format!("\u{feff}{new} \r\n\r\n# Retired in May\r\n{old}").into(),
        utf16(&format!("{new}\r\n")),
    ] {
        vault.program.write("keys", saved);
        vault
            .program
            .args(&["--seal-key-file", "keys"])
            .run("")
            .ok();
    }
}

#[test]
fn a_bad_key_file_stops_the_start_and_is_not_quoted() {
    let (vault, key) = (Vault::start(), key());
    for (saved, cause) in [
        (format!("{key}\n{}\n", &key[..40]), "line 2 is not a key"),
        ("\n".into(), "holds no key"),
    ] {
        vault.program.write("keys", saved);
        let ended = vault.program.args(&["--seal-key-file", "keys"]).run("");
        assert!(
            !ended
                .fails(2, cause)
                .fails(2, "keys")
                .stderr
                .contains(&key[..20])
        );
    }
}

#[test]
fn output_makes_a_private_file_and_a_public_one_is_refused() {
    use std::fs;
    let vault = Vault::start();
    let path = vault.program.path("seal.key");
    let keygen = Program::default().args(&["keygen", "--output", &path]);
    let printed = keygen.run("");
    let key = fs::read_to_string(&path).unwrap();
    assert!(!printed.ok().contains(key.trim()));
    assert!(is_private(&path));
    keygen.run("").fails(1, "exists");
    assert_eq!(fs::read_to_string(&path).unwrap(), key);

    let start = |mode| {
        chmod(&path, mode);
        vault.program.args(&["--seal-key-file", &path]).run("")
    };
    start(0o440).ok();
    if cfg!(unix) {
        start(0o644).fails(2, &format!("chmod o-rwx {path}"));
    }
}
