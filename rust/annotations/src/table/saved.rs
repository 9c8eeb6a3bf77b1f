//! A scan's result as bytes, for pickling: a mark, a version, sections that each start with their
//! length, and a checksum. Numbers are little-endian.

use std::sync::Arc;

use bytemuck::Pod;
use stoker_runtime::{Error, ErrorKind, Result};
use stoker_source::paths;
use stoker_source::strings::Strings;
use twox_hash::XxHash3_64;

use crate::formats::given::GIVEN;
use crate::pack::divides;
use crate::{Annotations, Problem, Severity, Table, formats};

const MARK: &[u8; 8] = b"STOKERAN";
/// Version 2 added the fingerprint.
const VERSION: u32 = 2;
const _: () = assert!(cfg!(target_endian = "little"), "columns are saved as they lie in memory");

struct Writer(Vec<u8>);

impl Writer {
    fn column<T: bytemuck::NoUninit>(&mut self, values: &[T]) {
        self.0.extend((size_of_val(values) as u64).to_le_bytes());
        self.0.extend_from_slice(bytemuck::cast_slice(values));
    }

    fn strings(&mut self, strings: &Strings) {
        self.column(&strings.bytes);
        self.column(&strings.offsets);
    }

    fn each<'a>(&mut self, items: impl IntoIterator<Item = &'a [u8]>) {
        let mut strings = Strings::default();
        items.into_iter().for_each(|item| strings.push(item));
        self.strings(&strings);
    }
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn column<T: Pod>(&mut self) -> Option<Vec<T>> {
        let (len, rest) = self.0.split_first_chunk()?;
        let (section, rest) = rest.split_at_checked(u64::from_le_bytes(*len).try_into().ok()?)?;
        self.0 = rest;
        let values = section.chunks_exact(size_of::<T>());
        values.remainder().is_empty().then(|| values.map(bytemuck::pod_read_unaligned).collect())
    }

    fn flags(&mut self) -> Option<Vec<bool>> {
        Some(self.column::<u8>()?.into_iter().map(|byte| byte != 0).collect())
    }

    fn strings(&mut self) -> Option<Strings> {
        let strings = Strings { bytes: self.column()?, offsets: self.column()? };
        divides(&strings.offsets, strings.offsets.len().checked_sub(1)?, strings.bytes.len())
            .then_some(strings)
    }

    fn texts(&mut self) -> Option<Vec<String>> {
        self.strings()?.iter().map(|text| String::from_utf8(text.to_vec()).ok()).collect()
    }

    fn table(&mut self, version: u32) -> Option<Table> {
        let table = Table {
            classes: self.texts()?,
            paths: self.strings()?,
            drawn_sizes: self.column()?,
            box_offsets: self.column()?,
            boxes: self.column()?,
            labels: self.column()?,
            crowd: self.flags()?,
            written_fingerprint: if version > 1 { self.column()?.pop() } else { None },
            pack: None,
        };
        let whole = table.paths.len() == table.len()
            && [table.labels.len(), table.crowd.len()] == [table.boxes.len(); 2]
            && divides(&table.box_offsets, table.len(), table.boxes.len())
            && table.labels.iter().all(|label| (0..table.classes.len() as i64).contains(label))
            && table.boxes.as_flattened().iter().all(|value| value.is_finite());
        whole.then_some(table)
    }

    fn problems(&mut self) -> Option<Vec<Problem>> {
        let (files, messages) = (self.strings()?, self.texts()?);
        let (lines, errors) = (self.column::<u64>()?, self.flags()?);
        let problem = |(index, message)| Problem {
            file: paths::from_bytes(files.get(index)).to_owned(),
            line: Some(lines[index]).filter(|&line| line > 0),
            message,
            severity: if errors[index] { Severity::Error } else { Severity::Warning },
        };
        let whole = [files.len(), lines.len(), errors.len()] == [messages.len(); 3];
        whole.then(|| messages.into_iter().enumerate().map(problem).collect())
    }

    fn annotations(&mut self, version: u32) -> Option<Annotations> {
        let name = String::from_utf8(self.column()?).ok()?;
        let format = if name == GIVEN { GIVEN } else { formats::named(&name).ok()?.name };
        let (table, problems, notes) = (Arc::new(self.table(version)?), self.problems()?, self.texts()?);
        self.0.is_empty().then_some(Annotations { table, format, problems, notes })
    }
}

impl Annotations {
    pub fn to_bytes(&self) -> Vec<u8> {
        let (table, problems) = (&self.table, &self.problems);
        let mut writer = Writer([MARK.as_slice(), &VERSION.to_le_bytes()].concat());
        writer.column(self.format.as_bytes());
        writer.each(table.classes.iter().map(String::as_bytes));
        writer.strings(&table.paths);
        writer.column(&table.drawn_sizes);
        writer.column(&table.box_offsets);
        writer.column(&table.boxes);
        writer.column(&table.labels);
        writer.column(&table.crowd);
        writer.column(table.written_fingerprint.as_slice());
        writer.each(problems.iter().map(|problem| paths::bytes(&problem.file)));
        writer.each(problems.iter().map(|problem| problem.message.as_bytes()));
        writer.column(&Vec::from_iter(problems.iter().map(|problem| problem.line.unwrap_or(0))));
        writer.column(&Vec::from_iter(problems.iter().map(|problem| problem.severity == Severity::Error)));
        writer.each(self.notes.iter().map(String::as_bytes));
        let checksum = XxHash3_64::oneshot(&writer.0);
        writer.0.extend(checksum.to_le_bytes());
        writer.0
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let refusal = |cause: &str| {
            Error::new(ErrorKind::State, format!("the saved annotations {cause}; scan the data set again"))
        };
        let damaged = || refusal("are damaged");
        let (checked, checksum) = bytes.split_last_chunk().ok_or_else(damaged)?;
        let (version, body) =
            checked.strip_prefix(MARK).and_then(<[u8]>::split_first_chunk).ok_or_else(damaged)?;
        let version = u32::from_le_bytes(*version);
        if !(1..=VERSION).contains(&version) {
            return Err(refusal(&format!("are of version {version}, and this stoker reads up to {VERSION}")));
        }
        let intact = XxHash3_64::oneshot(checked) == u64::from_le_bytes(*checksum);
        intact.then(|| Reader(body).annotations(version)).flatten().ok_or_else(damaged)
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::table::builder::Builder;

    #[test]
    fn bytes_that_pass_the_checksum_still_cannot_break_a_row() {
        let mut builder = Builder::default();
        builder.push_box([1.0, 2.0, 3.0, 4.0], 0, true);
        builder.end_image(Path::new("/a.jpg"), [Some(8), Some(6)]);
        builder.table.classes = vec!["cat".to_owned()];
        let problems = vec![Problem::error(Path::new("/a.xml"), Some(3), "bad")];
        let original = Annotations { table: Arc::new(builder.table), format: "voc", problems, notes: vec![] };
        let bytes = original.to_bytes();
        assert_eq!(Annotations::from_bytes(&bytes).unwrap(), original);

        for at in 0..bytes.len() - 8 {
            let mut changed = bytes[..bytes.len() - 8].to_vec();
            changed[at] ^= 0x41;
            changed.extend(XxHash3_64::oneshot(&changed).to_le_bytes());
            if let Ok(loaded) = Annotations::from_bytes(&changed) {
                assert_eq!(loaded.table.row(0).labels, [0]);
            }
        }
    }
}
