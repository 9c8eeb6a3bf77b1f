//! A COCO file held as text, with the places of each image's records. It serves callers that want the
//! records whole, polygons and all, without an object for each.

use std::ops::Range;
use std::path::Path;

use jiter::Peek;
use stoker_runtime::{Cancel, Error, Result};

use super::ids::{Ids, Keys};
use crate::text;
use crate::text::json::{Cursor, Parsed, Stream};
use crate::text::large_file::LargeFile;

#[derive(Default)]
pub struct CocoIndex {
    text: Vec<u8>,
    categories: Vec<Range<usize>>,
    /// Each image's record and the number of its id.
    images: Vec<(Range<usize>, u32)>,
    /// These are sorted by the number of their image's id, and then in the file's order.
    annotations: Vec<(u32, Range<usize>)>,
    /// Width and height; 0 where the file gives none.
    pub sizes: Vec<[u32; 2]>,
}

impl CocoIndex {
    pub fn read(path: &Path, cancel: &Cancel) -> Result<Self> {
        let source = LargeFile::open(path, cancel)?.into_memory()?;
        let mut stream = Stream::new(&source);
        let (mut index, mut ids, mut keys, mut has_images) =
            (Self::default(), Ids::default(), Keys::default(), false);
        let mut next = if stream.peek()? == Peek::Object { stream.key(true)? } else { None };
        while let Some(list) = next {
            has_images |= list == b"images";
            let mut record = |cursor: &mut Cursor<'_>, _| -> Parsed<()> {
                let start = cursor.offset();
                let [id, image_id, width, height] = cursor.fields(["id", "image_id", "width", "height"])?;
                let span = start..cursor.offset();
                let mut number = |id: Option<_>| id.map_or(u32::MAX, |id| ids.number(keys.key(id), &keys));
                match list.as_slice() {
                    b"categories" => index.categories.push(span),
                    b"annotations" => index.annotations.push((number(image_id), span)),
                    _ => {
                        index.images.push((span, number(id)));
                        index.sizes.push(
                            [width, height].map(|side| {
                                side.and_then(|side| text::whole_number(&side.text())).unwrap_or(0)
                            }),
                        );
                    }
                }
                Ok(())
            };
            match list.as_slice() {
                b"images" | b"annotations" | b"categories" if stream.peek()? != Peek::Null => {
                    stream.items(&mut record)?
                }
                _ => stream.skip()?,
            }
            next = stream.key(false)?;
        }
        if !has_images {
            return Err(Error::malformed("not a COCO data set: it has no \"images\"").in_file(path));
        }
        stream.finish()?;
        index.annotations.sort_unstable_by_key(|(image, span)| (*image, span.start));
        index.text = source.into_bytes()?;
        Ok(index)
    }

    fn list<'a>(&self, spans: impl Iterator<Item = &'a Range<usize>>) -> String {
        let records: Vec<_> = spans.map(|span| text::decode_value(&self.text[span.clone()]).0).collect();
        format!("[{}]", records.join(","))
    }

    pub fn fingerprint(&self) -> u64 {
        twox_hash::XxHash3_64::oneshot(&self.text)
    }

    /// Gives the records of the categories as a JSON list.
    pub fn categories(&self) -> String {
        self.list(self.categories.iter())
    }

    /// The record of the `position`th image, as JSON.
    pub fn image(&self, position: usize) -> Option<String> {
        Some(text::decode_value(&self.text[self.images.get(position)?.0.clone()]).0.into_owned())
    }

    /// The records of that image's annotations, as a JSON list.
    pub fn annotations(&self, position: usize) -> Option<String> {
        Some(self.list(self.spans_of(self.images.get(position)?.1)))
    }

    fn spans_of(&self, image: u32) -> impl Iterator<Item = &Range<usize>> {
        let from = &self.annotations[self.annotations.partition_point(|(other, _)| *other < image)..];
        from.iter().take_while(move |(other, _)| *other == image && image != u32::MAX).map(|(_, span)| span)
    }

    /// For each image, whether it has an annotation of one of these category ids.
    pub fn has_any_of(&self, category_ids: &[String]) -> Vec<bool> {
        let is_wanted =
            |span: &Range<usize>| match Cursor::new(&self.text[span.clone()]).fields(["category_id"]) {
                Ok([Some(id)]) => category_ids.iter().any(|wanted| wanted.as_bytes() == &*id.id()),
                _ => false,
            };
        self.images.iter().map(|(_, image)| self.spans_of(*image).any(is_wanted)).collect()
    }
}
