//! The code of a handler that has no script: it does what its dependences say.

use gridwitness_verifier::expr::{Comparison, Expr, ExprKind, Kind, Operator};
use indexmap::IndexMap;

use super::{Call, Context, Entry, Handler, Op};
use crate::assembly::{ModeValue, Role};

/// Calls each port that `entry` triggers in the mode of the moment, and then publishes on each.
///
/// If it `sets_modes`, it then leaves every mode at any value.
pub(super) fn assume(cx: Context<'_>, entry: Entry, sets_modes: bool) -> Handler {
    let Context { of_type, .. } = cx;
    let span = &of_type.ports[entry.port].span;
    let mut targets = IndexMap::<usize, Vec<Option<ModeValue>>>::new();
    for trigger in cx.triggers(entry.port) {
        targets.entry(trigger.to).or_default().push(trigger.when);
    }
    targets.sort_by_key(|&port, _| of_type.ports[port].role == Role::Publishes);

    let mut handler = Handler::begin(entry, span);
    for (port, modes) in targets {
        let modes = modes.into_iter().collect::<Option<Vec<_>>>();
        let test = modes.map(|modes| {
            let (expr, text) = any_of(cx, &modes);
            let term =
                cx.scope.compile(&expr, Some(Kind::Bool)).expect("the modes have the values");
            handler.test(term, &text, span)
        });
        let (op, verb) = match of_type.ports[port].role {
            Role::Publishes => (Op::Publish(port), "publish"),
            _ => {
                (Op::Call(Call { port, method: None, arguments: Vec::new(), result: None }), "call")
            }
        };
        handler.emit(op, [format!("{verb} {}", of_type.port_name(port))], span);
        test.into_iter().for_each(|test| handler.patch_jump(test));
    }
    for (mode, name) in of_type.modes.keys().enumerate().filter(|_| sets_modes) {
        handler.emit(Op::Any(mode), [format!("{name} = any")], span);
    }
    handler.finish(span);
    handler
}

/// The condition that the component is in one of `modes`, and its text.
fn any_of(cx: Context<'_>, modes: &[ModeValue]) -> (Expr, String) {
    let leaf = |kind| Expr { kind, span: cx.of_type.span.clone() };
    let join = |operator, sides| leaf(ExprKind::Binary(operator, Box::new(sides)));
    if let [mode] = modes {
        let (name, value) = cx.mode(*mode);
        let sides = [ExprKind::Name(name.to_owned()), ExprKind::Text(value.to_owned())].map(leaf);
        return (join(Operator::Compare(Comparison::Equal), sides), format!("{name} == {value}"));
    }
    let (first, second) = modes.split_at(modes.len() / 2);
    let (first, second) = (any_of(cx, first), any_of(cx, second));
    (join(Operator::Or, [first.0, second.0]), format!("{} or {}", first.1, second.1))
}
