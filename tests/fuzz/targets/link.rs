//! Anyone can forge the request inside a credential link. Whatever it says, it can only ask the page for a secret.
//!
//! The input is that request's JSON: the base64 around it is a library's work.

#![no_main]

use libfuzzer_sys::fuzz_target;
use sallyport_policy::{Credentials, Decision, Effect, Guards, Policy, RETRIEVE_CREDENTIAL, Request};

fuzz_target!(|bytes: &[u8]| {
    let Ok(request) = serde_json::from_slice::<Request>(bytes) else { return };
    let admit = |credentials| {
        Policy::Safeguard(Guards { credentials, ..Guards::default() }).admit(RETRIEVE_CREDENTIAL, request.clone())
    };
    let reveals = |decision: &Decision| match decision {
        Decision::Send(admitted) => admitted.effects().has(Effect::Reveals),
        Decision::Confirm(unconfirmed) => unconfirmed.request().effects().has(Effect::Reveals),
        Decision::Link(deferred) => deferred.request().effects().has(Effect::Reveals),
    };
    assert!(!admit(Credentials::Off).is_ok_and(|decision| reveals(&decision)));
    let Ok(decision) = admit(Credentials::Link) else { return };
    assert_eq!(matches!(decision, Decision::Link(_)), reveals(&decision), "secrets, and only they, go by the page");
    if let Decision::Link(deferred) = decision {
        let admitted = deferred.request();
        assert!(admitted.is_known_route() && !admitted.effects().has(Effect::Never));
        assert_eq!(admitted.path().segments(), request.path);
    }
});
