//! A file for each delivered page.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use abg_protocol::Format;
use anyhow::Context;

use crate::batch::Line;

/// Leaves room for the rest of the name within any file system's limit.
const MAX_SLUG_BYTES: usize = 80;

pub struct Pages {
    folder: PathBuf,
    /// In every name, so that batches which share a folder never overwrite each other's pages.
    batch_name: String,
}

impl Pages {
    pub fn new(folder: &Path, batch_name: String) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        Ok(Self { folder: folder.to_owned(), batch_name })
    }

    /// The name of the file that now holds the line's page, if it has one.
    pub fn write(&self, line: &Line) -> anyhow::Result<Option<String>> {
        let result = &line.result;
        let name = name(line.line, &result.url, &self.batch_name, result.format);
        let path = self.folder.join(&name);
        // A killed run may have left half a page here.
        let _ = fs::remove_file(&path);
        if !line.mark().is_delivered() {
            return Ok(None);
        }
        File::create_new(&path)
            .and_then(|mut file| file.write_all(result.content.to_text().as_bytes()))
            .inspect_err(|_| drop(fs::remove_file(&path)))
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Some(name))
    }
}

/// The row's number makes it unique. The URL, less its query, only helps a person find it.
fn name(line: u64, url: &str, batch_name: &str, format: Format) -> String {
    let place = url.split_once("://").map_or(url, |(_, rest)| rest).split(['?', '#']).next();
    let words = place.unwrap_or_default().split(|it: char| !it.is_ascii_alphanumeric());
    let mut slug = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    slug.truncate(MAX_SLUG_BYTES);
    let extension = match format {
        Format::Text => "txt",
        Format::Html => "html",
        Format::Markdown => "md",
        Format::Links | Format::Meta => "json",
    };
    format!("{line:06}-{}-{batch_name}.{extension}", slug.to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_url_makes_a_name_unsafe() {
        let name = |url: &str| name(7, url, "0a", Format::Markdown);
        assert_eq!(name("https://A.test/../%2e%2e\\ä $(x)?token=1"), "000007-a-test-2e-2e-x-0a.md");
        assert!(name(&format!("http://a.test/{}", "a/".repeat(999))).len() < 100);
    }
}
