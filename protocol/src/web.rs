//! Rules of the web that every part of abg has to apply alike.

use url::Url;

/// Whether this is an http or https URL. No other kind is ever opened or reported.
pub fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

/// Whether a browser follows the `Location` of a response with this status.
pub fn is_redirect(status: u16) -> bool {
    matches!(status, 301..=303 | 307 | 308)
}
