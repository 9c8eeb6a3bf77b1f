//! The three lists of a COCO file, read in one pass and in whatever order they come.

use std::path::Path;

use jiter::Peek;
use stoker_runtime::{Cancel, Error, Result};

use crate::builder::{Checked, checked_box, extent};
use crate::json::{Stream, Value};
use crate::problem::quoted;
use crate::strings::{Interner, Strings};
use crate::{Problem, text};

pub struct Image {
    pub id: usize,
    pub line: u64,
    pub size: [Option<u32>; 2],
}

/// Where an annotation stands. Most files are one line, so its index is given too.
#[derive(Clone, Copy)]
pub struct Place {
    line: u32,
    index: u32,
}

impl Place {
    pub fn problem(self, path: &Path, cause: &str) -> Problem {
        Problem::error(path, Some(self.line.into()), format!("annotations[{}]: {cause}", self.index))
    }
}

pub struct Annotation {
    pub corners: [f32; 4],
    pub image_id: u32,
    pub category_id: u32,
    pub place: Place,
    pub crowd: bool,
}

/// Ids are the numbers that `image_ids` and `category_ids` give to what the file writes.
#[derive(Default)]
pub struct Document {
    pub images: Vec<Image>,
    pub file_names: Strings,
    pub image_ids: Interner,
    pub categories: Vec<(usize, String)>,
    pub category_ids: Interner,
    pub annotations: Vec<Annotation>,
    pub problems: Vec<Problem>,
    guessed_from: Option<u64>,
}

impl Document {
    pub fn read(path: &Path, cancel: &Cancel) -> Result<Self> {
        let not_coco = |cause: &str| Error::malformed(format!("not a COCO data set: {cause}")).in_file(path);
        let mut stream = Stream::open(path, cancel)?;
        if stream.peek()? == Peek::Array {
            return Err(not_coco("it is a list, as of results, and not an object with \"images\""));
        }
        let (mut document, mut seen) = (Self::default(), Vec::new());
        let mut next = stream.key(true)?;
        while let Some(key) = next {
            match key.as_slice() {
                _ if stream.peek()? == Peek::Null => stream.skip()?,
                b"images" => document.read_images(&mut stream, path)?,
                b"annotations" => document.read_annotations(&mut stream, path)?,
                b"categories" => document.read_categories(&mut stream, path)?,
                _ => stream.skip()?,
            }
            if matches!(key.as_slice(), b"images" | b"annotations" | b"categories") {
                if seen.contains(&key) {
                    return Err(not_coco(&format!("it has the key {} twice", quoted(key))));
                }
                seen.push(key);
            }
            next = stream.key(false)?;
        }
        stream.finish()?;
        let has = |wanted: &[u8]| seen.iter().any(|key| key == wanted);
        if !has(b"images") {
            return Err(not_coco("it has no \"images\""));
        }
        if !has(b"annotations") {
            let message = "there is no \"annotations\" list, so no image has boxes";
            document.problems.push(Problem::warning(path, None, message));
        }
        document.problems.extend(document.guessed_from.map(|line| text::guessed_encoding(path, line)));
        Ok(document)
    }

