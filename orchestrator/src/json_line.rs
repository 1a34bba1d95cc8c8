//! JSON that is one line to every reader.

use serde::Serialize;

/// JSON allows these unescaped, but Python's `splitlines` and many editors break lines at them.
const LINE_BREAKS: [(char, &str); 3] =
    [('\u{85}', "\\u0085"), ('\u{2028}', "\\u2028"), ('\u{2029}', "\\u2029")];

/// `value` as JSON, ending in a newline.
pub fn json_line(value: &impl Serialize) -> serde_json::Result<String> {
    let mut line = serde_json::to_string(value)?;
    for (character, escape) in LINE_BREAKS {
        if line.contains(character) {
            line = line.replace(character, escape);
        }
    }
    line.push('\n');
    Ok(line)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_kind_of_line_break_is_escaped() {
        let line = super::json_line(&"a\u{2028}\u{2029}\u{85}\n\u{b}").unwrap();
        assert_eq!(line, "\"a\\u2028\\u2029\\u0085\\n\\u000b\"\n");
    }
}
