//! Which saved logins a call asks for, and which of the stored ones that means.

use std::str::FromStr;

use abg_protocol::{Failure, Reason};
use url::Url;

use super::login::{Label, MAX_NAME_CHARS, folded};
use crate::request::InvalidRequest;

/// A site with single sign-on takes two or three.
const MAX_NAMED: usize = 16;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum ProfileChoice {
    #[default]
    None,
    /// The enabled login that covers the URL, if there is one.
    Auto,
    Named(Vec<String>),
}

impl FromStr for ProfileChoice {
    type Err = InvalidRequest;

    fn from_str(text: &str) -> Result<Self, InvalidRequest> {
        let names: Vec<_> = text.split(',').map(str::trim).filter(|it| !it.is_empty()).collect();
        let is_name = |name: &&str| {
            !is_reserved(name)
                && name.chars().count() <= MAX_NAME_CHARS
                && !name.contains(char::is_control)
        };
        match &names[..] {
            [] => Ok(Self::None),
            [word] if word.eq_ignore_ascii_case("none") => Ok(Self::None),
            [word] if word.eq_ignore_ascii_case("auto") => Ok(Self::Auto),
            names if names.len() <= MAX_NAMED && names.iter().all(is_name) => {
                Ok(Self::Named(names.iter().map(|&name| name.to_owned()).collect()))
            }
            _ => Err(InvalidRequest(format!(
                "profile must be none, auto, or up to {MAX_NAMED} names of logins between commas"
            ))),
        }
    }
}

pub fn is_reserved(name: &str) -> bool {
    ["none", "auto"].iter().any(|word| name.eq_ignore_ascii_case(word))
}

impl ProfileChoice {
    /// Those that cover `url` come first.
    pub(super) fn among<'a>(
        &self,
        labels: &'a [Label],
        url: &Url,
    ) -> Result<Vec<&'a Label>, Failure> {
        let mut chosen = Vec::<&Label>::new();
        match self {
            Self::None => {}
            Self::Auto => {
                chosen.extend(fitting(labels, url));
                if chosen.len() > 1 {
                    let names = quoted(chosen.iter().map(|label| &label.name), " and ");
                    return Err(Failure::new(Reason::LoginAmbiguous, "profile: auto").with_detail(
                        format!("The logins {names} cover this site. Name one in profile."),
                    ));
                }
            }
            Self::Named(names) => {
                for name in names {
                    let label =
                        usable(labels.iter().find(|it| folded(&it.name) == folded(name)), name)?;
                    if chosen.iter().all(|earlier| earlier.id != label.id) {
                        chosen.push(label);
                    }
                }
            }
        }
        chosen.sort_by_key(|label| !label.domains.cover(url));
        Ok(chosen)
    }
}

pub(super) fn fitting<'a>(labels: &'a [Label], url: &Url) -> impl Iterator<Item = &'a Label> {
    labels.iter().filter(move |label| label.enabled && label.domains.cover(url))
}

/// `label` is what the store holds for `name`.
pub(super) fn usable<'a>(label: Option<&'a Label>, name: &str) -> Result<&'a Label, Failure> {
    let refuse = |reason, detail: String| Err(Failure::new(reason, "profile").with_detail(detail));
    match label {
        Some(label) if label.enabled => Ok(label),
        Some(_) => refuse(
            Reason::LoginDisabled,
            format!("The login \"{name}\" is disabled. Only its owner can enable it."),
        ),
        None => refuse(
            Reason::LoginUnknown,
            format!("There is no saved login named \"{name}\". profile auto finds one by domain."),
        ),
    }
}

pub(super) fn quoted(names: impl IntoIterator<Item = impl AsRef<str>>, between: &str) -> String {
    let quoted: Vec<_> = names.into_iter().map(|name| format!("\"{}\"", name.as_ref())).collect();
    quoted.join(between)
}
