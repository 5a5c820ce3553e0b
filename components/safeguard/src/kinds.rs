//! The credentials that can be retrieved: one kind for each secret route that the policy can admit.

use sallyport_guest::Method::{self, Get, Post};

pub const SESSION: &str = "access-request-session";

/// Each request type, with the credential kind that it leads to.
pub const REQUEST_TYPES: [(&str, &str); 8] = [
    ("Password", "access-request-password"),
    ("SshKey", "access-request-ssh-key"),
    ("ApiKey", "access-request-api-key"),
    ("File", "access-request-file"),
    ("Ssh", "access-request-session"),
    ("RemoteDesktop", "access-request-session"),
    ("RemoteDesktopApplication", "access-request-session"),
    ("Telnet", "access-request-session"),
];

pub struct Kind {
    pub name: &'static str,
    pub method: Method,
    /// Below `/v4`. Each placeholder is the name of the argument that fills it.
    pub template: &'static str,
    /// Arguments that are passed on as query options.
    pub options: &'static [&'static str],
    /// Sent with a POST.
    pub body: &'static str,
    /// What the model should know about this kind in particular.
    pub advice: Option<&'static str>,
}

const DATES: &[&str] = &["startDate", "endDate"];
const LAUNCH: &str = "Offer to launch the session, and wait for the person's consent. An .rdp file is saved as it \
                      came, never built. Keep the request id for Safeguard_CloseAccessRequest.";
const DEFAULT_RULE: &str = "It follows the API's default rule, not one that an administrator configured, and is set nowhere.";
const NOT_SET: &str = "It is only generated, and is set nowhere.";
const REGENERATED: &str = "The previous value no longer works once this one is issued.";

