use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::*;

/// A mask of localStorage `values`, under a name that says nothing about them.
fn create_mask(values: &[&str]) -> Mask {
    let items: Vec<_> = values.iter().map(|value| json!({"name": "n", "value": value})).collect();
    let session = json!({"origins": [{"origin": "https://a.test", "local_storage": items}]});
    Mask::from_session(&serde_json::from_value(session).unwrap())
}

fn mask_text(values: &[&str], text: &str) -> String {
    create_mask(values).apply(text).replace(MASKED, "█")
}

fn mask_fragments(value: &str, fragments: &[&str], sequence: &[usize]) -> Vec<String> {
    let matches = create_mask(&[value]).find_in_fragments(fragments, &[sequence]);
    let mut masked: Vec<_> = fragments.iter().map(ToString::to_string).collect();
    for (index, text) in replace_matches(fragments, &matches) {
        masked[index] = text.replace(MASKED, "█");
    }
    masked
}

#[test]
fn masks_every_escaping() {
    let value = "s:k_9*Zq+/a&b<7>=é.Tail";
    for spelling in [
        value,
        r"s:k\_9\*Zq+/a\&b\<7\>=é.Tail",
        "s:k_9*Zq&#43;&#x2F;a&amp;b&lt;7&gt;=é.Tail",
        r"s:k\_9\*Zq+/a&amp;amp;b\&lt;7\&gt;=é.Tail",
        "s%3Ak_9%2AZq%2B%2Fa%26b%3C7%3E%3D%C3%A9.Tail",
        "s%253ak_9*Zq%252b%252fa%2526b%253c7%253e%253d%25c3%25a9.Tail",
        r"s:k_9*Zq+\/a\u0026b\u003c7\u003e=\u00e9.Tail",
        r"s:k_9*Zq+/a\x26b\x3c7\x3e=\xe9.Tail",
        "s&colon;k&lowbar;9&ast;Zq&plus;&sol;a&amp;b&lt;7&gt;&equals;é&period;Tail",
        "s:k_9*zq+/a&b<7>=é.tail",
        "s:k_9*Zq /a&b<7>=é.Tail",
        "s:k_9\u{200b}*Zq+/a&b\n  <7>=é.Ta\u{ad}il",
    ] {
        assert_eq!(mask_text(&[value], &format!("ä %41 ({spelling}) &lt;")), "ä %41 (█) &lt;");
    }
    assert_eq!(mask_text(&["s%3Aabcdef0123456789"], "id s:abcdef0123456789."), "id █.");
    assert_eq!(mask_text(&["\"abcdef0123456789\""], "id abcdef0123456789."), "id █.");
    assert_eq!(mask_text(&["41cdef0123456789"], "100%41cdef0123456789"), "100%█");
}

#[test]
fn masks_short_tokens() {
    for value in [
        "a1b2c3d4",
        "hunter22",
        "qwZkXpLm",
        "xkqzjwvb",
        "tok_48213",
        "48291736",
        "4821-9937-1204",
        "123456789012345",
        "pa$$word",
        "qhzatkbe",
        "KQXAPZTW",
        "abcdefgh",
        "deadbeef",
        "kqx-pzt-wrm",
        "12-34-56-78",
        "a+b/c=d=",
    ] {
        assert_eq!(mask_text(&[value], &format!("Key {value}, then")), "Key █, then", "{value}");
    }
}

#[test]
fn retains_preferences_and_similar_text() {
    for value in [
        "en",
        "dark",
        "a1b2c3d",
        "accepted",
        "standard",
        "\"comfortable\"",
        "DISABLED",
        "darkModeOn",
        "en-US,en",
        "zh-Hans-CN",
        "lightblue",
        "dashboard",
        "grid-3-col",
        "1920x1080",
        "München-Ost",
        "08.01.2027",
        "20270108",
        "2027-01-08",
        "2027-01-08T10:30:00.000Z",
        "Europe/Berlin",
        "Europe%2FBerlin",
        "America/Los_Angeles",
    ] {
        assert!(create_mask(&[value]).is_empty(), "{value}");
    }
    let text = "See https://a.test/projects/";
    assert_eq!(mask_text(&["https://a.test/projects/7"], text), text);
    assert_eq!(mask_text(&["dark-mode-enabled"], "dark mode enabled"), "dark mode enabled");
}

