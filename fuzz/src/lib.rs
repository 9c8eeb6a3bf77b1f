//! What the targets share. A finding is a panic, an overflow, or more time or memory than `make fuzz` allows.

use std::path::{Component, Path, PathBuf};

use stoker_annotations::speech::Manifest;
use stoker_annotations::{DetectionTable, Outline};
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

/// The files of a data set, each of which starts with `@@ NAME` on a line.
pub fn files_in(mut data: &[u8]) -> impl Iterator<Item = (&Path, &[u8])> {
    std::iter::from_fn(move || {
        let rest = data.strip_prefix(b"@@ ")?;
        let (name, rest) = rest.split_at(rest.iter().position(|&byte| byte == b'\n')?);
        let end = rest.windows(3).position(|mark| mark == b"@@ ").unwrap_or(rest.len());
        data = &rest[end..];
        Some((Path::new(str::from_utf8(name).ok()?), &rest[1..end]))
    })
    .filter(|(name, _)| name.components().all(|part| matches!(part, Component::Normal(_))))
}

/// Asserts what the loaders rely on in every clip.
pub fn check_clips(manifest: &Manifest) {
    manifest.fingerprint(0..manifest.len());
    for clip in (0..manifest.len()).filter_map(|entry| manifest.clip(entry)) {
        let times = [Some(clip.segment.offset), clip.segment.duration, clip.duration];
        assert!(times.into_iter().flatten().all(|seconds| seconds >= 0.0), "{clip:?}");
    }
}

/// Asserts what the loaders rely on in the targets of every instance.
pub fn check_targets(table: &DetectionTable) {
    let instances = (0..table.source.len()).map(|index| table.row(index));
    for instance in instances.flat_map(|row| row.first_instance..row.first_instance + row.boxes.len()) {
        match table.outline(instance) {
            Outline::None => {}
            Outline::Rings(rings) => {
                assert!(
                    rings
                        .iter()
                        .all(|ring| ring.len() >= 3 && ring.as_flattened().iter().all(|at| at.is_finite()))
                )
            }
            Outline::Runs { height, width, runs } => {
                assert_eq!(
                    runs.iter().map(|&run| u64::from(run)).sum::<u64>(),
                    u64::from(height) * u64::from(width)
                )
            }
        }
        assert_eq!(table.keypoints(instance).len(), table.keypoint_count());
        assert!(table.corners(instance).unwrap_or_default().as_flattened().iter().all(|at| at.is_finite()));
    }
    assert!(
        table
            .mirrored_keypoints()
            .unwrap_or_default()
            .iter()
            .all(|&at| (at as usize) < table.keypoint_count())
    );
}
