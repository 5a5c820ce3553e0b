//! The operator's choices, as the variables spell them.

use std::{fmt, str::FromStr};

use crate::{Effect, Effects, Rules};

/// Everything that the operator can tighten for Safeguard.
#[derive(Debug, Default)]
pub struct Guards {
    pub access: Access,
    pub credentials: Credentials,
    pub confirm: Confirm,
    pub rules: Rules,
}

macro_rules! choice {
    ($(#[$doc:meta])* $name:ident { $default:ident = $default_word:literal, $($variant:ident = $word:literal),* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub enum $name { #[default] $default, $($variant),* }

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                match text.trim().to_ascii_lowercase().as_str() {
                    "" | $default_word => Ok(Self::$default),
                    $($word => Ok(Self::$variant),)*
                    _ => Err(format!("use one of: {}", [$default_word, $($word),*].join(", "))),
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str(match self { Self::$default => $default_word, $(Self::$variant => $word),* })
            }
        }
    };
}

choice! {
    /// `SALLYPORT_ACCESS`: which effects an agent may cause.
    Access { Full = "full", Requests = "requests", ReadOnly = "read-only" }
}

choice! {
    /// `SALLYPORT_CREDENTIALS`: how a credential reaches the person.
    Credentials { Inline = "inline", Link = "link", Off = "off" }
}

choice! {
    /// `SALLYPORT_CONFIRM`: what a person must agree to first.
    Confirm { Dangerous = "dangerous", Deletes = "deletes", Writes = "writes", None = "none" }
}

impl Access {
    pub(crate) fn permits(self, effects: Effects) -> bool {
        let plain_read = effects.has(Effect::Read) && !effects.has(Effect::Reveals);
        match self {
            Self::Full => true,
            Self::Requests => plain_read || effects.has(Effect::Request),
            Self::ReadOnly => plain_read,
        }
    }
}

impl Confirm {
    pub(crate) fn covers(self, effects: Effects) -> bool {
        match self {
            Self::None => false,
            Self::Dangerous => effects.has(Effect::Dangerous),
            Self::Deletes => effects.has(Effect::Dangerous) || effects.has(Effect::Delete),
            Self::Writes => effects.has(Effect::Write),
        }
    }
}
