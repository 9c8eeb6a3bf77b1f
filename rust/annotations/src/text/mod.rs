//! Text as people save it: the one place that knows of encodings, line ends and spellings of numbers.

pub mod blocks;
pub mod json;
pub mod large_file;
pub mod lines;
pub mod quick_paths;
pub mod rows;
pub mod small_files;
pub mod words;
pub mod xml;

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use quick_xml::Reader;
use quick_xml::events::Event;
use stoker_runtime::limits::MAX_ANNOTATION_BYTES;
use stoker_runtime::{Error, ErrorKind, Result, files};

use crate::Problem;
use crate::problem::quoted;

/// Files that are read whole describe one image or list names; one this large is something else.
const MAX_WHOLE_BYTES: u64 = 1 << 30;
const HEAD_BYTES: u64 = 8192;
const GZIP: &[u8] = b"\x1F\x8B";
const POWERS: [f64; 16] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

pub struct Text<'a> {
    pub content: Cow<'a, str>,
    /// The first line that is not UTF-8, in a file that declares no other encoding.
    pub guessed_from: Option<u64>,
}

impl Text<'_> {
    /// Callers report this if they took more than ASCII from the text.
    pub fn encoding_warning(&self, file: &Path) -> Option<Problem> {
        self.guessed_from.map(|line| guessed_encoding(file, line))
    }
}

pub fn guessed_encoding(file: &Path, line: u64) -> Problem {
    let message = "the encoding is not UTF-8 and is not declared; the text was read as Windows-1252, so \
                   names may be garbled: save the file as UTF-8";
    Problem::warning(file, Some(line), message)
}

/// Reads a whole file into `buffer`, which callers reuse from file to file.
pub fn read<'a>(path: &Path, buffer: &'a mut Vec<u8>) -> Result<Text<'a>> {
    files::retrying(|| {
        let (mut file, len) = open(path)?;
        if len > MAX_WHOLE_BYTES {
            let message = format!("it has {len} bytes, and a file of this kind may have 1 GiB at most");
            return Err(Error::new(ErrorKind::Limit, message).in_file(path));
        }
        buffer.resize(len as usize, 0);
        file.read_exact(buffer).map_err(|cause| Error::from(cause).in_file(path))
    })?;
    decode(buffer).map_err(|error| error.in_file(path))
}

/// The start of a file, good enough to tell its format by. Empty if it cannot be read.
pub fn head(path: &Path) -> String {
    let mut bytes = Vec::new();
    // Whatever arrived before a failure still serves; the reader reports the failure.
    let _ = files::retrying(|| {
        bytes.clear();
        Ok(files::open(path)?.0.take(HEAD_BYTES).read_to_end(&mut bytes)?)
    });
    decode_head(&bytes)
}

fn decode_head(bytes: &[u8]) -> String {
    wide_encoding(bytes).unwrap_or(UTF_8).decode(bytes).0.into_owned()
}

/// Fails if a file that starts so is one of those that people name in the place of text.
fn refuse_binary(start: &[u8]) -> Result<()> {
    const KINDS: [(&[u8], &str); 7] = [
        (GZIP, "compressed with gzip, and not text; unpack it with gzip -d"),
        (b"\x28\xB5\x2F\xFD", "compressed with zstd, and not text; unpack it with zstd -d"),
        (b"\xFD7zXZ", "compressed with xz, and not text; unpack it with xz -d"),
        (b"BZh91AY&", "compressed with bzip2, and not text; unpack it with bzip2 -d"),
        (b"PK\x03\x04", "a zip archive or an Excel workbook, and not text"),
        (b"PAR1\x15", "a Parquet file, and not text; read it with stoker.scan(path, format=\"parquet\")"),
        (b"ARROW1\0", "an Arrow file, and not text; read it with stoker.scan(path, format=\"arrow\")"),
    ];
    let found = KINDS.iter().find(|(mark, _)| start.starts_with(mark));
    found.map_or(Ok(()), |(_, kind)| Err(Error::malformed(format!("it is {kind}"))))
}

fn refuse_zeros(bytes: &[u8]) -> Result<()> {
    let refusal = || Error::malformed("the file holds NUL bytes, so it is not UTF-8 or UTF-16 text");
    memchr::memchr(0, bytes).map_or(Ok(()), |_| Err(refusal()))
}

