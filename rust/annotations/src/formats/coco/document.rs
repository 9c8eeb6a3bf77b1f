//! The three lists of a COCO file, read in one pass and in whatever order they come.

use std::path::Path;

use jiter::Peek;
use stoker_runtime::{Error, Result};
use stoker_source::strings::Strings;

use super::ids::{Ids, Keys};
use super::runs::{Guesses, Marks, Run};
use super::shapes::Shapes;
use crate::problem::quoted;
use crate::scan::Scan;
use crate::text::json::{RawValue, Spot, Stream, tree};
use crate::text::large_file::LargeFile;
use crate::{Problem, TargetSet, text};

pub struct Image {
    pub id: usize,
    pub line: u64,
    pub size: [Option<u32>; 2],
}

/// Where an annotation stands. Most files are one line, so its index is given too.
#[derive(Clone, Copy)]
pub struct Position {
    pub marks: Marks,
    index: u32,
}

impl Position {
    pub fn problem(self, path: &Path, cause: &str) -> Problem {
        Problem::error(path, Some(self.marks.line()), format!("annotations[{}]: {cause}", self.index))
    }
}

#[derive(Clone, Copy)]
pub struct Annotation {
    pub corners: [f32; 4],
    pub image_id: u32,
    pub category_id: u32,
    pub place: Position,
    pub area: f32,
}

/// Ids are the numbers that `image_ids` and `category_ids` give to what the file writes.
#[derive(Default)]
pub struct Document {
    pub images: Vec<Image>,
    pub file_names: Strings,
    pub image_ids: Ids,
    pub categories: Vec<(usize, String)>,
    pub category_ids: Ids,
    pub annotations: Vec<Annotation>,
    /// The shapes of each chunk of the annotations, with the index of its first one.
    pub shapes: Vec<(u32, Shapes)>,
    pub held: TargetSet,
    /// Each image's id and each category's as JSON, which tells `12` from `"12"`.
    pub written_image_ids: Strings,
    pub written_category_ids: hashbrown::HashMap<usize, String>,
    /// The categories that name their keypoints.
    pub keypoint_names: Vec<(usize, Vec<String>)>,
    pub problems: Vec<Problem>,
    guessed_from: Option<u64>,
}

fn not_coco(path: &Path, cause: &str) -> Error {
    Error::malformed(format!("not a COCO data set: {cause}")).in_file(path)
}

