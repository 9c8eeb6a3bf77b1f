//! Files to upright pixels. The codec is told by the first bytes, never by the file's name.

mod class_map;
mod gif;
mod jpeg;
mod metadata;
mod orientation;
mod raster;
mod samples;
mod tiff;
mod webp;

pub use class_map::{decode_class_map, lossy_class_map};
pub use jpeg::round_trip as jpeg_round_trip;

use std::io::{BufRead, BufReader, Cursor, Seek};
use std::path::Path;

use image::ImageFormat;
use stoker_runtime::cancel::Interrupt;
use stoker_runtime::limits::MAX_IMAGE_BYTES;
use stoker_runtime::{Error, ErrorKind, Pool, Result, budget, catch_panic, files};

use crate::{Dtype, Image, Matrix, Shape};

pub use orientation::Orientation;
pub use samples::converted;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Codec {
    Jpeg,
    Gif,
    Tiff,
    Raster(ImageFormat),
}

/// What a file says of itself before its pixels.
#[derive(Debug, Clone, Copy)]
pub struct Header {
    codec: Codec,
    /// The size before the EXIF orientation is applied, and the channels that decoding gives.
    pub stored: Shape,
    pub orientation: Orientation,
    /// Whether the file has 16 bits for each sample.
    pub is_deep: bool,
    /// What decoding gives.
    pub dtype: Dtype,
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
        let (stored, orientation, is_deep) = guarded(|| match codec {
            Codec::Jpeg => jpeg::header(reader).map(|(shape, orientation)| (shape, orientation, false)),
            Codec::Gif => gif::header(reader).map(|shape| (shape, Orientation::default(), false)),
            Codec::Tiff => tiff::header(reader),
            Codec::Raster(format) => raster::header(reader, format),
        })?;
        if stored.height == 0 || stored.width == 0 {
            return Err(Error::malformed(format!(
                "the image declares {} x {} pixels",
                stored.width, stored.height
            )));
        }
        stored.check_limit()?;
        Ok(Self { codec, stored, orientation, is_deep, dtype: Dtype::U8 })
    }

    /// Makes decoding give grey for one channel, and RGB for three.
    pub fn with_channels(self, channels: usize) -> Self {
        Self { stored: self.stored.with_channels(channels), ..self }
    }

    /// Makes decoding give `U16`, or `F32` on the scale from 0 to 255, in place of `U8`.
    pub fn with_dtype(self, dtype: Dtype) -> Self {
        Self { dtype, ..self }
    }

    /// About what a sample takes at its peak: its file, its pixels, and a copy of them that the decoder or a step makes.
    fn working_bytes(&self, bytes: &[u8], divisor: usize) -> u64 {
        let pixels = self.stored.height as u64 * self.stored.width as u64;
        let reduced = pixels / (divisor * divisor) as u64;
        let pixel_bytes = (self.stored.channels * self.dtype.size()).max(if self.is_deep { 6 } else { 3 });
        // A progressive JPEG keeps its coefficients whole, however far it is reduced.
        let coefficients = 4 * pixels;
        let keeps =
            coefficients > budget::UNCOUNTED && self.codec == Codec::Jpeg && jpeg::is_progressive(bytes);
        bytes.len() as u64 + 2 * reduced * pixel_bytes as u64 + if keeps { coefficients } else { 0 }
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
        budget::take(self.working_bytes(bytes, divisor))?;
        let (stored, [left, top]) = guarded(|| match self.codec {
            Codec::Jpeg => jpeg::decode(bytes, divisor, part),
            Codec::Gif => Ok((gif::decode(bytes)?, [0; 2])),
            Codec::Tiff => Ok((tiff::decode(bytes)?, [0; 2])),
            Codec::Raster(format) => Ok((raster::decode(bytes, format)?, [0; 2])),
        })?;
        let stored = samples::into_form(stored, self.stored.channels, self.dtype)?;
        // A reduced image's last row and column may cover less than `divisor` pixels, and the
        // orientation can move them to the front, so the map goes by way of the stored pixels.
        let reduce = Matrix::translation(-(left as f64), -(top as f64))
            .then(Matrix::scaling(1.0 / divisor as f64, 1.0 / divisor as f64));
        let from_upright = to_stored.then(reduce).then(self.orientation.matrix(stored.shape()));
        Ok(Decoded { image: self.orientation.apply(stored)?, from_upright })
    }
}

/// What a caller wants of a file.
#[derive(Debug, Clone, Copy)]
pub struct Wanted {
    /// The image may be reduced to no less than this height and width.
    pub at_least: Option<(usize, usize)>,
    pub channels: usize,
    pub dtype: Dtype,
}

impl Wanted {
    pub const RGB: Self = Self { at_least: None, channels: 3, dtype: Dtype::U8 };
}

/// The upright image in `bytes`.
pub fn decode(
    bytes: &[u8],
    Wanted { at_least, channels, dtype }: Wanted,
    interrupt: Interrupt<'_>,
) -> Result<Image> {
    /// A larger image goes to the pool, so that the caller is free to hear Ctrl-C.
    const INLINE_PIXELS: usize = 8 << 20;
    let header = Header::of_bytes(bytes)?.with_channels(channels).with_dtype(dtype);
    let Shape { height, width, .. } = header.upright();
    let shrink = at_least.map_or(1.0, |(h, w)| f64::min(height as f64 / h as f64, width as f64 / w as f64));
    let work = || Ok(header.decode(bytes, shrink)?.image);
    if height * width <= INLINE_PIXELS { work() } else { Pool::shared(1)?.run(interrupt, |_| work()) }
}

pub fn decode_file(path: &Path, wanted: Wanted, interrupt: Interrupt<'_>) -> Result<Image> {
    let bytes = files::read(path, &MAX_IMAGE_BYTES)?;
    decode(&bytes, wanted, interrupt).map_err(|error| error.in_file(path))
}

fn recognise(start: &[u8]) -> Result<Codec> {
    const READABLE: &str = "JPEG, PNG, WebP, BMP, TIFF or GIF";
    match image::guess_format(start) {
        Ok(ImageFormat::Jpeg) => Ok(Codec::Jpeg),
        Ok(ImageFormat::Gif) => Ok(Codec::Gif),
        _ if tiff::has_signature(start) => Ok(Codec::Tiff),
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
