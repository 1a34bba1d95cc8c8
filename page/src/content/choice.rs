//! From a probability per block to the blocks that are kept.

use super::columns::Totals;
use super::outline::{MENU_ROLES, SUSPECT_ROLES};
use super::sample::Sample;

/// A page with fewer words than this is cheap to read, and unlike those that the model learnt from.
pub(super) const SMALL_PAGE_WORDS: f32 = 150.0;

/// Menus and footers are kept only with this probability, however unsure the rest of the page is.
const SURE: f32 = 0.6;
/// A lost line harms a reader more than a spare one, which F1 does not know.
const BENEFIT_OF_DOUBT: f32 = 0.9;
/// A container with this share of its words kept has its holes filled, up to this size.
const MOSTLY: f32 = 0.75;
const MAX_HOLE_WORDS: f32 = 200.0;
/// Sizes and colours are fewer than this.
const MAX_OPTIONS: usize = 12;

impl Sample {
    pub fn choose(&self, scores: &[f32]) -> Vec<bool> {
        let (scores, rows) = (self.evened_over_units(scores), 0..self.len());
        let plain: Vec<usize> = rows.clone().filter(|&row| !self.is_menu(row)).collect();
        let plain_words: f32 = plain.iter().map(|&row| self.sizes[row]).sum();
        let threshold = BENEFIT_OF_DOUBT * self.best_threshold(&plain, &scores);
        let keep = |row| match self.is_menu(row) {
            true => plain.is_empty() || scores[row] >= SURE,
            false => {
                scores[row] >= threshold
                    || plain_words < SMALL_PAGE_WORDS && !self.is_suspect(row, 0)
            }
        };
        let mut kept: Vec<bool> = rows.map(keep).collect();
        self.fill_holes(&mut kept);
        for row in (0..self.len()).filter(|&row| self.is_litter(row)) {
            kept[row] = false;
        }
        self.keep_companions(&mut kept);
        self.drop_repeats(&mut kept);
        kept
    }

    /// A stray sign, or an entry of a long drop-down list, such as that of all countries.
    fn is_litter(&self, row: usize) -> bool {
        let home = self.home(row);
        let choices = self.outline.containers[home.parent].blocks.len();
        home.unit == 0 && self.shapes[row].stray && self.len() > 1
            || home.option && choices > MAX_OPTIONS
    }

    fn is_menu(&self, row: usize) -> bool {
        let home = self.home(row);
        home.furniture
            || home.option
            || self.linked[row] > 0.5 && MENU_ROLES.iter().any(|&role| home.roles[role] > 0)
    }

    /// Whether the markup between a block and the container `within` says that it is not content.
    pub(super) fn is_suspect(&self, row: usize, within: usize) -> bool {
        let home = self.home(row);
        home.furniture || SUSPECT_ROLES.iter().any(|&role| home.roles[role] as usize > within)
    }

    /// A price on a kept card, the name on a kept post and a short list in a kept section all score
    /// low, but the text around them is worth less without them.
    fn fill_holes(&self, kept: &mut [bool]) {
        let containers = &self.outline.containers;
        let mass = Totals::of(self.len(), |row| if kept[row] { self.sizes[row] } else { 0.0 });
        let groups =
            self.outline.nearest(|container| container.blocks.len() > 1 && container.unit == 0);
        let last = kept.iter().rposition(|&kept| kept).unwrap_or(0);

        for (row, kept) in kept.iter_mut().enumerate() {
            let group = groups[self.outline.homes[row]];
            let unit = self.home(row).unit;
            // The blocks of a table or list all go by its first.
            let (first, words) = match unit {
                0 => (row, self.sizes[row]),
                _ => (containers[unit].blocks.start, self.total.over(&containers[unit].blocks)),
            };
            let blocks = &containers[group].blocks;
            let is_trailing_link = self.linked[first] > 0.9 && (unit == 0 || first > last);
            *kept |= mass.over(blocks) >= MOSTLY * self.total.over(blocks)
                && words < MAX_HOLE_WORDS
                && !is_trailing_link
                && !self.home(row).option
                && !self.is_suspect(first, group);
        }
    }

    /// Gives all blocks of a table or list one score, so that none is cut in the middle.
    fn evened_over_units(&self, scores: &[f32]) -> Vec<f32> {
        let containers = &self.outline.containers;
        let mass = Totals::of(self.len(), |row| scores[row] * self.sizes[row]);
        let evened = |(&home, &own): (&usize, &f32)| match containers[home].unit {
            0 => own,
            unit => mass.per(&self.total, &containers[unit].blocks),
        };
        self.outline.homes.iter().zip(scores).map(evened).collect()
    }

    /// The cut through `rows` with the best expected F1.
    fn best_threshold(&self, rows: &[usize], scores: &[f32]) -> f32 {
        let mut ranked: Vec<(f32, f32)> =
            rows.iter().map(|&row| (scores[row], self.sizes[row])).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let expected: f32 = ranked.iter().map(|(score, size)| score * size).sum();
        let (mut right, mut taken, mut best) = (0.0, 0.0, (0.0, 0.0));
        for (score, size) in ranked {
            (right, taken) = (right + score * size, taken + size);
            if right / (taken + expected) >= best.0 {
                best = (right / (taken + expected), score);
            }
        }
        best.1
    }
}
