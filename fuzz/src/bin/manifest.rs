//! A list of speech clips.
#![no_main]

use stoker_annotations::speech::{Manifest, is_manifest};
use stoker_fuzz::{accepted, prepare, scratch};

libfuzzer_sys::fuzz_target!(init: prepare(), |data: &[u8]| {
    let folder = scratch();
    let file = folder.join("list");
    std::fs::write(&file, data).unwrap();
    is_manifest(&file);
    let Some(manifest) = accepted(Manifest::read(&file, &folder)) else { return };
    manifest.fingerprint(0..manifest.len());
    for clip in (0..manifest.len()).filter_map(|entry| manifest.clip(entry)) {
        let times = [Some(clip.segment.offset), clip.segment.duration, clip.duration];
        assert!(times.into_iter().flatten().all(|seconds| seconds >= 0.0), "{clip:?}");
    }
});
