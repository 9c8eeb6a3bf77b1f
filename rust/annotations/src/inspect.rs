//! The checks that need every image's bytes: does it decode, is it there twice, do its labels fit it.

use std::collections::HashMap;

use stoker_image::codec::{Header, decode_class_map};
use stoker_image::{Dtype, Matrix, Shape};
use stoker_runtime::cancel::Interrupt;
use stoker_runtime::{Error, Pool, Progress, Result, budget, files};
use stoker_source::walk;
use twox_hash::XxHash3_128;

use crate::table::segmentation::check_map_size;
use crate::{AnyTable, DetectionTable, Outline, Problem, Row, SegmentationTable};

/// The problems of a data set's images, in its order.
pub fn inspect(
    any_table: &AnyTable,
    threads: usize,
    progress: &Progress,
    interrupt: Interrupt<'_>,
) -> Result<Vec<Problem>> {
    let source = any_table.source();
    let examine = |index| {
        let bytes = files::retrying(|| source.read(index))?;
        let header = Header::of_bytes(&bytes)?;
        // A reduced decode still reads every bit.
        header.decode(&bytes, f64::INFINITY)?;
        let problems = match any_table {
            AnyTable::Detection(table) => {
                [misfits(table.row(index), &header), misfit_targets(table, table.row(index), &header)]
                    .concat()
            }
            AnyTable::Segmentation(table) => match check_map(table, index, &header) {
                Ok(()) => Vec::new(),
                Err(error) => vec![error.in_file(table.map_path(index)).try_into()?],
            },
            _ => Vec::new(),
        };
        Ok((XxHash3_128::oneshot(&bytes), problems))
    };
    progress.expect(source.len() as u64);
    Pool::resident(threads)?.run(interrupt, |cancel| {
        let examine_row = |index| {
            let outcome = match cancel.scope(|| budget::scope(|| examine(index))) {
                Err(error) if error.is_transient() => return Err(error),
                outcome => outcome,
            };
            progress.advance(1);
            cancel.check().map(|()| outcome)
        };
        let outcomes = walk::map(source, &Vec::from_iter(0..source.len()), examine_row)?;
        let (mut problems, mut firsts) = (Vec::new(), HashMap::new());
        for (index, outcome) in outcomes.into_iter().enumerate() {
            let path = &source.path(index);
            match outcome {
                Err(error) => problems.push(error.in_file(path).try_into()?),
                Ok((hash, found)) => {
                    problems.extend(found);
                    let first = *firsts.entry(hash).or_insert(index);
                    if first != index {
                        let message = format!("the file is a duplicate of {}", source.path(first).display());
                        problems.push(Problem::warning(path, None, message));
                    }
                }
            }
        }
        Ok(problems)
    })
}

/// What is wrong between an image and its boxes.
fn misfits(row: Row<'_>, header: &Header) -> Vec<Problem> {
    let (to_upright, Shape { width, height, .. }) = (row.to_upright(header), header.upright());
    let mut problems = Vec::from_iter(row.ambiguity(header));
    for edges in row.boxes {
        let [x1, y1, x2, y2] = to_upright.bounds(edges.map(f64::from));
        if x2 <= 0.0 || y2 <= 0.0 || x1 >= width as f64 || y1 >= height as f64 {
            let message = format!(
                "the box {edges:?} lies outside the {width} x {height} image, so the loader drops it"
            );
            problems.push(Problem::error(row.path, None, message));
        } else if x2 <= 1.0 && y2 <= 1.0 {
            let message =
                format!("the box {edges:?} lies within one pixel; are these fractions where pixels belong?");
            problems.push(Problem::warning(row.path, None, message));
        }
    }
    problems
}

/// What is wrong between an image and the other targets of its instances.
fn misfit_targets(table: &DetectionTable, row: Row<'_>, header: &Header) -> Vec<Problem> {
    let (to_upright, upright) = (row.to_upright(header), header.upright());
    let Shape { width, height, .. } = if to_upright == Matrix::IDENTITY { upright } else { header.stored };
    let mut problems = Vec::new();
    for (number, instance) in (row.first_instance..).take(row.boxes.len()).enumerate() {
        match table.outline(instance) {
            Outline::Runs { height: down, width: across, .. }
                if [down as usize, across as usize] != [height, width] =>
            {
                let message = format!(
                    "the run lengths of instance {number} fill {across} x {down} pixels, but the image is {width} x {height}"
                );
                problems.push(Problem::error(row.path, None, message));
            }
            Outline::Rings(rings) => {
                let [x1, y1, x2, y2] = row.boxes[number];
                let points = || rings.iter().copied().flatten();
                let is_beyond = |axis: usize, low, high| {
                    points().all(|point| point[axis] < low) || points().all(|point| point[axis] > high)
                };
                if is_beyond(0, x1, x2) || is_beyond(1, y1, y2) {
                    let message = format!("the polygon of instance {number} lies outside its box");
                    problems.push(Problem::warning(row.path, None, message));
                }
            }
            _ => {}
        }
        let is_outside = |&&[x, y, visibility]: &&[f32; 3]| {
            visibility > 0.0 && !((0.0..=width as f32).contains(&x) && (0.0..=height as f32).contains(&y))
        };
        if let Some([x, y, _]) = table.keypoints(instance).iter().find(is_outside) {
            let message = format!(
                "the keypoint at ({x}, {y}) of instance {number} lies outside the {width} x {height} image, so the \
                 loader gives it visibility 0"
            );
            problems.push(Problem::warning(row.path, None, message));
        }
    }
    problems
}

/// Fails unless the class map decodes, has its image's size, and holds only classes and the value for no class.
fn check_map(table: &SegmentationTable, index: usize, image: &Header) -> Result<()> {
    const IGNORED: usize = 255;
    let map = decode_class_map(&files::retrying(|| table.read_map(index))?)?;
    check_map_size(map.shape(), image)?;
    let (count, bytes) = (table.classes().len(), map.view().data());
    let is_unknown = |&value: &usize| count > 0 && value >= count && value != IGNORED;
    let unknown = match map.dtype() {
        Dtype::U8 => bytes.iter().map(|&value| usize::from(value)).find(is_unknown),
        _ => bytes.as_chunks().0.iter().map(|&value| usize::from(u16::from_ne_bytes(value))).find(is_unknown),
    };
    unknown.map_or(Ok(()), |value| {
        Err(Error::malformed(format!(
            "the class map holds {value}, but there are {count} classes, numbered from 0"
        )))
    })
}
