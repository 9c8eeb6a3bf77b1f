//! Which pixels an image's boxes were drawn on: those that are stored, or those that EXIF has turned upright.
//!
//! A table keeps boxes as written, since a scan opens no image that it need not. They are turned when read.

use std::borrow::Cow;

use stoker_image::codec::Header;
use stoker_image::{Matrix, Shape};
use stoker_runtime::cancel::Interrupt;
use stoker_runtime::{ErrorKind, Pool, Progress, Result, files, overlap};

use crate::text::small_files::header_in;
use crate::{DetectionTable, Problem, Row};

/// Holds the header of most JPEG files, so that a pack need not be read whole for them.
const PACKED_START: u64 = 4 << 10;

fn size_of(shape: Shape) -> [u32; 2] {
    [shape.width as u32, shape.height as u32]
}

/// Whether EXIF moves the pixels, and yet leaves the width and the height as they are.
fn turns_in_place(header: &Header) -> bool {
    header.stored == header.upright() && header.orientation != Default::default()
}

/// The size to record for fractions, which are of the upright image. There is none where it would look ambiguous.
pub(crate) fn size_for_fractions(header: &Header) -> [Option<u32>; 2] {
    size_of(header.upright()).map(|side| (!turns_in_place(header)).then_some(side))
}

/// The map from boxes that were drawn on `drawn_size` to the upright image. They are on the stored pixels only if
/// that is the stored size, and not the upright one too.
pub fn to_upright(header: &Header, drawn_size: Option<[u32; 2]>) -> Matrix {
    let on_stored = header.stored != header.upright() && drawn_size == Some(size_of(header.stored));
    if on_stored { header.orientation.matrix(header.stored) } else { Matrix::IDENTITY }
}

/// The upright shape of the image in `content`, and `boxes` that were drawn on `drawn_size` in its upright pixels.
pub fn upright(content: &[u8], drawn_size: [u32; 2], boxes: &[[f64; 4]]) -> Result<(Shape, Vec<[f64; 4]>)> {
    let header = Header::of_bytes(content)?;
    let matrix = to_upright(&header, Some(drawn_size));
    Ok((header.upright(), boxes.iter().map(|&edges| matrix.bounds(edges)).collect()))
}

impl Row<'_> {
    pub fn to_upright(&self, header: &Header) -> Matrix {
        to_upright(header, self.drawn_size)
    }

    /// Names the image and both readings, if the stated size leaves two. The boxes then stay as written.
    pub fn ambiguity(&self, header: &Header) -> Option<Problem> {
        let stated = self.drawn_size.filter(|_| !self.boxes.is_empty())?;
        both_readings(header, stated).map(|message| Problem::warning(self.path, None, message))
    }

    /// Whether only the image's header can tell that the boxes are upright.
    fn may_be_turned(&self) -> bool {
        !self.boxes.is_empty() && self.drawn_size.is_some_and(|[width, height]| width != height)
    }
}

/// Says how boxes that were drawn on the stated size can lie on the image in two ways, if they can.
pub fn both_readings(header: &Header, stated @ [stated_width, stated_height]: [u32; 2]) -> Option<String> {
    let upright @ [width, height] = size_of(header.upright());
    if stated == upright || stated == size_of(header.stored) {
        return turns_in_place(header).then(|| {
            format!(
                "EXIF turns or mirrors this image, which is {width} x {height} before and after, so its boxes \
                 are either on the upright pixels, as they were taken to be, or on the stored ones; if the \
                 latter, remove the image's EXIF orientation"
            )
        });
    }
    let other = if stated == [height, width] {
        "the image has been turned since they were drawn, and they must be turned too".to_owned()
    } else {
        let [across, down] = [0, 1].map(|axis| f64::from(upright[axis]) / f64::from(stated[axis]));
        format!("they were drawn on an image of that size, and must be scaled by {across:.3} x {down:.3}")
    };
    Some(format!(
        "the image is {width} x {height}, but its annotations say {stated_width} x {stated_height}: either \
         that size is wrong and the boxes are in the image's own pixels, as they were taken to be, or {other}"
    ))
}

impl DetectionTable {
    /// The map from an image's labels to its upright pixels, and the shape of those, unless it moves nothing. The
    /// labels of an image that is absent or broken stay as written.
    pub fn turn(&self, index: usize) -> Result<Option<(Matrix, Shape)>> {
        let row = self.row(index);
        match row.may_be_turned().then(|| self.header(index)) {
            Some(Ok(header)) => {
                Ok(Some((row.to_upright(&header), header.upright()))
                    .filter(|turn| turn.0 != Matrix::IDENTITY))
            }
            // A passing fault must not change the boxes.
            Some(Err(error))
                if matches!(error.kind(), ErrorKind::Io | ErrorKind::Memory | ErrorKind::Interrupted) =>
            {
                Err(error)
            }
            _ => Ok(None),
        }
    }

    /// An image's boxes on its upright pixels.
    pub fn upright_boxes(&self, index: usize) -> Result<Cow<'_, [[f32; 4]]>> {
        let row = self.row(index);
        let Some((matrix, _)) = self.turn(index)? else { return Ok(row.boxes.into()) };
        let turn = |edges: &[f32; 4]| matrix.bounds(edges.map(f64::from)).map(|edge| edge as f32);
        Ok(row.boxes.iter().map(turn).collect())
    }

    /// The whole column of boxes on the upright pixels, or `None` if that is the column as it is.
    pub fn all_upright_boxes(
        &self,
        threads: usize,
        progress: &Progress,
        interrupt: Interrupt<'_>,
    ) -> Result<Option<Vec<[f32; 4]>>> {
        progress.expect(self.source.len() as u64);
        let rows = Pool::resident(threads)?.run(interrupt, |cancel| {
            let of_row = |index| {
                progress.advance(1);
                cancel.check().and_then(|()| self.upright_boxes(index))
            };
            overlap::map(self.source.len(), of_row)
        })?;
        Ok(rows.iter().any(|boxes| matches!(boxes, Cow::Owned(_))).then(|| rows.concat()))
    }

    fn header(&self, index: usize) -> Result<Header> {
        if let Some(file) = self.source.local_file(index) {
            return Header::of_file(&file);
        }
        match header_in(&files::retrying(|| self.source.read_start(index, PACKED_START))?) {
            Some(header) => Ok(header),
            None => Header::of_bytes(&files::retrying(|| self.source.read(index))?),
        }
    }
}
