//! The observations that verdicts are drawn from. Costly ones are made only for suspect pages.

use std::cell::OnceCell;

use abg_protocol::Reason;
use html5ever::local_name;

use super::phrases::{GESTURES, HUMAN_CLAIMS};
use super::regions::Regions;
use super::scripts::Scripts;
use crate::html::Html;
use crate::tree::{Id, ROOT, Tree, contains_any, is_heading, is_tag};
use crate::{FRAME_ATTRIBUTE, Response};

/// The wordiest walls, which explain themselves at length, have about 900 characters.
const THIN_CHARS: usize = 1500;
/// Walls link to little more than a help page, the vendor and the terms.
const FEW_LINKS: usize = 10;
/// Headings further down belong to an article, not to a wall.
const OPENING_BLOCKS: usize = 6;

/// In the class, id, address or name of a CAPTCHA's widget, picture or field.
const CAPTCHAS: &[&str] = &["captcha", "arkoselabs", "geetest"];

pub struct Signs<'a> {
    pub response: &'a Response<'a>,
    pub html: &'a Html<'a>,
    pub tree: &'a Tree,
    /// Characters of visible text.
    pub chars: usize,
    /// The title and the opening headings, folded.
    pub headlines: Vec<String>,
    pub regions: Regions<'a>,
    text: OnceCell<String>,
    scripts: OnceCell<Scripts>,
}

impl<'a> Signs<'a> {
    pub fn new(response: &'a Response<'a>, html: &'a Html<'a>) -> Self {
        let (tree, blocks) = (&html.tree, &html.blocks);
        let headings = blocks.list.iter().take(OPENING_BLOCKS);
        let headings = headings.filter(|block| is_heading(&tree[block.element].name));
        let headlines =
            html.title.as_deref().into_iter().chain(headings.map(|b| blocks.text_of(b)));
        Self {
            response,
            html,
            tree,
            chars: blocks.chars(),
            headlines: headlines.map(fold).collect(),
            regions: Regions::new(html),
            text: OnceCell::new(),
            scripts: OnceCell::new(),
        }
    }

    pub fn is_thin(&self) -> bool {
        self.chars < THIN_CHARS
    }

    /// A status that walls are sent with. A missing page is never a wall.
    pub fn is_refusal(&self) -> bool {
        matches!(self.response.status, 202 | 400..=403 | 405..=409 | 411..=499 | 503)
    }

    pub fn has_few_links(&self) -> bool {
        let mut links = self.tree.shown(ROOT).filter(|&id| is_tag!(self.tree[id].name, "a"));
        links.nth(FEW_LINKS).is_none()
    }

    /// All visible text, folded.
    pub fn text(&self) -> &str {
        self.text.get_or_init(|| fold(&self.html.blocks.text))
    }

    pub fn scripts(&self) -> &Scripts {
        self.scripts.get_or_init(|| Scripts::of(self.tree))
    }

    /// Whether there is a field to write in, other than the one for a CAPTCHA's answer.
    pub fn has_form(&self) -> bool {
        let shown = || self.tree.shown(ROOT);
        let fields = shown().filter(|&id| is_text_field(self.tree, id));
        let (own, other): (Vec<Id>, Vec<Id>) = fields.partition(|&id| self.is_captcha(id));
        let has_picture =
            || shown().any(|id| is_tag!(self.tree[id].name, "img") && self.is_captcha(id));
        other.len() > usize::from(own.is_empty() && has_picture())
    }

    /// The thing on show that only a person may operate, if there is one.
    pub fn demand(&self) -> Option<(Reason, &'static str)> {
        let tree = self.tree;
        if contains_any(self.text(), GESTURES) {
            return Some((Reason::HumanCheck, "a press-and-hold or slider check"));
        }
        if tree.shown(ROOT).any(|id| self.is_captcha(id)) {
            return Some((Reason::Captcha, "a CAPTCHA"));
        }
        let claims_humanity = |text: &str| contains_any(&fold(text), HUMAN_CLAIMS);
        let is_checkbox =
            |id| ["type", "role"].iter().any(|by| tree.attribute_is(id, by, &["checkbox"]));
        let is_button = |id: Id| match tree[id].name {
            local_name!("button") => claims_humanity(&tree.line(id)),
            local_name!("input") => {
                tree.attribute_is(id, "type", &["button", "submit"])
                    && tree.attribute(id, "value").is_some_and(claims_humanity)
            }
            _ => false,
        };
        (tree.shown(ROOT).any(is_button)
            || tree.shown(ROOT).any(is_checkbox) && contains_any(self.text(), HUMAN_CLAIMS))
        .then_some((Reason::HumanCheck, "a box or button to confirm being human"))
    }

    fn is_captcha(&self, id: Id) -> bool {
        let tree = self.tree;
        let value = |name| tree.attribute(id, name).map(str::to_ascii_lowercase);
        let names_one = |name| value(name).is_some_and(|value| contains_any(&value, CAPTCHAS));
        // Invisible CAPTCHAs score the visitor and ask nothing. DataDome's frame is a CAPTCHA
        // only at `/captcha/`; its device check, on the same host, clears by itself.
        let frames_one = |name| {
            names_one(name)
                && value(name)
                    .is_some_and(|url| !contains_any(&url, &["invisible", "/interstitial"]))
        };
        match tree[id].name {
            local_name!("") => false,
            local_name!("iframe") => frames_one("src"),
            local_name!("img") => {
                names_one("alt") || frames_one("src") && tree.attribute(id, "alt") != Some("")
            }
            local_name!("form") => names_one("action") && !self.scripts().gate,
            _ if is_text_field(tree, id) => names_one("name") || names_one("id"),
            _ => {
                frames_one(FRAME_ATTRIBUTE)
                    || tree.labels(id).any(|l| ["g-recaptcha", "h-captcha"].contains(&l))
                        && !is_tag!(tree[id].name, "button")
                        && !tree.attribute_is(id, "data-size", &["invisible"])
            }
        }
    }
}

pub fn is_text_field(tree: &Tree, id: Id) -> bool {
    let types = ["", "text", "email", "password", "tel", "url", "number"];
    is_tag!(tree[id].name, "textarea")
        || is_tag!(tree[id].name, "input")
            && (tree.attribute(id, "type").is_none() || tree.attribute_is(id, "type", &types))
}

/// Lower case, with one kind of apostrophe.
pub fn fold(text: &str) -> String {
    text.to_lowercase().replace('’', "'")
}
