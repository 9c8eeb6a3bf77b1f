//! Which names in a folder count as images or clips, and which are litter.

use crate::paths;

/// Some of these cannot be decoded; listing them gets them reported instead of overlooked.
pub const IMAGE_EXTENSIONS: &[&str] = &[
    "jpg", "jpeg", "png", "webp", "bmp", "jpe", "jfif", "ppm", "pgm", "tif", "tiff", "gif", "avif", "heic",
    "mpo", "heif", "jp2", "dng",
];

/// The images that cameras and scanners write beside a JPEG of the same shot. Where only its folder gives an image
/// a label, these are reported and left out, so that no shot counts twice.
pub const COMPANION_EXTENSIONS: &[&str] = IMAGE_EXTENSIONS.split_at(IMAGE_EXTENSIONS.len() - 4).1;

pub const AUDIO_EXTENSIONS: &[&str] =
    &["wav", "flac", "mp3", "ogg", "oga", "opus", "m4a", "aif", "aiff", "aifc", "sph"];

/// Whether a file or folder is hidden, or was left by an operating system or an editor.
pub fn is_litter(name: &[u8]) -> bool {
    const FOLDERS: &[&str] =
        &["__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"];
    name.starts_with(b".") || name.starts_with(b"~$") || paths::is_among(name, FOLDERS)
}

/// Whether the name of a member of an archive, or of an object, is litter or lies in a folder that is.
pub fn has_litter(name: &[u8]) -> bool {
    name.split(|&byte| byte == b'/').any(|part| !matches!(part, b"." | b"..") && is_litter(part))
}
