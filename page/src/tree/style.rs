//! The little of CSS that says whether an element can be seen, for pages that no browser rendered.

use std::cell::OnceCell;
use std::collections::HashMap;

use dom_query::Matcher;
use html5ever::local_name;

use super::{Id, Tree};

/// Selector matches tried for one page. Past this, style sheets hide nothing more.
const MAX_MATCHES: usize = 20_000;
/// Matching can take exponential time in a selector's length, so longer ones hide nothing.
const MAX_COMPOUNDS: usize = 3;
const MAX_SELECTOR_BYTES: usize = 200;

/// What a list of declarations does to an element.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Hides,
    /// Transparent, or of zero font size. Animations and grids do that to containers of visible
    /// things, so it hides only an element that holds text itself.
    HidesOwnText,
    Shows,
}

pub fn effect(declarations: &str) -> Option<Effect> {
    let (mut ink, mut paper) = (None, None);
    let (mut effect, mut animated, mut flat, mut clipped) = (None, false, false, false);
    for (property, value) in declarations.split(';').filter_map(|d| d.split_once(':')) {
        let value = value.split('!').next().unwrap_or_default().trim();
        let is = |word: &str| value.eq_ignore_ascii_case(word);
        let number = || value.trim_end_matches(|c: char| !c.is_ascii_digit()).parse::<f32>().ok();
        let mut buffer = [0; 16];
        let property = property.trim().as_bytes();
        let Some(name) = buffer.get_mut(..property.len()) else { continue };
        name.copy_from_slice(property);
        name.make_ascii_lowercase();
        match &*name {
            b"display" if is("none") => return Some(Effect::Hides),
            b"visibility" if is("hidden") || is("collapse") => return Some(Effect::Hides),
            b"left" | b"right" | b"top" | b"margin-left" | b"text-indent"
                if number().is_some_and(|offset| offset <= -999.0) =>
            {
                return Some(Effect::Hides);
            }
            b"clip" if value.starts_with("rect(0") || value.starts_with("rect(1px") => {
                return Some(Effect::Hides);
            }
            b"font-size" if value == "1px" => effect = Some(Effect::HidesOwnText),
            b"opacity" | b"font-size" if number() == Some(0.0) => {
                effect = Some(Effect::HidesOwnText)
            }
            b"color" if is("transparent") => effect = Some(Effect::HidesOwnText),
            b"color" => ink = Some(value),
            b"background" | b"background-color" if !value.contains("gradient") => {
                paper = Some(value)
            }
            b"display" | b"visibility" | b"opacity" => effect = effect.or(Some(Effect::Shows)),
            b"height" | b"max-height" | b"width" => flat |= number() == Some(0.0),
            b"overflow" => clipped = is("hidden"),
            // Text that fades in, or that a gradient shines through.
            b"transition" | b"transform" | b"animation" | b"will-change" | b"background-clip"
            | b"background" | b"background-image" => animated = true,
            _ => {}
        }
    }
    if flat && clipped
        || ink
            .zip(paper)
            .is_some_and(|(ink, paper)| ink.eq_ignore_ascii_case(paper) && ink != "inherit")
    {
        effect = Some(Effect::HidesOwnText);
    }
    effect.filter(|&effect| !(animated && effect == Effect::HidesOwnText))
}

struct Rule<'a> {
    selector: &'a str,
    effect: Effect,
    matcher: OnceCell<Option<Matcher>>,
}

/// The page's own `<style>` rules that hide or show, filed under a name that their subject must have.
pub struct Sheets<'a> {
    tree: &'a Tree,
    hiding: HashMap<&'a str, Vec<Rule<'a>>>,
    showing: HashMap<&'a str, Vec<Rule<'a>>>,
    matches_left: usize,
}

impl<'a> Sheets<'a> {
    pub fn of(tree: &'a Tree) -> Self {
        let (hiding, showing) = Default::default();
        let mut sheets = Self { tree, hiding, showing, matches_left: MAX_MATCHES };
        if !tree.rendered {
            for style in tree.named(local_name!("style")) {
                let always = tree[tree[style].parent].name != local_name!("noscript")
                    && tree
                        .attribute(style, "media")
                        .is_none_or(|m| ["all", "screen"].contains(&m));
                sheets.read(tree.raw_text(style), always);
            }
        }
        sheets
    }

    /// A rule under a condition, such as `@media`, may show an element but never hides one.
    fn read(&mut self, css: &'a str, always: bool) {
        let (mut start, mut depth, mut prelude) = (0, 0_usize, None);
        for brace in memchr::memchr2_iter(b'{', b'}', css.as_bytes()) {
            let before = &css[start..brace];
            start = brace + 1;
            if css.as_bytes()[brace] == b'{' {
                (depth, prelude) = (depth + 1, Some(before));
                continue;
            }
            depth = depth.saturating_sub(1);
            let Some((selectors, effect)) = prelude.take().and_then(|p| Some((p, effect(before)?)))
            else {
                continue;
            };
            let rules = match effect {
                Effect::Shows => &mut self.showing,
                _ if always && depth == 0 => &mut self.hiding,
                _ => continue,
            };
            let selectors = selectors.rsplit_once("*/").map_or(selectors, |(_, after)| after);
            for selector in selectors.split(',').map(str::trim) {
                if let Some(label) = subject_label(selector) {
                    let rule = Rule { selector, effect, matcher: OnceCell::new() };
                    rules.entry(label).or_default().push(rule);
                }
            }
        }
    }

    /// How the rules hide this element. Any rule that shows it wins, whatever its specificity.
    pub fn effect_on(&mut self, id: Id) -> Option<Effect> {
        if self.hiding.is_empty() {
            return None;
        }
        let Self { tree, hiding, showing, matches_left } = self;
        let mut first_match = |rules: &HashMap<&str, Vec<Rule>>| {
            let mut candidates = tree
                .labels(id)
                .chain([&*tree[id].name])
                .filter_map(|label| rules.get(label))
                .flatten();
            let found = candidates.find(|rule| {
                *matches_left = matches_left.saturating_sub(1);
                let matcher = || rule.matcher.get_or_init(|| Matcher::new(rule.selector).ok());
                *matches_left == 0
                    || matcher().as_ref().is_some_and(|m| m.match_element(&tree.source(id)))
            });
            found.map(|rule| rule.effect)
        };
        let effect = first_match(hiding)?;
        // With the budget spent, every candidate is reported as a match.
        (first_match(showing).is_none() && *matches_left > 0).then_some(effect)
    }
}

/// A class, id or tag that an element must have to match, if the selector is a plain one.
fn subject_label(selector: &str) -> Option<&str> {
    if selector.len() > MAX_SELECTOR_BYTES || selector.contains([':', '~', '\\']) {
        return None;
    }
    let mut compounds = selector.rsplit([' ', '\n', '\t', '>', '+']).filter(|c| !c.is_empty());
    let subject = compounds.next()?.split('[').next()?;
    let label = subject.rsplit(['.', '#']).next().filter(|_| selector.contains(['.', '#']))?;
    (compounds.count() < MAX_COMPOUNDS).then_some(label)
}