pub fn open(path: &Path) -> Result<(std::fs::File, u64)> {
    let (file, len) = files::open(path)?;
    let checked = MAX_ANNOTATION_BYTES.check(len, format_args!("a file of {len} bytes"));
    checked.map(|()| (file, len)).map_err(|error| error.in_file(path))
}

/// The encoding of text that is UTF-16. Without a byte-order mark, its first letter, which every format has in ASCII,
/// shows the byte order.
pub fn wide_encoding(start: &[u8]) -> Option<&'static Encoding> {
    match start {
        [1..=0x7F, 0, ..] => Some(UTF_16LE),
        [0, 1..=0x7F, ..] => Some(UTF_16BE),
        _ => Encoding::for_bom(start).map(|(encoding, _)| encoding).filter(|&encoding| encoding != UTF_8),
    }
}

/// The encoding in an XML declaration. One that claims UTF-16 in single bytes was saved again since.
fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let xml = Some(bytes.trim_ascii_start()).filter(|xml| xml.starts_with(b"<?xml"))?;
    let mut buffer = Vec::new();
    let Ok(Event::Decl(declaration)) = Reader::from_reader(xml).read_event_into(&mut buffer) else {
        return None;
    };
    Encoding::for_label(declaration.encoding()?.ok()?.as_bytes())
        .filter(|encoding| encoding.output_encoding() != UTF_8)
}

pub fn decode(bytes: &[u8]) -> Result<Text<'_>> {
    refuse_binary(bytes)?;
    let text = if let Some(stated) = wide_encoding(bytes).or_else(|| declared_encoding(bytes)) {
        let (content, _, false) = stated.decode(bytes) else {
            return Err(Error::malformed(format!("the text is not valid {}", stated.name())));
        };
        Text { content, guessed_from: None }
    } else {
        let (content, is_guess) = decode_value(bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes));
        Text { content, guessed_from: is_guess.then(|| line_at(bytes, Encoding::utf8_valid_up_to(bytes))) }
    };
    refuse_zeros(text.content.as_bytes())?;
    Ok(text)
}

/// Text that states no encoding, as UTF-8 or else as Windows-1252; and whether it was the latter, which is a guess.
pub fn decode_value(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    match str::from_utf8(bytes) {
        Ok(text) => (text.into(), false),
        Err(_) => (WINDOWS_1252.decode_without_bom_handling(bytes).0, true),
    }
}

/// The line, from 1, that holds the byte at `offset`.
pub fn line_at(bytes: &[u8], offset: usize) -> u64 {
    1 + line_ends(bytes, 0..offset.min(bytes.len()))
}

pub fn line_ends(bytes: &[u8], span: std::ops::Range<usize>) -> u64 {
    let ends_line = |&at: &usize| bytes[at] == b'\n' || bytes.get(at + 1) != Some(&b'\n');
    let start = span.start;
    memchr::memchr2_iter(b'\n', b'\r', &bytes[span]).map(|at| start + at).filter(ends_line).count() as u64
}

/// Strips white space, and the marks that joining files or DOS editors leave behind.
pub fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{FEFF}' | '\u{200B}' | '\u{1A}'))
}

/// The lines that are not blank, trimmed, each with its number.
pub fn lines(text: &str) -> impl Iterator<Item = (u64, &str)> {
    (1..).zip(all_lines(text).map(trim)).filter(|(_, line)| !line.is_empty())
}

/// LF, CRLF and CR all end a line. What follows the last of them is a line too, even if it is empty.
pub fn all_lines(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest.take()?;
        let Some(end) = memchr::memchr2(b'\n', b'\r', text.as_bytes()) else { return Some(text) };
        // A file that was converted twice ends its lines with CR CR LF.
        rest = Some(text[end..].trim_start_matches('\r').strip_prefix('\n').unwrap_or(&text[end + 1..]));
        Some(&text[..end])
    })
}

/// The number at the start of `bytes` and what follows it, if it is digits with perhaps a point. With up to
/// 15 digits one division rounds it correctly.
#[inline]
pub fn plain_number(bytes: &[u8]) -> Option<(f64, &[u8])> {
    let (mut value, mut end) = (0_u64, 0);
    let mut digits = |end: &mut usize| {
        let start = *end;
        while let Some(digit @ b'0'..=b'9') = bytes.get(*end) {
            value = value.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
            *end += 1;
        }
        *end - start
    };
    let (whole, mut fraction) = (digits(&mut end), 0);
    if bytes.get(end) == Some(&b'.') {
        end += 1;
        fraction = Some(digits(&mut end)).filter(|&count| count > 0)?;
    }
    (whole > 0 && whole + fraction < 16).then(|| (value as i64 as f64 / POWERS[fraction], &bytes[end..]))
}

