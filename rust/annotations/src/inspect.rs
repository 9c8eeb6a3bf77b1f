//! The checks that need every image's bytes: does it decode, is it there twice, do its boxes fit it.

use std::collections::HashMap;

use rayon::prelude::*;
use stoker_image::Shape;
use stoker_image::codec::Header;
use stoker_runtime::cancel::Interrupt;
use stoker_runtime::{Pool, Progress, Result, files};
use twox_hash::XxHash3_128;

use crate::{AnyTable, Problem, Row};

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
            AnyTable::Detection(table) => misfits(table.row(index), &header),
            _ => Vec::new(),
        };
        Ok((XxHash3_128::oneshot(&bytes), problems))
    };
    progress.expect(source.len() as u64);
    Pool::resident(threads)?.run(interrupt, |cancel| {
        let examine_row = |index| {
            let outcome = match cancel.scope(|| examine(index)) {
                Err(error) if error.is_transient() => return Err(error),
                outcome => outcome,
            };
            progress.advance(1);
            cancel.check().map(|()| outcome)
        };
        let outcomes = (0..source.len()).into_par_iter().map(examine_row).collect::<Result<Vec<_>>>()?;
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
