//! The options of `set` and `solve`.

use super::circuit::Circuit;
use super::value::{Value, Word};
use super::{Read, expand, is_among};
use crate::feeder::{EarthModel, Place};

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
    eventlogdefault longlinecorrection showreports totaltime seasonrating seasonsignal";
/// Those that concern reports, other kinds of study, or OpenDSS's own way to the answer.
const IGNORED: &str = "sec stepsize random number editor tolerance maxiterations h \
    normvminpu normvmaxpu emergvminpu emergvmaxpu %mean %stddev ldcurve %growth genkw genpf \
    capkvar addtype zonelock ueweight lossweight ueregs lossregs algorithm trapezoidal \
    autobuslist tracecontrol defaultdaily defaultyearly pricesignal pricecurve harmonics \
    maxcontroliter datapath keeplist reduceoption demandinterval %normal diverbose casename \
    nodewidth log recorder overloadreport voltexceptionreport showexport numallociterations \
    daisysize querylog loadshapeclass neglectloady miniterations eventlogdefault showreports totaltime seasonrating seasonsignal";

/// The studies that take a circuit through time, or to other frequencies and faults.
const STUDIES: &str = "daily yearly dutycycle time dynamics harmonics harmonict faultstudy peakday";

pub(super) struct Options {
    pub(super) frequency: f64,
    /// In kilovolts.
    pub(super) voltage_bases: Vec<f64>,
    /// For the lines that are defined from now on.
    pub(super) earth: EarthModel,
    pub(super) load_scale: f64,
    pub(super) generator_scale: f64,
    /// The hour of the day, for capacitors that a clock switches.
    pub(super) hour: f64,
    /// Where the controls were turned off, if they are.
    pub(super) controls_off: Option<Place>,
    /// Whether `solve` makes some study other than a snapshot.
    pub(super) is_study: bool,
    /// Whether such a study may have moved taps, switched capacitors or charged batteries.
    pub(super) has_unknown_taps: bool,
}

impl Options {
    pub(super) fn new(frequency: f64) -> Self {
        Self {
            frequency,
            voltage_bases: Vec::new(),
            earth: EarthModel::Deri,
            load_scale: 1.0,
            generator_scale: 1.0,
            hour: 0.0,
            controls_off: None,
            is_study: false,
            has_unknown_taps: false,
        }
    }
}

impl Circuit {
    /// Sets one option, or gives its name if it is passed over.
    pub(super) fn set_option(&mut self, word: &Word) -> Read<Option<&'static str>> {
        let (written, value) = (word.head(), &word.value);
        let found = word.name.as_ref().and_then(|name| expand(name.text(), OPTIONS));
        let (_, option) = found.ok_or_else(|| {
            let help = "write `name=value`, with an option such as `voltagebases` or `loadmult`";
            written.is_not("a supported option", help)
        })?;
        if is_among(option, IGNORED) || option.contains("mark") {
            return Ok(Some(option));
        }
        if is_among(option, "loadmult genmult controlmode allocationfactors cfactors") {
            self.settle()?;
        }
        if option == "mode" {
            self.reset_devices()?;
            self.options.hour = 0.0;
        }
        let (means, options) = (|choice| expand(value.text(), choice).is_some(), &mut self.options);
        match option {
            "defaultbasefrequency" if self.sources.is_empty() => {
                options.frequency = value.positive()?
            }
            "defaultbasefrequency" | "basefrequency" | "frequency" => self.same_frequency(value)?,
            "voltagebases" => {
                options.voltage_bases =
                    value.list()?.iter().map(Value::positive).collect::<Read<_>>()?;
            }
            "hour" => options.hour = value.number()?.trunc().rem_euclid(24.0),
            "time" => {
                let hours =
                    value.numbers()?.into_iter().zip([1.0, 3600.0]).map(|(it, per)| it / per);
                options.hour = hours.sum::<f64>().rem_euclid(24.0);
            }
            "earthmodel" => options.earth = value.earth_model()?,
            "loadmult" => options.load_scale = value.number()?,
            "genmult" => options.generator_scale = value.number()?,
            "allocationfactors" | "cfactors" => {
                let (property, factor) = (&option[..option.len() - 1], value.positive()?);
                self.loads.iter_mut().for_each(|load| load.element.allocate(property, factor));
            }
            "controlmode" if means("off") => options.controls_off = Some(written.place()),
            "controlmode" if means("static") => options.controls_off = None,
            // A run's controls wait out their delays anyway.
            "controlmode" if means("time event") && options.is_study => options.controls_off = None,
            "mode" if means("snapshot") && options.has_unknown_taps => {
                let error = written
                    .error("this snapshot starts from the taps or the charge of an earlier study");
                return Err(error.help("remove that study's `solve`, which is not carried out"));
            }
            "mode" if means("snapshot") => options.is_study = false,
            "mode" if means(STUDIES) => {
                options.is_study = true;
                return Ok(Some(option));
            }
            "loadmodel" if means("powerflow") => {}
            "cktmodel" if means("multiphase") => {}
            "year" if value.number()? == 0.0 => {}
            "allowduplicates" | "longlinecorrection" if !value.flag()? => {}
            _ => {
                let error =
                    written.error(format!("the option `{option}={value}` is not supported"));
                return Err(
                    error.help("remove it: the feeder is solved as one three-phase snapshot")
                );
            }
        }
        Ok(None)
    }
}
