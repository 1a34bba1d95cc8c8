//! The owner's two checks: does this login still work, and does a browser start at all?

use std::time::Duration;

use abg_protocol::{
    Answer, Challenge, Failure, Format, OriginStorage, Reason, Session, StorageItem,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use super::LoginError;
use crate::deadline::Deadline;
use crate::gateway::Gateway;
use crate::ladder;
use crate::random;
use crate::request::{FetchOptions, FetchRequest, Mode};
use crate::result::FetchResult;
use crate::sandbox::Step;
use crate::settings::ProviderKind;

/// A cold browser on a busy machine, and a challenge after it.
const TRIAL_TIME: Duration = Duration::from_secs(60);
const PROBE_ORIGIN: &str = "http://probe.invalid";

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Trial {
    /// The page was delivered, and was not a sign-in page.
    pub ok: bool,
    pub final_url: String,
    pub title: String,
    pub redirected_to_login: bool,
    /// Why the site's answer was not a page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// The outcome as a sentence.
    pub message: String,
}

/// Opens `url` with the login `id` alone. A browser does it, since many sites send a signed-out
/// visitor to their sign-in page by script.
pub async fn try_login(gateway: &Gateway, id: i64, url: &str) -> Result<Trial, LoginError> {
    let mode = if gateway.settings.browser.enabled { Mode::Dynamic } else { Mode::Http };
    let options =
        FetchOptions { mode: Some(mode), format: Some(Format::Meta), ..Default::default() };
    let mut request = FetchRequest::new(url, options, &gateway.settings)
        .map_err(|invalid| LoginError::Invalid(invalid.0))?;
    let login = gateway.logins.hold_for_trial(id, &request.url).await?;
    let deadline = Deadline::after(TRIAL_TIME);
    let mut result = ladder::fetch_with(gateway, &request, &login, deadline, &|_| (), None).await;
    if mode == Mode::Dynamic && was_blocked(&result) {
        request.mode = Mode::Stealth;
        result = ladder::fetch_with(gateway, &request, &login, deadline, &|_| (), None).await;
    }

    let redirected_to_login = result.login.signed_out;
    if result.status.is_none() && !redirected_to_login {
        return Err(LoginError::Untested(result.detail.unwrap_or_default()));
    }
    let uncovered = !login.covers(&request.url);
    let detail = result.detail.or(result.login.note.filter(|_| uncovered));
    let message = match (redirected_to_login, &detail) {
        (true, _) => "The site asks for a sign-in. Replace this login.",
        (false, Some(detail)) => detail,
        (false, None) => "The page opened without asking for a sign-in.",
    };
    let message = match login.get_save_error() {
        Some(error) => format!("{message} Saving the site's changes to the login failed. {error}"),
        None => message.to_owned(),
    };
    Ok(Trial {
        ok: result.ok && !redirected_to_login && !uncovered,
        final_url: result.final_url,
        title: result.title.unwrap_or_default(),
        redirected_to_login,
        message,
        detail,
    })
}

fn was_blocked(result: &FetchResult) -> bool {
    !result.login.signed_out
        && result.reason.is_some_and(|reason| reason.challenge() != Challenge::None)
}

/// Starts a browser, and has it navigate to an empty document and keep a value in its
/// localStorage. The step may reach no host, so this works offline.
pub async fn try_browser(gateway: &Gateway) -> Result<(), Failure> {
    if !gateway.settings.browser.enabled {
        return Err(Failure::new(Reason::BrowserDisabled, ""));
    }
    let url = Url::parse(PROBE_ORIGIN).expect("a valid URL");
    let local_storage = vec![StorageItem { name: "probe".to_owned(), value: random::id() }];
    let origins = vec![OriginStorage { origin: PROBE_ORIGIN.to_owned(), local_storage }];
    let step = Step {
        session: Some(Session { origins: origins.clone(), ..Session::default() }),
        ..Step::trial(ProviderKind::Browser, url, Deadline::after(TRIAL_TIME))
    };
    let _turn = gateway.turns.wait(step.provider).await;
    let outcome = gateway.sandbox.run(step).await.outcome;
    match (outcome.session, outcome.answer) {
        (Some(session), _) if session.origins == origins => Ok(()),
        (None, Answer::Failure(failure)) => Err(failure),
        _ => Err(Failure::new(Reason::BadOutput, "the browser did not open the test document")),
    }
}
