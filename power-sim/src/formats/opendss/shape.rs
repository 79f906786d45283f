//! `loadshape` and `tshape`
//!
//! A shape repeats. One with `useactual` gives a load vars only where it has some itself, or where
//! the load has a `pf`. The only `action` that has an effect is `normalize`.

use std::rc::Rc;

use gridwitness_sim_core::Diagnostic;

use super::Read;
use super::circuit::Circuit;
use super::class::{Element, Entry};
use super::files::{Files, rows};
use super::value::{Value, Word};
use crate::feeder::{Points, Shape, Times};

const HOURS: usize = 2;

#[derive(Clone)]
pub(super) struct LoadShape {
    /// The real values, the reactive ones, and their hours.
    columns: [Rc<[f64]>; 3],
    count: Option<usize>,
    /// In hours; zero if those are listed.
    interval: f64,
    holds: bool,
    /// Whether a list has fewer values than `npts`, which OpenDSS fills up with zeros.
    is_short: bool,
    is_actual: bool,
    /// What `normalize` divides by, unless they are zero.
    bases: [f64; 2],
    peak_kvar: Option<f64>,
    /// Why its values could not be read. A snapshot seldom needs them.
    fault: Option<Diagnostic>,
}

impl Element for LoadShape {
    const CLASS: &str = "loadshape";
    const PROPERTIES: &str = "npts interval mult hour mean stddev csvfile sngfile dblfile action \
        qmult useactual pmax qmax sinterval minterval pbase qbase pmult pqcsvfile memorymapping \
        interpolation like";
    const HARMLESS: &str = "mean stddev pmax memorymapping";
    const IS_DATA: bool = true;

    fn new(_: &Circuit) -> Self {
        let (columns, count, holds, is_actual, bases, peak_kvar, fault) = Default::default();
        Self {
            columns,
            count,
            interval: 1.0,
            holds,
            is_short: false,
            is_actual,
            bases,
            peak_kvar,
            fault,
        }
    }

    fn set(&mut self, property: &str, value: &Value, circuit: &mut Circuit) -> Read<bool> {
        self.take(property, value, &circuit.files).or_else(|fault| {
            self.fault.get_or_insert(fault);
            Ok(true)
        })
    }
}

