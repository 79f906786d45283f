//! The analysis as JSON.

use gridwitness_model_check::assembly::Choice;
use serde_json::{Value, json};

use super::Analysis;

impl Analysis<'_> {
    pub(super) fn document(&self) -> Value {
        let Self { asked, assembly, rates, placement, .. } = self;
        let subscriptions = self.subscriptions().map(|(number, subscription)| {
            json!({
                "from": self.source(subscription),
                "to": assembly.port_name(subscription.sink),
                "rate": rates.of_subscription(number),
                "rate_given": matches!(subscription.rate, Choice::Fixed(_)),
                "dispatch": self.dispatch[number],
            })
        });
        let arcs = self.arcs().map(|arc| {
            let [from, to] = [arc.from, arc.to].map(|port| assembly.port_name(port));
            json!({ "from": from, "to": to, "kind": arc.kind, "when": self.mode(&arc) })
        });
        let cycles = (self.cycles.iter()).map(
            |cycle| json!({ "path": self.names(&cycle.path), "ports": self.names(&cycle.ports) }),
        );
        let mut document = json!({
            "model": assembly.name,
            "rate_unit": assembly.rate_unit,
            "forward": asked.forward,
            "backward": asked.backward,
            "modes": asked.mode,
            "left_out": self.left_out(),
            "unconnected": self.unconnected(),
            "traffic": placement.traffic,
            "remote_traffic": placement.remote_traffic,
        });
        // These can be long, and `json!` would copy them.
        document["instances"] = self.instances().map(|number| self.instance(number)).collect();
        document["event_connections"] = subscriptions.collect();
        document["cycles"] = cycles.collect();
        if asked.graph {
            document["dependences"] = arcs.collect();
        }
        document
    }

    fn instance(&self, number: usize) -> Value {
        let (assembly, component) = (self.assembly, self.assembly.type_of(number));
        let ports = self.ports_of(number);
        let rates = ports.map(|port| (component.port_name(port.port), self.rates.of_port(port)));
        json!({
            "name": assembly.instance_name(number),
            "type": component.name,
            "location": self.location(number),
            "location_given": matches!(assembly.instances[number].location, Choice::Fixed(_)),
            "ports": Value::from_iter(rates),
        })
    }
}
