//! Requirements in Maude's linear temporal logic, which has no past and no fairness.

use gridwitness_sim_core::Diagnostic;
use gridwitness_verifier::expr::Expr;
use gridwitness_verifier::logic::{Formula, FormulaKind, Infix, Prefix};
use indexmap::IndexSet;

use super::vocabulary::{Vocabulary, distinct_words, string};
use crate::{Claim, Requirement, System};

/// The requirements that could be translated, and the others.
#[derive(Default)]
pub(super) struct Checks {
    pub(super) verdicts: Vec<Verdict>,
    pub(super) left_out: Vec<(String, &'static str)>,
    /// What each numbered predicate says of the marking `M`.
    conditions: IndexSet<String>,
}

/// A boolean constant that is true if a requirement is met.
pub(super) struct Verdict {
    pub(super) name: String,
    pub(super) operator: String,
    pub(super) reads_events: bool,
    /// One for each value of what `for each` names.
    instances: Vec<String>,
}

impl Checks {
    pub(super) fn new(
        requirements: &[Requirement],
        system: &dyn System,
        words: &mut Vocabulary,
    ) -> Result<Self, Diagnostic> {
        let mut checks = Self::default();
        let names = distinct_words(requirements.iter().map(|requirement| &*requirement.name));
        for (requirement, word) in requirements.iter().zip(names) {
            let conditions = &mut checks.conditions;
            let mut translation = Translation { words, conditions, reads_events: false };
            let instances = requirement.instances(system)?.into_iter();
            let instances =
                instances.map(|(_, formula)| translation.claim(requirement.claim, &formula));
            let name = requirement.name.clone();
            match instances.collect() {
                Ok(instances) => {
                    let (operator, reads_events) =
                        (format!("verdict-{word}"), translation.reads_events);
                    checks.verdicts.push(Verdict { name, operator, reads_events, instances });
                }
                Err(reason) => checks.left_out.push((name, reason)),
            }
        }
        Ok(checks)
    }

    pub(super) fn conditions(&self) -> String {
        let define = |(condition, number)| {
            format!("\n  op C{number} : -> Prop .\n  eq {{ M }} |= C{number} = {condition} .")
        };
        self.conditions.iter().zip(1..).map(define).collect()
    }

    pub(super) fn definitions(&self) -> String {
        let define = |Verdict { operator, instances, .. }: &Verdict| {
            let all = if instances.is_empty() {
                "true".into()
            } else {
                instances.join("\n    and-then ")
            };
            format!("\n  op {operator} : -> Bool .\n  eq {operator} = {all} .\n")
        };
        self.verdicts.iter().map(define).collect()
    }
}

struct Translation<'a, 'net> {
    words: &'a mut Vocabulary<'net>,
    conditions: &'a mut IndexSet<String>,
    reads_events: bool,
}

/// Maude's text, or why there is none.
type Translated = Result<String, &'static str>;

impl Translation<'_, '_> {
    fn claim(&mut self, claim: Claim, formula: &Formula) -> Translated {
        Ok(match claim {
            Claim::EveryFairRun => return Err("assumes fairness"),
            Claim::Reachable => format!("(not holds([] ~ {}))", self.formula(formula)?),
            Claim::EveryRun => match &formula.kind {
                FormulaKind::Prefix(Prefix::Always(_), body) => {
                    format!("holds({})", self.invariant(body)?)
                }
                _ if formula.looks_ahead() => format!("holds({})", self.formula(formula)?),
                _ => format!("holds({})", self.invariant(formula)?),
            },
        })
    }

    /// `always body`, from the first position. There, precedence can be said without the past.
    fn invariant(&mut self, body: &Formula) -> Translated {
        if let FormulaKind::Infix(Infix::Implies, sides) = &body.kind
            && let Some(causes) = causes(&sides[1])
        {
            let effect = self.formula(&sides[0])?;
            let each = causes
                .into_iter()
                .map(|cause| self.formula(cause).map(|cause| format!("((~ {effect}) W {cause})")));
            return Ok(each.collect::<Result<Vec<_>, _>>()?.join(" /\\ "));
        }
        Ok(format!("[] {}", self.formula(body)?))
    }

    fn formula(&mut self, formula: &Formula) -> Translated {
        const PAST: &str = "looks at the past";
        Ok(match &formula.kind {
            FormulaKind::Constant(true) => "True".to_owned(),
            FormulaKind::Constant(false) => "False".to_owned(),
            FormulaKind::Condition(condition) => self.condition(condition),
            FormulaKind::Event(event) => {
                self.reads_events = true;
                format!("Did({}, {})", string(&event.component), string(&event.to_string()))
            }
            FormulaKind::Prefix(operator, operand) => {
                let symbol = match operator {
                    Prefix::Not => "~",
                    Prefix::Next(_) => "O",
                    Prefix::Eventually(_) => "<>",
                    Prefix::Always(_) => "[]",
                    Prefix::Pre | Prefix::Once(_) | Prefix::Historically(_) => return Err(PAST),
                };
                format!("({symbol} {})", self.formula(operand)?)
            }
            FormulaKind::Infix(operator, sides) => {
                let symbol = match operator {
                    Infix::And => "/\\",
                    Infix::Or => "\\/",
                    Infix::Implies => "->",
                    Infix::Iff => "<->",
                    Infix::Until(_) => "U",
                    Infix::WeakUntil(_) => "W",
                    Infix::Release(_) => "R",
                    Infix::Since(_) => return Err(PAST),
                };
                format!("({} {symbol} {})", self.formula(&sides[0])?, self.formula(&sides[1])?)
            }
        })
    }

    fn condition(&mut self, condition: &Expr) -> String {
        self.words.predicate(condition).unwrap_or_else(|| {
            format!("C{}", self.conditions.insert_full(self.words.condition(condition)).0 + 1)
        })
    }
}

/// The `a` and `b` of `once a and once b`.
fn causes(formula: &Formula) -> Option<Vec<&Formula>> {
    match &formula.kind {
        FormulaKind::Prefix(Prefix::Once(_), cause) => Some(vec![cause]),
        FormulaKind::Infix(Infix::And, sides) => {
            Some([causes(&sides[0])?, causes(&sides[1])?].concat())
        }
        _ => None,
    }
}
