//! The operator's choices, as the variables spell them, and what each permits.

use std::str::FromStr;

use strum::{Display, EnumString, VariantNames};

use crate::{
    effects::Effects,
    refusal::{Refusal, Rule},
    request::Method,
    rules::Rules,
};

/// The default is the safe side: no secret for the model, and a question before any loss.
#[derive(Debug, Default)]
pub struct Guards {
    pub access: Access,
    pub credentials: Credentials,
    pub confirm: Confirm,
    pub rules: Rules,
}

/// `SALLYPORT_ACCESS`: which effects an agent may cause.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Access {
    #[default]
    Full,
    Requests,
    ReadOnly,
}

/// `SALLYPORT_CREDENTIALS`: how a credential reaches the person.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Credentials {
    #[default]
    Link,
    Inline,
    Off,
}

/// `SALLYPORT_CONFIRM`: what a person must agree to first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Confirm {
    #[default]
    Dangerous,
    Deletes,
    Writes,
    None,
}

/// Reads one of the three choices above, in any case.
pub fn parse_choice<T: FromStr + VariantNames>(text: &str) -> Result<T, String> {
    let word = text.trim().to_ascii_lowercase();
    word.parse()
        .map_err(|_| format!("use one of: {}", T::VARIANTS.join(", ")))
}

impl Guards {
    /// Whether no request can change anything.
    pub fn is_read_only(&self) -> bool {
        self.access == Access::ReadOnly && !self.rules.has_allow_rule()
    }

    /// A request answers to each of `methods`: an edit is both a PATCH and a PUT.
    pub fn permit(
        &self,
        methods: &[Method],
        path: &[String],
        effects: Effects,
    ) -> Result<(), Refusal> {
        let reveals = effects.contains(Effects::REVEALS);
        let rules_setting = self.rules.setting();
        if let Some(line) = self.rules.denying(methods, path) {
            let reason = format!("the operator's policy file denies it ({line})");
            return Err(Refusal::new(Rule::PolicyFile, reason));
        }
        if reveals && self.credentials == Credentials::Off {
            let reason = "with SALLYPORT_CREDENTIALS=off no credential is released here. \
                A person can use the appliance's web client";
            return Err(Refusal::new(Rule::CredentialsOff, reason));
        }
        if self.rules.allows(methods, path, reveals) {
            return Ok(());
        }
        if !self.access.permits(effects) {
            let reason = format!(
                "SALLYPORT_ACCESS={} does not permit it. An operator can change that setting, \
                 or add an allow rule to {rules_setting}",
                self.access
            );
            return Err(Refusal::new(Rule::Access, reason));
        }
        if effects.contains(Effects::SETS_SECRET) && self.credentials != Credentials::Inline {
            let reason = format!(
                "it sets a secret, which the agent would then know. SALLYPORT_CREDENTIALS={} \
                 forbids that, unless an operator adds an allow rule to {rules_setting}",
                self.credentials
            );
            return Err(Refusal::new(Rule::SetsSecret, reason));
        }
        Ok(())
    }
}

impl Access {
    fn permits(self, effects: Effects) -> bool {
        let is_plain_read = !effects.changes() && !effects.contains(Effects::REVEALS);
        match self {
            Self::Full => true,
            Self::Requests => is_plain_read || effects.contains(Effects::REQUEST),
            Self::ReadOnly => is_plain_read,
        }
    }
}

impl Confirm {
    pub fn covers(self, effects: Effects) -> bool {
        effects.contains(Effects::ALWAYS_ASKS)
            || effects.intersects(match self {
                Self::None => Effects::empty(),
                Self::Dangerous => Effects::DANGEROUS,
                Self::Deletes => Effects::DANGEROUS | Effects::DELETE,
                Self::Writes => Effects::DANGEROUS | Effects::WRITE,
            })
    }
}
