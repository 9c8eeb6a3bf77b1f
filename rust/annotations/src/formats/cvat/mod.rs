//! CVAT for images: one XML file for all images of a job, a task or a project.

mod shapes;

use std::path::Path;

use quick_xml::events::BytesStart;
use stoker_runtime::Result;

use super::listing::{ListFormat, Listing, Parse, Shape};
use crate::formats::builder::Builder;
use crate::formats::drawings::{self, Drawing};
use crate::formats::evidence;
use crate::problem::{Checked, quoted};
use crate::scan::Scan;
use crate::text::lines::LineCounter;
use crate::text::xml::{self, Node, Nodes};
use crate::{TargetSet, text};

static FORMAT: ListFormat = ListFormat {
    extensions: &["xml"],
    claims: |name, head| resembles(head) || (name == "annotations.xml" && !evidence::resembles_voc(head)),
    parse: Parse::Subsets(parse),
    in_fractions: false,
    ignored_class: None,
};

pub fn resembles(head: &str) -> bool {
    head.to_ascii_lowercase().contains("<annotations") && !evidence::resembles_voc(head)
}

pub fn evidence(scan: &Scan<'_>) -> Result<usize> {
    if scan.is_folder || scan.is_file_of(FORMAT.extensions) { FORMAT.evidence(scan) } else { Ok(0) }
}

pub fn read(scan: &Scan<'_>) -> Result<Builder> {
    FORMAT.read(scan)
}

/// Only an element's place gives it meaning: tasks, labels and their attributes all have a `<name>`.
#[derive(Clone, Copy)]
enum Element {
    Root,
    Meta,
    Label,
    LabelName,
    LabelParent,
    /// An image, with its number in the latest listing.
    Image(usize),
    /// A skeleton, which is the last of the drawings.
    Skeleton,
    Other,
}

struct Document<'a> {
    file: &'a Path,
    /// The runs of images that share a subset, of which `latest` is the last.
    earlier: Vec<Listing>,
    latest: Listing,
    wanted: TargetSet,
    /// The shapes of the image under way.
    drawings: Vec<Drawing>,
}

impl Document<'_> {
    fn add_image(&mut self, tag: &BytesStart<'_>, line: u64) -> Checked<usize> {
        let [name, subset, width, height] = xml::attributes(tag, ["name", "subset", "width", "height"])?;
        let [name, subset] =
            [&name, &subset].map(|value| value.as_deref().map(text::trim).filter(|v| !v.is_empty()));
        let name = name.ok_or_else(|| format!("the image {} has no name", quoted(&**tag)))?;
        if self.latest.subset.as_deref() != subset {
            if !self.latest.images.is_empty() {
                self.earlier.push(std::mem::replace(&mut self.latest, Listing::new(self.file)));
            }
            self.latest.subset = subset.map(String::from);
        }
        Ok(self.latest.add_image(name, line, [width, height].map(|side| text::whole_number(&side?))))
    }

    /// Tells whether the shape is a skeleton that was taken, whose points follow.
    fn add_shape(&mut self, image: usize, tag: &BytesStart<'_>, line: u64) -> bool {
        let size = self.latest.images[image].size;
        match shapes::read(tag, size, self.wanted, &mut self.latest.held) {
            Ok(drawing) => self.drawings.push(Drawing { place: line, ..drawing }),
            Err(cause) => {
                self.latest.refuse(line, cause);
                return false;
            }
        }
        tag.local_name().into_inner().eq_ignore_ascii_case("skeleton")
    }

    /// A bad point costs its skeleton. Tells whether that is still there.
    fn add_joint(&mut self, tag: &BytesStart<'_>, line: u64) -> bool {
        let Some(skeleton) = self.drawings.last_mut() else { return false };
        let added = shapes::add_joint(tag, skeleton);
        added.map_err(|cause| (self.drawings.pop(), self.latest.refuse(line, cause))).is_ok()
    }

    fn end_image(&mut self, image: usize) {
        let (drawings, listing) = (std::mem::take(&mut self.drawings), &mut self.latest);
        for (corners, drawing) in
            drawings::instances(drawings, self.wanted, |line, cause| listing.refuse(line, cause))
        {
            let shape = Shape { class: drawing.class, corners, crowd: false };
            listing.add_instance(image, drawing.place, shape, drawing.details);
        }
    }
}

fn parse(scan: &Scan<'_>, file: &Path) -> Result<Vec<Listing>> {
    let mut bytes = Vec::new();
    let text = text::read(file, &mut bytes)?;
    let (mut nodes, mut lines) = (Nodes::new(&text.content, file), LineCounter::new(&text.content));
    let mut document = Document {
        file,
        earlier: Vec::new(),
        latest: Listing::new(file),
        wanted: scan.options.targets,
        drawings: Vec::new(),
    };
    let (mut places, mut declared, mut joints) = (Vec::new(), Vec::new(), Vec::new());
    let (mut label, mut parent) = (String::new(), String::new());
    while let Some(node) = nodes.next()? {
        scan.cancel.check()?;
        match (node, places.last().copied()) {
            (Node::Open(tag), outer) => {
                let name = tag.local_name().into_inner();
                let is = |wanted: &str| name.eq_ignore_ascii_case(wanted);
                let place = match outer {
                    None if is("annotations") => Element::Root,
                    None => {
                        return Err(nodes
                            .fault(format!("not CVAT: the root is {}, not \"annotations\"", quoted(name))));
                    }
                    Some(Element::Root) if is("track") => {
                        return Err(
                            nodes.fault("tracks of a video are not read; export it as \"CVAT for images\"")
                        );
                    }
                    Some(Element::Root) if is("image") => {
                        let line = lines.at(nodes.at);
                        document.add_image(&tag, line).map(Element::Image).unwrap_or_else(|cause| {
                            document.latest.refuse(line, cause);
                            Element::Other
                        })
                    }
                    Some(Element::Root) if is("meta") => Element::Meta,
                    Some(Element::Meta) if is("label") => Element::Label,
                    Some(Element::Meta) => Element::Meta,
                    Some(Element::Label) if is("name") => Element::LabelName,
                    Some(Element::Label) if is("parent") => Element::LabelParent,
                    // A tag describes the image as a whole.
                    Some(Element::Image(image)) if !is("tag") => {
                        let is_skeleton = document.add_shape(image, &tag, lines.at(nodes.at));
                        if is_skeleton { Element::Skeleton } else { Element::Other }
                    }
                    Some(Element::Skeleton) if is("points") => {
                        if !document.add_joint(&tag, lines.at(nodes.at)) {
                            places.pop();
                            places.push(Element::Other);
                        }
                        Element::Other
                    }
                    _ => Element::Other,
                };
                places.push(place);
            }
            (Node::Text(more), Some(Element::LabelName)) => label.push_str(&more),
            (Node::Text(more), Some(Element::LabelParent)) => parent.push_str(&more),
            (Node::Text(_), _) => {}
            (Node::Close, _) => match places.pop() {
                Some(Element::Image(image)) => document.end_image(image),
                Some(Element::Label) => {
                    // A label with a parent is a joint of a skeleton.
                    let names = if text::trim(&parent).is_empty() { &mut declared } else { &mut joints };
                    names.extend(Some(text::trim(&label).to_owned()).filter(|name| !name.is_empty()));
                    label.clear();
                    parent.clear();
                }
                _ => {}
            },
        }
    }
    scan.report(text.encoding_warning(file));
    document.latest.declared = declared;
    document.earlier.push(document.latest);
    document.earlier.iter_mut().for_each(|listing| listing.keypoint_names.clone_from(&joints));
    Ok(document.earlier)
}
