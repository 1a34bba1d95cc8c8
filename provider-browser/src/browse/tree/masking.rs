//! Replaces the values of a saved login in a tree, also where one spans several lines.

use std::collections::HashMap;

use abg_page::mask::{MASKED, Mask, replace_matches};

use super::outline::Item;

pub fn mask_items(mask: &Mask, items: &mut [Item]) {
    if mask.is_empty() {
        return;
    }
    let names: Vec<_> = items.iter().map(|item| item.line.name.as_str()).collect();
    let indices: Vec<_> = (0..names.len()).collect();
    let matches = mask.find_in_fragments(&names, &[&indices]);
    let mut masked_names = HashMap::new();
    for (index, masked) in replace_matches(&names, &matches) {
        // A line that held only the continuation of a value still needs a name.
        let masked = if masked.trim().is_empty() { MASKED.to_owned() } else { masked };
        masked_names.insert(std::mem::replace(&mut items[index].line.name, masked.clone()), masked);
    }
    for (key, value) in items.iter_mut().flat_map(|item| &mut item.line.states) {
        let Some(value) = value else { continue };
        // `near` can repeat the name of another line.
        match masked_names.get(value).filter(|_| key == "near") {
            Some(masked) => value.clone_from(masked),
            None => mask.apply_in_place(value),
        }
    }
}
