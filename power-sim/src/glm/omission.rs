//! The account of what no reader used.

use serde::Serialize;

use super::{Claim, Document, Kind, Object, is_among};

/// Classes whose objects only watch a run.
const OBSERVERS: &str = "recorder multi_recorder group_recorder collector histogram \
    violation_recorder metrics_collector metrics_collector_writer voltdump currdump billdump \
    impedance_dump jsondump assert double_assert complex_assert enum_assert int_assert";
/// Properties that any object has, and that only describe it.
const LABELS: &str = "groupid rank latitude longitude";
/// Globals that steer GridLAB-D's solver, messages and output.
const HOUSEKEEPING: &str = "profiler verbose debug quiet warn show_progress \
    suppress_repeat_messages double_format complex_format dateformat complex_output_format \
    relax_naming_rules strictnames iteration_limit threadcount savefile dumpfile dumpall \
    stylesheet pauseatexit randomseed";

/// Whether a run differs from GridLAB-D's for want of something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// It does not.
    Harmless,
    /// It does, or nobody knows.
    ChangesResults,
}

/// Something in a model that was passed over.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Omission {
    /// The file that it is written in.
    pub file: String,
    /// Its line there.
    pub line: usize,
    /// Whether it matters.
    pub effect: Effect,
    /// Its kind: a class, `class.property`, a statement such as `class`, or a `#directive`.
    pub subject: String,
    /// The name of the object or class, if it has one.
    pub name: Option<String>,
    /// Why it is passed over, or why that is harmless.
    pub why: String,
}

impl Omission {
    /// Whether it is harmless, or `allowed` by its subject, by the class that it is a property of,
    /// or by the word `all`.
    pub fn is_allowed(&self, allowed: &[String]) -> bool {
        let class = self.subject.split('.').next().unwrap_or_default();
        let is_listed = |name| allowed.iter().any(|word| word.eq_ignore_ascii_case(name));
        self.effect == Effect::Harmless || [&self.subject, class, "all"].into_iter().any(is_listed)
    }
}

impl Document {
    /// All that the readers so far have left, in the order in which it is written.
    pub fn passed_over(&self) -> Vec<Omission> {
        let remarked = self.remarks.borrow().len();
        (0..self.blocks.len()).for_each(|index| remark_on_the_rest(self.object(index)));
        let mut all = self.remarks.borrow().clone();
        // A later reader may yet claim these.
        self.remarks.borrow_mut().truncate(remarked);
        all.sort_by_key(|&(at, _)| at);
        // Objects of a range share their lines.
        all.dedup();
        all.into_iter().map(|(_, omission)| omission).collect()
    }

    pub(super) fn remark(
        &self,
        at: usize,
        subject: String,
        name: Option<String>,
        effect: Effect,
        why: &str,
    ) {
        let (file, line) = self.text.place(at);
        let (file, why) = (file.display().to_string(), why.to_owned());
        self.remarks.borrow_mut().push((at, Omission { file, line, effect, subject, name, why }));
    }
}

fn remark_on_the_rest(object: Object) {
    let block = object.block();
    match block.claim.get() {
        Claim::Remarked => {}
        Claim::Open if object.is(OBSERVERS) => {
            object.remark(block.head.start, None, Effect::Harmless, "it only watches the run");
        }
        Claim::Open => {
            object.remark(block.head.start, None, Effect::ChangesResults, "it is not modelled");
        }
        Claim::Taken => {
            for value in object.properties().filter(|value| !value.property.used.get()) {
                let (effect, why) = match block.kind {
                    Kind::Object if is_among(value.name(), LABELS) => {
                        (Effect::Harmless, "it only describes the object")
                    }
                    Kind::Globals if is_among(value.name(), HOUSEKEEPING) => {
                        (Effect::Harmless, "it only steers GridLAB-D itself")
                    }
                    Kind::Module if object.is("tape assert") => {
                        (Effect::Harmless, "it only shapes GridLAB-D's output")
                    }
                    _ => (Effect::ChangesResults, "it is not modelled"),
                };
                object.remark(value.property.name.start, Some(value.name()), effect, why);
            }
        }
    }
}
