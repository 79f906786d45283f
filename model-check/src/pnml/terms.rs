//! Turns the terms of a symmetric net into expressions and multisets of tuples.

use std::rc::Rc;

use gridwitness_sim_core::Diagnostic;
use gridwitness_verifier::expr::Arithmetic::{Add, Multiply, Remainder, Subtract};
use gridwitness_verifier::expr::Comparison::{AtLeast, AtMost, Equal, Greater, Less};
use gridwitness_verifier::expr::Operator::{And, Calculate, Compare, Or};
use gridwitness_verifier::expr::{Expr, ExprKind};
use indexmap::IndexMap;

use super::declarations::{Declarations, find};
use super::{At, exactly, unsupported};
use crate::net::{Tokens, Type, Variable};
use crate::xml::Element;

/// The most parts that `all`, products and the like may add to a net.
const MOST_PARTS: u64 = 1 << 22;

/// One field of a value.
#[derive(Clone)]
struct Field {
    expr: Expr,
    sort: Rc<Type>,
}

/// A multiset: tuples, each with its weight.
type Bag = Vec<(i64, Vec<Field>)>;

pub(super) struct Terms<'a> {
    pub(super) declarations: Declarations<'a>,
    /// The variables that terms have named since this was last emptied.
    pub(super) used: IndexMap<String, Variable>,
    parts: u64,
}

impl<'a> Terms<'a> {
    pub(super) fn new(declarations: Declarations<'a>) -> Self {
        Self { declarations, used: IndexMap::new(), parts: 0 }
    }

    /// The tokens that `term` stands for, in a place that has `fields`.
    pub(super) fn tokens(
        &mut self,
        term: Element<'a>,
        fields: &[Type],
    ) -> Result<Vec<Tokens>, Diagnostic> {
        let tokens = |(weight, tuple): (i64, Vec<Field>)| {
            agree(term, fields.iter(), tuple.iter().map(|field| &*field.sort))?;
            let tuple = tuple.into_iter().map(|field| At(term).shallow(field.expr));
            Ok(Tokens { weight, tuple: tuple.collect::<Result<_, _>>()?, span: term.span() })
        };
        self.bag(term)?.into_iter().map(tokens).collect()
    }

    pub(super) fn guard(&mut self, term: Element<'a>) -> Result<Expr, Diagnostic> {
        At(term).shallow(self.typed(term, &Type::Bool)?)
    }

    fn bag(&mut self, term: Element<'a>) -> Result<Bag, Diagnostic> {
        let operands = operands(term)?;
        match (term.name(), &operands[..]) {
            ("empty", _) => Ok(Bag::new()),
            ("add", operands) => self.sum(operands),
            ("subtract", [whole, parts @ ..]) => {
                Ok([self.bag(*whole)?, scaled(self.sum(parts)?, -1)].concat())
            }
            ("numberof", [only]) => self.bag(*only),
            ("numberof" | "scalarproduct", [count, operands @ ..]) => {
                let ExprKind::Integer(times @ 0..) = self.typed(*count, &Type::Integer)?.kind
                else {
                    return Err(count.error("a number of tokens must be a constant, 0 or more"));
                };
                Ok(scaled(self.sum(operands)?, times))
            }
            ("all", _) => {
                let sort = self.declarations.sort(term.only_child()?)?;
                let factors = sort.iter().map(|sort| self.every(term, sort));
                let factors = factors.collect::<Result<_, _>>()?;
                self.product(term, factors)
            }
            ("tuple", operands) => {
                let factors = operands.iter().map(|&operand| self.bag(operand));
                let factors = factors.collect::<Result<_, _>>()?;
                self.product(term, factors)
            }
            ("subtract" | "numberof" | "scalarproduct", []) => {
                Err(term.error(format!("`{}` has no `subterm`", term.name())))
            }
            _ => Ok(vec![(1, self.value(term)?)]),
        }
    }

