//! Lossy WebP through libwebp, which is twice as fast as the `image` crate and gives the same pixels.
#![allow(unsafe_code)]

use libwebp_sys::{WebPDecodeRGBAInto, WebPDecodeRGBInto, WebPGetInfo};

use crate::Image;

/// Whether the file is a still picture in the lossy format.
pub fn is_lossy(bytes: &[u8]) -> bool {
    has_chunk(bytes, b"VP8 ")
}

fn has_chunk(bytes: &[u8], name: &[u8; 4]) -> bool {
    let mut chunks = bytes.get(12..).unwrap_or_default();
    while let Some((&[a, b, c, d, ref len @ ..], rest)) = chunks.split_first_chunk::<8>() {
        if [a, b, c, d] == *name {
            return true;
        }
        chunks = rest.get((u32::from_le_bytes(*len) as usize).next_multiple_of(2)..).unwrap_or_default();
    }
    false
}

/// Fills `image`, which is RGB or RGBA of the size that the file declares, and tells whether that worked. A file that libwebp
/// refuses is left to the `image` crate, so that errors have one reader.
pub fn decode_lossy(bytes: &[u8], image: &mut Image) -> bool {
    let (shape, mut width, mut height) = (image.shape(), 0, 0);
    let decode = match image.view().pixel_size() {
        3 => WebPDecodeRGBInto,
        // libwebp would not mind that the alpha which the file declares is missing.
        4 if has_chunk(bytes, b"ALPH") => WebPDecodeRGBAInto,
        _ => return false,
    };
    // SAFETY: the pointer and the length are those of one slice.
    let has_size = unsafe { WebPGetInfo(bytes.as_ptr(), bytes.len(), &mut width, &mut height) } != 0;
    if !has_size || [height as usize, width as usize] != shape.size() {
        return false;
    }
    let (stride, pixels) = (width * shape.channels as i32, image.data_mut());
    // SAFETY: each pointer and its length are those of one slice, and libwebp checks that the picture fits in the second.
    !unsafe { decode(bytes.as_ptr(), bytes.len(), pixels.as_mut_ptr(), pixels.len(), stride) }.is_null()
}
