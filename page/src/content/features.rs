//! What the model knows about each block before any block has a score.
//!
//! Changing a feature, or their order, needs a new `model.bin`: run the `train` example.

use std::collections::HashMap;

use html5ever::local_name;

use super::claims::Claims;
use super::columns::{Columns, Side, Totals};
use super::outline::{ROLE_COUNT, TELLING_ROLES};
use super::sample::Sample;

use super::words;
use crate::html::Html;
use crate::tree::is_tag;

/// The words of a title, a description or a block that are compared with each other.
const TOPIC_WORDS: usize = 60;

impl Sample {
    /// How much each block has to do with what the page says that it is about.
    pub(super) fn describe_topic(&mut self, columns: &mut Columns, html: &Html, texts: &[&str]) {
        let rows = self.len();
        let significant = |text| words::split(text).filter(|word| word.len() > 3).map(words::hash);
        let description = html.meta("description").or_else(|| html.meta("og:description"));
        let title = html.title.as_deref().unwrap_or_default();
        let mut overlaps = Vec::new();
        let claims = Claims::of(html);
        let openings: Vec<Vec<u32>> =
            texts.iter().map(|text| significant(text).take(TOPIC_WORDS).collect()).collect();
        for topic in [title, description.as_deref().unwrap_or_default(), &claims.description] {
            let mut topic: Vec<u32> = significant(topic).take(TOPIC_WORDS).collect();
            topic.sort_unstable();
            topic.dedup();
            let hits = |row: usize| {
                openings[row].iter().filter(|w| topic.binary_search(w).is_ok()).count() as f32
            };
            let hits = Totals::of(rows, hits);
            let own = |row: usize| hits.over(&(row..row + 1));
            columns.ratio(rows, |row| own(row) / self.sizes[row].min(TOPIC_WORDS as f32));
            columns.ratio(rows, |row| own(row) / topic.len().max(1) as f32);
            for scope in &self.scopes[1..3] {
                columns.ratio(rows, |row| hits.per(&self.total, &scope[row]).sqrt() * 1.5);
            }
            overlaps.push(hits);
        }
        let fitness = |&row: &usize| {
            let furniture = self.home(row).furniture && self.linked[row] > 0.5;
            let hits = overlaps[0].over(&(row..row + 1)) as usize;
            (!furniture, self.ranks[row] == 1, hits, std::cmp::Reverse(row))
        };
        self.headline =
            (0..rows).filter(|&row| (1..=2).contains(&self.ranks[row])).max_by_key(fitness);
        let headline = self.headline.unwrap_or(0);
        columns.count(rows, |row| self.total.over(&(headline.min(row)..row)));
        columns.count(rows, |row| row as f32 - headline as f32);
        columns.count(rows, |row| headline as f32 - row as f32);
        let common = self.outline.nearest(|container| container.blocks.contains(&headline));
        let common = |row: usize| &self.outline.containers[common[self.outline.homes[row]]];
        columns.ratio(rows, |row| self.total.over(&common(row).blocks) / self.total.all());
        let headline_depth =
            self.outline.homes.get(headline).map_or(0, |&home| self.outline.containers[home].depth);
        columns.count(rows, |row| headline_depth as f32 - common(row).depth as f32);
        for kind in claims.kinds {
            columns.flag(rows, |_| kind);
        }
    }

