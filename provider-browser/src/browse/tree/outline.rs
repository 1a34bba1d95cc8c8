//! From nodes to the lines of a tree: which are worth one, and what it says.

use abg_protocol::browse::Line;

use super::clickable::clickable;
use super::context::add_context;
use super::echoes::without_echoes;
use super::node::{Node, Nodes, one_line};

/// A longer name is clipped in its line, so the text that it is made of keeps lines of its own.
const MAX_NAME_BYTES: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Region,
    Field,
    Control,
    /// An alert or a status message.
    Notice,
    Heading,
    Text,
}

impl Kind {
    pub fn takes_ref(self) -> bool {
        matches!(self, Self::Field | Self::Control)
    }
}

#[derive(Clone, Debug)]
pub struct Item {
    pub kind: Kind,
    /// Without its ref.
    pub line: Line,
    pub node: usize,
    pub in_view: bool,
}

impl Item {
    /// Empty for a state that has no text.
    pub fn state(&self, name: &str) -> Option<&str> {
        let (_, text) = self.line.states.iter().find(|(key, _)| key == name)?;
        Some(text.as_deref().unwrap_or_default())
    }
}

pub fn outline(nodes: &Nodes) -> Vec<Item> {
    let mut writer = Writer { nodes, items: Vec::new(), run: None, setting: Setting::default() };
    let clickable = clickable(nodes);
    // Elements that are open: their index, and the setting to go back to.
    let mut open: Vec<(usize, Setting)> = Vec::new();
    for index in 0..=nodes.len() {
        while let Some((left, outer)) = open.pop_if(|(at, _)| nodes.subtree(*at).end <= index) {
            if nodes[left].is_block || outer != writer.setting {
                writer.end_run();
            }
            writer.setting = outer;
        }
        if let Some(&is_clickable) = clickable.get(index) {
            open.push((index, writer.setting));
            writer.node(index, is_clickable);
        }
    }
    writer.end_run();
    let mut items = without_echoes(nodes, writer.items);
    add_context(nodes, &mut items);
    items
}

/// What a node's ancestors mean for it.
#[derive(Clone, Copy, Default, PartialEq)]
struct Setting {
    depth: u8,
    /// Its text is in the name of a control or a heading.
    is_said: bool,
    in_control: bool,
    /// It is in a field whose line says all about its content.
    is_sealed: bool,
    /// The alert or status that it is in.
    notice: Option<usize>,
}

struct Writer<'a> {
    nodes: &'a Nodes,
    items: Vec<Item>,
    /// Text that has yet to get its line, and the node where it starts.
    run: Option<(usize, String)>,
    setting: Setting,
}

