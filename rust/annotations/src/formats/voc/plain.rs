//! A quick way through the XML that labelling tools write: elements and text, and nothing else. It gives
//! up on anything more, errors included, and leaves that to a real parser.

/// What the XML is fed to. `None` from any call ends the attempt.
pub trait Sink<'a> {
    fn open(&mut self, tag: &'a str, at: usize) -> Option<()>;
    /// Whether the innermost open element's text is wanted.
    fn wants_text(&self) -> bool;
    fn text(&mut self, text: &'a str);
    fn close(&mut self) -> Option<()>;
}

const MAX_DEPTH: usize = 8;

/// The first `byte` from `from` on. The runs are too short for a call to `memchr` to pay.
#[inline(always)]
fn find(bytes: &[u8], mut from: usize, byte: u8) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    while let Some(word) = bytes.get(from..)?.first_chunk() {
        let differences = u64::from_le_bytes(*word) ^ (ONES * u64::from(byte));
        let matches = differences.wrapping_sub(ONES) & !differences & ONES << 7;
        if matches != 0 {
            return Some(from + matches.trailing_zeros() as usize / 8);
        }
        from += 8;
    }
    bytes[from..].iter().position(|&other| other == byte).map(|offset| from + offset)
}

#[inline(always)]
fn is_name(tag: &[u8]) -> bool {
    !tag.is_empty()
        && tag.iter().fold(true, |fits, byte| fits & (byte.is_ascii_alphanumeric() | (*byte == b'_')))
}

pub fn feed<'a>(xml: &'a str, sink: &mut impl Sink<'a>) -> Option<()> {
    let bytes = xml.as_bytes();
    if memchr::memchr(b'&', bytes).is_some() {
        return None;
    }
    let mut from = if xml.starts_with("<?xml ") { xml.find("?>")? } else { 0 };
    let mut has_root = false;
    let (mut open, mut depth) = ([b"".as_slice(); MAX_DEPTH], 0_usize);
    while let Some(at) = find(bytes, from, b'<') {
        if depth == 0 && std::mem::replace(&mut has_root, true) {
            return None;
        }
        if sink.wants_text() {
            sink.text(xml.get(from..at)?);
        }
        from = find(bytes, at, b'>')? + 1;
        match &bytes[at + 1..from - 1] {
            [b'/', tag @ ..] => {
                depth = depth.checked_sub(1).filter(|&outer| open[outer] == tag)?;
                sink.close()?;
            }
            [tag @ .., b'/'] if is_name(tag) => {
                sink.open(xml.get(at + 1..from - 2)?, at)?;
                sink.close()?;
            }
            written => {
                // labelImg marks files that someone has checked.
                let tag = if is_name(written) {
                    written
                } else {
                    written.strip_suffix(b" verified=\"yes\"").filter(|tag| is_name(tag))?
                };
                *open.get_mut(depth)? = tag;
                depth += 1;
                sink.open(xml.get(at + 1..at + 1 + tag.len())?, at)?;
            }
        }
    }
    (has_root && depth == 0).then_some(())
}
