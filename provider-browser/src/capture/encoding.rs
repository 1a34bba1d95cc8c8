//! Whether Chromium guessed a document's encoding wrongly.
//!
//! It guesses from the first bytes that arrive, and takes plain ASCII there for Windows-1252.

use encoding_rs::{Encoding, UTF_8};

use super::snapshot::{Document, Node};

pub fn is_garbled(document: Document, html: &str) -> bool {
    Encoding::for_label(document.encoding().as_bytes())
        .filter(|&used| used.output_encoding() != UTF_8 && !document.nodes().any(declares_encoding))
        .is_some_and(|used| used.encode(html).0.utf8_chunks().any(|it| !it.valid().is_ascii()))
}

fn declares_encoding(node: Node) -> bool {
    let names_one = |content: &str| content.to_ascii_lowercase().contains("charset");
    node.is_any(&["meta"])
        && (node.attribute("charset").is_some() || node.attribute("content").is_some_and(names_one))
}
