//! A queue for the traffic of one instant.

/// First in, first out, for a queue that keeps running empty: unlike a ring, it neither wraps
/// nor moves an item out.
#[derive(Clone, Debug)]
pub struct Fifo<T> {
    items: Vec<T>,
    taken: usize,
}

impl<T> Default for Fifo<T> {
    fn default() -> Self {
        Self { items: Vec::new(), taken: 0 }
    }
}

impl<T> Fifo<T> {
    /// Adds `item` behind the others.
    #[inline(always)]
    pub fn push(&mut self, item: T) {
        if self.taken == self.items.len() {
            self.items.clear();
            self.taken = 0;
        }
        self.items.push(item);
    }

    /// Takes the oldest item.
    #[inline]
    pub fn pop(&mut self) -> Option<&T> {
        let item = self.items.get(self.taken)?;
        self.taken += 1;
        Some(item)
    }
}
