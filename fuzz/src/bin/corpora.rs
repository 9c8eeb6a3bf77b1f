//! A speech corpus in a folder: Kaldi's, Lhotse's, Common Voice's or LibriSpeech's. Its files each start with `@@ NAME`
//! on a line.
#![no_main]

use stoker_annotations::{AnyTable, Kind, Options, Scanned, is_corpus, scan};
use stoker_fuzz::{accepted, check_clips, files_in, prepare, scratch};
use stoker_runtime::Progress;

libfuzzer_sys::fuzz_target!(init: prepare(), |data: &[u8]| {
    let folder = scratch();
    for (name, content) in files_in(data).take(12) {
        let path = folder.join(name);
        std::fs::create_dir_all(path.parent().unwrap()).ok();
        std::fs::write(&path, content).ok();
    }
    // Recipes keep their lists a folder or two down.
    let folder = ["data", "manifests"].map(|name| folder.join(name)).into_iter().find(|inner| is_corpus(inner)).unwrap_or(folder);
    for (split, keep) in [(None, vec![]), (Some("all".into()), vec!["speaker".into(), "id".into()])] {
        let options = Options { kind: Some(Kind::Speech), split, keep, ..Options::default() };
        let Some(scanned) = accepted(scan(&folder, &options, 1, &Progress::default(), &mut || false)) else { continue };
        let pickled = scanned.to_bytes();
        assert_eq!(Scanned::from_bytes(&pickled).unwrap().to_bytes(), pickled);
        if let AnyTable::Speech(manifest) = &scanned.table {
            check_clips(manifest);
        }
    }
});
