//! What every reader works from: the arguments of a scan, the listings of folders, and what has been reported.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, OnceLock};

use stoker_runtime::process::lock;
use stoker_runtime::{Cancel, Error, Progress, Result};
use stoker_source::folders::{Listings, Tree};
use stoker_source::paths;

use crate::problem::{Problem, Severity};
use crate::scanned::{Kind, Scanned};
use crate::table::classes::Classes;
use crate::table::wanted::TargetSet;

#[derive(Debug, Clone, Default)]
pub struct Options {
    pub kind: Option<Kind>,
    pub format: Option<String>,
    pub classes: Option<Vec<OsString>>,
    /// The folder of the images, or that at which the paths of a list of clips start.
    pub root: Option<PathBuf>,
    pub split: Option<String>,
    /// What is wanted of each instance besides its box.
    pub targets: TargetSet,
    /// The count of keypoints in a YOLO row and of the numbers of each, in place of a description's.
    pub kpt_shape: Option<[usize; 2]>,
    /// The keypoint that takes each one's place in a mirror, in place of what the data set says.
    pub flip_idx: Option<Vec<u32>>,
    /// What a speech corpus is to pass on of each clip, such as its speaker.
    pub keep: Vec<String>,
}

/// What a reader works from. Its paths are absolute.
pub struct Scan<'a> {
    pub path: PathBuf,
    pub is_folder: bool,
    pub options: &'a Options,
    /// The kind of data that the options ask for.
    pub kind: Option<Kind>,
    pub classes: Option<Classes>,
    pub root: Option<PathBuf>,
    pub listings: Listings<'a>,
    pub cancel: &'a Cancel,
    pub progress: &'a Progress,
    pub left_out_splits: AtomicBool,
    tree: OnceLock<Result<Tree>>,
    problems: Mutex<Vec<Problem>>,
    notes: Mutex<Vec<String>>,
}

impl<'a> Scan<'a> {
    pub fn new(
        path: &Path,
        options: &'a Options,
        kind: Option<Kind>,
        cancel: &'a Cancel,
        progress: &'a Progress,
    ) -> Result<Self> {
        if path.as_os_str().is_empty() {
            return Err(Error::argument("path is empty; name a folder or an annotation file"));
        }
        let mut seen = HashSet::new();
        if let Some(repeated) = options.classes.iter().flatten().find(|name| !seen.insert(*name)) {
            return Err(Error::argument(format!("classes= holds {repeated:?} twice")));
        }
        if options.flip_idx.is_some() && !options.targets.has_any(TargetSet::KEYPOINTS) {
            return Err(Error::argument("flip_idx= needs \"keypoints\" among the targets"));
        }
        let is_folder = path.metadata().map_err(|cause| Error::from(cause).in_file(path))?.is_dir();
        let as_text =
            |names: &Vec<OsString>| names.iter().map(|name| name.to_string_lossy().into()).collect();
        Ok(Self {
            path: paths::absolute(path)?,
            is_folder,
            options,
            kind,
            classes: options.classes.as_ref().map(as_text).map(Classes::new),
            root: options.root.as_deref().map(paths::absolute).transpose()?,
            listings: Listings::new(cancel),
            cancel,
            progress,
            left_out_splits: AtomicBool::new(false),
            tree: OnceLock::new(),
            problems: Mutex::default(),
            notes: Mutex::default(),
        })
    }

    /// The path, or the folder that holds it.
    pub fn folder(&self) -> &Path {
        self.path.parent().filter(|_| !self.is_folder).unwrap_or(&self.path)
    }

    pub fn is_file_of(&self, extensions: &[&str]) -> bool {
        !self.is_folder && paths::has_extension(paths::last(&self.path), extensions)
    }

    /// Every folder beneath the path; none if it is a file.
    pub fn tree(&self) -> Result<&Tree> {
        let walk = || if self.is_folder { self.walk(&self.path) } else { Ok(Tree::default()) };
        self.tree.get_or_init(walk).as_ref().map_err(Error::clone)
    }

    /// Walks `root`, and reports the folders that cannot be listed.
    pub fn walk(&self, root: &Path) -> Result<Tree> {
        self.listings.walk(root).inspect(|tree| self.report(tree.failures.iter().map(Problem::of_error)))
    }

    pub fn report(&self, problems: impl IntoIterator<Item = Problem>) {
        lock(&self.problems).extend(problems);
    }

    pub fn note(&self, note: String) {
        lock(&self.notes).push(note);
    }

    /// Fails if an option was given that would do nothing for this sort of `data`.
    pub fn refuse(&self, option: &str, is_given: bool, data: &str) -> Result<()> {
        let refusal = || Error::argument(format!("{option}= does not apply to {data}")).in_file(&self.path);
        if is_given { Err(refusal()) } else { Ok(()) }
    }

    pub fn finish(self, mut scanned: Scanned) -> Result<Scanned> {
        // A probe that was cancelled looks like a folder that is absent.
        self.cancel.check()?;
        self.listings.check()?;
        let (problems, mut of_layout) = (&mut scanned.problems, std::mem::take(&mut *lock(&self.problems)));
        of_layout.sort_by(|a, b| (&a.file, a.line, &a.message).cmp(&(&b.file, b.line, &b.message)));
        of_layout.dedup();
        problems.extend(of_layout);
        problems.sort_by(|a, b| (paths::bytes(&a.file), a.line).cmp(&(paths::bytes(&b.file), b.line)));
        if scanned.table.source().len() == 0 {
            let mut errors = problems.iter().filter(|problem| problem.severity == Severity::Error);
            let message = match (errors.next(), errors.count()) {
                (None, _) => format!("nothing to scan: no image has {} annotations here", scanned.format),
                (Some(only), 0) => format!("no image could be used: {only}"),
                (Some(first), more) => format!("no image could be used: {first} (and {more} more problems)"),
            };
            return Err(Error::malformed(message).in_file(&self.path));
        }
        Ok(Scanned { notes: std::mem::take(&mut *lock(&self.notes)), ..scanned })
    }
}
