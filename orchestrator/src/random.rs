//! Names that cannot be guessed.

pub const ID_LENGTH: usize = 32;

/// 128 random bits, in hexadecimal.
pub fn id() -> String {
    hex::encode(bytes::<{ ID_LENGTH / 2 }>())
}

pub fn bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the kernel gives random bytes");
    bytes
}
