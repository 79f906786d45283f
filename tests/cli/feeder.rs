//! `gridwitness feeder`

use super::{Desk, assert_has};

const FEEDER: &str = "\
new circuit.Street basekv=12.47 bus1=Sub
new transformer.t buses=[sub out] kvas=[5000 5000] xhl=0.1
new regcontrol.r transformer=t winding=2 vreg=124 band=2
new line.l bus1=out bus2=End length=5
new load.x bus1=end kw=900 pf=0.9
";

/// A desk with `street.dss`, which ends with the lines `more`.
fn desk(more: &str) -> Desk {
    let desk = Desk::empty();
    desk.write("street.dss", [FEEDER, more].concat());
    desk
}

#[test]
fn it_prints_voltages_taps_losses_and_source_power() {
    let printed = desk("show voltages").expect(0, "feeder street.dss");
    let parts = ["degrees", "End  C", "relay volts", "Street: 9 nodes", "source   90", "losses"];
    assert_has(&printed.stdout, &parts);
    assert_eq!(printed.stderr, "notice: street.dss:6: passed over `show`\n");
}

#[test]
fn its_json_balances() {
    let json = desk("plot").json(0, "feeder street.dss");
    let number = |value: &serde_json::Value| value.as_f64().unwrap();
    assert!((number(&json["source_kw"]) - number(&json["losses_kw"]) - 900.0).abs() < 0.01);
    let last = &json["voltages"][8];
    assert_eq!((last["bus"].as_str(), last["phase"].as_str()), (Some("end"), Some("C")));
    assert!((number(&last["base_v"]) - 12470.0 / 3f64.sqrt()).abs() < 1e-6);
    assert!((number(&last["angle_deg"]) - 120.0).abs() < 1.0);
    assert!((1.01..1.04).contains(&number(&last["v_pu"])));
    assert_eq!(json["regulators"][0]["in_band"], true);
    assert_eq!(json["notices"][0], "street.dss:6: passed over `plot`");
}

#[test]
fn taps_can_be_held() {
    let desk = desk("");
    assert_eq!(desk.json(0, "feeder street.dss --fixed-taps")["regulators"][0]["step"], 0);
    assert_has(&desk.expect(0, "feeder street.dss --fixed-taps").stdout, &["out of its band"]);
}

#[test]
fn it_reads_a_toml_feeder() {
    let desk = Desk::empty();
    desk.write("town.toml", include_str!("../../scenarios/small-town.feeder.toml"));
    assert!(desk.json(0, "feeder town.toml")["voltages"].as_array().unwrap().len() > 3);
}

#[test]
fn bad_feeders_are_bad_input_with_a_place() {
    for (line, part) in [
        ("new line.back bus1=end bus2=out", "loop"),
        ("new load.far bus1=nowhere", "island"),
        ("new pvsystem.roof bus1=end", "`pvsystem.roof`"),
    ] {
        let error = &desk(line).json(2, "feeder street.dss")["error"];
        assert_has(error["message"].as_str().unwrap(), &[part]);
        assert_eq!((error["file"].as_str(), error["line"].as_u64()), (Some("street.dss"), Some(6)));
    }
    assert_has(&Desk::empty().expect(2, "feeder gone.dss").stderr, &["gone.dss"]);
}

#[test]
fn no_convergence_is_a_failed_run_that_names_the_bus() {
    let desk = desk("load.x.kw=60000 vminpu=0 vmaxpu=5");
    assert_has(&desk.expect(3, "feeder street.dss").stderr, &["does not converge", "bus `End`"]);
}
