//! Hands a response to the reader of pages.

use abg_page::mask::Mask;
use abg_page::{Body, Parsed, Response};
use abg_protocol::{Failure, Format, Page, RawResponse, Reading, Scope};

pub fn parse(response: &RawResponse) -> Parsed<'_> {
    let RawResponse { url, status, headers, body } = response;
    Parsed::new(Response { url, status: *status, headers, body: Body::Bytes(body) })
}

/// Reads another provider's `response`. With a `mask`, the cookies that it sets are masked too.
pub fn read_raw(
    response: &RawResponse,
    reading: &Reading,
    mask: Option<Mask>,
) -> Result<Page, Failure> {
    let Some(mut mask) = mask else { return parse(response).read(reading) };
    for (name, value) in &response.headers {
        if name.eq_ignore_ascii_case("set-cookie") {
            mask.add_set_cookie(value);
        }
    }
    parse(response).with_mask(&mask).read(reading)
}

/// Why a response that is no success is none: a wall, or else its status.
pub fn refusal(response: &RawResponse) -> Option<Failure> {
    let failed = !(200..300).contains(&response.status);
    failed.then(|| parse(response).verdict(&Reading::default()).err()).flatten()
}

/// Reads a page, so that the first real one finds the reader's code, tables and heap in memory.
pub fn rehearse() {
    /// Together they are as long as a usual page.
    const COPIES: usize = 100;
    let response = RawResponse {
        url: "https://rehearsal.invalid/".parse().expect("it is a URL"),
        status: 200,
        headers: vec![("content-type".to_owned(), "text/html".to_owned())],
        body: include_bytes!("rehearsal.html").repeat(COPIES),
    };
    let reading = Reading { format: Format::Markdown, scope: Scope::Main, ..Reading::default() };
    drop(std::hint::black_box(parse(&response).read(&reading)));
}