/// An id as UTF-8. What is neither a number nor a string becomes a string, so that every id can be parsed.
fn as_json(id: RawValue<'_>) -> std::borrow::Cow<'_, str> {
    match str::from_utf8(id.0) {
        Ok(written) if matches!(id.0, [b'0'..=b'9' | b'"', ..] | [b'-', b'0'..=b'9', ..]) => written.into(),
        _ => serde_json::Value::from(id.text()).to_string().into(),
    }
}

impl Document {
    pub fn read(scan: &Scan<'_>, path: &Path) -> Result<Self> {
        let source = LargeFile::open(path, scan.cancel)?;
        let mut stream = Stream::new(&source);
        if stream.peek()? == Peek::Array {
            return Err(not_coco(path, "it is a list, as of results, and not an object with \"images\""));
        }
        let (mut document, mut seen) = (Self::default(), Vec::new());
        let first = stream.key(true)?;
        let (at_annotations, mut guesses) = rayon::join(
            || document.read_lists(&mut stream, path, first, &mut seen),
            || Guesses::make(scan, &source),
        );
        let mut at_annotations = at_annotations?;
        while at_annotations {
            document.read_annotations(&source, &mut stream, &mut guesses)?;
            let next = stream.key(false)?;
            at_annotations = document.read_lists(&mut stream, path, next, &mut seen)?;
        }
        stream.finish()?;
        let has = |wanted: &[u8]| seen.iter().any(|key| key == wanted);
        if !has(b"images") {
            return Err(not_coco(path, "it has no \"images\""));
        }
        if !has(b"annotations") {
            let message = "there is no \"annotations\" list, so no image has boxes";
            document.problems.push(Problem::warning(path, None, message));
        }
        document.problems.extend(document.guessed_from.map(|line| text::guessed_encoding(path, line)));
        Ok(document)
    }

    /// The shapes that hold those of an annotation, and its row in them.
    pub fn shapes_of(&self, place: Position) -> (&Shapes, usize) {
        let (first, shapes) =
            &self.shapes[self.shapes.partition_point(|(first, _)| *first <= place.index) - 1];
        (shapes, (place.index - first) as usize)
    }

    /// Reads on from the key `next`, and tells whether it stopped at the annotations or at the end.
    fn read_lists(
        &mut self,
        stream: &mut Stream<'_>,
        path: &Path,
        mut next: Option<Vec<u8>>,
        seen: &mut Vec<Vec<u8>>,
    ) -> Result<bool> {
        while let Some(key) = next {
            if matches!(key.as_slice(), b"images" | b"annotations" | b"categories") {
                if seen.contains(&key) {
                    return Err(not_coco(path, &format!("it has the key {} twice", quoted(key))));
                }
                seen.push(key.clone());
            }
            match key.as_slice() {
                _ if stream.peek()? == Peek::Null => stream.skip()?,
                b"images" => self.read_images(stream, path)?,
                b"annotations" => return Ok(true),
                b"categories" => self.read_categories(stream, path)?,
                _ => stream.skip()?,
            }
            next = stream.key(false)?;
        }
        Ok(false)
    }

    fn name<'a>(&mut self, value: RawValue<'a>, line: u64) -> std::borrow::Cow<'a, str> {
        let (name, guessed) = value.decode();
        self.guessed_from = self.guessed_from.or(guessed.then_some(line));
        name
    }

    fn read_images(&mut self, stream: &mut Stream<'_>, path: &Path) -> Result<()> {
        let (mut index, mut keys) = (0, Keys::default());
        stream.items(|cursor, line| {
            let [id, file_name, filename, url, width, height] =
                cursor.fields(["id", "file_name", "filename", "coco_url", "width", "height"])?;
            // LVIS gives only the address, which ends in the folder and the name.
            if let Some(name) = file_name.or(filename).or(url) {
                let written = self.name(name, line);
                self.file_names.push(text::trim(&written).as_bytes());
                self.written_image_ids.push(as_json(id.unwrap_or(name)).as_bytes());
                let id = self.image_ids.number(keys.key(id.unwrap_or(name)), &keys) as usize;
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
            let [id, name, keypoints] = cursor.fields(["id", "name", "keypoints"])?;
            let name = name.filter(|name| !text::trim(&name.text()).is_empty());
            if let (Some(id), None) = (id, name) {
                let message = format!("the category {} has no name; its id stands for one", quoted(id.0));
                self.problems.push(Problem::warning(path, Some(line), message));
            }
            let Some((written_id, name)) = id.or(name).zip(name.or(id)) else {
                self.problems.push(Problem::error(path, Some(line), "a category has neither id nor name"));
                return Ok(());
            };
            let (id, name) = (
                self.category_ids.spellings.intern(&written_id.id()),
                text::trim(&self.name(name, line)).to_owned(),
            );
            let place = *places.entry(id).or_insert(self.categories.len());
            match self.categories.get(place) {
                None => {
                    self.categories.push((id, name));
                    self.written_category_ids.insert(id, as_json(written_id).into_owned());
                    let names = keypoints.and_then(tree::items).unwrap_or_default();
                    let names = Vec::from_iter(names.iter().map(|name| text::trim(&name.text()).to_owned()));
                    self.keypoint_names.extend((!names.is_empty()).then_some((id, names)));
                }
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

    /// Leaves `stream` behind the list.
    fn read_annotations<'a>(
        &mut self,
        source: &'a LargeFile<'a>,
        stream: &mut Stream<'a>,
        guesses: &mut Guesses,
    ) -> Result<()> {
        let (mut has_more, mut spot, mut index) = (stream.enter_array()?, stream.spot(), 0);
        while has_more {
            let Run { end, is_last, keys, items, faults, shapes, held, .. } = guesses.run_at(source, spot)?;
            let place = |marks: Marks, number: usize| Position {
                marks: Marks::new(spot.line + marks.line(), marks.is_crowd(), marks.is_ignored()),
                index: (index + number) as u32,
            };
            for (bad, (good, line, cause)) in faults.iter().enumerate() {
                self.problems
                    .push(place(Marks::new(*line, false, false), good + bad).problem(source.path, cause));
            }
            self.annotations.extend(items.iter().enumerate().map(|(good, item)| Annotation {
                corners: item.corners,
                image_id: self.image_ids.number(item.image, &keys),
                category_id: self.category_ids.number(item.category, &keys),
                place: place(item.marks, good + faults.partition_point(|fault| fault.0 <= good)),
                area: item.area,
            }));
            // Even empty ones lie among the items on the heap, and would keep that from being given back.
            if !guesses.wanted.is_empty() {
                self.shapes.push((index as u32, shapes));
            }
            self.held |= held;
            index += items.len() + faults.len();
            (has_more, spot) = (!is_last, Spot { offset: end.offset, line: spot.line + end.line });
        }
        *stream = Stream::within(source, spot, u64::MAX);
        Ok(())
    }
}
