//! What holds for a product that says only what it must.

use serde_json::Value;

use crate::{Actor, Entities, Guards, Product, Refusal, Reply, Route, Screened, Target, Wire};

struct Plain;

impl Product for Plain {
    fn wire(&self) -> Wire {
        unreachable!()
    }

    fn roots(&self) -> &'static [(&'static str, &'static str)] {
        unreachable!()
    }

    fn classify(&self, _: Actor<'_>, _: &Target) -> Result<Route, Refusal> {
        unreachable!()
    }

    fn check(&self, _: Actor<'_>, _: &Route, _: &Target, _: Option<&Value>) -> Result<(), Refusal> {
        unreachable!()
    }

    fn offers(&self, _: &str, _: &Guards) -> bool {
        unreachable!()
    }

    fn screen(&self, _: &Route, _: Reply<'_>) -> Screened {
        unreachable!()
    }

    fn entities(&self) -> Option<&dyn Entities> {
        unreachable!()
    }
}

#[test]
fn only_a_status_rejects_a_token_and_no_command_runs() {
    assert!(
        !Plain.rejects_token(b"{}") && !Plain.records_refused_calls() && Plain.logins().is_none()
    );
}
