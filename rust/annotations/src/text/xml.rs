//! XML as a run of nodes. Entities are never expanded, nesting is bounded, and there is one root.

use std::borrow::Cow;
use std::path::Path;

use quick_xml::Reader;
use quick_xml::escape::{resolve_predefined_entity, unescape};
use quick_xml::events::{BytesStart, Event};
use stoker_runtime::{Error, Result};

use crate::problem::{Checked, quoted};
use crate::text;

pub const MAX_DEPTH: usize = 64;

pub enum Node<'a> {
    Open(BytesStart<'a>),
    /// An element's text may come in several pieces.
    Text(Cow<'a, str>),
    Close,
}

pub struct Nodes<'a> {
    reader: Reader<&'a [u8]>,
    content: &'a str,
    path: &'a Path,
    depth: usize,
    has_root: bool,
    /// The offset of the latest node.
    pub at: usize,
}

impl<'a> Nodes<'a> {
    pub fn new(content: &'a str, path: &'a Path) -> Self {
        let mut reader = Reader::from_str(content);
        reader.config_mut().allow_dangling_amp = true;
        reader.config_mut().expand_empty_elements = true;
        Self { reader, content, path, depth: 0, has_root: false, at: 0 }
    }

    /// An error at the latest node.
    pub fn fault(&self, message: impl Into<String>) -> Error {
        Error::malformed(message).at_line(text::line_at(self.content.as_bytes(), self.at)).in_file(self.path)
    }

    pub fn next(&mut self) -> Result<Option<Node<'a>>> {
        loop {
            self.at = self.reader.buffer_position() as usize;
            let event = self.reader.read_event().map_err(|cause| {
                self.at = self.reader.error_position() as usize;
                self.fault(format!("invalid XML: {cause}"))
            })?;
            return Ok(Some(match event {
                Event::Start(_) if self.depth == MAX_DEPTH => {
                    return Err(self.fault(format!("the XML is nested more than {MAX_DEPTH} deep")));
                }
                Event::Start(_) if self.depth == 0 && self.has_root => {
                    return Err(self.fault("a second root element"));
                }
                Event::Start(tag) => {
                    (self.depth, self.has_root) = (self.depth + 1, true);
                    Node::Open(tag)
                }
                Event::End(_) => {
                    self.depth = self.depth.saturating_sub(1);
                    Node::Close
                }
                Event::Text(text) => Node::Text(text.into_inner()),
                Event::CData(text) => Node::Text(text.into_inner()),
                Event::GeneralRef(reference) => {
                    Node::Text(match (reference.resolve_char_ref(), resolve_predefined_entity(&reference)) {
                        (Ok(Some(character)), _) => character.to_string().into(),
                        (_, Some(text)) => text.into(),
                        _ => {
                            let name = quoted(&*reference);
                            return Err(self.fault(format!("the entity {name} is not one of XML's own")));
                        }
                    })
                }
                Event::DocType(declaration) if declaration.contains("<!ENTITY") => {
                    return Err(self.fault("the file declares entities, which are never expanded"));
                }
                Event::Eof if self.depth > 0 => {
                    return Err(self.fault("the XML ends before its root is closed"));
                }
                Event::Eof if !self.has_root => return Err(self.fault("the file holds no XML element")),
                Event::Eof => return Ok(None),
                _ => continue,
            }));
        }
    }
}

/// The values of a tag's attributes, in the order of `names`.
pub fn attributes<'a, const N: usize>(
    tag: &'a BytesStart<'_>,
    names: [&str; N],
) -> Checked<[Option<Cow<'a, str>>; N]> {
    let mut values = [const { None }; N];
    // The library's own search for repeats compares every pair.
    for attribute in tag.attributes().with_checks(false) {
        let attribute =
            attribute.map_err(|cause| format!("invalid attributes in {}: {cause}", quoted(&**tag)))?;
        let key = attribute.key.local_name().into_inner();
        if let Some(index) = names.iter().position(|name| key.eq_ignore_ascii_case(name)) {
            // A bare ampersand stands for itself.
            let unescaped = attribute.value.contains('&').then(|| unescape(&attribute.value).ok()).flatten();
            let value = unescaped.map(Cow::into_owned).map_or(attribute.value, Cow::Owned);
            if values[index].replace(value).is_some() {
                return Err(format!("the attribute {key} is given twice"));
            }
        }
    }
    Ok(values)
}
