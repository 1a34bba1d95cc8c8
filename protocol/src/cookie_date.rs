//! Parses the `Expires` attribute of a cookie (RFC 6265, section 5.1.1), with Chromium's leniency.

use jiff::civil::DateTime;
use jiff::tz::Offset;

const MONTH_PREFIXES: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const MAX_YEAR_LENGTH: usize = 5;
/// The last year whose dates all convert to a timestamp. Later years are clamped to it.
const MAX_YEAR: u32 = 9996;

/// Returns seconds since the epoch, or `None` if a field is missing or out of range. The fields may
/// come in any order, and a time zone is ignored: every cookie date is UTC.
pub fn parse_cookie_date(text: &str) -> Option<i64> {
    let is_delimiter =
        |it: char| matches!(it, ' ' | '\t') || it.is_ascii_punctuation() && it != ':';
    let (mut time, mut day, mut month, mut year) = (None, None, None, None);
    for token in text.split(is_delimiter) {
        match token.parse::<u32>().ok() {
            None if token.contains(':') => time = time.or_else(|| parse_time(token)),
            None => month = month.or_else(|| parse_month(token)),
            number if day.is_none() && token.len() <= 2 => day = number,
            number if token.len() <= MAX_YEAR_LENGTH => year = year.or(number),
            Some(_) => {}
        }
    }
    let year = match year? {
        year @ 0..70 => year + 2000,
        year @ 70..100 => year + 1900,
        year => year.min(MAX_YEAR),
    };
    let [hour, minute, second] = time?;
    let date_time = DateTime::new(year as i16, month?, day? as i8, hour, minute, second, 0).ok()?;
    Some(Offset::UTC.to_timestamp(date_time).ok()?.as_second())
}

fn parse_month(token: &str) -> Option<i8> {
    let prefix = token.get(..3)?;
    let index = MONTH_PREFIXES.iter().position(|month| month.eq_ignore_ascii_case(prefix))?;
    Some(index as i8 + 1)
}

/// Parses `h:m:s`.
fn parse_time(token: &str) -> Option<[i8; 3]> {
    let fields: Option<Vec<_>> = token.split(':').map(|field| field.parse().ok()).collect();
    fields?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_every_common_spelling() {
        for text in [
            "Thu, 07 Mar 2030 07:46:40 GMT",
            "Thu, 07 Mar 2030 07:46:40 UTC",
            "Thu, 7 Mar 2030 7:46:40 +0000",
            "Thu, 07 Mar 2030 07:46:40 -0500",
            "Monday, 07-Mar-30 07:46:40 GMT",
            "Thu Mar  7 07:46:40 2030",
            "\"2030 MARCH 7 07:46:40\"",
            "Thu Mar 07 2030 07:46:40 GMT+0000 (Coordinated Universal Time)",
        ] {
            assert_eq!(parse_cookie_date(text), Some(1_899_100_000), "{text}");
        }
        assert_eq!(parse_cookie_date("Thu, 01-Jan-70 00:00:01 GMT"), Some(1));
    }

    #[test]
    fn rejects_missing_and_out_of_range_fields() {
        for text in [
            "",
            "0",
            "2030-03-07T07:46:40Z",
            "07 Mar 2030",
            "07 Mar 2030 07:46:40Z",
            "07 Mar 2030 07:46",
            "31 Feb 2030 07:46:40",
            "07 Mar 2030 24:00:00",
        ] {
            assert_eq!(parse_cookie_date(text), None, "{text}");
        }
    }
}
