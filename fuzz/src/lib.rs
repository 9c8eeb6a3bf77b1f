//! What the targets share. A finding is a panic, an overflow, or more time or memory than `make fuzz` allows.

use std::path::PathBuf;

use stoker_runtime::{ErrorKind, Result, limits};

/// Lowers the limits so that honest work stays inside the fuzzer's caps.
pub fn prepare() {
    limits::MAX_PIXELS.set(1 << 20);
    limits::MAX_AUDIO_SAMPLES.set(1 << 22);
    limits::POOL_BYTES.set(1 << 24);
    // libFuzzer's hook would also abort on the panics of libraries that we catch on purpose.
    std::panic::set_hook(Box::new(|panic| {
        if panic.location().is_none_or(|place| !place.file().contains("registry")) {
            eprintln!("{panic}");
            std::process::abort();
        }
    }));
}

/// Any refusal will do, but for the one that stands for a bug.
pub fn accepted<T>(outcome: Result<T>) -> Option<T> {
    outcome.inspect_err(|error| assert_ne!(error.kind(), ErrorKind::Internal, "{error}")).ok()
}

/// An empty folder, deep enough that `..` leads to nothing else.
pub fn scratch() -> PathBuf {
    let top = std::env::temp_dir().join(format!("stoker-fuzz-{}", std::process::id()));
    let folder = top.join("a/b/set");
    std::fs::remove_dir_all(&folder).ok();
    std::fs::create_dir_all(&folder).unwrap();
    folder
}
