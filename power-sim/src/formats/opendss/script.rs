//! Runs a script's commands.
//!
//! - `~` and `more` continue an element, and `load.a.kw=10` is short for an `edit`. `?` selects the
//!   element that it asks about.
//! - `enable` and `disable` take one element, or `CLASS.*`. `batchedit CLASS.PATTERN` edits every
//!   element in whose name the regular expression finds a match.
//! - `open` and `close` act on any conductor of a line, or on all phases of any other element but a
//!   transformer.
//! - `reset` and `set mode` put fuses, reclosers, relays and switch controls back into their
//!   `normal` state.
//! - `buscoords`, `latlongcoords` and `setbusxy` place buses on the report's map.
//! - `calcvoltagebases` does nothing, since bases are always worked out.

use std::path::{Path, PathBuf};

use gridwitness_sim_core::diagnostic::nearest;
use gridwitness_sim_core::{Diagnostic, InputFiles, Source};
use indexmap::IndexMap;
use regex::RegexBuilder;

use super::circuit::Circuit;
use super::class::{ALL_CONDUCTORS, Class, Port, Target};
use super::files::{self, Files};
use super::value::{self, MOST_CONDUCTORS, Value, Word, Words};
use super::variables::Variables;
use super::{Read, expand, is_among};
use crate::feeder::{Model, Place};
use crate::formats::includes::Includes;

/// In OpenDSS's order, which settles what a shortened name means.
const COMMANDS: &str = "new edit more m ~ select save show solve enable disable plot reset compile \
    set dump open close redirect help quit ? next panel sample clear about calcvoltagebases \
    setkvbase buildy get init export fileedit voltages currents powers seqvoltages seqcurrents \
    seqpowers losses phaselosses cktlosses allocateloads formedit totals capacity classes \
    userclasses zsc zsc10 zscrefresh ysc puvoltages varvalues varnames buscoords makebuslist \
    makeposseq reduce interpolate alignfile top rotate vdiff summary distribute di_plot \
    comparecases yearlycurves cd visualize closedi doscmd estimate reconductor addbusmarker uuids \
    setloadandgenkv nodediff rephase setbusxy latlongcoords batchedit reprocessbuses \
    clearbusmarkers relcalc var nodelist remove totalpowers giscoords clearall wait _solvedirect";
/// Those that only report or draw.
const REPORTS: &str = "save show plot dump help panel sample about get export fileedit \
    voltages currents powers seqvoltages seqcurrents seqpowers losses phaselosses cktlosses \
    formedit totals classes userclasses zsc zsc10 zscrefresh ysc puvoltages varvalues varnames \
    interpolate top rotate vdiff summary di_plot comparecases yearlycurves visualize \
    closedi addbusmarker uuids nodediff clearbusmarkers relcalc nodelist totalpowers giscoords setkvbase \
    wait _solvedirect";
/// Those whose work is done whenever a feeder is prepared.
const IMPLIED: &str = "calcvoltagebases buildy init makebuslist reprocessbuses";

/// Classes that only measure, or only hold data for properties that are refused or not used.
const PASSIVE: &str = "monitor energymeter sensor priceshape growthshape spectrum";

/// What every circuit starts with. Of a time-current curve, only the range of currents is needed.
const BUILT_IN: &str = "\
new loadshape.default mult=[.677 .6256 .6087 .5833 .58028 .6025 .657 .7477 .832 .88 .94 .989 \
.985 .98 .9898 .999 1 .958 .936 .913 .876 .876 .828 .756]
new tcc_curve.a c_array=1
new tcc_curve.d c_array=1
new tcc_curve.tlink c_array=2
new tcc_curve.klink c_array=2
new tcc_curve.uv1547 c_array=[.5 .9]
new tcc_curve.ov1547 c_array=1.1
new tcc_curve.mod_inv c_array=1.1
new tcc_curve.very_inv c_array=1.1
new tcc_curve.ext_inv c_array=1.1
new tcc_curve.definite c_array=1";

/// What `~` continues.
#[derive(Clone, Copy)]
enum Active {
    Nothing,
    Element(Class, usize),
    Passive,
}

pub(super) struct Script {
    includes: Includes,
    circuit: Circuit,
    active: Active,
    variables: Variables,
    /// The commands, classes and options that were passed over, each with where it first was.
    passed: IndexMap<String, Place>,
    /// The first `solve` that is no snapshot.
    study: Option<Place>,
}

impl Script {
    pub(super) fn read(path: &Path, files: &InputFiles) -> Read<Model> {
        let (includes, source) = (Includes::new(path, files, "redirects"), files.read(path)?);
        let circuit = Circuit::new(60.0, Files { all: files.clone(), folder: folder_of(path) });
        let (variables, passed, study) = Default::default();
        let active = Active::Nothing;
        let mut script = Self { includes, circuit, active, variables, passed, study };
        script.clear()?;
        script.run(&source)?;
        script.circuit.operate_switches();
        let mut model = script.circuit.model()?.ok_or_else(|| {
            let error =
                Diagnostic::new(format!("`{}` has no circuit with a source", source.name()));
            error.help("give the master file, which has `new circuit.NAME`")
        })?;
        let names = Vec::from_iter(script.passed.keys().map(|name| format!("`{name}`"))).join(", ");
        let passed =
            script.passed.values().next().map(|it| it.error(format!("passed over {names}")));
        let study = script.study.map(|it| it.error("passed over a `solve` that is no snapshot"));
        model.notices.splice(0..0, passed.into_iter().chain(study));
        Ok(model)
    }

