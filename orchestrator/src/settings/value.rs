//! How the text of a setting becomes a typed value.

use std::fmt::Display;
use std::num::NonZeroUsize;
use std::str::FromStr;

use secrecy::SecretString;

use crate::gate::{HostPattern, PrivateEntry, Proxy};

/// A setting as it was written. A TOML array gives items, and a TOML table `KEY=VALUE` items.
#[derive(Clone)]
pub enum Raw {
    Text(String),
    Items(Vec<String>),
}

impl From<toml::Value> for Raw {
    fn from(value: toml::Value) -> Self {
        let text = |value| match value {
            toml::Value::String(text) => text,
            other => other.to_string(),
        };
        match value {
            toml::Value::Array(items) => Self::Items(items.into_iter().map(text).collect()),
            toml::Value::Table(table) => Self::Items(
                table.into_iter().map(|(key, value)| format!("{key}={}", text(value))).collect(),
            ),
            single => Self::Text(text(single)),
        }
    }
}

pub trait Value: Sized {
    fn from_text(text: &str) -> Result<Self, String>;

    fn from_raw(raw: Raw) -> Result<Self, String> {
        match raw {
            Raw::Text(text) => Self::from_text(text.trim()),
            Raw::Items(_) => Err("expected one value, not a list or table".to_owned()),
        }
    }
}

impl<T: Value> Value for Option<T> {
    fn from_text(text: &str) -> Result<Self, String> {
        (!text.is_empty()).then(|| T::from_text(text)).transpose()
    }
}

impl<T: Value> Value for Vec<T> {
    fn from_text(text: &str) -> Result<Self, String> {
        text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(T::from_text).collect()
    }

    fn from_raw(raw: Raw) -> Result<Self, String> {
        match raw {
            Raw::Text(text) => Self::from_text(&text),
            Raw::Items(items) => items.iter().map(|item| T::from_text(item.trim())).collect(),
        }
    }
}

impl<K: Value, V: Value> Value for (K, V) {
    fn from_text(text: &str) -> Result<Self, String> {
        let (key, value) = text.split_once('=').ok_or("expected entries of the form NAME=VALUE")?;
        Ok((K::from_text(key.trim())?, V::from_text(value.trim())?))
    }
}

impl Value for bool {
    fn from_text(text: &str) -> Result<Self, String> {
        match text.to_ascii_lowercase().as_str() {
            "1" | "true" | "yes" | "on" => Ok(true),
            "0" | "false" | "no" | "off" => Ok(false),
            _ => Err(format!("`{text}` is none of 1, 0, true and false")),
        }
    }
}

impl Value for SecretString {
    fn from_text(text: &str) -> Result<Self, String> {
        Ok(text.into())
    }
}

impl Value for Proxy {
    fn from_text(text: &str) -> Result<Self, String> {
        text.parse()
    }
}

/// One of an enum's serialized names.
pub fn choice<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, String> {
    let name = serde::de::value::StrDeserializer::<serde::de::value::Error>::new(text);
    T::deserialize(name).map_err(|error| error.to_string().replace("variant", "value"))
}

fn parse<T: FromStr<Err: Display>>(text: &str) -> Result<T, String> {
    text.parse().map_err(|error| format!("`{text}`: {error}"))
}

macro_rules! values {
    ($reader:ident: $($type:ty),*) => {$(
        impl Value for $type {
            fn from_text(text: &str) -> Result<Self, String> {
                $reader(text)
            }
        }
    )*};
}

values!(parse: u8, u16, u32, u64, usize, f64, NonZeroUsize, String);
values!(parse: std::net::IpAddr, std::path::PathBuf, url::Url, HostPattern, PrivateEntry);
values!(choice: super::RuntimeChoice, crate::request::Mode);
