//! The players and schedules that drive a feeder's own loads, its source and its switches.

use std::collections::BTreeSet;
use std::path::Path;

use gridwitness_power_sim::feeder::{self, Complex, VoltageSource};
use gridwitness_power_sim::glm::{
    Definition, Document, Effect, GlmFeeder, GlmInput, GlmInputKind, GlmValues, Object,
};
use gridwitness_sim_core::diagnostic::counted;
use gridwitness_sim_core::{InputFiles, Source};
use toml_edit::InlineTable;

use super::clock::Clock;
use super::draft::{Draft, csv, is_even, rounded};
use super::model::{Model, open};
use super::signal::Steps;
use super::{Read, player};

/// Phases whose ratios to each other move by less than this, in per unit, keep their balance.
const SAME_BALANCE: f64 = 1e-5;

/// All of a feeder's, in the order of their objects.
pub(super) struct Inputs<'a>(Vec<Input<'a>>);

struct Input<'a> {
    driven: GlmInput<'a>,
    /// Each value, from its time in the run on. Before the first, the property is as it is written.
    changes: Vec<(i64, Complex)>,
}

/// Reads a feeder's file for one power flow. In a GridLAB-D model, that is at its `starttime`.
pub(crate) fn feeder_at_start(
    path: &Path,
    allowed: &[String],
    definitions: &[Definition],
) -> Read<feeder::Model> {
    if !path.extension().is_some_and(|it| it.eq_ignore_ascii_case("glm")) {
        return feeder::Model::read_defining(path, Source::read, allowed, definitions);
    }
    let document = Document::read_defining(path, &InputFiles::default(), definitions)?;
    let driven = GlmInput::all(&document)?;
    // A model that does not change in time needs no clock.
    let Some(first) = driven.first() else {
        return feeder::Model::from_glm_allowing(&document, &GlmValues::default(), allowed);
    };
    let inputs =
        Inputs::read(&mut Model::new(&document, "", Clock::read_start(document.clock())?)?)?;
    let mut model = feeder::Model::from_glm_allowing(&document, &inputs.at_start(), allowed)?;
    model.notices.push(first.object.error(format!(
        "the feeder is taken at `starttime`: players or schedules change {} after that",
        counted(driven.len(), "setting"),
    )));
    Ok(model)
}

impl<'a> Inputs<'a> {
    pub(super) fn read(model: &mut Model<'a>) -> Read<Self> {
        let inputs = GlmInput::all(model.document)?.into_iter().map(|driven| {
            let changes = match driven.player {
                Some(player) => played(driven, player, &model.clock)?,
                None => {
                    let signal = model.signal(driven.object, driven.property, driven.unit, 0.0)?;
                    model.steps(&signal).iter().map(|(at, value)| (at, value.into())).collect()
                }
            };
            Ok(Input { driven, changes })
        });
        inputs.collect::<Read<_>>().map(Self)
    }

    pub(super) fn at_start(&self) -> GlmValues<'a> {
        values(&self.0, 0)
    }

    /// Writes a series for each load that changes, and for the source. Lists what else changes.
    pub(super) fn write(&self, feeder: &GlmFeeder, clock: &Clock, draft: &mut Draft) -> Read {
        for inputs in self.0.chunk_by(|a, b| a.driven.object == b.driven.object) {
            write_loads(inputs, feeder, clock, draft)?;
            write_source(inputs, feeder, draft)?;
            let why = "a scenario has no series for a tap or a switch, so it stays as it starts";
            pass_over_changes(inputs, GlmInputKind::Tap, why);
            pass_over_changes(inputs, GlmInputKind::State, why);
        }
        Ok(())
    }
}

fn played(driven: GlmInput, player: Object, clock: &Clock) -> Read<Vec<(i64, Complex)>> {
    player.take();
    player.get("property");
    let file = player.require("file")?;
    let source = open(file)?;
    if let Some(doubt) = player::doubt(&source, clock)? {
        file.pass_over(Effect::ChangesResults, &doubt);
    }
    let positions = player::positions(&source, clock, player::loops(player)?)?;
    let marks = player::marks(&source);
    let value = |(span, cell)| {
        let plain = player::number(cell, marks).map(Complex::from);
        plain.or_else(|| driven.parse(cell)).ok_or_else(|| {
            let help = match driven.kind {
                GlmInputKind::State => "give `OPEN` or `CLOSED`",
                _ => "give a number such as `2.5` or `2500+800j`",
            };
            source.error(span, format!("this is no value for `{}`", driven.property)).help(help)
        })
    };
    let values: Vec<_> = player::values(&source).map(value).collect::<Read<_>>()?;
    let begun = positions.iter().skip(1);
    let mut changes = Vec::from_iter(begun.map(|(at, position)| (at, values[position as usize])));
    changes.dedup_by_key(|&mut (_, value)| value);
    Ok(changes)
}

