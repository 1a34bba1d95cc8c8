//! Where `abg batch` puts its lines, and how it takes up an earlier run's.

mod file;
#[cfg(test)]
mod fuzz;
mod pages;
mod resume;
mod stamp;

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use serde::Serialize;
use tokio::task::spawn_blocking;

use self::file::{OutputFile, is_same_file};
use self::pages::Pages;
use self::stamp::Stamp;
use super::{FailureKind, Line, Plan};
use crate::json_line::json_line;
use crate::request::InvalidRequest;

#[derive(clap::Args)]
pub struct OutputOptions {
    /// The JSON Lines file to write, or to resume; by default stdout, which cannot be resumed
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Also write each page to a file in this folder
    #[arg(long, value_name = "FOLDER")]
    pages: Option<PathBuf>,
    /// Redo earlier failures: all (default), or these error types, reasons or steps
    #[arg(long, value_name = "KINDS", value_delimiter = ',', num_args = 0..=1, default_missing_value = "all", requires = "output")]
    retry_failed: Vec<FailureKind>,
}

/// An output that is locked, and not yet touched.
pub struct Claim {
    options: OutputOptions,
    name: String,
    sink: Sink,
}

enum Sink {
    File(OutputFile),
    /// Stdout, a pipe or a device.
    Stream(Arc<File>),
}

pub struct Output {
    name: String,
    sink: Sink,
    stamp: Stamp,
    pages: Option<Pages>,
}

#[derive(Serialize)]
struct Stamped<'a> {
    batch: &'a str,
    #[serde(flatten)]
    line: &'a Line,
    /// The page's name in the folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
}

impl Sink {
    fn open(path: &Path, input: Option<&Metadata>) -> io::Result<Self> {
        match fs::metadata(path) {
            Ok(found) if !found.is_file() => Ok(Self::Stream(File::create(path)?.into())),
            Ok(found) if input.is_some_and(|input| is_same_file(input, &found)) => {
                Err(io::Error::other("it is the input file"))
            }
            Ok(_) | Err(_) => OutputFile::open(path).map(Self::File),
        }
    }

    fn stdout() -> io::Result<Self> {
        Ok(Self::Stream(File::from(io::stdout().as_fd().try_clone_to_owned()?).into()))
    }
}

impl Claim {
    pub fn new(options: OutputOptions, input: Option<&Metadata>) -> Result<Self, InvalidRequest> {
        let (name, sink) = match options.output.as_deref().filter(|&path| !is_stdout(path)) {
            Some(path) => (path.display().to_string(), Sink::open(path, input)),
            None => ("stdout".to_owned(), Sink::stdout()),
        };
        let sink =
            sink.map_err(|error| InvalidRequest(format!("cannot write to {name}: {error}")))?;
        Ok(Self { options, name, sink })
    }

    /// Where a sitemap's rows are kept for a later run, and whether this run is such a one.
    pub fn saved_rows(&self) -> Option<(PathBuf, bool)> {
        let Sink::File(file) = &self.sink else { return None };
        Some((file.companion("sitemap"), !file.is_empty()))
    }

    /// Takes the rows that the output answers already out of the plan.
    pub fn resume(self, plan: &mut Plan, ignore_robots: bool) -> anyhow::Result<Output> {
        let Self { options, name, mut sink } = self;
        if let Sink::File(file) = &sink {
            resume::select_input_digest(file.reader()?, plan)?;
        }
        let stamp = Stamp::new(plan, options.pages.as_deref(), ignore_robots);
        let pages = options.pages.as_deref().map(|folder| {
            Pages::new(folder, stamp.batch_name()).map_err(|error| {
                InvalidRequest(format!("cannot make {}: {error}", folder.display()))
            })
        });
        let pages = pages.transpose()?;
        if let Sink::File(file) = &mut sink {
            let mut tidy = || {
                let gone = resume::scan(file.reader()?, plan, &stamp, &options.retry_failed)?;
                anyhow::Ok(file.remove(&gone)?)
            };
            tidy().with_context(|| format!("cannot resume {name}"))?;
        }
        Ok(Output { name, sink, stamp, pages })
    }
}

/// By its usual names too: behind those may be a file that the shell appends to.
fn is_stdout(path: &Path) -> bool {
    ["-", "/dev/stdout", "/dev/fd/1"].iter().any(|name| path == Path::new(name))
}

impl Output {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn is_resumable(&self) -> bool {
        matches!(self.sink, Sink::File(_))
    }

    /// The page goes first, so that a line never names a file that is not whole.
    pub async fn write(&mut self, line: &Line) -> anyhow::Result<()> {
        let file = self.pages.as_ref().map(|pages| pages.write(line)).transpose()?.flatten();
        let text = json_line(&Stamped { batch: &self.stamp.0, line, file })?;
        let written = match &mut self.sink {
            Sink::File(file) => file.append(&text),
            Sink::Stream(stream) => {
                // A reader that has stopped reading must not keep a signal waiting.
                let stream = stream.clone();
                spawn_blocking(move || (&*stream).write_all(text.as_bytes())).await?
            }
        };
        written.with_context(|| format!("cannot write to {}", self.name))
    }

    pub fn finish(&self) -> anyhow::Result<()> {
        let Sink::File(file) = &self.sink else { return Ok(()) };
        file.sync().with_context(|| format!("cannot write to {}", self.name))
    }
}
