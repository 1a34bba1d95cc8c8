//! MathML, as TeX where the page has the source and as plain signs where it has not.

use super::Writer;
use crate::html::one_line;
use crate::tree::Id;

impl Writer<'_> {
    /// MathML's two operands with the sign between them, so that a half does not read as 12.
    pub(super) fn operation(&mut self, id: Id, sign: &str) {
        let operands = self.tree.children(id).filter(|&id| !self.tree[id].is_text());
        let operands = operands.map(|id| match self.tree.line(id) {
            simple if simple.chars().all(char::is_alphanumeric) => simple,
            compound => format!("({compound})"),
        });
        self.inline.text(&operands.collect::<Vec<_>>().join(sign));
    }

    pub(super) fn formula(&mut self, id: Id) {
        let tree = self.tree;
        let annotation =
            tree.subtree(id).find(|&id| tree.attribute_is(id, "encoding", &["application/x-tex"]));
        match annotation
            .map(|id| tree.raw_text(id))
            .or(tree.attribute(id, "alttext"))
            .and_then(one_line)
        {
            Some(tex) => self.inline.tex(&tex),
            None => self.children(id),
        }
    }
}