fn values<'a>(inputs: &[Input<'a>], at: i64) -> GlmValues<'a> {
    let value = |Input { driven, changes }: &Input<'a>| {
        let past = &changes[..changes.partition_point(|change| change.0 <= at)];
        (*driven, past.last().map(|change| change.1))
    };
    inputs.iter().map(value).collect()
}

/// The start, and each later time at which an input of some `kind` changes.
fn times(inputs: &[Input], kind: GlmInputKind) -> BTreeSet<i64> {
    let changes = inputs.iter().filter(|it| it.driven.kind == kind).flat_map(|it| &it.changes);
    changes.map(|&(at, _)| at.max(0)).chain([0]).collect()
}

fn pass_over_changes(inputs: &[Input], kind: GlmInputKind, why: &str) {
    for Input { driven, changes } in inputs.iter().filter(|it| it.driven.kind == kind) {
        if changes.iter().any(|&(at, _)| at > 0) {
            driven.object.pass_over_default(driven.property, Effect::ChangesResults, why);
        }
    }
}

/// Writes a table for the `inputs` of one object, with two columns for each load that changes.
fn write_loads(inputs: &[Input], feeder: &GlmFeeder, clock: &Clock, draft: &mut Draft) -> Read {
    let (node, times) = (inputs[0].driven.object, times(inputs, GlmInputKind::Load));
    let loads = feeder.loads(node, &values(inputs, 0))?;
    let mut rows = Vec::new();
    for &at in &times {
        let loads = feeder.loads(node, &values(inputs, at))?;
        rows.push((at, Vec::from_iter(loads.iter().map(|load| load.power / 1e3))));
    }
    let varies = |&index: &usize| rows.iter().any(|(_, kva)| kva[index] != rows[0].1[index]);
    let varying = Vec::from_iter((0..loads.len()).filter(varies));
    let Some((_, last)) = rows.last().cloned().filter(|_| !varying.is_empty()) else {
        return Ok(());
    };
    // The last row shows how far the series is known.
    rows.push((clock.seconds, last));

    let (file, mut headings) = (file_name(node), vec!["time".to_owned()]);
    for load in varying.iter().map(|&index| &loads[index]) {
        let part = load.name.rsplit('.').next().unwrap_or_default();
        for (key, column) in [("power", format!("{part}_kw")), ("kvar", format!("{part}_reactive"))]
        {
            let mut series = InlineTable::from_iter([("file", &file), ("column", &column)]);
            series.insert("detect_missing", false.into());
            if !is_even(times.iter().copied()) {
                series.insert("fill", "hold".into());
            }
            draft.set_under(&["feeder", "loads", &load.name], key, series);
            headings.push(column);
        }
    }
    let rows = rows.iter().map(|(at, kva)| {
        let cells = varying.iter().flat_map(|&index| [kva[index].re, kva[index].im]);
        [clock.stamp(*at)].into_iter().chain(cells.map(|cell| rounded(cell).to_string()))
    });
    draft.add_file(&file, csv(headings, rows));
    Ok(())
}

/// Has the name of the `node` in it, unless a file system might refuse that.
fn file_name(node: Object) -> String {
    let label = node.label();
    let is_plain = label.len() < 100
        && label.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it));
    if is_plain { format!("load-{label}.csv") } else { format!("load.{}.csv", node.index()) }
}

/// Writes `feeder.source_pu`, if the `inputs` of one object change the voltage of the first source.
fn write_source(inputs: &[Input], feeder: &GlmFeeder, draft: &mut Draft) -> Read {
    let (node, times) = (inputs[0].driven.object, times(inputs, GlmInputKind::Voltage));
    let Some(first) = feeder.source(node, &values(inputs, 0))?.filter(|_| times.len() > 1) else {
        return Ok(());
    };
    if first.terminal != feeder.model.sources[0].terminal {
        let why = "a scenario varies only the first source, so this one stays as it starts";
        pass_over_changes(inputs, GlmInputKind::Voltage, why);
        return Ok(());
    }
    // Turning all phases alike changes nothing, unless there is another source.
    let balance = |source: &VoltageSource| {
        let turn = if feeder.model.sources.len() > 1 { Complex::ONE } else { source.skew[0] };
        Vec::from_iter(source.skew[..source.terminal.nodes.len()].iter().map(|it| it / turn))
    };
    let (mut per_unit, mut keeps_balance) = (Steps::starting(0, first.per_unit), true);
    for at in times {
        let source = feeder.source(node, &values(inputs, at))?.expect("it stays a source");
        per_unit.push(at, source.per_unit);
        let mut pairs = balance(&source).into_iter().zip(balance(&first));
        keeps_balance &= pairs.all(|(now, then)| (now - then).l1_norm() < SAME_BALANCE);
    }
    draft.series("feeder.source_pu", "source_pu", &per_unit);
    if !keeps_balance {
        let why = "the source follows the mean of its phases, whose balance and angles stay as they start";
        pass_over_changes(inputs, GlmInputKind::Voltage, why);
    }
    Ok(())
}
