//! Conditions on a composition: `In(Waiter.idle)`, `Waiter.tips > 0`, `inbox(Cook) == 0`.

use std::ops::Range;

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_verifier::expr::{Expr, ExprError, ExprKind, Kind, Names, Term};

use super::{Composition, Member, State};
use crate::Value;
use crate::chart::StateKind;
use crate::value::Strings;

/// A term whose variables are questions about one member each.
#[derive(Clone, Debug)]
pub(super) struct Condition {
    term: Term,
    questions: Vec<(usize, Question)>,
    /// Those of all the charts, since each has its own numbers for them.
    strings: Strings,
}

#[derive(Clone, Copy, Debug)]
enum Question {
    In(usize),
    Variable(usize),
    Inbox,
    Finished,
}

impl Condition {
    pub(super) fn new(expr: &Expr, composition: &Composition) -> Result<Self, ExprError> {
        let strings = composition.members.iter().flat_map(|member| &member.chart.strings.0);
        let texts = composition.constants.values().filter(|value| value.kind() == Kind::Text);
        let strings = Strings(strings.cloned().chain(texts.map(Value::to_string)).collect());
        let mut scope = Scope { composition, questions: Vec::new(), strings };
        let term = Term::compile_as(expr, Kind::Bool, &mut scope)?;
        Ok(Self { term, questions: scope.questions, strings: scope.strings })
    }

    pub(super) fn holds(
        &self,
        composition: &Composition,
        state: &State,
    ) -> Result<bool, ExprError> {
        let answer = |number: usize| {
            let (member, question) = self.questions[number];
            let (chart, local) = (&composition.members[member].chart, &state.members[member]);
            match question {
                Question::In(state) => local.snapshot.active.contains(&state).into(),
                Question::Variable(variable) if chart.variables[variable].kind == Kind::Text => {
                    let text = &chart.strings.0[local.snapshot.values[variable] as usize];
                    self.strings.0.get_index_of(text).expect("it has every chart's strings") as i64
                }
                Question::Variable(variable) => local.snapshot.values[variable],
                Question::Inbox => local.inbox.len() as i64,
                Question::Finished => chart.has_finished(&local.snapshot).into(),
            }
        };
        Ok(self.term.evaluate(&answer)? != 0)
    }
}

struct Scope<'a> {
    composition: &'a Composition,
    questions: Vec<(usize, Question)>,
    strings: Strings,
}

impl<'a> Scope<'a> {
    fn ask(&mut self, member: usize, question: Question, kind: Kind) -> Term {
        self.questions.push((member, question));
        Term::variable(self.questions.len() - 1, kind)
    }

    /// The member that has `name` among its `parts`, and the position there. The member's own name
    /// and a dot come first, unless no other has such a part. An error is the remedy.
    fn find<Parts: Iterator<Item = &'a String>>(
        &self,
        name: &str,
        parts: impl Fn(&'a Member) -> Parts,
    ) -> Result<(usize, usize), String> {
        let (mut all, mut bare) = (Vec::new(), Vec::new());
        for (number, member) in self.composition.members.iter().enumerate() {
            for (position, part) in parts(member).enumerate() {
                let full = format!("{}.{part}", member.name);
                if full == name {
                    return Ok((number, position));
                } else if part == name {
                    bare.push((full.clone(), (number, position)));
                }
                all.push(if name.contains('.') { full } else { part.clone() });
            }
        }
        match &bare[..] {
            [] => Err(suggest(name, all.iter().filter(|known| !known.contains('#')))),
            [(_, only)] => Ok(*only),
            [(one, _), (other, _), ..] => Err(format!("say whose: `{one}` or `{other}`")),
        }
    }
}

impl Names for Scope<'_> {
    fn name(&mut self, name: &str) -> Result<Term, String> {
        let changes = |it: &&Member| it.chart.variables.get(name).is_some_and(|it| it.is_assigned);
        let owner = self.composition.members.iter().find(changes);
        match self.composition.constants.get(name) {
            Some(_) if let Some(Member { name: owner, .. }) = owner => Err(format!(
                "that is a constant and a variable that changes: write `{owner}.{name}`"
            )),
            Some(constant) => Ok(self.strings.constant(constant)),
            None => match self.find(name, |member| member.chart.variables.keys()) {
                Ok((member, variable)) => {
                    let kind = self.composition.members[member].chart.variables[variable].kind;
                    Ok(self.ask(member, Question::Variable(variable), kind))
                }
                Err(_) if self.find(name, state_ids).is_ok() => {
                    Err(format!("that is a state: write `In({name})`"))
                }
                Err(help) => Err(help),
            },
        }
    }

    fn text(&mut self, text: &str) -> Result<i64, String> {
        self.strings.check_spelling(text)?;
        Ok(self.strings.number(text))
    }

    fn call(
        &mut self,
        function: &str,
        arguments: &[Expr],
        span: &Range<usize>,
    ) -> Result<Option<Term>, ExprError> {
        let (what, example) = match function {
            "In" => ("state", "Waiter.idle"),
            "inbox" | "finished" => ("chart", "Waiter"),
            _ => return Ok(None),
        };
        let [Expr { kind: ExprKind::Name(name) | ExprKind::Text(name), span }] = arguments else {
            let help = format!("write it like `{function}({example})`");
            return Err(ExprError::new(span, format!("`{function}` takes one {what}"), help));
        };
        let unknown = |help| ExprError::new(span, format!("unknown {what} `{name}`"), help);
        if function == "In" {
            let (member, state) = self.find(name, state_ids).map_err(unknown)?;
            let kind = self.composition.members[member].chart.states[state].kind;
            if let StateKind::History { .. } = kind {
                let message = format!("`{name}` is a history, which is never active");
                return Err(ExprError::new(span, message, "name a state that it leads to"));
            }
            return Ok(Some(self.ask(member, Question::In(state), Kind::Bool)));
        }
        let names = self.composition.members.iter().map(|member| &member.name);
        let member = names.clone().position(|known| known == name);
        let member = member.ok_or_else(|| unknown(suggest(name, names)))?;
        Ok(Some(match function {
            "inbox" => self.ask(member, Question::Inbox, Kind::Integer),
            _ => self.ask(member, Question::Finished, Kind::Bool),
        }))
    }

    fn functions(&self) -> Vec<String> {
        ["In", "inbox", "finished"].map(String::from).into()
    }

    fn has_numbers(&self) -> bool {
        self.composition.members.iter().any(|member| member.chart.is_ecmascript)
    }
}

fn state_ids(member: &Member) -> impl Iterator<Item = &String> {
    member.chart.states.iter().map(|state| &state.id)
}
