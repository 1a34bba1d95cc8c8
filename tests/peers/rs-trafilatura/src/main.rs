//! Answers each line `{"url", "html"}` on stdin with a line `{"text", "ms"}`, as the `extract`
//! example of `abg-page` does.

use std::error::Error;
use std::io;
use std::time::Instant;

use rs_trafilatura::{Options, extract_with_options};
use serde_json::{Value, json};

fn main() -> Result<(), Box<dyn Error>> {
    for line in io::stdin().lines() {
        let page: Value = serde_json::from_str(&line?)?;
        let html = page["html"].as_str().ok_or("a line has no html")?;
        let options = Options { url: page["url"].as_str().map(Into::into), ..Options::default() };
        let start = Instant::now();
        let text = extract_with_options(html, &options).map(|found| found.content_text);
        let ms = start.elapsed().as_secs_f64() * 1000.0;
        println!("{}", json!({"text": text.unwrap_or_default(), "ms": ms}));
    }
    Ok(())
}
