//! No token outlives its use: Disconnect and every orderly end revoke it.

use sallyport_test_support::{Client, Era, Fault, FaultKind, Reply, Vault, eventually, json};

use crate::{ERAS, answer, connect, last_token, received};

const LOGOUT: &str = "/Token/Logout";

fn disconnect(client: &mut Client) -> Reply {
    client.call("Safeguard_Disconnect", json!({}))
}

fn signed_in(vault: &Vault, era: Era) -> Client {
    let mut client = vault.stdio(era, &[]);
    connect(&mut client).ok();
    assert_eq!(vault.live_tokens(), 1);
    client
}

#[test]
fn disconnect_revokes_and_the_next_call_signs_in_again() {
    let vault = Vault::start();
    let mut client = signed_in(&vault, Era::Modern);
    assert!(disconnect(&mut client).ok().contains("revoked the token"));
    assert_eq!(vault.live_tokens(), 0);
    assert!(disconnect(&mut client).ok().contains("Not signed in"));
    assert_eq!(received(&vault, LOGOUT).len(), 1);
    connect(&mut client).ok();
}

#[test]
fn disconnect_with_a_dead_token_does_not_sign_in_to_sign_out() {
    let vault = Vault::start();
    let mut client = signed_in(&vault, Era::Modern);
    vault.revoke(&last_token(&vault));
    assert!(
        disconnect(&mut client)
            .ok()
            .contains("already expired or been revoked")
    );
    assert_eq!(received(&vault, "/Token/LoginResponse").len(), 1);
}

#[test]
fn a_failed_disconnect_says_so_and_the_shutdown_tries_again() {
    let vault = Vault::start();
    let mut client = signed_in(&vault, Era::Modern);
    vault.inject(answer(LOGOUT, 1, 503, &[], ""));
    disconnect(&mut client).fails_with("may still be valid");
    client.close();
    assert_eq!(vault.live_tokens(), 0);
}

#[test]
fn the_end_of_stdin_and_sigterm_both_revoke_even_with_a_call_under_way() {
    let vault = Vault::start();
    vault.inject(Fault::on("/v4/Users", usize::MAX, FaultKind::Hang));
    let hanging =
        json!({"name": "Safeguard_Execute", "arguments": {"method": "GET", "path": "/v4/Users"}});
    for era in ERAS {
        for by_signal in [false, true] {
            let mut client = signed_in(&vault, era);
            vault.clear();
            client.begin("tools/call", hanging.clone());
            eventually("the request arrives", || !vault.requests().is_empty());
            if by_signal {
                client.process().terminate();
                client.process().wait();
            }
            client.close();
            assert_eq!(vault.live_tokens(), 0, "{era:?}, by signal: {by_signal}");
        }
    }
}

#[test]
fn an_appliance_that_hangs_at_sign_out_does_not_hold_up_the_end() {
    let vault = Vault::start();
    let mut client = vault.stdio(Era::Modern, &[("SALLYPORT_TIMEOUT_SECONDS", "3600")]);
    connect(&mut client).ok();
    vault.inject(Fault::on(LOGOUT, 1, FaultKind::Hang));
    assert!(client.close().contains("the token may stay valid"));
}

#[test]
fn a_device_sign_in_that_no_call_has_used_is_revoked_too() {
    let vault = Vault::start();
    let mut client = Client::stdio(&vault.program, Era::Modern);
    connect(&mut client).fails_with("Sign-in is needed");
    eventually("the code is approved", || vault.live_tokens() == 1);
    // The reply that holds the token is read before that of a later request, which needs no sign-in.
    client.get("/v4/Status", "").ok();
    client.close();
    assert_eq!(vault.live_tokens(), 0);
}

#[test]
fn a_server_that_was_never_called_ends_cleanly_and_never_signs_in() {
    let vault = Vault::start();
    let ended = vault.as_user("admin").run("");
    assert_eq!((ended.code, ended.stdout.as_str()), (Some(0), ""));
    assert!(received(&vault, "/RSTS/").is_empty());
}
