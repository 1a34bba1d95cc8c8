//! A row as it was written, and the request that it makes under a batch's terms.

use std::collections::BTreeMap;
use std::sync::Arc;

use abg_protocol::Format;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value};

use crate::logins::ProfileChoice;
use crate::request::{FetchOptions, FetchRequest, InvalidRequest};
use crate::settings::Settings;

/// How much of a row that is no request is shown in its answer.
const MAX_SHOWN_BYTES: usize = 2000;
/// Their values are often typed by hand, and mean the same in any letter case.
const KEYWORD_FIELDS: [&str; 3] = ["format", "scope", "mode"];
/// A converter from CSV writes their values as strings.
const NUMBER_FIELDS: [&str; 2] = ["budget_ms", "max_age_hours"];

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Row {
    pub url: String,
    /// Echoed as it was written, so that a long number keeps its digits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub options: Map<String, Value>,
    /// Why the row could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

impl Row {
    pub fn of_url(url: &str) -> Self {
        Self { url: url.to_owned(), ..Self::default() }
    }

    /// An object, or a URL as a string.
    pub fn of_json(text: &str) -> Self {
        if let Ok(url) = serde_json::from_str::<String>(text) {
            return Self::of_url(&url);
        }
        let read = || {
            let mut fields: BTreeMap<String, &RawValue> = serde_json::from_str(text)?;
            let id = fields.remove("id").map(on_one_line).transpose()?;
            let mut options = Map::new();
            for (key, value) in fields.into_iter().filter(|(_, value)| value.get() != "null") {
                let value = option_value(&key, value)?;
                options.insert(key, value);
            }
            let row = match options.shift_remove("url") {
                Some(Value::String(url)) => Self::of_url(&url),
                Some(_) => Self::invalid(text, "url must be a string"),
                None => Self::invalid(text, "the row has no url"),
            };
            serde_json::Result::Ok(Self { id, options, ..row })
        };
        read().unwrap_or_else(|error| {
            Self::invalid(text, format!("the row is not a JSON object: {error}"))
        })
    }

    pub fn invalid(text: &str, problem: impl Into<String>) -> Self {
        let url = text[..text.floor_char_boundary(MAX_SHOWN_BYTES)].to_owned();
        Self { url, problem: Some(problem.into()), ..Self::default() }
    }

    /// Why the row is no request, whatever the batch's terms.
    pub fn fault(&self) -> Option<&str> {
        let texts = self.options.values().filter_map(Value::as_str);
        let mut texts = texts.chain([&*self.url]).chain(self.id.as_deref().map(RawValue::get));
        let is_garbled = texts.any(|text| text.contains(char::REPLACEMENT_CHARACTER));
        let garbled = "the row has a character that could not be decoded; save the file as UTF-8";
        self.problem.as_deref().or(is_garbled.then_some(garbled))
    }
}

fn option_value(key: &str, json: &RawValue) -> serde_json::Result<Value> {
    // pandas writes a whole number so if any row lacks it.
    let json = json.get().trim_suffix(".0");
    Ok(match serde_json::from_str(json)? {
        Value::String(word) if KEYWORD_FIELDS.contains(&key) => word.trim().to_lowercase().into(),
        // No option takes these, and one nested deeply enough could not be read back.
        Value::Array(_) => Value::Array(Vec::new()),
        Value::Object(_) => Value::Object(Map::new()),
        value => value,
    })
}

fn on_one_line(json: &RawValue) -> serde_json::Result<Box<RawValue>> {
    if json.get().contains(['\n', '\r']) {
        return to_raw_value(&serde_json::from_str::<Value>(json.get())?);
    }
    Ok(json.to_owned())
}

/// What holds for every row that does not say otherwise.
pub struct Terms {
    settings: Arc<Settings>,
    options: Map<String, Value>,
    /// What the options ask for, with no regard to its URL.
    usual: FetchRequest,
    allowed_logins: Vec<String>,
}

impl Terms {
    pub fn new(
        options: FetchOptions,
        allowed_logins: &[String],
        settings: Arc<Settings>,
    ) -> Result<Self, InvalidRequest> {
        let Ok(Value::Object(mut map)) = serde_json::to_value(&options) else {
            unreachable!("the options are a struct")
        };
        map.retain(|_, value| !value.is_null());
        let usual = FetchRequest::new("http://row.invalid/", options, &settings)?;
        let allowed_logins = allowed_logins.iter().map(|name| name.trim().to_lowercase()).collect();
        Ok(Self { settings, options: map, usual, allowed_logins })
    }

    pub(super) fn usual(&self) -> &FetchRequest {
        &self.usual
    }

    pub(super) fn request(&self, row: &Row) -> Result<FetchRequest, InvalidRequest> {
        if let Some(problem) = row.fault() {
            return Err(InvalidRequest(problem.to_owned()));
        }
        let mut fields = self.options.clone();
        fields.extend(row.options.clone());
        for name in NUMBER_FIELDS {
            let text = fields.get(name).and_then(Value::as_str);
            if let Some(number) = text.and_then(|text| text.trim().parse().ok()) {
                fields[name] = Value::Number(number);
            }
        }
        let options = serde_path_to_error::deserialize(Value::Object(fields))
            .map_err(|error| InvalidRequest(error.to_string()))?;
        let request = FetchRequest::new(&row.url, options, &self.settings)?;
        if !self.allows(&request.profile) {
            return Err(InvalidRequest(
                "the row's profile names a login that allow_logins (--allow-logins) does not list"
                    .to_owned(),
            ));
        }
        Ok(FetchRequest { tool: "batch", ..request })
    }

    /// The format that the row's answer has, even if the row is invalid.
    pub(super) fn format(&self, row: &Row) -> Format {
        let own = row.options.get("format").and_then(|format| Format::deserialize(format).ok());
        own.unwrap_or(self.usual.reading.format)
    }

    /// Whoever wrote the rows need not be whoever owns the logins.
    fn allows(&self, profile: &ProfileChoice) -> bool {
        let is_listed = |name: &str| self.allowed_logins.contains(&name.to_lowercase());
        match profile {
            ProfileChoice::None => true,
            _ if *profile == self.usual.profile => true,
            ProfileChoice::Auto => is_listed("auto"),
            ProfileChoice::Named(names) => names.iter().all(|name| is_listed(name)),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::settings::tests::settings;

    fn request(
        command: Value,
        allowed: &[String],
        mut row: Value,
    ) -> Result<FetchRequest, InvalidRequest> {
        row["url"] = "http://a.test/".into();
        let terms =
            Terms::new(serde_json::from_value(command).unwrap(), allowed, settings(&[]).into());
        terms.unwrap().request(&Row::of_json(&row.to_string()))
    }

    #[test]
    fn a_row_s_options_beat_the_command_s_one_by_one() {
        let command = json!({"format": "markdown", "selector": "main"});
        let row = json!({"format": " Links", "selector": null});
        let reading = request(command, &[], row).unwrap().reading;
        assert_eq!((reading.format, reading.selector.as_deref()), (Format::Links, Some("main")));
        for row in [json!({"format": "pdf"}), json!({"formats": "text"})] {
            assert!(request(json!({}), &[], row).unwrap_err().0.contains("format"));
        }
    }

    #[test]
    fn a_whole_number_may_have_a_point() {
        let budget =
            |ms: f64| request(json!({}), &[], json!({"budget_ms": ms})).map(|it| it.budget);
        assert_eq!(budget(5000.0).unwrap().as_millis(), 5000);
        assert!(budget(5000.5).unwrap_err().0.contains("budget_ms"));
    }

    #[test]
    fn accepts_a_number_as_a_string() {
        let request = request(json!({}), &[], json!({"budget_ms": "5000", "max_age_hours": "1.5"}));
        let FetchRequest { budget, max_age_hours, .. } = request.unwrap();
        assert_eq!((budget.as_millis(), max_age_hours), (5000, Some(1.5)));
    }

    #[test]
    fn a_row_nested_to_any_depth_can_be_stored() {
        for depth in 120..135 {
            let nested = "[".repeat(depth) + &"]".repeat(depth);
            let row = Row::of_json(&format!(r#"{{"url": "a", "id": {nested}, "mode": {nested}}}"#));
            serde_json::from_str::<Row>(&serde_json::to_string(&row).unwrap()).unwrap();
        }
    }

    #[test]
    fn a_row_gets_only_the_logins_that_the_command_allows() {
        let allowed = ["Wiki".to_owned()];
        for (command, row, granted) in [
            (None, "wiki", true),
            (None, "bank", false),
            (None, "wiki,bank", false),
            (None, "auto", false),
            (Some("auto"), "bank", false),
            (Some("bank"), "bank", true),
            (Some("bank"), "none", true),
        ] {
            let request = request(json!({"profile": command}), &allowed, json!({"profile": row}));
            assert_eq!(request.is_ok(), granted, "{command:?} {row}");
        }
    }
}
