//! A pack's index, or pickled annotations. Each gets its true checksum, or the fuzzer would never pass that.
#![no_main]

use stoker_annotations::pack::checksum;
use stoker_annotations::speech::Manifest;
use stoker_annotations::{Annotations, Table};
use stoker_fuzz::{accepted, prepare, scratch};

fn read_rows(table: &Table) {
    table.fingerprint();
    (0..table.len()).for_each(|index| drop(accepted(table.read(index))));
}

libfuzzer_sys::fuzz_target!(init: prepare(), |data: &[u8]| {
    let saved = [data, &checksum(data).to_le_bytes()].concat();
    if let Some(Annotations { table, .. }) = accepted(Annotations::from_bytes(&saved)) {
        let _ = (table.fingerprint(), (0..table.len()).map(|index| table.row(index)).collect::<Vec<_>>());
    }

    let file = scratch().join("index");
    std::fs::write(&file, data).unwrap();
    let shards = || vec![(file.clone(), 1 << 20); 4];
    accepted(Table::of_pack(&file, checksum(data), shards(), vec![String::new(); 4])).inspect(read_rows);
    if let Some(manifest) = accepted(Manifest::of_pack(&file, checksum(data), shards())) {
        manifest.fingerprint(0..manifest.len());
        for entry in 0..manifest.len() {
accepted(manifest.measure(entry));
}
    }
});
