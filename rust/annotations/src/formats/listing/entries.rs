//! What a file says of its images, before they are looked for.

use std::path::{Path, PathBuf};

use stoker_runtime::Result;
use stoker_source::strings::{Interner, Strings};

use crate::formats::builder::checked_box;
use crate::formats::drawings::Details;
use crate::problem::Checked;
use crate::scan::Scan;
use crate::text::json::tree::Object;
use crate::text::{self, lines};
use crate::{Problem, TargetSet};

const NO_BOX: u32 = u32::MAX;

#[derive(PartialEq)]
pub struct Shape<S> {
    pub class: S,
    pub corners: [f64; 4],
    pub crowd: bool,
}

/// An image's boxes are chained, so that they may come in any order and need no sorting.
struct Link {
    corners: [f32; 4],
    class: u32,
    line: u32,
    next: u32,
    crowd: bool,
}

pub struct Image {
    pub line: u64,
    pub size: [Option<u32>; 2],
    /// Set if its entry proved unusable.
    pub is_void: bool,
    first: u32,
    last: u32,
}

#[derive(Default)]
pub struct Listing {
    pub file: PathBuf,
    /// The split, if the file's contents name it.
    pub subset: Option<String>,
    /// The file's own list of classes, if it has one.
    pub declared: Vec<String>,
    pub problems: Vec<Problem>,
    pub images: Vec<Image>,
    /// The path of each image, as the file has it.
    pub written: Strings,
    /// The targets that the file holds, read or not, and the names that it declares for keypoints.
    pub held: TargetSet,
    pub keypoint_names: Vec<String>,
    links: Vec<Link>,
    /// The targets of each link, up to the last that has any.
    details: Vec<Details>,
    classes: Interner,
}

impl Listing {
    pub fn new(file: &Path) -> Self {
        Self { file: file.to_owned(), ..Self::default() }
    }

    /// Fills a listing from each line that is not blank.
    pub fn from_lines(
        scan: &Scan<'_>,
        file: &Path,
        mut take: impl FnMut(&mut Self, u64, &str) -> Result<()>,
    ) -> Result<Self> {
        let mut listing = Self::new(file);
        let guessed_from =
            lines::each(file, scan.cancel, scan.progress, |line, row| take(&mut listing, line, row))?;
        listing.problems.extend(guessed_from.map(|line| text::guessed_encoding(file, line)));
        Ok(listing)
    }

    /// Fills a listing from a file with one JSON object per line and image. An error costs that line.
    pub fn from_json_lines(
        scan: &Scan<'_>,
        file: &Path,
        take: impl Fn(&mut Self, u64, &Object<'_>) -> Checked<()>,
    ) -> Result<Self> {
        Self::from_lines(scan, file, |listing, line, row| {
            let object = Object::parse(row).map_err(|error| error.message().to_owned());
            if let Err(cause) = object.and_then(|object| take(listing, line, &object)) {
                listing.refuse(line, cause);
            }
            Ok(())
        })
    }

    pub fn refuse(&mut self, line: u64, cause: impl Into<String>) {
        self.problems.push(Problem::error(&self.file, Some(line), cause));
    }

    pub fn warn(&mut self, line: u64, cause: impl Into<String>) {
        self.problems.push(Problem::warning(&self.file, Some(line), cause));
    }

    /// Gives the image's number.
    pub fn add_image(&mut self, written: &str, line: u64, size: [Option<u32>; 2]) -> usize {
        self.written.push(written.as_bytes());
        self.images.push(Image { line, size, is_void: false, first: NO_BOX, last: NO_BOX });
        self.images.len() - 1
    }

    /// Adds the shape to the image, or reports why there is none.
    pub fn add_shape(&mut self, image: usize, line: u64, shape: Checked<Shape<impl AsRef<str>>>) {
        let link = shape.and_then(|shape| {
            let corners = checked_box(shape.corners)?;
            let class = self.classes.intern(shape.class.as_ref().as_bytes()) as u32;
            let line = line.try_into().unwrap_or(u32::MAX);
            Ok(Link { corners, class, line, next: NO_BOX, crowd: shape.crowd })
        });
        match link {
            Ok(_) if self.links.len() == NO_BOX as usize => self.refuse(line, "the file has too many boxes"),
            Ok(link) => {
                let (number, image) = (self.links.len() as u32, &mut self.images[image]);
                *self.links.get_mut(image.last as usize).map_or(&mut image.first, |last| &mut last.next) =
                    number;
                image.last = number;
                self.links.push(link);
            }
            Err(cause) => self.refuse(line, cause),
        }
    }

    /// Adds a shape with its targets, or reports why there is none.
    pub fn add_instance(&mut self, image: usize, line: u64, shape: Shape<String>, details: Details) {
        let number = self.links.len();
        self.add_shape(image, line, Ok(shape));
        if self.links.len() > number && !details.is_empty() {
            self.details.resize_with(number, Details::default);
            self.details.push(details);
        }
    }

    /// The result is in the file's order, and has the line of each.
    pub fn shapes_of(&self, image: usize) -> impl Iterator<Item = (u64, Shape<&str>, Option<&Details>)> {
        let link = |number: u32| Some((number as usize, self.links.get(number as usize)?));
        std::iter::successors(link(self.images[image].first), move |(_, last)| link(last.next)).map(
            |(number, link)| {
                let class = str::from_utf8(self.classes.get(link.class as usize)).unwrap_or_default();
                let shape = Shape { class, corners: link.corners.map(f64::from), crowd: link.crowd };
                (link.line.into(), shape, self.details.get(number))
            },
        )
    }
}
