//! Removes content codings (RFC 9110, section 8.4) from a response body, accepting what Chromium
//! accepts. Unlike Chromium, it never returns the start of a truncated stream as the whole body.

use std::io::{self, ErrorKind, Read};

use flate2::bufread::{DeflateDecoder, GzDecoder, ZlibDecoder};

pub const GZIP_SIGNATURE: [u8; 2] = [0x1f, 0x8b];
/// The CRC-32 and the length that follow a gzip member's data.
const GZIP_TRAILER_BYTES: usize = 8;
/// Bounds the decoding time: each coding may produce up to the size limit.
const MAX_CODING_COUNT: usize = 10;
const BROTLI_BUFFER_BYTES: usize = 32 << 10;

#[derive(Clone, Copy)]
enum Coding {
    Gzip,
    Deflate,
    Brotli,
    Zstandard,
}

/// The codings of a body, in the order in which the server applied them.
pub struct ContentEncoding {
    codings: Vec<Coding>,
    /// The header also has a value that is not a coding, such as a charset. Chromium then decodes
    /// nothing, so the body may not be compressed at all.
    has_unknown_token: bool,
}

pub struct DecodedBody {
    pub bytes: Vec<u8>,
    /// The body exceeded `max_bytes` at some stage, and `bytes` is only its start.
    pub is_truncated: bool,
}

impl ContentEncoding {
    /// Parses the comma-separated `Content-Encoding` values. Returns `None` for `compress`, which
    /// no browser decodes, and for more than [`MAX_CODING_COUNT`] codings.
    pub fn parse(header: &str) -> Option<Self> {
        let mut parsed = Self { codings: Vec::new(), has_unknown_token: false };
        for token in header.to_ascii_lowercase().split(',').map(str::trim) {
            match token {
                "gzip" | "x-gzip" => parsed.codings.push(Coding::Gzip),
                "deflate" => parsed.codings.push(Coding::Deflate),
                "br" => parsed.codings.push(Coding::Brotli),
                "zstd" => parsed.codings.push(Coding::Zstandard),
                "compress" | "x-compress" => return None,
                _ => parsed.has_unknown_token = true,
            }
        }
        (parsed.codings.len() <= MAX_CODING_COUNT).then_some(parsed)
    }

    /// Decodes `bytes`, which are only the start of the body if there are more than `max_bytes`.
    pub fn decode(&self, mut bytes: Vec<u8>, max_bytes: u64) -> io::Result<DecodedBody> {
        let mut is_truncated = bytes.len() as u64 > max_bytes;
        for coding in self.codings.iter().rev() {
            if bytes.is_empty() {
                break;
            }
            let mut output = Output { bytes: Vec::new(), max_bytes };
            match coding.decode(&bytes, &mut output) {
                Err(_) if output.bytes.is_empty() && self.has_unknown_token => break,
                Err(error) if !is_truncated => return Err(error),
                Ok(()) | Err(_) => is_truncated |= output.is_full(),
            }
            bytes = output.bytes;
        }
        Ok(DecodedBody { bytes, is_truncated })
    }
}

/// Decodes a gzip file, such as `sitemap.xml.gz`, in the same way as a gzip body.
pub fn decode_gzip_file(bytes: Vec<u8>, max_bytes: u64) -> io::Result<DecodedBody> {
    let encoding = ContentEncoding { codings: vec![Coding::Gzip], has_unknown_token: false };
    encoding.decode(bytes, max_bytes)
}

/// A buffer that stops reading one byte after `max_bytes`.
struct Output {
    bytes: Vec<u8>,
    max_bytes: u64,
}

impl Output {
    fn append(&mut self, decoder: impl Read) -> io::Result<()> {
        let capacity = self.max_bytes + 1 - self.bytes.len() as u64;
        decoder.take(capacity).read_to_end(&mut self.bytes).map(drop)
    }

    fn is_full(&self) -> bool {
        self.bytes.len() as u64 > self.max_bytes
    }
}

impl Coding {
    fn decode(self, input: &[u8], output: &mut Output) -> io::Result<()> {
        match self {
            Self::Gzip => decode_gzip(input, output),
            Self::Deflate => decode_deflate(input, output),
            Self::Brotli => {
                output.append(brotli_decompressor::Decompressor::new(input, BROTLI_BUFFER_BYTES))
            }
            Self::Zstandard => output.append(zstd::Decoder::with_buffer(input)?),
        }
    }
}

/// Decodes every member. A wrong or missing trailer and trailing bytes are ignored.
fn decode_gzip(mut input: &[u8], output: &mut Output) -> io::Result<()> {
    loop {
        // The constructor consumes the header and nothing more.
        if GzDecoder::new(&mut input).header().is_none() {
            return Err(io::Error::new(ErrorKind::InvalidData, "invalid gzip header"));
        }
        output.append(DeflateDecoder::new(&mut input))?;
        input = input.get(GZIP_TRAILER_BYTES..).unwrap_or_default();
        if output.is_full() || !input.starts_with(&GZIP_SIGNATURE) {
            return Ok(());
        }
    }
}

/// Decodes a zlib stream, whose checksum may be missing, or a raw DEFLATE stream.
fn decode_deflate(input: &[u8], output: &mut Output) -> io::Result<()> {
    let raw_stream = match output.append(ZlibDecoder::new(input)) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => input.get(2..).ok_or(error)?,
        Err(_) if output.bytes.is_empty() => input,
        result => return result,
    };
    output.bytes.clear();
    output.append(DeflateDecoder::new(raw_stream))
}

