//! `[places]` and `[transitions]`, of one net or of one part of an architecture.

use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::diagnostic::{nearest, suggest};
use gridwitness_sim_core::document::{Text, Value};
use gridwitness_verifier::automaton::{Direction, Event};
use gridwitness_verifier::expr::{Expr, ExprKind};
use indexmap::{IndexMap, IndexSet};

use super::multiset::Piece;
use super::{check_name, entries, expression, multiset, take_keys, texts};
use crate::net::{Arc, Message, Net, Place, Transition, Type, Variable};

/// The places that a table declares, under the names that it gives them.
pub(crate) fn read_places(net: &Net, table: Option<Value<'_>>) -> Result<Vec<Place>, Diagnostic> {
    let read = |(name, fields): (Text, Value<'_>)| {
        check_name(&net.source, &name, "a place")?;
        if net.constants.contains_key(&name.text) || net.types.contains_key(&name.text) {
            let problem = format!("`{}` is already a type or a constant", name.text);
            return Err(net.fault(&name.span, problem, "choose another name"));
        }
        let fields = multiset::fields(net, fields)?;
        Ok(Place { name: name.text, fields, span: name.span, ..Place::default() })
    };
    entries(table)?.into_iter().map(read).collect()
}

/// The position in the net of each place that can be named here.
#[derive(Default)]
pub(crate) struct Places(pub(crate) IndexMap<String, usize>);

impl Places {
    pub(super) fn find(&self, net: &Net, name: &Text) -> Result<usize, Diagnostic> {
        self.0.get(&name.text).copied().ok_or_else(|| {
            net.fault(
                &name.span,
                format!("unknown place `{}`", name.text),
                suggest(&name.text, self.0.keys()),
            )
        })
    }

    /// Reads a sum of tokens. Each comes with the name that it gives its place.
    fn arcs(&self, net: &Net, sum: Option<Value<'_>>) -> Result<Vec<(Text, Arc)>, Diagnostic> {
        let mut arcs = Vec::new();
        for multiset::Summand { name, tokens } in multiset::read(net, sum)? {
            let place = self.find(net, &name)?;
            if tokens.weight > 0 {
                arcs.push((name, Arc { place, tokens }));
            }
        }
        Ok(arcs)
    }

    /// Adds a sum of tokens to the initial marking.
    pub(crate) fn mark(&self, net: &mut Net, sum: Option<Value<'_>>) -> Result<(), Diagnostic> {
        for (_, Arc { place, tokens }) in self.arcs(net, sum)? {
            net.places[place].initial.push(tokens);
        }
        Ok(())
    }
}

