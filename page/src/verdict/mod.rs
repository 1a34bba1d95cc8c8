//! Is this the page, a wall in front of it, or a shell that scripts have yet to fill?
//!
//! The questions come in that order: a known vendor's wall, any other interstitial, the status,
//! a consent wall or an error page, a shell, and last the caller's own conditions. Walls come
//! before the status because they are sent with any status.

mod conditions;
mod consent;
mod consent_phrases;
mod dynamic_content;
mod error_messages;
mod error_pages;
mod error_phrases;
mod interstitial;
mod login;
mod phrases;
mod refresh;
mod regions;
mod script_writes;
mod scripts;
mod shell;
mod signs;
mod slot_labels;
mod vendors;
mod wording;

use abg_protocol::{Failure, Reading, Reason};

pub use conditions::check_html;
pub use login::is_login_wall;
pub use refresh::refresh_target;
pub use signs::Signs;

use crate::Response;
use crate::html::{Html, one_line};
use crate::tree::Id;

/// The verdict on a page that can be delivered.
#[derive(Clone, Debug)]
pub struct Accepted {
    /// The rule that accepted it.
    pub evidence: String,
    /// It could be a tiny page or an unfilled shell. Over HTTP a browser would tell; in a browser,
    /// a placeholder is still showing beside a little text.
    pub doubtful: bool,
    /// Characters of visible text.
    pub text_chars: u64,
}

impl Accepted {
    fn new(chars: usize) -> Self {
        let evidence = format!("{chars} characters of text");
        Self { evidence, doubtful: false, text_chars: chars as u64 }
    }
}

/// The verdict, and the elements that the selector matched.
pub fn of_html(
    response: &Response,
    html: &Html,
    reading: &Reading,
) -> Result<(Accepted, Vec<Id>), Failure> {
    let signs = Signs::new(response, html);
    if let Some(wall) = vendors::by_page(&signs).or_else(|| interstitial::find(&signs)) {
        return Err(wall);
    }
    of_head(response)?;
    if let Some(failure) =
        consent::find_consent_wall(&signs).or_else(|| error_pages::find_error_page(&signs))
        && !has_expected_content(&signs, reading)
    {
        return Err(failure);
    }
    let doubt = shell::check(&signs)?;
    let met = check_html(html, reading)?;
    let mut accepted = Accepted::new(signs.chars);
    if let Some(doubt) = doubt.filter(|_| !met.settles_doubt) {
        accepted.evidence = format!("{}, but {doubt}", accepted.evidence);
        accepted.doubtful = true;
    }
    Ok((accepted, met.selected))
}

/// Whether the content area has the caller's `expected_text`. A match in a menu or a footer proves
/// nothing, because an error page has those too.
fn has_expected_content(signs: &Signs, reading: &Reading) -> bool {
    reading.expected_text.as_deref().and_then(one_line).is_some_and(|expected| {
        let content = signs.html.blocks.text_where(|it| signs.regions.is_content(it.element));
        one_line(&content).is_some_and(|content| content.contains(&expected))
    })
}

pub fn of_text(response: &Response, text: &str, reading: &Reading) -> Result<Accepted, Failure> {
    if let Some(wall) = vendors::by_text(response, text) {
        return Err(wall);
    }
    of_head(response)?;
    if text.trim().is_empty() {
        return Err(Failure::new(Reason::BlankPage, "empty body"));
    }
    if let Some(failure) = error_pages::find_error_text(response, text)
        && !reading.expected_text.as_ref().is_some_and(|expected| text.contains(expected))
    {
        return Err(failure);
    }
    conditions::check_text(text, reading)?;
    Ok(Accepted::new(text.chars().count()))
}

/// What the status and headers alone rule out.
pub fn of_head(response: &Response) -> Result<(), Failure> {
    if let Some(wall) = vendors::by_text(response, "") {
        return Err(wall);
    }
    let reason = match response.status {
        200..=299 => return Ok(()),
        401 => Reason::Unauthorized,
        // Statuses that HTTP does not define, such as 999, are how some sites turn robots away.
        403 | 600.. => Reason::Forbidden,
        404 | 410 => Reason::NotFound,
        429 => Reason::RateLimited,
        500..=599 => Reason::ServerError,
        _ => Reason::HttpStatus,
    };
    Err(Failure::new(reason, format!("status {}", response.status)))
}
