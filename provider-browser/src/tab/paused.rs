//! What can be done with a request that has been intercepted.

use abg_page::detect_legacy_encoding;
use base64::prelude::{BASE64_STANDARD, Engine};
use encoding_rs::UTF_8;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Head;
use crate::cdp::{Cdp, CdpError, text};

const CHUNK_BYTES: u64 = 1 << 20;
/// An encoding declaration is looked for in this many leading bytes of a document.
const DECLARATION_SCAN_BYTES: usize = 16 << 10;

/// A request that the browser holds until it is told what to do.
pub struct Paused {
    target: Cdp,
    id: String,
}

impl Paused {
    pub fn new(target: &Cdp, params: &Value) -> Self {
        Self { target: target.clone(), id: text(&params["requestId"]).to_owned() }
    }

    pub fn proceed(self) {
        self.target.tell("Fetch.continueRequest", json!({"requestId": self.id}));
    }

    pub fn abort(self) {
        let params = json!({"requestId": self.id, "errorReason": "Aborted"});
        self.target.tell("Fetch.failRequest", params);
    }

    pub fn answer(self, content_type: &str, base64_body: &str) {
        self.fulfill(200, [("content-type", content_type)].into_iter(), base64_body);
    }

    /// Hands back, as HTML, a body that was taken.
    pub fn render(self, head: &Head, body: &[u8]) {
        let declared = head.header("content-type").filter(|_| head.is_html());
        let mut content_type = declared.unwrap_or("text/html").to_owned();
        if !head.names_charset() && !declares_encoding(body) {
            let encoding = detect_legacy_encoding(body, &head.url).unwrap_or(UTF_8);
            content_type = format!("{content_type}; charset={}", encoding.name());
        }
        let headers = head.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let headers = headers.filter(|&(name, _)| name != "content-type");
        let headers = headers.chain([("content-type", content_type.as_str())]);
        self.fulfill(head.status, headers, &BASE64_STANDARD.encode(body));
    }

    fn fulfill<'a>(
        self,
        status: u16,
        headers: impl Iterator<Item = (&'a str, &'a str)>,
        base64_body: &str,
    ) {
        let headers: Vec<_> =
            headers.map(|(name, value)| json!({"name": name, "value": value})).collect();
        self.target.tell(
            "Fetch.fulfillRequest",
            json!({
                "requestId": self.id,
                "responseCode": status,
                // Without one, Chromium refuses a status that it does not know.
                "responsePhrase": "OK",
                "responseHeaders": headers,
                "body": base64_body,
            }),
        );
    }

    /// The decoded body; `None` if it is longer than `max_bytes`.
    pub async fn body(&self, max_bytes: u64) -> Result<Option<Vec<u8>>, CdpError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Chunk {
            #[serde(default)]
            base64_encoded: bool,
            data: String,
            eof: bool,
        }

        let request = json!({"requestId": self.id});
        let taken: Value = self.target.call("Fetch.takeResponseBodyAsStream", request).await?;
        let mut body = Vec::new();
        loop {
            let read = json!({"handle": taken["stream"], "size": CHUNK_BYTES});
            let chunk: Chunk = self.target.call("IO.read", read).await?;
            if chunk.base64_encoded {
                BASE64_STANDARD.decode_vec(chunk.data, &mut body).map_err(|error| {
                    CdpError::Refused { method: "IO.read", message: error.to_string() }
                })?;
            } else {
                body.extend(chunk.data.bytes());
            }
            let too_large = body.len() as u64 > max_bytes;
            if too_large || chunk.eof {
                self.target.tell("IO.close", json!({"handle": taken["stream"]}));
                return Ok((!too_large).then_some(body));
            }
        }
    }
}

/// Whether `body` has a `<meta>` or an XML declaration that names its encoding. A byte order mark
/// needs no check, because it overrides the header.
fn declares_encoding(body: &[u8]) -> bool {
    let start = String::from_utf8_lossy(&body[..body.len().min(DECLARATION_SCAN_BYTES)]);
    start.to_ascii_lowercase().split('<').any(|markup| {
        let tag = markup.split('>').next().unwrap_or_default();
        (tag.starts_with("meta") && tag.contains("charset"))
            || (tag.starts_with("?xml") && tag.contains("encoding"))
    })
}
