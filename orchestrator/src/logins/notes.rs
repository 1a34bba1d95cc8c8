//! What a result says about logins: which was used, whether it still works, which would fit.

use abg_protocol::Document;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use super::choice::quoted;

/// First labels of hosts, and segments of paths, where people are sent to sign in.
const SIGN_ON_HOSTS: [&str; 9] =
    ["login", "signin", "signon", "sso", "auth", "accounts", "idp", "adfs", "sts"];
const SIGN_ON_PATHS: [&str; 9] =
    ["login", "signin", "signon", "logon", "sso", "authorize", "saml", "saml2", "realms"];
/// OAuth's and SAML's way of asking for a sign-on.
const SIGN_ON_PARAMETERS: [&str; 2] = ["redirecturi", "samlrequest"];
/// These count only together with a parameter that says where to go afterwards.
const DOUBTFUL_PATHS: [&str; 5] = ["auth", "session", "sessions", "account", "identity"];
const RETURN_PARAMETERS: [&str; 7] =
    ["next", "return", "returnto", "returnurl", "redirect", "redirectto", "continue"];
/// Here a page is about signing in.
const MANUAL_PATHS: [&str; 6] = ["docs", "help", "wiki", "blog", "guide", "guides"];

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct LoginNotes {
    /// The name of the saved login that was used; several stand between commas.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub authenticated_session: Option<String>,
    /// The site showed a sign-in page in spite of the login.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub session_expired_suspected: bool,
    /// A saved login that covers the site and was not used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggested_profile: Option<String>,
    /// Why the site's changes to the login, such as a rotated cookie, are not saved yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub login_save_error: Option<String>,
    /// The same in words, with what to do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// The site asked for a sign-in, whether or not a login covered it.
    #[serde(skip)]
    pub signed_out: bool,
}

impl LoginNotes {
    /// Sets `login_save_error` and appends its explanation to `note`. Does nothing for `None`.
    pub fn add_save_error(&mut self, error_message: Option<String>) {
        let Some(error_message) = error_message else { return };
        let sentence = format!(
            "The site changed the login, and saving the change failed. {error_message} abg retries \
             while it runs; if it exits first, the user may have to replace the login."
        );
        self.note = Some(self.note.take().map_or_default(|note| note + " ") + &sentence);
        self.login_save_error = Some(error_message);
    }
}

pub struct Facts<'a> {
    pub used: Vec<&'a str>,
    /// One of `used` covers the site.
    pub covered: bool,
    pub signed_out: bool,
    /// Enabled logins that cover the site and were not loaded.
    pub fitting: Vec<String>,
}

impl From<Facts<'_>> for LoginNotes {
    fn from(Facts { used, covered, signed_out, fitting }: Facts) -> Self {
        let names = quoted(&used, " and ");
        let use_of_login = match (used.is_empty(), covered, signed_out) {
            (true, _, false) => None,
            (true, _, true) => Some("The site asks for a sign-in.".to_owned()),
            (false, false, _) => {
                Some(format!("The saved login {names} has nothing for this site."))
            }
            (false, true, false) => {
                Some(format!("Read with the saved login {names}; the content may be private."))
            }
            (false, true, true) => Some(format!(
                "The site asks for a sign-in, so the saved login {names} has probably expired. Ask \
                 the user to replace it with a fresh export. Do not try to sign in."
            )),
        };
        let advice = match &fitting[..] {
            [] if signed_out && !covered => {
                Some("Ask the user to save a login for it. Do not try to sign in.".to_owned())
            }
            [] => None,
            fitting => Some(format!(
                "A saved login covers this site: to use it, set profile to {}.",
                quoted(fitting, " or ")
            )),
        };
        let sentences: Vec<_> = use_of_login.into_iter().chain(advice).collect();
        Self {
            authenticated_session: (!used.is_empty()).then(|| used.join(",")),
            session_expired_suspected: covered && signed_out,
            suggested_profile: fitting.into_iter().next(),
            login_save_error: None,
            note: (!sentences.is_empty()).then(|| sentences.join(" ")),
            signed_out,
        }
    }
}

