//! The headers of WAV, AIFF and NIST SPHERE.

use std::io::{Read, Seek, SeekFrom};

use stoker_runtime::cancel::checkpoint;
use stoker_runtime::{Error, Result};

use super::pcm::{Coding, Layout};
use super::unsupported;
use crate::decode::Input;

/// A chunk's place, its stated size, and its first bytes with zeros after them.
struct Chunk {
    id: [u8; 4],
    start: u64,
    size: u64,
    head: [u8; 40],
    big_endian: bool,
}

impl Chunk {
    /// `None` at the end of the file.
    fn at(file: &mut Input, place: u64, big_endian: bool) -> Result<Option<Self>> {
        checkpoint()?;
        file.seek(SeekFrom::Start(place))?;
        let mut bytes = Vec::with_capacity(48);
        file.by_ref().take(48).read_to_end(&mut bytes)?;
        let Some((&[a, b, c, d, ref size @ ..], body)) = bytes.split_first_chunk::<8>() else {
            return Ok(None);
        };
        let mut head = [0; 40];
        head[..body.len()].copy_from_slice(body);
        Ok(Some(Self {
            id: [a, b, c, d],
            start: place + 8,
            size: number(size, big_endian),
            head,
            big_endian,
        }))
    }

    /// Sizes are rounded up to even, though some writers forget that.
    fn next(&self, file: &mut Input) -> Result<Option<Self>> {
        let end = self.start + self.size;
        match Self::at(file, end + self.size % 2, self.big_endian)?.filter(Self::has_name) {
            None if self.size % 2 == 1 => Ok(Self::at(file, end, self.big_endian)?.filter(Self::has_name)),
            found => Ok(found),
        }
    }

    fn has_name(&self) -> bool {
        self.id.iter().all(|byte| (b' '..=b'~').contains(byte))
    }

    fn number(&self, at: usize, width: usize) -> u64 {
        number(&self.head[at..at + width], self.big_endian)
    }
}

fn number(bytes: &[u8], big_endian: bool) -> u64 {
    let push = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
    if big_endian { bytes.iter().fold(0, push) } else { bytes.iter().rfold(0, push) }
}

/// The chunk that holds the others.
struct Form {
    kind: [u8; 4],
    /// As it states.
    end: u64,
}

/// The form, and the first chunk of each of `ids`. The search ends when the first two are found.
fn chunks<const COUNT: usize>(
    file: &mut Input,
    ids: [&[u8; 4]; COUNT],
) -> Result<(Form, [Option<Chunk>; COUNT])> {
    let (mut form, mut found) = ([0; 12], [const { None }; COUNT]);
    file.read_exact(&mut form)?;
    let place = file.stream_position()?;
    let big_endian = matches!(&form[..4], b"RIFX" | b"FORM");
    let size = number(&form[4..8], big_endian);
    let form = Form { kind: [form[8], form[9], form[10], form[11]], end: place - 4 + size };
    let mut next = Chunk::at(file, place, big_endian)?;
    while let Some(chunk) = next.take().filter(|_| found[..2].iter().any(Option::is_none)) {
        next = chunk.next(file)?;
        if let Some(index) = ids.iter().position(|&id| *id == chunk.id) {
            found[index].get_or_insert(chunk);
        }
    }
    Ok((form, found))
}

fn missing(chunk: &str) -> Error {
    Error::malformed(format!("it is truncated or damaged: there is no {chunk:?} chunk"))
}

/// Whether `size` is what a program writes that cannot go back to the header: nothing, or nearly 2 or 4 GiB.
fn is_placeholder(size: u64, there: u64) -> bool {
    size > there && matches!(size, 0x7F00_0000..=0x8000_0040 | 0xFFFF_0000..)
}

/// Whether `data` runs to the end of a file that is whole, though it states another size: that of the file, of the
/// form or of the chunk with its header, or one that has wrapped around.
fn is_miscounted(data: &Chunk, form: &Form, bytes: u64) -> bool {
    let there = bytes - data.start;
    if data.size <= there {
        return data.size < there && data.size == there % (1 << 32);
    }
    [bytes, bytes - 8, there + 8].contains(&data.size) || form.end == bytes
}

pub fn wav(file: &mut Input, bytes: u64) -> Result<Layout> {
    let (form, [format, data, sizes]) = chunks(file, [b"fmt ", b"data", b"ds64"])?;
    if &form.kind != b"WAVE" {
        return Err(unsupported(&format!(
            "a RIFF file of the kind {:?}",
            String::from_utf8_lossy(&form.kind)
        )));
    }
    let (format, data) = (format.ok_or_else(|| missing("fmt "))?, data.ok_or_else(|| missing("data"))?);
    let (channels, block, bits) =
        (format.number(2, 2) as usize, format.number(12, 2) as usize, format.number(14, 2) as usize);
    // Samples may lie in containers that are wider than their bits need.
    let width = block.checked_div(channels).unwrap_or(0).max(bits.div_ceil(8));
    let coding = match Some(format.number(0, 2)).filter(|&tag| tag != 0xFFFE).unwrap_or(format.number(24, 4))
    {
        1 if width == 1 => Coding::Unsigned,
        1 => Coding::Signed,
        3 => Coding::Float,
        6 => Coding::ALaw,
        7 => Coding::MuLaw,
        2 | 0x11 => return Err(unsupported("ADPCM in WAV")),
        0x31 => return Err(unsupported("GSM in WAV")),
        0x55 => return Err(unsupported("MP3 in WAV")),
        tag => return Err(unsupported(&format!("WAV of the format {tag:#06x}"))),
    };
    let length = match (data.size, sizes) {
        (0xFFFF_FFFF, Some(sizes)) => Some(sizes.number(8, 8)).filter(|&size| size != 0 && size != u64::MAX),
        // A recorder that was cut off leaves zero; a clip that is truly empty may have further chunks.
        (0, _) => data.next(file)?.filter(|after| after.start + after.size <= bytes).map(|_| 0),
        (size, _) => Some(size)
            .filter(|&size| !is_placeholder(size, bytes - data.start) && !is_miscounted(&data, &form, bytes)),
    };
    Ok(Layout {
        coding,
        width,
        big_endian: data.big_endian,
        channels,
        rate: format.number(4, 4) as u32,
        start: data.start,
        length,
        form_end: form.end,
    })
}

