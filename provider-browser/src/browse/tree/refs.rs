//! Gives each element a number that stays with it and is never given again.

use std::collections::{HashMap, HashSet};

use abg_protocol::browse::{Ref, Refusal};

use super::gather::Gathered;
use super::markup::mask_value;
use super::node::{Element, letters};
use super::outline::{Item, Kind};

/// A page that keeps replacing its elements would grow the table without end. Past this size, those
/// that are not showing are forgotten.
const MAX_KEPT: usize = 200_000;

/// An element as the agent last saw it.
#[derive(Clone)]
pub struct Known {
    pub tab: u32,
    pub element: Element,
    /// Its role and name in the accessibility tree.
    pub role: String,
    pub name: String,
    /// The first text in it, by which an element without a name is recognized.
    pub first_words: String,
    /// What tells it from its twins.
    pub near: Option<String>,
    /// It has been a password field, whatever it is now.
    is_secret: bool,
    /// The agent has been told that it changed.
    pub is_confirmed: bool,
}

#[derive(Default)]
pub struct Refs {
    next: Ref,
    known: HashMap<Ref, Known>,
    by_element: HashMap<(String, String, i64), Ref>,
}

impl Refs {
    /// Leaves out the refs that an earlier session of the same agent gave.
    pub fn skip_to(&mut self, first: Ref) {
        self.next = self.next.max(first);
    }

    pub fn next(&self) -> Ref {
        self.next
    }

    pub fn get(&mut self, element: Ref) -> Result<&mut Known, Refusal> {
        let was_given = (1..self.next).contains(&element);
        let missing = if was_given { Refusal::Gone } else { Refusal::UnknownRef };
        self.known.get_mut(&element).ok_or(missing)
    }

    pub fn assign(&mut self, tab: u32, page: &Gathered, items: &mut [Item]) {
        for item in items.iter_mut().filter(|item| item.kind.takes_ref()) {
            let mut known = Known::new(tab, page, item);
            let Element { place, backend_id } = &known.element;
            let key = (place.frame_id.clone(), place.loader_id.clone(), *backend_id);
            let element = *self.by_element.entry(key).or_insert(self.next);
            self.next = self.next.max(element + 1);
            if let Some(earlier) = self.known.remove(&element) {
                known.succeed(earlier, item);
            }
            self.known.insert(element, known);
            item.line.element = Some(element);
        }
        if self.known.len() > MAX_KEPT {
            let showing: HashSet<_> = items.iter().filter_map(|item| item.line.element).collect();
            self.retain(|element, known| known.tab != tab || showing.contains(&element));
        }
    }

    /// For a tab that has closed or left its document.
    pub fn forget(&mut self, tab: u32) {
        self.retain(|_, known| known.tab != tab);
    }

    fn retain(&mut self, keep: impl Fn(Ref, &Known) -> bool) {
        self.known.retain(|&element, known| keep(element, known));
        self.by_element.retain(|_, element| self.known.contains_key(element));
    }
}

impl Known {
    fn new(tab: u32, Gathered { nodes, elements, .. }: &Gathered, item: &Item) -> Self {
        let index = item.node;
        let node = &nodes[index];
        let first_text = nodes[nodes.subtree(index)].iter().find(|node| node.is_text());
        let first_words = first_text.filter(|_| !node.is_control()).map(|text| text.name.clone());
        // The words beside other fields come and go as they are filled in.
        let is_clicked = item.kind == Kind::Control
            || matches!(&*item.line.role, "checkbox" | "radio" | "switch");
        Self {
            tab,
            element: elements[index].clone(),
            role: node.role.clone(),
            name: node.name.clone(),
            first_words: first_words.unwrap_or_default(),
            near: item.state("near").filter(|_| is_clicked).map(str::to_owned),
            is_secret: item.state("type") == Some("password"),
            is_confirmed: false,
        }
    }

    /// A button keeps its first name here, so that a second click on "Save" does not land on the
    /// "Delete" that the first turned it into. Counters and declared toggles change freely.
    fn succeed(&mut self, earlier: Self, item: &mut Item) {
        let is_toggle =
            ["expanded", "collapsed", "pressed"].iter().any(|it| item.state(it).is_some());
        let says = |known: &Self| (letters(&known.name), letters(&known.first_words));
        let is_renamed = item.kind == Kind::Control && !is_toggle && says(self) != says(&earlier);
        self.is_secret |= earlier.is_secret;
        if self.is_secret {
            mask_value(&mut item.line.states);
        }
        if is_renamed && !earlier.is_confirmed {
            (self.name, self.first_words) = (earlier.name, earlier.first_words);
        }
    }
}
