//! One scan, from its arguments to its result.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock};

use stoker_runtime::cancel::Interrupt;
use stoker_runtime::process::lock;
use stoker_runtime::{Cancel, Error, Pool, Progress, Result};
use stoker_source::folders::{Listings, Tree};
use stoker_source::paths;

use crate::discover::numbering;
use crate::table::builder::{Builder, Classes};
use crate::{Problem, Severity, Table, formats};

#[derive(Debug, Clone, Default)]
pub struct Options {
    pub format: Option<String>,
    pub classes: Option<Vec<String>>,
    pub image_root: Option<PathBuf>,
    pub split: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Annotations {
    pub table: Arc<Table>,
    pub format: &'static str,
    /// By file, then by line.
    pub problems: Vec<Problem>,
    /// Choices that the arguments left open. They are no fault of the data set.
    pub notes: Vec<String>,
}

/// What a reader works from. Its paths are absolute.
pub struct Scan<'a> {
    pub path: PathBuf,
    pub is_folder: bool,
    pub options: &'a Options,
    pub classes: Option<Classes>,
    pub image_root: Option<PathBuf>,
    pub listings: Listings<'a>,
    pub cancel: &'a Cancel,
    pub progress: &'a Progress,
    pub left_out_splits: AtomicBool,
    tree: OnceLock<Result<Tree>>,
    problems: Mutex<Vec<Problem>>,
    notes: Mutex<Vec<String>>,
}

pub fn scan(
    path: &Path,
    options: &Options,
    threads: usize,
    progress: &Progress,
    interrupt: Interrupt<'_>,
) -> Result<Annotations> {
    Pool::resident(threads)?.run(interrupt, |cancel| {
        let named = options.format.as_deref().map(formats::named).transpose()?;
        let scan = Scan::new(path, options, cancel, progress)?;
        let format = named.map_or_else(|| formats::detect(&scan), Ok)?;
        let mut read = (format.read)(&scan)?;
        numbering::agree_with_other_splits(&scan, format, &mut read)?;
        if read.has_ignored_boxes() {
            read.settle_fingerprint();
        }
        scan.finish(format.name, read)
    })
}

impl<'a> Scan<'a> {
    pub fn new(
        path: &Path,
        options: &'a Options,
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
        let is_folder = path.metadata().map_err(|cause| Error::from(cause).in_file(path))?.is_dir();
        let listings = Listings::new(cancel);
        let image_root = options.image_root.as_deref().map(paths::absolute).transpose()?;
        if let Some(root) = &image_root {
            listings.list(root).map_err(|error| error.about("image_root"))?;
        }
        Ok(Self {
            path: paths::absolute(path)?,
            is_folder,
            options,
            classes: options.classes.clone().map(Classes::new),
            image_root,
            listings,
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

    fn finish(self, format: &'static str, read: Builder) -> Result<Annotations> {
        // A probe that was cancelled looks like a folder that is absent.
        self.cancel.check()?;
        self.listings.check()?;
        let Builder { table, mut problems, .. } = read;
        let mut of_layout = std::mem::take(&mut *lock(&self.problems));
        of_layout.sort_by(|a, b| (&a.file, a.line, &a.message).cmp(&(&b.file, b.line, &b.message)));
        of_layout.dedup();
        problems.extend(of_layout);
        problems.sort_by(|a, b| (paths::bytes(&a.file), a.line).cmp(&(paths::bytes(&b.file), b.line)));
        if table.is_empty() {
            let mut errors = problems.iter().filter(|problem| problem.severity == Severity::Error);
            let message = match (errors.next(), errors.count()) {
                (None, _) => format!("nothing to scan: no image has {format} annotations here"),
                (Some(only), 0) => format!("no image could be used: {only}"),
                (Some(first), more) => format!("no image could be used: {first} (and {more} more problems)"),
            };
            return Err(Error::malformed(message).in_file(&self.path));
        }
        let notes = std::mem::take(&mut *lock(&self.notes));
        Ok(Annotations { table: Arc::new(table), format, problems, notes })
    }
}
