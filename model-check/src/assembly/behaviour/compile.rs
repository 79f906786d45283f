//! From the script of a handler to its code, with every name bound and every type checked.

use std::iter::Peekable;
use std::ops::Range;
use std::vec;

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::document::Text;
use gridwitness_sim_core::{Diagnostic, Source};
use gridwitness_verifier::expr::{Expr, ExprError, ExprKind, Kind, Term};

use super::{Call, Context, Entry, Handler, Op};
use crate::assembly::Role;

/// The deepest nesting of blocks.
const MAX_DEPTH: usize = 32;
/// The most ways to call one method. A caller with no script tries them all.
const MAX_ARGUMENTS: usize = 1 << 16;

/// Compiles the `script` that a `behaviour` table has under `key`.
pub(super) fn compile(cx: Context<'_>, key: &Text, script: &Text) -> Result<Handler, Diagnostic> {
    let source = &cx.assembly.source;
    let heading = Expr::parse_in(source, key.span.clone(), &key.text)?;
    let mut compiler = Compiler {
        cx,
        handler: begin(cx, &heading).map_err(|error| error.in_file(source))?,
        pieces: pieces(source, script).into_iter().peekable(),
        exits: Vec::new(),
    };
    let flow = compiler.statements(0)?;
    if let Some(brace) = compiler.pieces.next() {
        return Err(compiler.error(&brace.span, "this `}` closes nothing", "remove it"));
    }
    let Compiler { mut handler, exits, .. } = compiler;
    exits.into_iter().for_each(|exit| handler.patch_jump(exit));
    if flow == Flow::Continues {
        handler.finish(&key.span);
    }
    let bare = handler.code.iter().find(|it| matches!(it.op, Op::Return(None)));
    match (handler.returns, bare) {
        (Some(kind), Some(bare)) => Err(source
            .error(bare.span.clone(), format!("`{}` can end without an answer", key.text))
            .help(format!("return {kind} on every path"))),
        _ => Ok(handler),
    }
}

/// Reads `port`, `port.method` or `port.method(a, b)`.
fn begin(cx: Context<'_>, heading: &Expr) -> Result<Handler, ExprError> {
    let span = &heading.span;
    let (ExprKind::Name(name) | ExprKind::Call(name, _)) = &heading.kind else {
        let help = "write a consumed port, or `\"port.method(a, b)\"` for a provided one";
        return Err(ExprError::new(span, "this does not name a handler", help));
    };
    let is_provided = cx.of_type.ports.get(name).is_some_and(|port| port.role == Role::Provides);
    let entry = if name.contains('.') || is_provided {
        let (port, method) = cx.method(name, Role::Provides, span)?;
        Entry { port, method: Some(method) }
    } else if let [first, ..] = heading.operands() {
        let help = "fetch the data through a used port";
        return Err(ExprError::new(&first.span, "an event carries no data", help));
    } else {
        Entry { port: cx.port(name, Role::Consumes, span)?, method: None }
    };
    let parameters = heading.operands().iter().map(|parameter| cx.variable(parameter));
    let parameters = parameters.collect::<Result<Vec<_>, _>>()?;
    let count = |&parameter: &usize| cx.scope.variables[parameter].values.len();
    if parameters.iter().map(count).fold(1, usize::saturating_mul) > MAX_ARGUMENTS {
        let message = format!("these parameters have over {MAX_ARGUMENTS} combinations of values");
        return Err(ExprError::new(span, message, "give them fewer values"));
    }
    Ok(Handler { parameters: Some(parameters), ..Handler::begin(entry, span) })
}

/// Whether some path gets past a statement.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Flow {
    Returns,
    Continues,
}

struct Compiler<'a> {
    cx: Context<'a>,
    handler: Handler,
    pieces: Peekable<vec::IntoIter<Piece<'a>>>,
    /// The jumps by which an event handler returns early.
    exits: Vec<usize>,
}

impl<'a> Compiler<'a> {
    /// Reads up to a `}` or the end.
    fn statements(&mut self, depth: usize) -> Result<Flow, Diagnostic> {
        let mut flow = Flow::Continues;
        while let Some(piece) = self.pieces.next_if(|piece| piece.text != "}") {
            if flow == Flow::Returns {
                let help = "every path has returned by here, so remove it";
                return Err(self.error(&piece.span, "this can never run", help));
            }
            flow = if let Some(condition) = piece.after("if") {
                self.conditional(condition, depth)?
            } else if piece.text == "choose" {
                self.choice(&piece, depth)?
            } else if let Some(answer) = piece.after("return") {
                self.exit(&piece, &answer)?;
                Flow::Returns
            } else {
                let op = self.action(&piece)?;
                self.handler.emit(op, [piece.text.to_owned()], &piece.span);
                Flow::Continues
            };
        }
        Ok(flow)
    }

