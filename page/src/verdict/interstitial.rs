//! Walls of unknown make, recognised by how they are built.
//!
//! A wall has little to read and nowhere to go. It also has a mechanism: a script that earns a
//! pass, or a control for a person. Words only tip the balance, since articles use them too.

use abg_protocol::{Failure, Reason};

use super::phrases::{
    CHECK_NAMES, DENIED, HUMAN_CLAIMS, PATIENCE, PLAIN_ERRORS, SCREENING, THROTTLED,
};
use super::signs::fold;
use super::wording::{announces_check, is_just, is_script_notice, is_waiting, trails_off};
use super::{Signs, refresh};
use crate::tree::{ROOT, contains_any, is_heading, is_tag};

/// One short line.
const MUTE_CHARS: usize = 100;
/// Too little text to be about anything.
const BARE_CHARS: usize = 200;
/// Room for a notice with its explanation.
const TERSE_CHARS: usize = 500;
/// A wall that is padded with legal text, or laid over the page, speaks in its first blocks.
const OPENING_BLOCKS: usize = 3;

type Finding = Option<(Reason, String)>;

pub fn find(signs: &Signs) -> Option<Failure> {
    if matches!(signs.response.status, 404 | 410) {
        return None;
    }
    let page = Suspect::new(signs);
    let (reason, evidence) = (page.before_curtain())
        .or_else(|| page.for_a_person())
        .or_else(|| page.for_a_script())
        .or_else(|| page.denial())?;
    Some(Failure::new(reason, format!("interstitial: {evidence}")))
}

struct Suspect<'a> {
    signs: &'a Signs<'a>,
    /// The headlines and the opening lines; of a terse page, all lines.
    lines: Vec<String>,
    terse: bool,
    /// Words say that the visitor is being checked.
    checking: bool,
}

impl<'a> Suspect<'a> {
    fn new(signs: &'a Signs<'a>) -> Self {
        let (blocks, terse) = (&signs.html.blocks, signs.chars < TERSE_CHARS);
        let opening = blocks.list.iter().take(if terse { usize::MAX } else { OPENING_BLOCKS });
        let mut lines = signs.headlines.clone();
        lines.extend(
            opening.flat_map(|block| blocks.text_of(block).lines().take(OPENING_BLOCKS)).map(fold),
        );
        let checking = lines.iter().any(|line| announces_check(line));
        Self { signs, lines, terse, checking }
    }

