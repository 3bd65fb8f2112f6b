//! True, false and don't-care for each frame, 64 frames to a word.

pub const BITS: usize = u64::BITS as usize;

/// A bit of `truth` is set only where that of `known` is.
#[derive(Clone, Copy, Default)]
pub struct Word {
    pub known: u64,
    pub truth: u64,
}

/// Don't-care before and after its words.
#[derive(Clone, Copy)]
pub struct Series<'w> {
    pub(super) first_word: usize,
    pub(super) words: &'w [Word],
}

impl Word {
    pub fn set(&mut self, bit: usize, value: Option<bool>) {
        self.known |= u64::from(value.is_some()) << bit;
        self.truth |= u64::from(value == Some(true)) << bit;
    }

    pub fn falsehood(self) -> u64 {
        self.known & !self.truth
    }
}

impl Series<'_> {
    pub fn at(self, frame: usize) -> Option<bool> {
        let word = self.words.get((frame / BITS).checked_sub(self.first_word)?)?;
        (word.known >> (frame % BITS) & 1 == 1).then_some(word.truth >> (frame % BITS) & 1 == 1)
    }

    /// The frames of one word that differ from the frame before, where both are known: the zeros of
    /// the XNOR of the series with itself a frame later.
    #[inline]
    pub(super) fn changes(self, index: usize) -> u64 {
        let (word, before) =
            (self.words[index], index.checked_sub(1).map_or(Word::default(), |before| self.words[before]));
        let shifted = |own: u64, before: u64| own << 1 | before >> (BITS - 1);
        let same = !(word.truth ^ shifted(word.truth, before.truth));
        word.known & shifted(word.known, before.known) & !same
    }

    /// The frames that these bits of one word stand for.
    #[inline]
    pub(super) fn frames(self, index: usize, bits: u64) -> impl Iterator<Item = usize> {
        let rest = std::iter::successors(Some(bits), |bits| Some(bits & bits.wrapping_sub(1)));
        rest.take_while(|bits| *bits != 0)
            .map(move |bits| (self.first_word + index) * BITS + bits.trailing_zeros() as usize)
    }
}
