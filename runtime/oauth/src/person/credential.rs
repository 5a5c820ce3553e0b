//! Fetches a credential, and lays each kind out so that it can be used as it is shown.

use std::sync::Arc;

use askama::Template;
use http::StatusCode;
use sallyport_host::LinkState;
use sallyport_observe::unix_now;
use sallyport_policy::{Admitted, Secret, visible};
use sallyport_upstream::Token;
use serde_json::Value;

use super::{
    fields::{Action, Entry, Field},
    opened::Opened,
    problem::{Problem, rejection},
};
use crate::page::{
    html::{Ability, Page},
    reply::Reply,
};

/// By the end of a route's template. The first that fits counts.
const NOUNS: [(&str, &str); 16] = [
    ("/GeneratePassword", "Generated password"),
    ("Password", "Password"),
    ("/Passwords", "Password history"),
    ("/PasswordHistory", "Password history"),
    ("/CheckOutSshKey", "SSH key"),
    ("/SshKeys", "SSH key history"),
    ("/CheckOutApiKeys", "API keys"),
    ("/ApiKey", "API key"),
    ("/ClientSecrets", "Client secrets"),
    ("/CheckOutFile", "File"),
    ("/{fileVersion}", "File"),
    ("/CheckOutTotp", "One-time code"),
    ("/Values", "One-time code"),
    ("/InitializeSession", "Session"),
    ("/Download", "Certificate"),
    ("/RegenerateScimToken", "SCIM token"),
];

#[derive(Template)]
#[template(path = "view.html")]
struct View<'a> {
    page: &'a Page,
    /// It replaces the callback in the address bar, so that a reload starts afresh.
    link: &'a str,
    entries: Vec<Entry>,
    actions: Vec<Action>,
    advice: Option<&'static str>,
}

/// The account that a credential is for, as far as it is known.
struct Account<'a>(&'a Value);

/// The person's sign-in ends with this one request.
pub(super) async fn show(
    opened: &Opened,
    request: Admitted,
    token: Arc<Token>,
    typed: &[&str],
) -> Result<Reply, Problem> {
    let noun = noun(&request);
    let fetched = opened.gate(token.clone()).fetch(typed).await;
    opened.safeguard.revoke(&token).await;
    let fetched = fetched?;
    let Some(secret) = &fetched.secret else {
        return Err(Problem::Refused(match fetched.response.succeeded() {
            true => "The appliance returned no value. None may be stored.".into(),
            false => rejection(&fetched.response),
        }));
    };
    opened.safeguard.server.note_link(LinkState::Used);

    let account = Account(&fetched.owner);
    let title = account
        .name()
        .map_or(noun.to_owned(), |name| format!("{noun} for {name}"));
    let page = &Page::new(visible(&title), Ability::Script);
    let mut view = View {
        page,
        link: &opened.url(),
        entries: Vec::new(),
        actions: Vec::new(),
        advice: None,
    };
    view.lay_out(noun, secret, &account);
    Ok(page.reply(StatusCode::OK, &view))
}

/// All that a link asks for. The policy admits no other body that says anything.
pub(super) fn request_line(request: &Admitted) -> String {
    let target = &request.target;
    let options: Vec<_> = target
        .query
        .iter()
        .map(|(name, value)| format!(" {name}={value}"))
        .collect();
    let account = supplied_account(request)
        .map(|name| format!(", as {name}"))
        .unwrap_or_default();
    let in_browser = request
        .body
        .as_ref()
        .is_some_and(|body| body["UseSra"] == true);
    let place = if in_browser { ", in the browser" } else { "" };
    visible(&format!(
        "{}: {} /v4{}{}{account}{place}",
        noun(request),
        target.method,
        target.path,
        options.concat()
    ))
}

/// The account of a session, where the person supplies it.
pub(super) fn supplied_account(request: &Admitted) -> Option<String> {
    let body = request.body.as_ref()?;
    let name = body["SessionAccessAccountName"].as_str()?;
    Some(match body["SessionAccessAccountDomainName"].as_str() {
        Some(domain) => format!("{name}@{domain}"),
        None => name.to_owned(),
    })
}

fn noun(request: &Admitted) -> &'static str {
    let template = request.route.template.unwrap_or_default();
    let known = NOUNS.iter().find(|(ending, _)| template.ends_with(ending));
    known.map_or("Credential", |(_, noun)| noun)
}

