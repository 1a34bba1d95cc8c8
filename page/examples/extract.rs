//! Answers each line `{"url", "html"}` on stdin with a line `{"text", "ms"}`: the main content, and
//! the time that parsing, judging and extracting took. A page that is not simply accepted adds
//! `doubtful` or `error_type`. The benchmark drives it.

use std::error::Error;
use std::io;
use std::time::Instant;

use abg_page::{Body, Parsed, Response};
use abg_protocol::{Reading, Scope};
use serde::Deserialize;
use serde_json::json;
use url::Url;

/// As in the providers.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Deserialize)]
struct Input {
    url: Url,
    html: String,
}

fn main() -> Result<(), Box<dyn Error>> {
    let headers = [("content-type".into(), "text/html; charset=utf-8".into())];
    let reading = Reading { scope: Scope::Main, ..Reading::default() };
    for line in io::stdin().lines() {
        let Input { url, html } = serde_json::from_str(&line?)?;
        let body = Body::Bytes(html.as_bytes());
        let start = Instant::now();
        let page = Parsed::new(Response { url: &url, status: 200, headers: &headers, body })
            .read(&reading);
        let ms = start.elapsed().as_secs_f64() * 1000.0;
        let answer = match page {
            Ok(page) => json!({"text": page.content, "ms": ms, "doubtful": page.doubtful}),
            Err(failure) => {
                json!({"text": "", "ms": ms, "error_type": failure.reason.error_type()})
            }
        };
        println!("{answer}");
    }
    Ok(())
}
