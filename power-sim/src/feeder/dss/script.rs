//! Runs a script's commands.

use std::path::{Path, PathBuf};

use gridwitness_sim_core::diagnostic::nearest;
use gridwitness_sim_core::{Diagnostic, InputFiles, Source};
use indexmap::IndexMap;

use super::circuit::Circuit;
use super::element::{Class, Target};
use super::files::Files;
use super::value::Value;
use super::words::{self, Word, Words};
use super::{Read, expand, is_among, options};
use crate::feeder::{Model, Place};

/// In OpenDSS's order, which settles what a shortened name means.
const COMMANDS: &str = "new edit more m ~ select save show solve enable disable plot reset compile \
    set dump open close redirect help quit ? next panel sample clear about calcvoltagebases \
    setkvbase buildy get init export fileedit voltages currents powers seqvoltages seqcurrents \
    seqpowers losses phaselosses cktlosses allocateloads formedit totals capacity classes \
    userclasses zsc zsc10 zscrefresh ysc puvoltages varvalues varnames buscoords makebuslist \
    makeposseq reduce interpolate alignfile top rotate vdiff summary distribute di_plot \
    comparecases yearlycurves cd visualize closedi doscmd estimate reconductor addbusmarker uuids \
    setloadandgenkv nodediff rephase setbusxy latlongcoords batchedit reprocessbuses \
    clearbusmarkers relcalc var nodelist remove totalpowers giscoords clearall";
/// Those that only report or draw.
const REPORTS: &str = "save show plot reset dump help ? panel sample about get export fileedit \
    voltages currents powers seqvoltages seqcurrents seqpowers losses phaselosses cktlosses \
    formedit totals classes userclasses zsc zsc10 zscrefresh ysc puvoltages varvalues varnames \
    buscoords interpolate top rotate vdiff summary di_plot comparecases yearlycurves visualize \
    closedi addbusmarker uuids nodediff setbusxy latlongcoords clearbusmarkers relcalc nodelist \
    totalpowers giscoords";
/// Those whose work is done whenever a feeder is prepared.
const IMPLIED: &str = "calcvoltagebases buildy init makebuslist reprocessbuses";

/// Classes that only measure, or only hold data for properties that are refused or not used.
const PASSIVE: &str = "monitor energymeter sensor loadshape tshape priceshape xycurve growthshape \
    tcc_curve spectrum cndata tsdata linespacing xfmrcode";

/// What `~` continues.
#[derive(Clone, Copy)]
enum Active {
    Nothing,
    Element(Class, usize),
    Passive { is_load_shape: bool },
}

pub(super) struct Script {
    files: Files,
    circuit: Circuit,
    active: Active,
    /// What was passed over: where first, and how often.
    passed: IndexMap<String, (Place, usize)>,
}

impl Script {
    pub(super) fn read(path: &Path, files: &InputFiles) -> Read<Model> {
        let (files, source) = (Files::new(path, files), files.read(path)?);
        let circuit = Circuit::new(60.0);
        let mut script = Self { files, circuit, active: Active::Nothing, passed: IndexMap::new() };
        script.run(path, &source)?;
        let mut model = script.circuit.model(&source)?;
        let passed = script.passed.iter().map(|(what, (place, times))| match times {
            1 => place.error(format!("passed over {what}")),
            _ => place.error(format!("passed over {what}, here and {} more", times - 1)),
        });
        model.notices.splice(0..0, passed);
        Ok(model)
    }

    fn run(&mut self, path: &Path, source: &Source) -> Read {
        let mut folder = folder_of(path);
        for line in words::lines(source)? {
            let mut words = Words::new(source, line);
            match words.word()? {
                None => {}
                Some(Word { name: Some(name), value }) => self.assign(&name, value, words)?,
                Some(Word { value, .. }) => self.command(&value, words, &mut folder)?,
            }
        }
        Ok(())
    }

    fn command(&mut self, written: &Value, mut rest: Words, folder: &mut PathBuf) -> Read {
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
            "more" | "m" | "~" => self.edit(written, &rest.all()?)?,
            "batchedit" => self.edit_all(&subject()?, &rest.all()?)?,
            "enable" | "disable" => {
                if let Active::Element(class, index) = self.activate(&subject()?, false)? {
                    (class.enable)(&mut self.circuit, index, command == "enable");
                }
            }
            "open" | "close" => {
                let target = Target::parse(&subject()?)?;
                self.circuit.operate(&target, &rest.all()?, command == "open")?;
            }
            "redirect" | "compile" => {
                let (path, source) = self.files.enter(folder, &subject()?)?;
                self.run(&path, &source)?;
                self.files.leave();
                if command == "compile" {
                    *folder = folder_of(&path);
                }
            }
            "set" | "solve" => {
                for word in rest.all()? {
                    if let Some(option) = options::set(&mut self.circuit, &word)? {
                        self.pass_over(format!("the option `{option}`"), word.head());
                    }
                }
            }
            "clear" | "clearall" => {
                self.circuit = Circuit::new(self.circuit.frequency);
                self.active = Active::Nothing;
            }
            _ if is_among(command, IMPLIED) => {}
            _ if is_among(command, REPORTS) => self.pass_over(format!("`{command}`"), written),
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
                self.pass_over(format!("the class `{}`", target.class), written);
            }
            Active::Passive { is_load_shape: target.class == "loadshape" }
        } else {
            let (class, index) = self.circuit.element(&target, is_new)?;
            Active::Element(class, index)
        };
        Ok(self.active)
    }

    fn edit(&mut self, command: &Value, words: &[Word]) -> Read {
        match self.active {
            Active::Element(class, index) => (class.edit)(&mut self.circuit, index, words),
            Active::Passive { is_load_shape: true } => words.iter().try_for_each(refuse_actual),
            Active::Passive { .. } => Ok(()),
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
        if target.name.text() != ".*" {
            let help = format!("write `{}..*` for all, or edit each by its name", target.class);
            return Err(target.name.is_not("a supported pattern", help));
        }
        (0..(class.count)(&mut self.circuit)).try_for_each(|index| {
            self.active = Active::Element(class, index);
            self.edit(written, words)
        })
    }

    fn pass_over(&mut self, what: String, at: &Value) {
        self.passed.entry(what).or_insert_with(|| (at.place(), 0)).1 += 1;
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

/// A shape in actual kilowatts replaces the power of its loads, even in a snapshot.
fn refuse_actual(word: &Word) -> Read {
    match &word.name {
        Some(name) if expand(name.text(), "useactual").is_some() && word.value.flag()? => {
            let error = name.error("a load shape with `useactual` is not supported");
            Err(error.help("it would change its loads' power: give their `kw` instead"))
        }
        _ => Ok(()),
    }
}
