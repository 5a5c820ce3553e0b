//! Token files that others could read or replace.

use std::{fs, os::unix::fs::symlink};

use sallyport_test_support::{Client, Era, Waf, chmod, json};

use crate::{edit, events, refuses};

#[test]
fn a_token_file_must_be_private_regular_and_hold_one_token() {
    let waf = Waf::start("");
    let (program, token) = (waf.program.args(&["--stdio"]), waf.a.token("admin"));
    for (content, words) in [
        (" \n".to_owned(), "is empty"),
        ("a".repeat(16_385), "over 16384 bytes"),
        (format!("{token}\n{token}"), "save the token alone"),
        (format!("\"{token}\""), "save the token alone"),
    ] {
        program.write("a.token", content);
        refuses(&program, words);
    }
    let path = program.write("a.token", &token);
    for mode in [0o640, 0o604, 0o444] {
        chmod(&path, mode);
        refuses(&program, &format!("has mode {mode:04o}"));
    }
    chmod(&path, 0o400);
    symlink("a.token", program.path("link")).unwrap();
    symlink(".", program.path("linked-folder")).unwrap();
    for (named, words) in [
        ("link", "symbolic link"),
        ("linked-folder/a.token", "symbolic link"),
        (".", "regular file"),
    ] {
        edit(&waf, &[("a.token", named)]);
        refuses(&program, words);
    }
    edit(&waf, &[]);
    chmod(program.path(""), 0o770);
    refuses(&program, "has mode 0770");
    chmod(program.path(""), 0o755);
    events(&mut waf.stdio(Era::Modern), json!({})).ok();
}

#[test]
fn a_kubernetes_secret_is_read_only_with_the_setting_and_never_if_everyone_can() {
    let waf = Waf::start("");
    let program = waf.program.args(&["--stdio"]);
    fs::create_dir_all(program.path("mount/..2026")).unwrap();
    let real = program.write("mount/..2026/a.token", waf.a.token("admin"));
    symlink("..2026", program.path("mount/..data")).unwrap();
    symlink("..data/a.token", program.path("mount/a.token")).unwrap();
    chmod(program.path("mount"), 0o1777);
    chmod(&real, 0o440);
    edit(&waf, &[("a.token", "mount/a.token")]);
    refuses(&program, "SALLYPORT_SECRET_MOUNTS=true");
    let mounted = program.env(&[("SALLYPORT_SECRET_MOUNTS", "true")]);
    events(&mut Client::stdio(&mounted, Era::Modern), json!({})).ok();
    chmod(&real, 0o644);
    refuses(&mounted, "defaultMode: 0440");
}
