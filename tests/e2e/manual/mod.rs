//! The README and docs/ stay true of the programs.

mod examples;
mod links;
mod names;

use std::fs;
use std::path::{Path, PathBuf};

use abg_tests::checkout;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd, TextMergeStream};

#[derive(Default)]
struct Page {
    /// From the top of the checkout, such as `docs/cli.md`.
    name: String,
    headings: Vec<String>,
    links: Vec<String>,
    /// Code within a sentence or a table.
    spans: Vec<String>,
    /// The language and the text of each fenced block.
    fenced: Vec<(String, String)>,
}

impl Page {
    fn read(path: &Path) -> Self {
        let name = path.strip_prefix(checkout()).unwrap().display().to_string();
        let text = fs::read_to_string(path).unwrap();
        let mut page = Self { name, ..Self::default() };
        let (mut words, mut language) = (String::new(), String::new());
        for event in TextMergeStream::new(Parser::new_ext(&text, Options::ENABLE_TABLES)) {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.to_string());
                }
                Event::Start(Tag::Heading { .. }) => words.clear(),
                Event::End(TagEnd::Heading(_)) => page.headings.push(words.clone()),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(named))) => {
                    (words, language) = (String::new(), named.to_string());
                }
                Event::End(TagEnd::CodeBlock) => {
                    page.fenced.push((language.clone(), words.clone()))
                }
                Event::Text(more) => words += &more,
                Event::Code(span) => {
                    words += &span;
                    page.spans.push(span.to_string());
                }
                _ => {}
            }
        }
        page
    }

    fn blocks(&self, language: &str) -> impl Iterator<Item = &str> {
        self.fenced.iter().filter(move |(named, _)| named == language).map(|(_, text)| &**text)
    }

    fn code(&self) -> impl Iterator<Item = &str> {
        self.spans.iter().chain(self.fenced.iter().map(|(_, text)| text)).map(String::as_str)
    }
}

fn pages() -> Vec<Page> {
    let files = entries(checkout()).chain(entries(&checkout().join("docs")));
    files.filter(|path| has_extension(path, "md")).map(|path| Page::read(&path)).collect()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|it| it == extension)
}

#[track_caller]
fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}
