//! Finding a model by its name or its path.

use std::path::Path;

use gridwitness_model_check::{Design, Format, Model};
use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::{Diagnostic, Source};

use crate::scenario::Builtin;

/// The text of the file `name` or, if there is none, of the built-in model of that name.
pub fn open(name: &str) -> Result<Source, Diagnostic> {
    let path = Path::new(name);
    match Builtin::Model.text(name) {
        Some(text) if !path.is_file() => Ok(Source::new(format!("{name}.toml"), text)),
        _ if path.exists() || name.contains(['.', '/', '\\']) => Source::read(path),
        _ => Err(Diagnostic::new(format!("there is no file or built-in model `{name}`"))
            .help(suggest(name, Builtin::Model.names()))),
    }
}

/// Reads a model of any kind from a file or a built-in, and changes its constants.
pub fn read(name: &str, overrides: &[String]) -> Result<Model, Diagnostic> {
    let source = open(name)?;
    if Path::new(name).exists() {
        return Model::read(&source, overrides);
    }
    let missing = |file: &str| Diagnostic::new(format!("`{file}` is not built in"));
    Model::read_with(&source, overrides, &|file| {
        Builtin::Model.file(file).ok_or_else(|| missing(file))
    })
}

/// Whether [`load`] can read it. A pipe can be read only once, so it is taken for a net unseen.
pub(crate) fn holds_net(name: &str) -> Result<bool, Diagnostic> {
    let is_pipe = Path::new(name).metadata().is_ok_and(|found| !found.is_file());
    Ok(is_pipe || Format::of(&open(name)?).is_none_or(Format::is_net))
}

/// Reads a net or an architecture from a file or a built-in, and changes its constants.
pub fn load(name: &str, overrides: &[String]) -> Result<Design, Diagnostic> {
    Design::read(&open(name)?, overrides)
}
