//! A file that is being written, whose errors say which it is.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use super::naming;

/// An unbuffered file in a [`Folder`](super::Folder).
#[derive(Debug)]
pub(crate) struct Stream {
    pub(super) file: File,
    /// The name that it will have once committed.
    pub(super) path: PathBuf,
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).map_err(naming(&self.path))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush().map_err(naming(&self.path))
    }
}
