//! An audio file, read whole and from an offset.
#![no_main]

use stoker_audio::{AudioFile, Segment, load, probe};
use stoker_fuzz::{accepted, prepare};

libfuzzer_sys::fuzz_target!(init: prepare(), |data: &[u8]| {
    let source = AudioFile { path: "clip".as_ref(), content: Some(data.into()) };
    accepted(probe(&source));
    for (rate, segment) in [(None, Segment::default()), (Some(16000), Segment { offset: 0.01, duration: Some(0.05), channel: Some(0) })] {
        if let Some(audio) = accepted(load(&source, rate, segment)) {
            assert!(audio.samples.iter().all(|sample| sample.is_finite()));
        }
    }
});