pub static KINDS: &[Kind] = &[
    kind(
        "access-request-password",
        Post,
        "AccessRequests/{accessRequestId}/CheckOutPassword",
    ),
    kind(
        "access-request-ssh-key",
        Post,
        "AccessRequests/{accessRequestId}/CheckOutSshKey",
    )
    .taking(&["keyFormat"]),
    kind(
        "access-request-api-key",
        Post,
        "AccessRequests/{accessRequestId}/CheckOutApiKeys",
    ),
    kind(
        "access-request-totp",
        Post,
        "AccessRequests/{accessRequestId}/CheckOutTotp",
    ),
    kind(
        "access-request-file",
        Post,
        "AccessRequests/{accessRequestId}/CheckOutFile",
    ),
    kind(
        "access-request-session",
        Post,
        "AccessRequests/{accessRequestId}/InitializeSession",
    )
    .advising(LAUNCH),
    kind(
        "session-playback",
        Get,
        "AccessRequests/{accessRequestId}/Sessions/{itemId}/Playback",
    ),
    kind(
        "audit-session-playback",
        Get,
        "AuditLog/AccessRequests/Sessions/{accessRequestId}/{itemId}/Playback",
    ),
    kind(
        "asset-account-password-history",
        Get,
        "AssetAccounts/{accountId}/Passwords",
    )
    .taking(DATES),
    kind(
        "asset-account-ssh-key-history",
        Get,
        "AssetAccounts/{accountId}/SshKeys",
    )
    .taking(&["startDate", "endDate", "keyFormat"]),
    kind(
        "asset-account-api-secret-history",
        Get,
        "AssetAccounts/{accountId}/ApiKeys/{apiKeyId}/ClientSecrets",
    )
    .taking(DATES),
    kind(
        "asset-account-file-history",
        Get,
        "AssetAccounts/{accountId}/SecureFiles/{itemId}",
    ),
    kind(
        "asset-account-generated-password",
        Post,
        "AssetAccounts/{accountId}/GeneratePassword",
    )
    .advising(NOT_SET),
    kind(
        "personal-account-password",
        Get,
        "Me/EnterpriseAccounts/{accountId}/Password",
    ),
    kind(
        "personal-account-password-history",
        Get,
        "Me/EnterpriseAccounts/{accountId}/Passwords",
    )
    .taking(DATES),
    kind(
        "personal-account-totp",
        Get,
        "Me/EnterpriseAccounts/{accountId}/TotpAuthenticator/Values",
    ),
    kind(
        "personal-vault-password",
        Get,
        "Me/PersonalAccounts/{accountId}/Password",
    ),
    kind(
        "personal-vault-password-history",
        Get,
        "Me/PersonalAccounts/{accountId}/PasswordHistory",
    )
    .taking(DATES),
    kind(
        "personal-vault-generated-password",
        Post,
        "Me/PersonalAccounts/GeneratePassword",
    )
    .advising(DEFAULT_RULE),
    kind(
        "generated-password",
        Post,
        "Me/EnterpriseAccounts/GeneratePassword",
    )
    .advising(DEFAULT_RULE),
    kind(
        "user-generated-password",
        Post,
        "UserPasswordRule/GeneratePassword",
    )
    .with_named_rule(),
    kind(
        "default-rule-generated-password",
        Post,
        "AssetPartitions/PasswordRules/GeneratePassword",
    )
    .with_named_rule(),
    kind(
        "rule-generated-password",
        Post,
        "AssetPartitions/{id}/PasswordRules/{itemId}/GeneratePassword",
    )
    .advising(NOT_SET),
    kind(
        "a2a-account-api-key",
        Get,
        "A2ARegistrations/{id}/RetrievableAccounts/{accountId}/ApiKey",
    ),
    kind(
        "a2a-account-api-key-regenerate",
        Post,
        "A2ARegistrations/{id}/RetrievableAccounts/{accountId}/ApiKey",
    )
    .advising(REGENERATED),
    kind(
        "a2a-broker-api-key",
        Get,
        "A2ARegistrations/{id}/AccessRequestBroker/ApiKey",
    ),
    kind(
        "a2a-broker-api-key-regenerate",
        Post,
        "A2ARegistrations/{id}/AccessRequestBroker/ApiKey",
    )
    .advising(REGENERATED),
    kind(
        "scim-token-regenerate",
        Post,
        "IdentityProviders/{id}/RegenerateScimToken",
    )
    .advising(REGENERATED),
    kind("certificate-file", Post, "Me/Certificates/{id}/Download").advising(
        "The private key is not asked for; the person can export it in the appliance's web client.",
    ),
    kind(
        "certificate-history-file",
        Get,
        "Me/Certificates/{id}/CertificateHistory/{itemId}/Download",
    ),
];

const fn kind(name: &'static str, method: Method, template: &'static str) -> Kind {
    Kind {
        name,
        method,
        template,
        options: &[],
        body: "{}",
        advice: None,
    }
}

impl Kind {
    const fn taking(self, options: &'static [&'static str]) -> Self {
        Self { options, ..self }
    }

    const fn advising(self, advice: &'static str) -> Self {
        Self {
            advice: Some(advice),
            ..self
        }
    }

    /// The body is a password rule, whose schema requires a name.
    const fn with_named_rule(self) -> Self {
        Self {
            body: r#"{"Name":"Default"}"#,
            ..self
        }
        .advising(DEFAULT_RULE)
    }

    /// The names of the ids that it needs.
    pub fn ids(&self) -> impl Iterator<Item = &'static str> {
        self.template.split('/').filter_map(placeholder)
    }

    pub fn fits(&self, method: Method, path: &[String]) -> bool {
        let parts = self.template.split('/');
        self.method == method
            && parts.clone().count() == path.len()
            && parts.zip(path).all(|(part, given)| {
                placeholder(part).is_some() || part.eq_ignore_ascii_case(given)
            })
    }
}

pub fn placeholder(part: &str) -> Option<&str> {
    part.strip_prefix('{')?.strip_suffix('}')
}

pub fn kind_of(method: Method, path: &[String]) -> Option<&'static str> {
    KINDS
        .iter()
        .find(|kind| kind.fits(method, path))
        .map(|kind| kind.name)
}

pub fn kind_names() -> Vec<&'static str> {
    KINDS.iter().map(|kind| kind.name).collect()
}
