//! The parts that need no appliance: callers, answers, links, parked plans and audit lines.

use std::sync::Arc;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use sallyport_policy::{Effects, Route};
use serde_json::{Value, json};

use super::{
    directory::Directory,
    world::{NONE, step, with_file},
};
use crate::{
    Answer, Caller, Decision, Event, Link, Offers, Parking, Payload, Question, RawReply, Response,
    RoundTrip, Seal, User, Verdict,
    inverse::fingerprint,
    random_text,
    raw_reply::{Asked, Opened},
    reference,
};

#[test]
fn a_bearers_claims_count_only_once_it_is_accepted() {
    let token = format!("a.{}.c", URL_SAFE_NO_PAD.encode(r#"{"sub":"ana"}"#));
    for (token, is_known, verdict, label) in [
        (token.as_str(), false, None, "unverified:"),
        (&token, false, Some(Verdict::Inconclusive), "unverified:"),
        (&token, false, Some(Verdict::Accepted), "user:ana"),
        (&token, true, None, "user:ana"),
        (&token, true, Some(Verdict::Rejected), "unverified:"),
        ("opaque", true, None, "token:"),
    ] {
        let caller = Caller::with_bearer(token, is_known);
        verdict
            .into_iter()
            .for_each(|verdict| caller.note_verdict(verdict));
        assert!(caller.label().starts_with(label), "{}", caller.label());
        assert_eq!(
            caller.account(),
            (label != "unverified:").then(|| caller.label())
        );
        assert_eq!(caller.is_named(), label == "user:ana");
    }
    let caller = Caller::with_bearer(&token, true);
    caller.note_user(7, "other");
    assert_eq!(caller.label(), "user:ana");
    assert_eq!(Caller::named("local").account().as_deref(), Some("local"));
    assert_eq!(Caller::on_page("page").label(), "page");
}

#[test]
fn an_answer_counts_once_for_its_own_question_caller_and_tool() {
    let (seal, ana, bo) = (
        Seal::ephemeral(),
        Caller::with_bearer("ana", true),
        Caller::with_bearer("bo", true),
    );
    let trip = |caller, tool, now| RoundTrip {
        seal: &seal,
        caller,
        tool,
        now,
    };
    let deferred =
        trip(&ana, "tool", 1000).defer("subject", &Question::form("Go?".into(), "go", json!({})));
    let yes = json!({"answer": {"action": "accept", "content": {"go": true}}});
    let counts = |trip: RoundTrip<'_>, subject, responses: &Value, is_first_use| {
        let answer = trip.answer(subject, &deferred.request_state, responses, |_, _| {
            is_first_use
        });
        answer.is_some_and(|answer| answer.is_yes("go"))
    };
    assert!(counts(trip(&ana, "tool", 1120), "subject", &yes, true));
    assert!(!counts(trip(&ana, "tool", 1121), "subject", &yes, true));
    assert!(!counts(trip(&ana, "tool", 1000), "subject", &yes, false));
    assert!(!counts(trip(&ana, "tool", 1000), "other", &yes, true));
    assert!(!counts(trip(&ana, "other", 1000), "subject", &yes, true));
    assert!(!counts(trip(&bo, "tool", 1000), "subject", &yes, true));
    assert!(
        !Answer::from_result(&json!({"action": "decline", "content": {"go": true}})).is_yes("go")
    );
}

#[test]
fn a_client_gets_only_the_questions_that_it_can_show() {
    let (form, url) = (
        Question::form("Go?".into(), "go", json!({"default": false})),
        Question::open("Go".into(), "https://a.test"),
    );
    for (capability, expected) in [
        (NONE, (false, false)),
        (json!({}), (true, false)),
        (json!({"url": {}}), (false, true)),
        (json!({"form": {}, "url": {}}), (true, true)),
    ] {
        let offers = Offers::of(&capability);
        assert_eq!(
            (offers.include(&form), offers.include(&url)),
            expected,
            "{capability}"
        );
    }
    assert_eq!(
        form.parameters()["requestedSchema"]["required"],
        json!(["go"])
    );
    let ticked = Question::form("Go?".into(), "go", json!({"default": true}));
    assert_eq!(
        ticked.parameters()["requestedSchema"]["required"],
        json!([])
    );
}

#[test]
fn a_link_reads_back_with_its_punctuation_and_has_a_size_limit() {
    let link = |name: String| Link {
        tool: "tool".into(),
        steps: Vec::new(),
        parked_as: None,
        has_rows: false,
        undo_id: None,
        user: User { id: 7, name },
    };
    for length in 0..40 {
        let name = "é~?>".repeat(length) + &length.to_string();
        let encoded = link(name.clone()).encode().unwrap();
        assert_eq!(
            Link::decode(&format!("{encoded}).")).unwrap().user.name,
            name
        );
    }
    assert!(
        link("x".repeat(60_000)).encode().is_some() && link("x".repeat(66_000)).encode().is_none()
    );
}

#[test]
fn parking_keeps_a_users_latest_plans_within_its_room() {
    let parking = Parking::default();
    let park = |user| parking.park(user, vec![step("POST Reboot", NONE)]).unwrap();
    let (others, ids) = (park(2), [1; 9].map(park));
    assert!(parking.get(1, &ids[0]).is_none() && parking.get(1, &ids[1]).is_some());
    assert!(parking.get(2, &others).is_some() && parking.get(1, &others).is_none());
    assert!(parking.take(&ids[2]) && !parking.take(&ids[2]) && parking.get(1, &ids[1]).is_some());

    // With its body and the fixed charge, each step takes a 64th of the room.
    let large = with_file(
        step("POST Files", json!(1234)),
        &"x".repeat((1 << 20) - 516),
    );
    let parking = Parking::default();
    assert!(
        parking.park(1, vec![large.clone(); 60]).is_some()
            && parking.park(2, vec![large; 4]).is_some()
    );
    assert!(parking.park(3, vec![step("POST Reboot", NONE)]).is_none());
}

#[test]
fn an_audit_line_is_scrubbed_cut_and_on_one_line() {
    let event = Event {
        ids: vec![json!("a\ntoken")],
        ..Event::refused_call("x".repeat(500), "token".into(), Some("a\nb".into()))
    };
    let fields = event
        .with(Decision::Sent, Some(200))
        .fields(|text| text.replace("token", "*"));
    let expected = json!({"caller": "x".repeat(400), "tool": "*", "instance": "a\\nb", "method": "GET", "route": "", "decision": "sent", "status": 200, "ids": ["a\\n*"]});
    assert_eq!(fields, expected);
}

#[test]
fn a_null_in_a_reply_fills_a_reference() {
    let mut request = step(
        "POST Users",
        json!({"A": reference::to("Boss"), "B": reference::to("Boss") + "!"}),
    )
    .request;
    request = reference::filled(&request, &json!({"Boss": null})).unwrap();
    assert_eq!(request.body.unwrap(), r#"{"A":null,"B":"!"}"#);
}

#[test]
fn all_empty_values_have_one_fingerprint() {
    let of = |value| fingerprint(&Directory::default(), &value);
    assert!(
        [json!(""), json!(false), json!({"A": []})].map(of) == [NONE; 3].map(of)
            && of(json!(0)) != of(NONE)
    );
}

#[test]
fn a_dense_reply_gives_no_tree() {
    let response = |json: String| Response {
        payload: Payload::Json(json),
        ..Response::default()
    };
    assert_eq!(response("[0]".into()).json(), json!([0]));
    assert!(
        response(format!("[{}0]", "0,".repeat(60_000)))
            .json()
            .is_null()
    );
}

fn screened(effects: Effects, is_for_edit: bool, disposition: &str, json: &str) -> Opened {
    let route = Route {
        effects,
        ..Route::default()
    };
    let asked = Asked {
        route,
        secrets: Vec::new().into(),
        origin: String::new(),
        is_for_edit,
    };
    let header = |name: &str| (name == "content-disposition").then_some(disposition);
    RawReply::new(200, header, json.into(), "").screen(&Directory::default(), &asked)
}

#[test]
fn only_an_edit_gets_the_entity_unmasked_and_only_a_credential_is_not_repaired() {
    let has_entity = |is_for_edit| {
        screened(Effects::READ, is_for_edit, "", "{}")
            .unmasked
            .is_some()
    };
    assert!(has_entity(true) && !has_entity(false));
    let halved = r#""\ud83d""#;
    assert_eq!(
        screened(Effects::READ, false, "", halved).response.json(),
        "\u{fffd}"
    );
    assert_eq!(
        screened(Effects::REVEALS, false, "", halved)
            .secret
            .unwrap()
            .entries()[0][0]
            .1,
        halved
    );
}

#[test]
fn a_credential_keeps_its_file_name() {
    for (disposition, expected) in [
        ("attachment; filename=\"a.txt\"", Some("a.txt")),
        ("attachment; filename=a; filename*=UTF-8''%C3%A9", Some("é")),
        ("attachment; filename=\"\"", None),
    ] {
        let secret = screened(Effects::REVEALS, false, disposition, "1")
            .secret
            .unwrap();
        assert_eq!(secret.file_name.as_deref(), expected);
    }
}

#[test]
fn a_reply_keeps_its_share_of_memory_until_it_is_dropped() {
    let share = Arc::new(());
    let reply = RawReply::new(200, |_| None, Vec::new(), "").holding(share.clone());
    assert_eq!(Arc::strong_count(&share), 2);
    drop(reply);
    assert_eq!(Arc::strong_count(&share), 1);
}

#[test]
fn only_a_large_reply_is_screened_apart() {
    let is_large = |bytes| RawReply::new(200, |_| None, vec![0; bytes], "").is_large();
    assert!(!is_large(512 << 10) && is_large((512 << 10) + 1));
}

#[test]
fn random_values_differ() {
    assert!(random_text(12).len() == 16 && random_text(12) != random_text(12));
    assert_ne!(crate::random::random::<16>(), crate::random::random::<16>());
}
