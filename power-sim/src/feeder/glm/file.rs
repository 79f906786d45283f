//! A `.glm` file that is read for its feeder alone.

use std::path::Path;

use gridwitness_sim_core::{Diagnostic, InputFiles};
use indexmap::IndexMap;

use super::Read;
use crate::feeder::Model;
use crate::glm::{Document, Effect, Object, Omission};

/// What draws through a house, if it has one for its parent.
const APPLIANCES: &str = "ZIPload waterheater lights plugload occupantload dishwasher dryer \
    clotheswasher freezer refrigerator range microwave evcharger evcharger_det";
/// What changes nothing on a feeder unless it is through homes.
const SURROUNDINGS: &str = "climate csv_reader auction controller stub_bidder";

/// Refuses to leave out what changes results, unless its subject or class is among the `allowed`.
pub(in crate::feeder) fn read(path: &Path, files: &InputFiles, allowed: &[String]) -> Read<Model> {
    let document = Document::read(path, files)?;
    let mut model = Model::from_glm(&document)?;
    model.name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    pass_over_the_run(&document);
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
    document.globals().harmless("minimum_timestep", why);
    let homes_only = "it acts only through homes";
    for name in ["residential", "climate", "market"] {
        let settings = document.module(name).into_iter().flat_map(Object::properties);
        settings.for_each(|value| value.pass_over(Effect::Harmless, homes_only));
    }
    for object in document.objects() {
        let is_in_a_house = object.is(APPLIANCES)
            && object.parent().ok().flatten().is_some_and(|it| it.is("house"));
        if object.is("house") {
            let why = "it draws nothing here; `gridwitness import` runs houses on their feeder";
            object.pass_over(Effect::ChangesResults, why);
        } else if is_in_a_house || object.is(SURROUNDINGS) {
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
