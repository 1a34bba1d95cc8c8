//! The base64 and hex forms of a value.

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::needles::Margins;
use crate::unescape::Unescaped;

/// What JavaScript's `encodeURIComponent` escapes.
const URI_COMPONENT: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'!')
    .remove(b'~')
    .remove(b'*')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')');

pub fn encode_uri_component(value: &str) -> String {
    utf8_percent_encode(value, URI_COMPONENT).to_string()
}

/// Returns `value` in hex, and in base64 at each of the three byte offsets that it can have inside
/// a longer encoded string. Only lowercase letters and digits are retained, so one needle matches
/// both base64 alphabets, both hex cases, any separator and any line wrapping.
pub fn encode_needles(value: &str) -> [(Vec<u8>, Margins); 4] {
    let encode_base64 = |offset: usize| {
        let encoded = BASE64_STANDARD_NO_PAD.encode([&[0; 2][..offset], value.as_bytes()].concat());
        // A character that shares its six bits with a neighbouring byte is unknown. It is left out
        // of the needle, and masked as a margin.
        let (start_bit, end_bit) = (offset * 8, (offset + value.len()) * 8);
        let needle = Unescaped::new_alphanumeric(&encoded[start_bit.div_ceil(6)..end_bit / 6]);
        let [before, after] = [start_bit, end_bit].map(|bit| u8::from(!bit.is_multiple_of(6)));
        (needle.to_bytes(), Margins { before, after })
    };
    let hex_needle = (hex::encode(value).into_bytes(), Margins::NONE);
    [hex_needle, encode_base64(0), encode_base64(1), encode_base64(2)]
}
