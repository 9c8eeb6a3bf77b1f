//! Files to upright RGB pixels. The codec is told by the first bytes, never by the file's name.

mod class_map;
mod jpeg;
mod metadata;
mod orientation;
mod raster;

pub use class_map::{decode_class_map, lossy_class_map};
pub use jpeg::round_trip as jpeg_round_trip;

use std::io::{BufRead, BufReader, Cursor, Seek};
use std::path::Path;

use image::ImageFormat;
use stoker_runtime::cancel::Interrupt;
use stoker_runtime::limits::MAX_IMAGE_BYTES;
use stoker_runtime::{Error, ErrorKind, Pool, Result, catch_panic, files};

use crate::{Image, Matrix, Shape};

pub use orientation::Orientation;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Codec {
    Jpeg,
    Raster(ImageFormat),
}

/// What a file says of itself before its pixels.
#[derive(Debug, Clone, Copy)]
pub struct Header {
    codec: Codec,
    /// The size before the EXIF orientation is applied.
    pub stored: Shape,
    pub orientation: Orientation,
}

pub struct Decoded {
    pub image: Image,
    /// From coordinates in the full upright image to those in `image`, which may be reduced.
    pub from_upright: Matrix,
}

impl Header {
    /// Reads only as much of the file as it must.
    pub fn of_file(path: &Path) -> Result<Self> {
        files::retrying(|| Self::read(BufReader::with_capacity(2048, files::open(path)?.0)))
            .map_err(|error| error.in_file(path))
    }

    pub fn of_bytes(bytes: &[u8]) -> Result<Self> {
        Self::read(Cursor::new(bytes))
    }

    fn read(mut reader: impl BufRead + Seek) -> Result<Self> {
        let codec = recognise(reader.fill_buf()?)?;
        let (stored, orientation) = guarded(|| match codec {
            Codec::Jpeg => jpeg::header(reader),
            Codec::Raster(format) => raster::header(reader, format),
        })?;
        if stored.height == 0 || stored.width == 0 {
            return Err(Error::malformed(format!(
                "the image declares {} x {} pixels",
                stored.width, stored.height
            )));
        }
        stored.check_limit()?;
        Ok(Self { codec, stored, orientation })
    }

    pub fn upright(&self) -> Shape {
        self.orientation.apply_to_shape(self.stored)
    }

    /// Decodes the file that this header came from. A caller that will shrink the image says by how
    /// much in `shrink`, and may then get a JPEG at a half, a quarter or an eighth of its size.
    pub fn decode(&self, bytes: &[u8], shrink: f64) -> Result<Decoded> {
        self.decode_part(bytes, shrink, None)
    }

    /// As `decode`, but the result need hold no more than `part`, a box in the upright image.
    pub fn decode_part(&self, bytes: &[u8], shrink: f64, part: Option<[f64; 4]>) -> Result<Decoded> {
        let to_stored = self.orientation.matrix(self.stored).inverse().unwrap_or(Matrix::IDENTITY);
        let part = part.map(|edges| to_stored.bounds(edges).map(|edge| edge.round() as usize));
        let divisors = if self.codec == Codec::Jpeg { [8, 4, 2].as_slice() } else { &[] };
        let divisor = divisors.iter().copied().find(|&divisor| divisor as f64 <= shrink + 1e-9).unwrap_or(1);
        let (stored, [left, top]) = guarded(|| match self.codec {
            Codec::Jpeg => jpeg::decode(bytes, divisor, part),
            Codec::Raster(format) => Ok((raster::decode(bytes, format)?, [0; 2])),
        })?;
        // A reduced image's last row and column may cover less than `divisor` pixels, and the
        // orientation can move them to the front, so the map goes by way of the stored pixels.
        let reduce = Matrix::translation(-(left as f64), -(top as f64))
            .then(Matrix::scaling(1.0 / divisor as f64, 1.0 / divisor as f64));
        let from_upright = to_stored.then(reduce).then(self.orientation.matrix(stored.shape()));
        Ok(Decoded { image: self.orientation.apply(stored)?, from_upright })
    }
}

/// The upright image in `bytes`: whole, or reduced to no less than `at_least` (height, width).
pub fn decode(bytes: &[u8], at_least: Option<(usize, usize)>, interrupt: Interrupt<'_>) -> Result<Image> {
    /// A larger image goes to the pool, so that the caller is free to hear Ctrl-C.
    const INLINE_PIXELS: usize = 8 << 20;
    let header = Header::of_bytes(bytes)?;
    let Shape { height, width, .. } = header.upright();
    let shrink = at_least.map_or(1.0, |(h, w)| f64::min(height as f64 / h as f64, width as f64 / w as f64));
    let work = || Ok(header.decode(bytes, shrink)?.image);
    if height * width <= INLINE_PIXELS { work() } else { Pool::shared(1)?.run(interrupt, |_| work()) }
}

pub fn decode_file(path: &Path, at_least: Option<(usize, usize)>, interrupt: Interrupt<'_>) -> Result<Image> {
    let bytes = files::read(path, &MAX_IMAGE_BYTES)?;
    decode(&bytes, at_least, interrupt).map_err(|error| error.in_file(path))
}

fn recognise(start: &[u8]) -> Result<Codec> {
    const READABLE: &str = "JPEG, PNG, WebP or BMP";
    match image::guess_format(start) {
        Ok(ImageFormat::Jpeg) => Ok(Codec::Jpeg),
        Ok(format @ (ImageFormat::Png | ImageFormat::WebP | ImageFormat::Bmp)) => Ok(Codec::Raster(format)),
        Ok(other) => {
            let name = format!("{other:?}").to_uppercase();
            Err(Error::new(
                ErrorKind::Unsupported,
                format!("the image is a {name}; convert it to {READABLE}"),
            ))
        }
        Err(_) if start.is_empty() => Err(Error::malformed("the file is empty")),
        Err(_) => {
            let shown = start[..start.len().min(16)].escape_ascii();
            Err(Error::malformed(format!("not a {READABLE} image: it starts with \"{shown}\"")))
        }
    }
}

/// A decoder that panics has met a file that it cannot read: that costs one sample, not the run.
fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_panic(|| Ok(work())).unwrap_or_else(|_| Err(Error::malformed("the decoder cannot read this image")))
}