impl Writer<'_> {
    fn node(&mut self, index: usize, is_clickable: bool) {
        let node = &self.nodes[index];
        if self.setting.is_sealed {
            return;
        }
        if node.is_block {
            self.end_run();
        }
        match node.role.as_str() {
            _ if node.is_control() => self.control(index, &node.role),
            _ if is_clickable && !self.setting.in_control => self.control(index, "clickable"),
            _ if self.setting.is_said => {}
            "text" => self.run.get_or_insert_with(|| (index, String::new())).1 += &node.name,
            "cell" => self.run.iter_mut().for_each(|(_, text)| *text += " | "),
            "image" if !node.name.is_empty() => self.add(Kind::Text, index, self.line(index)),
            "heading" => {
                self.add(Kind::Heading, index, self.line(index));
                self.setting.is_said = true;
            }
            "alert" | "status" => {
                self.end_run();
                self.setting.notice = Some(index);
                if self.nodes.subtree(index).len() == 1 && !node.name.is_empty() {
                    self.add(Kind::Notice, index, self.line(index));
                }
            }
            _ if node.is_region() => {
                self.add(Kind::Region, index, self.line(index));
                self.setting.depth = self.setting.depth.saturating_add(1);
            }
            _ => {}
        }
    }

    fn control(&mut self, index: usize, role: &str) {
        let node = &self.nodes[index];
        let mut line = Line { role: role.to_owned(), ..self.line(index) };
        let holds_value = matches!(role, "textbox" | "searchbox" | "combobox" | "listbox");
        if line.name.is_empty() && !holds_value {
            line.name = self.nodes.text(index);
        }
        if line.name.is_empty() {
            let hint = node.url.clone().map_or(("hint", one_line(&node.hint)), |url| ("url", url));
            line.states.extend((!hint.1.is_empty()).then(|| (hint.0.to_owned(), Some(hint.1))));
        }
        if let Some((_, options)) = line.states.iter_mut().find(|(key, _)| key == "options") {
            let inside = self.nodes[self.nodes.subtree(index)].iter();
            let names: Vec<_> =
                inside.filter(|it| it.role == "option").map(|it| &*it.name).collect();
            *options = Some(names.join(" | "));
            self.setting.is_sealed = true;
        }
        self.setting.is_said = line.name.len() <= MAX_NAME_BYTES || node.is_field();
        self.add(if node.is_field() { Kind::Field } else { Kind::Control }, index, line);
        self.setting.is_sealed |= role == "textbox";
        // The rows of a list or tree may be plain elements.
        self.setting.in_control = role != "clickable" && !holds_value;
    }

    fn line(&self, index: usize) -> Line {
        let Node { role, name, states, .. } = self.nodes[index].clone();
        Line { role, name, states, ..Line::default() }
    }

    fn add(&mut self, kind: Kind, node: usize, line: Line) {
        self.end_run();
        let line = Line { depth: self.setting.depth, ..line };
        self.items.push(Item { kind, line, node, in_view: self.nodes[node].in_view });
    }

    fn end_run(&mut self) {
        let Some((start, text)) = self.run.take() else { return };
        let name = one_line(text.trim_matches(|c: char| c == '|' || c.is_whitespace()));
        // Bullets and the commas between links say nothing by themselves.
        if name.contains(|c: char| c.is_alphanumeric() || c >= '\u{2600}') {
            let notice = self.setting.notice.map(|notice| self.nodes[notice].role.clone());
            let kind = if notice.is_some() { Kind::Notice } else { Kind::Text };
            let role = notice.unwrap_or_else(|| "text".to_owned());
            self.add(kind, start, Line { role, name, ..Line::default() });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::node::sketch;
    use super::*;

    fn lines(drawing: &str) -> Vec<String> {
        let show = |Item { line, .. }: Item| {
            let states =
                line.states.iter().map(|(key, text)| format!(" {key}={}", text.as_ref().unwrap()));
            let indent = " ".repeat(line.depth.into());
            format!("{indent}{} {}{}", line.role, line.name, states.collect::<String>())
        };
        outline(&sketch(drawing)).into_iter().map(show).collect()
    }

    #[test]
    fn text_gets_a_line_for_each_block_or_row_and_labels_none() {
        let page = "
            main
              -
                text: Total
                - inline
                  text: : 3
              row
                cell inline
                  text: Tea
                cell inline
                  text: 4
              -
                text: Email
                textbox value=a: Email";
        assert_eq!(
            lines(page),
            ["main ", " text Total: 3", " text Tea | 4", " textbox Email value=a"]
        );
    }

    #[test]
    fn a_listener_around_controls_is_no_control_but_a_card_with_a_hand_is() {
        let page = "
            - listener
              - pointer
                link: Home
              - pointer
                text: Kettle
                button: Buy
              - listener .icon-trash";
        assert_eq!(
            lines(page),
            ["link Home", "clickable Kettle", "button Buy", "clickable  hint=icon-trash"]
        );
    }

    #[test]
    fn twins_say_which_row_they_are_in_unless_they_lead_to_one_place() {
        let page = "
            -
              link url=http://a/: Help
              -
                text: Ada
                -
                  button: Delete
              -
                text: Bob
                -
                  button: Delete
              link url=http://a/: Help";
        assert_eq!(
            lines(page),
            [
                "link Help",
                "text Ada",
                "button Delete near=Ada",
                "text Bob",
                "button Delete near=Bob",
                "link Help"
            ]
        );
    }
}
