//! A `.glm` file with a feeder alone: read for nothing else, or written with nothing else.

use std::borrow::Cow;
use std::fmt::Write;
use std::path::Path;

use gridwitness_sim_core::{Diagnostic, InputFiles};
use indexmap::IndexMap;

use super::lines::has_positive_second_row;
use super::network::NODES;
use super::unused::is_of_feeder;
use super::{GlmInput, GlmValues, Read};
use crate::feeder::Model;
use crate::formats::gridlabd::{Definition, Document, Effect, Object, Omission, is_among};

/// What draws through a house, if it has one for its parent.
const APPLIANCES: &str = "ZIPload waterheater lights plugload occupantload dishwasher dryer \
    clotheswasher freezer refrigerator range microwave evcharger evcharger_det";
/// What changes nothing on a feeder unless it is through homes.
const SURROUNDINGS: &str = "climate csv_reader auction stubauction controller stub_bidder";
const TIME_STEPS: &str = "minimum_timestep deltamode_timestep deltamode_maximumtime \
    deltamode_iteration_limit deltamode_forced_extra_timesteps deltamode_forced_always";

/// Refuses to leave out what changes results, unless its subject or class is among the `allowed`.
pub(crate) fn read(
    path: &Path,
    files: &InputFiles,
    allowed: &[String],
    definitions: &[Definition],
) -> Read<Model> {
    let document = Document::read_defining(path, files, definitions)?;
    for player in GlmInput::all(&document)?.iter().filter_map(|input| input.player) {
        let why = "its property stays as it is written; `gridwitness import` makes it a series";
        player.pass_over(Effect::ChangesResults, why);
    }
    alone(&document, &GlmValues::default(), files, allowed)
}

impl Model {
    /// The feeder of a GridLAB-D model and nothing else, at a time when players and schedules give
    /// these `values`. What that leaves out is refused as in [`Self::read_allowing`].
    pub fn from_glm_allowing(
        document: &Document,
        values: &GlmValues,
        allowed: &[String],
    ) -> Result<Self, Diagnostic> {
        alone(document, values, &InputFiles::default(), allowed)
    }
}

fn alone(
    document: &Document,
    values: &GlmValues,
    files: &InputFiles,
    allowed: &[String],
) -> Read<Model> {
    let mut model = Model::from_glm_with(document, values)?;
    model.name = document.path().file_stem().unwrap_or_default().to_string_lossy().into_owned();
    pass_over_the_run(document);
    model.passed_over = document.passed_over();

    let refused = grouped(model.passed_over.iter().filter(|it| !it.is_allowed(allowed)));
    if let Some((first, _)) = refused.first() {
        let lines = refused
            .iter()
            .map(|group| format!("\n{}:{}: {}", group.0.file, group.0.line, describe(group)));
        let subjects = Vec::from_iter(refused.iter().map(|(omission, _)| &*omission.subject));
        let help = format!(
            "these would be left out:{}\nto do without them, run `gridwitness feeder` with \
             `--allow {}`, or list them in a scenario's `feeder.allow`",
            String::from_iter(lines),
            subjects.join(","),
        );
        let problem = format!("leaving out `{}` would change the power flow", first.subject);
        return Err(located(first, problem, files).help(help));
    }
    let notice = |group: &(&Omission, usize)| {
        let verdict =
            if group.0.effect == Effect::Harmless { "" } else { ", which changes results" };
        located(group.0, format!("passed over{verdict}: {}", describe(group)), files)
    };
    let notices = Vec::from_iter(grouped(model.passed_over.iter()).iter().map(notice));
    model.notices.extend(notices);
    Ok(model)
}

/// Accounts for all that is about time or homes.
fn pass_over_the_run(document: &Document) {
    let why = "a power flow is of one instant";
    document.clock().properties().for_each(|value| value.pass_over(Effect::Harmless, why));
    document.globals().harmless(TIME_STEPS, why);
    let homes_only = "it acts only through homes";
    for name in ["residential", "climate", "market"] {
        let settings = document.module(name).into_iter().flat_map(Object::properties);
        settings.for_each(|value| value.pass_over(Effect::Harmless, homes_only));
    }
    for object in document.objects() {
        let parent = object.parent().ok().flatten();
        let is_in_a_house = object.is(APPLIANCES) && parent.is_some_and(|it| it.is("house"));
        // A player with no parent is only there for properties to name, and the feeder's do not.
        let plays_to_homes = object.is("player")
            && !object.is_taken()
            && parent
                .map_or(object.peek("property").is_none_or(|it| !it.text().contains("::")), |it| {
                    it.is("house") || it.is(APPLIANCES) || it.is(SURROUNDINGS)
                });
        if object.is("house") {
            let why = "it draws nothing here; `gridwitness import` runs houses on their feeder";
            object.pass_over(Effect::ChangesResults, why);
        } else if is_in_a_house || plays_to_homes || object.is(SURROUNDINGS) {
            object.pass_over(Effect::Harmless, homes_only);
        }
    }
}

