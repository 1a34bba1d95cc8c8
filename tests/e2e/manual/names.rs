//! What the manual names exists, and it names all that the programs offer. The unit tests of the
//! settings and of the result do the same for their tables.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use abg_tests::{Abg, Lab, Mcp, checkout};

use super::{assert_none, entries, has_extension, pages};

/// Every text file of the project but the manual and these tests.
fn source(folder: &Path) -> String {
    let is_skipped = |path: &Path| {
        has_extension(path, "md")
            || ["target", ".git", "manual"].iter().any(|it| path.ends_with(it))
    };
    let read = |path: &Path| match path.is_dir() {
        true => source(path),
        false => fs::read_to_string(path).unwrap_or_default(),
    };
    entries(folder).filter(|path| !is_skipped(path)).map(|path| read(&path)).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_ascii_alphanumeric() && !"_-".contains(it))
}

/// The `--help` of a command and of all below it.
fn help(abg: &Abg, command: &[&str]) -> String {
    let own = abg.run(&[command, &["--help"]].concat()).stdout;
    let listed = own.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = listed.map_while(|line| line.strip_prefix("  ")?.split(' ').next());
    let below = names.filter(|name| !["", "help"].contains(name));
    below.map(|name| help(abg, &[command, &[name]].concat())).collect::<String>() + &own
}

fn as_flag(variable: &str) -> Option<String> {
    Some(format!("--{}", variable.strip_prefix("ABG_")?.to_lowercase().replace('_', "-")))
}

#[test]
fn every_variable_flag_key_and_path_in_the_manual_exists() {
    let lab = Lab::start();
    let abg = lab.abg();
    let (source, help) = (source(checkout()), help(&abg, &[]));
    // Reasons are CamelCase in the source, and metrics get their prefix and suffix from a library.
    let folded = |text: &str| text.to_lowercase().replace('_', "");
    let folded_source = folded(&source);
    let known: HashSet<_> = words(&source).chain(words(&help)).collect();
    let is_setting = |flag: &str| abg.run(&["fetch", flag, "1", "--help"]).code == Some(0);
    let exists = |word: &str| {
        if word.starts_with("--") {
            known.contains(word) || is_setting(word)
        } else if let Some(flag) = as_flag(word) {
            known.contains(word) || is_setting(&flag)
        } else {
            let key = word.trim_start_matches("abg_").trim_end_matches("_total");
            !word.contains('_') || folded_source.contains(&folded(key))
        }
    };
    let mut faults = Vec::new();
    for page in pages() {
        // Docker's flags and the files of MCP clients are not ours.
        let spans = page
            .spans
            .iter()
            .filter(|span| !span.starts_with("docker ") && !span.ends_with(".json"));
        let variables = page.code().flat_map(words).filter(|word| word.starts_with("ABG_"));
        let unknown = spans.flat_map(|span| words(span)).chain(variables).filter(|it| !exists(it));
        let folders = ["scripts/", "images/", "packaging/", "tests/", "page/", ".ci/", ".github/"];
        let paths = page.code().flat_map(str::split_whitespace);
        let paths = paths.filter(|path| folders.iter().any(|folder| path.starts_with(folder)));
        let gone = paths.filter(|path| !checkout().join(path).exists());
        faults.extend(unknown.chain(gone).map(|name| format!("{}: {name}", page.name)));
    }
    assert_none(&faults);
}

#[test]
fn the_manual_names_every_flag_tool_and_argument() {
    let lab = Lab::start();
    let abg = lab.abg();
    let pages = pages();
    let code = pages.iter().flat_map(|page| page.code()).flat_map(words);
    let named: Vec<_> =
        code.flat_map(|word| [Some(word.to_owned()), as_flag(word)]).flatten().collect();

    let help = help(&abg, &[]);
    let flags = help.lines().filter(|line| line.trim_start().starts_with("--"));
    let flags = flags.filter_map(|line| words(line.trim_start()).next());
    let mut offered: Vec<_> =
        flags.filter(|flag| !flag.starts_with("--browser-")).map(str::to_owned).collect();
    for tool in Mcp::stdio(&abg).tools() {
        offered.push(tool["name"].as_str().unwrap().to_owned());
        offered.extend(tool["inputSchema"]["properties"].as_object().unwrap().keys().cloned());
    }
    assert!(["--keep-refreshed", "ref_id"].iter().all(|it| offered.contains(&it.to_string())));
    offered.retain(|name| !named.contains(name));
    assert_none(&offered);
}

#[test]
fn the_manual_and_the_service_have_the_same_routes() {
    let lab = Lab::start();
    let abg = lab.abg();
    let document = abg.serve().get("/openapi.json");
    // The manual writes a parameter as `NAME` or `{id}`, and one such route for all the tools.
    let shape = |method: &str, path: &str| {
        let path = path.split('?').next().unwrap().trim_start_matches("/api/browser");
        let is_parameter =
            |part: &str| part.starts_with(|it: char| it == '{' || it.is_ascii_uppercase());
        let parts = path.split('/').map(|part| if is_parameter(part) { "*" } else { part });
        let path = if path.starts_with("/v1/tools/") {
            "/v1/tools/*".into()
        } else {
            parts.collect::<Vec<_>>().join("/")
        };
        format!("{} {path}", method.to_uppercase())
    };
    let mut served = vec!["GET /openapi.json".to_owned()];
    for (path, methods) in document["paths"].as_object().unwrap() {
        served.extend(methods.as_object().unwrap().keys().map(|method| shape(method, path)));
    }
    // What each method does there is MCP's to say.
    served.retain(|route| !route.ends_with(" /mcp"));

    let spans = pages().into_iter().flat_map(|page| page.spans);
    let named: Vec<_> = spans
        .filter_map(|span| {
            let (method, path) = span.split_once(' ')?;
            let is_route = ["GET", "POST", "PUT", "PATCH", "DELETE"].contains(&method);
            is_route.then(|| shape(method, path))
        })
        .collect();
    let unserved = named.iter().filter(|it| !served.contains(it)).map(|it| format!("no {it}"));
    let unnamed =
        served.iter().filter(|it| !named.contains(it)).map(|it| format!("undocumented {it}"));
    assert_none(&unserved.chain(unnamed).collect::<Vec<_>>());
}
