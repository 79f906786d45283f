//! What houses feel of the weather, in GridLAB-D's units, and which of its values are no readings.

use gridwitness_power_sim::Gauge;
use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::quantity::FOOT;

use super::Read;
use super::draft::rounded;
use super::signal::Steps;

pub(super) const SQUARE_FEET_IN_A_METRE: f64 = 1.0 / (FOOT * FOOT);

pub(super) struct Measure {
    /// What a file's column may be called. The first is also a climate's property.
    pub(super) names: &'static str,
    pub(super) unit: &'static str,
    gauge: Gauge,
    /// Where the SI scale starts, and how many of its units one of ours is.
    scale: [f64; 2],
}

impl Measure {
    pub(super) const TEMPERATURE: Self = Self {
        names: "temperature",
        unit: "degF",
        gauge: Gauge::TEMPERATURE,
        scale: [32.0, 5.0 / 9.0],
    };
    pub(super) const HUMIDITY: Self =
        Self { names: "humidity", unit: "pu", gauge: Gauge::HUMIDITY, scale: [0.0, 1.0] };
    pub(super) const DIRECT: Self = Self {
        names: "solar_direct solar_dir",
        unit: "W/sf",
        gauge: Gauge::IRRADIANCE,
        scale: [0.0, SQUARE_FEET_IN_A_METRE],
    };
    pub(super) const DIFFUSE: Self = Self { names: "solar_diffuse solar_diff", ..Self::DIRECT };

    pub(super) fn name(&self) -> &'static str {
        self.names.split(' ').next().unwrap_or(self.names)
    }

    /// Refuses the first value before `end` that is impossible, or that marks a missing one in a
    /// series that `is_recorded`. The `error` points at where a time's value is written.
    pub(super) fn check(
        &self,
        steps: &Steps,
        end: i64,
        is_recorded: bool,
        error: impl FnOnce(i64, String) -> Read<Diagnostic>,
    ) -> Read {
        let ([zero, size], Self { unit, gauge, .. }) = (self.scale, self);
        let reading = |(_, value)| {
            let si = (value - zero) * size;
            gauge.possible.contains(&si).then(|| (rounded(value), si))
        };
        let codes = gauge.codes(steps.iter().map(reading));
        let first = steps.iter().take_while(|&(at, _)| at <= 0).count().saturating_sub(1);
        let mut reached = steps.iter().enumerate().skip(first).take_while(|(_, it)| it.0 < end);
        let Some((index, (at, value))) = reached
            .find(|(index, step)| reading(*step).is_none() || is_recorded && codes.contains(index))
        else {
            return Ok(());
        };
        let (problem, help) = if codes.contains(&index) {
            ("marks a missing value", Gauge::REMEDY.to_owned())
        } else {
            let [least, most] =
                [gauge.possible.start(), gauge.possible.end()].map(|si| si / size + zero);
            let help = format!("give a reading from {least:.1} to {most:.1}, in `{unit}`");
            ("is impossible, or marks a missing value", help)
        };
        let problem = format!("`{}` in `{}` {problem}", rounded(value), self.name());
        Err(error(at.max(0), problem)?.help(help))
    }
}
