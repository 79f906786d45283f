//! The layer through which every file is read: text, TOML with places, tables, numbers and times.

pub(crate) mod context;
pub mod document;
pub(crate) mod files;
pub(crate) mod source;
pub mod table;
pub mod text;
pub(crate) mod time;
mod workbook;
