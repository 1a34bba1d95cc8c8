//! What a caller wants from a page, and the shapes in which it comes back.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How to read a page. The conditions see the whole page, whatever `scope` is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Reading {
    pub format: Format,
    pub scope: Scope,
    /// CSS: the content is the matches only.
    pub selector: Option<String>,
    /// Text that must occur in the HTML or in the page's text.
    pub expected_text: Option<String>,
    /// CSS that must match something.
    pub wait_for: Option<String>,
    /// `selector` fills only the page's `matches`, and the content is as it would be without it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub matches_aside: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    #[default]
    Text,
    Html,
    Markdown,
    Links,
    Meta,
}

impl Format {
    /// Markdown is for reading, so it leaves out the furniture; the others give everything.
    pub fn default_scope(self) -> Scope {
        match self {
            Self::Markdown => Scope::Main,
            Self::Text | Self::Html | Self::Links | Self::Meta => Scope::Full,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Main,
    #[default]
    Full,
}

/// A page in one of the formats: a string for `text`, `html` and `markdown`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Content {
    Text(String),
    Links(Vec<Link>),
    Meta(Box<Meta>),
}

impl Content {
    /// Nothing, in the shape that `format` promises.
    pub fn empty(format: Format) -> Self {
        match format {
            Format::Text | Format::Html | Format::Markdown => Self::Text(String::new()),
            Format::Links => Self::Links(Vec::new()),
            Format::Meta => Self::Meta(Box::default()),
        }
    }

    pub fn fits(&self, format: Format) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(&Self::empty(format))
    }

    pub fn texts(&mut self) -> Vec<&mut String> {
        match self {
            Self::Text(text) => vec![text],
            Self::Links(links) => {
                links.iter_mut().flat_map(|Link { text, href }| [text, href]).collect()
            }
            Self::Meta(meta) => {
                let Meta { title, h1, lang, canonical, description, og_title, og_image } =
                    &mut **meta;
                let single = [title, lang, canonical, description, og_title, og_image];
                single.into_iter().flatten().chain(h1.iter_mut().flatten()).collect()
            }
        }
    }

    /// The text itself, or the JSON of links and meta.
    pub fn to_text(&self) -> Cow<'_, str> {
        match self {
            Self::Text(text) => text.into(),
            Self::Links(_) | Self::Meta(_) => {
                serde_json::to_string(self).unwrap_or_default().into()
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Link {
    pub text: String,
    pub href: String,
}

/// `title` and `h1` are there for every delivered page; the default value serializes as `{}`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Meta {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub h1: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lang: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub canonical: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub og_title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub og_image: Option<String>,
}
