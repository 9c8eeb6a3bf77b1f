//! The packets of an Opus stream, which Symphonia finds and does not decode.

use rusty_opus::OpusDecoder;
use stoker_runtime::{Error, Result};

use super::unsupported;

pub const RATE: u32 = 48_000;
/// A packet holds at most 120 ms.
const MOST_FRAMES: usize = 5760;

pub struct Opus {
    decoder: OpusDecoder,
    pub channels: usize,
    gain: f32,
}

fn failed(cause: rusty_opus::Error) -> Error {
    Error::malformed(format!("its audio cannot be decoded: {cause}"))
}

impl Opus {
    /// From the stream's `OpusHead`, which also gives how many of the first samples are the encoder's delay.
    pub fn new(head: &[u8]) -> Result<(Self, u64)> {
        let Some(&[_, channels @ 1..=2, delay_low, delay_high, _, _, _, _, gain_low, gain_high, 0]) =
            head.get(8..19)
        else {
            return Err(unsupported("Opus with more than two channels"));
        };
        let decibels = f32::from(i16::from_le_bytes([gain_low, gain_high])) / 256.0;
        let decoder = OpusDecoder::new(RATE as i32, channels.into()).map_err(failed)?;
        let opus = Self { decoder, channels: channels.into(), gain: 10f32.powf(decibels / 20.0) };
        Ok((opus, u16::from_le_bytes([delay_low, delay_high]).into()))
    }

    /// Puts the interleaved samples in `values`, and gives the count of channels.
    pub fn decode(&mut self, packet: &[u8], values: &mut Vec<f32>) -> Result<usize> {
        // The library would take this for a lost packet, and make up its sound.
        if packet.is_empty() {
            return Err(Error::malformed("it is damaged: a packet is empty"));
        }
        values.resize(MOST_FRAMES * self.channels, 0.0);
        let frames = self.decoder.decode(packet, MOST_FRAMES, values).map_err(failed)?;
        values.truncate(frames * self.channels);
        values.iter_mut().for_each(|value| *value *= self.gain);
        Ok(self.channels)
    }
}