    /// Reads the braces that follow `head`.
    fn block(&mut self, head: &Piece<'_>, depth: usize) -> Result<Flow, Diagnostic> {
        let open = self.pieces.next_if(|piece| piece.text == "{").ok_or_else(|| {
            self.error(&head.span, "expected `{` after this", "put the statements in braces")
        })?;
        if depth == MAX_DEPTH {
            let message = format!("this block is more than {MAX_DEPTH} deep");
            return Err(self.error(&open.span, message, "join conditions with `and`"));
        }
        let flow = self.statements(depth + 1)?;
        let close = self.pieces.next().map(|_| flow);
        close.ok_or_else(|| self.error(&open.span, "this `{` is not closed", "end it with `}`"))
    }

    fn conditional(&mut self, mut condition: Piece<'a>, depth: usize) -> Result<Flow, Diagnostic> {
        let (mut flow, mut joins) = (Flow::Returns, Vec::new());
        let last = loop {
            let term = self.term(&condition, Some(Kind::Bool))?;
            let test = self.handler.test(term, condition.text, &condition.span);
            flow = flow.max(self.block(&condition, depth)?);
            joins.push(self.handler.emit(Op::Jump(0), [], &condition.span));
            self.handler.patch_jump(test);
            let Some(word) = self.pieces.next_if(|piece| piece.after("else").is_some()) else {
                break Flow::Continues;
            };
            match word.after("else").and_then(|rest| rest.after("if")) {
                Some(next) => condition = next,
                None if word.text == "else" => break self.block(&word, depth)?,
                None => {
                    let help = "write `else { ... }` or `else if CONDITION { ... }`";
                    return Err(self.error(&word.span, "expected `{` or `if` after `else`", help));
                }
            }
        };
        joins.into_iter().for_each(|join| self.handler.patch_jump(join));
        Ok(flow.max(last))
    }

    fn choice(&mut self, word: &Piece<'a>, depth: usize) -> Result<Flow, Diagnostic> {
        let choice = self.handler.emit(Op::Choose(Vec::new()), [], &word.span);
        let (mut flow, mut joins, mut next) = (Flow::Returns, Vec::new(), Some(word.clone()));
        while let Some(head) = next {
            self.handler.patch_jump(choice);
            flow = flow.max(self.block(&head, depth)?);
            joins.push(self.handler.emit(Op::Jump(0), [], &head.span));
            next = self.pieces.next_if(|piece| piece.text == "or");
        }
        let count = joins.len();
        if count == 1 {
            let help = "write `choose { ... } or { }` for something that may be left undone";
            return Err(self.error(&word.span, "there is nothing to choose between", help));
        }
        self.handler.code[choice]
            .labels
            .extend((1..=count).map(|n| format!("choice {n} of {count}")));
        joins.into_iter().for_each(|join| self.handler.patch_jump(join));
        Ok(flow)
    }

    fn exit(&mut self, statement: &Piece<'_>, answer: &Piece<'_>) -> Result<(), Diagnostic> {
        let term = match (&self.handler.entry.method, answer.text) {
            (None, "") => {
                self.exits.push(self.handler.emit(Op::Jump(0), [], &statement.span));
                return Ok(());
            }
            (None, _) => {
                let help = "write `return` alone";
                return Err(self.error(&answer.span, "an event has nobody to answer", help));
            }
            (Some(_), "") => None,
            (Some(_), _) => Some(self.term(answer, self.handler.returns)?),
        };
        self.handler.returns = self.handler.returns.or(term.as_ref().map(Term::kind));
        self.handler.emit(Op::Return(term), [statement.text.to_owned()], &statement.span);
        Ok(())
    }

    /// A publication, an assignment or a call.
    fn action(&self, statement: &Piece<'_>) -> Result<Op, Diagnostic> {
        let (cx, source) = (self.cx, &self.cx.assembly.source);
        let op = if let Some((left, right)) = statement.sides() {
            assignment(cx, &left.expression(source)?, &right.expression(source)?)
        } else if let Some(port) = statement.after("publish") {
            cx.port(port.text, Role::Publishes, &port.span).map(Op::Publish)
        } else if statement.text.contains('(') {
            let expr = statement.expression(source)?;
            call(cx, &expr, None).unwrap_or_else(|| Err(unknown(statement)))
        } else {
            Err(unknown(statement))
        };
        op.map_err(|error| error.in_file(source))
    }

    fn term(&self, piece: &Piece<'_>, kind: Option<Kind>) -> Result<Term, Diagnostic> {
        let source = &self.cx.assembly.source;
        value(self.cx, &piece.expression(source)?, kind).map_err(|error| error.in_file(source))
    }

    fn error(&self, span: &Range<usize>, message: impl Into<String>, help: &str) -> Diagnostic {
        self.cx.assembly.source.error(span.clone(), message).help(help)
    }
}

