//! The check that needs every clip's file.

use stoker_runtime::{Cancel, ErrorKind, Result, files};
use stoker_source::walk;

use super::Manifest;
use crate::Problem;

/// For each usable entry, on the current pool: its duration by its file, or why that cannot be read. `deep` decodes it.
pub fn inspect(
    manifest: &Manifest,
    deep: bool,
    cancel: &Cancel,
) -> Result<Vec<(usize, std::result::Result<f64, Problem>)>> {
    let duration = |entry: usize| {
        let seconds = manifest.measure(entry)?;
        if !deep && seconds > 0.0 {
            return Ok(seconds);
        }
        let audio = manifest.load(entry, None)?;
        Ok(audio.samples.len() as f64 / f64::from(audio.rate))
    };
    let one = |entry| match cancel.scope(|| files::retrying(|| duration(entry))) {
        Err(error) if error.kind() == ErrorKind::Interrupted => Err(error),
        Err(error) => Ok((entry, Err(error.try_into()?))),
        Ok(seconds) => Ok((entry, Ok(seconds))),
    };
    let usable = Vec::from_iter((0..manifest.len()).filter(|&entry| manifest.clip(entry).is_some()));
    walk::map(&manifest.source, &usable, one)
}