/// Reads the transition `name` of the component `owner`, which is empty in a plain net.
///
/// A token that is taken from a port or given to one is a message. `port` tells of each of the
/// owner's ports which way it faces, and what its messages are called.
pub(crate) fn read_transition(
    net: &Net,
    places: &Places,
    owner: &str,
    port: impl Fn(&str) -> Option<(Direction, String)>,
    (name, table): (Text, Value<'_>),
) -> Result<Transition, Diagnostic> {
    check_name(&net.source, &name, "a transition")?;
    take_keys! {
        table.table()? => take, read, inhibit, reset, choose, guard, give, component, receives, sends
    }
    let component = component.map(Value::text).transpose()?;
    let resets = texts(reset)?;
    let faces_out = |name: &&Text| matches!(port(&name.text), Some((Direction::Send, _)));
    if let Some(name) = resets.iter().find(faces_out) {
        let problem = format!("this resets `{}`, which is an `out` port", name.text);
        let help = "what has been sent cannot be taken back: reset it in the receiver";
        return Err(net.fault(&name.span, problem, help));
    }
    let mut transition = Transition {
        name: name.text,
        component: component.map_or(owner.to_owned(), |component| component.text),
        variables: entries(choose)?
            .into_iter()
            .map(|entry| variable(net, entry))
            .collect::<Result<_, _>>()?,
        guard: guard.map(|guard| expression(net, guard)).transpose()?,
        inhibitors: places.arcs(net, inhibit)?.into_iter().map(|(_, arc)| arc).collect(),
        resets: resets.iter().map(|name| places.find(net, name)).collect::<Result<_, _>>()?,
        span: name.span,
        ..Transition::default()
    };
    let mut blanks = Blanks::default();
    for (direction, arcs, labels) in
        [(Direction::Receive, take, receives), (Direction::Send, give, sends)]
    {
        for (place, mut arc) in places.arcs(net, arcs)? {
            match port(&place.text) {
                Some((faces, message)) if faces == direction => {
                    if direction == Direction::Receive {
                        blanks.name(&mut arc);
                    }
                    label(&mut transition, direction, message, arc.tokens.tuple.clone());
                }
                Some(_) => return Err(wrong_way(net, &place, direction)),
                None => {}
            }
            match direction {
                Direction::Receive => transition.inputs.push(arc),
                Direction::Send => transition.outputs.push(arc),
            }
        }
        for message in multiset::read(net, labels)? {
            if message.tokens.weight > 0 {
                label(&mut transition, direction, message.name.text, message.tokens.tuple);
            }
        }
    }
    for (_, mut arc) in places.arcs(net, read)? {
        blanks.name(&mut arc);
        transition.inputs.push(arc.clone());
        transition.outputs.push(arc);
    }
    check_given(net, &transition).map(|()| transition)
}

/// A name that is only given would take every value, so a misspelt one would pass unnoticed.
fn check_given(net: &Net, transition: &Transition) -> Result<(), Diagnostic> {
    let taken = transition.inputs.iter().flat_map(|arc| &arc.tokens.tuple);
    let taken = taken.filter_map(|field| match &field.kind {
        ExprKind::Name(name) => Some(name),
        _ => None,
    });
    let chosen = transition.variables.iter().map(|variable| &variable.name);
    let known = IndexSet::<_>::from_iter(taken.chain(chosen).chain(net.constants.keys()));
    for Arc { place, tokens } in &transition.outputs {
        for (field, values) in tokens.tuple.iter().zip(&net.places[*place].fields) {
            let ExprKind::Name(name) = &field.kind else { continue };
            // A string without its quotes has its own error, when types are checked.
            let is_string = matches!(values, Type::Enumeration(names) if names.contains(name));
            if known.contains(name) || is_string {
                continue;
            }
            let known = Vec::from_iter(&known);
            let help = match nearest(name, &known) {
                Some(near) => format!("did you mean `{near}`? If not, declare it in `choose`"),
                None => "to give each value in turn, declare it in `choose`".to_owned(),
            };
            let problem = format!("`{name}` is no constant, and no input binds it");
            return Err(net.fault(&field.span, problem, help));
        }
    }
    Ok(())
}

fn variable(net: &Net, (name, values): (Text, Value<'_>)) -> Result<Variable, Diagnostic> {
    check_name(&net.source, &name, "a variable")?;
    let values = Piece::of(&values.text()?).values(net)?;
    Ok(Variable { name: name.text, values, span: name.span })
}

fn label(transition: &mut Transition, direction: Direction, name: String, mut content: Vec<Expr>) {
    // `_` gives a token for every value, so the message has no one content.
    if content.iter().any(|field| field.kind == ExprKind::Any) {
        content.clear();
    }
    let event = Event::new(direction, &transition.component, &name);
    transition.messages.push(Message { event, content });
}

fn wrong_way(net: &Net, port: &Text, direction: Direction) -> Diagnostic {
    let (verb, side, other) = match direction {
        Direction::Receive => ("takes from", "out", "in"),
        Direction::Send => ("gives to", "in", "out"),
    };
    let problem = format!("this {verb} `{}`, which is an `{side}` port", port.text);
    let help = format!("list the port under `{other}`, or use `read` to leave the token there");
    net.fault(&port.span, problem, help)
}

/// Names for the `_`s whose values are needed again, to put a token back or to show a message.
#[derive(Default)]
struct Blanks(usize);

impl Blanks {
    fn name(&mut self, arc: &mut Arc) {
        for field in arc.tokens.tuple.iter_mut().filter(|field| field.kind == ExprKind::Any) {
            self.0 += 1;
            field.kind = ExprKind::Name(format!("_{}", self.0));
        }
    }
}
