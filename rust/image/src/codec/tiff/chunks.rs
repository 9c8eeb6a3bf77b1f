//! Putting a page's samples together from its strips or tiles.

use std::io::{self, Cursor, Read, Seek, SeekFrom};

use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Buffer, Error, Result};
use tiff::decoder::{ChunkType, Decoder, Limits};
use tiff::tags::Tag;

use super::{JPEG, Model, Page, broken, numbers};
use crate::codec::{jpeg, samples};
use crate::{Dtype, Image, Shape};

/// Samples of under 8 bits get a byte each, and keep their values.
pub fn samples(bytes: &[u8], page: &Page) -> Result<Image> {
    let mut limits = Limits::default();
    limits.intermediate_buffer_size = usize::MAX;
    let mut decoder = Decoder::new(AsGrey::new(bytes)?).map_err(broken)?.with_limits(limits);
    let Shape { height, width, channels } = page.shape;
    let (across, down) = decoder.chunk_dimensions();
    let (is_tiled, across, down) =
        (decoder.get_chunk_type() == ChunkType::Tile, across as usize, down as usize);
    let whole = Shape::rgb(if is_tiled { down } else { down.min(height) }, across);
    whole.check_limit().map_err(|error| error.about("a tile of the TIFF"))?;
    let [offsets, lengths] = match is_tiled {
        true => [Tag::TileOffsets, Tag::TileByteCounts],
        false => [Tag::StripOffsets, Tag::StripByteCounts],
    }
    .map(|tag| decoder.get_tag_u64_vec(tag).map_err(broken));
    let stored = |(offset, length): (u64, u64)| {
        // A length of 0 would have the crate read uncompressed pixels from whatever lies there.
        let chunk = bytes.get(offset as usize..).and_then(|rest| rest.get(..length as usize));
        chunk
            .filter(|chunk| !chunk.is_empty())
            .ok_or_else(|| Error::malformed("the TIFF's data ends before its image does"))
    };
    let chunks = offsets?.into_iter().zip(lengths?).map(stored).collect::<Result<Vec<_>>>()?;
    let tables =
        decoder.find_tag(Tag::JPEGTables).and_then(|tag| tag.map(|tables| tables.into_u8_vec()).transpose());
    let tables = tables.map_err(broken)?.unwrap_or_default();
    decoder.inner().reverses_bits = numbers(&mut decoder, Tag::FillOrder)? == [2];

    let mut image = Image::typed(page.shape, page.dtype())?;
    let (size, per_pixel) = (page.dtype().size(), if page.is_planar { 1 } else { channels });
    let (columns, rows) = (width.div_ceil(across), height.div_ceil(down));
    for (number, chunk) in chunks.into_iter().enumerate() {
        checkpoint()?;
        let (plane, left, top) =
            (number / (columns * rows), number % columns * across, number / columns % rows * down);
        let shown =
            Shape { height: down.min(height - top), width: across.min(width - left), channels: per_pixel };
        let (data, stride) = if page.compression == JPEG {
            let pixels = of_jpeg(&tables, chunk, page.model, shown, whole)?;
            let stride = pixels.shape().row_len();
            (pixels.into_buffer(), stride)
        } else {
            let stride = (shown.row_len() * page.bits).div_ceil(8);
            if page.compression == 1 && chunk.len() < stride * shown.height {
                return Err(Error::malformed("the TIFF's data ends before its image does"));
            }
            let mut data = Buffer::new(stride * decoder.chunk_data_dimensions(number as u32).1 as usize)?;
            decoder.read_chunk_bytes(number as u32, &mut data).map_err(broken)?;
            (data, stride)
        };
        for (row, line) in image.rows_mut().skip(top).zip(data.chunks_exact(stride).take(shown.height)) {
            let row = &mut row[(left * channels + plane) * size..];
            if page.bits >= 8 && per_pixel == channels {
                row[..shown.row_len() * size].copy_from_slice(&line[..shown.row_len() * size]);
                continue;
            }
            for (place, sample) in
                row.chunks_mut(channels / per_pixel * size).take(shown.row_len()).enumerate()
            {
                match page.bits {
                    bits @ ..8 => {
                        sample[0] =
                            line[place * bits / 8] >> (8 - bits - place * bits % 8) & ((1 << bits) - 1)
                    }
                    _ => sample[..size].copy_from_slice(&line[place * size..][..size]),
                }
            }
        }
    }
    Ok(image)
}

