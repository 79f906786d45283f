use std::path::Path;

use gridwitness_sim_core::{Diagnostic, Source};

use super::*;

const TOWN: &str = include_str!("../formats/toml/town.toml");
const STREETS: &str = "homes.town = ['elm-end.A', 'oak-end.b', 'ash-end']";

/// The small town's feeder under the six homes of the group `town`.
fn grid(settings: &str) -> Result<Grid, Invalid> {
    grid_of(|_| Ok(Source::new("a.toml", TOWN)), settings)
}

fn grid_of(open: fn(&Path) -> Result<Source, Diagnostic>, settings: &str) -> Result<Grid, Invalid> {
    let file = if settings.starts_with("file") { "" } else { "file = 'a.toml'" };
    let settings: GridSettings = toml::from_str(&format!("{file}\n{settings}")).unwrap();
    let mut hosts = Hosts::default();
    let homes = hosts.add_group("town", 6);
    hosts.add("auction");
    let day = Inputs::new(jiff::civil::date(2026, 7, 21).into(), Duration::from_secs(86_400));
    Grid::new(&settings, &hosts, homes, &day.with_open(open)).map(Option::unwrap)
}

fn minute(count: u64) -> SimTime {
    SimTime::ZERO + Duration::from_secs(60 * count)
}

fn drawing(watts: f64) -> HomeLoad {
    HomeLoad { whole: Power(watts), hvac: Power(watts / 2.0) }
}

fn through(grid: &Grid, name: &str) -> f64 {
    grid.feeder().branches().find(|branch| branch.name == name).unwrap().power.re
}

#[test]
fn homes_take_their_places_in_turn_and_one_may_have_its_own() {
    let mut grid = grid(&format!("homes.town-3 = ['ash.3']\n{STREETS}")).unwrap();
    grid.solve(minute(0), |home| drawing(f64::from(100 << home.0))).unwrap();
    for (street, watts) in [("elm-street", 100.0), ("oak-street", 1800.0), ("ash-street", 3600.0)] {
        assert!((through(&grid, street) / watts - 1.0).abs() < 0.005, "{street}");
    }
    assert_eq!(grid.power.homes, 6300.0);
    assert_eq!(grid.voltage(HostId(2)), grid.voltage(HostId(5)));
    assert!(grid.voltage(HostId(2)) < grid.voltage(HostId(3)));
}

#[test]
fn drawing_the_headroom_brings_the_substation_to_its_rating() {
    for settings in
        ["", "power_factor = 0.8", "power_factor = -0.9", "load_scale.daily.'00:00' = 3.0"]
    {
        let mut grid = grid(&format!("{STREETS}\nregulate = false\n{settings}")).unwrap();
        grid.solve(minute(0), |_| drawing(1e3)).unwrap();
        let Power(headroom) = grid.headroom(minute(0)..minute(1)).unwrap();
        grid.solve(minute(1), |_| drawing(headroom / 6.0)).unwrap();
        let loading = grid.feeder().branches().next().unwrap().loading.unwrap();
        assert!((loading - 1.0).abs() < 1e-3, "{settings}: {loading}");
        assert!((grid.substation_loading().unwrap() - loading).abs() < 1e-12);
    }
    let full = grid(&format!("{STREETS}\nload_scale.daily.'00:00' = 8.0")).unwrap();
    assert_eq!(full.headroom(minute(0)..minute(1)), Some(Power(0.0)));
}

#[test]
fn what_is_drawn_ahead_of_the_substation_does_not_load_it() {
    let headroom = |grid: Result<Grid, Invalid>| {
        grid.unwrap().headroom(minute(0)..minute(1)).map(|power| power.0)
    };
    let usual = headroom(grid(STREETS)).unwrap();
    let with_works = |_: &Path| {
        let works = "works = { bus = 'grid', voltage = '12.47 kV', power = '100 kW' }";
        Ok(Source::new("a.toml", format!("{TOWN}{works}")))
    };
    assert!((headroom(grid_of(with_works, STREETS)).unwrap() / usual - 1.0).abs() < 1e-3);

    let half = headroom(grid("homes.town = ['grid', 'yard']")).unwrap();
    assert!((half / headroom(grid("homes.town = ['yard']")).unwrap() - 2.0).abs() < 0.01);
    assert_eq!(headroom(grid("homes.town = ['grid']")), None);
}

