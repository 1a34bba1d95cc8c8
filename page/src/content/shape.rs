//! What a text looks like, in any language.

#[derive(Default)]
pub struct Shape {
    pub words: f32,
    pub stops: f32,
    pub capitals: f32,
    pub digits: f32,
    pub price: bool,
    pub sentence: bool,
    pub question: bool,
    /// It starts as a byline does.
    pub by: bool,
    /// It is a single character.
    pub initial: bool,
    /// It is what is left of a control, or of a part that never loaded.
    pub stray: bool,
}

impl Shape {
    pub fn of(text: &str) -> Self {
        let (mut shape, mut in_word) = (Self::default(), false);
        for c in text.chars() {
            let letter = c.is_alphanumeric();
            if letter && matches!(c, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}') {
                // These scripts put no spaces between words, which are about two characters long.
                shape.words += 0.5;
            } else if letter && !in_word {
                shape.words += 1.0;
                shape.capitals += f32::from(c.is_uppercase());
            }
            in_word = letter;
            shape.digits += f32::from(c.is_ascii_digit());
            shape.stops += f32::from(matches!(c, '.' | ',' | '。' | '、' | '，' | '،' | '।'));
            shape.price |= matches!(c, '$' | '€' | '£' | '¥' | '₹' | '₽');
        }
        shape.sentence = text
            .trim_end_matches(['"', '”', ')'])
            .ends_with(['.', '!', '?', '。', '！', '？', '।']);
        shape.by =
            ["By ", "by ", "Written by ", "Posted by "].iter().any(|by| text.starts_with(by));
        shape.initial = text.chars().nth(1).is_none();
        shape.stray = ["+", "*", "|", "/", "×", "·", "•", "loading...", "loading…"]
            .iter()
            .any(|stray| text.eq_ignore_ascii_case(stray));
        Self { words: shape.words.max(1.0), question: text.ends_with(['?', '？']), ..shape }
    }
}
