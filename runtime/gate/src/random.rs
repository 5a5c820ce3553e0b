//! Random bytes from the platform.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use zeroize::Zeroizing;

/// That many random bytes, as unpadded base64url.
pub fn random_text(bytes: usize) -> String {
    let mut buffer = Zeroizing::new(vec![0; bytes]);
    fill(&mut buffer);
    URL_SAFE_NO_PAD.encode(&*buffer)
}

pub(crate) fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    fill(&mut bytes);
    bytes
}

fn fill(bytes: &mut [u8]) {
    getrandom::fill(bytes).expect("the operating system gives random bytes");
}
