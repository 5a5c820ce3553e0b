//! `keygen`, and its key file as shells and editors save it.

use sallyport_test_support::{Program, Vault};

use crate::{Outcome, utf16};

fn key() -> String {
    Program::default().args(&["keygen"]).run("").ok().strip_suffix('\n').unwrap().to_owned()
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
        vault.program.args(&["--seal-key-file", "keys"]).run("").ok();
    }
}

#[test]
fn a_bad_key_file_stops_the_start_and_is_not_quoted() {
    let (vault, key) = (Vault::start(), key());
    for (saved, cause) in [(format!("{key}\n{}\n", &key[..40]), "line 2 is not a key"), ("\n".into(), "holds no key")] {
        vault.program.write("keys", saved);
        let ended = vault.program.args(&["--seal-key-file", "keys"]).run("");
        assert!(!ended.fails(2, cause).fails(2, "keys").stderr.contains(&key[..20]));
    }
}
