//! Room for a feature that not every home has.

use gridwitness_sim_core::HostId;

/// Values for some homes. The homes before the first that has one, and after the last, cost nothing.
#[derive(Clone, Debug)]
pub(crate) struct Sparse<T> {
    first: u32,
    values: Vec<Option<T>>,
}

impl<T> Default for Sparse<T> {
    fn default() -> Self {
        Self { first: 0, values: Vec::new() }
    }
}

impl<T> Sparse<T> {
    /// Adds `home`, which must come after those added before.
    pub(crate) fn push(&mut self, home: HostId, value: T) {
        if self.values.is_empty() {
            self.first = home.0;
        }
        self.values.resize_with((home.0 - self.first) as usize, || None);
        self.values.push(Some(value));
    }

    #[inline]
    pub(crate) fn get(&self, home: HostId) -> Option<&T> {
        self.values.get(home.0.wrapping_sub(self.first) as usize)?.as_ref()
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, home: HostId) -> Option<&mut T> {
        self.values.get_mut(home.0.wrapping_sub(self.first) as usize)?.as_mut()
    }
}
