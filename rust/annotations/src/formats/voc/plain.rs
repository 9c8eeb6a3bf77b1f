//! A quick way through the XML that labelling tools write: elements and text, and nothing else. It gives
//! up on anything more, errors included, and leaves that to a real parser.

use crate::text::words;

/// What the XML is fed to. `None` from any call ends the attempt.
pub trait Sink<'a> {
    fn open(&mut self, tag: &'a str, at: usize) -> Option<()>;
    /// Whether the innermost open element's text is wanted.
    fn wants_text(&self) -> bool;
    fn text(&mut self, text: &'a str);
    fn close(&mut self) -> Option<()>;
}

const MAX_DEPTH: usize = 8;
/// labelImg marks files that someone has checked.
const VERIFIED: &[u8] = b" verified=\"yes\">";

pub fn feed<'a>(xml: &'a str, sink: &mut impl Sink<'a>) -> Option<()> {
    let bytes = xml.as_bytes();
    if memchr::memchr(b'&', bytes).is_some() {
        return None;
    }
    let mut from = if xml.starts_with("<?xml ") { xml.find("?>")? } else { 0 };
    let mut has_root = false;
    let (mut open, mut depth) = ([""; MAX_DEPTH], 0_usize);
    while let Some(at) = words::find(bytes, from, |word| words::equal(word, b'<')) {
        if depth == 0 && std::mem::replace(&mut has_root, true) {
            return None;
        }
        if sink.wants_text() {
            sink.text(xml.get(from..at)?);
        }
        let closes = *bytes.get(at + 1)? == b'/';
        let start = at + 1 + usize::from(closes);
        // All of XML's punctuation comes before the letters.
        let end = words::find(bytes, start, |word| words::below(word, b'A'))?;
        let (tag, rest) = (xml.get(start..end).filter(|tag| !tag.is_empty())?, &bytes[end..]);
        if closes {
            depth = depth.checked_sub(1).filter(|&outer| open[outer] == tag && rest[0] == b'>')?;
            sink.close()?;
            from = end + 1;
        } else if rest.starts_with(b"/>") {
            sink.open(tag, at)?;
            sink.close()?;
            from = end + 2;
        } else {
            from = end
                + if rest[0] == b'>' { 1 } else { rest.starts_with(VERIFIED).then_some(VERIFIED.len())? };
            *open.get_mut(depth)? = tag;
            depth += 1;
            sink.open(tag, at)?;
        }
    }
    (has_root && depth == 0).then_some(())
}