    pub(super) fn describe_text(&self, columns: &mut Columns, texts: &[&str]) {
        let (rows, shapes) = (self.len(), &self.shapes);
        columns.count(rows, |row| self.sizes[row]);
        columns.ratio(rows, |row| self.linked[row]);
        columns.count(rows, |row| shapes[row].stops);
        columns.ratio(rows, |row| shapes[row].capitals / self.sizes[row]);
        columns.ratio(rows, |row| shapes[row].digits / texts[row].len() as f32 * 2.0);
        columns.flag(rows, |row| shapes[row].price);
        columns.flag(rows, |row| shapes[row].sentence);
        columns.flag(rows, |row| texts[row].ends_with('…') || texts[row].ends_with("..."));
        columns.flag(rows, |row| shapes[row].question);
        let mut copies = vec![0.0; rows];
        for &original in &self.originals {
            copies[original] += 1.0;
        }
        let copies = |row: usize| copies[self.originals[row]];
        columns.count(rows, copies);
        // Boilerplate has words of its own; content keeps returning to its subject.
        let mut uses = vec![0_u8; words::VOCABULARY];
        for &slot in
            (0..rows).filter(|&row| self.originals[row] == row).flat_map(|row| self.text.get(row))
        {
            uses[usize::from(slot)] = uses[usize::from(slot)].saturating_add(1);
        }
        let recurring = |row| {
            self.text.get(row).iter().filter(|&&slot| uses[usize::from(slot)] > 2).count() as f32
        };
        columns.ratio(rows, |row| recurring(row) / (self.text.get(row).len() as f32 + 0.5));
        columns.flag(rows, |row| self.originals[row] < row);
        let repeated =
            Totals::of(rows, |row| if copies(row) > 1.0 { self.sizes[row] } else { 0.0 });
        for scope in &self.scopes[..3] {
            columns.ratio(rows, |row| repeated.per(&self.total, &scope[row]));
        }
    }

    pub(super) fn describe_markup(&self, columns: &mut Columns, html: &Html) {
        let (rows, tree, blocks) = (self.len(), &html.tree, &html.blocks.list);
        let containers = &self.outline.containers;
        let home = |row| self.home(row);
        let share = |at: usize| {
            if at == 0 {
                0.0
            } else {
                0.04 + (self.total.over(&containers[at].blocks) / self.total.all()).sqrt()
            }
        };
        let shares: Vec<f32> = (0..containers.len()).map(share).collect();
        columns.count(rows, |row| {
            if self.ranks[row] == 0 { 0.0 } else { 7.0 - f32::from(self.ranks[row]) }
        });
        for tag in [
            local_name!("p"),
            local_name!("li"),
            local_name!("div"),
            local_name!("pre"),
            local_name!("option"),
        ] {
            columns.flag(rows, |row| tree[blocks[row].element].name == tag);
        }
        let tags = [
            local_name!("main"),
            local_name!("article"),
            local_name!("section"),
            local_name!("table"),
            local_name!("ul"),
            local_name!("dl"),
            local_name!("form"),
            local_name!("button"),
            local_name!("header"),
        ];
        for tag in tags {
            let nearest = self.outline.nearest(|container| tree[container.node].name == tag);
            columns.ratio(rows, |row| shares[nearest[self.outline.homes[row]]]);
        }
        columns.flag(rows, |row| home(row).furniture);
        let shut = self.outline.nearest(|c| {
            tree.attribute_is(c.node, "aria-hidden", &["true"])
                || tree.attribute(c.node, "inert").is_some()
        });
        columns.flag(rows, |row| shut[self.outline.homes[row]] > 0);
        columns.ratio(rows, |row| shares[home(row).unit]);
        columns.count(rows, |row| home(row).depth as f32);
        let mut heading = None;
        let above: Vec<Option<usize>> = (0..rows)
            .map(|row| {
                heading = (self.ranks[row] > 0).then_some(row).or(heading);
                heading
            })
            .collect();
        columns.count(rows, |row| above[row].map_or(0.0, |at| 7.0 - f32::from(self.ranks[at])));
        columns.count(rows, |row| self.total.over(&(above[row].unwrap_or(0)..row)));
        columns.ratio(rows, |row| above[row].map_or(0.0, |at| self.linked[at]));
        let sections = Totals::of(rows, |row| f32::from((1..=2).contains(&self.ranks[row])));
        columns.count(rows, |row| sections.over(&(self.headline.unwrap_or(0).min(row)..row + 1)));
        // A role on most of the page describes its layout; on a small part, that part.
        for role in 0..ROLE_COUNT {
            columns.ratio(rows, |row| match home(row).roles[role] {
                0 => 0.0,
                at => 1.1 - shares[at as usize],
            });
        }
        let in_main = self.outline.nearest(|container| is_tag!(tree[container.node].name, "main"));
        let has_main = in_main.iter().any(|&at| at > 0);
        columns.flag(rows, |row| has_main && in_main[self.outline.homes[row]] == 0);
        for role in TELLING_ROLES {
            let held =
                Totals::of(
                    rows,
                    |row| if home(row).roles[role] > 0 { self.sizes[row] } else { 0.0 },
                );
            columns.ratio(rows, |_| (held.all() / self.total.all() * 4.0).round() / 4.0);
        }
    }