#[test]
fn masks_short_words_only_in_http_only_and_session_cookies() {
    for (name, is_http_only, expected) in [
        ("state", true, true),
        ("sid", false, true),
        ("PHPSESSID", false, true),
        ("connect.sid", false, true),
        ("auth_v2", false, true),
        ("accessToken", false, true),
        ("state", false, false),
        ("sidebar", false, false),
        ("author", false, false),
    ] {
        let cookie =
            json!({"name": name, "value": "swordfish", "domain": "a", "http_only": is_http_only});
        let session = serde_json::from_value(json!({"cookies": [cookie]})).unwrap();
        assert_eq!(Mask::from_session(&session).matches("a swordfish"), expected, "{name}");

        let mut mask = Mask::default();
        let attribute = if is_http_only { "HttpOnly" } else { "Secure" };
        mask.add_set_cookie(&format!("{name}=swordfish; Path=/; {attribute}"));
        assert_eq!(mask.matches("a swordfish"), expected, "Set-Cookie {name}");
    }
}

#[test]
fn retains_words_under_preference_names_and_placeholders() {
    for (header, expected) in [
        ("theme=standard; HttpOnly", false),
        ("login_method=password", false),
        ("authProvider=Microsoft", false),
        ("city=Reykjavik", false),
        ("token=undefined", false),
        ("rememberMe=deleteMe; Max-Age=0", false),
        ("theme=k7qp2xw9", true),
        ("view=qhzatkbe; HttpOnly", true),
        ("preview=swordfish; HttpOnly", true),
        ("theme_token=swordfish", true),
    ] {
        let value = header.split(['=', ';']).nth(1).unwrap();
        let mut mask = Mask::default();
        mask.add_set_cookie(header);
        // A browser reports every value again, without its name.
        mask.add_value("", value, false);
        assert_eq!(mask.matches(value), expected, "{header}");
    }
}

#[test]
fn masks_letter_only_and_numeric_credentials_inside_json() {
    let stored = r#"{"token": "qhzatkbexw", "otp": 48213907, "auth": "password", "id": 55512345}"#;
    assert_eq!(
        mask_text(&[stored], "qhzatkbexw 48213907 password 55512345"),
        "█ █ password 55512345"
    );
}

#[test]
fn masks_a_value_split_across_table_cells() {
    assert_eq!(mask_text(&["a1b2c3d4"], "| a1b2 | c3d4 |"), "| █ |");
}

#[test]
fn masks_hex_and_base64_completely() {
    let value = "k7Qp?2>x~9/4";
    let base64 = BASE64_STANDARD.encode(format!("{value}1"));
    for (value, encoded) in [
        (value, hex::encode(value)),
        (value, hex::encode_upper(value)),
        (value, value.bytes().map(|byte| format!("{byte:02X}")).collect::<Vec<_>>().join(":")),
        (value, BASE64_STANDARD.encode(value)),
        (value, BASE64_URL_SAFE_NO_PAD.encode(value)),
        (value, encode_uri_component(&BASE64_STANDARD.encode(value))),
        (value, BASE64_STANDARD.encode(encode_uri_component(value))),
        ("k7Qp%3F2%3Ex~9%2F4", BASE64_STANDARD.encode(value)),
        ("k7Qp?2>x~9/41", base64.clone()),
        ("k7Qp?2>x~9/41", format!("{}\r\n> {}", &base64[..7], &base64[7..])),
        ("k7Qp?2>x~9/41", format!(r"{}\r\n{}", &base64[..7], &base64[7..])),
    ] {
        assert_eq!(mask_text(&[value], &format!("Key {encoded} ends")), "Key █ ends", "{encoded}");
    }
}