pub fn aiff(file: &mut Input, bytes: u64) -> Result<Layout> {
    let (form, [common, sound]) = chunks(file, [b"COMM", b"SSND"])?;
    let (common, sound) = (common.ok_or_else(|| missing("COMM"))?, sound.ok_or_else(|| missing("SSND"))?);
    let (channels, stated) = (common.number(0, 2) as usize, (common.number(6, 2) as usize).div_ceil(8));
    let (coding, width, big_endian) = match if &form.kind == b"AIFC" { &common.head[18..22] } else { b"NONE" }
    {
        b"NONE" | b"twos" | b"in24" | b"in32" => (Coding::Signed, stated, true),
        b"sowt" | b"42n1" | b"23ni" => (Coding::Signed, stated, false),
        b"raw " => (Coding::Unsigned, stated, true),
        b"fl32" | b"FL32" => (Coding::Float, 4, true),
        b"fl64" | b"FL64" => (Coding::Float, 8, true),
        b"alaw" | b"ALAW" => (Coding::ALaw, 1, true),
        b"ulaw" | b"ULAW" => (Coding::MuLaw, 1, true),
        other => {
            return Err(unsupported(&format!(
                "AIFF that is compressed as {:?}",
                String::from_utf8_lossy(other)
            )));
        }
    };
    // An 80-bit float.
    let rate = common.number(10, 8) as f64 * 2f64.powi(common.number(8, 2) as i32 - 16383 - 63);
    let (start, end) = (sound.start + 8 + sound.number(0, 4), sound.start + sound.size);
    let (counted, held) = (common.number(2, 4) * (channels * width) as u64, end.saturating_sub(start));
    // A chunk that is whole goes before the count of frames, though its size may take in a byte of padding.
    let length = Some(if end <= bytes && held != counted + 1 { held } else { counted })
        .filter(|_| sound.size > 0 && !is_placeholder(sound.size, bytes));
    Ok(Layout {
        coding,
        width,
        big_endian,
        channels,
        rate: rate.round() as u32,
        start,
        length,
        form_end: form.end,
    })
}

pub fn sphere(file: &mut Input, bytes: u64) -> Result<Layout> {
    let (place, mut header) = (file.stream_position()?, Vec::new());
    file.by_ref().take(16384).read_to_end(&mut header)?;
    let header = String::from_utf8_lossy(&header);
    let mut lines = header.split("end_head").next().unwrap_or_default().lines().skip(1);
    let size = lines.next().and_then(|line| line.trim().parse::<u32>().ok());
    let text = |name: &str| {
        lines
            .clone()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(" -")?.split_once(' '))
            .map(|(_, value)| value.trim())
    };
    let number =
        |name: &str| text(name).and_then(|value| value.parse::<f64>().ok()).map(|value| value as u64);
    let absent = |name: &str| Error::malformed(format!("its SPHERE header has no {name}"));
    let order = text("sample_byte_format").unwrap_or("01");
    let (coding, width) = match text("sample_coding").unwrap_or("pcm") {
        _ if order.contains("shortpack") => {
            return Err(unsupported("SPHERE that is compressed as shortpack"));
        }
        "pcm" => (Coding::Signed, number("sample_n_bytes").unwrap_or(2).min(99)),
        "ulaw" | "mu-law" => (Coding::MuLaw, 1),
        "alaw" => (Coding::ALaw, 1),
        other => {
            return Err(unsupported(&format!(
                "SPHERE that is compressed as {other:?}, which sph2pipe unpacks,"
            )));
        }
    };
    let channels = number("channel_count").unwrap_or(1).min(u32::MAX.into());
    let start = place + u64::from(size.ok_or_else(|| absent("size"))?);
    let (there, count) = (bytes.saturating_sub(start), number("sample_count").unwrap_or(0));
    let stated = count.saturating_mul(channels * width);
    // The samples run to the end of the file, or to another that was joined to it. Some corpora count those of all
    // channels together.
    let is_truncated = stated > there && count.saturating_mul(width) != there;
    let is_joined =
        stated < there && Chunk::at(file, start + stated, false)?.is_some_and(|next| &next.id == b"NIST");
    Ok(Layout {
        coding,
        width: width as usize,
        big_endian: !order.starts_with('0'),
        channels: channels as usize,
        rate: number("sample_rate").ok_or_else(|| absent("sample_rate"))?.try_into().unwrap_or(u32::MAX),
        start,
        length: (is_truncated || is_joined).then_some(stated),
        form_end: start,
    })
}
