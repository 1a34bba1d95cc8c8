//! Pins what users of version 0.1.0 depend on, against files in `tests/golden` that it wrote.
//!
//! A later version may add keys, flags and values. It may not remove or rename one. To pin a new
//! interface, run its test once with `ABG_RECORD_GOLDEN=1`, which writes only missing files.

mod interfaces;
mod provider_protocol;
mod settings;
mod stored_data;

use std::fs;
use std::path::PathBuf;

use abg_tests::checkout;
use serde_json::{Value, json};

/// Stands in a golden file for any string or number, such as a time or an id.
const ANY_STRING: &str = "<string>";
const ANY_NUMBER: &str = "<number>";

fn get_golden_path(name: &str) -> PathBuf {
    checkout().join("tests/golden").join(name)
}

/// Returns the golden file `name`. While recording, `create_content` supplies a missing one.
fn read_golden(name: &str, create_content: impl FnOnce() -> Vec<u8>) -> Vec<u8> {
    let path = get_golden_path(name);
    if std::env::var_os("ABG_RECORD_GOLDEN").is_some() && !path.exists() {
        fs::write(&path, create_content()).unwrap();
    }
    fs::read(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// Asserts that `actual` has everything that the golden JSON file `name` has.
#[track_caller]
fn assert_matches_golden(name: &str, actual: &Value) {
    let golden = read_golden(name, || format!("{actual:#}\n").into_bytes());
    let differences = find_differences("", &serde_json::from_slice(&golden).unwrap(), actual);
    assert!(differences.is_empty(), "{name}:\n{}", differences.join("\n"));
}

/// Describes each part of `expected` that `actual` lacks. Arrays are compared as sets.
fn find_differences(path: &str, expected: &Value, actual: &Value) -> Vec<String> {
    match (expected, actual) {
        (Value::Object(expected), Value::Object(actual)) => expected
            .iter()
            .flat_map(|(key, value)| match actual.get(key) {
                Some(actual) => find_differences(&format!("{path}/{key}"), value, actual),
                None => vec![format!("{path}/{key} is missing")],
            })
            .collect(),
        (Value::Array(expected), Value::Array(actual)) => expected
            .iter()
            .filter(|item| !actual.iter().any(|it| find_differences(path, item, it).is_empty()))
            .map(|item| format!("{path} lacks {item}"))
            .collect(),
        _ if expected == actual => Vec::new(),
        _ => vec![format!("{path} is {actual}, expected {expected}")],
    }
}

/// Replaces each string and number under one of `keys`, at any depth, by a placeholder of its type.
fn replace_values(value: &mut Value, keys: &[&str]) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| replace_values(item, keys)),
        Value::Object(fields) => {
            for (key, field) in fields {
                match field {
                    Value::String(_) if keys.contains(&key.as_str()) => *field = json!(ANY_STRING),
                    Value::Number(_) if keys.contains(&key.as_str()) => *field = json!(ANY_NUMBER),
                    _ => replace_values(field, keys),
                }
            }
        }
        _ => {}
    }
}

#[test]
fn comparison_allows_additions_and_reports_removals() {
    let expected = json!({"ok": true, "reason": null, "codes": ["a", "b"]});
    let extended = json!({"ok": true, "reason": null, "codes": ["b", "c", "a"], "new": 1});
    assert_eq!(find_differences("", &expected, &extended), Vec::<String>::new());
    assert_eq!(
        find_differences("", &expected, &json!({"ok": false, "codes": ["a"]})),
        ["/ok is false, expected true", "/reason is missing", "/codes lacks \"b\""]
    );
}
