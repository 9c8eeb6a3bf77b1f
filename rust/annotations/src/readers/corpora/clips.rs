//! The entries of a corpus, on their way from its lists into columns.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use jiter::{Jiter, JiterError};
use rayon::prelude::*;
use stoker_runtime::{Error, Result};
use stoker_source::columns::{ColumnKey, ColumnType, Columns, SAMPLE, TextColumn};
use stoker_source::strings::{Interner, Strings};
use stoker_source::{LIST_ENDS, LISTS, NAMES, paths};

use crate::problem::Checked;
use crate::scan::Scan;
use crate::scanned::{Kind, Scanned};
use crate::speech::{Clip, GrowingClips, STATUSES, TRANSCRIPTS, UNREADABLE, UNTRANSCRIBED, USABLE};
use crate::text::blocks::Blocks;
use crate::text::lines::LineCounter;
use crate::{Problem, Severity, text};

/// The names of the columns that `keep=` passes on, as in `stoker/sources/kept.py`.
const KEPT: ColumnKey<TextColumn> = ColumnKey::new("kept", "kept_column");
/// So many files are looked for under a folder that may be the root, since a few may be missing.
const PROBES: usize = 8;

/// What a list says of a clip.
pub struct Listed<'a> {
    pub clip: Clip,
    /// By default, the entry's place.
    pub label: Option<i64>,
    pub file: Cow<'a, str>,
    /// The text, or why there is none.
    pub transcript: Checked<Cow<'a, str>>,
    /// A value for each name of `keep=`.
    pub kept: Vec<Cow<'a, str>>,
}

#[derive(Default)]
pub struct Clips {
    names: Strings,
    transcripts: Strings,
    clips: GrowingClips,
    statuses: Vec<u8>,
    kept: Vec<Strings>,
    pub problems: Vec<Problem>,
    /// Each list, and its first entry.
    lists: Vec<(PathBuf, usize)>,
    /// The entries without a transcript, each with the number of its cause in `causes`.
    untranscribed: Vec<(usize, usize)>,
    causes: Interner,
    /// Where a name with backslashes is looked for, before it is taken to be from Windows.
    folder: PathBuf,
}

/// Fails if `keep=` names a column that is not `known`.
pub fn check_kept(scan: &Scan<'_>, known: &[impl AsRef<str>]) -> Result<()> {
    let known = Vec::from_iter(known.iter().map(AsRef::as_ref));
    scan.options.keep.iter().find(|name| !known.contains(&name.as_str())).map_or(Ok(()), |name| {
        let message = format!("it has no column {name:?} to keep, only {}", known.join(", "));
        Err(Error::argument(message).in_file(&scan.path))
    })
}

impl Clips {
    /// Each entry brings a value for each name of `keep`.
    pub fn new(scan: &Scan<'_>, keep: &[String]) -> Self {
        Self {
            kept: vec![Strings::default(); keep.len()],
            folder: scan.root.as_deref().unwrap_or(scan.folder()).into(),
            ..Self::default()
        }
    }

    /// The entries that follow are lines of this file.
    pub fn start_list(&mut self, file: &Path) {
        self.lists.push((file.into(), self.statuses.len()));
    }

    fn list_of(&self, entry: usize) -> &Path {
        &self.lists[self.lists.partition_point(|&(_, first)| first <= entry) - 1].0
    }

    /// An entry that cannot be read keeps its place.
    pub fn push(&mut self, line: u64, listed: Checked<Listed<'_>>) {
        let entry = self.statuses.len();
        let Listed { clip, label, file, transcript, kept } = match listed {
            Ok(listed) if listed.file.is_empty() || listed.file.contains('\0') => {
                return self.push(line, Err("it names no file".into()));
            }
            Ok(listed) => listed,
            Err(cause) => {
                self.problems.push(Problem::error(
                    self.list_of(entry),
                    Some(line),
                    format!("entry {entry}: {cause}"),
                ));
                [&mut self.names, &mut self.transcripts]
                    .into_iter()
                    .chain(&mut self.kept)
                    .for_each(|texts| texts.push(b""));
                self.statuses.push(UNREADABLE);
                return self.clips.push(Clip::default());
            }
        };
        let is_from_windows = cfg!(unix) && file.contains('\\') && !self.folder.join(&*file).exists();
        self.names.push(if is_from_windows { file.replace('\\', "/").into() } else { file }.as_bytes());
        if let Err(cause) = &transcript {
            self.untranscribed.push((entry, self.causes.intern(cause.as_bytes())));
        }
        self.transcripts.push(transcript.unwrap_or_default().as_bytes());
        self.kept.iter_mut().zip(kept).for_each(|(column, value)| column.push(value.as_bytes()));
        self.statuses.push(USABLE);
        self.clips.push(Clip { line, label: label.unwrap_or(entry as i64), ..clip });
    }

