//! Standing in for DALI's decoder where that would go wrong.

use std::path::PathBuf;

use rayon::prelude::*;
use stoker_runtime::cancel::Interrupt;
use stoker_runtime::{ErrorKind, Pool, Result};

use super::{AudioFile, Parts, Segment, after_tags, is_mp4, load_through, starts_container};
use crate::{Filter, Samples};

/// The samples at `rate` of each file that DALI's decoder would misread or refuse: that one trusts headers, knows no
/// MP3 or M4A, and lowers a rate without a filter. Formats that are unknown here are left to it.
pub fn load_where_dali_errs(
    paths: &[PathBuf],
    rate: u32,
    threads: usize,
    interrupt: Interrupt<'_>,
) -> Result<Vec<Option<Samples>>> {
    Pool::resident(threads)?.run(interrupt, |cancel| {
        let one = |path: &PathBuf| cancel.scope(|| load_unless_plain(&path.as_path().into(), rate));
        paths.par_iter().map(one).collect::<Vec<_>>().into_iter().collect()
    })
}

fn load_unless_plain(source: &AudioFile<'_>, rate: u32) -> Result<Option<Samples>> {
    let is_plain = || -> Result<bool> {
        let parts = match Parts::open(source, false, None) {
            Err(error) if error.kind() == ErrorKind::Unsupported => return Ok(true),
            Err(_) if !starts_container(&after_tags(&mut source.open()?.0, 0)?.1) => return Ok(true),
            parts => parts?,
        };
        let info = parts.part.info();
        Ok(!parts.is_mp3
            && !is_mp4(&after_tags(&mut source.open()?.0, 0)?.1)
            && info.rate <= rate
            && info.frames.is_some()
            && info.frames == Some(parts.length()?))
    };
    if super::watching(source.path, is_plain)? {
        return Ok(None);
    }
    load_through(source, Some(rate), Segment::default(), Filter::Widened).map(|audio| Some(audio.samples))
}
