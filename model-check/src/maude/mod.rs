//! Writes a net and its requirements for the Maude system, as in chapter 5 of Yujian Fu's
//! dissertation on SAM: a signature, a rule for each transition, predicates, and checks.
//!
//! The dissertation's rules rewrite a part of the marking. Ours rewrite the whole, written `{ M }`,
//! because inhibitor and reset arcs speak of the tokens that a rule does not take.

mod formula;
mod rule;
mod vocabulary;

use gridwitness_sim_core::Diagnostic;

use self::formula::Checks;
use self::rule::Rule;
use self::vocabulary::{Vocabulary, word};
use crate::check::validate;
use crate::net::NetSystem;
use crate::{Design, System};

/// A design in Maude.
#[derive(Clone, Debug)]
pub struct Export {
    /// The modules, then the commands that count the states, look for a deadlock and check each
    /// requirement.
    pub text: String,
    /// The name of each requirement that is checked, in the order of the commands.
    pub checked: Vec<String>,
    /// The name of each that Maude's logic cannot state, and why.
    pub left_out: Vec<(String, &'static str)>,
}

/// Translates `design`, if it is well typed.
pub fn export(design: &Design) -> Result<Export, Diagnostic> {
    let Design { name, net, requirements } = design;
    let mut system = NetSystem::new(net)?;
    validate(requirements, &mut system)?;
    let marking = system.initial()?;

    let words = &mut Vocabulary::new(net);
    let rules = (0..net.transitions.len()).map(|index| Rule::new(index, &system, words));
    let rules = Vec::from_iter(rules);
    let checks = Checks::new(requirements, &system, words)?;
    let end = net.end.as_ref().map_or("false".to_owned(), |end| words.condition(end));
    let initial = (0..net.places.len()).flat_map(|place| {
        let tokens = system.tokens(&marking, place).into_iter();
        tokens.map(move |(values, count)| (place, values, count))
    });
    let initial = initial.map(|(place, values, count)| {
        format!("\n    {}", words.tokens(place, values.iter().map(vocabulary::literal), count))
    });
    let initial = String::from_iter(initial);

    let module = word(name).to_uppercase();
    let has_steps = checks.verdicts.iter().any(|verdict| verdict.reads_events);
    let enabling = rules.iter().filter(|rule| has_steps || words.asks_if_enabled(rule.index));
    let enabling = String::from_iter(enabling.map(Rule::enabling));
    let fill = |template: &str, parts: &[(&str, &str)]| {
        let pieces = template.split('$').enumerate().map(|(index, piece)| match piece {
            _ if index % 2 == 0 => piece,
            "NET" => &module,
            key => parts.iter().find(|(name, _)| *name == key).expect("a known blank").1.trim_end(),
        });
        String::from_iter(pieces)
    };
    let mut text = fill(
        include_str!("net.maude"),
        &[
            ("places", &words.places()),
            ("helpers", &(words.helpers() + &enabling)),
            ("initial", &initial),
            ("rules", &String::from_iter(rules.iter().map(Rule::rewrite))),
            ("predicates", &words.predicates()),
            ("conditions", &checks.conditions()),
            ("end", &end),
            ("verdicts", &checks.definitions()),
        ],
    );
    if has_steps {
        let alive = rules.iter().map(|rule| format!("\n    /\\ not {}(M)", rule.enabled));
        let rules = String::from_iter(rules.iter().map(Rule::rewrite_with_events));
        text += &fill(
            include_str!("steps.maude"),
            &[("rules", &rules), ("dead", &String::from_iter(alive))],
        );
    }
    for verdict in &checks.verdicts {
        let within = if verdict.reads_events { "STEPS" } else { "CHECK" };
        text += &format!("reduce in {module}-{within} : {} .\n", verdict.operator);
    }
    for (name, reason) in &checks.left_out {
        text += &format!("*** Left out: {}, which {reason}.\n", word(name));
    }
    let checked = checks.verdicts.into_iter().map(|verdict| verdict.name).collect();
    Ok(Export { text, checked, left_out: checks.left_out })
}
