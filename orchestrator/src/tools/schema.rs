//! A tool's arguments as the plain JSON Schema that every client accepts, and checks against it.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::request::InvalidRequest;

/// Models' vendors each refuse some of the other keywords, and every character costs tokens.
const KEYWORDS: [&str; 6] = ["type", "enum", "description", "minimum", "maximum", "items"];

/// Arguments for which an empty string is not a way to leave them out.
const MEANT_WHEN_EMPTY: [&str; 2] = ["value", "expected_text"];

pub type Arguments = Map<String, Value>;

pub struct Schema {
    properties: Map<String, Value>,
    required: Vec<String>,
}

impl Schema {
    pub fn of<T: JsonSchema>() -> Self {
        let settings = SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = true);
        let root = settings.into_generator().into_root_schema_for::<T>().to_value();
        let properties = root["properties"].as_object().into_iter().flatten();
        Self {
            properties: properties.map(|(name, schema)| (name.clone(), flat(schema))).collect(),
            required: serde_json::from_value(root["required"].clone()).unwrap_or_default(),
        }
    }

    pub fn and(mut self, more: Self) -> Self {
        self.properties.extend(more.properties);
        self.required.extend(more.required);
        self
    }

    pub fn has(&self, name: &str) -> bool {
        self.properties.contains_key(name)
    }

    pub fn to_json(&self) -> Map<String, Value> {
        let mut schema = Map::new();
        schema.insert("type".into(), "object".into());
        schema.insert("properties".into(), self.properties.clone().into());
        if !self.required.is_empty() {
            schema.insert("required".into(), self.required.clone().into());
        }
        schema
    }

    /// Models often send a number or a boolean as a string, and the other way round, and fill in
    /// what they have no use for with an empty string.
    pub fn forgive(&self, arguments: &mut Arguments) {
        for (name, value) in arguments {
            if *value == "" && !MEANT_WHEN_EMPTY.contains(&name.as_str()) {
                *value = Value::Null;
            }
            let wanted = self.properties.get(name).and_then(|schema| schema["type"].as_str());
            if let (Some("integer" | "number" | "boolean"), Some(text)) = (wanted, value.as_str())
                && let Ok(meant) = serde_json::from_str(&text.to_ascii_lowercase())
            {
                *value = meant;
            }
            match (wanted, &*value) {
                (Some("string"), Value::Number(_) | Value::Bool(_)) => {
                    *value = value.to_string().into();
                }
                (Some("integer"), Value::Number(number)) if number.is_f64() => {
                    let whole = number.as_f64().filter(|number| number.fract() == 0.0);
                    *value = whole.map_or(value.clone(), |whole| json!(whole as i64));
                }
                _ => {}
            }
        }
    }

    /// Moves this schema's arguments out of `arguments`, and leaves the others.
    pub fn take(&self, arguments: &mut Arguments) -> Arguments {
        self.properties.keys().filter_map(|name| arguments.remove_entry(name)).collect()
    }

    /// Errors name the argument and say what it may be. Null counts as absent.
    pub fn check(&self, arguments: &Arguments) -> Result<(), InvalidRequest> {
        for (name, value) in arguments {
            let Some(schema) = self.properties.get(name) else {
                let known: Vec<_> = self.properties.keys().map(String::as_str).collect();
                let known = known.join(", ");
                return Err(InvalidRequest(format!("unknown key `{name}`; the keys are {known}")));
            };
            if let Some(expected) = unmet(schema, value).filter(|_| !value.is_null()) {
                return Err(InvalidRequest(format!("{name} must be {expected}")));
            }
        }
        Ok(())
    }

    pub fn read<T: DeserializeOwned>(&self, mut arguments: Arguments) -> Result<T, InvalidRequest> {
        self.check(&arguments)?;
        arguments.retain(|_, value| !value.is_null());
        match self.required.iter().find(|name| !arguments.contains_key(*name)) {
            Some(name) => Err(InvalidRequest(format!("{name} is missing"))),
            None => serde_json::from_value(arguments.into())
                .map_err(|error| InvalidRequest(error.to_string())),
        }
    }
}

/// Clients fill in an empty string where they mean nothing.
pub fn given(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.trim().is_empty())
}

/// One type, with no mention of null: leaving an argument out says the same.
fn flat(schema: &Value) -> Value {
    let mut merged = schema.as_object().cloned().unwrap_or_default();
    let mut names = Vec::new();
    let choices = ["anyOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
    for choice in choices.map(flat).filter(|choice| choice["type"] != "null") {
        names.extend(choice["enum"].as_array().into_iter().flatten().cloned());
        merged.insert("type".into(), choice["type"].clone());
    }
    if let Some(Value::Array(types)) = schema.get("type") {
        merged["type"] = types.iter().find(|name| *name != "null").cloned().unwrap_or_default();
    }
    names.extend(
        schema["enum"].as_array().into_iter().flatten().chain(schema.get("const")).cloned(),
    );
    names.retain(|name| !name.is_null());
    if !names.is_empty() {
        merged.insert("enum".into(), names.into());
    }
    let kept = |keyword: &str| Some((keyword.to_owned(), merged.remove(keyword)?));
    KEYWORDS.into_iter().filter_map(kept).collect::<Map<_, _>>().into()
}

/// What `schema` expects, if `value` is not that.
fn unmet(schema: &Value, value: &Value) -> Option<String> {
    if let Some(names) = schema["enum"].as_array() {
        let list = || names.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(", ");
        return (!names.contains(value)).then(|| format!("one of {}", list()));
    }
    let (kind, fits) = match schema["type"].as_str()? {
        "string" => ("a string", value.is_string()),
        "boolean" => ("true or false", value.is_boolean()),
        "integer" => ("a whole number", value.is_i64() || value.is_u64()),
        "number" => ("a number", value.is_number()),
        _ => return None,
    };
    let (least, most) = (schema["minimum"].as_f64(), schema["maximum"].as_f64());
    let in_range = value.as_f64().is_none_or(|number| {
        (least.unwrap_or(f64::MIN)..=most.unwrap_or(f64::MAX)).contains(&number)
    });
    (!fits || !in_range).then(|| match (least, most) {
        (Some(least), Some(most)) => format!("{kind} from {least} to {most}"),
        (Some(least), None) => format!("{kind}, {least} or more"),
        (None, _) => kind.to_owned(),
    })
}
