//! The statistics of the features of a list's clips.

use stoker_audio::{FrontEnd, RowMoments};
use stoker_runtime::cancel::Interrupt;
use stoker_runtime::{ErrorKind, Pool, Progress, Result, files};
use stoker_source::walk;

use crate::Problem;
use crate::speech::Manifest;

/// Clips whose results are held at once, to be merged in their order.
const CLIPS_PER_ROUND: usize = 4096;

#[derive(Default)]
pub struct Stats {
    pub moments: RowMoments,
    /// The seconds of each clip that could be read.
    pub durations: Vec<f64>,
    pub problems: Vec<Problem>,
}

pub fn of_entries(
    manifest: &Manifest,
    entries: &[usize],
    front_end: &FrontEnd,
    threads: usize,
    progress: &Progress,
    interrupt: Interrupt<'_>,
) -> Result<Stats> {
    let rate = front_end.settings.sample_rate;
    let measure = |entry: usize| {
        let samples =
            files::retrying(|| manifest.load_channel(entry, Some(rate), None, front_end.settings.filter()))?
                .samples;
        let moments = front_end.moments(&samples).map_err(|error| error.in_file(manifest.path(entry)))?;
        progress.advance(1);
        Ok((samples.len() as f64 / f64::from(rate), moments))
    };
    progress.expect(entries.len() as u64);
    Pool::resident(threads)?.run(interrupt, |cancel| {
        let mut stats = Stats::default();
        for round in entries.chunks(CLIPS_PER_ROUND) {
            let of_entry = |entry| cancel.check().map(|()| cancel.scope(|| measure(entry)));
            for outcome in walk::map(&manifest.source, round, of_entry)? {
                match outcome {
                    Ok((seconds, moments)) => {
                        stats.durations.push(seconds);
                        stats.moments.merge(&moments);
                    }
                    Err(error) if matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::Memory) => {
                        return Err(error);
                    }
                    Err(error) => stats.problems.push(error.try_into()?),
                }
            }
        }
        Ok(stats)
    })
}
