//! The options of `set` and `solve`.

use super::circuit::Circuit;
use super::value::Value;
use super::words::Word;
use super::{Read, expand, is_among};

/// In OpenDSS's order, which settles what a shortened name means.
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
const HARMLESS: &str = "hour sec stepsize random number time editor tolerance maxiterations h \
    normvminpu normvmaxpu emergvminpu emergvmaxpu %mean %stddev ldcurve %growth genkw genpf \
    capkvar addtype zonelock ueweight lossweight ueregs lossregs algorithm trapezoidal \
    autobuslist tracecontrol genmult defaultdaily defaultyearly pricesignal pricecurve harmonics \
    maxcontroliter datapath keeplist reduceoption demandinterval %normal diverbose casename \
    nodewidth log recorder overloadreport voltexceptionreport showexport numallociterations \
    daisysize querylog neglectloady miniterations eventlogdefault showreports";

/// Sets one option, or gives its name if it is passed over.
pub(super) fn set(circuit: &mut Circuit, word: &Word) -> Read<Option<&'static str>> {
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
        _ if is_among(option, HARMLESS) || option.contains("mark") => return Ok(Some(option)),
        _ => {
            let error = written.error(format!("the option `{option}={value}` is not supported"));
            return Err(error.help("remove it: the feeder is solved as one three-phase snapshot"));
        }
    }
    Ok(None)
}
