//! One VOC file. Only an element's place gives it meaning: a `<part>` has a name and a box of its own.

use std::borrow::Cow;
use std::path::Path;

use stoker_runtime::{Error, Result, cancel};

use super::masks::InstanceMap;
use super::plain::{self, Sink};
use crate::formats::builder::{Builder, checked_box, extent, turned};
use crate::problem::quoted;
use crate::table::classes::Classes;
use crate::table::corners::of_turned_box;
use crate::table::outlines::{check_ring, ring_of};
use crate::text::lines::LineCounter;
use crate::text::quick_paths::PLAIN_XML;
use crate::text::xml::{MAX_DEPTH, Node, Nodes};
use crate::text::{self, Text};
use crate::{Problem, TargetSet};

const CORNERS: [&str; 4] = ["xmin", "ymin", "xmax", "ymax"];
/// roLabelImg's turned box: its centre, its sides, and its angle in radians.
const TURNED: [&str; 5] = ["cx", "cy", "w", "h", "angle"];

#[derive(Clone, Copy, PartialEq)]
enum Element {
    Outside,
    Root,
    FileName,
    Size,
    Side(u8),
    Object,
    Name,
    Difficult,
    Box,
    Corner(u8),
    TurnedBox,
    TurnedValue(u8),
    Polygon,
    Coordinate(u8),
    Attributes,
    /// The name or the value of an attribute.
    Attribute(u8),
    Other,
}

impl Element {
    fn enter(self, tag: &str) -> Self {
        let is = |name: &str| tag.eq_ignore_ascii_case(name);
        let among = |names: &[&str]| names.iter().position(|name| is(name)).map(|index| index as u8);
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
            Self::Object if is("robndbox") => Self::TurnedBox,
            Self::TurnedBox => among(&TURNED).map_or(Self::Other, Self::TurnedValue),
            Self::Object if is("polygon") => Self::Polygon,
            Self::Object if is("attributes") => Self::Attributes,
            Self::Attributes => among(&["name", "value"]).map_or(Self::Attributes, Self::Attribute),
            Self::Box => among(&CORNERS).map_or(Self::Other, Self::Corner),
            // Points are written as <pt><x/><y/></pt>, or as <x1/><y1/>.
            Self::Polygon => ["x", "y"]
                .iter()
                .position(|axis| tag.trim_end_matches(|c: char| c.is_ascii_digit()) == *axis)
                .map_or(Self::Polygon, |axis| Self::Coordinate(axis as u8)),
            _ => Self::Other,
        }
    }

    fn holds_text(self) -> bool {
        use Element::*;
        matches!(
            self,
            FileName | Side(_) | Name | Difficult | Corner(_) | TurnedValue(_) | Coordinate(_) | Attribute(_)
        )
    }
}

#[derive(Default)]
pub struct Header<'a> {
    pub file_name: Cow<'a, str>,
    pub size: [Option<u32>; 2],
}

/// An element's text, and the offset of the element.
type ElementText<'a> = (Cow<'a, str>, usize);

