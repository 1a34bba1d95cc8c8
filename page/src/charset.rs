//! Detects the encoding of text that declares none.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;
use memchr::memmem;
use url::Url;

/// UTF-8 with a few stray bytes has at least this many valid non-ASCII characters for each invalid
/// sequence. Text in a legacy encoding forms valid sequences only by accident.
const MIN_VALID_PER_INVALID: usize = 3;
/// Switches ISO-2022-JP to its double-byte set. That encoding is 7-bit, so it is also valid UTF-8.
const ISO_2022_JP_ESCAPE: &[u8] = b"\x1b$B";

/// Returns the legacy encoding of `bytes`, or `None` if they are to be decoded as UTF-8.
/// The top-level domain of `url` breaks ties between similar encodings.
pub fn detect_legacy_encoding(bytes: &[u8], url: &Url) -> Option<&'static Encoding> {
    if is_mostly_utf8(bytes) && memmem::find(bytes, ISO_2022_JP_ESCAPE).is_none() {
        return None;
    }
    // chardetng panics on a label that is not lower-case ASCII.
    let top_level_domain = url
        .domain()
        .and_then(|domain| domain.rsplit('.').next())
        .filter(|label| label.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()));
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Allow);
    detector.feed(bytes, true);
    Some(detector.guess(top_level_domain.map(str::as_bytes), Utf8Detection::Allow))
}

/// chardetng rules out UTF-8 at the first invalid byte, which would garble all other characters.
fn is_mostly_utf8(bytes: &[u8]) -> bool {
    if Encoding::utf8_valid_up_to(bytes) == bytes.len() {
        return true;
    }
    let (mut valid_count, mut invalid_count) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        valid_count += chunk.valid().chars().filter(|character| !character.is_ascii()).count();
        invalid_count += usize::from(!chunk.invalid().is_empty());
    }
    valid_count >= invalid_count * MIN_VALID_PER_INVALID
}