impl LoadShape {
    fn take(&mut self, property: &str, value: &Value, files: &Files) -> Read<bool> {
        match property {
            "npts" => self.count = Some(value.number()? as usize),
            "interval" => self.interval = value.number()?,
            "minterval" => self.interval = value.number()? / 60.0,
            "sinterval" => self.interval = value.number()? / 3600.0,
            "interpolation" => self.holds = value.choice("avg edge")? == "edge",
            "useactual" => self.is_actual = value.flag()?,
            "pbase" | "qbase" => self.bases[usize::from(property == "qbase")] = value.number()?,
            "qmax" => self.peak_kvar = Some(value.number()?),
            "action" if value.lowercase().starts_with('n') => self.normalise(),
            "action" => _ = value.choice("dblsave sngsave")?,
            "hour" => {
                self.interval = 0.0;
                self.read(property, value, files)?;
            }
            "mult" | "pmult" | "qmult" | "csvfile" | "pqcsvfile" | "sngfile" | "dblfile" => {
                self.read(property, value, files)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn read(&mut self, property: &str, value: &Value, files: &Files) -> Read {
        let hours = (self.interval == 0.0).then_some(HOURS);
        let (file, columns, mut first, mut skipped) = match property {
            "csvfile" => (value.clone(), Vec::from_iter(hours.into_iter().chain([0])), 0, 0),
            "pqcsvfile" => (value.clone(), Vec::from_iter(hours.into_iter().chain([0, 1])), 0, 0),
            "sngfile" | "dblfile" => return Err(binary(value)),
            _ => {
                let column =
                    usize::from(property == "qmult") + HOURS * usize::from(property == "hour");
                match value.words().word()? {
                    Some(Word { name: Some(name), .. }) if name.lowercase() != "file" => {
                        return Err(binary(value));
                    }
                    Some(Word { name: Some(_), value: file }) => (file, vec![column], 0, 0),
                    _ => {
                        let numbers = value.numbers()?;
                        let is_short = self.count.is_some_and(|count| numbers.len() < count);
                        self.keep(column, numbers);
                        self.is_short |= is_short;
                        return Ok(());
                    }
                }
            }
        };
        for Word { name, value } in
            value.words().all()?.iter().skip(1).filter(|_| columns.len() == 1)
        {
            match name.as_ref().map(|name| name.choice("column header")).transpose()? {
                Some("column") => first = value.count(100_000)? - 1,
                Some(_) => skipped = usize::from(value.flag()?),
                None => {}
            }
        }
        let (source, mut numbers) = (files.read(&file)?, vec![Vec::new(); columns.len()]);
        for row in rows(&source)?.skip(skipped).take(self.count.unwrap_or(usize::MAX)) {
            let row = row?;
            let missing =
                || row[0].error("this row lacks a column").help("give each row all values");
            for (at, numbers) in (first..).zip(&mut numbers) {
                numbers.push(row.get(at).ok_or_else(missing)?.number()?);
            }
        }
        columns.into_iter().zip(numbers).for_each(|(column, numbers)| self.keep(column, numbers));
        Ok(())
    }

    fn keep(&mut self, column: usize, mut numbers: Vec<f64>) {
        numbers.truncate(self.count.unwrap_or(usize::MAX));
        self.columns[column] = numbers.into();
    }

    fn normalise(&mut self) {
        for (values, base) in self.columns.iter_mut().zip(self.bases) {
            let peak = values.iter().map(|value| value.abs()).fold(0.0, f64::max);
            let base = [base, peak].into_iter().find(|&it| it > 0.0).unwrap_or(1.0);
            *values = values.iter().map(|value| value / base).collect();
        }
        self.is_actual = false;
    }
}

fn binary(value: &Value) -> Diagnostic {
    value.error("a shape in a binary file is not supported").help("save it as text, a value a line")
}

impl Entry<LoadShape> {
    /// The kilowatts and kilovars at its peak, if it is in those units.
    pub(super) fn actual_peak(&self) -> Read<Option<[f64; 2]>> {
        if !self.element.is_actual {
            return Ok(None);
        }
        let Points { real, reactive, .. } = self.element.points(self)?;
        let higher =
            |peak: usize, at: usize| if real[at].abs() > real[peak].abs() { at } else { peak };
        let peak = (0..real.len()).fold(0, higher);
        Ok(Some([
            real[peak],
            self.element.peak_kvar.or(reactive.get(peak).copied()).unwrap_or(0.0),
        ]))
    }

    pub(super) fn model(&self) -> Shape {
        self.element.model(self)
    }
}

impl LoadShape {
    fn model<T: Element>(&self, entry: &Entry<T>) -> Shape {
        let is_short = || entry.error("has fewer values than its `npts`").help("make them agree");
        let points = if self.is_short { Err(is_short()) } else { self.points(entry) };
        Shape { points, is_actual: self.is_actual }
    }

    fn points<T: Element>(&self, entry: &Entry<T>) -> Read<Points> {
        let LoadShape { columns: [real, reactive, hours], interval, holds, fault, .. } = self;
        fault.clone().map_or(Ok(()), Err)?;
        let times = match (*interval > 0.0, holds) {
            (true, false) => Times::Nearest(*interval),
            (true, true) => Times::Latest(*interval),
            (false, false) if hours.len() == real.len() && hours.is_sorted_by(|a, b| a < b) => {
                Times::Listed(hours.to_vec())
            }
            _ => {
                let help = "give an `interval`, or a rising `hour` for each value and no `edge`";
                return Err(entry.error("has no usable times").help(help));
            }
        };
        if real.is_empty() || ![0, real.len()].contains(&reactive.len()) {
            return Err(entry
                .error("lacks values")
                .help("give `temp` or `mult`, and as many or no `qmult`"));
        }
        Ok(Points { times, real: real.to_vec(), reactive: reactive.to_vec() })
    }
}

/// Temperatures, which are timed and read as a load shape's values are.
#[derive(Clone)]
pub(super) struct TShape(LoadShape);

impl Element for TShape {
    const CLASS: &str = "tshape";
    const PROPERTIES: &str = "npts interval temp hour mean stddev csvfile sngfile dblfile sinterval minterval action like";
    const HARMLESS: &str = "mean stddev action";
    const IS_DATA: bool = true;

    fn new(circuit: &Circuit) -> Self {
        Self(LoadShape::new(circuit))
    }

    fn set(&mut self, property: &str, value: &Value, circuit: &mut Circuit) -> Read<bool> {
        match property {
            "action" => Ok(false),
            "temp" => self.0.set("mult", value, circuit),
            _ => self.0.set(property, value, circuit),
        }
    }
}

impl Entry<TShape> {
    pub(super) fn model(&self) -> Shape {
        self.element.0.model(self)
    }
}