#[derive(Default)]
struct Object<'a> {
    at: usize,
    name: ElementText<'a>,
    difficult: ElementText<'a>,
    box_count: usize,
    box_at: usize,
    corners: [Option<ElementText<'a>>; 4],
    /// Boxed, since it is rare and every object is cleared.
    turned: Option<Box<[Option<ElementText<'a>>; 5]>>,
    coordinates: [Vec<ElementText<'a>>; 2],
    /// CVAT writes a turned rectangle as it was before the turn, with the angle among its attributes.
    rotation: Option<f64>,
    is_at_rotation: bool,
}

/// A cause, and the offset that it concerns.
type Placed<T> = std::result::Result<T, (String, usize)>;

#[inline]
fn number((text, at): &ElementText<'_>, tag: &str) -> Placed<f64> {
    text::number(text).map_err(|cause| (format!("<{tag}>: {cause}"), *at))
}

impl Object<'_> {
    /// The rectangle of `<robndbox>` before its turn, and the angle.
    fn turned_box(&self, fields: &[Option<ElementText<'_>>; 5]) -> Placed<([f64; 4], f64)> {
        let mut values = [0.0; 5];
        for ((value, field), tag) in values.iter_mut().zip(fields).zip(TURNED) {
            let absent = || (format!("the <robndbox> has no <{tag}>"), self.at);
            *value = number(field.as_ref().ok_or_else(absent)?, tag)?;
        }
        let [x, y, width, height, angle] = values;
        Ok(([x - width / 2.0, y - height / 2.0, x + width / 2.0, y + height / 2.0], angle))
    }

    /// The x, y pairs of `<polygon>`.
    fn polygon(&self) -> Placed<Vec<f64>> {
        let [xs, ys] = &self.coordinates;
        if xs.len() != ys.len() {
            return Err((format!("the <polygon> has {} <x> and {} <y>", xs.len(), ys.len()), self.at));
        }
        xs.iter().zip(ys).flat_map(|(x, y)| [number(x, "x"), number(y, "y")]).collect()
    }

    /// The box before CVAT's rotation.
    fn edges(&self) -> Placed<[f64; 4]> {
        let [xs, ys] = &self.coordinates;
        match (self.box_count, &self.turned) {
            (1, _) => {
                let mut corners = [0.0; 4];
                for ((corner, field), tag) in corners.iter_mut().zip(&self.corners).zip(CORNERS) {
                    let absent = || (format!("the <bndbox> has no <{tag}>"), self.box_at);
                    *corner = number(field.as_ref().ok_or_else(absent)?, tag)?;
                }
                Ok(corners)
            }
            (0, Some(fields)) if xs.is_empty() => {
                let (unturned, angle) = self.turned_box(fields)?;
                turned(unturned, angle.to_degrees()).map_err(|cause| (cause, self.at))
            }
            (0, _) if !xs.is_empty() && xs.len() == ys.len() => Ok(extent(&self.polygon()?)),
            (count, _) => Err((format!("the object has {count} <bndbox> elements, not one"), self.at)),
        }
    }

    /// The polygon or the turned rectangle, if the object has one and it is wanted.
    fn ring(&self, edges: [f64; 4], builder: &mut Builder) -> Placed<Option<Vec<[f32; 2]>>> {
        let mut meets = |held| builder.meets(held, TargetSet::FROM_POLYGONS);
        let ring = match (&self.turned, self.rotation) {
            _ if !self.coordinates[0].is_empty() && meets(TargetSet::POLYGONS) => ring_of(&self.polygon()?),
            (Some(fields), _) if meets(TargetSet::CORNERS) => {
                let (unturned, angle) = self.turned_box(fields)?;
                checked_box(unturned).map(|_| of_turned_box(unturned, angle).into())
            }
            (_, Some(degrees)) if degrees != 0.0 && meets(TargetSet::CORNERS) => {
                Ok(of_turned_box(edges, degrees.to_radians()).into())
            }
            _ => return Ok(None),
        };
        ring.and_then(|ring| check_ring(&ring).map(|()| Some(ring))).map_err(|cause| (cause, self.at))
    }

    fn add_to(
        &self,
        builder: &mut Builder,
        classes: Option<&Classes>,
        mask: Option<([u32; 2], Vec<u32>)>,
    ) -> Placed<()> {
        let name = text::trim(&self.name.0);
        if name.is_empty() {
            return Err(("the object has no <name>".to_owned(), self.at));
        }
        let edges = self.edges()?;
        let checked = match self.rotation {
            Some(degrees) => turned(edges, degrees).and_then(checked_box),
            None => checked_box(edges),
        };
        let corners = checked.map_err(|cause| (cause, self.box_at.max(self.at)))?;
        let ring = self.ring(edges, builder)?;
        let (difficult, at) = &self.difficult;
        let not_a_flag = || (format!("<difficult> is {}, not 0 or 1", quoted(&**difficult)), *at);
        let crowd = text::flag(difficult).ok_or_else(not_a_flag)?;
        let label = builder.label(classes, name).map_err(|cause| (cause, self.name.1))?;
        builder.push_box(corners, label, crowd);
        if let Some(ring) = ring {
            builder.set_polygon([&*ring].into_iter());
        } else if let Some((size, runs)) = mask {
            builder.table.targets.set_runs(size, &runs);
        }
        Ok(())
    }
}

fn append<'a>(value: &mut Cow<'a, str>, more: Cow<'a, str>) {
    if value.is_empty() { *value = more } else { value.to_mut().push_str(&more) }
}

/// Where the reading of a file stands.
struct Reading<'a, 'b> {
    bytes: &'a [u8],
    path: &'a Path,
    classes: Option<&'b Classes>,
    map: Option<&'b InstanceMap>,
    /// How many objects have ended, good or bad.
    objects: usize,
    builder: &'b mut Builder,
    places: [Element; MAX_DEPTH + 1],
    depth: usize,
    header: Header<'a>,
    object: Object<'a>,
    field: ElementText<'a>,
    has_non_ascii_name: bool,
    lines: LineCounter<'a>,
}

impl<'a, 'b> Reading<'a, 'b> {
    fn new(
        xml: &'a str,
        path: &'a Path,
        classes: Option<&'b Classes>,
        map: Option<&'b InstanceMap>,
        builder: &'b mut Builder,
    ) -> Self {
        let (places, bytes) = ([Element::Outside; MAX_DEPTH + 1], xml.as_bytes());
        let (header, object, field) = Default::default();
        Self {
            bytes,
            path,
            classes,
            map,
            objects: 0,
            builder,
            places,
            depth: 0,
            header,
            object,
            field,
            has_non_ascii_name: false,
            lines: LineCounter::new(xml),
        }
    }

    #[cold]
    fn fault(&self, message: impl Into<String>, at: usize) -> Error {
        Error::malformed(message).at_line(text::line_at(self.bytes, at)).in_file(self.path)
    }

    #[inline]
    fn enter(&mut self, tag: &str, at: usize) -> Result<()> {
        let place = self.places[self.depth].enter(tag);
        match place {
            Element::Other if self.depth == 0 => {
                return Err(
                    self.fault(format!("not VOC: the root is {}, not \"annotation\"", quoted(tag)), at)
                );
            }
            Element::Object => self.object = Object { at, ..Object::default() },
            Element::Box => (self.object.box_count, self.object.box_at) = (self.object.box_count + 1, at),
            _ if place.holds_text() => self.field = (Cow::default(), at),
            _ => {}
        }
        self.depth += 1;
        self.places[self.depth] = place;
        Ok(())
    }

    #[inline]
    fn leave(&mut self) -> Result<()> {
        let mut take = || std::mem::take(&mut self.field);
        match self.places[self.depth] {
            Element::FileName => self.header.file_name = take().0,
            Element::Side(side) => self.header.size[usize::from(side)] = text::whole_number(&take().0),
            Element::Name => self.object.name = take(),
            Element::Difficult => self.object.difficult = take(),
            Element::Corner(corner) => self.object.corners[usize::from(corner)] = Some(take()),
            Element::TurnedValue(at) => {
                self.object.turned.get_or_insert_default()[usize::from(at)] = Some(take())
            }
            Element::Coordinate(axis) => self.object.coordinates[usize::from(axis)].push(take()),
            Element::Attribute(0) => self.object.is_at_rotation = text::trim(&take().0) == "rotation",
            Element::Attribute(_) if self.object.is_at_rotation => {
                self.object.rotation = text::number(&take().0).ok()
            }
            Element::Object => self.add_object()?,
            _ => {}
        }
        self.depth -= 1;
        Ok(())
    }

    fn add_object(&mut self) -> Result<()> {
        cancel::checkpoint()?;
        self.has_non_ascii_name |= !self.object.name.0.is_ascii();
        self.objects += 1;
        let mask = self.map.and_then(|map| Some((map.size, map.runs(self.objects)?)));
        if let Err((cause, at)) = self.object.add_to(self.builder, self.classes, mask) {
            self.builder.problems.push(Problem::error(self.path, Some(self.lines.at(at)), cause));
        }
        Ok(())
    }

    fn parse(&mut self, xml: &'a str) -> Result<()> {
        let mut nodes = Nodes::new(xml, self.path);
        while let Some(node) = nodes.next()? {
            match node {
                Node::Open(tag) => self.enter(tag.local_name().into_inner(), nodes.at)?,
                Node::Text(more) if self.wants_text() => append(&mut self.field.0, more),
                Node::Text(_) => {}
                Node::Close => self.leave()?,
            }
        }
        Ok(())
    }
}

impl<'a> Sink<'a> for Reading<'a, '_> {
    #[inline]
    fn open(&mut self, tag: &'a str, at: usize) -> Option<()> {
        self.enter(tag, at).ok()
    }

    #[inline]
    fn wants_text(&self) -> bool {
        self.places[self.depth].holds_text()
    }

    #[inline]
    fn text(&mut self, text: &'a str) {
        append(&mut self.field.0, text.into());
    }

    #[inline]
    fn close(&mut self) -> Option<()> {
        self.leave().ok()
    }
}

/// Adds the file's boxes to `builder`, each with its mask in `map`.
pub fn read<'a>(
    text: &'a Text<'_>,
    path: &'a Path,
    classes: Option<&Classes>,
    map: Option<&InstanceMap>,
    builder: &mut Builder,
) -> Result<Header<'a>> {
    let (xml, problems_before) = (&*text.content, builder.problems.len());
    let mut reading = Reading::new(xml, path, classes, map, builder);
    if !PLAIN_XML.is_on() || plain::feed(xml, &mut reading).is_none() {
        reading.builder.discard_image(problems_before);
        reading = Reading::new(xml, path, classes, map, reading.builder);
        reading.parse(xml)?;
    }
    // A folder's name in some local encoding is common, and harms nothing.
    reading.builder.problems.extend(text.encoding_warning(path).filter(|_| reading.has_non_ascii_name));
    Ok(reading.header)
}
