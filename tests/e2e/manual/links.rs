//! Every link leads somewhere, and the README leads to every page.

use abg_tests::checkout;

use super::{Page, assert_none, pages};

/// As GitHub makes it.
fn anchor(heading: &str) -> String {
    let kept = heading.replace(|it: char| !it.is_alphanumeric() && !" -_".contains(it), "");
    kept.replace(' ', "-").to_lowercase()
}

fn resolves(page: &Page, link: &str) -> bool {
    let (file, place) = link.split_once('#').unwrap_or((link, ""));
    let own = checkout().join(&page.name);
    let path = if file.is_empty() { own } else { own.with_file_name(file) };
    let has_place = || Page::read(&path).headings.iter().any(|heading| anchor(heading) == place);
    path.exists() && (place.is_empty() || has_place())
}

#[test]
fn every_relative_link_resolves() {
    let mut faults = Vec::new();
    for page in pages() {
        let broken =
            page.links.iter().filter(|link| !link.contains("://") && !resolves(&page, link));
        faults.extend(broken.map(|link| format!("{}: {link}", page.name)));
    }
    assert_none(&faults);
}

#[test]
fn the_readme_links_every_page() {
    let readme = Page::read(&checkout().join("README.md"));
    let names = pages().into_iter().map(|page| page.name).filter(|name| name.starts_with("docs/"));
    assert_none(&names.filter(|name| !readme.links.contains(name)).collect::<Vec<_>>());
}
