//! The output file: one writer at a time, and only whole lines.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

pub struct OutputFile {
    /// Never a link, so that a replacement lands where one points.
    path: PathBuf,
    file: File,
    length: u64,
}

impl OutputFile {
    /// Opens or creates it. The lock lasts as long as the process, however that ends.
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = locked(path)?;
        // Another run may have put a new file in its place between the opening and the locking.
        if !is_same_file(&file.metadata()?, &fs::metadata(path)?) {
            return Err(in_use());
        }
        let path = if path.is_symlink() { fs::canonicalize(path)? } else { path.to_owned() };
        Ok(Self { path, length: file.metadata()?.len(), file })
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// The path of a file that belongs with this one.
    pub fn companion(&self, kind: &str) -> PathBuf {
        self.path.with_added_extension(format!("abg-{kind}"))
    }

    pub fn reader(&self) -> io::Result<BufReader<&File>> {
        (&self.file).rewind()?;
        Ok(BufReader::with_capacity(1 << 16, &self.file))
    }

    pub fn append(&mut self, line: &str) -> io::Result<()> {
        // A full disk takes part of a line. Should cutting it off fail too, the next run does it.
        self.file
            .write_all(line.as_bytes())
            .inspect_err(|_| drop(self.file.set_len(self.length)))?;
        self.length += line.len() as u64;
        Ok(())
    }

    pub fn sync(&self) -> io::Result<()> {
        self.file.sync_all()
    }

    /// Takes out these stretches, which are in order. A crash leaves the old file or the new.
    pub fn remove(&mut self, stretches: &[Range<u64>]) -> io::Result<()> {
        match stretches {
            [] => {}
            [tail] if tail.end == self.length => self.file.set_len(tail.start)?,
            _ => {
                let copy = self.companion("new");
                self.file = self
                    .copy_without(stretches, &copy)
                    .inspect_err(|_| drop(fs::remove_file(&copy)))?;
            }
        }
        self.length = self.file.metadata()?.len();
        Ok(())
    }

    fn copy_without(&self, stretches: &[Range<u64>], path: &Path) -> io::Result<File> {
        // A killed run may have left one.
        let _ = fs::remove_file(path);
        let copy = locked(path)?;
        copy.set_permissions(self.file.metadata()?.permissions())?;
        let (mut from, mut to, mut at) = (self.reader()?, BufWriter::new(copy), 0);
        for stretch in stretches {
            io::copy(&mut from.by_ref().take(stretch.start - at), &mut to)?;
            from.seek_relative((stretch.end - stretch.start) as i64)?;
            at = stretch.end;
        }
        io::copy(&mut from, &mut to)?;
        let copy = to.into_inner()?;
        copy.sync_all()?;
        fs::rename(path, &self.path).map(|()| copy)
    }
}

fn locked(path: &Path) -> io::Result<File> {
    let file = OpenOptions::new().read(true).append(true).create(true).open(path)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(in_use()),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

fn in_use() -> io::Error {
    io::Error::other("another abg batch is writing to it")
}

pub fn is_same_file(a: &fs::Metadata, b: &fs::Metadata) -> bool {
    (a.dev(), a.ino()) == (b.dev(), b.ino())
}
