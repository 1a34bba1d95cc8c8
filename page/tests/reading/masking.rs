//! With a saved login, nothing that a caller can ask of a page depends on the login's values.

use abg_page::mask::{MASKED, Mask};

use super::*;

/// Two credentials that differ in every character.
const VALUES: [&str; 2] = ["k7qp2xw9m4tr", "z3ab8cd1e5fg"];

/// Each template, with `A`, `B` and `C` for the thirds of the value, and a selector for its parts.
const ECHOES: [(&str, &str); 10] = [
    ("<p>Key <b>ABC</b></p>", "b"),
    ("<p>Key <b>A</b><b>B</b><b>C</b></p>", "b"),
    ("<p>Key <b>A</b>\n <b>B<wbr></b><!-- --><b>&#8203;C</b></p>", "b:nth-child(2)"),
    ("<p>Key <b>A</b><i hidden>decoy</i><b>B</b><script>f()</script><b>C</b></p>", "b"),
    ("<p>Key <b>AB</b><b hidden>C</b></p>", "b"),
    ("<table><tr><td>A<td>B<td>C</table>", "td:first-child"),
    ("<input value=ABC><a href='/?sid=ABC'>Link</a><!-- ABC -->", "input, a"),
    ("<script>key = 'ABC'</script><title>ABC</title>", "script"),
    ("<div><template shadowrootmode=open><b>A</b><b>BC</b></template></div>", "div"),
    ("<template><b>A</b><b>BC</b></template>", "template"),
];

/// The debug representation of the result of `reading` a page that echoes `value`.
fn read_masked(site: &Site, value: &str, reading: &Reading) -> String {
    let mut mask = Mask::default();
    mask.add_value("sid", value, false);
    format!("{:?}", site.parsed().with_mask(&mask).read(reading))
}

fn create_site(template: &str, value: &str) -> Site {
    let echo = template.replace('A', &value[..4]).replace('B', &value[4..8]);
    site(format!("{}{}", prose(3), echo.replace('C', &value[8..])))
}

#[test]
fn results_are_independent_of_echoed_values() {
    let guess = &VALUES[0][..3];
    let selectors = [
        format!("[value^={guess}]"),
        format!("[href*={guess}]"),
        format!(":contains('{guess}')"),
        format!(":has-text('{guess}')"),
        format!("body:not(:has([value*={guess}]))"),
    ];
    for (template, parts_selector) in ECHOES {
        let mut readings =
            vec![Reading { expected_text: Some(guess.to_owned()), ..Reading::default() }];
        for selector in selectors.iter().map(String::as_str).chain([parts_selector]) {
            readings.push(Reading { wait_for: Some(selector.to_owned()), ..Reading::default() });
            readings.extend([Format::Text, Format::Html].map(|format| Reading {
                format,
                selector: Some(selector.to_owned()),
                ..Reading::default()
            }));
        }
        let formats = [Format::Text, Format::Html, Format::Markdown, Format::Links, Format::Meta];
        readings.extend(formats.map(|format| Reading { format, ..Reading::default() }));
        for (reading, rendered) in readings.iter().flat_map(|it| [(it, false), (it, true)]) {
            let [first, second] = VALUES.map(|value| {
                read_masked(&Site { rendered, ..create_site(template, value) }, value, reading)
            });
            assert_eq!(first, second, "{template} with {reading:?}");
        }
    }
}

#[test]
fn conditions_match_the_masked_text() {
    let reading = Reading { expected_text: Some(format!("Key {MASKED}")), ..Reading::default() };
    let html = create_site(ECHOES[1].0, VALUES[0]);
    let text = site(format!("Key {}", VALUES[0])).of_type("text/plain");
    for site in [html, text] {
        assert!(read_masked(&site, VALUES[0], &reading).starts_with("Ok"));
        let guess = Reading { expected_text: Some("Key k7".to_owned()), ..Reading::default() };
        assert!(read_masked(&site, VALUES[0], &guess).contains("ExpectedTextMissing"));
    }
}

#[test]
fn html_format_retains_the_source_around_a_value() {
    let reading = Reading { format: Format::Html, ..Reading::default() };
    let site = site(format!("{}<P CLASS=key>{}", prose(3), VALUES[0]));
    let actual = read_masked(&site, VALUES[0], &reading);
    assert!(actual.contains(&format!("<P CLASS=key>{MASKED}\"")), "{actual}");
}
