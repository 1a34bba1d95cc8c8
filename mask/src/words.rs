//! Tells words, locales and dates from random strings.

/// As in `lightblue`. A longer run of consonants is taken for random letters.
const MAX_CONSONANT_RUN: usize = 5;
/// The mean length of the words in a camelCase identifier is at least this.
const MIN_MEAN_WORD_CHARS: usize = 3;
/// In bits. 99% of English words of 8 letters or more stay below it, and 4% of random 8-letter strings.
const MAX_MEAN_BIGRAM_COST: f32 = 4.8;

/// The areas of the IANA time zone database.
#[rustfmt::skip]
const TIME_ZONE_AREAS: &[&str] = &[
    "Africa", "America", "Antarctica", "Arctic", "Asia", "Atlantic", "Australia", "Europe",
    "Indian", "Pacific",
];

/// For each pair of letters, `-log2 P(second | first)` in English words, as a digit capped at 9.
const BIGRAM_COSTS: [&[u8; 26]; 26] = [
    b"94459759597353959342667869", // a
    b"36673989379268369445499959", // b
    b"39593993494499299573589979", // c
    b"47761979289588489547469979", // d
    b"48436668799453857335967589", // e
    b"49893499299498399465499959", // f
    b"49892754399564489348499979", // g
    b"29972999399666399574699969", // h
    b"56455559999452369644959795", // i
    b"39992999699999299959296999", // j
    b"47971679399495768736696979", // k
    b"38762899298398379955579939", // l
    b"25982999399758439958499969", // m
    b"48444628497786579833669989", // n
    b"66558759696442549355455789", // o
    b"39883995499399349254599969", // p
    b"99999999999697999999099999", // q
    b"38652769397656369544578959", // r
    b"59592794397679548942397969", // s
    b"39692994299689489445598959", // t
    b"44465669599342749333999999", // u
    b"39991999299998499969899999", // v
    b"28863894398594399449898988", // w
    b"49373996399969829982789978", // x
    b"65564679399543529634976996", // y
    b"39771799399669599997999966", // z
];

/// Whether `value` consists of pronounceable words, small numbers, years and dimensions, such as
/// `grid-3-col`. Many random strings of letters pass this test; few pass [`is_natural_text`].
pub fn has_word_shape(value: &str) -> bool {
    split_segments(value).all(|segment| {
        is_word(segment) || is_number(segment.trim_prefix('v'), 2) || is_date_or_size(segment)
    })
}

/// Whether `value` is English-like words, a list of locales, a date or a size.
pub fn is_natural_text(value: &str) -> bool {
    let is_meaningful = |segment: &str| {
        segment.len() >= MIN_MEAN_WORD_CHARS && is_word(segment) || is_date_or_size(segment)
    };
    let is_hex = value.bytes().all(|byte| byte.is_ascii_hexdigit()) && !is_compact_date(value);
    value.split(',').all(is_locale)
        || !is_hex
            && has_word_shape(value)
            && split_segments(value).any(is_meaningful)
            && has_common_bigrams(value)
}

fn split_segments(value: &str) -> impl Iterator<Item = &str> {
    value.split(|c: char| c.is_whitespace() || "-_.,:;/+=|\"{}[]()".contains(c))
}

/// Pairs that span two camelCase words are not counted.
fn has_common_bigrams(value: &str) -> bool {
    let (mut total_cost, mut bigram_count) = (0.0, 0.0);
    for &[first, second] in value.as_bytes().array_windows() {
        let is_word_boundary = first.is_ascii_lowercase() && second.is_ascii_uppercase();
        if first.is_ascii_alphabetic() && second.is_ascii_alphabetic() && !is_word_boundary {
            let [row, column] =
                [first, second].map(|it| usize::from(it.to_ascii_lowercase() - b'a'));
            total_cost += f32::from(BIGRAM_COSTS[row][column] - b'0');
            bigram_count += 1.0;
        }
    }
    total_cost <= MAX_MEAN_BIGRAM_COST * bigram_count
}

/// `en`, `en-US`, `zh_Hans_CN`
fn is_locale(value: &str) -> bool {
    let lengths: Vec<_> = value.split(['-', '_']).map(str::len).collect();
    matches!(lengths[..], [2] | [2, 2] | [2, 4, 2])
        && value.starts_with(|c: char| c.is_ascii_lowercase())
        && value.chars().all(|c| c.is_ascii_alphabetic() || "-_".contains(c))
}

/// `2027`, `20270108`, `1920x1080`
fn is_date_or_size(segment: &str) -> bool {
    is_year(segment)
        || is_compact_date(segment)
        || segment
            .split_once('x')
            .is_some_and(|(width, height)| is_number(width, 4) && is_number(height, 4))
}

fn is_number(text: &str, max_digit_count: usize) -> bool {
    text.len() <= max_digit_count && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// `2027-01-08`, with an optional time and offset.
pub fn is_iso_date(value: &str) -> bool {
    let Some((date, time)) = value.split_at_checked("YYYY-MM-DD".len()) else { return false };
    let is_time = time.len() <= "T00:00:00.000000+00:00".len()
        && time.get(3..4) == Some(":")
        && time.chars().all(|c| c.is_ascii_digit() || "T :.+-Z".contains(c));
    matches!(date.as_bytes(), [_, _, _, _, b'-', _, _, b'-', _, _])
        && is_compact_date(&date.replace('-', ""))
        && (time.is_empty() || is_time)
}

/// `20270108`
fn is_compact_date(value: &str) -> bool {
    let is_in_range = |digits: Option<&str>, max: u8| {
        digits.and_then(|digits| digits.parse().ok()).is_some_and(|it: u8| (1..=max).contains(&it))
    };
    value.len() == "YYYYMMDD".len()
        && value.get(..4).is_some_and(is_year)
        && is_in_range(value.get(4..6), 12)
        && is_in_range(value.get(6..), 31)
}

fn is_year(value: &str) -> bool {
    value.len() == 4 && value.parse().is_ok_and(|year: u16| (1900..2100).contains(&year))
}

/// `Europe/Berlin`, `America/Argentina/Buenos_Aires`
pub fn is_time_zone(value: &str) -> bool {
    value.split_once('/').is_some_and(|(area, location)| {
        TIME_ZONE_AREAS.contains(&area) && location.split(['/', '_', '-']).all(is_word)
    })
}

/// Whether `text` is an abbreviation, a pronounceable word or a camelCase sequence of such words.
fn is_word(text: &str) -> bool {
    if !text.chars().all(char::is_alphabetic) {
        return false;
    }
    if text.len() <= MIN_MEAN_WORD_CHARS || !text.is_ascii() {
        return true;
    }
    let is_vowel = |byte: &u8| b"aeiouy".contains(&byte.to_ascii_lowercase());
    let is_all_uppercase = text.bytes().all(|byte| byte.is_ascii_uppercase());
    let words: Vec<_> =
        text.as_bytes().chunk_by(|_, next| is_all_uppercase || next.is_ascii_lowercase()).collect();
    words.len() * MIN_MEAN_WORD_CHARS <= text.len()
        && words.iter().all(|word| {
            word.iter().any(is_vowel)
                && word.split(is_vowel).all(|consonants| consonants.len() <= MAX_CONSONANT_RUN)
        })
}
