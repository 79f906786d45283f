//! The option of the commands that can use several threads.

use std::num::NonZeroUsize;

use clap::Args;

#[derive(Args, Clone, Copy)]
pub(super) struct Threads {
    /// The most threads to use; results do not depend on it [default: all cores]
    #[arg(long, value_name = "N", value_parser = count, allow_negative_numbers = true)]
    threads: Option<usize>,
}

impl Threads {
    pub(super) fn most(self) -> usize {
        self.threads.unwrap_or_else(crate::studies::cores)
    }
}

fn count(text: &str) -> Result<usize, &'static str> {
    text.parse().map(NonZeroUsize::get).map_err(|_| "give a whole number, 1 or more")
}
