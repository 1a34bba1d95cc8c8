//! Replaces the values of a saved login in a parsed page.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};

use abg_mask::{MASKED, Mask, replace_matches};
use dom_query::{Document, NodeData, NodeId};
use html5ever::tendril::StrTendril;

use super::{ROOT, Tree};

impl Tree {
    /// Masks texts, attributes and comments, and the page's `source`. A value is also found where
    /// it is split across elements. Returns whether the tree changed; node indices never do.
    pub fn apply_mask(&mut self, mask: &Mask, source: &mut Cow<str>) -> bool {
        let (mut text_ids, mut texts, mut match_count) = (Vec::new(), Vec::new(), 0);
        for id in list_nodes(&self.document) {
            self.document.tree.update_node(&id, |node| match &mut node.data {
                NodeData::Text { contents } => {
                    text_ids.push(id);
                    texts.push(contents.clone());
                }
                NodeData::Comment { contents } => match_count += mask_string(mask, contents),
                NodeData::Element(element) => {
                    // A sign-in form must stay recognizable if a cookie's value is `password`.
                    let attributes = element.attrs.iter_mut().filter(|attribute| {
                        (&*attribute.name.local, &*attribute.value) != ("type", "password")
                    });
                    attributes.for_each(|it| match_count += mask_string(mask, &mut it.value));
                }
                _ => {}
            });
        }

        // `:contains` sees every text node, and the text formats only the visible ones.
        let indices: HashMap<_, _> = text_ids.iter().copied().zip(0..).collect();
        let all_indices: Vec<_> = (0..texts.len()).collect();
        let visible_indices: Vec<_> =
            self.shown(ROOT).filter_map(|id| indices.get(&self[id].source).copied()).collect();
        let fragments: Vec<&str> = texts.iter().map(|text| &**text).collect();
        let matches = mask.find_in_fragments(&fragments, &[&all_indices, &visible_indices]);
        for (index, masked) in replace_matches(&fragments, &matches) {
            self.document.tree.update_node(&text_ids[index], |node| {
                node.data = NodeData::Text { contents: masked.into() };
            });
        }
        match_count += matches.len();

        // The source keeps its markup, unless a value could be found only in the tree.
        mask.apply_in_place(source.to_mut());
        if matches.iter().any(|it| it.is_continuation)
            || source.matches(MASKED).count() < match_count
        {
            *source = mask.apply(&self.document.html()).into_owned().into();
        }
        if match_count > 0 {
            *self = Self::from_document(std::mem::take(&mut self.document), self.rendered);
        }
        match_count > 0
    }
}

/// Returns every node in document order, followed by the contents of templates.
fn list_nodes(document: &Document) -> Vec<NodeId> {
    let tree = &document.tree;
    let (mut ids, mut roots) = (Vec::with_capacity(tree.len()), VecDeque::from([tree.root_id()]));
    while let Some(root) = roots.pop_front() {
        for id in tree.descendant_ids_of_it(&root) {
            ids.push(id);
            roots.extend(
                tree.query_node(&id, |node| node.as_element()?.template_contents).flatten(),
            );
        }
    }
    ids
}

/// Returns the number of replacements in `string`.
fn mask_string(mask: &Mask, string: &mut StrTendril) -> usize {
    let Cow::Owned(masked) = mask.apply(string) else { return 0 };
    *string = masked.into();
    string.matches(MASKED).count()
}
