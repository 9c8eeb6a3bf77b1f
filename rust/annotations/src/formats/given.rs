//! Tables for callers that find the files themselves, as EasyCV's sources do.

use std::path::{Path, PathBuf};

use stoker_runtime::cancel::Interrupt;
use stoker_runtime::{Cancel, Error, Pool, Progress, Result};
use stoker_source::folders::Listings;
use stoker_source::paths;

use crate::formats::builder::{Builder, Scratch, named_by_number};
use crate::formats::{voc, yolo};
use crate::{Problem, Scanned, text};

/// The format of a table that no reader of ours found on its own.
const GIVEN: &str = "source";

/// What a label file holds.
pub enum LabelFormat {
    Voc,
    /// Boxes stay fractions, and labels are the numbers as written.
    Yolo {
        delimiter: String,
    },
}

/// Reads (image, label file) pairs in their order. Images are taken on trust.
pub fn read_pairs(
    pairs: &[(PathBuf, PathBuf)],
    format: &LabelFormat,
    threads: usize,
    progress: &Progress,
    interrupt: Interrupt<'_>,
) -> Result<Scanned> {
    let read_pair = |(image, label): &(PathBuf, PathBuf), builder: &mut Builder, scratch: &mut Scratch| {
        let text = text::read(label, &mut scratch.bytes)?;
        let size = match format {
            LabelFormat::Voc => voc::read_text(&text, label, None, None, builder)?.size,
            LabelFormat::Yolo { delimiter } => {
                yolo::read_fractions(&text.content, delimiter, label, builder, &mut scratch.numbers)?;
                [None; 2]
            }
        };
        builder.end_image(image, size);
        Ok(())
    };
    let read_all = |cancel: &Cancel| Builder::from_files_with(pairs, cancel, progress, read_pair);
    // A user's own parser may come here once for each file.
    let mut read = if pairs.len() == 1 {
        read_all(&Cancel::default())
    } else {
        Pool::resident(threads)?.run(interrupt, read_all)
    }?;
    if let LabelFormat::Voc = format {
        read.name_classes(None);
    } else {
        read.table.classes = named_by_number(Vec::new(), &read.table.targets.labels);
    }
    read.finish(GIVEN, Path::new(""))
}

/// The text of a file, however it was saved, and a warning if its encoding was guessed.
pub fn read_text(path: &Path) -> Result<(String, Option<Problem>)> {
    if path.extension().is_some_and(|suffix| suffix.eq_ignore_ascii_case("gz")) {
        let cancel = Cancel::default();
        let mut blocks = text::blocks::Blocks::open(path, &cancel)?;
        return Ok((blocks.whole()?, blocks.encoding_warning()));
    }
    let mut bytes = Vec::new();
    let text = text::read(path, &mut bytes)?;
    let warning = text.encoding_warning(path);
    Ok((text.content.into_owned(), warning))
}

/// The files with one of these `extensions` beneath `root`, by their paths from it, and the folders that cannot be listed.
pub fn list_files(root: &Path, extensions: &[&str], cancel: &Cancel) -> Result<(Vec<PathBuf>, Vec<Problem>)> {
    let tree = Listings::new(cancel).walk(root)?;
    let relative = |path: PathBuf| path.strip_prefix(root).map(Path::to_owned).unwrap_or(path);
    let files = tree.files(extensions).into_iter().map(|file| relative(file.path())).collect();
    Ok((
        files,
        tree.failures
            .iter()
            .map(|error| Problem::of_error(&error.clone().about("the folder cannot be listed")))
            .collect(),
    ))
}

/// Collects images with their boxes into a table.
#[derive(Default)]
pub struct Collector(Builder);

impl Collector {
    pub fn push(
        &mut self,
        image: &Path,
        size: [Option<u32>; 2],
        boxes: &[[f32; 4]],
        labels: &[i64],
        crowd: &[bool],
    ) -> Result<()> {
        let refuse = |message: String| Err(Error::malformed(message).in_file(image));
        if boxes.len() != labels.len() || boxes.len() != crowd.len() {
            return refuse(format!(
                "there are {} boxes, {} labels and {} crowd flags",
                boxes.len(),
                labels.len(),
                crowd.len()
            ));
        }
        if let Some(edges) = boxes.iter().find(|edges| !edges.iter().all(|value| value.is_finite())) {
            return refuse(format!("the box {edges:?} is not made of finite numbers"));
        }
        if let Some(label) = labels.iter().find(|label| !(0..1 << 20).contains(*label)) {
            return refuse(format!("{label} is not a label; labels count from 0"));
        }
        for ((&edges, &label), &crowd) in boxes.iter().zip(labels).zip(crowd) {
            self.0.push_box(edges, label, crowd);
        }
        self.0.end_image(&paths::absolute(image)?, size);
        Ok(())
    }

    /// Labels beyond `classes` are named by their numbers.
    pub fn finish(mut self, classes: Vec<String>) -> Result<Scanned> {
        self.0.table.classes = named_by_number(classes, &self.0.table.targets.labels);
        self.0.finish(GIVEN, Path::new(""))
    }
}
