//! One VOC file. Only an element's place gives it meaning: a `<part>` has a name and a box of its own.

use std::borrow::Cow;
use std::path::Path;

use quick_xml::Reader;
use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::Event;
use stoker_runtime::{Error, Result, cancel};

use crate::Problem;
use crate::builder::{Builder, Checked, Classes, checked_box, extent};
use crate::problem::quoted;
use crate::text::{self, Text};

const MAX_DEPTH: usize = 64;
const CORNERS: [&str; 4] = ["xmin", "ymin", "xmax", "ymax"];

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Outside,
    Root,
    FileName,
    Size,
    Side(usize),
    Object,
    Name,
    Difficult,
    Box,
    Corner(usize),
    Polygon,
    Coordinate(usize),
    Other,
}

impl Place {
    fn enter(self, tag: &str) -> Self {
        let is = |name: &str| tag.eq_ignore_ascii_case(name);
        let among = |names: &[&str]| names.iter().position(|name| is(name));
        match self {
            Self::Outside if is("annotation") => Self::Root,
            Self::Root if is("object") => Self::Object,
            Self::Root if is("size") => Self::Size,
            Self::Root if is("filename") => Self::FileName,
            Self::Root if is("objects") => Self::Root,
            Self::Size => among(&["width", "height"]).map_or(Self::Other, Self::Side),
            Self::Object if is("name") => Self::Name,
            Self::Object if is("bndbox") => Self::Box,
            Self::Object if is("difficult") => Self::Difficult,
            Self::Object if is("polygon") => Self::Polygon,
            Self::Box => among(&CORNERS).map_or(Self::Other, Self::Corner),
            // Points are written as <pt><x/><y/></pt>, or as <x1/><y1/>.
            Self::Polygon => ["x", "y"]
                .iter()
                .position(|axis| tag.trim_end_matches(|c: char| c.is_ascii_digit()) == *axis)
                .map_or(Self::Polygon, Self::Coordinate),
            _ => Self::Other,
        }
    }

    fn holds_text(self) -> bool {
        use Place::*;
        matches!(self, FileName | Side(_) | Name | Difficult | Corner(_) | Coordinate(_))
    }
}

#[derive(Default)]
pub struct Header<'a> {
    pub file_name: Cow<'a, str>,
    pub size: [Option<u32>; 2],
}

/// An element's text, and the offset of the element.
type Field<'a> = (Cow<'a, str>, usize);

#[derive(Default)]
struct Object<'a> {
    at: usize,
    name: Field<'a>,
    difficult: Field<'a>,
    box_count: usize,
    box_at: usize,
    corners: [Option<Field<'a>>; 4],
    coordinates: [Vec<Field<'a>>; 2],
}

/// A cause, and the offset that it concerns.
type Placed<T> = std::result::Result<T, (String, usize)>;

impl Object<'_> {
    fn corners(&self) -> Placed<[f32; 4]> {
        let number = |(text, at): &Field<'_>, tag: &str| {
            text::number(text).map_err(|cause| (format!("<{tag}>: {cause}"), *at))
        };
        let [xs, ys] = &self.coordinates;
        let mut corners = [0.0; 4];
        match self.box_count {
            1 => {
                for ((corner, field), tag) in corners.iter_mut().zip(&self.corners).zip(CORNERS) {
                    let absent = || (format!("the <bndbox> has no <{tag}>"), self.box_at);
                    *corner = number(field.as_ref().ok_or_else(absent)?, tag)?;
                }
            }
            0 if !xs.is_empty() && xs.len() == ys.len() => {
                let points = xs.iter().zip(ys).flat_map(|(x, y)| [number(x, "x"), number(y, "y")]);
                corners = extent(&points.collect::<Placed<Vec<_>>>()?);
            }
            count => return Err((format!("the object has {count} <bndbox> elements, not one"), self.at)),
        }
        checked_box(corners).map_err(|cause| (cause, self.box_at.max(self.at)))
    }

    fn add_to(&self, builder: &mut Builder, classes: Option<&Classes>) -> Placed<()> {
        let name = text::trim(&self.name.0);
        if name.is_empty() {
            return Err(("the object has no <name>".to_owned(), self.at));
        }
        let corners = self.corners()?;
        let (difficult, at) = &self.difficult;
        let not_a_flag = || (format!("<difficult> is {}, not 0 or 1", quoted(&**difficult)), *at);
        let crowd = text::flag(difficult).ok_or_else(not_a_flag)?;
        let label = builder.label(classes, name).map_err(|cause| (cause, self.name.1))?;
        builder.push_box(corners, label, crowd);
        Ok(())
    }
}

