//! The sites at which agents send and receive, and the mapping that checks get without asking.

use std::collections::BTreeSet;
use std::panic::Location;

use gridwitness_sim_core::diagnostic::{nearest, suggest};
use gridwitness_sim_core::observe::{
    Field, FieldValue, Probe, Scalar, Site, SiteId, SiteKind, Symbol,
};
use gridwitness_sim_core::{HostId, Invalid};
use gridwitness_verifier::Check;
use gridwitness_verifier::automaton::{Direction, Event};
use gridwitness_verifier::specification::Specification;
use toml::{Table, Value, toml};

use super::Agents;
use super::message::{AgentMessage, NameList, name_list};
use super::roster::Roster;
use super::settings::Protocol;
use crate::simulation::{CheckPlan, sensors};

/// The fields that every site has before `round`. No message can have one of these names.
pub(super) const HOST_FIELDS: [&str; 3] = ["from_host", "to_host", HOME_FIELD];
const HOME_FIELD: &str = "home_host";
const ROUND_FIELD: &str = "round";

/// For each role and type of message, a site for its send and one for its receive.
pub(super) struct Sites {
    first: SiteId,
    messages: usize,
    /// The fields of messages that some check reads.
    fields: NameList,
    /// The sensors that guards read. A field of such a name would be passed over unnoticed.
    pub(super) in_guards: Vec<String>,
}

impl Sites {
    pub(super) fn expose(
        roster: &Roster,
        messages: NameList,
        checks: &[CheckPlan],
        probe: &mut Probe,
    ) -> Self {
        let read = checks.iter().flat_map(|it| Check::fields_read(&it.specification, &it.mapping));
        let read = BTreeSet::from_iter(read);
        let diagrams = checks.iter().filter(|it| it.diagram.is_some() && it.mapping.is_shared());
        let guarded = Vec::from_iter(diagrams.flat_map(|it| it.specification.values()));
        let mut in_guards = sensors::names::<Agents>();
        in_guards.retain(|name| guarded.contains(&name));
        let is_own = |name: &&String| *name != ROUND_FIELD && !HOST_FIELDS.contains(&name.as_str());
        let (first, names) =
            (SiteId(probe.sites().len() as u32), name_list(read.iter().filter(is_own)));
        let fields =
            HOST_FIELDS.map(Field::of::<HostId>).into_iter().chain([Field::of::<i64>(ROUND_FIELD)]);
        let fields = Vec::from_iter(fields.chain(names.iter().copied().map(Field::of::<Scalar>)));
        for role in &roster.roles {
            let (caller, location) = (Some(Symbol::new(role).as_str()), Location::caller());
            for &type_name in messages {
                for (kind, method) in [(SiteKind::Call, "send"), (SiteKind::Return, "receive")] {
                    let fields = fields.clone();
                    probe.expose(Site { kind, type_name, method, caller, fields, location });
                }
            }
        }
        Self { first, messages: messages.len(), fields: names, in_guards }
    }

    #[inline]
    pub(super) fn pass(
        &self,
        direction: Direction,
        [from, to]: [HostId; 2],
        message: &AgentMessage,
        roster: &Roster,
        probe: &mut Probe,
    ) {
        let end = usize::from(direction == Direction::Receive);
        let Some(role) = roster.role([from, to][end]) else { return };
        let position = (role * self.messages + usize::from(message.kind)) * 2 + end;
        probe.hit(self.first.after(position as u32), |record| {
            // A late reply can say which round it belongs to.
            let round = match Scalar::from_word(message.word(ROUND_FIELD)) {
                Some(Scalar::Integer(stated)) => stated,
                _ => message.round.into(),
            };
            record.put([
                from.word(),
                to.word(),
                roster.home_of(from, to, message.answers).word(),
                round.word(),
            ]);
            self.fields.iter().for_each(|name| record.put([message.word(name)]));
        });
    }
}

/// The text of a mapping with each event and value of `specification`, and keys of the parts that
/// a check gives as its `instance`.
pub(super) fn mapping(
    protocol: &Protocol,
    specification: &Specification,
    instance: Option<&[String]>,
) -> Result<String, Invalid> {
    let is_at_server =
        |event: &Event| !event.component.is_empty() && !protocol.is_role_of_homes(&event.component);
    let is_diagram = matches!(specification, Specification::Diagram(_));
    let parts = match (instance, specification.parts()) {
        (Some(parts), _) | (None, parts @ [_, ..]) => parts.to_vec(),
        _ if is_diagram && specification.events().iter().all(is_at_server) => Vec::new(),
        _ => vec!["home".to_owned()],
    };
    let home_is = |field: &str| {
        let home = parts.iter().filter(|part| *part == "home");
        Table::from_iter(home.map(|part| (part.clone(), field.into())))
    };
    let mut events = Vec::new();
    for event @ Event { direction, interaction, .. } in specification.events() {
        for role in roles_of(event, protocol)? {
            let (method, message) = (direction.to_string(), interaction.as_str());
            let (role, fields) = (role.as_str(), home_is(HOME_FIELD));
            let mut entry = toml! {
                component = role
                site = { type = message, method = (method.as_str()), caller = role }
                fields = fields
            };
            entry.insert(method, message.into());
            if !events.contains(&entry) {
                events.push(entry);
            }
        }
    }
    // The run samples its sensors by itself.
    let sensors = sensors::names::<Agents>();
    let fields = specification.values().iter().filter(|name| !sensors.contains(name));
    let samples = fields.map(|name| {
        if !is_diagram {
            let hint = nearest(name, &sensors).map(|it| format!("did you mean `{it}`? "));
            let help = format!(
                "{}A field is read as in `never receive Limit where {{{name} < 0}}`",
                hint.unwrap_or_default()
            );
            return Err(Invalid::new("", format!("reads `{name}`, which is no sensor"), help));
        }
        let (name, fields) = (name.as_str(), home_is(HOME_FIELD));
        Ok(toml! { name = name site = { method = "receive" } fields = fields })
    });
    let entries = [
        ("instance", Value::from(parts.clone())),
        ("event", events.into()),
        ("sample", samples.collect::<Result<Vec<_>, _>>()?.into()),
    ];
    Ok(Table::from_iter(entries.map(|(key, value)| (key.to_owned(), value))).to_string())
}

/// The roles at which `event` may happen: its component, or all if it names none.
fn roles_of(event: &Event, protocol: &Protocol) -> Result<Vec<String>, Invalid> {
    let Event { component, interaction, .. } = event;
    if !protocol.message_names().any(|name| name == *interaction) {
        let problem = format!("has the message `{interaction}`, which is not in `agents.messages`");
        return Err(Invalid::new("", problem, suggest(interaction, protocol.message_names())));
    }
    let roles = protocol.roles();
    if component.is_empty() {
        return Ok(roles.into_iter().collect());
    }
    let problem = format!("has the participant `{component}`, which is no role in `[agents]`");
    Invalid::unless(roles.contains(component), "", &problem, &suggest(component, &roles))?;
    Ok(vec![component.clone()])
}
