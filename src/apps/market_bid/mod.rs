//! The market-bid application.

mod import;
