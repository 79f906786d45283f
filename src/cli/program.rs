//! The command line over a registry of applications.

use std::process::ExitCode;

use clap::Parser;
use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::{Diagnostic, InputFiles};
use indexmap::IndexMap;
use serde_json::Value;

use super::junit::Junit;
use super::report::{Failure, Report, Status};
use super::{Cli, Command, signals};
use crate::apps::{self, Registry};
use crate::cosim::Registration;
use crate::scenario::{self, ApplicationName};
use crate::simulation::Application;

/// The `gridwitness` command, with the built-in applications and any that are added.
pub struct Program {
    applications: IndexMap<&'static str, Entry>,
}

type Execute = dyn Fn(Command, InputFiles) -> Result<Report, Failure>;

/// An application, with its type erased.
struct Entry {
    execute: Box<Execute>,
    schema: fn() -> Value,
}

impl Default for Program {
    fn default() -> Self {
        apps::register_all(Self { applications: IndexMap::new() })
    }
}

impl Registry for Program {
    fn register<A: Application>(self, application: Registration<A>) -> Self {
        self.with(application)
    }
}

impl Program {
    /// Adds an application, in the place of any that has its name.
    #[must_use]
    pub fn with<A: Application>(mut self, application: Registration<A>) -> Self {
        let (name, schema) = (application.name, || scenario::schema::<A::Settings>(A::ROLES));
        let execute = Box::new(move |command: Command, files| command.execute(&application, files));
        self.applications.insert(name, Entry { execute, schema });
        self
    }

    /// Runs the command line of this process.
    pub fn main(self) -> ExitCode {
        let Cli { command, json } = match Cli::try_parse() {
            Ok(cli) => cli,
            Err(error) if error.use_stderr() => {
                let failed =
                    Junit::from_raw_arguments().record("usage", || Err(Failure::usage(&error)));
                if std::env::args_os().any(|word| word == "--json") {
                    return failed.unwrap_or_else(Report::from).print(true);
                }
                error.exit()
            }
            Err(help) => help.exit(),
        };
        signals::watch();
        let report = match command.junit() {
            Some((name, junit)) => junit.record(name, || self.execute(command)),
            None => self.execute(command),
        };
        report.unwrap_or_else(Report::from).print(json)
    }

    fn execute(&self, command: Command) -> Result<Report, Failure> {
        if let Command::Schema = command {
            let schemas = self.applications.iter().map(|(&name, entry)| (name, (entry.schema)()));
            let schema = scenario::schema_of_all(schemas);
            return Ok(Report::new(Status::Success, format!("{schema:#}\n"), schema));
        }
        let files = command.files()?;
        let entry = self.find(command.application(&files)?)?;
        (entry.execute)(command, files)
    }

    fn find(&self, chosen: Option<ApplicationName>) -> Result<&Entry, Diagnostic> {
        let Some(chosen) = chosen else { return Ok(&self.applications[apps::DEFAULT]) };
        let mut all = self.applications.iter();
        let found = all.find(|(name, _)| name.eq_ignore_ascii_case(&chosen.name));
        found.map(|(_, entry)| entry).ok_or_else(|| {
            let error = chosen.error(format!("there is no application `{}`", chosen.name));
            error.help(suggest(&chosen.name, self.applications.keys()))
        })
    }
}
