//! A pack's index of any version, or a pickled scan. Each gets its true checksum, or the fuzzer would never pass that.
#![no_main]

use stoker_annotations::{AnyTable, Options, Scanned, scan};
use stoker_fuzz::{accepted, check_targets, prepare, scratch};
use stoker_pack::{CONTENTS_FILE, Contents, INDEX_FILE, Shard};
use stoker_runtime::Progress;
use stoker_source::blobs::checksum;

fn read_rows(any_table: &AnyTable) {
    let rows = 0..any_table.source().len();
    match any_table {
        AnyTable::Detection(table) => {
            check_targets(table);
            drop((table.fingerprint(), Vec::from_iter(rows.map(|index| table.row(index)))))
        }
        AnyTable::Classification(table) => assert_eq!(table.labels.len(), rows.len()),
        AnyTable::Segmentation(table) => rows.for_each(|index| drop(accepted(table.read_map(index)))),
        AnyTable::Speech(manifest) => drop(manifest.fingerprint(rows)),
    }
}

libfuzzer_sys::fuzz_target!(init: prepare(), |data: &[u8]| {
    let pickled = [data, &checksum(data).to_le_bytes()].concat();
    accepted(Scanned::from_bytes(&pickled)).inspect(|scanned| read_rows(&scanned.table));

    let folder = scratch();
    std::fs::write(folder.join(INDEX_FILE), data).unwrap();
    let (size, sum) = (data.len() as u64, format!("{:016x}", checksum(data)));
    let shards = vec![Shard { file: INDEX_FILE.into(), rows: 1, size, checksum: sum.clone() }; 4];
    for kind in ["detection", "classification", "segmentation", "speech"] {
        let old = format!(
            r#"{{"version": 1, "kind": "{kind}", "source_format": "", "samples": 4, "classes": ["a", "b"], "plan": "",
            "index_checksum": "{sum}", "shards": [{{"file": "{INDEX_FILE}", "rows": 4, "size": {size}, "checksum": ""}}]}}"#
        );
        for contents in [old, Contents::describe(&folder, kind, "", "null", shards.clone(), vec![]).unwrap().to_json()] {
            std::fs::write(folder.join(CONTENTS_FILE), contents).unwrap();
            let scanned = scan(&folder, &Options::default(), 1, &Progress::default(), &mut || false);
            let Some(Scanned { table: any_table, .. }) = accepted(scanned) else { continue };
            read_rows(&any_table);
            (0..any_table.source().len()).for_each(|index| drop(accepted(any_table.source().read(index))));
        }
    }
});