    pub(super) fn describe_surroundings(&self, columns: &mut Columns, html: &Html) {
        let (rows, tree, total) = (self.len(), &html.tree, &self.total);
        let linked = Totals::of(rows, |row| self.sizes[row] * self.linked[row]);
        let is_prose = |row: usize| self.sizes[row] >= 15.0 && self.linked[row] < 0.5;
        let prose = Totals::of(rows, |row| if is_prose(row) { self.sizes[row] } else { 0.0 });
        let prices = Totals::of(rows, |row| f32::from(self.shapes[row].price));
        let blocks = &html.blocks.list;
        let gap = |row: usize| {
            row.checked_sub(1).map_or(0, |previous| blocks[previous].nodes.start)
                ..blocks[row].nodes.start
        };
        let nodes = Totals::of(rows, |row| gap(row).len() as f32);
        let pictures = Totals::of(rows, |row| {
            gap(row).filter(|&id| is_tag!(tree[id].name, "img")).count() as f32
        });
        columns.count(rows, |row| gap(row).len() as f32);
        columns.ratio(rows, |row| total.over(&(0..row)) / total.all());
        columns.ratio(rows, |row| prose.over(&(0..row)) / prose.all().max(1.0));
        columns.count(rows, |row| total.over(&(row..rows)));
        columns.count(rows, |_| (prose.all() / 100.0).floor());
        columns.ratio(rows, |_| (prose.all() / total.all() * 6.0).round() / 6.0);
        for scope in &self.scopes {
            columns.ratio(rows, |row| linked.per(total, &scope[row]));
            columns.ratio(rows, |row| prose.per(total, &scope[row]));
            columns.ratio(rows, |row| (prose.over(&scope[row]) / prose.all().max(1.0)).sqrt());
            columns.count(rows, |row| total.over(&scope[row]) / scope[row].len() as f32);
            columns.count(rows, |row| 8.0 * nodes.per(total, &scope[row]));
            columns.count(rows, |row| 200.0 * pictures.per(total, &scope[row]));
            columns.count(rows, |row| 200.0 * prices.per(total, &scope[row]));
        }
        for reach in [1, 5] {
            for side in [Side::Before, Side::After] {
                columns.count(rows, |row| total.over(&side.of(row, reach)));
                columns.ratio(rows, |row| linked.per(total, &side.of(row, reach)));
            }
        }
        let kin = self.kin_sums(|row| [1.0, self.sizes[row], self.sizes[row] * self.linked[row]]);
        columns.count(rows, |row| kin[row][0]);
        let mut met: HashMap<u32, f32> = HashMap::new();
        let order: Vec<f32> = (0..rows)
            .map(|row| *met.entry(self.home(row).path).and_modify(|n| *n += 1.0).or_default())
            .collect();
        columns.count(rows, |row| order[row]);
        columns.count(rows, |row| kin[row][1] / kin[row][0]);
        columns.ratio(rows, |row| (kin[row][1] / total.all()).sqrt());
        columns.ratio(rows, |row| kin[row][2] / kin[row][1]);
    }
}
