//! Writes snapshots as one HTML document that parses back into the same content.

use std::borrow::Cow;

use abg_page::{FRAME_ATTRIBUTE, HIDDEN_ATTRIBUTE};

use super::encoding::is_garbled;
use super::gaps::Gaps;
use super::snapshot::{Document, Kind, Node, Snapshot};
use super::visibility::{Visibility, is_frame};
use super::{Capture, RemoteFrames};
use crate::tab::Frame;

const VOID: &[&str] = &[
    "area", "base", "br", "col", "embed", "frame", "hr", "img", "input", "link", "meta", "source",
    "track", "wbr",
];
/// Their text is written as it is.
const RAW: &[&str] = &["script", "style"];
/// What they hold is for browsers that lack scripts, frames or plug-ins, as is what a frame holds.
const FALLBACKS: &[&str] = &["noscript", "noframes", "noembed"];
/// Left out of a frame's document, of which only the content is wanted.
const MACHINERY: &[&str] = &["head", "script", "style", "base", "meta", "link"];

pub fn compose(main: &Snapshot, remote: &RemoteFrames) -> Capture {
    let mut writer = Writer { remote, capture: Capture::default() };
    if let Some(document) = main.document(0) {
        writer.capture.url = document.url().to_owned();
        writer.document(document, 0);
        writer.capture.is_garbled = is_garbled(document, &writer.capture.html);
    }
    writer.capture
}

struct Writer<'a> {
    remote: &'a RemoteFrames,
    capture: Capture,
}

/// An element whose children are being written.
struct Open<'a> {
    index: usize,
    /// `None` if it has no end tag.
    tag: Option<Cow<'a, str>>,
    skips_children: bool,
}

