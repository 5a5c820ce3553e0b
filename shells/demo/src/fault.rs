//! Ways to misbehave on purpose. `server` carries them out.

use std::io::{self, Write};

use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc};

use crate::wire::{Call, Reply};

/// Only `CutShort` lets the request take effect.
#[derive(Clone, Debug)]
pub enum FaultKind {
    Reply {
        status: u16,
        headers: Vec<(String, String)>,
        body: Vec<u8>,
    },
    /// Never answers.
    Hang,
    /// Reads the request, then resets the connection.
    Reset,
    /// Sends 200, then one byte every 100 ms without end.
    Drip,
    /// The same, after a first megabyte.
    Stall,
    /// Announces the true reply, sends half of it and closes.
    CutShort,
    /// Sends bytes that are not HTTP.
    Garbage,
    /// Sends 200 with a megabyte of gzip that inflates to a gigabyte.
    GzipBomb,
}

#[derive(Clone, Debug)]
pub struct Fault {
    path: String,
    method: Option<String>,
    times: usize,
    kind: FaultKind,
}

impl Fault {
    /// Strikes the next `times` requests whose path contains `path`, in any case.
    pub fn on(path: impl AsRef<str>, times: usize, kind: FaultKind) -> Self {
        Self {
            path: path.as_ref().to_lowercase(),
            method: None,
            times,
            kind,
        }
    }

    /// Spares requests with another method.
    pub fn method(self, method: &str) -> Self {
        Self {
            method: Some(method.to_uppercase()),
            ..self
        }
    }

    pub(crate) fn strike(&mut self, call: &Call) -> Option<FaultKind> {
        let matches = self.times > 0
            && self
                .method
                .as_ref()
                .is_none_or(|method| *method == call.method)
            && call.path.to_lowercase().contains(&self.path);
        matches.then(|| {
            self.times -= 1;
            self.kind.clone()
        })
    }
}

/// Repeats one compressed mebibyte, which is far quicker than compressing them all.
pub fn gzip_bomb(mebibytes: usize) -> io::Result<Reply> {
    const GZIP_HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
    const EMPTY_FINAL_BLOCK: [u8; 2] = [3, 0];

    let spaces = vec![b' '; 1 << 20];
    let mut block = DeflateEncoder::new(Vec::new(), Compression::default());
    block.write_all(&spaces)?;
    block.flush()?;
    let (mut block_crc, mut crc) = (Crc::new(), Crc::new());
    block_crc.update(&spaces);

    let mut body = GZIP_HEADER.to_vec();
    for _ in 0..mebibytes {
        body.extend_from_slice(block.get_ref());
        crc.combine(&block_crc);
    }
    body.extend(EMPTY_FINAL_BLOCK);
    body.extend(crc.sum().to_le_bytes());
    body.extend(crc.amount().to_le_bytes());
    Ok(Reply::bytes(200, "application/json", body).header("content-encoding", "gzip"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bomb_is_one_valid_gzip_stream() {
        let reply = gzip_bomb(3).unwrap();
        let inflated = io::copy(
            &mut flate2::read::GzDecoder::new(&reply.body[..]),
            &mut io::sink(),
        )
        .unwrap();
        assert_eq!(inflated, 3 << 20);
    }
}
