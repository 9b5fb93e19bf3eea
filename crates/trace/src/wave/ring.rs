//! A short queue that costs next to nothing.

/// Holds the last 255 values pushed. Hardware has only a few outstanding, so only a damaged trace loses any.
pub(super) struct Ring<T> {
    values: [T; 256],
    front: u8,
    back: u8,
}

impl<T: Copy + Default> Ring<T> {
    pub fn new() -> Self {
        Self { values: [T::default(); 256], front: 0, back: 0 }
    }

    #[inline(always)]
    pub fn push(&mut self, value: T) {
        self.values[usize::from(self.back)] = value;
        self.back = self.back.wrapping_add(1);
        if self.back == self.front {
            std::hint::cold_path();
            self.front = self.front.wrapping_add(1);
        }
    }

    #[inline(always)]
    pub fn front(&self) -> Option<T> {
        (self.front != self.back).then(|| self.values[usize::from(self.front)])
    }

    #[inline(always)]
    pub fn pop_if(&mut self, wanted: impl FnOnce(&T) -> bool) -> Option<T> {
        let value = self.front().filter(wanted)?;
        self.front = self.front.wrapping_add(1);
        Some(value)
    }
}
