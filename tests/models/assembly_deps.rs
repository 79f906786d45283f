//! Slices, cycles, rates and placement: the paper's example, the market, and the rules one by one.

use std::collections::BTreeSet;

use gridwitness::studies::models;
use gridwitness_model_check::assembly::{Assembly, Dependences, Dispatch, Modes, Slice};
use gridwitness_sim_core::Source;

fn builtin(name: &str) -> Assembly {
    parse(models::open(name).unwrap().text())
}

fn parse(text: &str) -> Assembly {
    Assembly::read(&Source::new("test.toml", text), &[]).unwrap_or_else(|error| panic!("{error}"))
}

/// The graph with each of the blank-separated `modes` held.
fn view<'a>(assembly: &'a Assembly, modes: &str) -> Dependences<'a> {
    let mut held = Modes::default();
    modes.split_whitespace().for_each(|mode| held.hold(assembly, mode).unwrap());
    Dependences::in_modes(assembly, &held)
}

fn forward(assembly: &Assembly, modes: &str, name: &str) -> Slice {
    view(assembly, modes).forward(&assembly.find_ports(name).unwrap())
}

fn backward(assembly: &Assembly, modes: &str, name: &str) -> Slice {
    view(assembly, modes).backward(&assembly.find_ports(name).unwrap())
}

/// The instances that have no port in `slice`.
fn left_out<'a>(assembly: &'a Assembly, slice: &Slice) -> Vec<&'a str> {
    let is_out = |&instance: &usize| !assembly.ports_of(instance).any(|port| slice.contains(port));
    (0..assembly.instances.len()).filter(is_out).map(|at| assembly.instance_name(at)).collect()
}

fn locations(assembly: &Assembly) -> Vec<String> {
    let graph = Dependences::new(assembly);
    let placement = graph.placement(&graph.rates());
    placement.of_instance.iter().map(|&at| placement.locations[at].clone()).collect()
}

fn dispatch(assembly: &Assembly) -> Vec<Dispatch> {
    let graph = Dependences::new(assembly);
    let rates = graph.rates();
    graph.dispatch(&rates, &graph.placement(&rates))
}

/// Relays called `r0`, `r1` and so on, each with the rest of its table.
fn relays(bodies: impl IntoIterator<Item = impl AsRef<str>>) -> Assembly {
    let mut text = "events.E = {}\n\
                    component_types.R = { consumes.i = 'E', publishes.o = 'E' }\n"
        .to_owned();
    for (number, body) in bodies.into_iter().enumerate() {
        text += &format!("[instances.r{number}]\ntype = 'R'\n{}\n", body.as_ref());
    }
    parse(&text)
}

#[test]
fn modal_sp_gets_the_papers_rates() {
    let assembly = builtin("modal-sp");
    let graph = Dependences::new(&assembly);
    let rates = graph.rates();
    for port in graph.ports() {
        let name = assembly.port_name(port);
        let expected = match name.split_once('.').unwrap() {
            ("PilotControl", _) | (_, "modeChange") => 1,
            ("Navigator" | "NavSteeringPoints", _) => 5,
            ("NavSteering", "inDataAvailable2" | "dataIn2") => 5,
            // Among them NavSteering's outputs, where 5 Hz and 20 Hz meet.
            _ => 20,
        };
        assert_eq!(rates.of_port(port), Some(expected), "{name}");
    }
}

#[test]
fn modal_sp_gets_the_papers_three_locations_though_it_names_none() {
    let text = models::open("modal-sp").unwrap().text().to_owned();
    for text in [&text, &text.replace("\nlocations =", "\n# locations =")] {
        let assembly = parse(text);
        for (name, location) in assembly.instances.keys().zip(locations(&assembly)) {
            let expected = match name.as_str() {
                "Navigator" => "l1",
                "PilotControl" => "l2",
                _ => "l3",
            };
            assert_eq!(location, expected, "{name}");
        }
    }
}

