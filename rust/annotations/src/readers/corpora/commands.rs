//! The shell commands that Kaldi's and Lhotse's lists have in place of files. None is ever run. One that only converts a
//! file stands for that file, so each word has to be known to leave the sound as it is, but for its rate and depth.

use crate::problem::{Checked, quoted};

/// A file, and the one channel of it that is wanted.
pub type Recording = (String, Option<u32>);

#[derive(Clone, Copy, Default)]
enum Channels {
    #[default]
    All,
    Mixed,
    One(u32),
}

/// What one program of a pipeline does.
#[derive(Default)]
struct Conversion<'a> {
    input: Option<&'a str>,
    channels: Channels,
    /// Whether the output has one channel. That comes after any choice of channels, wherever it is written.
    mixes_down: bool,
}

/// Fails with the word that is not known.
type Understood<'a, T = ()> = Result<T, &'a str>;

pub fn recording(command: &str) -> Checked<Recording> {
    let refusal = |word: &str| {
        format!(
            "stoker runs no command, and with {} this one is no plain conversion of a file: {}; write its output \
             to a file, and list that",
            quoted(word),
            quoted(command)
        )
    };
    let (mut file, mut channels) = (None, Channels::All);
    for stage in command.split('|') {
        // A shell would put something else in the place of these.
        if let Some(mark) = stage.matches(['$', '`', '*', ';']).next() {
            return Err(refusal(mark));
        }
        let words = shlex::split(stage).ok_or_else(|| refusal(stage.trim()))?;
        let words = Vec::from_iter(words.iter().map(String::as_str).filter(|&word| word != "2>/dev/null"));
        let conversion = Conversion::of(&words).map_err(refusal)?;
        match (
            &file,
            conversion.input.filter(|input| !["-", "pipe:", "pipe:0", "/dev/stdin"].contains(input)),
        ) {
            (None, Some(input)) => file = Some(input.to_owned()),
            (Some(_), None) => {}
            _ => return Err(refusal(stage.trim())),
        }
        channels = channels.then(conversion.channels).ok_or_else(|| refusal(stage.trim()))?;
    }
    let channel = if let Channels::One(channel) = channels { Some(channel) } else { None };
    Ok((file.unwrap_or_default(), channel))
}

impl Channels {
    /// Gives `None` if `next` wants a channel that is no longer there.
    fn then(self, next: Self) -> Option<Self> {
        match (self, next) {
            (Self::All, _) => Some(next),
            (_, Self::One(1..)) => None,
            _ => Some(self),
        }
    }

    /// A channel whose numbers start at `first`.
    fn numbered(word: &str, first: u32) -> Understood<'_, Self> {
        word.parse::<u32>().ok().and_then(|number| number.checked_sub(first)).map(Self::One).ok_or(word)
    }
}

fn is_option(word: &str) -> bool {
    word.starts_with('-') && word != "-"
}

impl<'a> Conversion<'a> {
    fn of(words: &[&'a str]) -> Understood<'a, Self> {
        let (&program, mut rest) = words.split_first().ok_or("|")?;
        let step = match program.rsplit('/').next() {
            Some("cat") => Self::cat,
            Some("flac") => Self::flac,
            Some("sph2pipe") => Self::sph2pipe,
            Some("sox") => Self::sox,
            Some("ffmpeg") => Self::ffmpeg,
            _ => return Err(program),
        };
        let mut conversion = Self::default();
        while !rest.is_empty() {
            rest = &rest[step(&mut conversion, rest)?..];
        }
        if conversion.mixes_down {
            conversion.choose(Channels::Mixed, program)?;
        }
        Ok(conversion)
    }

    fn choose(&mut self, channels: Channels, word: &'a str) -> Understood<'a> {
        self.channels = self.channels.then(channels).ok_or(word)?;
        Ok(())
    }

    // Each of the following takes the first few of `words`, and gives their count.

    fn mix_down(&mut self) -> Understood<'a, usize> {
        self.mixes_down = true;
        Ok(2)
    }

    fn cat(&mut self, words: &[&'a str]) -> Understood<'a, usize> {
        if is_option(words[0]) || self.input.replace(words[0]).is_some() { Err(words[0]) } else { Ok(1) }
    }

    fn flac(&mut self, words: &[&'a str]) -> Understood<'a, usize> {
        match words[0] {
            "--decode" | "--stdout" | "--silent" | "--totally-silent" | "--force" => Ok(1),
            word if is_option(word) && word[1..].chars().all(|letter| "cdsf".contains(letter)) => Ok(1),
            _ => self.cat(words),
        }
    }

    fn sph2pipe(&mut self, words: &[&'a str]) -> Understood<'a, usize> {
        match *words {
            ["-p", ..] => Ok(1),
            ["-f", _, ..] => Ok(2),
            ["-c", number, ..] => self.choose(Channels::numbered(number, 1)?, number).map(|()| 2),
            _ => self.cat(words),
        }
    }

    /// Options before the input overrule its header, and so may change its speed.
    fn sox(&mut self, words: &[&'a str]) -> Understood<'a, usize> {
        let has_input = self.input.is_some();
        match *words {
            ["-q" | "-R" | "-D" | "-V0" | "-V1" | "-V2" | "--no-dither" | "--ignore-length", ..] => Ok(1),
            ["-t" | "--type", "wav" | "flac" | "mp3" | "ogg" | "sph" | "aiff", ..] => Ok(2),
            _ if !has_input => self.cat(words),
            ["-" | "dither", ..] => Ok(1),
            ["-b" | "--bits", "16" | "24" | "32", ..]
            | ["-e" | "--encoding", "signed" | "signed-integer" | "float" | "floating-point", ..] => Ok(2),
            ["rate", "-v" | "-h", _, ..] => Ok(3),
            ["-r" | "--rate" | "rate", rate, ..] if !is_option(rate) => Ok(2),
            ["-c" | "--channels", "1", ..] => self.mix_down(),
            ["channels", "1", ..] | ["remix", "-", ..] => self.choose(Channels::Mixed, words[0]).map(|()| 2),
            ["remix", number, ..] => self.choose(Channels::numbered(number, 1)?, number).map(|()| 2),
            _ => Err(words[0]),
        }
    }

    fn ffmpeg(&mut self, words: &[&'a str]) -> Understood<'a, usize> {
        match *words {
            ["-nostdin" | "-hide_banner" | "-nostats" | "-y" | "-vn", ..] => Ok(1),
            ["-threads" | "-loglevel" | "-v", _, ..] | ["-f", "wav", ..] => Ok(2),
            ["-i", input, ..] if self.input.replace(input).is_none() => Ok(2),
            _ if self.input.is_none() => Err(words[0]),
            ["-" | "pipe:" | "pipe:1", ..] => Ok(1),
            ["-ac", "1", ..] => self.mix_down(),
            ["-ar" | "-ab", _, ..]
            | ["-acodec" | "-c:a", "pcm_s16le" | "pcm_s24le" | "pcm_s32le" | "pcm_f32le", ..] => Ok(2),
            // A second one would add a channel to the output.
            ["-map_channel", channel, ..] if matches!(self.channels, Channels::All) => {
                self.channels = Channels::numbered(channel.strip_prefix("0.0.").ok_or(channel)?, 0)?;
                Ok(2)
            }
            _ => Err(words[0]),
        }
    }
}
