//! Telling a folder of VOC files.

use stoker_source::folders::Entry;

use crate::formats::cvat;
use crate::formats::evidence;
use crate::formats::per_image::{self, Layout};
use crate::scan::Scan;
use crate::text;

pub static LAYOUT: Layout = Layout {
    extensions: &["xml"],
    noun: "XML file",
    usual_folder: "Annotations",
    test_shares_folder: true,
    labels_every_image: false,
    claims,
    usual_image_folders: |_| Vec::new(),
};

/// Files are VOC's by their look, or are meant to be, by their place or by the caller's word.
fn claims(scan: &Scan<'_>, sample: &[Entry<'_>]) -> bool {
    sample.iter().any(|&file| {
        let head = text::head(&file.path());
        let is_meant = scan.options.format.is_some() || per_image::is_in_place(file);
        evidence::resembles_voc(&head) || (is_meant && !cvat::resembles(&head))
    })
}
