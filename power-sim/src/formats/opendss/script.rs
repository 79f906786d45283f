//! Runs a script's commands.

use std::path::{Path, PathBuf};

use gridwitness_sim_core::diagnostic::nearest;
use gridwitness_sim_core::{Diagnostic, InputFiles, Source};
use indexmap::IndexMap;

use super::circuit::{Circuit, Class, Target};
use super::value::{self, Value, Word, Words};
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
    includes: Includes,
    circuit: Circuit,
    active: Active,
    /// What was passed over: where first, and how often.
    passed: IndexMap<String, (Place, usize)>,
}

impl Script {
    pub(super) fn read(path: &Path, files: &InputFiles) -> Read<Model> {
        let (includes, source) = (Includes::new(path, files, "redirects"), files.read(path)?);
        let (circuit, active) = (Circuit::new(60.0), Active::Nothing);
        let mut script = Self { includes, circuit, active, passed: IndexMap::new() };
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
        for line in value::lines(source)? {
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
                let (path, source) = enter(&mut self.includes, folder, &subject()?)?;
                self.run(&path, &source)?;
                self.includes.leave();
                if command == "compile" {
                    *folder = folder_of(&path);
                }
            }
            "set" | "solve" => {
                for word in rest.all()? {
                    if let Some(option) = set_option(&mut self.circuit, &word)? {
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

/// The options in OpenDSS's order, which settles what a shortened name means.
const OPTIONS: &str = "type element hour sec year frequency stepsize mode random number time class \
    object circuit editor tolerance maxiterations h loadmodel loadmult normvminpu normvmaxpu \
    emergvminpu emergvmaxpu %mean %stddev ldcurve %growth genkw genpf capkvar addtype \
    allowduplicates zonelock ueweight lossweight ueregs lossregs voltagebases algorithm \
    trapezoidal autobuslist controlmode tracecontrol genmult defaultdaily defaultyearly \
    allocationfactors cktmodel pricesignal pricecurve terminal basefrequency harmonics \
    maxcontroliter bus datapath keeplist reduceoption demandinterval %normal diverbose casename \
    markercode nodewidth log recorder overloadreport voltexceptionreport cfactors showexport \
    numallociterations defaultbasefrequency markswitches switchmarkercode daisysize \
    marktransformers transmarkercode transmarkersize loadshapeclass earthmodel querylog \
    markcapacitors markregulators markpvsystems markstorage capmarkercode regmarkercode \
    capmarkersize regmarkersize neglectloady markfuses markreclosers markrelays miniterations \
    eventlogdefault longlinecorrection showreports";
/// Those that concern reports, other kinds of study, or OpenDSS's own way to the answer.
const IGNORED: &str = "hour sec stepsize random number time editor tolerance maxiterations h \
    normvminpu normvmaxpu emergvminpu emergvmaxpu %mean %stddev ldcurve %growth genkw genpf \
    capkvar addtype zonelock ueweight lossweight ueregs lossregs algorithm trapezoidal \
    autobuslist tracecontrol genmult defaultdaily defaultyearly pricesignal pricecurve harmonics \
    maxcontroliter datapath keeplist reduceoption demandinterval %normal diverbose casename \
    nodewidth log recorder overloadreport voltexceptionreport showexport numallociterations \
    daisysize querylog neglectloady miniterations eventlogdefault showreports";

/// Sets one option of `set` or `solve`, or gives its name if it is passed over.
fn set_option(circuit: &mut Circuit, word: &Word) -> Read<Option<&'static str>> {
    let (written, value) = (word.head(), &word.value);
    let found = word.name.as_ref().and_then(|name| expand(name.text(), OPTIONS));
    let (_, option) = found.ok_or_else(|| {
        let help = "write `name=value`, with an option such as `voltagebases` or `loadmult`";
        written.is_not("a supported option", help)
    })?;
    let means = |choice| expand(value.text(), choice).is_some();
    match option {
        "defaultbasefrequency" if circuit.sources.is_empty() => {
            circuit.frequency = value.positive()?;
        }
        "defaultbasefrequency" | "basefrequency" | "frequency" => circuit.same_frequency(value)?,
        "voltagebases" => {
            circuit.voltage_bases =
                value.list()?.iter().map(Value::positive).collect::<Read<_>>()?;
        }
        "earthmodel" => circuit.earth = value.earth_model()?,
        "loadmult" => circuit.load_scale = value.number()?,
        "controlmode" if means("off") => circuit.controls_off = Some(written.place()),
        "controlmode" if means("static") => circuit.controls_off = None,
        "mode" if means("snapshot") => {}
        "loadmodel" if means("powerflow") => {}
        "cktmodel" if means("multiphase") => {}
        "year" if value.number()? == 0.0 => {}
        "allowduplicates" | "longlinecorrection" if !value.flag()? => {}
        _ if is_among(option, IGNORED) || option.contains("mark") => return Ok(Some(option)),
        _ => {
            let error = written.error(format!("the option `{option}={value}` is not supported"));
            return Err(error.help("remove it: the feeder is solved as one three-phase snapshot"));
        }
    }
    Ok(None)
}

/// Opens the file that is `written` in a script in `folder`. Most scripts are written on Windows,
/// where a backslash separates folders and case does not count.
fn enter(includes: &mut Includes, folder: &Path, written: &Value) -> Read<(PathBuf, Source)> {
    let name = written.text().trim().replace('\\', "/");
    let mut path = find(folder, &name, written, &includes.files)?;
    if !includes.files.is_file(&path) && path.extension().is_none() {
        path = find(folder, &format!("{name}.dss"), written, &includes.files)?;
    }
    let error = |problem| written.error(problem);
    let (source, is_repeat) = includes.enter(&path, written.text(), error)?;
    if is_repeat {
        let counted = includes.count_added(source.text().len(), "repeated redirects");
        counted.map_err(|problem| error(problem).help("redirect to each file once"))?;
    }
    Ok((path, source))
}

/// Follows `name` from `folder`, taking another case for each part that does not exist as written.
fn find(folder: &Path, name: &str, written: &Value, files: &InputFiles) -> Read<PathBuf> {
    let mut path = folder.to_owned();
    for part in Path::new(name) {
        let exact = path.join(part);
        let alike = if files.exists(&exact) { Vec::new() } else { in_any_case(&exact, files) };
        path = match &alike[..] {
            [] => exact,
            [only] => only.clone(),
            [one, other, ..] => {
                let (one, other) = (one.display(), other.display());
                let error = written.error(format!("`{written}` could be `{one}` or `{other}`"));
                return Err(error.help("write its name in the right case"));
            }
        };
    }
    Ok(path)
}

fn in_any_case(path: &Path, files: &InputFiles) -> Vec<PathBuf> {
    let folded = |path: &Path| path.file_name().map(|name| name.to_string_lossy().to_lowercase());
    let folder = path.parent().unwrap_or(path);
    let siblings = files.names_in(folder).into_iter().map(|name| folder.join(name));
    siblings.filter(|sibling| folded(sibling) == folded(path)).collect()
}