    fn clear(&mut self) -> Read {
        self.circuit = Circuit::new(self.circuit.options.frequency, self.circuit.files.clone());
        self.run(&Source::new("built-in", BUILT_IN))?;
        self.active = Active::Nothing;
        Ok(())
    }

    fn run(&mut self, source: &Source) -> Read {
        for line in value::lines(source)? {
            let filled = self.variables.fill(source, line.clone());
            if let Some((text, _)) = &filled {
                let counted = self.includes.count_added(text.text().len(), "variables");
                counted
                    .map_err(|it| source.error(line.clone(), it).help("write the values out"))?;
            }
            let mut words = match &filled {
                Some((text, line)) => Words::new(text, line.clone()),
                None => Words::new(source, line),
            };
            match words.word()? {
                None => {}
                Some(Word { name: Some(name), value }) => self.assign(&name, value, words)?,
                Some(Word { value, .. }) => self.command(&value, words)?,
            }
        }
        Ok(())
    }

    fn command(&mut self, written: &Value, mut rest: Words) -> Read {
        let (_, command) = expand(written.text(), COMMANDS).ok_or_else(|| unknown(written))?;
        let mut subject = || {
            let missing = || written.error(format!("`{written}` names nothing"));
            let word = rest.word()?.ok_or_else(|| missing().help("add a name on the same line"))?;
            Ok::<_, Diagnostic>(word.value)
        };
        match command {
            "new" | "edit" | "select" => {
                self.activate(&subject()?, command == "new")?;
                if command != "select" {
                    self.edit(written, &rest.all()?)?;
                }
            }
            "?" => {
                // A question selects its element, and one that names none is no error.
                let question = subject()?;
                let element = question.text().rfind('.').map(|dot| question.split_at(dot).0);
                _ = element.map(|element| self.activate(&element, false));
            }
            "more" | "m" | "~" => self.edit(written, &rest.all()?)?,
            "batchedit" => self.edit_all(&subject()?, &rest.all()?)?,
            "enable" | "disable" => self.enable(&subject()?, command == "enable")?,
            "open" | "close" => self.operate(&subject()?, &rest.all()?, command == "open")?,
            "redirect" | "compile" => self.redirect(&subject()?, command == "compile")?,
            "set" | "solve" => {
                for word in rest.all()? {
                    if let Some(option) = self.circuit.set_option(&word)? {
                        self.pass_over(option, word.head());
                    }
                }
                if command == "solve" {
                    self.solve(written);
                }
            }
            "buscoords" | "latlongcoords" => {
                // A map is not worth refusing a feeder for.
                let fault = self.read_coordinates(&subject()?, command == "latlongcoords").err();
                self.circuit.notices.extend(fault);
            }
            "setbusxy" => self.circuit.coordinates.extend(position(&rest.all()?)),
            "var" => rest.all()?.iter().try_for_each(|word| self.variables.define(word))?,
            "reset" => match rest.word()? {
                Some(word) if !word.value.lowercase().starts_with('c') => {
                    self.pass_over(command, written)
                }
                _ => self.circuit.reset_devices()?,
            },
            "clear" | "clearall" => self.clear()?,
            _ if is_among(command, IMPLIED) => {}
            _ if is_among(command, REPORTS) => self.pass_over(command, written),
            _ => {
                let error = written.error(format!("the command `{command}` is not supported"));
                return Err(error.help("it could change the answer: write out what it would do"));
            }
        }
        Ok(())
    }