#[test]
fn the_substation_is_on_the_way_to_the_homes_unless_another_is_named() {
    let with_spur = |_: &Path| {
        let spur = "[transformers.spur]\nrating = '15 kVA'\nresistance = '1 %'\nreactance = '2 %'\n\
                    from = { bus = 'grid', voltage = '12.47 kV' }\n\
                    to = { bus = 'shed', voltage = '400 V' }\n[transformers.substation]";
        Ok(Source::new("a.toml", TOWN.replace("[transformers.substation]", spur)))
    };
    for (settings, name, warning) in [
        (STREETS, "substation", None),
        ("homes.town = ['shed']", "spur", None),
        ("homes.town = ['shed', 'elm', 'oak']", "substation", Some("only 4 of 6 homes")),
        ("homes.town = ['shed', 'elm', 'oak']\nsubstation = 'Oak'", "oak", None),
        ("homes.town = ['elm']\nsubstation = 'substation'", "substation", None),
    ] {
        let mut grid = grid_of(with_spur, settings).unwrap();
        grid.solve(minute(0), |_| drawing(1e3)).unwrap();
        let unit = grid.feeder().branches().find(|branch| branch.name == name).unwrap();
        assert_eq!(grid.substation_loading(), unit.loading, "{settings}");
        assert_eq!(grid.notices().len(), warning.iter().len(), "{settings}");
        assert!(warning.is_none_or(|warning| grid.notices()[0].contains(warning)));
    }
    assert_eq!(grid("homes.town = ['grid']").unwrap().substation_loading(), None);
}

#[test]
fn a_home_s_own_place_wins_over_that_of_a_group_of_one() {
    let mut hosts = Hosts::default();
    let homes = hosts.add_group("farm", 1);
    let model = Model::read("a.toml".as_ref(), |_| Ok(Source::new("a.toml", TOWN))).unwrap();
    let mut feeder = Feeder::prepare(&model).unwrap();
    let wanted = [("farm-0", "ash"), ("farm", "elm")];
    let wanted = wanted.map(|(name, bus)| (name.to_owned(), vec![bus.to_owned()])).into();
    let settings = GridSettings { homes: wanted, ..GridSettings::default() };
    let inputs = Inputs::new(jiff::civil::DateTime::ZERO, Duration::ZERO);
    let outlets = outlets::assign(&settings, (&hosts, homes), &inputs, &mut feeder, &[]).unwrap();
    let supplier = feeder.suppliers_of(outlets.of(homes.first())).next().unwrap();
    assert_eq!(model.transformers[supplier].name, "ash");
}

#[test]
fn without_its_own_loads_the_source_gives_what_homes_and_losses_take() {
    let mut grid =
        grid(&format!("{STREETS}\nload_scale.daily = {{ '00:00' = 1.0, '00:01' = 0.0 }}")).unwrap();
    grid.solve(minute(0), |_| drawing(5e3)).unwrap();
    assert!((grid.power.loads() / 23e3 - 1.0).abs() < 0.02, "{:?}", grid.power);
    grid.solve(minute(1), |_| drawing(5e3)).unwrap();
    assert!(grid.power.loads().abs() < 1.0, "{:?}", grid.power);
}

#[test]
fn totals_keep_the_worst_until_they_restart() {
    let mut grid = grid(STREETS).unwrap();
    for (at, watts) in [(0, 1e3), (1, 20e3), (2, 2e3)] {
        grid.solve(minute(at), |_| drawing(watts)).unwrap();
    }
    let Totals { energy, extremes, tap_steps, .. } = grid.totals(minute(3));
    assert_eq!(energy.homes, 6.0 * 23e3 * 60.0);
    let lowest = extremes.lowest_voltage.unwrap();
    assert_eq!((lowest.place.to_string().as_str(), lowest.at), ("oak-end.B", minute(1)));
    assert_eq!(extremes.highest_loading.unwrap().place.to_string(), "transformer substation");
    assert!(tap_steps > 0);

    let (worst, halfway) = (lowest.value, minute(2) + Duration::from_secs(30));
    grid.restart_totals(halfway);
    let Totals { energy, extremes, tap_steps, .. } = grid.totals(minute(3));
    assert_eq!((energy.homes, tap_steps), (6.0 * 2e3 * 30.0, 0));
    assert!(extremes.lowest_voltage.is_some_and(|low| low.at == halfway && low.value > worst));
    grid.restart_totals(minute(3));
    assert_eq!(grid.totals(minute(3)).extremes.lowest_voltage, None);
}

