//! Where a setting's value comes from: its flag, else its variable, else `abg.toml`.
//!
//! A setting has one dotted name. `browser.time_zone` is the key `time_zone` under `[browser]`, the
//! variable `ABG_BROWSER_TIME_ZONE` and the flag `--browser-time-zone`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::{Arg, ArgMatches};

use super::value::{Raw, Value};

/// A setting that cannot be used. It names the flag, variable or key, and quotes no secret.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {problem}")]
pub struct SettingError {
    pub place: String,
    pub problem: String,
}

pub struct Key {
    pub name: String,
    pub help: &'static str,
}

impl Key {
    pub fn flag(&self) -> Arg {
        Arg::new(variable(&self.name))
            .long(flag(&self.name))
            .value_name("VALUE")
            .help(self.help.trim().trim_end_matches('.').to_owned())
            .help_heading("Settings (--a-b is also ABG_A_B, and a_b in abg.toml)")
            .hide_short_help(true)
            .hide(self.name.starts_with("provider."))
            .allow_hyphen_values(self.name.ends_with("flags"))
            .global(true)
    }
}

pub fn variable(name: &str) -> String {
    format!("ABG_{}", name.replace('.', "_").to_uppercase())
}

fn flag(name: &str) -> String {
    name.replace(['.', '_'], "-")
}

pub struct Sources<'a> {
    flags: &'a ArgMatches,
    variables: &'a dyn Fn(&str) -> Option<String>,
    file: BTreeMap<String, Raw>,
    file_path: PathBuf,
}

impl<'a> Sources<'a> {
    pub fn new(flags: &'a ArgMatches, variables: &'a dyn Fn(&str) -> Option<String>) -> Self {
        Self { flags, variables, file: BTreeMap::new(), file_path: PathBuf::new() }
    }

    /// Adds the file as the last source. Every key in it must be one of `keys`.
    pub fn read_file(&mut self, path: &Path, keys: &[Key]) -> Result<(), SettingError> {
        self.file_path = path.to_owned();
        self.take_table(read_toml(path)?, "", keys)
    }

    fn take_table(
        &mut self,
        table: toml::Table,
        prefix: &str,
        keys: &[Key],
    ) -> Result<(), SettingError> {
        for (key, value) in table {
            let name = format!("{prefix}{key}");
            let section = format!("{name}.");
            match value {
                value if keys.iter().any(|key| key.name == name) => {
                    self.file.insert(name, value.into());
                }
                toml::Value::Table(table)
                    if keys.iter().any(|key| key.name.starts_with(&section)) =>
                {
                    self.take_table(table, &section, keys)?;
                }
                _ => {
                    let place = self.file_path.display().to_string();
                    return Err(SettingError { place, problem: format!("unknown key `{name}`") });
                }
            }
        }
        Ok(())
    }

    /// An empty variable counts as unset, because that is how Compose and shell scripts pass on a
    /// variable that they do not have.
    pub fn variable(&self, name: &str) -> Option<String> {
        (self.variables)(name).filter(|text| !text.trim().is_empty())
    }

    /// The value of the first source that has one.
    pub fn get<T: Value>(&self, name: &str) -> Result<Option<T>, SettingError> {
        let variable = variable(name);
        let (place, raw) = if let Some(text) = self.flags.get_one::<String>(&variable) {
            (format!("--{}", flag(name)), Raw::Text(text.clone()))
        } else if let Some(text) = self.variable(&variable) {
            (variable, Raw::Text(text))
        } else if let Some(raw) = self.file.get(name) {
            (format!("`{name}` in {}", self.file_path.display()), raw.clone())
        } else {
            return Ok(None);
        };
        T::from_raw(raw).map(Some).map_err(|problem| SettingError { place, problem })
    }
}

/// Errors give the line's number and not its text, which may hold a password.
pub fn read_toml<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T, SettingError> {
    let fail = |problem| SettingError { place: path.display().to_string(), problem };
    let text = read_text(path).map_err(|error| fail(error.to_string()))?;
    toml::from_str(&text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        fail(format!("line {}: {}", before.matches('\n').count() + 1, error.message()))
    })
}

/// A small text file, in UTF-8 or whatever its byte order mark says.
pub fn read_text(path: &Path) -> std::io::Result<String> {
    Ok(encoding_rs::UTF_8.decode(&std::fs::read(path)?).0.into_owned())
}

/// Declares a group of settings: each one's field, default and help, once. The fields after
/// `with` are not settings themselves, but are made from the sources.
macro_rules! section {
    (
        $(#[$meta:meta])*
        pub struct $section:ident($context:ident: $context_type:ty) {
            $($(#[doc = $help:literal])+ $field:ident: $type:ty = $default:expr,)*
        }
        $(with($sources:ident) { $($nested:ident: $nested_type:ty = $value:expr,)* })?
    ) => {
        $(#[$meta])*
        pub struct $section {
            $($(#[doc = $help])+ pub $field: $type,)*
            $($(pub $nested: $nested_type,)*)?
        }

        impl $section {
            pub(super) fn own_keys(prefix: &str) -> Vec<Key> {
                vec![$(Key { name: [prefix, stringify!($field)].concat(), help: concat!($($help),+) }),*]
            }

            pub(super) fn read(
                sources: &Sources,
                prefix: &str,
                $context: $context_type,
            ) -> Result<Self, SettingError> {
                $(let $sources = sources;)?
                Ok(Self {
                    $($field: match sources.get(&[prefix, stringify!($field)].concat())? {
                        Some(value) => value,
                        None => $default,
                    },)*
                    $($($nested: $value,)*)?
                })
            }
        }
    };
}
pub(super) use section;
