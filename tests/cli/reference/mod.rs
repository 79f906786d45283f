//! Generates the pages of the manual that list scenario keys, commands, quantities and OpenDSS
//! properties.
//!
//! Each test fails if its page is stale, or if something on it has no description. With
//! `UPDATE_REFERENCE` set, it rewrites the page instead.

mod commands;
mod keys;
mod markdown;
mod opendss;
mod quantities;

use std::path::Path;
use std::{env, fs};

const UPDATE: &str = "UPDATE_REFERENCE=1 cargo test --test cli reference::";

/// A page as it should be.
struct Page {
    text: String,
    undescribed: Vec<String>,
}

impl Page {
    fn new(title: &str, source: &str) -> Self {
        let text = format!("# {title}\n\n*Generated from {source} by `{UPDATE}`.*\n\n");
        Self { text, undescribed: Vec::new() }
    }

    fn heading(&mut self, level: usize, title: &str) {
        self.text += &format!("{} {title}\n\n", "#".repeat(level));
    }

    fn paragraph(&mut self, markdown: &str) {
        self.text += &(markdown::wrap(markdown, "", "") + "\n");
    }

    /// Notes `name` if its `description` is empty.
    fn require(&mut self, name: &str, description: &str) {
        self.undescribed.extend(description.trim().is_empty().then(|| name.to_owned()));
    }

    fn assert_is(self, file: &str) {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
        let text = format!("{}\n", self.text.trim_end());
        if env::var_os("UPDATE_REFERENCE").is_some() {
            fs::write(&path, &text).unwrap();
        }
        assert!(self.undescribed.is_empty(), "no description: {}", self.undescribed.join(", "));
        let stored = fs::read_to_string(path).unwrap_or_default();
        assert!(stored.lines().eq(text.lines()), "{file} is stale; run `{UPDATE}`");
    }
}

#[test]
fn the_page_of_scenario_keys_is_current() {
    keys::page().assert_is("docs/reference/scenario-keys.md");
}

#[test]
fn the_page_of_commands_is_current() {
    commands::page().assert_is("docs/reference/commands.md");
}

#[test]
fn the_page_of_quantities_is_current() {
    quantities::page().assert_is("docs/reference/quantities.md");
}

#[test]
fn the_page_of_opendss_properties_is_current() {
    opendss::page().assert_is("docs/reference/opendss-properties.md");
}
