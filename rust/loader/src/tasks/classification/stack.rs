//! Writing the views of a batch's rows into its arrays, once their shapes are known.

use rayon::prelude::*;
use stoker_annotations::ClassTable;
use stoker_image::Dtype;
use stoker_image::buffer::last_pass::{self, Layer, Output};
use stoker_image::geometry::letterbox::Canvas;
use stoker_runtime::{Buffer, Error, Result};

use super::Row;
use super::soft_labels::Mixing;
use crate::tasks::pipeline::{Layout, View};
use crate::{Array, Column};

/// How the loader's arguments change what a transform gives.
#[derive(Debug, Clone, Copy)]
pub struct Stacking {
    /// What floats are stored as, unless they are to stay as they are.
    floats: Option<Dtype>,
    channels_last: bool,
}

impl View {
    fn layer(&self) -> Layer<'_> {
        (self.pixels.image.view(), &self.pixels.pass)
    }
}

impl Stacking {
    pub fn of(canvas: &Canvas) -> Self {
        Self {
            floats: Some(canvas.dtype).filter(|&dtype| dtype == Dtype::F16),
            channels_last: canvas.channels_last,
        }
    }

    /// The shape and the dtype that `view` has in the batch.
    pub(crate) fn form(self, view: &View) -> (Vec<usize>, Output) {
        let (image, dtype) = (view.pixels.image.shape(), view.pixels.pass.dtype(view.pixels.image.dtype()));
        let is_planar = view.layout == Layout::ChannelsFirst && !self.channels_last;
        let shape = match &view.layout {
            Layout::Other(shape) => shape.clone(),
            _ if is_planar => vec![image.channels, image.height, image.width],
            _ => vec![image.height, image.width, image.channels],
        };
        (
            shape,
            Output {
                dtype: self.floats.filter(|_| dtype.is_float()).unwrap_or(dtype),
                is_planar,
                is_large: true,
            },
        )
    }

    /// One array, or one for each view if there are several.
    pub(super) fn stack(self, rows: &[&Row], mixing: Option<Mixing>, table: &ClassTable) -> Result<Column> {
        let describe = |row: &Row| {
            let forms = row
                .views
                .iter()
                .map(|view| self.form(view))
                .map(|(shape, output)| format!("{shape:?} of {}", output.dtype.name()));
            Vec::from_iter(forms).join(" and ")
        };
        let (first, form) = (rows[0], describe(rows[0]));
        if let Some(other) = rows.iter().find(|row| describe(row) != form) {
            let step = other.views.iter().chain(&first.views).find_map(|view| view.sized_by.as_ref());
            let culprit =
                step.map_or("the transform".into(), |step| format!("after its step {step}, the transform"));
            let message = format!(
                "{culprit} gave {} for this image, but {form} for {}; a batch needs one shape, so end with a resize or a crop",
                describe(other),
                table.source.path(first.index).display(),
            );
            return Err(Error::argument(message).in_file(table.source.path(other.index)));
        }
        let is_image = |view: &View| !matches!(&view.layout, Layout::Other(shape) if shape.len() != 2);
        if mixing.is_some() && !matches!(&first.views[..], [only] if is_image(only)) {
            return Err(Error::argument(format!(
                "mixup and cutmix need one image of each sample, and the transform gave {form}"
            )));
        }
        let array = |number: usize| {
            let ((shape, output), image) =
                (self.form(&first.views[number]), first.views[number].pixels.image.shape());
            let bytes = image.len() * output.dtype.size();
            let mut data = Buffer::new(bytes.saturating_mul(rows.len()))?;
            data.par_chunks_exact_mut(bytes.max(1)).enumerate().try_for_each(|(place, target)| {
                let opposite = mixing
                    .map(|mixing| (rows[rows.len() - 1 - place].views[number].layer(), mixing.on(image)));
                last_pass::write(rows[place].views[number].layer(), opposite, output, target)
            })?;
            Ok(Array { dtype: output.dtype.name(), shape: [&[rows.len()], &shape[..]].concat(), data })
        };
        match first.views.len() {
            1 => array(0).map(Column::Dense),
            count => (0..count).map(array).collect::<Result<_>>().map(Column::Ragged),
        }
    }
}
