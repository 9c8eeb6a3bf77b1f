//! A switch for each quick path, so that a benchmark can time it and a test can compare it beside the library that it
//! bypasses. A quick path gives up on anything unusual, and the library then reads or refuses that.

use std::sync::atomic::{AtomicBool, Ordering};

use stoker_runtime::{Error, Result};

pub struct QuickPath(&'static str, AtomicBool);

pub(crate) static PLAIN_XML: QuickPath = QuickPath("plain_xml", AtomicBool::new(true));
pub(crate) static PLAIN_JSON: QuickPath = QuickPath("plain_json", AtomicBool::new(true));
pub(crate) static COCO_RUNS: QuickPath = QuickPath("coco_runs", AtomicBool::new(true));
pub(crate) static SMALL_FILES: QuickPath = QuickPath("small_files", AtomicBool::new(true));

impl QuickPath {
    #[inline]
    pub(crate) fn is_on(&self) -> bool {
        self.1.load(Ordering::Relaxed)
    }
}

pub fn switch(name: &str, is_on: bool) -> Result<()> {
    let found = [&PLAIN_XML, &PLAIN_JSON, &COCO_RUNS, &SMALL_FILES].into_iter().find(|path| path.0 == name);
    let path = found.ok_or_else(|| Error::argument(format!("there is no quick path {name:?}")))?;
    path.1.store(is_on, Ordering::Relaxed);
    Ok(())
}