/// As [`plain_number`], but with perhaps a minus, and with any count of decimals: 32 bits need only the first few.
#[inline(always)]
pub fn plain_single(bytes: &[u8]) -> Option<(f32, &[u8])> {
    let (sign, digits) = bytes.strip_prefix(b"-").map_or((1.0, bytes), |digits| (-1.0, digits));
    let (mut value, mut end, mut decimals) = (0_i64, 0, 0);
    while let Some(digit @ b'0'..=b'9') = digits.get(end) {
        (value, end) = (value.wrapping_mul(10).wrapping_add(i64::from(digit - b'0')), end + 1);
    }
    (1..16).contains(&end).then_some(())?;
    if digits.get(end) == Some(&b'.') {
        end += 1;
        while let Some(digit @ b'0'..=b'9') = digits.get(end) {
            if end < 17 {
                (value, decimals) = (value * 10 + i64::from(digit - b'0'), decimals + 1);
            }
            end += 1;
        }
        (decimals > 0).then_some(())?;
    }
    Some(((sign * value as f64 / POWERS[decimals & 15]) as f32, &digits[end..]))
}

/// A finite number. A decimal comma is read as one, unless it could as well separate thousands.
pub fn number(text: &str) -> std::result::Result<f64, String> {
    if let Some((value, [])) = plain_number(text.as_bytes()) {
        return Ok(value);
    }
    let mut parsed = text.parse::<f64>();
    if parsed.is_err() {
        let text = trim(text);
        if let Some((whole, fraction)) = text.split_once(',')
            && fraction.len() == 3
            && whole.parse::<i32>().is_ok_and(|whole| whole != 0)
        {
            return Err(format!("the comma in {} may mark decimals or thousands; use a point", quoted(text)));
        }
        parsed = text.replace(',', ".").replace('\u{2212}', "-").parse();
    }
    parsed.ok().filter(|value| value.is_finite()).ok_or_else(|| format!("{} is not a number", quoted(text)))
}

/// A count or an index, which may be written as a float.
pub fn whole_number(text: &str) -> Option<u32> {
    let from_float = || number(text).ok().filter(|&value| f64::from(value as u32) == value);
    text.parse().ok().or_else(|| from_float().map(|value| value as u32))
}

/// A yes or a no; an empty value is a no.
pub fn flag(text: &str) -> Option<bool> {
    if text == "0" {
        return Some(false);
    }
    let is_among = |words| stoker_source::paths::is_among(trim(text).as_bytes(), words);
    if is_among(&["0", "", "false", "no", "none", "null", "unspecified"]) {
        Some(false)
    } else if is_among(&["1", "true", "yes"]) {
        Some(true)
    } else {
        whole_number(text).map(|value| value != 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_end_counts_once() {
        let text = "a\r\n\r\nb\rc\nd\u{1A}";
        assert_eq!(lines(text).collect::<Vec<_>>(), [(1, "a"), (3, "b"), (4, "c"), (5, "d")]);
        assert_eq!(line_at(text.as_bytes(), text.find('d').unwrap()), 5);
    }

    #[test]
    fn plain_numbers_round_as_the_standard_library_does() {
        for step in 0..100_000_u64 {
            let digits = step.wrapping_mul(0x9E37_79B9_7F4A_7C15) % 10_u64.pow(2 + step as u32 % 14);
            let text = format!("{}.{}", digits % 1000, digits / 1000);
            assert_eq!(plain_number(text.as_bytes()), Some((text.parse().unwrap(), &[][..])));
        }
        assert!(
            ["", ".5", "1.", "-1", "1234567890123456"]
                .iter()
                .all(|text| plain_number(text.as_bytes()).is_none())
        );
    }

    #[test]
    fn a_comma_is_decimal_only_where_it_can_be_nothing_else() {
        assert_eq!(number("0,125"), Ok(0.125));
        assert_eq!(number("12,5"), Ok(12.5));
        assert!(number("1,234").unwrap_err().contains("thousands"));
        assert!(number("nan").is_err());
    }
}
