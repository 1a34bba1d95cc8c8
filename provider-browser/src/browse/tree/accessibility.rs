//! Chromium's accessibility nodes, in the words of a tree line.

use serde::Deserialize;
use serde_json::{Value, json};

use super::node::{Node, one_line};
use crate::cdp::{Cdp, CdpError, text};

/// Properties that are shown when they are true.
const FLAGS: [&str; 8] =
    ["checked", "pressed", "selected", "expanded", "disabled", "readonly", "required", "modal"];

#[derive(Deserialize)]
pub struct Accessible {
    #[serde(rename = "backendDOMNodeId")]
    pub backend_id: Option<i64>,
    pub ignored: bool,
    #[serde(default)]
    role: Datum,
    #[serde(default)]
    name: Datum,
    #[serde(default)]
    description: Datum,
    #[serde(default)]
    value: Datum,
    #[serde(default)]
    properties: Vec<Property>,
}

#[derive(Default, Deserialize)]
struct Datum {
    #[serde(default)]
    value: Value,
}

#[derive(Deserialize)]
struct Property {
    name: String,
    value: Datum,
}

#[derive(Deserialize)]
struct Answer {
    nodes: Vec<Accessible>,
}

impl Accessible {
    pub async fn all_in(target: &Cdp, frame_id: &str) -> Result<Vec<Self>, CdpError> {
        Self::tree(target, json!({"frameId": frame_id})).await
    }

    /// The root and its children.
    pub async fn top_of(target: &Cdp, frame_id: &str) -> Result<Vec<Self>, CdpError> {
        Self::tree(target, json!({"frameId": frame_id, "depth": 1})).await
    }

    async fn tree(target: &Cdp, params: Value) -> Result<Vec<Self>, CdpError> {
        Ok(target.call::<Answer>("Accessibility.getFullAXTree", params).await?.nodes)
    }

    pub async fn of(target: &Cdp, backend_id: i64) -> Result<Option<Self>, CdpError> {
        let params = json!({"backendNodeId": backend_id, "fetchRelatives": false});
        let answer: Answer = target.call("Accessibility.getPartialAXTree", params).await?;
        Ok(answer.nodes.into_iter().next())
    }

    /// Chromium's own roles, which start with a capital, become the nearest of ARIA's.
    pub fn role(&self) -> &str {
        let is_editor = self.property("editable") == "richtext" && self.has("focusable");
        match text(&self.role.value) {
            _ if self.ignored => "",
            "generic" | "paragraph" | "group" | "RootWebArea" if is_editor => "textbox",
            "StaticText" => "text",
            "DisclosureTriangle" | "DisclosureTriangleGrouped" => "button",
            "Date" | "DateTime" | "InputTime" | "ColorWell" => "textbox",
            "Iframe" | "IframePresentational" => "iframe",
            "LayoutTableCell" | "gridcell" | "columnheader" | "rowheader" => "cell",
            "Video" => "video",
            "Audio" => "audio",
            "doc-backlink" | "doc-biblioref" | "doc-glossref" | "doc-noteref" => "link",
            "generic" | "none" | "RootWebArea" => "",
            role => role,
        }
    }

    pub fn name(&self) -> &str {
        text(&self.name.value)
    }

    pub fn has(&self, property: &str) -> bool {
        matches!(self.property(property), Value::Bool(true)) || self.property(property) == "true"
    }

    fn property(&self, name: &str) -> &Value {
        let found = self.properties.iter().find(|property| property.name == name);
        found.map_or(&Value::Null, |property| &property.value.value)
    }

    /// The part of a [`Node`] that is known here.
    pub fn to_node(&self) -> Node {
        let mut node = Node { role: self.role().to_owned(), ..Node::default() };
        match self.role() {
            "" => {}
            // The spaces around a text part it from its neighbours.
            "text" => node.name = self.name().to_owned(),
            role => {
                node.name = one_line(self.name());
                node.states = self.states(node.is_field());
                node.url = self.property("url").as_str().filter(|_| role == "link").map(Into::into);
            }
        }
        node
    }

    fn states(&self, is_field: bool) -> Vec<(String, Option<String>)> {
        let mut states = Vec::new();
        let mut add = |key: &str, text: Option<String>| states.push((key.to_owned(), text));
        let value_text = text(self.property("valuetext"));
        match &self.value.value {
            Value::String(value) if !value.is_empty() => add("value", Some(value.clone())),
            // The number has been rounded to 32 bits, and its text has not.
            Value::Number(_) if value_text.parse::<f64>().is_ok() => {
                add("value", Some(value_text.to_owned()));
            }
            Value::Number(value) => add("value", Some(value.to_string())),
            _ => {}
        }
        if self.role() == "heading" {
            add(&format!("h{}", self.property("level").as_u64().unwrap_or(2)), None);
        }
        for property in FLAGS {
            match self.property(property) {
                _ if self.has(property) => add(property, None),
                value if value == "mixed" => add("mixed", None),
                Value::Bool(false) if property == "expanded" && !is_field => add("collapsed", None),
                _ => {}
            }
        }
        if self.property("invalid").as_str().is_some_and(|invalid| invalid != "false") {
            add("invalid", None);
        }
        let description = one_line(text(&self.description.value));
        if is_field && !description.is_empty() {
            add("description", Some(description));
        }
        states
    }
}
