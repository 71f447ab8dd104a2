//! Whether a text has only certain bytes. Every label of every child is asked this, and every word that is printed.

#[derive(Clone, Copy)]
pub struct ByteSet([bool; 256]);

impl ByteSet {
    const EMPTY: Self = Self([false; 256]);
    pub const LOWER_ALPHANUMERIC: Self = Self::EMPTY.and(b"abcdefghijklmnopqrstuvwxyz0123456789");
    pub const ALPHANUMERIC: Self = Self::LOWER_ALPHANUMERIC.and(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ");

    pub const fn and(mut self, mut more: &[u8]) -> Self {
        while let [byte, rest @ ..] = more {
            self.0[*byte as usize] = true;
            more = rest;
        }
        self
    }

    /// The answer is nearly always yes, and without an early exit the loop is unrolled.
    pub fn has_all(&self, bytes: &[u8]) -> bool {
        let bytes = bytes.iter();
        bytes.fold(true, |all, &byte| all & self.0[usize::from(byte)])
    }
}
