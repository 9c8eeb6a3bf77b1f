//! A list of speech clips, which may be gzipped.
#![no_main]

use stoker_annotations::{AnyTable, Kind, Options, Scanned, scan};
use stoker_fuzz::{accepted, check_clips, prepare, scratch};
use stoker_runtime::Progress;

libfuzzer_sys::fuzz_target!(init: prepare(), |data: &[u8]| {
    let folder = scratch();
    let file = folder.join("list");
    std::fs::write(&file, data).unwrap();
    let read = |kind| accepted(scan(&file, &Options { kind, ..Options::default() }, 1, &Progress::default(), &mut || false));
    read(None);
    let Some(Scanned { table: AnyTable::Speech(manifest), .. }) = read(Some(Kind::Speech)) else { return };
    check_clips(&manifest);
});
