//! Real pages, walls and shells. The corpus is not in the repository; without it, its tests skip.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use abg_page::Accepted;
use abg_protocol::{ErrorType, Failure, Reading, Reason};
use serde_json::Value;

use crate::{Site, site};

fn folder() -> PathBuf {
    let beside = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/corpus");
    std::env::var_os("ABG_CORPUS").map_or_else(beside, PathBuf::from)
}

fn rows(index: &str) -> Vec<Value> {
    let Ok(lines) = fs::read_to_string(folder().join(index)) else {
        eprintln!("skipped: there is no corpus at {}", folder().display());
        return Vec::new();
    };
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn unzipped(file: &str) -> Site {
    let mut body = Vec::new();
    flate2::read::GzDecoder::new(File::open(folder().join(file)).unwrap())
        .read_to_end(&mut body)
        .unwrap();
    site(body)
}

/// Asserts that none of the named `pages` is refused, and that at most 1% need a browser.
#[track_caller]
fn assert_delivered_over_http(pages: impl Iterator<Item = (String, Site)>) {
    let (mut page_count, mut browser_pages) = (0, Vec::new());
    for (name, page) in pages {
        page_count += 1;
        let parsed = page.parsed();
        match parsed.verdict(&Reading::default()) {
            _ if parsed.refresh().is_some() => {}
            Ok(accepted) if !accepted.doubtful => {}
            Ok(Accepted { evidence, .. })
            | Err(Failure { reason: Reason::JavascriptShell, evidence, .. }) => {
                browser_pages.push(format!("{name}: {evidence}"));
            }
            Err(failure) => panic!("{name}: {failure:?}"),
        }
    }
    assert!(browser_pages.len() * 100 <= page_count, "of {page_count}: {browser_pages:#?}");
}

fn load_pages(index: &str, directory: &str) -> impl Iterator<Item = (String, Site)> {
    rows(index).into_iter().map(move |row| {
        let file = format!("{directory}/{}.html.gz", row["id"].as_str().unwrap());
        let page = unzipped(&file);
        (file, page)
    })
}

#[test]
fn delivers_99_percent_of_real_pages_over_http() {
    assert_delivered_over_http(load_pages("truth.jsonl", "pages"));
}

#[test]
fn delivers_99_percent_of_multilingual_pages_over_http() {
    assert_delivered_over_http(load_pages("segments/index.jsonl", "segments"));
}

/// The HTML files under `directory`, recursively.
fn list_html_files(directory: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).unwrap_or_else(|error| {
        panic!("cannot read {}: {error}; scripts/test installs it", directory.display())
    });
    let paths = entries.map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| if path.is_dir() { list_html_files(&path) } else { vec![path] })
        .filter(|path| path.extension().is_some_and(|extension| extension == "html"))
        .collect()
}

#[test]
fn delivers_99_percent_of_each_manual_over_http() {
    /// Short pages are the ones that resemble shells, and long ones take most of the time.
    const MAX_PAGE_BYTES: usize = 64 * 1024;
    for directory in ["/usr/share/doc/python-django-doc/html", "/usr/share/doc/git-doc"] {
        let files = list_html_files(Path::new(directory));
        assert!(files.len() > 200, "{directory} has only {} pages", files.len());
        let pages =
            files.iter().map(|path| (path.display().to_string(), site(fs::read(path).unwrap())));
        assert_delivered_over_http(pages.filter(|(_, page)| page.body.len() <= MAX_PAGE_BYTES));
    }
}

#[test]
fn no_shell_is_accepted() {
    for row in rows("shells/index.jsonl") {
        let verdict = unzipped(&format!("shells/{}", row["file"].as_str().unwrap())).verdict();
        assert_eq!(verdict.map_err(Reason::error_type), Err(ErrorType::ContentMissing), "{row}");
    }
}

/// Where the status was not recorded, the wall gets the hardest one: 200.
#[test]
fn no_wall_is_accepted() {
    for row in rows("walls/index.jsonl") {
        let file = row["file"].as_str().unwrap();
        let body = fs::read(folder().join("walls").join(file)).unwrap();
        let mut wall =
            site(body).status(row["status"].as_u64().map_or(200, |status| status as u16));
        wall.headers
            .extend(serde_json::from_value::<Vec<_>>(row["headers"].clone()).unwrap_or_default());
        assert!(wall.verdict().is_err(), "{file}");
    }
}
