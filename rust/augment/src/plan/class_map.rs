//! The loaders' class maps. The affine steps at the end of a plan and the fit become one sampling of the nearest pixel,
//! since each sampling of its own would move the edges of the classes by up to half a pixel.

use stoker_image::geometry::letterbox::Placement;
use stoker_image::{Dtype, Image, Matrix, Shape};
use stoker_runtime::{Result, budget};

use crate::plan::Motion;
use crate::plan::run::run;
use crate::{Plan, Primitive};

/// A position this close below the edge of a pixel counts as on it, so that rounding noise decides no tie.
const TIE: f64 = 1e-6;

pub struct FoldedMap {
    /// Each class plus one, as int32. So 0, which a step fills in, is no class.
    source: Image,
    /// These start from the placement's pixels. The source's frame is the last.
    frames: Vec<(Matrix, Shape)>,
}

impl FoldedMap {
    /// `plan` is from [`crate::Program::draw_class_map`], and `classes` has one for each pixel of its input.
    pub fn new(plan: &Plan, classes: impl Iterator<Item = u16>, placement: Placement) -> Result<Self> {
        let mut source = Image::typed(plan.input, Dtype::I32)?;
        let pixels: &mut [i32] = bytemuck::cast_slice_mut(source.data_mut());
        pixels.iter_mut().zip(classes).for_each(|(pixel, class)| *pixel = i32::from(class) + 1);
        let mut back = placement.stretch(plan.output()).inverse().unwrap_or(Matrix::IDENTITY);
        let (mut frames, mut exact) = (vec![(back, plan.output())], &plan.steps[..]);
        while let [earlier @ .., step] = exact {
            match (step.motion(), &step.primitive) {
                (Motion::Affine(matrix), _) => match matrix.inverse() {
                    Some(inverse) => back = back.then(inverse),
                    None => break,
                },
                (_, Primitive::DropBoxes { .. }) => {}
                _ => break,
            }
            frames.push((back, step.input));
            exact = earlier;
        }
        Self { source: run(exact, source)?, frames }.compacted(placement)
    }

    /// A very large map is sampled now, since a sample that waits for its batch is outside the budget for decoding.
    fn compacted(self, Placement { height, width, .. }: Placement) -> Result<Self> {
        let (shape, held) = (self.source.shape().resized(height, width), self.source.view());
        if held.data().len() as u64 <= budget::UNCOUNTED || held.shape().len() <= 2 * shape.len() {
            return Ok(self);
        }
        let (unchanged, mut row) = (Vec::from_iter(0..=i64::from(u16::MAX) + 1), vec![0; width]);
        let mut source = Image::typed(shape, Dtype::I32)?;
        for (y, bytes) in source.rows_mut().enumerate() {
            self.write_row(y, &unchanged, &mut row);
            bytemuck::cast_slice_mut(bytes).iter_mut().zip(&row).for_each(|(to, &from)| *to = from as i32);
        }
        Ok(Self { source, frames: vec![(Matrix::IDENTITY, shape)] })
    }

    /// Row `y` of the placement. The first of `labels` is for wherever the image is not, and then comes one for each class.
    pub fn write_row(&self, y: usize, labels: &[i64], row: &mut [i64]) {
        let position =
            |matrix: Matrix, x: usize| matrix.apply([x as f64 + 0.5, y as f64 + 0.5]).map(|at| at + TIE);
        let is_shown = |x: &usize| {
            self.frames.iter().all(|&(matrix, shape)| {
                let [across, down] = position(matrix, *x);
                (0.0..shape.width as f64).contains(&across) && (0.0..shape.height as f64).contains(&down)
            })
        };
        // The frames are convex, so what they all show of a row is one stretch.
        let start = (0..row.len()).find(is_shown).unwrap_or(row.len());
        let end = (start..row.len()).rfind(is_shown).map_or(start, |last| last + 1);
        row[..start].fill(labels[0]);
        row[end..].fill(labels[0]);
        let (to_source, shape) = self.frames[self.frames.len() - 1];
        let classes: &[i32] = bytemuck::cast_slice(self.source.view().data());
        for (x, class) in (start..).zip(&mut row[start..end]) {
            let [across, down] = position(to_source, x).map(|at| at as u32 as usize);
            let found = classes[down.min(shape.height - 1) * shape.width + across.min(shape.width - 1)];
            *class = *labels.get(found as usize).unwrap_or(&labels[0]);
        }
    }
}
