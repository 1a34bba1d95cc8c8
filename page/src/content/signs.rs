//! Features that state what is known of pages in general, which the corpus is too small to teach.

use std::collections::HashMap;

use super::columns::{Columns, Totals};
use super::outline::{DOUBTFUL_ROLES, SEARCH_ROLE};
use super::sample::Sample;
use super::sections::SUBJECTS;

/// A card is one of at least this many like boxes, each with a link and at most this many words.
const MIN_CARDS: usize = 3;
const MAX_CARD_WORDS: f32 = 90.0;
/// Fewer priced cards than this are a teaser, not a catalogue.
const MIN_GOODS: usize = 10;
/// A shop puts the price within this many blocks of a product's name, in at most this many words.
const PRICE_REACH: usize = 12;
const MAX_PRICE_WORDS: f32 = 12.0;
/// A shorter link is a brand, or leads to the reviews.
const MIN_NAME_WORDS: f32 = 10.0;
/// A role on more of the page than this describes its layout.
const MAX_ROLE_SHARE: f32 = 0.4;

/// The card that a block is on.
#[derive(Clone, Copy)]
struct Card {
    container: usize,
    /// How many like it stand in its row.
    peers: usize,
    priced: bool,
}

impl Sample {
    pub(super) fn describe_signs(&mut self, columns: &mut Columns, texts: &[&str]) {
        let (rows, subjects, cards) = (self.len(), self.subjects(texts), self.cards());
        let is_price = |&row: &usize| {
            self.shapes[row].price && self.sizes[row] < MAX_PRICE_WORDS && cards[row].is_none()
        };
        self.price = self.headline.and_then(|at| {
            // A price after another product's name is that product's.
            let is_own = |&row: &usize| {
                self.linked[row] < 0.5
                    || self.sizes[row] < MIN_NAME_WORDS
                    || self.originals[row] == self.originals[at]
            };
            (at..rows).take(PRICE_REACH).take_while(is_own).find(is_price)
        });
        let sells_one = self.price.is_some();
        for (subject, _) in SUBJECTS.iter().enumerate() {
            columns.flag(rows, |row| subjects[row][subject]);
        }
        columns.count(rows, |row| cards[row].map_or(0.0, |card| (card.peers as f32).powi(2)));
        columns.flag(rows, |row| cards[row].is_some_and(|card| card.priced));
        columns.flag(rows, |_| sells_one);

        // Cards are the content of a page that has little else to say.
        let (mut on_cards, mut prose) = (0.0, 0.0);
        for row in (0..rows).filter(|&row| !self.home(row).furniture) {
            if cards[row].is_some() {
                on_cards += self.sizes[row];
            } else if self.sizes[row] >= 25.0 {
                prose += self.sizes[row];
            }
        }
        columns.ratio(rows, |row| cards[row].map_or(0.0, |_| on_cards / (on_cards + prose)));
        columns.ratio(rows, |row| cards[row].map_or(0.0, |_| prose / (prose + 200.0)));
        columns.ratio(rows, |row| {
            let words = self.price.map_or(0.0, |at| self.total.over(&(at.min(row)..row)));
            words / (words + 600.0)
        });

        // Each sign is rare, so their sum is easier to learn from than any one of them.
        let is_small = |at: u32| {
            let blocks = &self.outline.containers[at as usize].blocks;
            at > 0 && self.total.over(blocks) < MAX_ROLE_SHARE * self.total.all()
        };
        let leaning = |row: usize| {
            let home = self.home(row);
            let titles = SUBJECTS.iter().zip(subjects[row]).filter(|(_, named)| *named);
            let roles = DOUBTFUL_ROLES.map(|role| is_small(home.roles[role]));
            let others = [
                self.originals[row] < row,
                sells_one && cards[row].is_some(),
                texts[row].contains('©'),
                home.furniture,
            ];
            let against = roles.into_iter().chain(others).filter(|&sign| sign).count();
            titles.map(|(subject, _)| subject.leaning).sum::<f32>() - against as f32
        };
        let score = |row| (0.7 + 0.2 * leaning(row)).clamp(0.0, 1.0);
        self.add_neighbourhood(columns, &(0..rows).map(score).collect::<Vec<_>>());
        let is_goods = |&(row, card): &(usize, Card)| {
            // Shops call their grids search results.
            let excused = f32::from(is_small(self.home(row).roles[SEARCH_ROLE]));
            card.priced && card.peers >= MIN_GOODS && leaning(row) + excused >= 0.0
        };
        let on_cards =
            (self.headline.unwrap_or(rows)..rows).filter_map(|row| Some((row, cards[row]?)));
        let mut goods: Vec<usize> =
            on_cards.filter(is_goods).map(|(_, card)| card.container).collect();
        goods.dedup();
        self.goods = goods;
    }

    fn cards(&self) -> Vec<Option<Card>> {
        let containers = &self.outline.containers;
        let mut peers: HashMap<(usize, u32), usize> = HashMap::new();
        for container in containers.iter().filter(|container| container.blocks.len() > 1) {
            *peers.entry((container.parent, container.path)).or_default() += 1;
        }
        let linked = Totals::of(self.len(), |row| self.linked[row]);
        let prices = Totals::of(self.len(), |row| f32::from(self.shapes[row].price));
        let nearest = self.outline.nearest(|container| {
            container.blocks.len() > 1
                && self.total.over(&container.blocks) < MAX_CARD_WORDS
                && linked.over(&container.blocks) > 0.0
                && peers[&(container.parent, container.path)] >= MIN_CARDS
        });
        let card = |&home: &usize| {
            let card = &containers[nearest[home]];
            (nearest[home] > 0).then(|| Card {
                container: nearest[home],
                peers: peers[&(card.parent, card.path)],
                priced: prices.over(&card.blocks) > 0.0,
            })
        };
        self.outline.homes.iter().map(card).collect()
    }
}