/// The paper's own variation, and what it says then becomes of the direct call.
#[test]
fn heavier_data_from_the_navigator_draws_the_steering_points_to_it() {
    let mut assembly = builtin("modal-sp");
    let points = assembly.find_instance("NavSteeringPoints").unwrap();
    let sink = assembly.find_port("NavSteering.inDataAvailable2").unwrap();
    let onward = assembly.subscriptions.iter().position(|it| it.sink == sink).unwrap();
    assert_eq!(dispatch(&assembly)[onward], Dispatch::Direct);

    let mut route = assembly.interfaces["ReadData"].clone();
    route.size = 2;
    let (route, _) = assembly.interfaces.insert_full("ReadRoute".into(), route);
    let passive = assembly.instances[points].of_type;
    assembly.types[passive].ports["dataIn"].carries = route;
    assert_eq!(locations(&assembly)[points], "l1");
    assert_eq!(dispatch(&assembly)[onward], Dispatch::Remote);
}

#[test]
fn a_disabled_component_passes_no_event_on() {
    let assembly = builtin("modal-sp");
    let [news, data] =
        ["Display.navAvailable", "Display.navIn"].map(|it| assembly.find_port(it).unwrap());
    assert!(forward(&assembly, "", "Navigator").contains(news));
    assert!(forward(&assembly, "NavSteering=enabled", "Navigator").contains(news));
    let disabled = forward(&assembly, "NavSteering.modeVar=disabled", "Navigator");
    // What it fetched while it was enabled can still be read.
    assert!(!disabled.contains(news) && disabled.contains(data));

    let between = forward(&assembly, "", "Navigator") & backward(&assembly, "", "Display.navIn");
    let others = ["PilotControl", "GPS", "AirFrame", "TacticalSteering"];
    assert_eq!(left_out(&assembly, &between), others);
    assert_eq!(Dependences::new(&assembly).cycles(), []);
}

#[test]
fn the_thermostat_is_moved_by_prices_and_weather_but_not_by_bills() {
    let assembly = builtin("market-assembly");
    let slice = backward(&assembly, "", "Thermostat");
    assert_eq!(left_out(&assembly, &slice), ["Meter", "Accounts"]);
    for idle in ["UnitInterface.turned_on", "ControllerInterface.sent", "Auction.latest"] {
        assert!(!slice.contains(assembly.find_port(idle).unwrap()), "{idle}");
    }

    let waiting = backward(&assembly, "Bidder.on_timeout=wait", "Thermostat");
    assert_eq!(left_out(&assembly, &waiting), ["Meter", "Alarm", "Accounts"]);
    assert_eq!(Dependences::new(&assembly).unconnected(), []);
}

#[test]
fn the_delayed_response_bug_is_a_cycle_that_waiting_does_not_have() {
    let assembly = builtin("market-assembly");
    let members = |mode: &str| {
        let cycles = view(&assembly, &format!("Bidder.on_timeout={mode}")).cycles();
        let ports = cycles.iter().flat_map(|cycle| &cycle.path);
        Vec::from_iter(BTreeSet::from_iter(ports.map(|port| assembly.instance_name(port.instance))))
    };
    assert_eq!(members("wait"), [""; 0]);
    assert_eq!(members("resend"), ["Alarm", "Bidder"]);
    let exchange = ["Auction", "AuctionInterface", "Bidder", "ControllerInterface", "Network"];
    assert_eq!(members("rebid"), exchange);
}

#[test]
fn a_given_rate_stands_and_shared_ones_take_the_highest() {
    let assembly = relays([
        "connect.i = { timer = 20 }",
        "connect.i = { from = 'r0.o', rate = 5 }",
        "connect.i = 'r1.o'",
        "connect.i = { from = 'r1.o', rate = '#r' }",
        "connect.i = { from = 'r0.o', rate = '#r' }",
        "connect.i = 'r3.o'",
        "connect.i = 'r0.o and r1.o'",
        "connect.i = 'r7.o'",
    ]);
    let rates = Dependences::new(&assembly).rates();
    let found = [0, 1, 2, 3, 4, 5, 6, 7].map(|at| rates.of_subscription(at).unwrap_or(0));
    assert_eq!(found, [20, 5, 5, 20, 20, 20, 20, 0]);
    use Dispatch::{Correlated, Direct, NoRate, OtherRate, Timer};
    let expected = [Timer, OtherRate, Direct, OtherRate, Direct, Direct, Correlated, NoRate];
    assert_eq!(dispatch(&assembly), expected);
}

