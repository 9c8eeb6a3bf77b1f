//! The tags that programs put before and after audio of any format.

pub const ID3V1_BYTES: u64 = 128;

/// The size of the ID3v2 tag that `bytes` start with.
pub fn id3v2_size(bytes: &[u8]) -> Option<u64> {
    let [b'I', b'D', b'3', _, _, flags, a, b, c, d, ..] = *bytes else { return None };
    let size = [a, b, c, d].iter().fold(0, |size, byte| size << 7 | u64::from(byte & 0x7F));
    Some(size + if flags & 0x10 == 0 { 10 } else { 20 })
}

pub fn starts_tag(bytes: &[u8]) -> bool {
    [&b"ID3"[..], b"TAG", b"APETAG", b"LYRICS"].iter().any(|mark| bytes.starts_with(mark))
}
