//! The text layer of a PDF.

use std::collections::HashSet;
use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};

use abg_protocol::{Failure, Reason};
use pdf_extract::content::Content;
use pdf_extract::{
    Dictionary, Document, Object, ObjectId, PlainTextOutput, decode_text_string, dictionary,
    output_doc_page,
};

use crate::html::one_line;

/// Of page trees and of forms within forms. Real files stay under ten.
const MAX_NESTING: usize = 32;

pub struct Pdf {
    pub text: String,
    pub title: Option<String>,
}

pub fn read(bytes: &[u8]) -> Result<Pdf, Failure> {
    let damaged = |cause: String| Failure::new(Reason::UnreadableDocument, format!("PDF: {cause}"));
    // Loading tries the empty password, which opens a file that only restricts printing or copying.
    let mut document = guarded(|| Document::load_mem(bytes)).map_err(damaged)?;
    if document.is_encrypted() {
        return Err(Failure::new(Reason::EncryptedPdf, "PDF with a user password"));
    }
    // The library would inflate every picture and read its pixels as drawing operators.
    for picture in document.objects.values_mut().filter_map(|object| object.as_stream_mut().ok()) {
        if picture.dict.get(b"Subtype").and_then(Object::as_name).is_ok_and(|kind| kind == b"Image")
        {
            picture.set_plain_content(Vec::new());
        }
    }
    let mut checked = HashSet::new();
    let (mut pages, mut fault) = (Vec::new(), None);
    let mut has_text = false;
    for (number, id) in document.get_pages() {
        let mut page = String::new();
        let result = guarded(|| read_page(&mut document, id, &mut checked, &mut page));
        let mut page = tidy(&page);
        has_text |= !page.is_empty();
        if let Err(cause) = result {
            page += &format!("\n[The rest of page {number} could not be read.]");
            fault = Some(cause);
        }
        pages.push(page.trim().to_owned());
    }
    match fault {
        _ if has_text => {
            pages.retain(|page| !page.is_empty());
            Ok(Pdf { text: pages.join("\n\n"), title: title(&document) })
        }
        Some(cause) => Err(damaged(cause)),
        None if pages.is_empty() => Err(damaged("no pages".into())),
        None => Err(Failure::new(Reason::PdfWithoutText, format!("{} pages", pages.len()))),
    }
}

fn read_page(
    document: &mut Document,
    id: ObjectId,
    checked: &mut HashSet<ObjectId>,
    text: &mut String,
) -> Result<(), Box<dyn Error>> {
    let lineage: Vec<_> = std::iter::successors(Some(document.get_dictionary(id)?), |node| {
        dictionary_in(document, node, b"Parent")
    })
    .take(MAX_NESTING)
    .collect();
    let resources = lineage.iter().find_map(|node| dictionary_in(document, node, b"Resources"));
    let shallow = lineage.len() < MAX_NESTING
        && resources.is_none_or(|resources| {
            let mut forms = dictionary_in(document, resources, b"XObject").into_iter().flatten();
            forms.all(|(name, _)| comes_to_an_end(document, resources, name, 0, checked))
        });
    if !shallow {
        return Err("objects that contain themselves".into());
    }
    // The library lists all pages to find one, so it is shown a document of this page alone.
    let only = document.add_object(dictionary! { "Type" => "Pages", "Kids" => vec![id.into()] });
    document.catalog_mut()?.set("Pages", only);
    Ok(output_doc_page(document, &mut PlainTextOutput::new(text), 1)?)
}

/// Whether drawing the named form ends. The library recurses, and a stack overflow cannot be caught.
fn comes_to_an_end(
    document: &Document,
    resources: &Dictionary,
    name: &[u8],
    depth: usize,
    checked: &mut HashSet<ObjectId>,
) -> bool {
    let id = dictionary_in(document, resources, b"XObject")
        .and_then(|forms| forms.get(name).ok()?.as_reference().ok());
    let Some(id) = id.filter(|id| !checked.contains(id)) else { return true };
    let Ok(form) = document.get_object(id).and_then(Object::as_stream) else { return true };
    let resources = dictionary_in(document, &form.dict, b"Resources").unwrap_or(resources);
    let content = form.get_plain_content().and_then(|bytes| Content::decode(&bytes));
    let operations = content.map(|content| content.operations).unwrap_or_default();
    let draws = operations.iter().filter(|operation| operation.operator == "Do");
    let mut names = draws.filter_map(|operation| operation.operands.first()?.as_name().ok());
    let ends = depth < MAX_NESTING
        && names.all(|name| comes_to_an_end(document, resources, name, depth + 1, checked));
    checked.extend(ends.then_some(id));
    ends
}

fn dictionary_in<'a>(
    document: &'a Document,
    owner: &'a Dictionary,
    key: &[u8],
) -> Option<&'a Dictionary> {
    owner.get_deref(key, document).and_then(Object::as_dict).ok()
}

/// The library panics on fonts and operators that it does not know.
fn guarded<T, E: ToString>(work: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => result.map_err(|error| error.to_string()),
        Err(_) => Err("a font or operator that cannot be decoded".into()),
    }
}

/// Trims the lines and leaves at most one blank line between them.
fn tidy(page: &str) -> String {
    let mut lines: Vec<String> = page.lines().map(|l| one_line(l).unwrap_or_default()).collect();
    lines.dedup_by(|a, b| a.is_empty() && b.is_empty());
    lines.join("\n").trim().to_owned()
}

fn title(document: &Document) -> Option<String> {
    let info = document.trailer.get_deref(b"Info", document).ok()?.as_dict().ok()?;
    one_line(&decode_text_string(info.get_deref(b"Title", document).ok()?).ok()?)
}
