//! Packs and pickled annotations of versions 1 and 2, read as today's columns. Nothing else knows of them.
//!
//! Both were a row of sections without names, each its length in 8 bytes and then its bytes. The names here are
//! those of version 3, spelled out, since what these files mean can never change.

use serde::Deserialize;
use stoker_source::blobs::{BLOB_RANGES, checksum};
use stoker_source::columns::{ColumnType, Columns, Numeric, Offsets, SAMPLE, SharedBytes, TextColumn};

const PICKLE_MARK: &[u8] = b"STOKERAN";

/// What the contents file held, and the index holds now.
#[derive(Debug, Deserialize)]
pub(crate) struct OldContents {
    classes: Vec<String>,
    /// In hexadecimal.
    fingerprint: Option<String>,
}

struct Sections {
    stored: SharedBytes,
    start: usize,
    /// An index pads its sections, so that they can be used in place. Those of a pickle have to be copied.
    is_padded: bool,
    columns: Columns,
}

impl Sections {
    fn next(&mut self) -> Option<SharedBytes> {
        let len = u64::from_le_bytes(*self.stored.get(self.start..)?.first_chunk()?).try_into().ok()?;
        let section = self.stored.slice(self.start + 8, len)?;
        self.start = (self.start + 8 + len).next_multiple_of(if self.is_padded { 8 } else { 1 });
        Some(if self.is_padded { section } else { SharedBytes::copy_of(&section) })
    }

    fn numbers<T: Numeric>(&mut self, name: &str, per: &str) -> Option<()> {
        self.next().map(|bytes| self.columns.insert_bytes(name, T::layout(per), bytes))
    }

    fn offsets(&mut self, name: &str, per: &str) -> Option<()> {
        self.next().map(|bytes| self.columns.insert_bytes(name, Offsets::layout(per), bytes))
    }

    fn texts(&mut self, name: &str, per: &str) -> Option<()> {
        self.numbers::<u8>(&format!("{name}.bytes"), name)?;
        self.offsets(name, per)
    }

    fn detection(&mut self) -> Option<()> {
        self.texts("names", SAMPLE)?;
        self.numbers::<[u32; 2]>("drawn_sizes", SAMPLE)?;
        self.offsets("instances", SAMPLE)?;
        self.numbers::<[f32; 4]>("boxes", "instances")?;
        self.numbers::<i64>("labels", "instances")?;
        self.numbers::<u8>("crowd", "instances")
    }

    /// A clip was six words: its line, which was 0 if the entry was bad; its label; and as floats its stated
    /// duration, its offset, its segment's duration and its measured one.
    fn speech(&mut self) -> Option<()> {
        self.texts("names", SAMPLE)?;
        self.texts("transcripts", SAMPLE)?;
        let section = self.next()?;
        let (clips, columns) = (bytemuck::try_cast_slice::<u8, [u64; 6]>(&section).ok()?, &mut self.columns);
        let word = |at: usize| clips.iter().map(move |clip| clip[at]);
        u8::store(columns, "statuses", SAMPLE, word(0).map(|line| u8::from(line > 0)).collect());
        u64::store(columns, "lines", SAMPLE, word(0).collect());
        i64::store(columns, "labels", SAMPLE, word(1).map(|label| label as i64).collect());
        u8::store(columns, "may_be_whole", SAMPLE, vec![0; clips.len()]);
        for (at, name) in (2..).zip(["durations", "offsets", "segment_durations", "cut_durations"]) {
            f64::store(columns, name, SAMPLE, word(at).map(f64::from_bits).collect());
        }
        Some(())
    }

    fn finish(self) -> Option<Columns> {
        (self.start == self.stored.len() && self.columns.are_consistent()).then_some(self.columns)
    }
}

