//! Short blocks that score low, but that kept text is worth less without: its heading, its price,
//! its author, its date, its warnings and the goods that it is about.

use super::choice::SMALL_PAGE_WORDS;
use super::columns::Totals;
use super::outline::{AUTHOR_ROLE, DATE_ROLE};
use super::sample::Sample;

const MAX_CARD_WORDS: f32 = 60.0;
/// A heading heads nothing if none of this many blocks after it is kept.
const HEADING_REACH: usize = 4;
/// A byline has at most this many words, and stands within this many blocks of the headline.
const MAX_BYLINE_WORDS: f32 = 16.0;
const BYLINE_REACH: usize = 5;

impl Sample {
    pub(super) fn keep_companions(&self, kept: &mut [bool]) {
        self.keep_goods(kept);
        self.keep_warnings(kept);
        self.settle_headings(kept);
        self.keep_prices(kept);
        self.keep_authors(kept);
        self.keep_date(kept);
    }

    /// A catalogue keeps the names of its goods, however much prose stands beside them.
    fn keep_goods(&self, kept: &mut [bool]) {
        let link_words = |&row: &usize| (self.sizes[row] * self.linked[row]) as usize;
        for &card in &self.goods {
            if let Some(name) =
                self.outline.containers[card].blocks.clone().rev().max_by_key(link_words)
            {
                kept[name] |= self.home(name).unit == 0;
            }
        }
    }

    /// A note or a warning goes with the text before it.
    fn keep_warnings(&self, kept: &mut [bool]) {
        for row in (1..self.len()).filter(|&row| self.home(row).callout) {
            kept[row] |= kept[row - 1];
        }
    }

    /// Kept text keeps the heading or question right above it, a heading over nothing goes, and
    /// the page keeps its headline.
    fn settle_headings(&self, kept: &mut [bool]) {
        for above in (0..self.len()).rev() {
            let (row, rank, home) = (above + 1, self.ranks[above], self.home(above));
            let below = self.ranks.get(row).filter(|_| kept[row]);
            let introduces = match below {
                Some(0) => rank > 0 || self.shapes[above].question && self.linked[above] < 0.5,
                Some(&lower) => (1..lower).contains(&rank),
                None => false,
            };
            kept[above] |= introduces && !home.furniture;
            // On a listing, headings that link are the content.
            if rank > 1
                && self.linked[above] == 0.0
                && home.unit == 0
                && self.total.all() >= SMALL_PAGE_WORDS
            {
                kept[above] &=
                    kept[row..].iter().take(HEADING_REACH).any(|&kept| kept) || row == self.len();
            }
        }
        let is_logo = |row: usize| self.home(row).furniture && self.linked[row] > 0.5;
        if let Some(headline) = self.headline.filter(|&row| self.ranks[row] == 1 && !is_logo(row)) {
            kept[headline] = true;
        }
    }

    /// A product's page keeps its price, and so does a card that keeps its name.
    fn keep_prices(&self, kept: &mut [bool]) {
        if let Some(price) = self.price.filter(|&row| self.home(row).unit == 0) {
            kept[price] = true;
        }
        let count = Totals::of(self.len(), |row| f32::from(kept[row] && self.linked[row] > 0.5));
        let cards = self.outline.nearest(|container| count.over(&container.blocks) > 0.0);
        for (row, kept) in kept.iter_mut().enumerate().filter(|(row, _)| self.shapes[*row].price) {
            let card = cards[self.outline.homes[row]];
            let words = self.total.over(&self.outline.containers[card].blocks);
            *kept |= words < MAX_CARD_WORDS
                && self.home(row).unit <= card
                && !self.is_suspect(row, card);
        }
    }

    /// An article keeps its byline, and each kept post of a thread the name of who wrote it.
    fn keep_authors(&self, kept: &mut [bool]) {
        let containers = &self.outline.containers;
        let prose = Totals::of(self.len(), |row| f32::from(kept[row] && self.linked[row] < 0.5));
        let posts = self.outline.nearest(|container| prose.over(&container.blocks) > 0.0);
        let mut signed = vec![false; containers.len()];
        for (row, kept) in kept.iter_mut().enumerate() {
            let (home, post) = (self.home(row), posts[self.outline.homes[row]]);
            let by_headline = self.headline.is_some_and(|at| at.abs_diff(row) <= BYLINE_REACH);
            let names =
                home.roles[AUTHOR_ROLE] as usize > post || by_headline && self.shapes[row].by;
            // One letter stands in for a portrait.
            if names && !self.shapes[row].initial && self.sizes[row] <= MAX_BYLINE_WORDS {
                let is_first = !signed[post];
                // A name that follows the posts of a thread is not the thread's author.
                let mut around = post;
                while !std::mem::replace(&mut signed[around], true) {
                    around = containers[around].parent;
                }
                let is_a_post = prose.over(&containers[post].blocks) < prose.all();
                *kept |= is_first && (by_headline || is_a_post) && !self.is_suspect(row, post);
            }
        }
    }

    fn keep_date(&self, kept: &mut [bool]) {
        let Some(headline) = self.headline else { return };
        let outer = self.home(headline).roles[DATE_ROLE];
        let is_date = |&row: &usize| {
            self.home(row).roles[DATE_ROLE] > outer
                && self.home(row).unit == 0
                && self.shapes[row].digits >= 4.0
                && self.sizes[row] <= MAX_BYLINE_WORDS
        };
        if let Some(date) = (headline + 1..self.len()).take(BYLINE_REACH).find(is_date) {
            kept[date] = true;
        }
    }
}