impl Writer<'_> {
    fn document(&mut self, document: Document, depth: usize) {
        let visibility = Visibility::of(document, depth > 0);
        let mut open: Vec<Open> = Vec::new();
        for node in document.nodes() {
            let parent = node.parent().map(|parent| parent.index);
            while let Some(closed) = open.pop_if(|last| Some(last.index) != parent) {
                self.end_tag(closed.tag);
            }
            let skipped = open.last().is_some_and(|parent| parent.skips_children)
                || (depth > 0 && node.is_any(MACHINERY));
            let mut tag = None;
            if !skipped {
                self.capture.gaps = self.capture.gaps.max(Gaps::at(node, &visibility));
                tag = self.node(node, &visibility, depth);
            } else if depth == 0 && node.parent().is_some_and(|it| it.is_any(&["noscript"])) {
                self.capture.noscript.extend(["<noscript>", node.value(), "</noscript>"]);
            }
            let skips_children = skipped || node.is_any(FALLBACKS) || is_frame(node);
            open.push(Open { index: node.index, tag, skips_children });
        }
        open.into_iter().rev().for_each(|closed| self.end_tag(closed.tag));
    }

    /// Writes what comes before the node's children, and returns the tag to end after them.
    fn node<'n>(
        &mut self,
        node: Node<'n>,
        seen: &Visibility,
        depth: usize,
    ) -> Option<Cow<'n, str>> {
        let hidden = seen.starts_hidden(node);
        match node.kind() {
            Kind::Element if is_frame(node) => self.frame(node, hidden, depth),
            Kind::Element => {
                let tag = tag(node, depth, hidden)?;
                // Frameworks copy what is typed into this attribute.
                let is_password =
                    node.attribute("type").is_some_and(|it| it.eq_ignore_ascii_case("password"));
                let attributes =
                    node.attributes().filter(|&(name, _)| !(is_password && name == "value"));
                self.start_tag(&tag, attributes, hidden);
                return (!node.is_any(VOID)).then_some(tag);
            }
            Kind::Text if hidden => {
                self.start_tag("span", [].into_iter(), true);
                self.text(node);
                return Some("span".into());
            }
            Kind::Text => {
                if seen.shows_text(node) {
                    self.capture.text_bytes += node.value().trim_ascii().len();
                }
                self.text(node);
            }
            Kind::Comment if !node.parent().is_some_and(|parent| parent.is_any(RAW)) => {
                self.write(&["<!--", &node.value().replace('>', "&gt;"), "-->"]);
            }
            Kind::Doctype if depth == 0 => self.write(&["<!DOCTYPE html>"]),
            Kind::Comment | Kind::Doctype | Kind::Other => {}
        }
        None
    }

    /// The element stays, since its address tells a CAPTCHA from a map. Its content follows it.
    fn frame(&mut self, owner: Node, hidden: bool, depth: usize) {
        self.start_tag("iframe", owner.attributes().filter(|&(name, _)| name != "srcdoc"), hidden);
        self.write(&["</iframe>"]);
        let key = (owner.document.snapshot.session.clone(), owner.backend_id());
        let content = owner.content_document().or_else(|| self.remote.get(&key)?.document(0));
        let content = content.filter(|content| !content.url().starts_with("chrome"));
        if let Some(content) = content.filter(|_| depth < Frame::MAX_DEPTH) {
            self.write(&["<div"]);
            self.attribute(FRAME_ATTRIBUTE, content.base_url());
            self.finish_tag(hidden);
            self.document(content, depth + 1);
            self.write(&["</div>"]);
        }
    }

    fn text(&mut self, node: Node) {
        let text = node.value();
        let Some(parent) = node.parent() else { return };
        // In SVG, whose names are in lower case, these two are parsed like any other element.
        if matches!(parent.name(), "SCRIPT" | "STYLE") {
            return self.write(&[&disarm(text)]);
        }
        // The parser drops a first line feed in these.
        let is_first = parent.index + 1 == node.index;
        if is_first && text.starts_with('\n') && parent.is_any(&["pre", "textarea", "listing"]) {
            self.write(&["\n"]);
        }
        self.escaped(text, &['&', '<', '>']);
    }

    fn start_tag<'n>(
        &mut self,
        tag: &str,
        attributes: impl Iterator<Item = (&'n str, &'n str)>,
        hidden: bool,
    ) {
        self.write(&["<", tag]);
        // A page may not set our marks itself.
        for (name, value) in attributes {
            if ![FRAME_ATTRIBUTE, HIDDEN_ATTRIBUTE].iter().any(|it| name.eq_ignore_ascii_case(it)) {
                self.attribute(name, value);
            }
        }
        self.finish_tag(hidden);
    }

    fn attribute(&mut self, name: &str, value: &str) {
        self.write(&[" ", name, "=\""]);
        self.escaped(value, &['&', '"']);
        self.write(&["\""]);
    }

    fn finish_tag(&mut self, hidden: bool) {
        if hidden {
            self.attribute(HIDDEN_ATTRIBUTE, "");
        }
        self.write(&[">"]);
    }

    fn end_tag(&mut self, tag: Option<Cow<str>>) {
        if let Some(tag) = tag {
            self.write(&["</", &tag, ">"]);
        }
    }

    fn escaped(&mut self, mut text: &str, special: &[char]) {
        while let Some(at) = text.find(special) {
            let entity = match text.as_bytes()[at] {
                b'&' => "&amp;",
                b'<' => "&lt;",
                b'>' => "&gt;",
                _ => "&quot;",
            };
            self.write(&[&text[..at], entity]);
            text = &text[at + 1..];
        }
        self.write(&[text]);
    }

    fn write(&mut self, parts: &[&str]) {
        parts.iter().for_each(|part| self.capture.html.push_str(part));
    }
}

/// The tag to write for an element; `None` if its children stand in its place.
fn tag<'n>(element: Node<'n>, depth: usize, hidden: bool) -> Option<Cow<'n, str>> {
    let name = element.name();
    let is_root = element.is_any(&["html", "body", "frameset"]);
    if (is_root && depth > 0) || element.is_any(&["slot"]) {
        hidden.then_some("span".into())
    } else if element.is_any(&["frameset"]) {
        // The parser would drop the frames' content.
        Some("div".into())
    } else if element.is_any(&["xmp", "plaintext"]) {
        Some("pre".into())
    } else if name.bytes().any(|byte| byte.is_ascii_lowercase()) {
        Some(name.into())
    } else {
        Some(name.to_ascii_lowercase().into())
    }
}

/// Keeps a script or style sheet that was made by a script from ending its element early, or never.
fn disarm(source: &str) -> String {
    let mut parts = source.split('<');
    let mut disarmed = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let starts =
            |tag: &str| part.get(..tag.len()).is_some_and(|it| it.eq_ignore_ascii_case(tag));
        disarmed += if ["/script", "/style", "!--"].into_iter().any(starts) { "<\\" } else { "<" };
        disarmed += part;
    }
    disarmed
}
