//! The named patterns and their scopes, after Dwyer, Avrunin and Corbett. Each expands to a formula.

use super::Infix::{And, Implies, Since, Until};
use super::Prefix::{Always, Eventually, Not, Once, Pre};
use super::parse::Parser;
use super::{Formula, FormulaKind, Window};
use crate::expr::ExprError;

/// The highest count of `at most`. Each occurrence adds a layer to the formula.
const MAX_TIMES: usize = 30;

enum Pattern {
    /// A formula, which with a scope is universality.
    Plain(Formula),
    Absence(Formula),
    Existence(Formula, Window),
    Response {
        trigger: Formula,
        response: Formula,
        window: Window,
    },
    Precedence {
        cause: Formula,
        effect: Formula,
        window: Window,
    },
    AtMost(Formula, usize),
}

/// The stretches of a run in which a pattern applies: from a step that opens one, up to but not
/// including a step that closes it.
#[derive(Default)]
struct Scope {
    opens: Option<Formula>,
    closes: Option<Formula>,
}

impl Parser<'_> {
    /// Reads a formula or a pattern, and any scope.
    pub(super) fn statement(&mut self) -> Result<Formula, ExprError> {
        let pattern = self.pattern()?;
        Ok(self.scope()?.expand(pattern))
    }

    fn pattern(&mut self) -> Result<Pattern, ExprError> {
        if self.eat("never") {
            return Ok(Pattern::Absence(self.formula()?));
        }
        let first = self.formula()?;
        Ok(if self.eat("leads to") {
            Pattern::Response { trigger: first, response: self.formula()?, window: self.within()? }
        } else if self.eat("precedes") {
            Pattern::Precedence { cause: first, effect: self.formula()?, window: self.within()? }
        } else if self.eat("at most") {
            Pattern::AtMost(first, self.times()?)
        } else {
            match first.kind {
                FormulaKind::Prefix(Eventually(Window::ALL), goal) => {
                    Pattern::Existence(*goal, self.within()?)
                }
                FormulaKind::Prefix(Eventually(window), goal) => Pattern::Existence(*goal, window),
                _ => Pattern::Plain(first),
            }
        })
    }

    fn within(&mut self) -> Result<Window, ExprError> {
        let to = self.eat("within").then(|| self.duration(&["after", "before", "between"]));
        Ok(Window { to: to.transpose()?, ..Window::ALL })
    }

    fn times(&mut self) -> Result<usize, ExprError> {
        if self.eat("once") {
            return Ok(1);
        }
        let help = "write it like `at most 3 times` or `at most once`";
        let refusal = self.expected(&format!("a count from 0 to {MAX_TIMES}"), help);
        let count = self.name()?.and_then(|count| count.parse().ok());
        let count = count.filter(|&count| count <= MAX_TIMES).ok_or(refusal)?;
        if !self.eat("time") {
            self.expect("times", help)?;
        }
        Ok(count)
    }

    fn scope(&mut self) -> Result<Scope, ExprError> {
        let mut scope = Scope::default();
        if self.eat("after") {
            scope.opens = Some(self.formula()?);
        } else if self.eat("before") {
            scope.closes = Some(self.formula()?);
        } else if self.eat("between") {
            scope.opens = Some(self.single()?);
            self.expect("and", "write `between A and B`, with brackets round a compound A")?;
            scope.closes = Some(self.formula()?);
        }
        Ok(scope)
    }
}

impl Scope {
    fn expand(&self, pattern: Pattern) -> Formula {
        let body = match pattern {
            Pattern::Plain(formula) if self.inside().is_none() => return formula,
            Pattern::Plain(Formula { kind: FormulaKind::Prefix(Always(window), body), .. }) => {
                return self.throughout(*body).under(Always(window));
            }
            Pattern::Plain(formula) if !formula.looks_ahead() => self.throughout(formula),
            Pattern::Plain(formula) => return self.at_each_start(formula),
            Pattern::Absence(formula) => self.throughout(formula.under(Not)),
            Pattern::Existence(goal, window) => {
                return self.at_each_start(self.reach(goal, window));
            }
            Pattern::Response { trigger, response, window } => {
                self.restrict(trigger).join(Implies, self.reach(response, window))
            }
            Pattern::Precedence { cause, effect, window } => {
                self.restrict(effect).join(Implies, self.seen(cause, window))
            }
            Pattern::AtMost(formula, times) => {
                let occurs = match formula.kind {
                    FormulaKind::Event(_) => self.restrict(formula),
                    _ => rise(self.restrict(formula)),
                };
                let one_too_many = (0..times).fold(occurs.clone(), |earlier, _| {
                    occurs.clone().join(And, self.seen(earlier, Window::ALL).under(Pre))
                });
                self.throughout(one_too_many.under(Not))
            }
        };
        body.under(Always(Window::ALL))
    }

    /// What holds at just the steps in scope, unless that is all of them.
    fn inside(&self) -> Option<Formula> {
        Some(match (self.opens.clone(), self.closes.clone()) {
            (None, None) => return None,
            (Some(opens), None) => opens.under(Once(Window::ALL)),
            (None, Some(closes)) => closes.under(Once(Window::ALL)).under(Not),
            (Some(opens), Some(closes)) => {
                let stays = closes.under(Not);
                stays.clone().join(Since(Window::ALL), opens.join(And, stays))
            }
        })
    }

    fn restrict(&self, formula: Formula) -> Formula {
        self.inside().into_iter().fold(formula, |formula, inside| formula.join(And, inside))
    }

    fn throughout(&self, formula: Formula) -> Formula {
        self.inside().into_iter().fold(formula, |formula, inside| inside.join(Implies, formula))
    }

    fn at_each_start(&self, formula: Formula) -> Formula {
        match self.inside().filter(|_| self.opens.is_some()) {
            Some(inside) => rise(inside).join(Implies, formula).under(Always(Window::ALL)),
            None => formula,
        }
    }

    /// `goal` comes in the window, and no later than the step that closes this stretch.
    fn reach(&self, goal: Formula, window: Window) -> Formula {
        match self.closes.clone() {
            Some(closes) => closes.under(Not).join(Until(window), goal),
            None => goal.under(Eventually(window)),
        }
    }

    /// `formula` held in the window, and in this stretch.
    fn seen(&self, formula: Formula, window: Window) -> Formula {
        match self.inside() {
            Some(inside) => inside.join(Since(window), self.restrict(formula)),
            None => formula.under(Once(window)),
        }
    }
}

/// `formula` holds, and did not at the step before.
fn rise(formula: Formula) -> Formula {
    formula.clone().join(And, formula.under(Pre).under(Not))
}
