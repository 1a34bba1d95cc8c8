//! What a tool gives back, and the shape in which callers get it.

use abg_protocol::Content;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::paging::{Part, Portion};
use crate::service::{ApiError, ErrorBody};

pub const IMAGE_TYPE: &str = "image/jpeg";

/// A tool's whole answer, before paging.
pub struct Reply<T> {
    ok: bool,
    fields: T,
    content: Content,
    matches: Option<Vec<String>>,
    extras: Extras,
}

/// What only the first part of a reply has.
#[derive(Default)]
pub struct Extras {
    notes: Vec<String>,
    image: Option<String>,
}

impl<T: Serialize> Reply<T> {
    pub fn new(fields: T, text: impl Into<String>) -> Self {
        Self::of_content(fields, Content::Text(text.into()))
    }

    pub fn of_content(fields: T, content: Content) -> Self {
        Self { ok: true, fields, content, matches: None, extras: Extras::default() }
    }

    /// The tool ran, and `text` says why it has nothing to give.
    pub fn failed(fields: T, text: impl Into<String>) -> Self {
        Self { ok: false, ..Self::new(fields, text) }
    }

    /// Words beside the content, for the many clients that show a model nothing but text.
    pub fn with_note(mut self, note: impl Into<String>) -> Self {
        self.extras.notes.push(note.into());
        self
    }

    pub fn with_image(mut self, jpeg_base64: String) -> Self {
        self.extras.image = Some(jpeg_base64);
        self
    }

    pub fn with_matches(self, matches: Vec<String>) -> Self {
        Self { matches: Some(matches), ..self }
    }

    pub(super) fn split(self) -> (Portion, Extras) {
        let mut fields = Map::from_iter([("ok".to_owned(), self.ok.into())]);
        fields.extend(object(&self.fields));
        (Portion { fields, content: self.content, matches: self.matches }, self.extras)
    }
}

/// One call's result. This is also what a service sends to an `abg mcp` that forwards to it.
#[derive(Serialize, Deserialize)]
pub struct Answer {
    /// Has `ok`, and the text as `content`.
    pub fields: Map<String, Value>,
    pub notes: Vec<String>,
    /// In base64.
    pub image: Option<String>,
}

impl Answer {
    pub(super) fn new(
        Part { portion, next_cursor, percent }: Part,
        Extras { mut notes, image }: Extras,
        text_key: Option<&str>,
        continued_by: Option<&str>,
    ) -> Self {
        let Portion { mut fields, content, matches } = portion;
        let text = content.to_text();
        for key in text_key.into_iter().chain(["content"]) {
            fields.insert(key.into(), json!(text));
        }
        if let Some(matches) = matches {
            notes.extend((!matches.is_empty()).then(|| format!("Selected: {}", json!(matches))));
            fields.insert("selected_content".into(), matches.into());
        }
        if let Some(tool) = continued_by {
            notes.extend(next_cursor.iter().map(|cursor| {
                format!(
                    "{percent}% so far. For the next part, call {tool} with cursor \"{cursor}\"."
                )
            }));
            fields.insert("next_cursor".into(), next_cursor.into());
        }
        Self { fields, notes, image }
    }

    pub fn is_ok(&self) -> bool {
        self.fields.get("ok") == Some(&Value::Bool(true))
    }

    pub fn text(&self) -> &str {
        self.fields.get("content").and_then(Value::as_str).unwrap_or_default()
    }
}

impl From<ApiError> for Answer {
    fn from(error: ApiError) -> Self {
        let ErrorBody { error, detail } = error.body;
        let fields = json!({
            "ok": false, "error": error, "detail": detail, "message": detail, "content": detail,
        });
        Self { fields: object(&fields), notes: Vec::new(), image: None }
    }
}

/// A struct's fields.
pub fn object(value: &impl Serialize) -> Map<String, Value> {
    match json!(value) {
        Value::Object(fields) => fields,
        _ => Map::new(),
    }
}