/// Whether the site answered `asked` by asking for a sign-in.
pub fn is_signed_out(asked: &Url, document: &Document) -> bool {
    let url = &document.url;
    let is_titled = document.title.as_deref().is_some_and(is_sign_on_title);
    let was_sent_on = is_sign_on(url, asked) && !is_sign_on(asked, url);
    document.login_wall
        || document.status == Some(401)
        || (is_titled || was_sent_on) && !has_segment(url, &MANUAL_PATHS)
}

/// For a sign-on page that has only buttons, is drawn by a script, or could not be reached.
fn is_sign_on(url: &Url, other: &Url) -> bool {
    let first_label = url.host_str().and_then(|host| host.split('.').next()).unwrap_or_default();
    let has_parameter = |names: &[&str]| url.query_pairs().any(|(name, _)| is_among(&name, names));
    url.host() != other.host() && SIGN_ON_HOSTS.contains(&first_label)
        || has_segment(url, &SIGN_ON_PATHS)
        || has_parameter(&SIGN_ON_PARAMETERS)
        || has_segment(url, &DOUBTFUL_PATHS) && has_parameter(&RETURN_PARAMETERS)
}

/// "Sign in", alone or beside the site's name.
fn is_sign_on_title(title: &str) -> bool {
    let mut parts = title.split(['|', '·', '–', '—']).flat_map(|part| part.split(" - "));
    parts.any(|part| is_among(part, &["signin", "login", "singlesignon"]))
}

fn has_segment(url: &Url, names: &[&str]) -> bool {
    url.path().split('/').any(|segment| is_among(segment.split('.').next().unwrap_or(""), names))
}

fn is_among(word: &str, names: &[&str]) -> bool {
    names.contains(&word.replace(['-', '_', ' '], "").to_ascii_lowercase().as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bounce_to_a_sign_on_page_is_told_from_a_page_about_one() {
        for (asked, arrived, signed_out) in [
            ("https://a.test/inbox", "https://sso.corp.test/start", true),
            ("https://a.test/inbox", "https://b.test/o?redirect_uri=x", true),
            ("https://a.test/inbox", "https://a.test/users/sign_in?next=/inbox", true),
            ("https://a.test/inbox", "https://a.test/Login.aspx", true),
            ("https://a.test/inbox", "https://a.test/login/start", true),
            ("https://a.test/inbox", "https://a.test/auth?next=/inbox", true),
            ("https://a.test/inbox", "https://a.test/session/new?return_to=/inbox", true),
            ("https://a.test/inbox", "https://b.test/auth/realms/x", true),
            ("https://a.test/me", "https://a.test/account/", false),
            ("https://a.test/docs/auth", "https://a.test/docs/auth/", false),
            ("https://a.test/old", "https://a.test/docs/login", false),
            ("https://a.test/guide/login", "https://a.test/guide/login/", false),
            ("https://a.test/", "https://www.a.test/authors", false),
            ("https://accounts.a.test/", "https://accounts.a.test/profile", false),
            ("https://a.test/login", "https://a.test/inbox", false),
        ] {
            let document = Document::unanswered(arrived.parse().unwrap());
            assert_eq!(is_signed_out(&asked.parse().unwrap(), &document), signed_out, "{arrived}");
        }
    }

    #[test]
    fn a_title_that_only_says_sign_in_counts_outside_a_manual() {
        for (path, title, signed_out) in [
            ("/inbox", "Sign in", true),
            ("/inbox", "Acme - Log In", true),
            ("/inbox", "Login fails on Safari | Acme", false),
            ("/docs/auth/", "Login", false),
        ] {
            let url: Url = format!("https://a.test{path}").parse().unwrap();
            let document =
                Document { title: Some(title.into()), ..Document::unanswered(url.clone()) };
            assert_eq!(is_signed_out(&url, &document), signed_out, "{title}");
        }
    }
}
