//! What every part of the import needs of the model: its clock, its tree, its signals, and its
//! properties as GridLAB-D means them.

use std::collections::HashMap;
use std::path::PathBuf;

use gridwitness_power_sim::glm::{Document, Effect, Object, Value};
use gridwitness_sim_core::Source;

use super::clock::{Clock, DAY};
use super::faults::Faults;
use super::signal::{Signal, Steps, Track, transform};
use super::{Read, player};

pub(crate) struct Model<'a> {
    pub(super) document: &'a Document,
    pub(crate) clock: Clock,
    /// The loads, devices, players and objects of the application under each object, by its index.
    children: HashMap<usize, Vec<Object<'a>>>,
    pub(crate) faults: Faults,
    tracks: Vec<Steps>,
    /// What the model calls each of `tracks`.
    track_names: Vec<String>,
    /// Where in `tracks` each source's steps are.
    known: HashMap<Origin<'a>, usize>,
}

#[derive(PartialEq, Eq, Hash)]
enum Origin<'a> {
    Schedule(&'a str),
    BuiltIn(&'static str),
    /// A file, its loops, and the bits of the value before its first.
    Player(PathBuf, u32, u64),
}

impl<'a> Model<'a> {
    pub(super) fn new(document: &'a Document, classes: &str, clock: Clock) -> Read<Self> {
        let mut children = HashMap::<_, Vec<_>>::new();
        let own = "ZIPload player waterheater evcharger_det solar battery";
        for child in document.objects().filter(|child| child.is(own) || child.is(classes)) {
            if let Some(parent) = child.parent()? {
                children.entry(parent.index()).or_default().push(child);
            }
        }
        let (faults, tracks, track_names, known) = Default::default();
        Ok(Self { document, clock, children, faults, tracks, track_names, known })
    }

    pub(crate) fn all(&self, class: &'static str) -> impl Iterator<Item = Object<'a>> + use<'a> {
        self.document.objects().filter(move |object| object.is(class))
    }

    pub(super) fn all_children(&self, parent: Object) -> impl Iterator<Item = Object<'a>> {
        self.children.get(&parent.index()).into_iter().flatten().copied()
    }

    pub(crate) fn children(&self, parent: Object, class: &str) -> Vec<Object<'a>> {
        self.all_children(parent).filter(|child| child.is(class)).collect()
    }

    /// A setting of a module, which `#set module::name` gives too.
    pub(super) fn setting(&self, module: &str, name: &str) -> Option<Value<'a>> {
        let global = self.document.globals().get(&format!("{module}::{name}"));
        let own = self.document.module(module).and_then(|module| module.get(name));
        own.into_iter().chain(global).reduce(|a, b| if a.precedes(b) { b } else { a })
    }

    /// The name and the values of the track at `index`.
    pub(super) fn track(&self, index: usize) -> (&str, &Steps) {
        (&self.track_names[index], &self.tracks[index])
    }

    /// A schedule that GridLAB-D has of its own.
    pub(super) fn built_in(
        &mut self,
        name: &'static str,
        steps: impl FnOnce(&Clock) -> Steps,
    ) -> Signal {
        let index = self.add_track(Origin::BuiltIn(name), |clock| Ok(steps(clock)));
        let index = index.expect("nothing is read");
        Signal { constant: 0.0, terms: vec![(Track { index, delay: 0 }, 1.0)] }
    }

    /// A signal's values over the run.
    pub(crate) fn steps(&self, signal: &Signal) -> Steps {
        signal.steps(&self.tracks, self.clock.seconds)
    }

    /// A property over time: `usual`, a number, a schedule's transform, or what a player gives it.
    pub(crate) fn signal(
        &mut self,
        object: Object<'a>,
        property: &str,
        unit: &str,
        usual: f64,
    ) -> Read<Signal> {
        let written = match self.prevailing(object, property) {
            Some(value) => self.written(object, value, unit)?,
            None => Signal::constant(usual),
        };
        let Some(player) = self.player(object, property) else {
            return Ok(written);
        };
        player.get("property");
        let index = self.play(player, self.steps(&written).at(0))?;
        Ok(Signal { constant: 0.0, terms: vec![(Track { index, delay: 0 }, 1.0)] })
    }

    /// The player under `object` that drives its `property`.
    pub(super) fn player(&self, object: Object<'a>, property: &str) -> Option<Object<'a>> {
        self.children(object, "player").into_iter().rfind(|player| {
            player.peek("property").is_some_and(|it| it.text().eq_ignore_ascii_case(property))
        })
    }

    /// Of a property that is given twice the last counts, but a schedule outlasts any number.
    fn prevailing(&self, object: Object<'a>, property: &str) -> Option<Value<'a>> {
        let last = object.get(property)?;
        let is_driven = |value: &Value| {
            transform(value.text()).is_some_and(|(source, ..)| {
                self.document.schedule(source).is_some() || source.ends_with(".value")
            })
        };
        let all = object.properties().filter(|it| it.name().eq_ignore_ascii_case(property));
        let (mut driven, fixed): (Vec<_>, Vec<_>) = all.partition(is_driven);
        let Some(kept) = driven.pop() else { return Some(last) };
        for value in fixed {
            value.pass_over(Effect::Harmless, "its schedule overrides it, as in GridLAB-D");
        }
        for value in driven {
            value.pass_over(Effect::ChangesResults, "only the property's last schedule is kept");
        }
        Some(kept)
    }

    fn written(&mut self, object: Object<'a>, value: Value<'a>, unit: &str) -> Read<Signal> {
        let Some((source, scale, constant)) = transform(value.text()) else {
            return value.number(unit).map(Signal::constant);
        };
        let player = source.strip_suffix(".value").and_then(|name| self.document.find(name));
        let track = match (self.document.schedule(source), player) {
            (Some(schedule), _) => {
                if let Some(option) = schedule.reshaping() {
                    let why = format!("its schedule's option `{option}` is not applied");
                    value.pass_over(Effect::ChangesResults, &why);
                }
                let steps = |clock: &_| Ok(Steps::of_schedule(schedule, clock));
                Track {
                    index: self.add_track(Origin::Schedule(source), steps)?,
                    delay: skew(object)?,
                }
            }
            (_, Some(player)) if player.is("player") => {
                Track { index: self.play(player, 0.0)?, delay: 0 }
            }
            _ if source.starts_with(char::is_alphabetic) && !source.starts_with("random.") => {
                let error = value.error(format!("there is no schedule `{source}`"));
                return Err(error.help("define it, or give a number"));
            }
            _ => return value.number(unit).map(Signal::constant),
        };
        Ok(Signal { constant, terms: vec![(track, scale)] })
    }

    fn play(&mut self, player: Object<'a>, initial: f64) -> Read<usize> {
        player.take();
        let file = player.require("file")?;
        let loops = player::loops(player)?;
        self.add_track(Origin::Player(file.path(), loops, initial.to_bits()), |clock| {
            let source = open(file)?;
            if let Some(doubt) = player::doubt(&source, clock)? {
                file.pass_over(Effect::ChangesResults, &doubt);
            }
            player::read(&source, clock, loops, initial)
        })
    }

    fn add_track(
        &mut self,
        origin: Origin<'a>,
        read: impl FnOnce(&Clock) -> Read<Steps>,
    ) -> Read<usize> {
        if let Some(&index) = self.known.get(&origin) {
            return Ok(index);
        }
        self.tracks.push(read(&self.clock)?);
        self.track_names.push(match &origin {
            Origin::Schedule(name) | Origin::BuiltIn(name) => (*name).to_owned(),
            Origin::Player(path, ..) => path.file_stem().unwrap_or_default().display().to_string(),
        });
        self.known.insert(origin, self.tracks.len() - 1);
        Ok(self.tracks.len() - 1)
    }
}

fn skew(object: Object) -> Read<i64> {
    let Some(skew) = object.get("schedule_skew") else { return Ok(0) };
    Some(skew.number("s")?.round())
        .filter(|seconds| seconds.abs() <= DAY as f64)
        .map(|seconds| seconds as i64)
        .ok_or_else(|| skew.error("a schedule can be skewed by a day at most"))
}

/// Reads the file that a property names. If there is none, the fault is the property's.
pub(super) fn open(file: Value) -> Read<Source> {
    Source::read(&file.path()).map_err(|error| match error.place() {
        Some(_) => error,
        None => file.error(error.message()).help("give its path from the model's folder"),
    })
}

/// A number for which GridLAB-D takes zero to mean its default. A negative one is listed.
pub(crate) fn positive(object: Object, property: &str, unit: &str) -> Read<Option<f64>> {
    let Some(value) = object.get(property) else { return Ok(None) };
    let number = value.number(unit)?;
    if number < 0.0 {
        value.pass_over(Effect::ChangesResults, "it is negative, so the default takes its place");
    }
    Ok((number > 0.0).then_some(number))
}

/// A number for which GridLAB-D takes zero or less to mean its default.
pub(super) fn above_zero(object: Object, property: &str, unit: &str) -> Read<Option<f64>> {
    Ok(object.number(property, unit)?.filter(|&number| number > 0.0))
}

/// As [`above_zero`], for the width of a band of temperatures in °F.
pub(super) fn width(object: Object, property: &str) -> Read<Option<f64>> {
    Ok(object.get(property).map(difference).transpose()?.filter(|&width| width > 0.0))
}

/// A difference of temperatures in °F, as it is surely meant.
pub(crate) fn difference(value: Value) -> Read<f64> {
    let meant = value.difference("degF")?;
    if (meant - value.number("degF")?).abs() > 1e-6 {
        let why = "it is read as a difference; GridLAB-D converts it as a temperature, \
                   so that 1 degC is 33.8 degF";
        value.pass_over(Effect::ChangesResults, why);
    }
    Ok(meant)
}

/// Passes a property over, as changing results, unless it is absent or one of the `usual` words.
pub(crate) fn expect(object: Object, property: &str, usual: &str, why: &str) {
    let is_usual = |text| {
        let number = |text: &str| text.parse::<f64>().ok();
        let is_same = |word: &str| number(word).is_some_and(|n| number(text) == Some(n));
        usual.split(' ').any(|word| word.eq_ignore_ascii_case(text) || is_same(word))
    };
    if let Some(value) = object.get(property).filter(|value| !is_usual(value.text())) {
        value.pass_over(Effect::ChangesResults, why);
    }
}
