//! What a page's scripts are for, as far as their source and addresses tell.

use std::collections::HashSet;

use html5ever::local_name;

use crate::tree::{Id, Tree, contains_any};

/// In the address or source of a script that counts visits or draws a widget, and fills no page.
const BYSTANDERS: &[&str] = &[
    "analytics",
    "gtag",
    "googletagmanager",
    "gtm.js",
    "/ga.js",
    "plausible",
    "matomo",
    "piwik",
    "umami",
    "fathom",
    "goatcounter",
    "hotjar",
    "clarity.ms",
    "metrika",
    "fbevents",
    "adsbygoogle",
    "cloudflareinsights",
    "/scripts/jsd/",
    "email-decode",
    "recaptcha",
    "hcaptcha",
    "turnstile",
];
/// Too common in source code to mean anything there, but telling in a file's name.
const BYSTANDER_FILES: &[&str] =
    &["track", "beacon", "pixel", "stats", "metrics", "counter", "telemetry"];
/// Longer inline scripts are programs, even if they also count visits.
const MAX_SNIPPET_BYTES: usize = 2000;

const WRITES: &[&str] = &[
    "innerhtml",
    "outerhtml",
    "textcontent",
    "innertext",
    "appendchild",
    ".append(",
    ".prepend(",
    "insertadjacent",
    "replacechildren",
    "replacewith",
    "document.write",
    "attachshadow",
    ".html(",
    ".text(",
    "render(",
    "mount(",
    "import(",
    "import ",
    "eval(",
    "createelement",
    ".hidden",
    ".style.display",
    "removeattribute",
];
const LEAVES: &[&str] = &[
    ".reload(",
    "location.replace(",
    "location.assign(",
    "location.href=",
    "location=",
    ".submit(",
];
/// Earning or storing a pass.
const PROVES: &[&str] =
    &["document.cookie=", "subtle.digest", "sha256", "sha-256", "navigator.webdriver"];
/// Handing in an answer, which a status page that polls also does.
const CALLS: &[&str] = &["fetch(", "xmlhttprequest"];
/// A consent banner or a language switch also stores a cookie and reloads, but only when asked.
const AWAITS_A_PERSON: &[&str] = &["click", "onchange", "'change'", "\"change\""];

#[derive(Default)]
pub struct Scripts {
    /// There is a script of any kind that a browser would run.
    pub present: bool,
    /// Some script other than a known third party's is loaded from a URL, so its source is unknown.
    pub has_external: bool,
    /// Some script could fill or replace the page.
    pub active: bool,
    /// An inline script earns or stores a pass, and then moves on by itself.
    pub gate: bool,
    /// An inline script calls the site, and then moves on by itself.
    pub reports: bool,
    /// The source of the active inline scripts, in lower case and without white space.
    pub inline: String,
}

impl Scripts {
    pub fn of(tree: &Tree) -> Self {
        let mut scripts = Self::default();
        for id in iter_executable_scripts(tree) {
            scripts.present = true;
            if let Some(address) = tree.attribute(id, "src").map(str::to_ascii_lowercase) {
                scripts.has_external |= !contains_any(&address, BYSTANDERS);
                scripts.active |=
                    !contains_any(&address, BYSTANDERS) && !contains_any(&address, BYSTANDER_FILES);
            } else {
                scripts.read(tree.raw_text(id));
            }
        }
        let on_load = tree.named(local_name!("body")).find_map(|id| tree.attribute(id, "onload"));
        scripts.read(on_load.unwrap_or_default());
        scripts
    }

    /// The strings in the active inline scripts that could be an element's id or class.
    pub fn collect_names(&self) -> HashSet<&str> {
        self.inline.split(['"', '\'', '`', '#']).map(|name| name.trim_prefix('.')).collect()
    }

    fn read(&mut self, source: &str) {
        let source = source.to_ascii_lowercase();
        // Without `==`, what is left of `location ==` is no assignment.
        let dense = source.split_ascii_whitespace().collect::<String>().replace("==", "");
        let leaves = contains_any(&dense, LEAVES);
        let unasked = leaves && !contains_any(&dense, AWAITS_A_PERSON);
        let gate = unasked && contains_any(&dense, PROVES);
        let bystander = source.len() < MAX_SNIPPET_BYTES
            && contains_any(&source, BYSTANDERS)
            && !dense.contains(".then(");
        if gate
            || !bystander
                && (leaves || source.len() >= MAX_SNIPPET_BYTES || contains_any(&source, WRITES))
        {
            self.active = true;
            self.gate |= gate;
            self.reports |= unasked && contains_any(&dense, CALLS);
            self.inline += &dense;
        }
    }
}

fn iter_executable_scripts(tree: &Tree) -> impl Iterator<Item = Id> {
    tree.named(local_name!("script")).filter(|&id| {
        let kind = tree.attribute(id, "type").unwrap_or_default().to_ascii_lowercase();
        kind.is_empty() || contains_any(&kind, &["javascript", "ecmascript", "module"])
    })
}

/// Each inline script that a browser would run, with its source.
pub fn iter_inline_scripts(tree: &Tree) -> impl Iterator<Item = (Id, &str)> {
    let scripts = iter_executable_scripts(tree).filter(|&id| tree.attribute(id, "src").is_none());
    scripts.map(|id| (id, tree.raw_text(id)))
}
