//! `Refresh`, as a header or a `<meta>`: the redirect that needs no script.

use abg_protocol::is_web;
use html5ever::local_name;
use url::Url;

use super::{Signs, vendors};
use crate::tree::is_tag;

/// A delay this short leaves nobody time to read the page.
const INSTANT_SECONDS: u32 = 1;
/// A longer one is a session timeout or a slide show, even on a thin page.
const MAX_SECONDS: u32 = 15;

/// The address to go on to, unless the page is worth reading or is a wall that needs its script run.
pub fn refresh_target(signs: &Signs) -> Option<Url> {
    let (seconds, mut target) = declared(signs)?;
    let passing = seconds <= INSTANT_SECONDS || seconds <= MAX_SECONDS && signs.is_thin();
    let mut here = signs.response.url.clone();
    let fragment = target.fragment().map(str::to_owned);
    here.set_fragment(None);
    target.set_fragment(None);
    let follow = passing
        && target != here
        && (200..300).contains(&signs.response.status)
        && !signs.scripts().gate
        && vendors::by_page(signs).is_none();
    target.set_fragment(fragment.as_deref());
    follow.then_some(target)
}

/// Whether a browser would soon reload or leave the page.
pub fn is_pending(signs: &Signs) -> bool {
    declared(signs).is_some_and(|(seconds, _)| seconds <= MAX_SECONDS)
}

fn declared(signs: &Signs) -> Option<(u32, Url)> {
    let tree = signs.tree;
    // Inside `<noscript>` it leads to a page that says "please enable JavaScript".
    let meta = tree.named(local_name!("meta")).find(|&id| {
        tree.attribute_is(id, "http-equiv", &["refresh"])
            && !tree.lineage(id).any(|id| is_tag!(tree[id].name, "noscript"))
    });
    let value =
        signs.response.header("refresh").or_else(|| tree.attribute(meta?, "content"))?.trim();
    let (delay, rest) = value.split_once([';', ',', ' ']).unwrap_or((value, ""));
    let seconds = delay.parse::<f32>().ok().filter(|seconds| *seconds >= 0.0)? as u32;
    let rest = rest.trim_start_matches([';', ',', ' ']);
    let address = match rest.split_once('=') {
        Some((key, address)) if key.trim().eq_ignore_ascii_case("url") => address.trim(),
        _ => rest,
    };
    let target = match address.trim_matches(['"', '\'']) {
        "" => signs.response.url.clone(),
        address => signs.html.resolve(meta.unwrap_or_default(), address).filter(is_web)?,
    };
    Some((seconds, target))
}
