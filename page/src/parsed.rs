//! One response, parsed once, and the questions that a provider asks of it.

use std::borrow::Cow;

use abg_mask::Mask;
use abg_protocol::{Content, Document, Failure, Page, Reading, Reason};
use encoding_rs::UTF_8;
use url::Url;

use crate::charset::detect_legacy_encoding;
use crate::html::Html;
use crate::response::Kind;
use crate::tree::{Id, Origin};
use crate::verdict::{self, Accepted, Signs};
use crate::{Body, Response, formats, pdf};

pub struct Parsed<'a> {
    response: Response<'a>,
    /// A body that cannot be read fails only once the status has had its say.
    body: Result<Readable<'a>, Failure>,
}

enum Readable<'a> {
    Html(Box<Html<'a>>),
    Text { text: Cow<'a, str>, title: Option<String>, kind: Kind },
}

impl<'a> Parsed<'a> {
    pub fn new(response: Response<'a>) -> Self {
        Self { response, body: Readable::new(&response) }
    }

    /// Replaces the values of `mask` in the body, so that neither the content nor the outcome of a
    /// condition depends on them. Call [`Self::refresh`] first: its target may contain a value.
    pub fn with_mask(self, mask: &Mask) -> Self {
        if mask.is_empty() {
            return self;
        }
        Self { body: self.body.map(|body| body.with_mask(mask)), ..self }
    }

    /// Where a `Refresh` header or its `<meta>` leads, if that can be followed like a redirect.
    pub fn refresh(&self) -> Option<Url> {
        verdict::refresh_target(&Signs::new(&self.response, self.html()?))
    }

    pub fn document(&self) -> Document {
        let title = match &self.body {
            Ok(Readable::Html(html)) => html.title.clone(),
            Ok(Readable::Text { title, .. }) => title.clone(),
            Err(_) => None,
        };
        Document {
            url: self.response.url.clone(),
            status: Some(self.response.status),
            title,
            content_type: match &self.body {
                Ok(Readable::Text { kind: Kind::Pdf, .. }) => Some("application/pdf".into()),
                _ => self.response.media_type(),
            },
            retry_after_s: self.response.retry_after_s(),
            login_wall: self.html().is_some_and(verdict::is_login_wall),
        }
    }

    /// Whether this is the page that `reading` asks for. Nothing is extracted or rendered.
    pub fn verdict(&self, reading: &Reading) -> Result<Accepted, Failure> {
        self.judge(reading).map(|(accepted, ..)| accepted)
    }

    /// The verdict and, for an accepted page, its content.
    pub fn read(&self, reading: &Reading) -> Result<Page, Failure> {
        let (accepted, body, selected) = self.judge(reading)?;
        let output = match body {
            Readable::Html(html) => formats::of_html(html, reading, &selected),
            Readable::Text { text, title, .. } => {
                formats::of_text(text, title.as_deref(), reading.format)
            }
        };
        Ok(Page {
            document: self.document(),
            content: output.content,
            matches: output.matches,
            text_chars: accepted.text_chars,
            omitted_chars: output.omitted_chars,
            evidence: accepted.evidence,
            doubtful: accepted.doubtful,
            passed_challenge: false,
            age_hours: None,
            partial_reason: None,
        })
    }

    /// The content and the characters left out of it, with no verdict: a browsing agent reads an
    /// error page or a shell like any other.
    pub fn extract(&self, reading: &Reading) -> Result<(Content, u64), Failure> {
        let output = match self.body.as_ref().map_err(Clone::clone)? {
            Readable::Html(html) => {
                formats::of_html(html, reading, &verdict::check_html(html, reading)?.selected)
            }
            Readable::Text { text, title, .. } => {
                formats::of_text(text, title.as_deref(), reading.format)
            }
        };
        Ok((output.content, output.omitted_chars))
    }

    /// The verdict, with the body that passed and the elements that the selector matched.
    fn judge(&self, reading: &Reading) -> Result<(Accepted, &Readable<'a>, Vec<Id>), Failure> {
        let judged = match &self.body {
            Ok(body @ Readable::Html(html)) => verdict::of_html(&self.response, html, reading)
                .map(|(accepted, selected)| (accepted, body, selected)),
            Ok(body @ Readable::Text { text, .. }) => {
                verdict::of_text(&self.response, text, reading)
                    .map(|accepted| (accepted, body, Vec::new()))
            }
            Err(unreadable) => verdict::of_head(&self.response).and(Err(unreadable.clone())),
        };
        judged.map_err(|failure| failure.at(self.document()))
    }

    pub(crate) fn html(&self) -> Option<&Html<'a>> {
        match &self.body {
            Ok(Readable::Html(html)) => Some(html),
            _ => None,
        }
    }
}

impl<'a> Readable<'a> {
    fn new(response: &Response<'a>) -> Result<Self, Failure> {
        let rendered = |dom, origin| Self::html(Html::rendered(dom, origin, response.url));
        let bytes = match response.body {
            Body::Rendered(dom) => return rendered(dom, Origin::Rendered),
            Body::Verbatim(dom) => return rendered(dom, Origin::Verbatim),
            Body::Bytes(bytes) => bytes,
        };
        let (kind, encoding) = (response.kind(bytes), response.encoding(bytes));
        match kind {
            Kind::Html => Self::html(Html::decode(bytes, encoding, response.url)),
            Kind::Text => Ok(Self::Text {
                text: (encoding
                    .or_else(|| detect_legacy_encoding(bytes, response.url))
                    .unwrap_or(UTF_8))
                .decode(bytes)
                .0,
                title: None,
                kind,
            }),
            Kind::Pdf => pdf::read(bytes).map(|pdf| Self::Text {
                text: pdf.text.into(),
                title: pdf.title,
                kind,
            }),
            Kind::Unsupported => {
                let media_type = response.media_type().filter(|name| !name.starts_with("text/"));
                let media_type = media_type.unwrap_or_else(|| "binary data".into());
                Err(Failure::new(Reason::UnsupportedType, media_type))
            }
        }
    }

    fn with_mask(self, mask: &Mask) -> Self {
        match self {
            Self::Html(html) => Self::Html(Box::new(html.with_mask(mask))),
            Self::Text { mut text, mut title, kind } => {
                for string in title.iter_mut().chain([text.to_mut()]) {
                    mask.apply_in_place(string);
                }
                Self::Text { text, title, kind }
            }
        }
    }

    fn html(parsed: Result<Html<'a>, String>) -> Result<Self, Failure> {
        parsed.map(|html| Self::Html(Box::new(html))).map_err(|limit| {
            let detail = format!("The page has {limit}, which is more than abg reads.");
            Failure::new(Reason::TooLarge, limit).with_detail(detail)
        })
    }
}
