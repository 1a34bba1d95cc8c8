//! Splits a file into lines, with any line end, in UTF-8, UTF-16 with a BOM, or a legacy encoding.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

/// For a line, or a table's row. A request's texts together have a sixteenth of this.
pub const MAX_ROW_BYTES: usize = 1 << 20;
/// How much of the input the encoding is detected from, starting at the first non-UTF-8 line.
const DETECTION_BYTES: usize = 1 << 20;

pub struct Lines<R> {
    reader: BufReader<DecodeReaderBytes<R, Vec<u8>>>,
    unread: VecDeque<String>,
    /// The lines that were read ahead for the detection.
    undecoded: VecDeque<Vec<u8>>,
    /// The encoding of the lines that are not UTF-8, once there has been one.
    pub legacy_encoding: Option<&'static Encoding>,
}

impl<R: Read> Lines<R> {
    pub fn new(file: R) -> Self {
        let decoded = DecodeReaderBytesBuilder::new().strip_bom(true).build(file);
        Self {
            reader: BufReader::new(decoded),
            unread: VecDeque::new(),
            undecoded: VecDeque::new(),
            legacy_encoding: None,
        }
    }

    /// The next line that is not blank. A longer one than [`MAX_ROW_BYTES`] is cut just past that.
    pub fn next(&mut self) -> io::Result<Option<String>> {
        if let Some(line) = self.unread.pop_front() {
            return Ok(Some(line));
        }
        loop {
            let bytes = match self.undecoded.pop_front() {
                Some(bytes) => Some(bytes),
                None => self.read_line()?,
            };
            let Some(bytes) = bytes else { return Ok(None) };
            let line = self.decode_line(bytes)?;
            // Files that were joined bring a byte order mark each.
            let line = line.trim_start_matches('\u{feff}');
            // A fence comes along when a list is copied from a chat or a README.
            if !line.trim().is_empty() && !line.starts_with("```") {
                return Ok(Some(line.to_owned()));
            }
        }
    }

    /// Makes these the next lines.
    pub fn put_back(&mut self, lines: Vec<String>) {
        lines.into_iter().rev().for_each(|line| self.unread.push_front(line));
    }

    /// Returns the next line without its line end, or `None` at the end of the file.
    fn read_line(&mut self) -> io::Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        loop {
            let buffer = self.reader.fill_buf()?;
            if buffer.is_empty() {
                return Ok((!bytes.is_empty()).then_some(bytes));
            }
            let end = buffer.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            let length = end.unwrap_or(buffer.len());
            bytes.extend(&buffer[..length.min(MAX_ROW_BYTES + 1 - bytes.len())]);
            self.reader.consume(length + usize::from(end.is_some()));
            if end.is_some() {
                return Ok(Some(bytes));
            }
        }
    }

    /// Each line is decoded separately, so that one legacy line does not garble the UTF-8 ones.
    fn decode_line(&mut self, bytes: Vec<u8>) -> io::Result<String> {
        if !needs_transcoding(&bytes) {
            return Ok(String::from_utf8_lossy_owned(bytes));
        }
        let encoding = match self.legacy_encoding {
            Some(encoding) => encoding,
            None => self.detect_encoding(bytes.clone())?,
        };
        self.legacy_encoding = Some(encoding);
        Ok(encoding.decode_without_bom_handling(&bytes).0.into_owned())
    }

    fn detect_encoding(&mut self, mut sample: Vec<u8>) -> io::Result<&'static Encoding> {
        let mut byte_count = sample.len();
        sample.push(b'\n');
        while byte_count < DETECTION_BYTES
            && let Some(line) = self.read_line()?
        {
            byte_count += line.len() + 1;
            if needs_transcoding(&line) {
                sample.extend(line.iter().chain(b"\n"));
            }
            self.undecoded.push_back(line);
        }
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(&sample, true);
        Ok(detector.guess(None, Utf8Detection::Deny))
    }
}

/// An overlong line is excluded, because it may have been cut inside a character.
fn needs_transcoding(line: &[u8]) -> bool {
    line.len() <= MAX_ROW_BYTES && str::from_utf8(line).is_err()
}