impl View<'_> {
    fn lay_out(&mut self, noun: &str, secret: &Secret, account: &Account<'_>) {
        if let Some(bytes) = secret.file() {
            let name = secret
                .file_name
                .clone()
                .unwrap_or_else(|| account.file_name());
            return self.actions.push(Action::download(&name, bytes));
        }
        let entries = secret.entries();
        let value = |name: &str| {
            let (_, value) = entries
                .first()?
                .iter()
                .find(|(label, value)| label == name && !value.is_empty())?;
            Some(value.as_str())
        };
        if noun == "Session" && self.lay_out_session(&value, account) {
            return;
        }
        let mut leading = Vec::from_iter(
            account
                .user_name()
                .map(|name| Field::plain("User name", name)),
        );
        if let Some(key) = value("PrivateKey").filter(|_| noun == "SSH key") {
            leading.extend(self.offer_key(key, account));
        }
        let bare_label = if noun.ends_with("assword") {
            "Password"
        } else {
            "Secret"
        };
        let filled = entries.into_iter().filter(|fields| !fields.is_empty());
        self.entries
            .extend(filled.map(|fields| Entry::new(fields, bare_label, unix_now())));
        match &mut self.entries[..] {
            [] => {}
            [only] if only.timer.is_none() => drop(only.fields.splice(..0, leading)),
            _ if leading.is_empty() => {}
            _ => self.entries.insert(
                0,
                Entry {
                    fields: leading,
                    timer: None,
                },
            ),
        }
    }

    /// The download, and the command that uses it.
    fn offer_key(&mut self, key: &str, account: &Account<'_>) -> Option<Field> {
        let is_putty = key.starts_with("PuTTY-");
        let name = account.file_name() + if is_putty { ".ppk" } else { ".key" };
        // ssh refuses a key whose last line is not ended.
        let download = Action::download(&name, format!("{}\n", key.trim_end()).as_bytes());
        let file = download.file_name.clone()?;
        self.actions.push(download);
        self.advice = Some("Each checkout has its own passphrase. Use this one with this file.");
        let login = format!(
            "{}@{}",
            account.user_name()?,
            account.text("/AssetNetworkAddress")?
        );
        let command = format!(
            "{} && {}",
            command(&["chmod", "600", &file])?,
            ssh(&["-i", &file], &login)?
        );
        (!is_putty).then(|| Field::plain("Command", command))
    }

    /// False if the reply holds nothing that we know how to use.
    fn lay_out_session<'a>(
        &mut self,
        value: &impl Fn(&str) -> Option<&'a str>,
        account: &Account<'_>,
    ) -> bool {
        let kind = account.text("/AccessRequestType").unwrap_or_default();
        let may_be = |wanted: &str| kind.is_empty() || kind.starts_with(wanted);
        let uri = value("ConnectionUri").unwrap_or_default();
        let mut fields = Vec::new();
        if may_be("Ssh") {
            let port = value("SshConnectionPort").filter(|port| port.parse::<u16>().is_ok());
            let options = port.map(|port| vec!["-p", port]).unwrap_or_default();
            let by_uri = uri.starts_with("ssh://").then(|| ssh(&[], uri)).flatten();
            let line = by_uri.or_else(|| ssh(&options, value("SshConnectionString")?));
            fields.extend(line.map(|line| Field::new("Command", line)));
        }
        if may_be("RemoteDesktop") {
            let name = account.file_name() + ".rdp";
            self.actions.extend(
                value("RdpConnectionFile").map(|file| Action::download(&name, file.as_bytes())),
            );
            fields.extend(
                value("RdpConnectionString").map(|user| Field::new("User name", user.into())),
            );
        }
        if may_be("Telnet") {
            fields.extend(
                value("TelnetConnectionString")
                    .map(|text| Field::new("Connection string", text.into())),
            );
        }
        let in_browser = value("SraConnectionUri").unwrap_or_default();
        self.actions.extend(Action::launch(
            "Open in the browser",
            in_browser,
            &["https://"],
        ));
        self.actions.extend(Action::launch(
            "Launch with SCALUS",
            uri,
            &["ssh://", "rdp://", "telnet://"],
        ));
        self.advice = Some("This starts one session. If a password is asked for, type sg.");
        if !fields.is_empty() {
            self.entries.push(Entry {
                fields,
                timer: None,
            });
        }
        !self.entries.is_empty() || !self.actions.is_empty()
    }
}

fn ssh(options: &[&str], destination: &str) -> Option<String> {
    // A destination must not be read as an option.
    let end_of_options = destination.starts_with('-').then_some("--");
    command(&[&["ssh"], options, end_of_options.as_slice(), &[destination]].concat())
}

fn command(words: &[&str]) -> Option<String> {
    let is_one_line = words.iter().all(|word| !word.contains(char::is_control));
    shlex::try_join(words.iter().copied())
        .ok()
        .filter(|_| is_one_line)
}

impl Account<'_> {
    fn text(&self, pointer: &str) -> Option<&str> {
        self.0
            .pointer(pointer)?
            .as_str()
            .filter(|text| !text.is_empty())
    }

    fn user_name(&self) -> Option<String> {
        let name = self
            .text("/AccountName")
            .or(self.text("/Asset/Name").and(self.text("/Name")))?;
        Some(
            match self.text("/AccountDomainName").or(self.text("/DomainName")) {
                Some(domain) => format!("{name}@{domain}"),
                None => name.to_owned(),
            },
        )
    }

    /// Such as `root on web-01`.
    fn name(&self) -> Option<String> {
        let own = self
            .text("/AccountName")
            .or(self.text("/Name"))
            .or(self.text("/AppName"))?;
        Some(match self.text("/AssetName").or(self.text("/Asset/Name")) {
            Some(asset) => format!("{own} on {asset}"),
            None => own.to_owned(),
        })
    }

    fn file_name(&self) -> String {
        self.name().map_or("credential".into(), |name| {
            name.replace(" on ", "-").replace(' ', "_")
        })
    }
}
