//! Which of a document's text a reader can see.

use super::camouflage::Backdrops;
use super::snapshot::{Document, Kind, Node, Style};

/// Elements whose text is no prose, and so neither shown nor hidden.
const NOT_PROSE: &[&str] = &["head", "script", "style", "noscript", "iframe", "title", "desc"];
/// Elements that lay out none of their content, or not yet, though it is meant for the reader.
const UNFOLDING: &[&str] = &["select", "textarea", "canvas", "math"];
/// Text smaller than this, in CSS pixels, cannot be read.
const MIN_SIZE: f32 = 2.0;
/// What a frame's default border adds to its size.
const FRAME_BORDERS: f32 = 4.0;
/// Text pushed this far past the top or left edge is out of reach; a carousel's slides are nearer.
const FAR_AWAY: f32 = -3000.0;

/// What an element's ancestors and its own style do to the text in it.
#[derive(Clone, Copy, PartialEq)]
enum Setting {
    Plain,
    /// Text without a box is not hidden here.
    Unfolding,
    /// Inside a box that has no room and cuts off the rest. A fixed element escapes it, and so does
    /// an absolute one unless it is anchored within.
    Clipped {
        anchored: bool,
    },
    Transparent,
    NotProse,
}

/// What text there is in a node; of several kinds, the greatest counts.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Holds {
    Nothing,
    HiddenText,
    ShownText,
}

pub struct Visibility {
    holds: Vec<Holds>,
    settings: Vec<Setting>,
}

impl Visibility {
    pub fn of(document: Document, is_framed: bool) -> Self {
        let mut settings = Vec::with_capacity(document.nodes().len());
        // A page that is veiled as a whole is waiting for its fonts or an experiment. It hides
        // nothing in particular.
        let veiled = document.nodes().find(|node| node.is_any(&["body"])).is_some_and(|body| {
            body.bounds().is_none() || body.style(Style::Visibility) != "visible"
        });
        let mut has_boxes = vec![false; document.nodes().len()];
        for parent in
            document.nodes().filter(|node| node.bounds().is_some()).filter_map(Node::parent)
        {
            has_boxes[parent.index] = true;
        }
        for node in document.nodes() {
            let outer = node.parent().map_or(Setting::Plain, |parent| settings[parent.index]);
            settings.push(setting(node, outer, has_boxes[node.index]));
        }

        let backdrops = Backdrops::of(document, is_framed);
        let mut holds = vec![Holds::Nothing; settings.len()];
        for node in document.nodes().rev() {
            let index = node.index;
            if settings[index] != Setting::NotProse && is_content(node) {
                let shown = veiled || (is_shown(node, settings[index]) && !backdrops.conceal(node));
                holds[index] = if shown { Holds::ShownText } else { Holds::HiddenText };
            }
            if let Some(parent) = node.parent()
                && holds[index] > holds[parent.index]
            {
                holds[parent.index] = holds[index];
            }
        }
        Self { holds, settings }
    }

    pub fn shows_text(&self, node: Node) -> bool {
        self.holds[node.index] == Holds::ShownText
    }

    /// Whether this is the outermost node around some hidden text and no other.
    pub fn starts_hidden(&self, node: Node) -> bool {
        let hidden = |node: Node| {
            self.holds[node.index] == Holds::HiddenText
                && !node.is_any(&["#document", "html", "body"])
        };
        hidden(node) && !node.parent().is_some_and(hidden)
    }

    /// Whether a reader would see what is put into this element.
    pub fn is_on_show(&self, node: Node) -> bool {
        self.settings[node.index] == Setting::Plain && node.style(Style::Visibility) == "visible"
    }
}

/// A frame counts as text, since its own will stand in its place.
fn is_content(node: Node) -> bool {
    match node.kind() {
        Kind::Text => !node.value().trim_ascii().is_empty(),
        Kind::Element => is_frame(node),
        Kind::Comment | Kind::Doctype | Kind::Other => false,
    }
}

pub fn is_frame(node: Node) -> bool {
    node.is_any(&["iframe", "frame"]) || node.content_document().is_some()
}

fn setting(node: Node, outer: Setting, has_boxes: bool) -> Setting {
    if outer == Setting::NotProse || node.parent().is_some_and(|parent| parent.is_any(NOT_PROSE)) {
        return Setting::NotProse;
    }
    let is_styled = node.kind() == Kind::Element && !node.is_any(&["html", "body"]);
    let Some(bounds) = node.bounds().filter(|_| is_styled) else { return outer };
    let position = node.style(Style::Position);
    let anchors = position != "static";
    let outer = match (outer, position) {
        (Setting::Clipped { .. }, "fixed") | (Setting::Clipped { anchored: false }, "absolute") => {
            Setting::Plain
        }
        (Setting::Clipped { anchored }, _) => {
            return Setting::Clipped { anchored: anchored || anchors };
        }
        (outer, _) => outer,
    };
    let room = bounds.width.min(bounds.height) - if is_frame(node) { FRAME_BORDERS } else { 0.0 };
    if outer == Setting::Transparent || is_transparent(node) {
        Setting::Transparent
    } else if room < MIN_SIZE && (node.style(Style::OverflowX) != "visible" || is_frame(node)) {
        Setting::Clipped { anchored: anchors }
    } else if node.is_any(UNFOLDING)
        || (node.is_any(&["details"]) && node.attribute("open").is_none())
        || (node.style(Style::ContentVisibility) == "auto" && !has_boxes)
    {
        Setting::Unfolding
    } else {
        outer
    }
}

/// Much real content is transparent until it is scrolled to, and then fades or slides in.
fn is_transparent(element: Node) -> bool {
    const ENTRANCES: [&str; 5] = ["transform", "anim", "fade", "reveal", "data-aos"];
    let hints_at_entrance = |text: &str| ENTRANCES.iter().any(|word| text.contains(word));
    element.style(Style::Opacity) == "0"
        && element.style(Style::TransitionDuration) == "0s"
        && element.style(Style::AnimationName) == "none"
        && !element.attributes().any(|(k, v)| hints_at_entrance(k) || hints_at_entrance(v))
}

fn is_shown(content: Node, setting: Setting) -> bool {
    let Some(bounds) = content.bounds() else { return setting == Setting::Unfolding };
    let font_size = content.style(Style::FontSize).trim_end_matches("px").parse();
    matches!(setting, Setting::Plain | Setting::Unfolding)
        && content.style(Style::Visibility) == "visible"
        && (content.kind() != Kind::Text || font_size.unwrap_or(MIN_SIZE) >= MIN_SIZE)
        && (bounds.x + bounds.width).min(bounds.y + bounds.height) > FAR_AWAY
}
