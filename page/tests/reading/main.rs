//! The reader, through its public face.

#![allow(clippy::unwrap_used)]

mod corpus;
mod documents;
mod formats;
mod hostile;
mod main_content;
mod markdown;
mod masking;
mod properties;
mod verdicts;

use abg_page::{Body, Parsed, Response};
use abg_protocol::{Content, Failure, Format, Page, Reading, Reason, Scope};
use url::Url;

/// A response under construction.
#[derive(Clone)]
struct Site {
    url: Url,
    status: u16,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
    rendered: bool,
}

fn site(body: impl Into<Vec<u8>>) -> Site {
    let url = "https://site.test/docs/page".parse().unwrap();
    Site { url, status: 200, headers: Vec::new(), body: body.into(), rendered: false }
        .of_type("text/html")
}

impl Site {
    fn status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    fn of_type(self, content_type: &str) -> Self {
        self.header("Content-Type", content_type)
    }

    fn rendered(self) -> Self {
        Self { rendered: true, ..self }
    }

    fn parsed(&self) -> Parsed<'_> {
        let body = match self.rendered {
            true => Body::Rendered(str::from_utf8(&self.body).unwrap()),
            false => Body::Bytes(&self.body),
        };
        Parsed::new(Response { url: &self.url, status: self.status, headers: &self.headers, body })
    }

    fn read(&self, format: Format, scope: Scope) -> Result<Page, Failure> {
        self.parsed().read(&Reading { format, scope, ..Reading::default() })
    }

    #[track_caller]
    fn string(&self, format: Format, scope: Scope) -> String {
        string(self.read(format, scope).unwrap())
    }

    #[track_caller]
    fn text(&self) -> String {
        self.string(Format::Text, Scope::Full)
    }

    /// Whether the page is doubtful, or why it is refused.
    fn verdict(&self) -> Result<bool, Reason> {
        let verdict = self.parsed().verdict(&Reading::default());
        verdict.map(|accepted| accepted.doubtful).map_err(|failure| failure.reason)
    }
}

fn string(page: Page) -> String {
    match page.content {
        Content::Text(text) => text,
        other => panic!("not a string: {other:?}"),
    }
}

/// Paragraphs of ordinary prose, no two alike.
fn prose(paragraphs: usize) -> String {
    let paragraph = |n| {
        format!(
            "<p>On day {n} of the survey the river ran high, and the crew measured its depth at \
             each of the old markers. The readings were lower than the year before, which nobody \
             in the valley had expected after so wet a spring.</p>"
        )
    };
    (1..=paragraphs).map(paragraph).collect()
}
