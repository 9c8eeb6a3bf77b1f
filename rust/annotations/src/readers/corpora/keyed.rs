//! Files in which each line is an id and what is known of it, as all of Kaldi's are.

use std::path::{Path, PathBuf};

use stoker_runtime::Result;
use stoker_source::paths;
use stoker_source::strings::{Interner, Strings};

use crate::problem::{Checked, quoted};
use crate::scan::Scan;
use crate::text::blocks::Blocks;
use crate::{Problem, text};

#[derive(Default)]
pub struct Keyed {
    pub path: PathBuf,
    ids: Interner,
    values: Strings,
    lines: Vec<u64>,
    /// The ids that a later line gives another value, each with that line, in the order of the ids.
    conflicts: Vec<(usize, u64)>,
}

/// A line's first word, and the rest.
pub fn split_id(line: &str) -> (&str, &str) {
    let line = text::trim(line);
    line.split_once(char::is_whitespace).map_or((line, ""), |(id, rest)| (id, rest.trim_start()))
}

impl Keyed {
    pub fn read(scan: &Scan<'_>, path: &Path) -> Result<Self> {
        Self::read_with(scan, path, split_id)
    }

    /// `split` gives the id and the value of a line.
    pub fn read_with(scan: &Scan<'_>, path: &Path, split: fn(&str) -> (&str, &str)) -> Result<Self> {
        let (mut keyed, mut blocks) =
            (Self { path: path.into(), ..Self::default() }, Blocks::open(path, scan.cancel)?);
        blocks.each_line(|line, content| {
            let (id, value) = split(content);
            let row = keyed.ids.intern(id.as_bytes());
            if row == keyed.lines.len() {
                keyed.values.push(value.as_bytes());
                keyed.lines.push(line);
            } else if keyed.values.get(row) != value.as_bytes() {
                keyed.conflicts.push((row, line));
            } else {
                let message = format!("it repeats line {}, and counts once", keyed.lines[row]);
                scan.report([Problem::warning(path, Some(line), message)]);
            }
        })?;
        keyed.conflicts.sort_unstable();
        scan.report(blocks.encoding_warning());
        Ok(keyed)
    }

    pub fn len(&self) -> usize {
        self.lines.len()
    }

    pub fn row_of(&self, id: &str) -> Option<usize> {
        self.ids.find(id.as_bytes())
    }

    pub fn id(&self, row: usize) -> &str {
        str::from_utf8(self.ids.get(row)).unwrap_or_default()
    }

    pub fn line(&self, row: usize) -> u64 {
        self.lines[row]
    }

    pub fn name(&self) -> impl std::fmt::Display {
        String::from_utf8_lossy(paths::last(&self.path))
    }

    /// The file's name and a row's line, for a message about another file.
    pub fn place(&self, row: usize) -> String {
        format!("{}:{}", self.name(), self.lines[row])
    }

    /// Fails if lines disagree on it, since nothing tells which is right.
    pub fn value(&self, row: usize) -> Checked<&str> {
        match self.conflicts.get(self.conflicts.partition_point(|&(other, _)| other < row)) {
            Some((other, line)) if *other == row => {
                Err(format!("{} and line {line} differ on {}", self.place(row), quoted(self.id(row))))
            }
            _ => Ok(str::from_utf8(self.values.get(row)).unwrap_or_default()),
        }
    }

    /// The value of an id, if it has a line.
    pub fn get(&self, id: &str) -> Checked<Option<&str>> {
        self.row_of(id).map(|row| self.value(row)).transpose()
    }
}