#[test]
fn bad_settings_are_refused_by_key() {
    for (settings, key, expected) in [
        ("", "homes", "`town-0` no place"),
        ("homes.town-0 = ['elm']", "homes", "`town-1` no place"),
        ("homes.twon = ['elm']", "homes.twon", "town-0 to town-5"),
        ("homes.auction = ['elm']", "homes.auction", "neither a group nor a home"),
        ("homes.town = []", "homes.town", "has no place"),
        ("homes.town = ['elm', 'oak-edn']", "homes.town.1", "did you mean `oak-end`?"),
        ("homes.town = ['elm.B']", "homes.town.0", "which has no"),
        ("homes.town = ['mill.AB']", "homes.town.0", "`AB` for a phase"),
        ("homes.town = ['elm']\nsubstation = 'elk'", "substation", "did you mean `elm`?"),
        ("homes.town = ['elm']\nsubstation = 'oak'", "substation", "supplies no home"),
        ("power_factor = 0.0", "power_factor", "not zero"),
        ("power_factor = 95.0", "power_factor", "from -1 to 1"),
        ("interval = '0s'", "interval", "above zero"),
        ("load_scale.daily.'00:00' = -1.0", "load_scale.daily.00:00", "out of range"),
    ] {
        let invalid = grid(settings).unwrap_err();
        assert_eq!(invalid.key.join("."), key);
        assert!(format!("{invalid} {}", invalid.help).contains(expected), "{invalid:?}");
    }
}

/// A centre tap on phase B, a drop to `house`, and a lamp on one leg.
const SERVICE: &str = "
    source = { bus = 'grid', voltage = '12.47 kV' }
    codes.triplex = { r1 = '1 ohm/km', x1 = '0.1 ohm/km' }
    lines.drop = { from = 'pole', to = 'house', phases = '12', code = 'triplex', length = '30 m' }
    loads.lamp = { bus = 'pole', phases = '2', voltage = '120 V', power = '100 W' }
    [transformers.service]
    rating = '50 kVA'
    resistance = '1 %'
    reactance = '2 %'
    from = { bus = 'grid', phases = 'B', voltage = '7200 V' }
    to = { bus = 'pole', connection = 'centre-tapped', voltage = '120 V' }";

/// The service, with tables of places that are named for what they hold.
fn service(settings: &str) -> Result<Grid, Invalid> {
    let open = |path: &Path| {
        let text = match path.to_str().unwrap() {
            "a.toml" => SERVICE,
            "sound.csv" => "Home;Place;Power factor\r\ntown-1;HOUSE;0,8\r\ntown;house;\r\n",
            "bus.csv" => "home,place\ntown,house\ntown-1,horse",
            "twice.csv" => "home,place\ntown,house\ntown,pole",
            "stranger.csv" => "home,place\ntown,house\nauction,pole",
            _ => "home,place,power_factor\ntown,house\ntown-1,pole,95",
        };
        Ok(Source::new(path.to_str().unwrap(), text))
    };
    grid_of(open, settings)
}

#[test]
fn a_home_on_a_service_draws_across_both_legs_unless_it_names_one() {
    for (place, volts, lowest) in [("house", 240.0, "house.2"), ("house.1", 120.0, "house.1")] {
        let mut grid = service(&format!("homes.town = ['{place}']\npower_factor = 1")).unwrap();
        grid.solve(minute(0), |_| drawing(2e3)).unwrap();
        let drop = grid.feeder().branches().find(|branch| branch.name == "drop").unwrap();
        let watts = drop.amperes[0] * volts * grid.voltage(HostId(0));
        assert!((watts / 12e3 - 1.0).abs() < 1e-5, "{place}: {watts}");
        assert_eq!(grid.extremes().lowest_voltage.unwrap().place.to_string(), lowest);
    }
}

#[test]
fn a_table_gives_places_and_power_factors_and_cooling_may_have_its_own() {
    for (more, kvar) in [("", 0.75), ("hvac_power_factor = -0.8", 0.375 - 6.0 * 0.375)] {
        let mut grid = service(&format!("places = 'sound.csv'\npower_factor = 1\n{more}")).unwrap();
        grid.solve(minute(0), |_| drawing(1e3)).unwrap();
        let drawn = grid.feeder().source_power() - grid.feeder().losses();
        assert!((drawn.im / 1e3 - kvar).abs() < 1e-4, "{more}: {drawn}");
    }
}