    /// Reads a list that has an entry on each line, or is a JSON array of them.
    pub fn read_list(
        &mut self,
        scan: &Scan<'_>,
        file: &Path,
        is_array: bool,
        parse: impl Fn(&str) -> Checked<Listed<'_>> + Sync,
    ) -> Result<()> {
        self.start_list(file);
        let mut blocks = Blocks::open(file, scan.cancel)?;
        if is_array {
            self.read_array(scan, &blocks.whole()?, parse).map_err(|error| error.in_file(file))?;
        } else {
            let mut next = blocks.next_block()?;
            // Unzipping takes about as long as parsing, and only one thread can do it.
            while let Some(block) = next {
                let take = || {
                    let lines = Vec::from_iter(block.lines());
                    let parsed = lines
                        .par_iter()
                        .with_min_len(64)
                        .map(|&(line, entry)| (line, parse(text::trim(entry))));
                    parsed.collect::<Vec<_>>().into_iter().for_each(|(line, listed)| self.push(line, listed));
                };
                next = rayon::join(|| blocks.next_block(), take).0?;
            }
        }
        self.problems.extend(blocks.encoding_warning());
        Ok(())
    }

    fn read_array(
        &mut self,
        scan: &Scan<'_>,
        content: &str,
        parse: impl Fn(&str) -> Checked<Listed<'_>>,
    ) -> Result<()> {
        let (body, mut lines) = (text::trim(content), LineCounter::new(content));
        let shift = body.as_ptr().addr() - content.as_ptr().addr();
        let broken = |cause: JiterError| {
            Error::malformed(format!("the JSON is broken: {}", cause.error_type))
                .at_line(text::line_at(content.as_bytes(), shift + cause.index))
        };
        let mut parser = Jiter::new(body.as_bytes()).with_allow_inf_nan();
        let mut next = parser.next_array().map_err(broken)?;
        while let Some(peek) = next {
            scan.cancel.check()?;
            let start = parser.current_index();
            parser.known_skip(peek).map_err(broken)?;
            self.push(lines.at(shift + start), parse(&body[start..parser.current_index()]));
            next = parser.array_step().map_err(broken)?;
        }
        parser.finish().map_err(broken)
    }

    /// The first of `folders` from which relative paths lead to files.
    pub fn root_among(&self, folders: impl IntoIterator<Item = PathBuf>) -> Option<PathBuf> {
        let spread = (0..self.names.len()).step_by(self.names.len() / (PROBES * PROBES) + 1);
        let names = spread.map(|entry| paths::from_bytes(self.names.get(entry)));
        let probes =
            Vec::from_iter(names.filter(|name| name.is_relative() && *name != Path::new("")).take(PROBES));
        folders.into_iter().find(|folder| probes.iter().any(|name| folder.join(name).exists()))
    }

    /// Among entries with transcripts, one without would be learnt as silence. A list with none may be for inference.
    fn report_untranscribed(&mut self) {
        let untranscribed = std::mem::take(&mut self.untranscribed);
        let are_all = untranscribed.len() == self.statuses.iter().filter(|&&status| status == USABLE).count();
        for (entry, cause) in untranscribed {
            let (file, line, cause) =
                (self.list_of(entry), Some(self.clips.lines[entry]), self.causes.text(cause));
            if are_all {
                let message = format!("no entry has a transcript, so all are empty; the first: {cause}");
                return self.problems.push(Problem::warning(file, line, message));
            }
            self.problems.push(Problem::error(file, line, format!("entry {entry}: {cause}")));
            self.statuses[entry] = UNTRANSCRIBED;
        }
    }

    /// Fails if no entry can be used.
    pub fn finish(mut self, scan: &Scan<'_>, format: &str, root: &Path) -> Result<Scanned> {
        self.report_untranscribed();
        if !self.statuses.contains(&USABLE) {
            return Err(match self.problems.iter().find(|problem| problem.severity == Severity::Error) {
                Some(first) => {
                    Error::malformed(format!("no entry can be used; the first: {}", first.message))
                        .at_line(first.line.unwrap_or(1))
                        .in_file(&first.file)
                }
                None => Error::malformed("it lists no clips").in_file(&scan.path),
            });
        }
        let mut columns = Columns::default();
        if self.lists.iter().any(|(list, _)| *list != scan.path) {
            let ends = self.lists[1..].iter().map(|&(_, first)| first).chain([self.statuses.len()]);
            columns.insert(LIST_ENDS, ends.map(|end| end as u64).collect());
            columns.insert(LISTS, self.lists.iter().map(|(list, _)| paths::bytes(list)).collect());
        }
        if !self.kept.is_empty() {
            columns.insert(KEPT, scan.options.keep.iter().collect());
        }
        for (name, values) in scan.options.keep.iter().zip(self.kept) {
            TextColumn::store(&mut columns, &format!("kept.{name}"), SAMPLE, values);
        }
        columns.insert(NAMES, self.names);
        columns.insert(TRANSCRIPTS, self.transcripts);
        columns.insert(STATUSES, self.statuses);
        self.clips.store(&mut columns);
        Ok(Scanned { problems: self.problems, ..Scanned::of_files(Kind::Speech, format, root, columns)? })
    }
}

/// A time or a duration, of which `what` is the name.
pub fn seconds(written: &str, what: &str) -> Checked<f64> {
    match text::number(written) {
        Ok(seconds) if seconds >= 0.0 => Ok(seconds),
        Ok(seconds) => Err(format!("{what} must be a number of seconds, 0 or more, not {seconds}")),
        Err(cause) => Err(format!("{what} must be a number of seconds: {cause}")),
    }
}
