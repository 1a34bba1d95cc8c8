//! Each setting's three spellings: key, variable and flag.

use abg_tests::{Abg, Lab};
use toml::{Table, Value};

use super::get_golden_path;

/// No setting but `flags` accepts this.
const INVALID_VALUE: &str = r#"["::invalid::"]"#;

/// Returns each dotted key below `prefix`, with its value as a flag or variable spells it.
fn flatten_table(prefix: &str, table: &Table) -> Vec<(String, String)> {
    let to_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let flatten_entry = |(key, value): (&String, &Value)| {
        let text = match value {
            Value::Table(section) if !["feeds", "env"].contains(&key.as_str()) => {
                return flatten_table(&format!("{prefix}{key}."), section);
            }
            Value::Table(map) => map.iter().map(|(k, v)| format!("{k}={}", to_text(v))).collect(),
            Value::Array(items) => items.iter().map(to_text).collect(),
            scalar => to_text(scalar),
        };
        vec![(format!("{prefix}{key}"), text)]
    };
    table.iter().flat_map(flatten_entry).collect()
}

/// Returns an `abg` that has `config`, and none of the variables that would override it.
fn create_abg(lab: &Lab, config: &str) -> Abg {
    let lab_variables = lab.settings().map(|(name, _)| name);
    let names = lab_variables.into_iter().chain(["ABG_RUNTIME", "ABG_DATA_DIR", "ABG_IMAGE_TAG"]);
    let abg = names.fold(lab.abg(), Abg::without_env).config(config);
    abg.write("profiles.toml", "[profile.home]\nurl = \"http://home.test:3128\"");
    abg
}

#[test]
fn accepts_every_setting_as_key_variable_and_flag() {
    let lab = Lab::start();
    let config = std::fs::read_to_string(get_golden_path("settings.toml")).unwrap();
    let settings = flatten_table("", &config.parse().unwrap());
    assert_eq!(settings.len(), 69);
    let assert_loads = |abg: &Abg, flags: &[&str]| {
        let run = abg.run(&[&["token"], flags].concat());
        assert_eq!(run.stdout.trim(), "golden-client-token-0123456789", "{run:?}");
    };
    assert_loads(&create_abg(&lab, &config), &[]);

    // An invalid value in the file is an error unless a variable or flag of that name overrides it.
    let invalid_lines: Vec<_> =
        settings.iter().map(|(key, _)| format!("{key} = {INVALID_VALUE}\n")).collect();
    for ((key, _), line) in settings.iter().zip(&invalid_lines) {
        let run = create_abg(&lab, line).run(&["token"]);
        assert_eq!(run.stderr.contains(&format!("`{key}`")), !key.ends_with(".flags"), "{run:?}");
    }
    let create_invalid_abg = || create_abg(&lab, &invalid_lines.concat());
    let with_variables = settings.iter().fold(create_invalid_abg(), |abg, (key, value)| {
        abg.env(&format!("ABG_{}", key.replace('.', "_").to_uppercase()), value)
    });
    assert_loads(&with_variables, &[]);
    let to_flag =
        |(key, value): &(String, _)| format!("--{}={value}", key.replace(['.', '_'], "-"));
    let flags: Vec<_> = settings.iter().map(to_flag).collect();
    assert_loads(&create_invalid_abg(), &flags.iter().map(String::as_str).collect::<Vec<_>>());
}