    fn sum(&mut self, terms: &[Element<'a>]) -> Result<Bag, Diagnostic> {
        let mut sum = Bag::new();
        for &term in terms {
            sum.extend(self.bag(term)?);
        }
        Ok(sum)
    }

    fn every(&mut self, term: Element, sort: &Rc<Type>) -> Result<Bag, Diagnostic> {
        self.spend(term, sort.size().unwrap_or(u64::MAX))?;
        let field = |value| Field { expr: At(term).expr(value), sort: sort.clone() };
        Ok(sort
            .values()
            .into_iter()
            .flatten()
            .map(|value| (1, vec![field(value.into())]))
            .collect())
    }

    fn product(&mut self, term: Element, factors: Vec<Bag>) -> Result<Bag, Diagnostic> {
        factors.into_iter().try_fold(vec![(1, Vec::new())], |heads: Bag, tails| {
            self.spend_on_pairs(term, &heads, &tails)?;
            let pairs = heads.iter().flat_map(|head| tails.iter().map(move |tail| (head, tail)));
            Ok(pairs.map(|((m, a), (n, b))| (m.saturating_mul(*n), [&a[..], b].concat())).collect())
        })
    }

    fn value(&mut self, term: Element<'a>) -> Result<Vec<Field>, Diagnostic> {
        let mut fields = Vec::new();
        match term.name() {
            "dotconstant" => {}
            "tuple" => {
                for operand in operands(term)? {
                    fields.extend(self.value(operand)?);
                }
            }
            "variable" => {
                let id = term.required_attribute("refvariable")?;
                let (name, sorts) = find(&self.declarations.variables, id, term, "variable")?;
                for (position, sort) in (1..).zip(sorts) {
                    let name = if sorts.len() == 1 {
                        name.to_string()
                    } else {
                        format!("{name}.{position}")
                    };
                    let variable = || Variable {
                        name: name.clone(),
                        values: Type::clone(sort),
                        span: term.span(),
                    };
                    self.used.entry(name.clone()).or_insert_with(variable);
                    fields.push(Field {
                        expr: At(term).expr(ExprKind::Name(name)),
                        sort: sort.clone(),
                    });
                }
            }
            _ => fields.push(self.simple(term)?),
        }
        Ok(fields)
    }

    fn field(&mut self, term: Element<'a>) -> Result<Field, Diagnostic> {
        let single = <[_; 1]>::try_from(self.value(term)?).map(|[field]| field);
        single.map_err(|_| term.error("expected a single value, not a tuple or a dot"))
    }

    fn typed(&mut self, term: Element<'a>, wanted: &Type) -> Result<Expr, Diagnostic> {
        let field = self.field(term)?;
        agree(term, [wanted].into_iter(), [&*field.sort].into_iter())?;
        Ok(field.expr)
    }

    fn all_typed(&mut self, term: Element<'a>, wanted: &Type) -> Result<Vec<Expr>, Diagnostic> {
        operands(term)?.into_iter().map(|operand| self.typed(operand, wanted)).collect()
    }

    /// A term that has one field.
    fn simple(&mut self, term: Element<'a>) -> Result<Field, Diagnostic> {
        let at = At(term);
        match term.name() {
            "useroperator" => {
                let id = term.required_attribute("declaration")?;
                let (position, sort) = find(&self.declarations.constants, id, term, "constant")?;
                Ok(Field { expr: at.integer(*position), sort: sort.clone() })
            }
            "successor" | "predecessor" => self.neighbour(term),
            "partitionelementof" => self.class(term),
            _ => Ok(match self.number(term)? {
                Some(expr) => Field { expr, sort: Rc::new(Type::Integer) },
                None => Field { expr: self.condition(term)?, sort: Rc::new(Type::Bool) },
            }),
        }
    }

    /// The next or the previous value, going round at the ends.
    fn neighbour(&mut self, term: Element<'a>) -> Result<Field, Diagnostic> {
        let [operand] = exactly(term, operands(term)?)?;
        let Field { expr, sort } = self.field(operand)?;
        let size = sort.size().and_then(|size| i64::try_from(size).ok());
        let (first, size) = match (&*sort, size) {
            (Type::Ordinal(_), Some(size)) => (0, size),
            (Type::Range(range), Some(size)) => (*range.start(), size),
            _ => {
                return Err(term.error("only a member of an enumeration or a range has neighbours"));
            }
        };
        let at = At(term);
        let step = if term.name() == "successor" { 1 } else { -1 };
        let steps = [(Subtract, first), (Add, step), (Remainder, size), (Add, first)];
        let expr = (steps.into_iter().filter(|&(_, operand)| operand != 0))
            .fold(expr, |expr, (operator, n)| at.binary(expr, Calculate(operator), at.integer(n)));
        Ok(Field { expr, sort })
    }

    /// The class of a partition that a member is in.
    fn class(&mut self, term: Element<'a>) -> Result<Field, Diagnostic> {
        let id = term.required_attribute("refpartition")?;
        let partition = find(&self.declarations.partitions, id, term, "partition")?;
        let (members, sort) = (partition.members.clone(), partition.classes.clone());
        if members.size() != Some(partition.pairs.len() as u64) {
            return Err(term.error(format!("the partition `{id}` leaves out some values")));
        }
        let at = At(term);
        let member = |position| Field { expr: at.integer(position), sort: members.clone() };
        // With each class as its members' weight, a member's multiplicity is its class.
        let classes = partition.pairs.iter().map(|&(m, class)| (class, vec![member(m)])).collect();
        let [operand] = exactly(term, operands(term)?)?;
        let value = self.value(operand)?;
        Ok(Field { expr: self.multiplicity(term, &classes, value)?, sort })
    }

    /// Nothing if the term is not an integer's.
    fn number(&mut self, term: Element<'a>) -> Result<Option<Expr>, Diagnostic> {
        let at = At(term);
        let mut sides = || exactly(term, self.all_typed(term, &Type::Integer)?);
        let calculate =
            |operator, [left, right]: [Expr; 2]| at.binary(left, Calculate(operator), right);
        Ok(Some(match term.name() {
            "numberconstant" | "finiteintrangeconstant" => {
                at.integer(term.parse(term.required_attribute("value")?, "a whole number")?)
            }
            "addition" => calculate(Add, sides()?),
            "subtraction" => calculate(Subtract, sides()?),
            "mult" => calculate(Multiply, sides()?),
            "mod" => calculate(Remainder, sides()?),
            "div" => at.call("div", sides()?.into()),
            "cardinality" => {
                let [bag] = exactly(term, operands(term)?)?;
                at.integer(self.bag(bag)?.iter().fold(0, |sum, (n, _)| n.saturating_add(sum)))
            }
            "cardinalityof" => {
                let [bag, value] = exactly(term, operands(term)?)?;
                let (bag, value) = (self.bag(bag)?, self.value(value)?);
                self.multiplicity(term, &bag, value)?
            }
            _ => return Ok(None),
        }))
    }

    fn condition(&mut self, term: Element<'a>) -> Result<Expr, Diagnostic> {
        let at = At(term);
        let comparison = match term.name() {
            "lessthan" | "lt" | "ltp" => Less,
            "lessthanorequal" | "leq" => AtMost,
            "greaterthan" | "gt" | "gtp" => Greater,
            "greaterthanorequal" | "geq" => AtLeast,
            "equality" | "inequality" => {
                let [left, right] = exactly(term, operands(term)?)?;
                let same = equal(term, &self.value(left)?, &self.value(right)?)?;
                return Ok(if term.name() == "equality" { same } else { at.not(same) });
            }
            "contains" => return self.contains(term),
            _ => return self.logic(term),
        };
        let [left, right] = exactly(term, operands(term)?)?;
        let left = self.field(left)?;
        Ok(at.binary(left.expr, Compare(comparison), self.typed(right, &left.sort)?))
    }

    fn logic(&mut self, term: Element<'a>) -> Result<Expr, Diagnostic> {
        let at = At(term);
        let mut conditions = || self.all_typed(term, &Type::Bool);
        Ok(match term.name() {
            "booleanconstant" => {
                at.expr(ExprKind::Bool(match term.required_attribute("value")? {
                    "0" => false,
                    "1" => true,
                    word => term.parse(&word.to_lowercase(), "`true` or `false`")?,
                }))
            }
            "and" => at.all(And, conditions()?),
            "or" => at.all(Or, conditions()?),
            "not" => exactly(term, conditions()?).map(|[inner]| at.not(inner))?,
            "imply" => exactly(term, conditions()?).map(|[a, b]| at.binary(at.not(a), Or, b))?,
            "add" | "all" | "empty" | "numberof" | "scalarproduct" | "subtract" => {
                return Err(term.error("expected a single value, but this is a multiset"));
            }
            _ => return Err(unsupported(term, "operator")),
        })
    }

    fn contains(&mut self, term: Element<'a>) -> Result<Expr, Diagnostic> {
        let [whole, part] = exactly(term, operands(term)?)?;
        let (whole, part) = (self.bag(whole)?, self.bag(part)?);
        let enough = part.iter().map(|(_, value)| {
            let has = self.multiplicity(term, &whole, value.clone())?;
            let needs = self.multiplicity(term, &part, value.clone())?;
            Ok(At(term).binary(has, Compare(AtLeast), needs))
        });
        Ok(At(term).all(And, enough.collect::<Result<_, Diagnostic>>()?))
    }

    /// How many times `bag` has `value`.
    fn multiplicity(
        &mut self,
        term: Element,
        bag: &Bag,
        value: Vec<Field>,
    ) -> Result<Expr, Diagnostic> {
        self.spend_on_pairs(term, bag, &vec![(1, value.clone())])?;
        let at = At(term);
        let shares = bag.iter().map(|(weight, tuple)| {
            Ok(at.call("if", vec![equal(term, tuple, &value)?, at.integer(*weight), at.integer(0)]))
        });
        Ok(at.all(Calculate(Add), shares.collect::<Result<_, Diagnostic>>()?))
    }

    /// Pays for a copy of each tuple of one bag beside each of the other.
    fn spend_on_pairs(&mut self, term: Element, left: &Bag, right: &Bag) -> Result<(), Diagnostic> {
        fn size(expr: &Expr) -> u64 {
            1 + expr.operands().iter().map(size).sum::<u64>()
        }
        let copies = |bag: &Bag, other: &Bag| {
            let fields = bag.iter().flat_map(|(_, tuple)| tuple);
            let parts = fields.map(|field| size(&field.expr)).sum::<u64>();
            parts.max(bag.len() as u64).saturating_mul(other.len() as u64)
        };
        self.spend(term, copies(left, right).saturating_add(copies(right, left)))
    }

    pub(super) fn spend(&mut self, term: Element, parts: u64) -> Result<(), Diagnostic> {
        self.parts = self.parts.saturating_add(parts);
        let message = || format!("written out, the net's terms have over {MOST_PARTS} parts");
        if self.parts > MOST_PARTS {
            Err(term.error(message()).help("use smaller sorts"))
        } else {
            Ok(())
        }
    }
}

fn operands(term: Element<'_>) -> Result<Vec<Element<'_>>, Diagnostic> {
    term.children_named("subterm").map(Element::only_child).collect()
}

fn scaled(bag: Bag, times: i64) -> Bag {
    bag.into_iter().map(|(weight, tuple)| (weight.saturating_mul(times), tuple)).collect()
}

fn equal(term: Element, left: &[Field], right: &[Field]) -> Result<Expr, Diagnostic> {
    agree(term, left.iter().map(|field| &*field.sort), right.iter().map(|field| &*field.sort))?;
    let same =
        |(a, b): (&Field, &Field)| At(term).binary(a.expr.clone(), Compare(Equal), b.expr.clone());
    Ok(At(term).all(And, left.iter().zip(right).map(same).collect()))
}

/// Checks that two sorts are the same, but for the ranges of their integers.
fn agree<'t>(
    term: Element,
    wanted: impl ExactSizeIterator<Item = &'t Type> + Clone,
    found: impl ExactSizeIterator<Item = &'t Type> + Clone,
) -> Result<(), Diagnostic> {
    let is_integer = |sort: &Type| matches!(sort, Type::Integer | Type::Range(_));
    let alike = |(a, b)| a == b || is_integer(a) && is_integer(b);
    if wanted.len() == found.len() && wanted.clone().zip(found.clone()).all(alike) {
        return Ok(());
    }
    let show = |fields: Vec<String>| {
        if fields.is_empty() { "dot".to_owned() } else { fields.join(" × ") }
    };
    let wanted = show(wanted.map(Type::to_string).collect());
    let found = show(found.map(Type::to_string).collect());
    Err(term.error(format!("expected the sort {wanted}, but found {found}")))
}
