//! A list of speech clips.
#![no_main]

use stoker_annotations::{AnyTable, Kind, Options, Scanned, scan};
use stoker_fuzz::{accepted, prepare, scratch};
use stoker_runtime::Progress;

libfuzzer_sys::fuzz_target!(init: prepare(), |data: &[u8]| {
    let folder = scratch();
    let file = folder.join("list");
    std::fs::write(&file, data).unwrap();
    let read = |kind| accepted(scan(&file, &Options { kind, ..Options::default() }, 1, &Progress::default(), &mut || false));
    read(None);
    let Some(Scanned { table: AnyTable::Speech(manifest), .. }) = read(Some(Kind::Speech)) else { return };
    manifest.fingerprint(0..manifest.len());
    for clip in (0..manifest.len()).filter_map(|entry| manifest.clip(entry)) {
        let times = [Some(clip.segment.offset), clip.segment.duration, clip.duration];
        assert!(times.into_iter().flatten().all(|seconds| seconds >= 0.0), "{clip:?}");
    }
});
