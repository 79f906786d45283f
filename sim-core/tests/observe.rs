//! `#[observe]` from a user's side.

use gridwitness_sim_core::observe::{Probe, SiteId};
use gridwitness_sim_core::{Hosts, observe};

#[derive(Default)]
struct Relay {
    closed: bool,
}

impl Relay {
    fn close(&mut self) {
        self.closed = true;
    }
}

#[derive(Default)]
struct Switchboard {
    relay: Relay,
    sites: SiteId,
}

#[observe(probe = probe)]
impl Switchboard {
    #[observe(amps, closed: bool = self.relay.closed, result, calls(Relay::close))]
    fn connect(&mut self, amps: f64, probe: &mut Probe) -> bool {
        if amps > 16.0 {
            return false;
        }
        self.relay.close();
        true
    }
}

fn seen(amps: f64) -> Vec<String> {
    let mut probe = Probe::default();
    let mut board =
        Switchboard { sites: Switchboard::expose_sites(&mut probe), ..Default::default() };
    (0..probe.sites().len()).for_each(|site| probe.select(SiteId(site as u32)));
    board.connect(amps, &mut probe);
    let hosts = Hosts::default();
    (probe.observations())
        .map(|observation| {
            let site = &probe.sites()[observation.site.0 as usize];
            let values = (site.fields.iter().zip(observation.values)).map(|(field, word)| {
                format!(" {}={}", field.name, word.display(field.kind, &hosts))
            });
            format!("{site}:{}", String::from_iter(values))
        })
        .collect()
}

#[test]
fn a_method_reports_its_execution_calls_and_return() {
    assert_eq!(
        seen(10.0),
        [
            "execution Switchboard::connect: amps=10 closed=false",
            "call Relay::close in Switchboard::connect: amps=10 closed=false",
            "return Relay::close in Switchboard::connect: amps=10 closed=true",
            "return Switchboard::connect: amps=10 closed=true result=true",
        ]
    );
}

#[test]
fn an_early_return_is_reported() {
    assert_eq!(seen(20.0)[1..], ["return Switchboard::connect: amps=20 closed=false result=false"]);
}

#[test]
fn a_site_points_at_its_method() {
    let mut probe = Probe::default();
    Switchboard::expose_sites(&mut probe);
    let line = probe.sites()[0].location.line() as usize;
    assert!(include_str!("observe.rs").lines().nth(line - 1).unwrap().contains("fn connect"));
}
