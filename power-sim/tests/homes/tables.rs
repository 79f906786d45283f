//! Homes listed in a table.

use gridwitness_sim_core::quantity::{Power, TemperatureDifference};

use super::*;

const STREET: &str = "name,setpoint (degC),base_load_kw,heating,ua (W/K),latent_load,min_cycle_time\n\
                      mill,24,1.5,heat_pump,300,false,5min\n\
                      barn,26,,,,,\n";

fn listing(table: &str) -> String {
    format!("[street]\nbase_load = '700 W'\ntable = {}\n", toml::Value::from(table))
}

fn outcome(tables: &str) -> Vec<(Temperature, f64)> {
    let mut run = Run::new(draw(tables).unwrap(), Steering(&[]));
    let homes = run.through(DAY);
    homes
        .hosts()
        .iter()
        .map(|home| (homes.air(home, at(DAY)), homes.energy(home, at(DAY))))
        .collect()
}

#[test]
fn each_row_is_a_home_and_an_empty_cell_is_left_to_the_group() {
    let (population, hosts) = load(&listing(STREET)).unwrap();
    assert_eq!((population.count(), hosts.find("barn")), (2, Some(HostId(1))));
    assert_eq!(hosts.select("street").unwrap().len(), 2);
    population.unread_columns().unwrap();
    let homes = draw(&listing(STREET)).unwrap();
    let traits = |home| (homes.base_setpoint(home, Mode::Cooling).0, homes.base_load(home));
    assert_eq!([HOME, HostId(1)].map(traits), [(24.0, Power(1500.0)), (26.0, Power(700.0))]);
}

#[test]
fn a_row_gives_the_home_that_the_same_keys_give() {
    let keys = "[street]\ncount = 1\nsetpoint = '24 degC'\nbase_load = '1.5 kW'\nheating = 'heat_pump'\n\
                ua = '300 W/K'\nlatent_load = false\nmin_cycle_time = '5min'";
    let unnamed = STREET.replace("name,", "").replace("mill,", "").replace("barn,", "");
    assert_eq!(outcome(&listing(&unnamed))[0], outcome(keys)[0]);
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    for resaved in [
        format!("\u{feff}Our street\r\n\r\n{}", STREET.replace('\n', ",,\r\n,,,\r\n")),
        STREET.replace(',', ";").replace('.', ","),
        format!("```csv\n{STREET}```\n"),
        STREET.replace(',', " \t").replace("false", "FALSE").replace("heat_pump", "Heat pump"),
        STREET.replace("base_load_kw", "\"Base Load [W]\"").replace("1.5", "1500"),
    ] {
        assert_eq!(outcome(&listing(&resaved)), outcome(&listing(STREET)), "{resaved}");
    }
}

#[test]
fn an_application_reads_its_own_columns_and_a_near_miss_is_refused() {
    let table = "range_high (degC),plan,flor_area (m2),notes\n2,flat,90,corner\n,,,vacant";
    let (population, _) = load(&listing(table)).unwrap();
    let range = |most| TemperatureDifference(0.0)..=TemperatureDifference(most);
    let read = population.column("street", "range_high", range(5.0));
    assert_eq!(read, Ok(Some(vec![Some(TemperatureDifference(2.0)), None])));
    assert_eq!(in_file(population.column("street", "range_high", range(1.0)).unwrap_err()).1, 2);
    assert_eq!(population.column("street", "range_low", range(5.0)), Ok(None));
    assert_eq!(population.choices("street", "plan", &[("flat", 7)]), Ok(Some(vec![Some(7), None])));
    assert_eq!(
        population.unread_columns().unwrap_err().remedy(),
        Some("did you mean `floor_area`?")
    );
}

#[test]
fn other_columns_are_passed_over_unless_they_seem_meant_for_a_key() {
    let unread = |heading: &str, cell: &str| {
        load(&listing(&format!("name,{heading}\nmill,{cell}"))).unwrap().0.unread_columns()
    };
    assert_eq!(unread("station,Remarks", "X1,new roof"), Ok(Vec::new()));
    assert!(unread("zip", "98901").unwrap()[0].contains("passed over `zip`"));
    for heading in ["area (m2)", "cooling setpoint", "set point", "total_floor_area"] {
        assert!(unread(heading, "24").is_err(), "{heading}");
    }
}

#[test]
fn faults_are_reported_at_their_row() {
    for (from, to, line, why) in [
        ("barn", "mill", 2, "also names another"),
        ("barn", "auction", 3, "also names another"),
        ("barn", "street", 3, "also names another"),
        ("barn", "town-1", 3, "also names another"),
        ("barn", "", 3, "has no name"),
        ("barn", "a/b", 3, "cannot be a home's name"),
        ("barn", "Total", 3, "a sum or a remark"),
        ("barn", "# from the survey", 3, "a sum or a remark"),
        (",26,", ",76,", 3, "out of range"),
        (",24,", ",18,", 2, "`heating_setpoint` of `mill`"),
        (" (degC)", "", 2, "has no unit"),
        ("heat_pump", "heatpump", 2, "did you mean `heat_pump`"),
        ("5min", "5", 2, "unit"),
        ("ua (W/K)", "Setpoint (degF)", 1, "two columns"),
    ] {
        let tables = listing(&STREET.replace(from, to)) + "[town]\ncount = 2";
        let (text, found) = in_file(draw(&tables).unwrap_err());
        assert!(text.contains(why) && found == line, "line {found}: {text}");
    }
    assert_eq!(draw(&(listing(STREET) + "count = 3")).unwrap_err().key, ["street", "count"]);
}