    fn headline(&self, phrases: &[&'static str]) -> Option<&'static str> {
        self.signs.headlines.iter().find_map(|headline| is_just(headline, phrases))
    }

    fn mentions(&self, parts: &[&str]) -> bool {
        self.lines.iter().any(|line| contains_any(line, parts))
    }

    /// Words alone do not make a wall of an article, or of a page with a site around it.
    fn is_bare_of_site(&self) -> bool {
        let (signs, tree) = (self.signs, self.signs.tree);
        let is_article = || tree.shown(ROOT).any(|id| is_tag!(tree[id].name, "article"));
        signs.is_refusal()
            || !is_article() && (signs.has_few_links() || self.terse && self.checking)
    }

    /// A check that stands in front of a page which was sent along, hidden.
    fn before_curtain(&self) -> Finding {
        let (tree, blocks) = (self.signs.tree, &self.signs.html.blocks);
        let behind = tree.subtree(tree.curtain?);
        let front = fold(&blocks.text_where(|block| !behind.contains(&block.nodes.start)));
        front
            .lines()
            .any(announces_check)
            .then(|| challenge("a check in front of a hidden page"))?
    }

    fn for_a_person(&self) -> Finding {
        let signs = self.signs;
        let named = self.checking || self.headline(CHECK_NAMES).or(self.headline(DENIED)).is_some();
        let could_be_a_wall = signs.is_thin() || named && self.is_bare_of_site();
        if !could_be_a_wall {
            return None;
        }
        let (reason, demand) = signs.demand()?;
        // "Press and hold" is also how a manual tells one to reset a router.
        let unmistakable = reason == Reason::Captcha || self.mentions(HUMAN_CLAIMS);
        let stands_alone = signs.is_refusal()
            || named && (unmistakable || signs.is_thin())
            || signs.chars < BARE_CHARS && (unmistakable || signs.scripts().active);
        // A CAPTCHA under a contact form guards the form, not the page.
        (stands_alone && !signs.has_form()).then(|| (reason, format!("{demand} and little else")))
    }

    fn for_a_script(&self) -> Finding {
        let signs = self.signs;
        let patience = self.headline(PATIENCE).is_some();
        let explains = self.mentions(SCREENING);
        // Most pages end here, with their scripts unread.
        let suspect = self.checking || patience || explains && signs.has_few_links();
        if !(self.terse || suspect || signs.is_refusal()) || signs.has_form() {
            return None;
        }
        let scripts = signs.scripts();
        if scripts.gate && (self.checking || self.is_bare_of_site()) {
            return challenge("a script that earns a pass and reloads");
        }
        if !self.is_bare_of_site() {
            return None;
        }
        if scripts.reports && (signs.chars < MUTE_CHARS || suspect || signs.is_refusal()) {
            return challenge("a script that reports back and reloads");
        }
        let moves_on = scripts.active || refresh::is_pending(signs);
        let named = self.terse && self.headline(CHECK_NAMES).is_some();
        if (self.checking || named) && (moves_on || signs.is_refusal() || signs.chars < BARE_CHARS)
        {
            return challenge("a notice of a check and little else");
        }
        // Alone, "One moment" is what a shell says. A wall goes on to explain itself.
        let says_more = || self.terse && signs.text().lines().any(|line| !is_waiting(line));
        let pending_title = || {
            signs
                .html
                .title
                .as_deref()
                .is_some_and(|title| trails_off(title) && is_waiting(&fold(title)))
        };
        if patience
            && (says_more() && (moves_on || pending_title())
                || moves_on && explains && signs.is_thin())
        {
            return challenge("a request to wait and little else");
        }
        self.loader(moves_on)
    }

    /// A refusal whose page is there only to run a script.
    fn loader(&self, moves_on: bool) -> Finding {
        let (signs, response) = (self.signs, self.signs.response);
        if !signs.is_refusal()
            || !signs.is_thin()
            || !moves_on
            || response.header("www-authenticate").is_some()
        {
            return None;
        }
        let status = response.status;
        if self.lines.iter().any(|line| is_script_notice(line)) {
            return Some((Reason::JavascriptRequired, format!("status {status} asks for scripts")));
        }
        // A site's own error page has a heading or a link, and says what is wrong.
        let is_designed =
            |id: usize| is_heading(&signs.tree[id].name) || is_tag!(signs.tree[id].name, "a");
        let unexplained = signs.chars < BARE_CHARS
            && !self.mentions(PLAIN_ERRORS)
            && !signs.tree.shown(ROOT).any(is_designed);
        (self.lines.iter().any(|line| is_waiting(line)) || signs.scripts().active && unexplained)
            .then(|| challenge(&format!("status {status} with a script and little else")))?
    }

    /// A block page that was sent as a success. With any other status, the status is the verdict.
    fn denial(&self) -> Finding {
        let signs = self.signs;
        let first_sentence =
            || signs.text().split(['.', '\n']).next().filter(|_| signs.chars < BARE_CHARS);
        let rows = [(DENIED, Reason::Forbidden), (THROTTLED, Reason::RateLimited)];
        let (phrase, reason) = rows.into_iter().find_map(|(phrases, reason)| {
            Some((self.headline(phrases).or_else(|| is_just(first_sentence()?, phrases))?, reason))
        })?;
        let is_notice = self.terse || signs.is_thin() && self.mentions(SCREENING);
        (signs.response.status < 300 && is_notice && self.is_bare_of_site())
            .then(|| (reason, format!("\"{phrase}\" and little else")))
    }
}

fn challenge(evidence: &str) -> Finding {
    Some((Reason::Challenge, evidence.into()))
}
