//! The few primitives that only the corruptions need. All take uint8.

use serde::Serialize;
use stoker_image::filter::edges;
use stoker_image::{Image, Shape, View};
use stoker_runtime::Result;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::random::Words;

use crate::plan::Kernel;

#[derive(Debug, Serialize)]
#[serde(tag = "primitive", rename_all = "snake_case")]
pub enum Corrupting {
    /// Each level becomes a Poisson count, of which `most` is white.
    Photons { most: usize, seed: u64 },
    /// From the bottom right, each RGB pixel takes the colour of one up to `reach` away.
    Scatter { reach: usize, rounds: usize, seed: u64 },
    /// Pillow's box filter down to `cells` of RGB, and its nearest pixel back up.
    Pixelate { cells: [usize; 2] },
    /// As `f32`, how far each pixel is from one of Canny's edges, up to 20.
    EdgeDistance {},
}

impl Kernel for Corrupting {
    fn write(&self, source: View<'_>, target: &mut Image) -> Result<()> {
        match *self {
            Self::Photons { most, seed } => photons(source, most, Words(seed), target),
            Self::Scatter { reach, rounds, seed } => scatter(source, reach, rounds, Words(seed), target),
            Self::Pixelate { cells } => pixelate(source, cells, target),
            Self::EdgeDistance {} => edge_distance(source, target),
        }
    }

    fn cost(&self) -> usize {
        20
    }
}

fn photons(source: View<'_>, most: usize, words: Words, target: &mut Image) -> Result<()> {
    // For each level, the words from which on the count is over 0, over 1 and so on.
    let ladder = |level: usize| {
        let mean = (level * most) as f64 / 255.0;
        let (mut chance, mut total) = ((-mean).exp(), 0.0);
        std::array::from_fn(|count| {
            total += chance;
            chance *= mean / (count + 1) as f64;
            if count < most { (total * 2f64.powi(24)) as u32 } else { u32::MAX }
        })
    };
    let ladders: Vec<[u32; 64]> = (0..256).map(ladder).collect();
    let levels: Vec<u8> = (0..=most).map(|count| (count * 255 / most) as u8).collect();
    for (y, row) in target.rows_mut().enumerate() {
        checkpoint()?;
        for (index, (to, &level)) in (y * row.len()..).zip(row.iter_mut().zip(source.row(y))) {
            let word = words.at(index as u32) >> 8;
            *to = levels[ladders[usize::from(level)].partition_point(|&rung| rung <= word)];
        }
    }
    Ok(())
}

fn scatter(source: View<'_>, reach: usize, rounds: usize, words: Words, target: &mut Image) -> Result<()> {
    let Shape { height, width, .. } = source.shape();
    target.data_mut().copy_from_slice(source.data());
    let pixels = target.data_mut().as_chunks_mut::<3>().0;
    for round in 0..rounds {
        for y in (reach + 1..=height.saturating_sub(reach)).rev() {
            checkpoint()?;
            for x in (reach + 1..=width.saturating_sub(reach)).rev() {
                let word = words.at(((round * height + y) * width + x) as u32) as usize;
                let [down, across] = [word >> 16, word & 0xFFFF].map(|half| (half * 2 * reach) >> 16);
                pixels[y * width + x] = pixels[(y + down - reach) * width + x + across - reach];
            }
        }
    }
    Ok(())
}

fn pixelate(source: View<'_>, [rows, columns]: [usize; 2], target: &mut Image) -> Result<()> {
    let Shape { height, width, .. } = source.shape();
    let span = |cell: usize, count: usize, side: usize| {
        let edge = |cell: usize| (2 * cell * side + count) / (2 * count);
        edge(cell)..edge(cell + 1)
    };
    // Pillow adds up its steps, and the rounding decides where a pixel lies between two cells.
    let cells = |count: usize, side: usize| {
        let step = count as f64 / side as f64;
        std::iter::successors(Some(step / 2.0), move |place| Some(place + step))
            .take(side)
            .map(move |place| (place as usize).min(count - 1))
    };
    let mean = |total: u32, count: usize| (2 * total + count as u32) / (2 * count as u32);
    let spans: Vec<_> = (0..columns).map(|cell| span(cell, columns, width)).collect();
    let of_columns: Vec<usize> = cells(columns, width).collect();
    let (mut colours, mut current) = (vec![[0; 3]; columns], None);
    for (row, cell) in target.rows_mut().zip(cells(rows, height)) {
        checkpoint()?;
        if current.replace(cell) != Some(cell) {
            let down = span(cell, rows, height);
            for (colour, across) in colours.iter_mut().zip(&spans) {
                let add =
                    |sums: [u32; 3], more: [u32; 3]| [0, 1, 2].map(|channel| sums[channel] + more[channel]);
                let along = |y: usize| {
                    let pixels = source.row(y).as_chunks::<3>().0[across.clone()].iter();
                    pixels
                        .map(|pixel| pixel.map(u32::from))
                        .fold([0; 3], add)
                        .map(|sum| mean(sum, across.len()))
                };
                *colour = down.clone().map(along).fold([0; 3], add).map(|sum| mean(sum, down.len()) as u8);
            }
        }
        row.as_chunks_mut().0.iter_mut().zip(&of_columns).for_each(|(to, &cell)| *to = colours[cell]);
    }
    Ok(())
}

fn edge_distance(source: View<'_>, target: &mut Image) -> Result<()> {
    /// Rows up, columns to the side, and the length in 1/1024 pixels: the half of OpenCV's 5 x 5 chamfer that lies behind.
    const STEPS: [(usize, isize, u16); 8] = [
        (0, -1, 1024),
        (1, 0, 1024),
        (1, -1, 1434),
        (1, 1, 1434),
        (1, -2, 2250),
        (1, 2, 2250),
        (2, -1, 2250),
        (2, 1, 2250),
    ];
    let (Shape { height, width, .. }, edges) =
        (source.shape(), edges::canny(source, [50.0, 150.0], 3, false)?);
    let mut distances: Vec<u16> =
        edges.view().data().iter().map(|&edge| if edge == 0 { 20 * 1024 } else { 0 }).collect();
    for _ in 0..2 {
        for y in 0..height {
            checkpoint()?;
            for x in 0..width {
                let through = |&(up, aside, length): &(usize, isize, u16)| {
                    let (y, x) = (y.checked_sub(up)?, x.checked_add_signed(aside).filter(|&x| x < width)?);
                    Some(distances[y * width + x] + length)
                };
                distances[y * width + x] =
                    STEPS.iter().filter_map(through).fold(distances[y * width + x], u16::min);
            }
        }
        distances.reverse();
    }
    let levels = bytemuck::cast_slice_mut::<u8, f32>(target.data_mut());
    levels.iter_mut().zip(distances).for_each(|(level, distance)| *level = f32::from(distance) / 1024.0);
    Ok(())
}
