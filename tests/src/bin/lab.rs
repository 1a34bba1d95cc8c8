//! Starts the lab by hand, to try `abg` with no internet. `--json` is for the benchmark.

use std::collections::BTreeMap;

use abg_tests::Lab;
use abg_tests::lab::dynamic::{self, Dynamic};
use abg_tests::lab::{article, challenge, corpus};
use serde_json::{Value, json};

/// Pages worth a first look.
const TOUR: [(&str, &str); 6] = [
    ("/article", "a long article between menus"),
    ("/dynamic/fetch.html", "an app that needs a browser"),
    ("/challenge/stealth-only", "a bot check that only stealth passes"),
    ("/cookies/needed", "a redirect that sets a cookie"),
    ("/status/404", "a page that is not there"),
    ("/hostile/bomb/gzip", "2 MB that inflate to 2 GiB"),
];

fn main() {
    let lab = Lab::start();
    if std::env::args().any(|argument| argument == "--json") {
        println!("{}", description(&lab));
    } else {
        print_tour(&lab);
    }
    // Returning, unlike dying of the signal, removes the lab's files.
    lab.block_on(tokio::signal::ctrl_c()).expect("Ctrl-C can be waited for");
}

/// Where the lab listens, and the pages that the benchmark reads.
fn description(lab: &Lab) -> Value {
    let describe =
        |it: &Dynamic| json!({"path": it.path, "delay_ms": it.delay_ms, "text": it.text});
    json!({
        "http": lab.ports.http,
        "https": lab.ports.https,
        "settings": BTreeMap::from(lab.settings()),
        "article": {"path": "/article", "text": article::LAST_WORDS},
        "app": describe(&dynamic::APP),
        "challenge": {"path": "/challenge/cookie", "delay_ms": 1000, "text": challenge::CONTENT},
        "corpus": corpus::page_paths(),
        "dynamic": dynamic::PAGES.iter().map(describe).collect::<Vec<_>>(),
    })
}

fn print_tour(lab: &Lab) {
    println!("The lab is running; Ctrl-C stops it. In another terminal:\n");
    for (name, value) in lab.settings() {
        println!("  export {name}='{value}'");
    }
    println!("  scripts/abg {} --format markdown --raw\n", lab.url("/article"));
    println!("With these settings abg reaches the lab and nothing else. More to try:\n");
    for (path, what) in TOUR {
        println!("  {:<50} {what}", lab.url(path));
    }
    println!("\nThe same pages are under {}", lab.https_url("/"));
}
