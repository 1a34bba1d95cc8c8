//! Whatever a provider prints, on its way to the caller.

use std::sync::LazyLock;

use abg_protocol::{Format, Outcome};
use url::Url;

use super::answer::page_or_failure;
use super::last_word;
use crate::json_line::json_line;
use crate::request::{FetchOptions, FetchRequest};
use crate::result::{FetchResult, Source};
use crate::settings::tests::settings;

/// A title or a detail, as it is clipped, with a reason's sentence around it.
const MAX_NOTE_BYTES: usize = 2200;

static REQUESTS: LazyLock<[FetchRequest; 3]> = LazyLock::new(|| {
    [Format::Text, Format::Links, Format::Meta].map(|format| {
        let options = FetchOptions { format: Some(format), ..FetchOptions::default() };
        FetchRequest::new("http://a.test/", options, &settings(&[])).unwrap()
    })
});

#[test]
fn fuzz_provider_line() {
    abg_fuzz::run("provider_line", |line| {
        let Ok(outcome) = serde_json::from_slice::<Outcome>(line) else { return };
        let again = serde_json::from_str::<Outcome>(&serde_json::to_string(&outcome).unwrap());
        assert!(again.unwrap().session == outcome.session);

        for request in &*REQUESTS {
            let format = request.reading.format;
            let result = match page_or_failure(outcome.answer.clone(), format) {
                Ok(page) => FetchResult::delivered(request, Source::Http, page),
                Err(failure) => FetchResult::failed(request, failure.clone(), last_word(&failure)),
            };
            // As a client of the service reads it.
            let line = json_line(&result).unwrap();
            assert_eq!(line.matches(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}']).count(), 1);
            let read: FetchResult = serde_json::from_str(&line).unwrap();
            assert!(read.content == result.content && read.content.fits(format));
            assert_eq!(read.ok, read.reason.is_none());
            assert!(matches!(Url::parse(&read.final_url).unwrap().scheme(), "http" | "https"));
            assert!(read.status.is_none_or(|status| (100..600).contains(&status)));
            assert!(read.age_hours.is_none_or(|age| age >= 0.0));
            let notes = [read.title, read.content_type, read.detail];
            assert!(notes.iter().flatten().all(|note| note.len() <= MAX_NOTE_BYTES));
        }
    });
}
