//! The checks that a scenario asks for, read from their files but not yet joined to a run.

use gridwitness_sim_core::diagnostic::{nearest, suggest};
use gridwitness_sim_core::{Diagnostic, Duration, FilePath, Invalid, Source};
use gridwitness_verifier::Mapping;
use gridwitness_verifier::automaton::Automaton;
use gridwitness_verifier::diagram::Diagram;
use gridwitness_verifier::specification::Specification;
use gridwitness_verifier::tester::Tester;

use crate::scenario::{CheckSetting, CheckTable, Expect, Scenario};
use crate::simulation::Application;

/// All that [`Simulation::add_check`](crate::simulation::Simulation::add_check) needs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CheckPlan {
    /// Its name in the summary.
    pub name: String,
    /// The diagram, property or tester.
    pub specification: Specification,
    /// Which sites give its events and values.
    pub mapping: Mapping,
    /// How long an instance may take, from its first event; by default, one round.
    pub within: Option<Duration>,
    /// Which instances of a diagram must exist.
    pub expect: Expect,
    /// The diagram that was compiled, if any, for the report to draw.
    pub diagram: Option<Diagram>,
}

impl CheckPlan {
    /// A check with the default deadline.
    pub fn new(name: &str, specification: impl Into<Specification>, mapping: Mapping) -> Self {
        let (name, specification) = (name.to_owned(), specification.into());
        Self { name, specification, mapping, within: None, expect: Expect::Nothing, diagram: None }
    }

    /// The checks of `scenario`, with the application's own unless that is turned off.
    pub(crate) fn all<A: Application>(
        scenario: &Scenario<A::Settings>,
    ) -> impl Iterator<Item = Result<Self, Diagnostic>> {
        let mut settings = scenario.common.checks.clone();
        if let Some(own) = A::CHECK.named().filter(|_| A::has_protocol(&scenario.application)) {
            settings.entry(own.to_owned()).or_insert(CheckSetting::Enabled(true));
        }
        let names = Vec::from_iter(settings.keys().cloned());
        settings.into_iter().filter_map(move |(name, setting)| match setting {
            CheckSetting::Enabled(false) if name == A::CHECK.name => None,
            // `--set` has put this in the place of the table, so only a near miss can be told.
            CheckSetting::Enabled(false) => {
                let meant = nearest(&name, names.iter().filter(|other| **other != name))?;
                let unknown =
                    Invalid::new("", "is not a check", format!("did you mean `{meant}`?"));
                Some(Err(scenario.locate(unknown.under(&name).under("checks"))))
            }
            CheckSetting::Enabled(_) => {
                Some(Self::read::<A>(scenario, name, &CheckTable::default()))
            }
            CheckSetting::Table(table) => Some(Self::read::<A>(scenario, name, &table)),
        })
    }

    fn read<A: Application>(
        scenario: &Scenario<A::Settings>,
        name: String,
        table: &CheckTable,
    ) -> Result<Self, Diagnostic> {
        let locate = |invalid: Invalid| scenario.locate(invalid.under(&name).under("checks"));
        validate(&name, table.within).map_err(locate)?;
        let declared = scenario.common.checks.keys().map(String::as_str);
        let mut earlier = A::CHECK.named().into_iter().chain(declared).take_while(|it| *it != name);
        if let Some(twin) = earlier.find(|other| share_a_file(&name, other)) {
            let problem = format!("differs from the check `{twin}` only in letter case");
            return Err(locate(Invalid::new("", problem, "rename it")));
        }
        let read = |key, path: &Option<FilePath>, (file, text): (&str, &str)| match path {
            Some(path) => scenario.read(&["checks", &name, key], path),
            None => Ok(Source::new(file, text)),
        };
        let (specification, diagram) = match (table.property(&name, scenario)?, &table.tester) {
            (property, Some(_)) if property.is_some() || table.diagram.is_some() => {
                let problem = "is beside a diagram or a property";
                return Err(locate(Invalid::new("tester", problem, "give each its own check")));
            }
            (_, Some(path)) => {
                (Tester::parse(&scenario.read(&["checks", &name, "tester"], path)?)?.into(), None)
            }
            (Some(property), None) => (Specification::Property(property), None),
            _ if table.diagram.is_some() || Some(&*name) == A::CHECK.named() => {
                let diagram = Diagram::parse(&read("diagram", &table.diagram, A::CHECK.diagram)?)?;
                (Automaton::compile(&diagram)?.into(), Some(diagram))
            }
            _ => {
                let other =
                    A::CHECK.named().map(|own| format!(", or else {}", suggest(&name, [own])));
                let help = format!(
                    "give it a `diagram`, a `property` or a `tester`{}",
                    other.unwrap_or_default()
                );
                return Err(locate(Invalid::new("", "is not a built-in check", help)));
            }
        };
        let made = A::mapping(&scenario.application, &specification, table.instance.as_deref());
        let mapping = Mapping::parse(&match made.filter(|_| table.mapping.is_none()) {
            Some(text) => Source::new(format!("the mapping of `{name}`"), text.map_err(locate)?),
            None if table.instance.is_some() => {
                let help = "put it at the top of the check's `mapping`";
                return Err(locate(Invalid::new(
                    "instance",
                    "is only for agents with no mapping",
                    help,
                )));
            }
            None => read("mapping", &table.mapping, A::CHECK.mapping)?,
        })?;
        let mapping = if table.mapping.is_some() { mapping } else { mapping.shared() };
        if table.expect.is_some() && diagram.is_none() {
            let help = "remove it; `for each home` judges every home";
            return Err(locate(Invalid::new("expect", "is only for a diagram", help)));
        }
        let is_built_in = diagram.is_some() && table.diagram.is_none() && table.mapping.is_none();
        let expect =
            table.expect.unwrap_or(if is_built_in { A::CHECK.expect } else { Expect::Nothing });
        Ok(Self { name, specification, mapping, within: table.within, expect, diagram })
    }
}

/// Each check has a file of its name, and some file systems ignore letter case.
pub(super) fn share_a_file(name: &str, other: &str) -> bool {
    name.to_lowercase() == other.to_lowercase()
}

pub(super) fn validate(name: &str, within: Option<Duration>) -> Result<(), Invalid> {
    Invalid::unless(
        name.chars().all(|c| c.is_alphanumeric() || "-_ ".contains(c)),
        "",
        "cannot be part of a file name",
        "use letters, digits, `-` and `_`",
    )?;
    let help = "leave it out to allow one round";
    Invalid::unless(within != Some(Duration::ZERO), "within", "must be above zero", help)
}
