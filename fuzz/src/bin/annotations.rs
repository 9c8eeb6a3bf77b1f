//! A data set: files that each start with `@@ NAME` on a line. Those named as images get one.
#![no_main]

use stoker_annotations::{AnyTable, CocoIndex, Kind, Options, Scanned, TargetSet, scan};
use stoker_fuzz::{accepted, check_targets, files_in, prepare, scratch};
use stoker_runtime::{Cancel, Progress};

/// The header of an 80 x 60 BMP; a scan reads no further.
const IMAGE: &[u8] = b"BM\0\0\0\0\0\0\0\0\x1a\0\0\0\x0c\0\0\0\x50\0\x3c\0\x01\0\x18\0";

/// Such a data set would have the scan walk the machine's own folders.
fn leads_outside(data: &[u8]) -> bool {
    let is_absolute = |three: &[u8]| {
        b"/\\".contains(&three[1]) && !three[0].is_ascii_alphanumeric() && !b"<.".contains(&three[0])
    };
    data.windows(3).any(|three| is_absolute(three) && three[2] != b'>')
        || data.windows(2).filter(|two| two == b"..").count() > 2
}

fn check(scanned: &Scanned) {
    let pickled = scanned.to_bytes();
    assert_eq!(Scanned::from_bytes(&pickled).unwrap().to_bytes(), pickled);
    let AnyTable::Detection(table) = &scanned.table else { return };
    check_targets(table);
    for row in (0..table.source.len()).map(|index| table.row(index)) {
        assert!(row.boxes.as_flattened().iter().all(|edge| edge.is_finite()));
        assert!(row.labels.iter().all(|&label| (label as usize) < table.classes().len()));
    }
}

libfuzzer_sys::fuzz_target!(init: prepare(), |data: &[u8]| {
    if leads_outside(data) {
        return;
    }
    let folder = scratch();
    let mut first = None;
    for (name, content) in files_in(data).take(12) {
        let path = folder.join(name);
        let is_image = name.extension().is_some_and(|suffix| suffix == "jpg" || suffix == "png");
        std::fs::create_dir_all(path.parent().unwrap()).ok();
        std::fs::write(&path, if is_image { IMAGE } else { content }).ok();
        first = first.or((!is_image).then_some(path));
    }
    let targets = [TargetSet::NONE, TargetSet::MASKS, TargetSet::KEYPOINTS, TargetSet::CORNERS];
    let for_maps = Options { kind: Some(Kind::Segmentation), ..Options::default() };
    for options in targets.map(|targets| Options { targets, ..Options::default() }).iter().chain([&for_maps]) {
        for path in first.iter().chain([&folder]) {
            accepted(scan(path, options, 1, &Progress::default(), &mut || false)).inspect(check);
        }
    }
    if let Some(index) = first.and_then(|path| accepted(CocoIndex::read(&path, &Cancel::default()))) {
        let _ = (index.categories(), index.image(0), index.annotations(0), index.has_any_of(&["1".into()]));
    }
});
