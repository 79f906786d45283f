//! One thing that happened in a watched federation, as a record for a log mapping.

use gridwitness_sim_core::SimTime;
use gridwitness_verifier::trace::{Record, Value};
use serde_json::{Map, Value as Json, json};

use super::api::{self, End, Federate, Input, Message};
use super::link::{Published, instant};

/// Records in one lane keep their order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Lane {
    /// From one endpoint to another. HELICS does not order what comes from different senders.
    Receive {
        from: String,
        to: String,
    },
    Send {
        from: String,
    },
    Publish {
        key: String,
    },
}

pub(super) struct FederationRecord {
    pub(super) at: SimTime,
    pub(super) lane: Lane,
    /// A message's sender and number, which are the same at both ends.
    pub(super) id: Option<(String, i32)>,
    fields: Map<String, Json>,
}

impl FederationRecord {
    pub(super) fn message(end: End, Message { from, to, seconds, id, data }: Message) -> Self {
        let fields = [
            ("event", json!(if end == End::Source { "send" } else { "receive" })),
            ("from", json!(from)),
            ("from_owner", json!(owner(&from))),
            ("to", json!(to)),
            ("to_owner", json!(owner(&to))),
            ("id", json!(format!("{from}#{id}"))),
            ("data", content(&String::from_utf8_lossy(&data))),
        ];
        let id = Some((from.clone(), id));
        let lane =
            if end == End::Source { Lane::Send { from } } else { Lane::Receive { from, to } };
        Self::new(seconds, lane, id, fields)
    }

    /// The new value of `input`, if it has one.
    pub(super) fn value(
        federate: &mut Federate,
        input: Input,
        Published { name, kind, .. }: &Published,
    ) -> api::Result<Option<Self>> {
        let Some(seconds) = federate.update_time(input) else { return Ok(None) };
        // As text, HELICS would round a double to six decimals.
        let value = match kind.as_str() {
            "double" | "float" | "time" => json!(federate.number(input)?),
            "bool" | "boolean" => json!(federate.number(input)? != 0.0),
            "complex" => {
                let (real, imag) = federate.complex(input)?;
                json!({ "real": real, "imag": imag, "abs": libm::hypot(real, imag) })
            }
            _ => content(&federate.text(input)?),
        };
        let fields = [
            ("event", json!("publish")),
            ("key", json!(name)),
            ("key_owner", json!(owner(name))),
            ("value", value),
        ];
        Ok(Some(Self::new(seconds, Lane::Publish { key: name.clone() }, None, fields)))
    }

    fn new<const N: usize>(
        seconds: f64,
        lane: Lane,
        id: Option<(String, i32)>,
        fields: [(&str, Json); N],
    ) -> Self {
        let fields = fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        Self { at: instant(seconds), lane, id, fields }
    }

    /// A line that `gridwitness check` reads as this record.
    pub(super) fn line(&self) -> String {
        let fields = json!(self.fields).to_string();
        format!("{{\"time_s\":{},{}", self.at.decimal_secs(), &fields[1..])
    }

    /// Its fields as a log's reader gives them: nested ones by dotted name, and all as text.
    pub(super) fn fields(&self) -> Fields {
        let mut fields = Fields(vec![("time_s".to_owned(), self.at.decimal_secs().to_string())]);
        fields.add("", &self.fields);
        fields
    }
}

pub(super) struct Fields(Vec<(String, String)>);

impl Fields {
    fn add(&mut self, prefix: &str, object: &Map<String, Json>) {
        for (name, value) in object {
            let name = format!("{prefix}{name}");
            match value {
                Json::Null => {}
                Json::Object(inner) => self.add(&(name + "."), inner),
                Json::String(text) => self.0.push((name, text.clone())),
                other => self.0.push((name, other.to_string())),
            }
        }
    }
}

impl Record for Fields {
    fn names(&self) -> Vec<&str> {
        self.0.iter().map(|(name, _)| name.as_str()).collect()
    }

    fn field(&self, name: &str) -> Option<Value<'_>> {
        self.0.iter().find(|(own, _)| own == name).map(|(_, text)| Value::Text(text))
    }
}

/// HELICS names a federate's own interfaces `FEDERATE/NAME`.
fn owner(name: &str) -> &str {
    name.split_once('/').map_or(name, |(owner, _)| owner)
}

/// JSON if it is, and otherwise text.
fn content(text: &str) -> Json {
    serde_json::from_str(text).unwrap_or_else(|_| json!(text))
}