#[test]
fn a_bad_row_of_places_is_refused_at_its_line() {
    for (file, problem) in [
        ("bus.csv", "unknown bus `horse`"),
        ("twice.csv", "has a place already"),
        ("stranger.csv", "neither a group nor a home"),
        ("factor.csv", "must be from -1 to 1"),
    ] {
        let error = service(&format!("places = '{file}'")).unwrap_err().in_file.unwrap();
        assert_eq!(error.place(), Some((file, 3)));
        assert!(error.message().contains(problem), "{error}");
    }
}

const SCRIPT: &str = "new circuit.c basekv=12.47 bus1=s
    new line.a s a length=1 units=km
    new line.b a b length=.5 units=km
    new loadshape.day interval=12 mult=[.5 2]
    new loadshape.year interval=4000 mult=[7 3] useactual=yes
    new load.one 1 a.2 7.2 10 1 daily=day
    new load.two 1 b.3.1 12.47 conn=delta yearly=year daily=day kw=20 pf=1
    new generator.g 1 b.1 7.2 4 1
    new fuse.f line.a ratedcurrent=2
    new capacitor.c a kvar=30 states=0
    new capcontrol.c capacitor=c type=time onsetting=8 offsetting=20
    setbusxy b 3 4";

fn scripted(settings: &str) -> Grid {
    grid_of(|_| Ok(Source::new("a.dss", SCRIPT)), &format!("file = 'a.dss'\n{settings}")).unwrap()
}

#[test]
fn loads_follow_their_shapes_or_a_series_and_generators_are_not_scaled() {
    // 21 July is nearest to the first point of the year's shape.
    for (settings, kw) in [
        ("", [20.0 + 7.0, 5.0 + 7.0]),
        ("shapes = 'daily'", [60.0, 15.0]),
        ("shapes = 'none'\nload_scale.daily.'00:00' = 2.0", [60.0; 2]),
        ("loads.ONE.power.daily = { '00:00' = '1 kW', '11:00' = '9 kW' }", [8.0, 16.0]),
    ] {
        let mut grid = scripted(&format!("homes.town = ['a']\n{settings}"));
        for (hour, kw) in [0, 12].into_iter().zip(kw) {
            grid.solve(minute(60 * hour), |_| drawing(0.0)).unwrap();
            assert!((grid.power.loads() / 1e3 - (kw - 4.0)).abs() < 1e-3, "{settings}: {hour} h");
        }
        assert_eq!(grid.totals(minute(720)).capacitor_steps, 1);
    }
}

#[test]
fn homes_replace_loads_in_proportion_and_on_their_phases() {
    let amperes = |grid: &Grid| grid.feeder().branches().next().unwrap().amperes;
    let mut plain = scripted("shapes = 'none'\nhomes.town = ['a']");
    plain.solve(minute(0), |_| drawing(0.0)).unwrap();
    for (share, watts) in [("true", 5e3), ("0.4", 2e3)] {
        let mut grid = scripted(&format!("shapes = 'none'\npower_factor = 1\npopulate = {share}"));
        grid.solve(minute(0), |_| drawing(watts)).unwrap();
        assert!(amperes(&grid).iter().zip(amperes(&plain)).all(|(a, b)| (a - b).abs() < 1e-4));
        assert!((0..6).all(|home| (grid.voltage(HostId(home)) - 1.0).abs() < 1e-3));
    }
}

#[test]
fn the_profile_is_that_of_the_lowest_voltage_and_a_fuse_warns() {
    let mut grid = scripted("homes.town = ['b.B']");
    for (count, watts) in (0..).zip([0.0, 1e5, 0.0]) {
        grid.solve(minute(count), |_| drawing(watts)).unwrap();
    }
    let lowest = grid.totals(minute(3)).extremes.lowest_voltage.unwrap();
    let by_voltage = grid.worst_profile().min_by(|a, b| a.0.node.pu.total_cmp(&b.0.node.pu));
    let (place, position) = by_voltage.unwrap();
    assert_eq!((place.node.pu, lowest.at), (lowest.value, minute(1)));
    assert_eq!((place.lines, place.distance, position), (2, Some(1500.0), Some([3.0, 4.0])));
    let warnings = Vec::from_iter(grid.warnings());
    assert!(warnings[0].starts_with("at 00:01:00 fuse `f` would blow"), "{warnings:?}");
    assert!(warnings[0].contains("in 1 of the solves"), "{warnings:?}");
}
