//! The checks that need every image's bytes: does it decode, is it there twice, do its boxes fit it.

use std::collections::HashMap;

use rayon::prelude::*;
use stoker_image::Shape;
use stoker_image::codec::Header;
use stoker_runtime::cancel::Interrupt;
use stoker_runtime::{Pool, Progress, Result, files};
use twox_hash::XxHash3_128;

use crate::table::frames::Frame;
use crate::{Problem, Row, Table};

/// The problems of the table's images, in its order.
pub fn inspect(
    table: &Table,
    threads: usize,
    progress: &Progress,
    interrupt: Interrupt<'_>,
) -> Result<Vec<Problem>> {
    progress.expect(table.len() as u64);
    Pool::resident(threads)?.run(interrupt, |cancel| {
        let examine_row = |index| {
            let outcome =
                match cancel.scope(|| examine(table.row(index), &files::retrying(|| table.read(index))?)) {
                    Err(error) if error.is_transient() => return Err(error),
                    outcome => outcome,
                };
            progress.advance(1);
            cancel.check().map(|()| outcome)
        };
        let outcomes = (0..table.len()).into_par_iter().map(examine_row).collect::<Result<Vec<_>>>()?;
        let (mut problems, mut firsts) = (Vec::new(), HashMap::new());
        for (index, outcome) in outcomes.into_iter().enumerate() {
            let path = table.row(index).path;
            match outcome {
                Err(error) => problems.push(error.in_file(path).try_into()?),
                Ok((hash, found)) => {
                    problems.extend(found);
                    let first = *firsts.entry(hash).or_insert(index);
                    if first != index {
                        let message =
                            format!("the file is a duplicate of {}", table.row(first).path.display());
                        problems.push(Problem::warning(path, None, message));
                    }
                }
            }
        }
        Ok(problems)
    })
}

/// The hash of the file, and what is wrong between it and its boxes.
fn examine(row: Row<'_>, bytes: &[u8]) -> Result<(u128, Vec<Problem>)> {
    let header = Header::of_bytes(bytes)?;
    // A reduced decode still reads every bit.
    header.decode(bytes, f64::INFINITY)?;

    let Frame { to_upright, doubt } = row.frame(&header);
    let Shape { width, height, .. } = header.upright();
    let mut problems = Vec::from_iter(doubt);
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
    Ok((XxHash3_128::oneshot(bytes), problems))
}
