//! The actions on labels and masks whose numbers are drawn.

use serde::Deserialize;
use stoker_image::buffer::last_pass::Patch;
use stoker_runtime::Result;

use crate::draw::builder::PlanBuilder;
use crate::draw::expression::{Evaluation, Id};
use crate::plan::holes::Holes;
use crate::plan::rules::LabelRule;
use crate::{Primitive, Subject};

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// As [`LabelRule::Correct`].
    Correct { box_shift: Id, point_scale: Id },
    /// What erasing `areas` of the image does to the rest of the sample. Masks change only with a `mask_fill`.
    Holes { areas: Id, mask_fill: Option<Id>, least_area: f64, least_visibility: f64, hides_points: bool },
}

impl Action {
    pub fn draw(&self, builder: &mut PlanBuilder, terms: &mut Evaluation<'_>) -> Result<()> {
        builder.labels_apart = true;
        match (self, builder.subject) {
            (&Self::Correct { box_shift, point_scale }, Subject::Coordinates) => {
                let (box_shift, point_scale) = (terms.numbers(box_shift)?, terms.numbers(point_scale)?);
                builder.plan.push(Primitive::Labels(LabelRule::Correct { box_shift, point_scale }));
            }
            (
                &Self::Holes { areas, least_area, least_visibility, hides_points, .. },
                Subject::Coordinates,
            ) => {
                let edges = |&[top, left, height, width]: &[f64; 4]| [left, top, left + width, top + height];
                let edges = Vec::from_iter(terms.values(areas)?.as_chunks().0.iter().map(edges));
                if !edges.is_empty() {
                    builder.plan.push(Primitive::Holes(Holes::new(
                        edges,
                        least_area,
                        least_visibility,
                        hides_points,
                    )));
                }
            }
            (
                &Self::Holes { areas, mask_fill: Some(fill), .. },
                Subject::Heatmap | Subject::SegmentationMap,
            ) => {
                let level = builder.blank.map_or_else(|| terms.number(fill), Ok)? as f32;
                for numbers in terms.values(areas)?.as_chunks::<4>().0 {
                    let area = super::levels::area(builder, numbers.map(|number| number as usize))?;
                    if area.height * area.width > 0 {
                        builder.plan.push(Primitive::Patch(Patch {
                            area,
                            values: vec![level; builder.shape().channels],
                        }));
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }
}
