//! Reads place/transition and symmetric nets in PNML (ISO/IEC 15909-2), and the formula files of
//! the Model Checking Contest.

mod build;
mod declarations;
mod formulas;
mod graph;
mod terms;

use gridwitness_sim_core::{Diagnostic, Source};

use crate::net::Net;
use crate::xml::{Document, Element};
pub use formulas::formulas;

/// The one net in a PNML file, with its id. Places and transitions are named by their ids too.
pub(crate) fn read(source: &Source) -> Result<(String, Net), Diagnostic> {
    let document = Document::parse(source)?;
    let root = document.root();
    let element = match root.name() {
        "net" => root,
        _ => root.required_child("net").map_err(|error| error.help("is this a PNML file?"))?,
    };
    if let Some(second) = root.children_named("net").nth(1) {
        return Err(second.error("this file has a second net").help("give each net its own file"));
    }
    let mut net = Net::new(source.clone());
    graph::read(element, &mut net)?;
    Ok((element.attribute("id").unwrap_or("net").to_owned(), net))
}

/// Refuses an element by name. `what` is the part that it plays.
fn unsupported(element: Element, what: &str) -> Diagnostic {
    let message = format!("the {what} `{}` is not supported", element.name());
    element.error(message).help("docs/pnml.md lists what is")
}