#[test]
fn a_placement_keeps_to_what_the_file_says() {
    let assembly = relays([
        "connect.i = { timer = 20 }\nlocation = 'l1'",
        "connect.i = { timer = 1 }\nlocation = '#pair'",
        "connect.i = 'r0.o'\nlocation = '#pair'",
        "connect.i = 'r0.o'\nlocation = 'shed'",
        "connect.i = 'r3.o'",
        "",
    ]);
    assert_eq!(locations(&assembly), ["l1", "l2", "l2", "shed", "shed", "l1"]);

    let text = models::open("modal-sp").unwrap().text().replace(r#", "l2", "l3"]"#, "]");
    assert!(locations(&parse(&text)).iter().all(|location| location == "l1"));
}

#[test]
fn readers_of_one_port_do_not_influence_each_other_unless_a_read_does_work() {
    let text = "interfaces.Read = { reads = ['get'] }\nevents.E = {}\n\
                component_types.Reader = { uses.input = 'Read' }\n\
                component_types.Store = { provides.data = 'Read', publishes.read = 'E' }\n\
                instances.S.type = 'Store'\n\
                instances.A = { type = 'Reader', connect.input = 'S.data' }\n\
                instances.B = { type = 'Reader', connect.input = 'S.data' }\n";
    let busy = parse(text);
    assert_eq!(left_out(&busy, &backward(&busy, "", "B")), [""; 0]);
    let quiet = parse(&format!("default_dependences = 'none'\n{text}"));
    assert_eq!(left_out(&quiet, &backward(&quiet, "", "B")), ["A"]);
}

#[test]
fn a_ring_of_any_length_fits_the_stack() {
    const LENGTH: usize = 20_000;
    let link = |number| format!("connect.i = 'r{}.o'", number - 1);
    let first = format!("connect.i = [{{ timer = 5 }}, 'r{}.o']", LENGTH - 1);
    let assembly = relays([first].into_iter().chain((1..LENGTH).map(link)));
    let cycles = Dependences::new(&assembly).cycles();
    assert_eq!((cycles.len(), cycles[0].path.len()), (1, 2 * LENGTH));
    assert_eq!(left_out(&assembly, &backward(&assembly, "", "r0")), [""; 0]);
    assert!(dispatch(&assembly)[1..].iter().all(|&dispatch| dispatch == Dispatch::Direct));
}

/// On every way to wire four relays, of which the first two also have timers.
#[test]
fn slices_cycles_and_rates_agree_with_the_transitive_closure() {
    const TIMERS: [u32; 2] = [5, 20];
    for wiring in 0..1 << 12 {
        let pairs = (0..4).flat_map(|from| (0..4).map(move |to| (from, to)));
        let mut reaches = [[false; 4]; 4];
        for (bit, (from, to)) in pairs.filter(|(from, to)| from != to).enumerate() {
            reaches[from][to] = wiring >> bit & 1 == 1;
        }
        let assembly = relays((0..4).map(|to| {
            let timer = TIMERS.get(to).map(|rate| format!("{{ timer = {rate} }}"));
            let sources = (0..4).filter(|&from| reaches[from][to]).map(|at| format!("'r{at}.o'"));
            format!("connect.i = [{}]", Vec::from_iter(sources.chain(timer)).join(", "))
        }));
        for via in 0..4 {
            for (from, to) in (0..16).map(|pair| (pair / 4, pair % 4)) {
                reaches[from][to] |= reaches[from][via] && reaches[via][to];
            }
        }

        let graph = Dependences::new(&assembly);
        let (rates, cycles) = (graph.rates(), graph.cycles());
        let port = |relay, name| assembly.find_port(&format!("r{relay}.{name}")).unwrap();
        for (from, reached) in reaches.iter().enumerate() {
            let output = port(from, "o");
            for (to, &expected) in reached.iter().enumerate() {
                assert_eq!(graph.forward(&[output]).contains(port(to, "i")), expected);
                assert_eq!(graph.backward(&[port(to, "i")]).contains(output), expected);
            }
            assert_eq!(cycles.iter().any(|cycle| cycle.ports.contains(&output)), reached[from]);
            let timers = (0..2).filter(|&timer| timer == from || reaches[timer][from]);
            assert_eq!(rates.of_port(output), timers.map(|timer| TIMERS[timer]).max());
        }
        let is_arc = |from, to| graph.arcs().any(|arc| (arc.from, arc.to) == (from, to));
        for path in cycles.iter().map(|cycle| &cycle.path) {
            assert!(path.iter().zip(path.iter().cycle().skip(1)).all(|(&a, &b)| is_arc(a, b)));
        }
    }
}
