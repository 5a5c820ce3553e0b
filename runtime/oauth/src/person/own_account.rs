//! A session with an account that the person supplies: they type its password, and then get the launch data.

use std::sync::Arc;

use askama::Template;
use http::StatusCode;
use sallyport_host::LinkState;
use sallyport_policy::{Admitted, visible};
use sallyport_upstream::Token;
use tracing::Instrument;

use super::{credential, opened::Opened, outcome, problem::Problem, review::OpenReview};
use crate::page::{
    browser::{Browser, with_cookie},
    html::{Ability, Page},
    params::Params,
    reply::Reply,
};

#[derive(Template)]
#[template(path = "own_account.html")]
struct Form<'a> {
    page: &'a Page,
    csrf: &'a str,
    link: &'a str,
    review: &'a str,
    appliance: &'a str,
    account: &'a str,
    /// Where the session leads, as the appliance tells it.
    asset: &'a str,
}

pub(super) async fn ask_password(
    browser: &Browser<'_>,
    opened: &Opened,
    request: &Admitted,
    token: Arc<Token>,
) -> Result<Reply, Problem> {
    let owner = match opened.gate(token.clone()).owner().await {
        Ok(owner) => owner,
        Err(halt) => {
            opened.safeguard.revoke(&token).await;
            return Err(halt.into());
        }
    };
    let open = OpenReview {
        token: token.expose().to_owned(),
        digest: String::new(),
        link: opened.encoded.clone(),
    };
    let (field, cookie) = open.park(browser).ok_or(Problem::NotStarted)?;
    let page = &Page::new("Type the account's password", Ability::Form);
    let reply = browser.with_form(|csrf| {
        let form = Form {
            page,
            csrf,
            link: &opened.url(),
            review: &field,
            appliance: opened.rsts.origin.host(),
            account: &visible(&credential::supplied_account(request).unwrap_or_default()),
            asset: &visible(owner["AssetName"].as_str().unwrap_or("the request's asset")),
        };
        page.reply(StatusCode::OK, &form)
    });
    Ok(with_cookie(reply, &cookie))
}

/// The person pressed Start or Cancel.
pub(super) async fn launch(
    browser: &Browser<'_>,
    opened: Opened,
    request: Admitted,
    form: &Params,
) -> Result<Reply, Problem> {
    let (open, removal) = OpenReview::take(browser, &opened, form)?;
    let token = Arc::new(Token::new(open.token));
    let password = form
        .one("secret-0")
        .filter(|_| form.one("decision") == Some("send"))
        .map(str::to_owned);
    // In a task of its own, so that closing the tab does not leave the token valid.
    let launching = async move {
        let Some(password) = password else {
            opened.safeguard.revoke(&token).await;
            opened.safeguard.server.note_link(LinkState::Declined);
            return outcome::cancelled();
        };
        let shown = credential::show(&opened, request, token, &[&password]).await;
        shown.unwrap_or_else(|problem| problem.page(Some(&opened.url())))
    };
    Ok(with_cookie(
        tokio::spawn(launching.in_current_span()).await?,
        &removal,
    ))
}
