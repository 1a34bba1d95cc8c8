//! A provider's answer, checked before anything relies on it.

use abg_protocol::{Answer, Document, Failure, Format, Page, Reason, is_web};

use crate::result::STATUSES;

/// For titles, evidence and details. Honest ones are a line long.
const MAX_NOTE_BYTES: usize = 2000;
/// Chromium's own limit.
const MAX_URL_BYTES: usize = 2 << 20;

/// The page in `format` or the failure that `answer` holds.
pub fn page_or_failure(answer: Answer, format: Format) -> Result<Page, Failure> {
    let bad = |what| Failure::new(Reason::BadOutput, what);
    match answer {
        Answer::Page(page) if !page.content.fits(format) => {
            Err(bad("the content is not in the format asked for"))
        }
        Answer::Page(mut page) => {
            page.document =
                checked(page.document).ok_or_else(|| bad("the page's URL is not a web URL"))?;
            clip(&mut page.evidence);
            Ok(*page)
        }
        other => Err(failure_in(other)),
    }
}

/// The failure that an answer amounts to, given that it is not what the job asked for.
pub fn failure_in(answer: Answer) -> Failure {
    let Answer::Failure(mut failure) = answer else {
        return Failure::new(
            Reason::BadOutput,
            "it answered something other than the job asked for",
        );
    };
    failure.document = failure.document.and_then(|document| checked(*document)).map(Box::new);
    failure.detail.iter_mut().chain([&mut failure.evidence]).for_each(clip);
    failure
}

fn checked(mut document: Document) -> Option<Document> {
    document.status = document.status.filter(|status| STATUSES.contains(status));
    document.title.iter_mut().chain(&mut document.content_type).for_each(clip);
    let url = &document.url;
    (is_web(url) && url.as_str().len() <= MAX_URL_BYTES).then_some(document)
}

fn clip(text: &mut String) {
    text.truncate(text.floor_char_boundary(MAX_NOTE_BYTES));
    text.shrink_to_fit();
}