fn assignment(cx: Context<'_>, left: &Expr, right: &Expr) -> Result<Op, ExprError> {
    let target = cx.variable(left)?;
    if matches!(&right.kind, ExprKind::Name(name) if name == "any") {
        return Ok(Op::Any(target));
    }
    call(cx, right, Some(target)).unwrap_or_else(|| {
        let variable = &cx.scope.variables[target];
        let term = value(cx, right, Some(variable.kind))?;
        if let Some(constant) = term.as_constant() {
            cx.scope.symbols.fit(variable, constant, &right.span)?;
        }
        Ok(Op::Assign(target, term))
    })
}

/// The call through a port that `expr` is, if it is one.
fn call(cx: Context<'_>, expr: &Expr, result: Option<usize>) -> Option<Result<Op, ExprError>> {
    let name = callee(expr)?;
    Some(cx.method(name, Role::Uses, &expr.span).and_then(|(port, method)| {
        let arguments = expr.operands().iter().map(|argument| value(cx, argument, None));
        let arguments = arguments.collect::<Result<_, _>>()?;
        Ok(Op::Call(Call { port, method: Some(method), arguments, result }))
    }))
}

fn callee(expr: &Expr) -> Option<&str> {
    match &expr.kind {
        ExprKind::Call(name, _) if name.contains('.') => Some(name),
        _ => None,
    }
}

fn value(cx: Context<'_>, expr: &Expr, kind: Option<Kind>) -> Result<Term, ExprError> {
    fn inner_call(expr: &Expr) -> Option<&Expr> {
        callee(expr).map(|_| expr).or_else(|| expr.operands().iter().find_map(inner_call))
    }
    let Some(call) = inner_call(expr) else { return cx.scope.compile(expr, kind) };
    let help = "assign its answer to a variable first, as in `x = port.method()`";
    Err(ExprError::new(&call.span, "a call is a step of its own", help))
}

fn unknown(statement: &Piece<'_>) -> ExprError {
    let word = statement.text.split_whitespace().next().unwrap_or_default();
    let help = match word {
        "else" | "or" | "{" => format!("`{word}` belongs to an `if` or a `choose`"),
        _ => format!(
            "{}\na statement is also `x = VALUE`, `x = any` or `port.method()`",
            suggest(word, ["publish", "if", "choose", "return"])
        ),
    };
    ExprError::new(&statement.span, format!("`{}` is not a statement", statement.text), help)
}

/// A brace, a statement, or a part of one.
#[derive(Clone, Debug)]
struct Piece<'a> {
    pub(super) text: &'a str,
    pub(super) span: Range<usize>,
}

/// The pieces of `script`, without its comments.
fn pieces<'a>(source: &Source, script: &'a Text) -> Vec<Piece<'a>> {
    // Line ends and escapes shift the offsets, so each piece is sought after the one before.
    let mut rest = script.span.clone();
    let place = |text: &'a str| {
        let Some(offset) = source.text()[rest.clone()].find(text) else {
            return Piece { text, span: script.span.clone() };
        };
        rest.start += offset + text.len();
        Piece { text, span: rest.start - text.len()..rest.start }
    };
    let all = script.text.lines().flat_map(cut).map(str::trim).filter(|text| !text.is_empty());
    all.map(place).filter(|piece| !piece.text.starts_with(['#', ';'])).collect()
}

fn cut(line: &str) -> Vec<&str> {
    let (mut parts, mut start, mut quote) = (Vec::new(), 0, None);
    for (at, symbol) in line.char_indices() {
        match (quote, symbol) {
            (None, '"' | '\'') => quote = Some(symbol),
            (Some(open), _) if open == symbol => quote = None,
            (None, '{' | '}' | ';') => {
                parts.extend([&line[start..at], &line[at..=at]]);
                start = at + 1;
            }
            (None, '#') => {
                parts.extend([&line[start..at], &line[at..]]);
                return parts;
            }
            _ => {}
        }
    }
    parts.push(&line[start..]);
    parts
}

impl Piece<'_> {
    /// What follows `keyword`, if that is its first word.
    fn after(&self, keyword: &str) -> Option<Self> {
        let is_in_word = |c: char| c.is_alphanumeric() || c == '_' || c == '.';
        let rest = self.text.strip_prefix(keyword).filter(|rest| !rest.starts_with(is_in_word))?;
        Some(self.part(self.text.len() - rest.len()..self.text.len()))
    }

    /// The two sides of its `=`, if it is an assignment.
    pub(super) fn sides(&self) -> Option<(Self, Self)> {
        let (left, right) = self.text.split_once('=')?;
        let compares = left.ends_with(['<', '>', '!']) || right.starts_with('=');
        (!compares).then(|| (self.part(0..left.len()), self.part(left.len() + 1..self.text.len())))
    }

    fn expression(&self, source: &Source) -> Result<Expr, Diagnostic> {
        Expr::parse_in(source, self.span.clone(), self.text)
    }

    fn part(&self, range: Range<usize>) -> Self {
        let tail = self.text[range.clone()].trim_start();
        let (text, start) = (tail.trim_end(), self.span.start + range.end - tail.len());
        let is_placed = self.span.len() == self.text.len();
        Self { text, span: if is_placed { start..start + text.len() } else { self.span.clone() } }
    }
}