/// The first of each kind, and how many there are. Harmless ones are of a kind by their reason.
fn grouped<'a>(omissions: impl Iterator<Item = &'a Omission>) -> Vec<(&'a Omission, usize)> {
    let mut groups = IndexMap::new();
    for omission in omissions {
        let subject = (omission.effect != Effect::Harmless).then_some(&omission.subject);
        groups.entry((subject, &omission.why)).or_insert((omission, 0)).1 += 1;
    }
    groups.into_values().collect()
}

fn describe(&(first, count): &(&Omission, usize)) -> String {
    let others = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
    format!("`{}`{others}: {}", first.subject, first.why)
}

/// A diagnostic that points at the line of an `omission`.
fn located(omission: &Omission, message: String, files: &InputFiles) -> Diagnostic {
    let source = files.read(omission.file.as_ref()).ok();
    let line =
        source.as_ref().and_then(|it| it.text().lines().nth(omission.line - 1)).unwrap_or_default();
    let span = line.len() - line.trim_start().len()..line.trim_end().len();
    Diagnostic::new(message).at_line(&omission.file, omission.line, line, span)
}

const REFERENCES: &str = "from to configuration spacing conductor_A conductor_B conductor_C \
    conductor_N conductor_1 conductor_2 sense_node remote_sense remote_sense_B";

/// The feeder as one `.glm` file, with no includes, macros or nesting. Only what has been read is
/// written, so this comes before the account of what is unused.
pub(super) fn flatten(document: &Document, values: &GlmValues) -> Read<String> {
    let mut text = String::new();
    if let Some(seed) = document.globals().peek("randomseed") {
        _ = writeln!(text, "#set randomseed={}", seed.text());
    }
    let settings = document.module("powerflow").map(|it| properties(it, values)).transpose()?;
    _ = writeln!(text, "module powerflow {{{} }}", settings.unwrap_or_default());

    let is_part = |&it: &Object| it.is_taken() && is_of_feeder(it) && !it.is("powerflow");
    for object in document.objects().filter(is_part) {
        let head = match object.name() {
            None if document.find(&object.label()) == Some(object) => {
                format!("{} {{", object.label())
            }
            _ => format!("{} {{ name {};", object.class(), quoted(&object.label())),
        };
        let parent = if object.is(NODES) { object.parent()? } else { None };
        let parent = parent.map(|parent| format!(" parent {};", quoted(&parent.label())));
        _ = writeln!(
            text,
            "object {head}{}{} }}",
            parent.unwrap_or_default(),
            properties(object, values)?
        );
    }
    Ok(text)
}

/// Those that are driven come last, as plain `values`.
fn properties(object: Object, values: &GlmValues) -> Read<String> {
    let mut text = String::new();
    let is_kept = |name: &str| {
        !is_among(name, "name parent schedule_skew")
            && !values.names(object).any(|driven| driven.eq_ignore_ascii_case(name))
    };
    for value in object.properties().filter(|it| it.is_used() && is_kept(it.name())) {
        let name = value.name();
        _ = if is_among(name, REFERENCES) {
            write!(text, " {name} {};", quoted(&value.reference()?.label()))
        } else if is_among(name, "z21 z22") && has_positive_second_row(object) {
            // Written as GridLAB-D wants it, the same line leaves nothing to be allowed again.
            let negated = -value.complex("Ohm/mile")?;
            write!(text, " {name} {}{:+}j;", negated.re, negated.im)
        } else {
            write!(text, " {name} {};", value.text())
        };
    }
    values.written(object).for_each(|(name, value)| _ = write!(text, " {name} {value};"));
    Ok(text)
}

fn quoted(name: &str) -> Cow<'_, str> {
    let is_plain = name.chars().all(|letter| letter.is_alphanumeric() || "_-.:".contains(letter));
    if is_plain { name.into() } else { format!("\"{name}\"").into() }
}
