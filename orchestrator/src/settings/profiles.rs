//! The file of named egress proxies.

use std::path::Path;

use serde::Deserialize;

use super::source::{SettingError, read_toml};
use crate::gate::Proxy;

/// A proxy to fall back on, under the name that attempts show for it.
#[derive(Clone)]
pub struct EgressProfile {
    pub name: String,
    pub proxy: Proxy,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    profile: toml::Table,
}

/// The profiles in the file's order.
pub fn read(path: &Path) -> Result<Vec<EgressProfile>, SettingError> {
    let File { profile } = read_toml(path)?;
    let profiles = profile.into_iter().map(|(name, entry)| match proxy(&name, &entry) {
        Ok(proxy) => Ok(EgressProfile { name, proxy }),
        Err(problem) => {
            Err(SettingError { place: format!("[profile.{name}] in {}", path.display()), problem })
        }
    });
    profiles.collect()
}

fn proxy(name: &str, entry: &toml::Value) -> Result<Proxy, String> {
    if name == "direct" {
        return Err(
            "`direct` is what attempts with no proxy are called; choose another name".into()
        );
    }
    let table = entry.as_table().ok_or("expected a table with `url`")?;
    if let Some(key) = table.keys().find(|key| *key != "url") {
        return Err(format!("unknown key `{key}`"));
    }
    table.get("url").and_then(toml::Value::as_str).ok_or("`url` is missing")?.parse()
}
