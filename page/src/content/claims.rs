//! What a page says about itself in its address, its Open Graph tags and its JSON-LD.

use html5ever::local_name;
use memchr::memmem;

use crate::html::Html;
use crate::tree::contains_any;

/// For each kind of page, words in its declared type, and words in its path.
const KINDS: [(&[&str], &[&str]); 5] = [
    (&["article", "posting"], &["blog", "article", "news", "/post", "guide"]),
    (&["product"], &["/product/", "/products/", "/p/", "/dp/", "/item", "/itm/", "/listing/"]),
    (
        &["itemlist", "collection", "product.group"],
        &["collection", "categor", "/c/", "/shop", "/search", "/tag"],
    ),
    (
        &["discussion", "qapage"],
        &["forum", "thread", "topic", "/t/", "/questions/", "/comments/", "discuss"],
    ),
    (
        &["techarticle", "apireference"],
        &["/docs", "/doc/", "/wiki/", "/reference", "/manual", "/api/"],
    ),
];

pub struct Claims {
    /// For each of [`KINDS`], whether the page declares it, and whether its path suggests it.
    pub kinds: Vec<bool>,
    /// The longest `description` in its JSON-LD.
    pub description: String,
}

impl Claims {
    pub fn of(html: &Html) -> Self {
        let tree = &html.tree;
        let (mut types, mut description) = (html.meta("og:type").unwrap_or_default(), "");
        let scripts = tree.named(local_name!("script"));
        for id in scripts.filter(|&id| tree.attribute_is(id, "type", &["application/ld+json"])) {
            types.extend(values(tree.raw_text(id), "\"@type\""));
            let descriptions = values(tree.raw_text(id), "\"description\"").chain([description]);
            description = descriptions.max_by_key(|text| text.len()).unwrap_or_default();
        }
        let (types, path) = (types.to_lowercase(), html.url.path().to_lowercase());
        let signs = |(declared, suggested)| {
            [contains_any(&types, declared), contains_any(&path, suggested)]
        };
        Self { kinds: KINDS.into_iter().flat_map(signs).collect(), description: description.into() }
    }
}

/// The first string after each `key`. Much JSON-LD is not valid JSON, and only its words matter.
fn values<'a>(json: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    memmem::find_iter(json.as_bytes(), key)
        .filter_map(|at| json[at + key.len()..].split('"').nth(1))
}
