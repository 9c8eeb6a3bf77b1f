//! Writing the views of a batch's rows into its arrays, once their shapes are known.

use rayon::prelude::*;
use stoker_annotations::ClassTable;
use stoker_image::buffer::last_pass;
use stoker_runtime::{Buffer, Error, Result};

use super::Row;
use super::soft_labels::Mixing;
use crate::tasks::pipeline::{Layout, View};
use crate::tasks::stacking::Stacking;
use crate::{Array, Column};

impl Stacking {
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