#[test]
fn masks_truncated_tokens() {
    let token = "0123456789abcdefghijklmnopqrstuv";
    assert_eq!(mask_text(&[token], "Your key: 0123456789abcdefghij"), "Your key: █");
    assert_eq!(mask_text(&[token], "0123456789abcdefghij… more"), "█… more");
    assert_eq!(mask_text(&[token], "Failed (0123456789abcdefghij)."), "Failed (█).");
}

#[test]
fn does_not_confirm_echoed_guesses_after_a_known_prefix() {
    let mask = create_mask(&["eyJhbGciOiJIUzI1NiJ9.Qx7secret0123456789"]);
    for suffix in ["", "…", " and more"] {
        let [right, wrong] = ["Q", "Z"].map(|guess| {
            let guess = format!("eyJhbGciOiJIUzI1NiJ9.{guess}");
            mask.apply(&format!("{guess}{suffix}")).replace(&guess, "GUESS")
        });
        assert_eq!(right, wrong);
    }
}

#[test]
fn masks_credentials_inside_json() {
    let stored = r#"{"user": {"access_token": "eyJhbGciOi0123456789", "sid": "a1b2c3d4",
        "doc": "doc-0123456789-abcdef"}}"#;
    assert_eq!(
        mask_text(&[stored], "Bearer eyJhbGciOi0123456789 a1b2c3d4 doc-0123456789-abcdef"),
        "Bearer █ █ doc-0123456789-abcdef"
    );
}

#[test]
fn masks_overlapping_and_nested_values() {
    let values = ["aaaabbbbccccdddd", "ccccddddeeeeffff", "aaaabbbbccccdddd-and-more"];
    assert_eq!(mask_text(&values, "<aaaabbbbccccddddeeeeffff> aaaabbbbccccdddd-and-more"), "<█> █");
}

#[test]
fn masks_partial_matches_after_the_comparison_limit() {
    let value = "a".repeat(100_000) + "b";
    assert!(mask_text(&[&value], &"a".repeat(200_000)).ends_with('█'));
}

#[test]
fn masks_values_split_across_fragments() {
    let fragments = ["Key a1", "hidden", "b2c", "", "3d4 é", "a1b2c3d4", "a1b2c3d4"];
    assert_eq!(
        mask_fragments("a1b2c3d4", &fragments, &[0, 2, 3, 4, 5, 6]),
        ["Key █", "hidden", "", "", " é", "█", "█"]
    );
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), ..Config::default() })]

    #[test]
    fn removes_every_long_value(value in "[a-z0-9%&#;\\\\+ é]{16,40}", context in "[a-f0-9%&#;\\\\é]{0,6}") {
        let text = format!("{context}{value}{context}");
        prop_assert!(!mask_text(&[&value], &text).contains(&value));
    }

    /// The output is the same for any two values of one length, so it holds none of their bits.
    #[test]
    fn base64_output_is_independent_of_the_value(
        value in "[a-z][0-9][A-Za-z0-9]{6,40}",
        before in "[a-z]{0,5}=",
        after in "; [a-z]{0,5}",
        line_length in 4..77usize,
    ) {
        let [actual, expected] = [value.clone(), "z9".repeat(21)[..value.len()].to_owned()].map(|value| {
            let encoded = BASE64_STANDARD.encode(format!("{before}{value}{after}"));
            let lines: Vec<_> =
                encoded.as_bytes().chunks(line_length).map(String::from_utf8_lossy).collect();
            let mut mask = Mask::default();
            mask.add_set_cookie(&format!("sid={value}"));
            mask.apply(&lines.join("\n")).into_owned()
        });
        prop_assert!(actual.contains(MASKED));
        prop_assert_eq!(actual, expected);
    }
}
