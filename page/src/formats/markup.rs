//! The `html` format.

use std::collections::HashSet;
use std::io;

use dom_query::{NodeData, NodeId, NodeRef};
use html5ever::serialize::{HtmlSerializer, SerializeOpts, Serializer};

use super::View;
use crate::tree::ROOT;
use crate::{FRAME_ATTRIBUTE, HIDDEN_ATTRIBUTE};

pub fn render(view: &View) -> String {
    let tree = view.tree;
    if view.roots == [ROOT] && view.main.is_none() && !tree.rendered {
        return view.html.source.to_string();
    }
    let left_out = (0..tree.len()).filter(|&id| !view.includes(id));
    let left_out = left_out.map(|id| tree.source(id).id).collect();
    let parts = view.roots.iter().map(|&root| {
        let options = SerializeOpts { scripting_enabled: tree.rendered, ..Default::default() };
        let mut serializer = HtmlSerializer::new(Vec::new(), options);
        write(&mut serializer, tree.source(root), &left_out)
            .expect("writing to memory cannot fail");
        String::from_utf8_lossy_owned(serializer.writer)
    });
    parts.collect::<Vec<_>>().join("\n")
}

/// Writes a subtree without `left_out` and without the markers that a browser provider added.
fn write(out: &mut impl Serializer, root: NodeRef, left_out: &HashSet<NodeId>) -> io::Result<()> {
    let tree = root.tree;
    let mut pending = vec![(root.id, false)];
    while let Some((id, closing)) = pending.pop() {
        let written = tree.query_node(&id, |node| {
            let mut parent = id;
            match &node.data {
                NodeData::Element(element) if closing => return out.end_elem(element.name.clone()),
                NodeData::Element(element) => {
                    let attributes = element.attrs.iter().map(|a| (&a.name, &*a.value));
                    let own = attributes.filter(|(name, _)| {
                        ![FRAME_ATTRIBUTE, HIDDEN_ATTRIBUTE].contains(&&*name.local)
                    });
                    out.start_elem(element.name.clone(), own)?;
                    pending.push((id, true));
                    parent = element.template_contents.unwrap_or(id);
                }
                NodeData::Text { contents } => out.write_text(contents)?,
                NodeData::Comment { contents } => out.write_comment(contents)?,
                NodeData::Doctype { name, .. } => out.write_doctype(name)?,
                NodeData::Document
                | NodeData::Fragment
                | NodeData::ProcessingInstruction { .. } => {}
            }
            let children = tree.child_ids_of_it(&parent, true).filter(|id| !left_out.contains(id));
            pending.extend(children.map(|child| (child, false)));
            Ok(())
        });
        written.transpose()?;
    }
    Ok(())
}
