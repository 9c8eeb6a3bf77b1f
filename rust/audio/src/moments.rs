//! The mean and the deviation of each row of features, over the frames of many clips.

use stoker_runtime::Result;
use stoker_runtime::cancel::checkpoint;

use crate::lanes::WIDEST;

#[derive(Default)]
pub struct RowMoments {
    frames: f64,
    /// For each row: its mean, and the sum of the squared distances from that.
    rows: Vec<[f64; 2]>,
}

impl RowMoments {
    /// `values` has rows of whole groups of frames.
    pub(crate) fn of(values: &[f32], frames: usize) -> Result<Self> {
        let of_row = |row: &[f32]| {
            let values = || row[..frames].iter().map(|&value| f64::from(value));
            let mean = values().sum::<f64>() / frames as f64;
            checkpoint().map(|()| [mean, values().map(|value| (value - mean).powi(2)).sum()])
        };
        let rows = values.chunks(frames.next_multiple_of(WIDEST)).map(of_row).collect::<Result<_>>()?;
        Ok(Self { frames: frames as f64, rows })
    }

    pub fn merge(&mut self, other: &Self) {
        self.rows.resize(other.rows.len(), [0.0; 2]);
        let share = other.frames / (self.frames + other.frames);
        for ([mean, squares], [other_mean, other_squares]) in self.rows.iter_mut().zip(&other.rows) {
            let gap = other_mean - *mean;
            *mean += gap * share;
            *squares += other_squares + gap * gap * self.frames * share;
        }
        self.frames += other.frames;
    }

    pub fn means(&self) -> Vec<f64> {
        self.rows.iter().map(|[mean, _]| *mean).collect()
    }

    pub fn deviations(&self) -> Vec<f64> {
        self.rows.iter().map(|[_, squares]| (squares / self.frames).sqrt()).collect()
    }
}