    fn name<'a>(&mut self, value: Value<'a>, line: u64) -> std::borrow::Cow<'a, str> {
        let (name, guessed) = value.decode();
        self.guessed_from = self.guessed_from.or(guessed.then_some(line));
        name
    }

    fn read_images(&mut self, stream: &mut Stream<'_>, path: &Path) -> Result<()> {
        let mut index = 0;
        stream.items(|cursor, line| {
            let [id, file_name, filename, url, width, height] =
                cursor.fields(["id", "file_name", "filename", "coco_url", "width", "height"])?;
            // LVIS gives only the address, which ends in the folder and the name.
            if let Some(name) = file_name.or(filename).or(url) {
                let written = self.name(name, line);
                self.file_names.push(text::trim(&written).as_bytes());
                let id = self.image_ids.intern(&id.unwrap_or(name).id());
                let size = [width, height].map(|side| text::whole_number(&side?.text()));
                self.images.push(Image { id, line, size });
            } else {
                self.problems.push(Problem::error(
                    path,
                    Some(line),
                    format!("images[{index}] has no file_name"),
                ));
            }
            index += 1;
            Ok(())
        })
    }

    fn read_categories(&mut self, stream: &mut Stream<'_>, path: &Path) -> Result<()> {
        let mut places = hashbrown::HashMap::new();
        stream.items(|cursor, line| {
            let [id, name] = cursor.fields(["id", "name"])?;
            let name = name.filter(|name| !text::trim(&name.text()).is_empty());
            if let (Some(id), None) = (id, name) {
                let message = format!("the category {} has no name; its id stands for one", quoted(id.0));
                self.problems.push(Problem::warning(path, Some(line), message));
            }
            let Some((written_id, name)) = id.or(name).zip(name.or(id)) else {
                self.problems.push(Problem::error(path, Some(line), "a category has neither id nor name"));
                return Ok(());
            };
            let (id, name) =
                (self.category_ids.intern(&written_id.id()), text::trim(&self.name(name, line)).to_owned());
            let place = *places.entry(id).or_insert(self.categories.len());
            match self.categories.get(place) {
                None => self.categories.push((id, name)),
                Some((_, first)) if *first != name => {
                    let [id, first, name] = [written_id.0, first.as_bytes(), name.as_bytes()].map(quoted);
                    let message =
                        format!("the category id {id} is both {first} and {name}; the first was taken");
                    self.problems.push(Problem::warning(path, Some(line), message));
                }
                Some(_) => {}
            }
            Ok(())
        })
    }

    fn read_annotations(&mut self, stream: &mut Stream<'_>, path: &Path) -> Result<()> {
        let (mut index, mut numbers) = (0, Vec::new());
        stream.items(|cursor, line| {
            let [image_id, category_id, bbox, polygons, crowd] =
                cursor.fields(["image_id", "category_id", "bbox", "segmentation", "iscrowd"])?;
            let place = Place { line: line.try_into().unwrap_or(u32::MAX), index };
            let mut annotation = || -> Checked<Annotation> {
                let flag = |value: Value<'_>| {
                    text::flag(&value.text())
                        .ok_or_else(|| format!("iscrowd is {}, not 0 or 1", quoted(value.0)))
                };
                Ok(Annotation {
                    image_id: self.image_ids.intern(&image_id.ok_or("it has no image_id")?.id()) as u32,
                    corners: corners(bbox, polygons, &mut numbers)?,
                    crowd: crowd.map_or(Ok(false), flag)?,
                    category_id: self.category_ids.intern(&category_id.ok_or("it has no category_id")?.id())
                        as u32,
                    place,
                })
            };
            match annotation() {
                Ok(annotation) => self.annotations.push(annotation),
                Err(cause) => self.problems.push(place.problem(path, &cause)),
            }
            index += 1;
            Ok(())
        })
    }
}

fn corners(
    bbox: Option<Value<'_>>,
    polygons: Option<Value<'_>>,
    numbers: &mut Vec<f64>,
) -> Checked<[f32; 4]> {
    numbers.clear();
    if let Some(bbox) = bbox {
        bbox.numbers(numbers).map_err(|cause| format!("the bbox {cause}"))?;
        match numbers[..] {
            [x, y, width, height] => {
                let checked = checked_box([x, y, x + width, y + height]);
                return checked.map_err(|cause| format!("bbox {numbers:?}: {cause}"));
            }
            [] => {}
            _ => return Err(format!("the bbox {} has {} numbers, not 4", quoted(bbox.0), numbers.len())),
        }
    }
    match polygons.map(|polygons| polygons.numbers(numbers)) {
        Some(Ok(())) if !numbers.is_empty() && numbers.len().is_multiple_of(2) => {
            checked_box(extent(numbers))
        }
        _ => Err("it has neither a bbox nor a polygon of x, y pairs".to_owned()),
    }
}
