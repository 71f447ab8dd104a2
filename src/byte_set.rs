//! Whether a text has only certain bytes. It must be fast: it runs on every label and every printed word.

#[derive(Clone, Copy)]
pub(crate) struct ByteSet([bool; 256]);

impl ByteSet {
    pub(crate) const EMPTY: Self = Self([false; 256]);
    pub(crate) const LOWER_ALPHANUMERIC: Self =
        Self::EMPTY.and(b"abcdefghijklmnopqrstuvwxyz0123456789");
    pub(crate) const ALPHANUMERIC: Self =
        Self::LOWER_ALPHANUMERIC.and(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ");

    pub(crate) const fn and(mut self, mut more: &[u8]) -> Self {
        while let [byte, rest @ ..] = more {
            self.0[*byte as usize] = true;
            more = rest;
        }
        self
    }

    pub(crate) fn has(&self, byte: u8) -> bool {
        self.0[usize::from(byte)]
    }

    /// The answer is nearly always yes, so this takes four bytes at a time, with no branch between them.
    #[inline]
    pub(crate) fn has_all(&self, bytes: &[u8]) -> bool {
        let has_four =
            |&[a, b, c, d]: &[u8; 4]| self.has(a) & self.has(b) & self.has(c) & self.has(d);
        match bytes.last_chunk() {
            Some(last) => bytes.as_chunks().0.iter().all(has_four) && has_four(last),
            None => bytes.iter().all(|&byte| self.has(byte)),
        }
    }
}
