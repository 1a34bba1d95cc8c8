//! A page as the model sees it: its blocks, where they stand, and their features.

use std::collections::HashMap;
use std::ops::Range;

use super::columns::{Columns, Totals};
use super::outline::{Container, Outline};
use super::shape::Shape;
use super::words::{self, Bags};
use crate::Parsed;
use crate::html::Html;
use crate::tree::{Block, is_heading};

/// Words in the containers whose text is described: a card, a section, a column, most of a page.
const SCALES: [f32; 4] = [12.0, 60.0, 300.0, 1500.0];

pub struct Sample {
    pub columns: Columns,
    /// For each block, about how many words it has.
    pub sizes: Vec<f32>,
    /// For each block, the words of its text.
    pub text: Bags,
    pub(super) outline: Outline,
    pub(super) shapes: Vec<Shape>,
    /// Sums of `sizes`.
    pub(super) total: Totals,
    /// For each block, 1 to 6 for a heading, else 0.
    pub(super) ranks: Vec<u8>,
    /// For each block, the share of its text that is in links.
    pub(super) linked: Vec<f32>,
    /// For each block, the first one with the same text.
    pub(super) originals: Vec<usize>,
    /// The block that is the page's own headline.
    pub(super) headline: Option<usize>,
    /// The block that is the price of the one thing that the page sells.
    pub(super) price: Option<usize>,
    /// The containers that are the cards of a catalogue.
    pub(super) goods: Vec<usize>,
    /// For each scale and block, the blocks of the nearest container of that size.
    pub(super) scopes: Vec<Vec<Range<usize>>>,
}

impl Sample {
    /// The sample of an HTML response, with the text of each block.
    pub fn with_texts(parsed: &Parsed) -> Option<(Self, Vec<String>)> {
        let html = parsed.html()?;
        let texts = html.blocks.list.iter().map(|block| html.blocks.text_of(block).to_owned());
        Some((Self::of(html), texts.collect()))
    }

    pub(crate) fn of(html: &Html) -> Self {
        let (tree, blocks) = (&html.tree, &html.blocks.list);
        let texts: Vec<&str> = blocks.iter().map(|block| html.blocks.text_of(block)).collect();
        let shapes: Vec<Shape> = texts.iter().map(|text| Shape::of(text)).collect();
        let sizes: Vec<f32> = shapes.iter().map(|shape| shape.words).collect();
        let rank = |block: &Block| {
            let mut names = tree.lineage(block.element).take(2).map(|id| &tree[id].name);
            names.find(|name| is_heading(name)).map_or(0, |name| name.as_bytes()[1] - b'0')
        };
        let (outline, total) = (Outline::of(html), Totals::of(sizes.len(), |row| sizes[row]));
        let scope = |&scale: &f32| {
            let nearest = outline.nearest(|c| c.blocks.len() > 1 && total.over(&c.blocks) >= scale);
            outline
                .homes
                .iter()
                .map(|&home| outline.containers[nearest[home]].blocks.clone())
                .collect()
        };
        let mut first = HashMap::with_capacity(texts.len());
        let mut sample = Self {
            originals: texts
                .iter()
                .enumerate()
                .map(|(row, text)| *first.entry(text).or_insert(row))
                .collect(),
            columns: Columns::default(),
            text: Bags::default(),
            ranks: blocks.iter().map(rank).collect(),
            linked: blocks.iter().map(|b| b.link_chars as f32 / b.chars.max(1) as f32).collect(),
            headline: None,
            price: None,
            goods: Vec::new(),
            scopes: SCALES.iter().map(scope).collect(),
            sizes,
            shapes,
            outline,
            total,
        };
        for text in &texts {
            sample.text.push(words::text_slots(text));
        }
        let mut columns = Columns::default();
        sample.describe_topic(&mut columns, html, &texts);
        sample.describe_text(&mut columns, &texts);
        sample.describe_markup(&mut columns, html);
        sample.describe_surroundings(&mut columns, html);
        sample.describe_signs(&mut columns, &texts);
        Self { columns, ..sample }
    }

    pub fn len(&self) -> usize {
        self.sizes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.sizes.is_empty()
    }

    /// A block's containers, innermost first, while those are a small part of the page. Larger
    /// ones say the same of every block.
    pub(super) fn local_containers(&self, row: usize) -> impl Iterator<Item = usize> {
        let local = |&at: &usize| {
            self.total.over(&self.outline.containers[at].blocks) < 0.9 * self.total.all()
        };
        self.outline.lineage(row).take_while(local).take(12)
    }

    /// The innermost container of a block.
    pub(super) fn home(&self, row: usize) -> &Container {
        &self.outline.containers[self.outline.homes[row]]
    }

    /// For each block, the sums of `values` over all blocks that are built like it.
    pub(super) fn kin_sums<const N: usize>(
        &self,
        values: impl Fn(usize) -> [f32; N],
    ) -> Vec<[f32; N]> {
        let path = |row: usize| self.home(row).path;
        let mut sums: HashMap<u32, [f32; N]> = HashMap::new();
        for row in 0..self.len() {
            let sum = sums.entry(path(row)).or_insert([0.0; N]);
            sum.iter_mut().zip(values(row)).for_each(|(sum, value)| *sum += value);
        }
        (0..self.len()).map(|row| sums[&path(row)]).collect()
    }
}