fn append<'a>(value: &mut Cow<'a, str>, more: Cow<'a, str>) {
    if value.is_empty() { *value = more } else { value.to_mut().push_str(&more) }
}

fn resolve(reference: &quick_xml::events::BytesRef<'_>) -> Checked<Cow<'static, str>> {
    match (reference.resolve_char_ref(), resolve_predefined_entity(reference)) {
        (Ok(Some(character)), _) => Ok(character.to_string().into()),
        (_, Some(text)) => Ok(text.into()),
        _ => Err(format!("the entity {} is not one of XML's own", quoted(&**reference))),
    }
}

/// Adds the file's boxes to `builder`.
pub fn read<'a>(
    text: &'a Text<'_>,
    path: &Path,
    classes: Option<&Classes>,
    builder: &mut Builder,
) -> Result<Header<'a>> {
    let bytes = text.content.as_bytes();
    let fault =
        |message: String, at| Error::malformed(message).at_line(text::line_at(bytes, at)).in_file(path);
    let mut reader = Reader::from_str(&text.content);
    reader.config_mut().allow_dangling_amp = true;

    let (mut places, mut depth) = ([Place::Outside; MAX_DEPTH + 1], 0);
    let (mut header, mut object, mut field) = (Header::default(), Object::default(), Field::default());
    let (mut has_root, mut has_foreign_name) = (false, false);
    // Lines are counted on from the last problem, so that a file of bad objects takes linear time.
    let (mut line, mut counted) = (1, 0);
    loop {
        let at = reader.buffer_position() as usize;
        let event = reader.read_event();
        let event = event
            .map_err(|cause| fault(format!("invalid XML: {cause}"), reader.error_position() as usize))?;
        let is_empty = matches!(event, Event::Empty(_));
        let closes = is_empty || matches!(event, Event::End(_));
        match event {
            Event::Start(tag) | Event::Empty(tag) => {
                let tag = tag.local_name().into_inner();
                let place = places[depth].enter(tag);
                match place {
                    _ if depth == MAX_DEPTH => {
                        return Err(fault(format!("the XML is nested more than {MAX_DEPTH} deep"), at));
                    }
                    _ if depth == 0 && has_root => return Err(fault("a second root element".into(), at)),
                    Place::Other if depth == 0 => {
                        return Err(fault(
                            format!("not VOC: the root is {}, not \"annotation\"", quoted(tag)),
                            at,
                        ));
                    }
                    Place::Root => has_root = true,
                    Place::Object => object = Object { at, ..Object::default() },
                    Place::Box => (object.box_count, object.box_at) = (object.box_count + 1, at),
                    _ if place.holds_text() => field = (Cow::default(), at),
                    _ => {}
                }
                depth += 1;
                places[depth] = place;
            }
            Event::Text(more) if places[depth].holds_text() => append(&mut field.0, more.into_inner()),
            Event::CData(more) if places[depth].holds_text() => append(&mut field.0, more.into_inner()),
            Event::GeneralRef(reference) if places[depth].holds_text() => {
                append(&mut field.0, resolve(&reference).map_err(|cause| fault(cause, at))?);
            }
            Event::DocType(declaration) if declaration.contains("<!ENTITY") => {
                return Err(fault("the file declares entities, which are never expanded".into(), at));
            }
            Event::Eof if depth > 0 => return Err(fault("the XML ends before </annotation>".into(), at)),
            Event::Eof if !has_root => return Err(fault("the file holds no <annotation>".into(), 0)),
            Event::Eof => break,
            _ => {}
        }
        if !closes {
            continue;
        }
        let mut take = || std::mem::take(&mut field);
        match places[depth] {
            Place::FileName => header.file_name = take().0,
            Place::Side(side) => header.size[side] = text::whole_number(&take().0),
            Place::Name => object.name = take(),
            Place::Difficult => object.difficult = take(),
            Place::Corner(corner) => object.corners[corner] = Some(take()),
            Place::Coordinate(axis) => object.coordinates[axis].push(take()),
            Place::Object => {
                cancel::checkpoint()?;
                has_foreign_name |= !object.name.0.is_ascii();
                if let Err((cause, at)) = object.add_to(builder, classes) {
                    let at = at.max(counted);
                    (line, counted) = (line + text::line_ends(bytes, counted..at), at);
                    builder.problems.push(Problem::error(path, Some(line), cause));
                }
            }
            _ => {}
        }
        depth -= 1;
    }
    // A folder's name in some local encoding is common, and harms nothing.
    builder.problems.extend(text.doubt(path).filter(|_| has_foreign_name));
    Ok(header)
}
