//! Anyone can forge the request inside a link. Whatever it says, the guards hold, and it reads back as it was.

use sallyport_gate::{Link, User};
use sallyport_policy::{Credentials, Effects, Guards, Request};
use sallyport_product_safeguard::{EXECUTE, RETRIEVE_CREDENTIAL};

use crate::admission::admit;

pub fn check(text: &str) {
    let _ = Link::decode(text);
    let Ok(request) = serde_json::from_str::<Request>(text) else {
        return;
    };
    let off = Guards {
        credentials: Credentials::Off,
        ..Guards::default()
    };
    assert!(admit(off, RETRIEVE_CREDENTIAL, request.clone()).is_none());
    if let Some(admitted) = admit(Guards::default(), RETRIEVE_CREDENTIAL, request.clone()) {
        assert!(
            admitted.route.template.is_some() && admitted.route.effects.contains(Effects::REVEALS)
        );
        assert_eq!(admitted.target.path.segments(), request.path);
    }
    if let Some(admitted) = admit(Guards::default(), EXECUTE, request.clone()) {
        assert!(
            !admitted
                .route
                .effects
                .intersects(Effects::REVEALS | Effects::SETS_SECRET)
        );
    }

    let user = User {
        id: 1,
        name: "admin".into(),
    };
    let link = Link {
        tool: EXECUTE.into(),
        steps: vec![request.into()],
        parked_as: None,
        has_rows: false,
        undo_id: None,
        user,
    };
    if let Some(encoded) = link.encode() {
        assert_eq!(
            Link::decode(&encoded).and_then(|link| link.encode()),
            Some(encoded)
        );
    }
}
