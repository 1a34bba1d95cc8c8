//! Key presses, as a US keyboard makes them.

use futures_util::future::try_join_all;
use serde_json::{Value, json};

use crate::cdp::{Cdp, CdpError};

/// A longer text goes in at once, as if pasted.
const MAX_TYPED_CHARS: usize = 100;

const ALT: u8 = 1;
const CONTROL: u8 = 2;
const META: u8 = 4;
const SHIFT: u8 = 8;

/// A key's name, its other name, its Windows key code, and the text that it types.
const NAMED: [(&str, &str, u32, &str); 15] = [
    ("Enter", "Return", 13, "\r"),
    ("Tab", "Tab", 9, ""),
    ("Escape", "Esc", 27, ""),
    ("Space", "Spacebar", 32, " "),
    ("Backspace", "Backspace", 8, ""),
    ("Delete", "Del", 46, ""),
    ("Insert", "Ins", 45, ""),
    ("ArrowLeft", "Left", 37, ""),
    ("ArrowUp", "Up", 38, ""),
    ("ArrowRight", "Right", 39, ""),
    ("ArrowDown", "Down", 40, ""),
    ("PageUp", "PgUp", 33, ""),
    ("PageDown", "PgDn", 34, ""),
    ("End", "End", 35, ""),
    ("Home", "Home", 36, ""),
];

#[derive(Debug, Default, PartialEq)]
pub struct Key {
    key: String,
    code: String,
    key_code: u32,
    text: String,
    modifiers: u8,
}

impl Key {
    /// A name such as `Enter`, `a` or `Control+Shift+K`.
    pub fn named(combination: &str) -> Option<Self> {
        let mut rest = combination;
        let mut modifiers = 0;
        while let Some((modifier, key)) = rest.split_once('+').filter(|(it, _)| !it.is_empty()) {
            modifiers |= match modifier.trim().to_lowercase().as_str() {
                "alt" | "option" => ALT,
                "control" | "ctrl" => CONTROL,
                "meta" | "cmd" | "command" => META,
                "shift" => SHIFT,
                _ => return None,
            };
            rest = key;
        }
        let mut key = Self::alone(if rest == " " { rest } else { rest.trim() })?;
        if modifiers & !SHIFT != 0 {
            // In a shortcut, a capital is only how the key is labelled.
            key.text.clear();
            key.modifiers = 0;
        } else if modifiers == SHIFT && key.code.starts_with("Key") {
            key = Self::alone(&key.key.to_uppercase())?;
        }
        Some(Self { modifiers: key.modifiers | modifiers, ..key })
    }

    fn alone(name: &str) -> Option<Self> {
        let mut chars = name.chars();
        if let (Some(only), None) = (chars.next(), chars.next()) {
            return Some(Self::typing(only));
        }
        let is_it = |it: &str| it.eq_ignore_ascii_case(name);
        if let Some(&(code, _, key_code, text)) = NAMED.iter().find(|it| is_it(it.0) || is_it(it.1))
        {
            let key = if code == "Space" { text } else { code }.to_owned();
            return Some(Self {
                key,
                code: code.into(),
                key_code,
                text: text.into(),
                modifiers: 0,
            });
        }
        let number: u32 =
            name.strip_prefix(['F', 'f'])?.parse().ok().filter(|it| (1..=12).contains(it))?;
        let key = format!("F{number}");
        Some(Self { code: key.clone(), key, key_code: 111 + number, ..Self::default() })
    }

    fn typing(letter: char) -> Self {
        let capital = letter.to_ascii_uppercase();
        let code = match capital {
            'A'..='Z' => format!("Key{capital}"),
            '0'..='9' => format!("Digit{capital}"),
            ' ' => "Space".to_owned(),
            _ => String::new(),
        };
        Self {
            key: letter.into(),
            key_code: if code.is_empty() { 0 } else { capital.into() },
            code,
            text: letter.into(),
            modifiers: if letter.is_ascii_uppercase() { SHIFT } else { 0 },
        }
    }

    /// Both events are sent at once, so that a dialog cannot leave the key held down.
    pub async fn press(&self, target: &Cdp) -> Result<(), CdpError> {
        let down = if self.text.is_empty() { "rawKeyDown" } else { "keyDown" };
        let events = [down, "keyUp"].map(|it| target.run("Input.dispatchKeyEvent", self.event(it)));
        try_join_all(events).await.map(drop)
    }

    fn event(&self, kind: &str) -> Value {
        json!({
            "type": kind,
            "key": self.key,
            "code": self.code,
            "windowsVirtualKeyCode": self.key_code,
            "modifiers": self.modifiers,
            "text": if kind == "keyDown" { self.text.as_str() } else { "" },
        })
    }
}

/// Types over the selection of the field that has the focus.
pub async fn type_text(target: &Cdp, text: &str) -> Result<(), CdpError> {
    let text = text.replace("\r\n", "\n");
    if text.is_empty() {
        return press(target, "Delete").await;
    }
    // As keys, a line break or a tab would send the form or leave the field.
    if text.contains(char::is_control) || text.chars().count() > MAX_TYPED_CHARS {
        return target.run("Input.insertText", json!({"text": text})).await;
    }
    for letter in text.chars() {
        Key::typing(letter).press(target).await?;
    }
    Ok(())
}

/// For a key of our own choosing.
pub async fn press(target: &Cdp, name: &str) -> Result<(), CdpError> {
    Key::named(name).unwrap_or_default().press(target).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_go_by_the_names_that_agents_use() {
        let key = |name| Key::named(name).map(|key| (key.key_code, key.text, key.modifiers));
        assert_eq!(key("enter"), Some((13, "\r".into(), 0)));
        assert_eq!(key("Shift+Tab"), Some((9, String::new(), SHIFT)));
        assert_eq!(key("Ctrl+A"), Some((65, String::new(), CONTROL)));
        assert_eq!(key("Shift+a"), Some((65, "A".into(), SHIFT)));
        assert_eq!(key("Control++"), Some((0, String::new(), CONTROL)));
        assert_eq!(key("F5"), Some((116, String::new(), 0)));
        for unknown in ["", "hello", "F13", "Hyper+a", "Control+"] {
            assert_eq!(key(unknown), None, "{unknown}");
        }
    }
}
