//! What a pack says of itself in [`crate::CONTENTS_FILE`].

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use sha2::{Digest, Sha256};
use stoker_runtime::{Error, ErrorKind, Result, mapped};
use stoker_source::blobs::checksum;

use crate::{INDEX_FILE, VERSION, legacy};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Shard {
    pub file: String,
    pub rows: u64,
    pub size: u64,
    pub checksum: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Contents {
    version: u64,
    pub kind: String,
    /// The format of the data that was packed.
    pub source_format: String,
    samples: u64,
    /// The writer's notes, by which a second run tells the same data from other data.
    pub plan: Json,
    pub(crate) index_checksum: String,
    /// The checksums of the files from which `datasets` reads the classes and the shards. Version 1 has none.
    #[serde(default)]
    pub(crate) other_checksums: BTreeMap<String, String>,
    pub shards: Vec<Shard>,
    #[serde(skip)]
    pub(crate) legacy: Option<legacy::OldContents>,
}

/// A file's XXH3 of 64 bits, in hexadecimal.
pub fn file_checksum(file: &Path) -> Result<String> {
    Ok(spelled_checksum(&mapped::map(file).map_err(|error| error.in_file(file))?))
}

pub(crate) fn spelled_checksum(bytes: &[u8]) -> String {
    format!("{:016x}", checksum(bytes))
}

/// One spelling for every layout of the same JSON: that of Python's `json.dumps(sort_keys=True)`.
fn canonical(value: &Json) -> String {
    let escaped = |unit| match unit {
        ..0x7F => char::from(unit as u8).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    let member =
        |(key, value): (&String, _)| format!("{}: {}", canonical(&key.as_str().into()), canonical(value));
    match value {
        Json::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(canonical)).join(", ")),
        Json::Object(members) => format!("{{{}}}", Vec::from_iter(members.iter().map(member)).join(", ")),
        scalar => scalar.to_string().encode_utf16().map(escaped).collect(),
    }
}

fn seal(fields: &Json) -> Json {
    Sha256::digest(canonical(fields)).iter().map(|byte| format!("{byte:02x}")).collect::<String>().into()
}

pub(crate) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::malformed(format!("it is damaged: {cause}; copy it again, or pack into a new folder"))
}

impl Contents {
    /// Describes the pack in `folder`, whose index and `other_files` have been written.
    pub fn describe(
        folder: &Path,
        kind: &str,
        source_format: &str,
        plan: &str,
        shards: Vec<Shard>,
        other_files: Vec<String>,
    ) -> Result<Self> {
        let with_checksum = |name: String| Ok((name.clone(), file_checksum(&folder.join(name))?));
        Ok(Self {
            version: VERSION,
            kind: kind.into(),
            source_format: source_format.into(),
            samples: shards.iter().map(|shard| shard.rows).sum(),
            plan: plan.parse().map_err(|cause| Error::argument(format!("the plan is not JSON: {cause}")))?,
            index_checksum: file_checksum(&folder.join(INDEX_FILE))?,
            other_checksums: other_files.into_iter().map(with_checksum).collect::<Result<_>>()?,
            shards,
            legacy: None,
        })
    }

    pub fn to_json(&self) -> String {
        let mut fields = serde_json::json!(self);
        fields["checksum"] = seal(&fields);
        format!("{fields:#}\n")
    }

    pub(crate) fn from_json(text: &[u8]) -> Result<Self> {
        let mut fields: Json = serde_json::from_slice(text).map_err(damaged)?;
        let version = match fields["version"].as_u64() {
            Some(version @ 1..=VERSION) => version,
            Some(version @ 1..) => {
                let message = format!(
                    "the pack is of version {version}, and this stoker reads up to {VERSION}; upgrade stoker"
                );
                return Err(Error::new(ErrorKind::State, message));
            }
            _ => return Err(damaged(format!("the version is {}", fields["version"]))),
        };
        let stated = fields.as_object_mut().and_then(|members| members.remove("checksum"));
        let contents = Self::deserialize(&fields).map_err(damaged)?;
        // Version 1 had no checksum of its own.
        if (version > 1 || stated.is_some()) && stated != Some(seal(&fields)) {
            return Err(damaged("its checksum fails"));
        }
        let mut names =
            contents.shards.iter().map(|shard| &shard.file).chain(contents.other_checksums.keys());
        if names.any(|name| Path::new(name).file_name() != Some(name.as_ref()) || name.contains('\0')) {
            return Err(damaged("a shard must lie in the folder"));
        }
        let legacy = (version < 3).then(|| legacy::OldContents::deserialize(&fields)).transpose();
        Ok(Self { legacy: legacy.map_err(damaged)?, ..contents })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Version 2 was sealed by Python.
    #[test]
    fn json_is_spelled_as_by_python() {
        let value = serde_json::json!({"b": [1, null, "é\u{7F}\n\"🐈"], "a": {}});
        assert_eq!(canonical(&value), r#"{"a": {}, "b": [1, null, "\u00e9\u007f\n\"\ud83d\udc08"]}"#);
    }
}
