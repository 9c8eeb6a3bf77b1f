//! Operations with a draw for each pixel.

use serde::Deserialize;
use stoker_runtime::Result;

use crate::Parameter;
use crate::draft::Draft;
use crate::draws::Draws;
use crate::field::Field;

/// A draw for each pixel, or for each of its channels.
#[derive(Debug, Clone, Deserialize)]
pub struct Elementwise {
    value: Parameter,
    per_channel: Parameter,
}

impl Elementwise {
    pub fn draw(&self, draft: &Draft, draws: &mut Draws<'_>) -> Result<Field> {
        let shape =
            if self.per_channel.happens(draws)? { draft.shape() } else { draft.shape().with_channels(1) };
        Field::draw(&self.value, draws, shape)
    }
}