impl OldContents {
    /// Gives `None` if the index is damaged.
    pub(crate) fn columns(&self, kind: &str, index: &SharedBytes) -> Option<Columns> {
        let mut sections =
            Sections { stored: index.clone(), start: 0, is_padded: true, columns: Columns::default() };
        sections.numbers::<[u64; 4]>(BLOB_RANGES.name, SAMPLE)?;
        if kind == "speech" { sections.speech() } else { sections.detection() }?;
        TextColumn::store(&mut sections.columns, "classes", "class", self.classes.iter().collect());
        if let Some(fingerprint) = &self.fingerprint {
            let fingerprint = u64::from_str_radix(fingerprint, 16).ok()?;
            u64::store(&mut sections.columns, "fingerprint", "fingerprint", vec![fingerprint]);
        }
        sections.finish()
    }
}

/// The columns of pickled annotations, which were a mark, a version, sections and a checksum. Gives `None` if
/// `stored` is not that, or is damaged.
pub fn pickled_annotations(stored: &[u8]) -> Option<Columns> {
    let (checked, stated) = stored.split_last_chunk()?;
    let (version, body) = checked.strip_prefix(PICKLE_MARK)?.split_first_chunk()?;
    let version = u32::from_le_bytes(*version);
    if !(1..=2).contains(&version) || checksum(checked) != u64::from_le_bytes(*stated) {
        return None;
    }
    let mut sections = Sections {
        stored: SharedBytes::copy_of(body),
        start: 0,
        is_padded: false,
        columns: Columns::default(),
    };
    let format = sections.next()?;
    for (name, value) in [("kind", &b"detection"[..]), ("format", &format), ("root", b"")] {
        TextColumn::store(&mut sections.columns, name, "scan", [value].into_iter().collect());
    }
    sections.texts("classes", "class")?;
    sections.detection()?;
    if version == 2 {
        sections.numbers::<u64>("fingerprint", "fingerprint")?;
    }
    sections.texts("problem_files", "problem")?;
    sections.texts("problem_messages", "problem")?;
    sections.numbers::<u64>("problem_lines", "problem")?;
    sections.numbers::<u8>("problem_is_error", "problem")?;
    sections.texts("notes", "note")?;
    sections.finish()
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::Pack;

    fn stored(name: &str) -> std::path::PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/stored").join(name)
    }

    #[test]
    fn old_packs_give_the_columns_that_a_new_pack_of_the_same_data_has() {
        let detection =
            ["classes.bytes", "drawn_sizes", "instances", "boxes", "labels", "crowd", "blob_ranges"];
        let speech = ["transcripts.bytes", "statuses", "lines", "labels", "durations"];
        for (kind, names) in [("detection", &detection[..]), ("speech", &speech)] {
            let open =
                |version| Pack::read(&stored(&format!("pack-v{version}/{kind}"))).unwrap().open().unwrap();
            let new = open(3);
            for old in [open(1), open(2)] {
                for name in names {
                    let [found, expected] = [&old, &new].map(|source| source.columns().bytes(name).unwrap());
                    assert_eq!((&found.0, &*found.1), (&expected.0, &*expected.1), "{kind}: {name}");
                }
            }
        }
    }

    #[test]
    fn a_segment_of_version_1_keeps_its_offset_and_its_length() {
        let source = Pack::read(&stored("pack-v1/speech")).unwrap().open().unwrap();
        assert_eq!(*f64::view(source.columns(), "offsets", SAMPLE).unwrap(), [0.0, 0.01]);
        assert_eq!(*f64::view(source.columns(), "cut_durations", SAMPLE).unwrap(), [0.02, 0.01]);
    }

    #[test]
    fn an_old_pickle_that_is_cut_short_is_refused_though_its_checksum_holds() {
        for name in ["annotations-v1.bin", "annotations-v2.bin"] {
            let whole = std::fs::read(stored(name)).unwrap();
            assert!(pickled_annotations(&whole).is_some());
            for part in (0..whole.len() - 8).map(|len| &whole[..len]) {
                assert!(pickled_annotations(&[part, &checksum(part).to_le_bytes()].concat()).is_none());
            }
        }
    }
}
