//! The `markdown` format: GitHub-flavoured, with absolute links.

mod inline;
mod lines;
mod math;
mod references;
mod table;

use html5ever::local_name;

use self::inline::{Inline, Mark};
use self::lines::{Gap, Lines};
use super::View;
use crate::tree::table::{self as tables, Grid};
use crate::tree::{Id, Tree, code, icon, is_block, is_heading, is_tag};

pub fn render(view: &View) -> String {
    let mut writer = Writer::new(view, Place::Page);
    for &root in &view.roots {
        writer.node(root);
        writer.end_paragraph();
    }
    writer.lines.text
}

/// A heading and a table cell must each stay on one line.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Page,
    Heading,
    Cell,
}

struct Writer<'a> {
    view: &'a View<'a>,
    tree: &'a Tree,
    place: Place,
    inline: Inline,
    lines: Lines,
    /// A link around whole blocks is written once: on this descendant, to this address.
    card: Option<(Id, String)>,
    in_code: bool,
}

impl<'a> Writer<'a> {
    fn new(view: &'a View<'a>, place: Place) -> Self {
        let (inline, lines) = Default::default();
        Self { view, tree: view.tree, place, inline, lines, card: None, in_code: false }
    }

    fn shown_children(&self, id: Id) -> impl Iterator<Item = Id> + use<'a> {
        let view = self.view;
        view.tree
            .children(id)
            .filter(move |&child| !view.tree[child].hidden && view.includes(child))
    }

    fn children(&mut self, id: Id) {
        if let Some((_, url)) = self.card.take_if(|(target, _)| *target == id) {
            return self.marked(id, Mark::Link(url));
        }
        for child in self.shown_children(id) {
            self.node(child);
        }
    }

    fn node(&mut self, id: Id) {
        let tree = self.tree;
        let node = &tree[id];
        if !self.in_code && tree.stands_apart(id) {
            self.inline.space();
        }
        match node.name {
            local_name!("") if self.in_code => self.inline.code(&node.text),
            local_name!("") => self.inline.text(&node.text),
            local_name!("br") => self.line_break(),
            local_name!("a") => self.link(id),
            local_name!("img") => self.image(id),
            local_name!("input") => self.checkbox(id),
            local_name!("math") => self.formula(id),
            local_name!("mfrac") => self.operation(id, "/"),
            local_name!("msup") => self.operation(id, "^"),
            local_name!("option") => {
                if tree.children(node.parent).find(|&id| !tree[id].is_text()) != Some(id) {
                    self.inline.text(" / ");
                }
                self.children(id);
            }
            _ if is_block(&node.name) => {
                self.end_paragraph();
                self.block(id);
                self.end_paragraph();
            }
            _ if self.in_code => self.children(id),
            local_name!("code") if code::is_listing(tree, id) => {
                self.end_paragraph();
                self.listing(id);
            }
            local_name!("code") | local_name!("kbd") | local_name!("samp") | local_name!("tt")
                if tree
                    .shown(id)
                    .all(|id| !is_tag!(tree[id].name, "a" | "br") && !is_block(&tree[id].name)) =>
            {
                self.inline.code(&tree.shown(id).map(|id| &*tree[id].text).collect::<String>());
            }
            // A link cannot stand inside a code span, so the span is split around it.
            local_name!("code") => {
                self.in_code = true;
                self.children(id);
                self.in_code = false;
            }
            local_name!("b") | local_name!("strong") if self.place != Place::Heading => {
                self.marked(id, Mark::Emphasis("**"));
            }
            local_name!("i") | local_name!("em") => self.marked(id, Mark::Emphasis("*")),
            local_name!("s") | local_name!("del") | local_name!("strike") => {
                self.marked(id, Mark::Emphasis("~~"));
            }
            // Without these, 10<sup>3</sup> would read as 103. Footnote links need no help.
            local_name!("sup") if is_plain(tree, id) => self.marked(id, Mark::Tag("sup")),
            local_name!("sub") if is_plain(tree, id) => self.marked(id, Mark::Tag("sub")),
            // KaTeX draws each formula a second time, glyph by glyph, after its MathML.
            local_name!("span")
                if tree.attribute(id, "class") == Some("katex-html") && node.previous > 0 => {}
            _ => self.children(id),
        }
    }

    fn block(&mut self, id: Id) {
        let tree = self.tree;
        let name = &tree[id].name;
        match *name {
            _ if code::is_listing(tree, id) => self.listing(id),
            _ if self.place != Place::Page => self.children(id),
            _ if is_heading(name) => self.heading(id),
            local_name!("ul") | local_name!("ol") | local_name!("menu") => self.list(id),
            local_name!("li") => self.item(id, "- "),
            local_name!("blockquote") => {
                self.lines.gap = Gap::Blank;
                self.contained(id, Some("> ".into()), "> ".into());
            }
            local_name!("table") => self.table(id),
            local_name!("tr") => self.layout_row(id),
            local_name!("td") | local_name!("th") => self.cell(id),
            local_name!("hr")
                if !self.lines.text.is_empty() && !self.lines.text.ends_with("---") =>
            {
                self.lines.gap = Gap::Blank;
                self.lines.block("---");
            }
            _ => self.children(id),
        }
    }

    fn end_paragraph(&mut self) {
        match self.place {
            Place::Page => {
                let paragraph = self.inline.finish(Place::Page);
                if !paragraph.is_empty() {
                    self.lines.block(&paragraph);
                }
            }
            Place::Heading => self.inline.space(),
            Place::Cell => _ = self.inline.line_break(),
        }
    }

    fn line_break(&mut self) {
        if self.place == Place::Heading || self.inline.line_break() {
            self.end_paragraph();
        }
    }

    fn marked(&mut self, id: Id, mark: Mark) {
        let opened = self.inline.open(mark);
        self.children(id);
        if opened {
            self.inline.close();
        }
    }

    fn heading(&mut self, id: Id) {
        self.place = Place::Heading;
        self.children(id);
        self.place = Place::Page;
        let mut text = self.inline.finish(Place::Heading);
        // Signs at the end of a heading would be read as its closing ones.
        if text
            .rsplit(' ')
            .next()
            .is_some_and(|last| !last.is_empty() && last.bytes().all(|b| b == b'#'))
        {
            text.insert(text.len() - 1, '\\');
        }
        if !text.is_empty() {
            let level = usize::from(self.tree[id].name.as_bytes()[1] - b'0');
            self.lines.block(&format!("{} {text}", "#".repeat(level)));
        }
    }

    fn list(&mut self, id: Id) {
        let tree = self.tree;
        let number_in =
            |id, name| tree.attribute(id, name).and_then(|n| n.trim().parse::<u16>().ok());
        let mut number =
            is_tag!(tree[id].name, "ol").then(|| number_in(id, "start").map_or(1, u32::from));
        // Only a list that starts at one may follow a paragraph's line directly.
        let nested =
            is_tag!(tree[tree[id].parent].name, "li" | "ul" | "ol") && number.unwrap_or(1) == 1;
        let (start, mut marker) = (self.lines.text.len(), String::new());
        for child in self.shown_children(id) {
            let is_item = is_tag!(tree[child].name, "li");
            let is_sublist = is_tag!(tree[child].name, "ul" | "ol");
            if !is_item && !is_sublist {
                self.node(child);
                continue;
            }
            self.end_paragraph();
            if nested || self.lines.text.len() > start {
                self.lines.gap = Gap::Line;
            }
            if is_item {
                number = number.map(|next| number_in(child, "value").map_or(next, u32::from));
                marker = number.map_or("- ".into(), |number| format!("{number}. "));
                number = number.map(|number| number + 1);
                self.item(child, &marker);
            } else {
                // A list directly inside a list belongs to the item before it.
                self.lines.open(None, " ".repeat(marker.len()));
                self.node(child);
                self.lines.close();
            }
            self.lines.gap = Gap::Blank;
        }
    }

    fn item(&mut self, id: Id, marker: &str) {
        self.contained(id, Some(marker.into()), " ".repeat(marker.len()));
    }

    fn contained(&mut self, id: Id, marker: Option<String>, indent: String) {
        self.lines.open(marker, indent);
        self.children(id);
        self.end_paragraph();
        self.lines.close();
    }

    fn listing(&mut self, id: Id) {
        let source = code::source(self.tree, id);
        if self.place != Place::Page {
            for line in source.lines() {
                self.inline.code(line);
                self.end_paragraph();
            }
        } else if !source.is_empty() {
            let (fence, language) = (inline::fence(&source, 3), code::language(self.tree, id));
            self.lines
                .block(&format!("{fence}{}\n{source}\n{fence}", language.unwrap_or_default()));
        }
    }

    fn table(&mut self, id: Id) {
        let (tree, view) = (self.tree, self.view);
        let Some(grid) = Grid::of(tree, id) else { return self.children(id) };
        for caption in self.shown_children(id).filter(|&child| is_tag!(tree[child].name, "caption"))
        {
            self.node(caption);
        }
        let table = table::render(&grid, |cell| {
            let mut writer = Writer::new(view, Place::Cell);
            writer.cell(cell);
            writer.inline.finish(Place::Cell)
        });
        if !table.is_empty() {
            self.lines.gap = Gap::Blank;
            self.lines.block(&table);
        }
    }

    /// Cells that hold only a few words each read as one line, like a rank and its title.
    fn layout_row(&mut self, id: Id) {
        let tree = self.tree;
        let is_phrase = |cell| {
            tree.shown(cell)
                .skip(1)
                .all(|id| !is_block(&tree[id].name) && !is_tag!(tree[id].name, "br"))
        };
        if !tables::cells(tree, id).all(is_phrase) {
            return self.children(id);
        }
        for cell in self.shown_children(id) {
            self.cell(cell);
            self.inline.space();
        }
    }

    fn cell(&mut self, id: Id) {
        match icon::in_cell(self.tree, id) {
            Some(label) if !self.tree.shown(id).any(|id| self.picture(id).is_some()) => {
                self.inline.text(&label);
            }
            _ => self.children(id),
        }
    }

    fn checkbox(&mut self, id: Id) {
        let tree = self.tree;
        // Task lists are drawn with boxes that cannot be changed.
        if tree.attribute_is(id, "type", &["checkbox"]) && tree.attribute(id, "disabled").is_some()
        {
            self.inline
                .raw(if tree.attribute(id, "checked").is_some() { "[x]" } else { "[ ]" }.into());
            self.inline.space();
        }
    }
}

fn is_plain(tree: &Tree, id: Id) -> bool {
    !is_tag!(tree[tree[id].parent].name, "a")
        && tree.shown(id).all(|id| !is_tag!(tree[id].name, "a"))
        && tree.shown(id).any(|id| tree[id].text.contains(char::is_alphanumeric))
}