#[cfg(test)]
pub mod tests {
    use flate2::Compression;
    use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};

    use super::*;

    const TEXT: &[u8] = b"<p>The ferry leaves at nine, and returns at a quarter past five.</p>";
    const MAX_BYTES: u64 = 1 << 16;

    fn read_all(mut encoder: impl Read) -> Vec<u8> {
        let mut bytes = Vec::new();
        encoder.read_to_end(&mut bytes).unwrap();
        bytes
    }

    pub fn encode_gzip(bytes: &[u8]) -> Vec<u8> {
        read_all(GzEncoder::new(bytes, Compression::fast()))
    }

    fn encode_zlib(bytes: &[u8]) -> Vec<u8> {
        read_all(ZlibEncoder::new(bytes, Compression::fast()))
    }

    fn encode_raw_deflate(bytes: &[u8]) -> Vec<u8> {
        read_all(DeflateEncoder::new(bytes, Compression::fast()))
    }

    /// One uncompressed meta-block and an empty last one (RFC 7932, section 9.2).
    fn encode_brotli(bytes: &[u8]) -> Vec<u8> {
        let header = ((bytes.len() - 1) << 4 | 1 << 20).to_le_bytes();
        [&header[..3], bytes, &[3]].concat()
    }

    fn encode_zstd(bytes: &[u8]) -> Vec<u8> {
        zstd::encode_all(bytes, 1).unwrap()
    }

    /// Replaces the last `byte_count` bytes with `suffix`.
    fn replace_end(bytes: Vec<u8>, byte_count: usize, suffix: &[u8]) -> Vec<u8> {
        [&bytes[..bytes.len() - byte_count], suffix].concat()
    }

    fn decode(header: &str, body: Vec<u8>) -> io::Result<DecodedBody> {
        ContentEncoding::parse(header).unwrap().decode(body, MAX_BYTES)
    }

    #[test]
    fn decodes_irregular_bodies() {
        let (start, end) = TEXT.split_at(20);
        let stacked = encode_gzip(&encode_zstd(&encode_brotli(&encode_zlib(TEXT))));
        for (index, (header, body)) in [
            ("X-Gzip", encode_gzip(TEXT)),
            ("gzip, gzip", encode_gzip(&encode_gzip(TEXT))),
            ("deflate,BR , zstd,gzip", stacked),
            ("gzip", replace_end(encode_gzip(TEXT), 8, b"12345678")),
            ("gzip", replace_end(encode_gzip(TEXT), 8, b"")),
            ("gzip", replace_end(encode_gzip(TEXT), 0, b"<!-- cached -->")),
            ("gzip", [encode_gzip(start), encode_gzip(end)].concat()),
            ("deflate", encode_raw_deflate(TEXT)),
            ("deflate", replace_end(encode_zlib(TEXT), 4, b"")),
            ("deflate", replace_end(encode_zlib(TEXT), 0, b"\r\n")),
            ("br", replace_end(encode_brotli(TEXT), 0, b"\r\n")),
            ("zstd", [encode_zstd(start), encode_zstd(end)].concat()),
            ("identity", TEXT.to_vec()),
            ("gzip, identity", encode_gzip(TEXT)),
            ("gzip, utf-8", TEXT.to_vec()),
        ]
        .into_iter()
        .enumerate()
        {
            let decoded = decode(header, body).unwrap_or_else(|error| panic!("{index}: {error}"));
            assert_eq!((&decoded.bytes[..], decoded.is_truncated), (TEXT, false), "{index}");
        }
    }

    #[test]
    fn rejects_every_truncation_of_the_compressed_data() {
        for (header, body, trailer_bytes) in [
            ("gzip", encode_gzip(TEXT), GZIP_TRAILER_BYTES),
            ("deflate", encode_zlib(TEXT), 4),
            ("deflate", encode_raw_deflate(TEXT), 0),
            ("br", encode_brotli(TEXT), 0),
            ("zstd", encode_zstd(TEXT), 0),
        ] {
            for length in 1..body.len() - trailer_bytes {
                assert!(decode(header, body[..length].to_vec()).is_err(), "{header} {length}");
            }
        }
    }

    #[test]
    fn rejects_a_wrong_coding_or_zlib_checksum() {
        assert!(decode("gzip", TEXT.to_vec()).is_err());
        assert!(decode("deflate", replace_end(encode_zlib(TEXT), 4, b"1234")).is_err());
        assert!(ContentEncoding::parse(&"gzip,".repeat(MAX_CODING_COUNT + 1)).is_none());
    }

    #[test]
    fn stops_at_the_limit_in_every_layer() {
        let long_text = vec![b'a'; 4 * MAX_BYTES as usize];
        let empty_members = encode_gzip(b"").repeat(MAX_BYTES as usize);
        for (header, body) in [
            ("gzip, gzip", encode_gzip(&encode_gzip(&long_text))),
            ("gzip, gzip", encode_gzip(&empty_members)),
            ("deflate", encode_raw_deflate(&long_text)),
            ("zstd", encode_zstd(&long_text)),
        ] {
            let decoded = decode(header, body).unwrap();
            assert!(decoded.is_truncated && decoded.bytes.len() as u64 <= MAX_BYTES + 1);
        }
    }

    #[test]
    fn fuzz_content_coding() {
        abg_fuzz::run("content_coding", |body| {
            for header in ["gzip", "deflate", "br", "zstd", "gzip, gzip"] {
                if let Ok(DecodedBody { bytes, is_truncated }) = decode(header, body.to_vec()) {
                    assert!(bytes.len() as u64 <= MAX_BYTES + u64::from(is_truncated));
                }
            }
            assert_eq!(decode("gzip", encode_gzip(body)).unwrap().bytes, body);
        });
    }
}
