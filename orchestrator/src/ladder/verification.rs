//! Decides what a browser's result means for an HTTP page whose scripts might change its content.

use abg_protocol::{Document, ErrorType, Failure, Format, Page, Reason};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verification {
    /// The browser read the same content, so the HTTP page is delivered.
    Confirmed,
    /// The browser's page or failure replaces the HTTP page, and the ladder continues from it.
    Superseded,
    /// No browser is installed, or the page finished loading and showed nothing, as one does that hides
    /// its body until a script runs. A retry would end the same, so the HTTP page is delivered as partial.
    Inconclusive,
    /// The browser did not finish reading the page. The fetch fails as `unverified_shell`.
    Interrupted,
}

/// Compares `http_page` with the browser's result for the same request.
pub fn evaluate_verification(
    http_page: &Page,
    browser_result: Result<&Page, &Failure>,
    format: Format,
) -> Verification {
    match browser_result {
        Ok(rendered) => {
            // A DOM is serialized differently from its source, so only its text can be compared.
            let is_equal = rendered.text_chars == http_page.text_chars
                && (format == Format::Html || rendered.content == http_page.content);
            match (is_equal, rendered.partial_reason) {
                (true, None) => Verification::Confirmed,
                (true, Some(_)) => Verification::Interrupted,
                (false, _) => Verification::Superseded,
            }
        }
        Err(failure) => evaluate_failure(http_page, failure),
    }
}

fn evaluate_failure(http_page: &Page, failure: &Failure) -> Verification {
    use ErrorType as E;
    let has_navigated =
        failure.document.as_ref().is_some_and(|document| document.url != http_page.document.url);
    let is_empty = matches!(failure.reason, Reason::BlankPage | Reason::JavascriptShell);
    match failure.reason.error_type() {
        E::Timeout | E::ProviderError => Verification::Interrupted,
        E::EnvironmentError => match failure.reason {
            Reason::BrowserMissing | Reason::ProviderMissing | Reason::ImageMissing => {
                Verification::Inconclusive
            }
            Reason::EngineUnavailable => Verification::Interrupted,
            _ => Verification::Superseded,
        },
        _ if has_navigated => Verification::Superseded,
        E::ContentMissing if is_empty && failure.settled => Verification::Inconclusive,
        E::ContentMissing if is_empty => Verification::Interrupted,
        E::Http429 | E::Http5xx | E::DnsError | E::ConnectionError | E::TlsError => {
            Verification::Interrupted
        }
        E::ContentMissing
        | E::ContentMismatch
        | E::Http403
        | E::IpBlocked
        | E::JavascriptRequired
        | E::ChallengeSuspected
        | E::InteractiveChallenge
        | E::NotMeasured
        | E::None => Verification::Superseded,
    }
}

/// Returns the failure for an `http_page` whose verification ended in `browser_failure`.
pub fn create_unverified_failure(http_page: &Page, browser_failure: &Failure) -> Failure {
    let retry_after_s = browser_failure.document.as_ref().and_then(|it| it.retry_after_s);
    let detail = format!(
        "{} {} Try again, or set allow_browser to false (--no-browser) to get the unverified \
         HTML's content as a partial result.",
        Reason::UnverifiedShell.sentence(),
        browser_failure.sentence()
    );
    Failure::new(Reason::UnverifiedShell, &http_page.evidence)
        .with_detail(detail)
        .at(Document { retry_after_s, ..http_page.document.clone() })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::Verification::*;
    use super::*;

    fn create_page(overrides: Value) -> Page {
        let mut page = json!({"document": {"url": "http://a.test/"}, "content": "0 orders"});
        page.as_object_mut().unwrap().extend(overrides.as_object().unwrap().clone());
        serde_json::from_value(page).unwrap()
    }

    #[test]
    fn confirms_only_complete_page_with_equal_content() {
        let http_page = create_page(json!({}));
        for (overrides, format, expected) in [
            (json!({}), Format::Text, Confirmed),
            (json!({"content": "7 orders"}), Format::Text, Superseded),
            (json!({"content": "<p>0 orders</p>"}), Format::Html, Confirmed),
            (json!({"text_chars": 9}), Format::Html, Superseded),
            (json!({"partial_reason": "still_loading"}), Format::Text, Interrupted),
            (json!({"partial_reason": "still_loading", "text_chars": 9}), Format::Text, Superseded),
        ] {
            let rendered = create_page(overrides.clone());
            let actual = evaluate_verification(&http_page, Ok(&rendered), format);
            assert_eq!(actual, expected, "{overrides}");
        }
    }

    #[test]
    fn classifies_browser_failures() {
        use Reason::*;
        let http_page = create_page(json!({}));
        for (reason, path, settled, expected) in [
            (Challenge, "/", false, Superseded),
            (NotFound, "/moved", false, Superseded),
            (HostDenied, "/moved", false, Superseded),
            (JavascriptShell, "/app", true, Superseded),
            (ErrorPage, "/", true, Superseded),
            (SoftNotFound, "/", true, Superseded),
            (SandboxUnavailable, "/", false, Superseded),
            (BrowserMissing, "/", false, Inconclusive),
            (ImageMissing, "/", false, Inconclusive),
            (EngineUnavailable, "/", false, Interrupted),
            (BlankPage, "/", true, Inconclusive),
            (JavascriptShell, "/", false, Interrupted),
            (TimedOut, "/", false, Interrupted),
            (RateLimited, "/", false, Interrupted),
            (ServerError, "/", false, Interrupted),
            (ProviderCrashed, "/", false, Interrupted),
            (ProviderKilled, "/", false, Interrupted),
        ] {
            let document = Document::unanswered(http_page.document.url.join(path).unwrap());
            let failure = Failure { settled, ..Failure::new(reason, "").at(document) };
            let actual = evaluate_verification(&http_page, Err(&failure), Format::Text);
            assert_eq!(actual, expected, "{reason:?} at {path}");
        }
    }

    #[test]
    fn never_confirms_after_failure() {
        let http_page = create_page(json!({}));
        for &reason in Reason::ALL {
            let failure = Failure::new(reason, "");
            assert_ne!(evaluate_verification(&http_page, Err(&failure), Format::Text), Confirmed);
        }
    }
}