    /// A line that starts with `class.name.property=value`, or just with `property=value`.
    fn assign<'a>(&mut self, path: &Value<'a>, value: Value<'a>, rest: Words<'a>) -> Read {
        let mut property = path.clone();
        if let Some(dot) = path.text().rfind('.') {
            let element;
            (element, property) = path.split_at(dot);
            self.activate(&element, false)?;
        }
        let mut words = rest.all()?;
        words.insert(0, Word { name: Some(property), value });
        self.edit(path, &words)
    }

    fn activate(&mut self, written: &Value, is_new: bool) -> Read<Active> {
        let target = Target::parse(written)?;
        self.active = if is_among(&target.class, PASSIVE) {
            if is_new {
                self.pass_over(&target.class, written);
            }
            Active::Passive
        } else {
            if is_new {
                self.circuit.settle()?;
            }
            let (class, index) = self.circuit.element(&target, is_new)?;
            Active::Element(class, index)
        };
        Ok(self.active)
    }

    fn edit(&mut self, command: &Value, words: &[Word]) -> Read {
        match self.active {
            Active::Element(class, index) => {
                self.circuit.settle()?;
                (class.edit)(&mut self.circuit, index, words)
            }
            Active::Passive => Ok(()),
            Active::Nothing => {
                let error = command.error("there is no element for this line to continue");
                Err(error.help("start one with `new` or `edit`"))
            }
        }
    }

    fn edit_all(&mut self, written: &Value, words: &[Word]) -> Read {
        let target = Target::parse(written)?;
        if is_among(&target.class, PASSIVE) {
            self.activate(written, false)?;
            return self.edit(written, words);
        }
        let class = Class::of(&target)?;
        let pattern = RegexBuilder::new(target.name.text()).case_insensitive(true).build();
        let help = "write a regular expression, such as `.*` for all";
        let pattern = pattern.map_err(|_| target.name.is_not("a pattern", help))?;
        let mut index = 0;
        while let Some(name) = (class.name_of)(&self.circuit, index) {
            if pattern.is_match(name) {
                self.active = Active::Element(class, index);
                self.edit(written, words)?;
            }
            index += 1;
        }
        self.active = Active::Nothing;
        Ok(())
    }

    fn enable(&mut self, written: &Value, is_on: bool) -> Read {
        let target = Target::parse(written)?;
        self.circuit.settle()?;
        if target.name.text() == "*" && !is_among(&target.class, PASSIVE) {
            let class = Class::of(&target)?;
            let count = (0..).map_while(|index| (class.name_of)(&self.circuit, index)).count();
            (0..count).for_each(|index| (class.enable)(&mut self.circuit, index, is_on));
        } else if let Active::Element(class, index) = self.activate(written, false)? {
            (class.enable)(&mut self.circuit, index, is_on);
        }
        Ok(())
    }

    /// Opens or closes an element. `words` are the terminal and the conductor, or 0 for all.
    fn operate(&mut self, written: &Value, words: &[Word], is_open: bool) -> Read {
        self.circuit.settle()?;
        let Active::Element(class, index) = self.activate(written, false)? else { return Ok(()) };
        let terminal = words.first().map_or(Ok(1), |word| word.value.count(3))? - 1;
        let mask = match words.get(1).map(|word| &word.value) {
            Some(conductor) if conductor.number()? != 0.0 => {
                1 << (conductor.count(MOST_CONDUCTORS)? - 1)
            }
            _ => ALL_CONDUCTORS,
        };
        Port { class, index, terminal }.operate(&mut self.circuit, mask, is_open);
        Ok(())
    }

    /// After `compile`, names go on starting from the folder of that file.
    fn redirect(&mut self, written: &Value, is_compile: bool) -> Read {
        let (path, error) = (self.circuit.files.path(written, ".dss")?, |it| written.error(it));
        let (source, is_repeat) = self.includes.enter(&path, written.text(), error)?;
        if is_repeat {
            let counted = self.includes.count_added(source.text().len(), "repeated redirects");
            counted.map_err(|problem| error(problem).help("redirect to each file once"))?;
        }
        let before = std::mem::replace(&mut self.circuit.files.folder, folder_of(&path));
        self.run(&source)?;
        self.includes.leave();
        self.circuit.files.folder = if is_compile { folder_of(&path) } else { before };
        Ok(())
    }

    fn solve(&mut self, written: &Value) {
        if self.circuit.options.is_study {
            self.circuit.options.has_unknown_taps |=
                self.circuit.has_controls() || !self.circuit.batteries.is_empty();
            self.study.get_or_insert_with(|| written.place());
        } else {
            self.circuit.unsolved = Some(written.place());
        }
    }

    fn read_coordinates(&mut self, written: &Value, is_north_first: bool) -> Read {
        let source = self.circuit.files.read(written)?;
        for row in files::rows(&source)? {
            // Headings and buses with no place are usual.
            if let [bus, first, second, ..] = &row?[..]
                && let (Ok(first), Ok(second)) = (first.number(), second.number())
            {
                let position = if is_north_first { [second, first] } else { [first, second] };
                self.circuit.coordinates.push((bus.text().to_owned(), position));
            }
        }
        Ok(())
    }

    fn pass_over(&mut self, name: &str, at: &Value) {
        self.passed.entry(name.to_owned()).or_insert_with(|| at.place());
    }
}

fn folder_of(file: &Path) -> PathBuf {
    file.parent().unwrap_or(file).to_owned()
}

fn unknown(command: &Value) -> Diagnostic {
    let usual = ["new", "edit", "~", "set", "redirect", "compile", "clear", "solve", "show"];
    let near = nearest(command.text(), usual).map(|near| format!("did you mean `{near}`?"));
    let help =
        near.unwrap_or_else(|| "start a comment with `!`, and a continued line with `~`".into());
    command.error(format!("unknown command `{command}`")).help(help)
}

/// The bus and the place that `setbusxy` is given.
fn position(words: &[Word]) -> Option<(String, [f64; 2])> {
    let value = |at: usize, name: &str| {
        let is_it = |word: &&Word| word.name.as_ref().is_some_and(|it| it.lowercase() == name);
        Some(&words.iter().find(is_it).or(words.get(at))?.value)
    };
    let [x, y] = [value(1, "x")?.number().ok()?, value(2, "y")?.number().ok()?];
    Some((value(0, "bus")?.text().to_owned(), [x, y]))
}