/// A chunk is a JPEG without the `tables` that all share. Its size lies between `shown` and `whole`.
fn of_jpeg(tables: &[u8], chunk: &[u8], model: Model, shown: Shape, whole: Shape) -> Result<Image> {
    // Adobe's marker tells the decoder what the TIFF's tags say: whether the components are YCbCr.
    let start = b"\xFF\xD8\xFF\xEE\0\x0EAdobe\0\x64\0\0\0\0";
    let tables = tables.get(2..tables.len().saturating_sub(2)).unwrap_or_default();
    let file =
        [start, &[u8::from(model == Model::YCbCr)][..], tables, chunk.get(2..).unwrap_or_default()].concat();
    let Shape { height, width, .. } = jpeg::header(Cursor::new(&file[..]))?.0;
    let fits = |side: usize, least: usize, most: usize| (least..=most.next_multiple_of(16)).contains(&side);
    if !fits(height, shown.height, whole.height) || !fits(width, shown.width, whole.width) {
        return Err(Error::malformed(format!(
            "the TIFF holds a JPEG of {width} x {height} pixels in the place of {} x {}",
            shown.width, shown.height
        )));
    }
    samples::into_form(jpeg::decode(&file, 1, None)?.0, shown.channels, Dtype::U8)
}

/// The file as the crate is to see it: a grey image, whose samples it hands over whole and as they are.
struct AsGrey<'a> {
    file: Cursor<&'a [u8]>,
    /// Where the type, the count and the value of the photometric interpretation lie, and what is read in their place.
    patch: (usize, Vec<u8>),
    /// The crate knows nothing of files whose bytes start with their lowest bit.
    reverses_bits: bool,
}

impl<'a> AsGrey<'a> {
    fn new(bytes: &'a [u8]) -> Result<Self> {
        const PHOTOMETRIC: usize = 262;
        const SHORT: u64 = 3;
        let is_big_endian = bytes.starts_with(b"MM");
        let number = |offset: usize, size: usize| {
            let (digits, push) = (bytes.get(offset..)?.get(..size)?.iter(), |high: usize, &low: &u8| {
                high << 8 | usize::from(low)
            });
            Some(if is_big_endian { digits.fold(0, push) } else { digits.rfold(0, push) })
        };
        let spelled = |value: u64, size: usize| match is_big_endian {
            true => value.to_be_bytes()[8 - size..].to_vec(),
            false => value.to_le_bytes()[..size].to_vec(),
        };
        let find = || {
            // BigTIFF has wider offsets and counts.
            let (word, count_size) = if number(2, 2)? == 43 { (8, 8) } else { (4, 2) };
            let directory = number(word, word)?;
            let entries = (0..number(directory, count_size)?)
                .map(|index| directory + count_size + (4 + 2 * word) * index);
            let entry = entries
                .take_while(|&entry| entry < bytes.len())
                .filter(|&entry| number(entry, 2) == Some(PHOTOMETRIC))
                .last()?;
            Some((entry + 2, [spelled(SHORT, 2), spelled(1, word), spelled(1, 2)].concat()))
        };
        let patch = find().ok_or_else(|| Error::malformed("the TIFF does not say what its colours are"))?;
        Ok(Self { file: Cursor::new(bytes), patch, reverses_bits: false })
    }
}

impl Read for AsGrey<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (start, len) = (self.file.position() as usize, self.file.read(buffer)?);
        let (at, patch) = &self.patch;
        let (first, end) = (start.max(*at), (start + len).min(at + patch.len()));
        if first < end {
            buffer[first - start..end - start].copy_from_slice(&patch[first - at..end - at]);
        }
        if self.reverses_bits {
            buffer[..len].iter_mut().for_each(|byte| *byte = byte.reverse_bits());
        }
        Ok(len)
    }
}

impl Seek for AsGrey<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}
