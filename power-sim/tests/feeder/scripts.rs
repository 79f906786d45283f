//! Reading OpenDSS scripts.

use std::fs;
use std::path::Path;

use gridwitness_sim_core::{Diagnostic, Source};
use tempfile::TempDir;

use super::*;

const HEAD: &str = "new circuit.c basekv=12.47 bus1=s\nnew line.l bus1=s bus2=a length=2\n";
const LOAD: &str = "new load.x bus1=a.2 phases=1 kv=7.2 kw=500 pf=0.9\n";

/// Writes the files into a new folder, and reads the first.
fn read_files(files: &[(&str, &[u8])]) -> Result<Model, Diagnostic> {
    let folder = TempDir::new().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    Model::read(&folder.path().join(files[0].0), Source::read)
}

fn read(script: &str) -> Result<Model, Diagnostic> {
    read_files(&[("main.dss", script.as_bytes())])
}

#[track_caller]
fn assert_is_the_plain_feeder(model: Result<Model, Diagnostic>) {
    let [model, plain] = [model, read(&[HEAD, LOAD].concat())]
        .map(|model| solved(&model.unwrap_or_else(|error| panic!("{error}")), Control::Fixed));
    for (node, expected) in model.nodes().zip(plain.nodes()) {
        assert_near(node.voltage, expected.voltage, 1e-6);
    }
}

#[track_caller]
fn assert_refused(model: Result<Model, Diagnostic>, file: &str, line: usize, part: &str) {
    let error = model.and_then(|model| Feeder::prepare(&model)).expect_err(part);
    let is_there = error.place().is_some_and(|place| place.0.ends_with(file) && place.1 == line);
    assert!(is_there && error.message().contains(part), "wanted `{part}` on {line}:\n{error}");
}

/// `opendss/record.py` wrote the answers.
#[test]
fn small_circuits_get_the_voltages_that_opendss_gives() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/feeder/opendss");
    for name in
        "cables controls demand inverters lines loads mesh order services transformers".split(' ')
    {
        let script = folder.join(name).with_extension("dss");
        let model = Model::read(&script, Source::read).unwrap_or_else(|error| panic!("{error}"));
        let mut feeder = Feeder::prepare(&model).unwrap_or_else(|error| panic!("{error}"));
        feeder.solve(Control::Regulate).unwrap();
        let mut answers = csv::Reader::from_path(script.with_extension("csv")).unwrap();
        let rows: Vec<(String, u8, f64, f64)> = answers.deserialize().map(Result::unwrap).collect();
        assert_eq!(rows.len(), feeder.nodes().count(), "{name}");
        for (bus, number, re, im) in rows {
            let node = node(&feeder, &bus, number);
            let error = (node.voltage - Complex::new(re, im)).norm() / node.base;
            assert!(error < 1e-5, "{name}: {bus}.{number} is off by {error:.1e} pu");
        }
    }
}

#[test]
fn every_spelling_of_a_load_reads_the_same() {
    for load in [
        "NEW Object=LOAD.X Bus1 = A.2, Phases= 1\tKV =7.2 kW=5e2 PF=.9",
        "new load.x 1 a.2 7.2 500 0.9!no blank before the comment",
        "new load.x bus=a.2 ph=1 kv=\"7.2\" kw=(1000 2 /) pf={.81 sqrt} // kw=1",
        "new load.x bus1=a.2\n\n! between\n~phases=1\nmore kv=7.2\n  m kw=500\npf=.9",
        "/* new load.y\nkw=1 */\nnew load.x 1 a.2 7.2\nedit line.l\nload.x.kw=500 pf=.9",
        "new load.y 1 a.1 7.2 500 .9\nnew load.x like=y bus1=a.2\ndisable load.y",
        "new load.x 1 a.2 7.2 250 .9 daily=shape rneut=-1\nsolve mode=snap loadmult=2",
    ] {
        assert_is_the_plain_feeder(read(&[HEAD, load].concat()));
    }
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    let text = format!("\u{feff}{HEAD}! 20 °C\n{LOAD}");
    let utf16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_is_the_plain_feeder(read_files(&[("MAIN.DSS", &utf16)]));
    for end in ["\r\n", "\r", " \t\n\n"] {
        assert_is_the_plain_feeder(read(&(text.replace('\n', end) + "\u{1a}")));
    }
}

#[test]
fn files_are_found_as_on_windows() {
    assert_is_the_plain_feeder(read_files(&[
        ("run/go.dss", b"compile (..\\My Feeder\\MASTER.DSS)\nredirect loads"),
        ("my feeder/Master.dss", b"Redirect .\\Parts\\head.txt"),
        ("my feeder/parts/Head.TXT", HEAD.as_bytes()),
        ("my feeder/Loads.dss", LOAD.as_bytes()),
    ]));
}

#[test]
fn a_bad_redirect_is_refused_where_it_stands() {
    let looped = read_files(&[("a.dss", b"redirect sub/b.dss"), ("sub/b.dss", b"\nred ..\\A.dss")]);
    assert_refused(looped, "b.dss", 2, "already being read");
    assert_refused(read("\n\nredirect C:\\feeders\\gone.dss"), "main.dss", 3, "gone.dss");
    let inner = read_files(&[("a.dss", b"redirect b.dss"), ("b.dss", b"clear\nnew line.l")]);
    assert_refused(inner, "b.dss", 2, "before any circuit");
}

#[test]
fn reports_are_passed_over_with_one_notice() {
    let reports = "new monitor.m line.l\n~ mode=1\nnew energymeter.e line.l 1\nsolve\n\
                   show voltages (LN\nplot profile\nexport monitors m\nShow losses\n";
    let model = read(&[HEAD, LOAD, reports].concat()).unwrap();
    let notices = model.notices.iter().map(|notice| (notice.place().unwrap().1, notice.message()));
    let expected = "passed over `monitor`, `energymeter`, `show`, `plot`, `export`";
    assert_eq!(Vec::from_iter(notices), [(4, expected)]);
    assert_is_the_plain_feeder(Ok(model));
}

#[test]
fn with_controls_off_the_taps_stay_as_written() {
    let regulator = "new transformer.t buses=[a b]\nnew regcontrol.r transformer=t winding=2\n\
                     solve\ntransformer.t.taps=[1 1.05]\nset controlmode=OFF";
    let model = read(&[HEAD, regulator].concat()).unwrap();
    assert_near(node(&solved(&model, Control::Regulate), "b", 1).pu, 1.05, 1e-4);
    assert!(model.notices[0].message().contains("controls are off"));
}

#[test]
fn what_would_change_the_answer_is_refused_by_name_and_line() {
    for (line, part) in [
        ("new upfc.p bus1=a", "`upfc.p`"),
        ("new generator.g bus1=a model=3", "`model=3`"),
        ("new vsource.second bus1=a z2=[1 1]", "`z2=1 1`"),
        ("new capacitor.c bus1=a numsteps=2 kvar=[100 200]", "the same for each step"),
        ("new relay.r line.l type=distance", "`distance`"),
        ("new linecode.k basefreq=50", "60 Hz"),
        ("new linecode.k r1=1 cmatrix=[1|0 1|0 0 1]", "mixed with sequence values"),
        ("new load.y bus1=a model=8", "no `zipv`"),
        ("set mode=direct", "`mode=direct`"),
        ("set defaultbasefrequency=50", "60 Hz"),
        ("allocateloads", "`allocateloads`"),
        ("doscmd dir", "`doscmd`"),
    ] {
        assert_refused(read(&[HEAD, line].concat()), "main.dss", 3, part);
    }
}

#[test]
fn slips_are_refused_by_line() {
    for (line, part) in [
        ("nwe load.y", "unknown command"),
        ("new", "names nothing"),
        ("new line.L a b", "defined twice"),
        ("new load.y bus1=a kww=1", "`kww`"),
        ("new load.y bus1=a kv=4,16", "comma"),
        ("new load.y bus1=a kw=10kW", "not a number"),
        ("new load.y bus1=a kw=nan", "not a number"),
        ("new load.y bus1=a kw=(1 0 /)", "finite"),
        ("new load.y bus1=a kw=(1 +)", "finite"),
        ("new load.y bus1=a kw=", "no value"),
        ("new load.y bus1=a pf=90", "power factor"),
        ("new load.y bus1=a.b", "not a bus"),
        ("new load.y kw=1", "lacks a bus"),
        ("new load.y bus1=far", "island"),
        ("batchedit load.( kw=1", "pattern"),
        ("new line.k a b wires=[w]", "before any `spacing`"),
        ("new line.k a b linecode=none", "no linecode `none`"),
        ("new line.k a b phases=1000000", "range"),
        ("new line.k a b rmatrix=[1 | 2 3]", "3 phases"),
        ("new line.k a b rmatrix=[1 | 2 3", "not closed"),
        ("new line.k a b units=yards", "unit of length"),
        ("load.none.kw=1", "no load `none`"),
        ("/* new load.y", "never ends"),
    ] {
        assert_refused(read(&[HEAD, line].concat()), "main.dss", 3, part);
    }
    assert!(read("! nothing\n").unwrap_err().message().contains("no circuit"));
}

#[test]
fn a_script_cut_off_anywhere_never_panics() {
    let scripts = [
        include_str!("opendss/transformers.dss"),
        include_str!("opendss/mesh.dss"),
        include_str!("opendss/cables.dss"),
        include_str!("opendss/controls.dss"),
    ];
    for start in scripts.iter().flat_map(|script| (0..script.len()).map(|end| &script[..end])) {
        if let Ok(mut feeder) = read(start).and_then(|model| Feeder::prepare(&model)) {
            _ = feeder.solve(Control::Regulate);
        }
    }
}

#[test]
fn protection_says_when_it_would_act() {
    // The load draws 79 A.
    for (device, quiet, acting, outcome) in [
        ("fuse.f line.l ratedcurrent", 41, 38, "fuse `f` would blow: it sees 79 A, past 76 A"),
        ("recloser.r line.l phasetrip", 82, 76, "recloser `r` would trip"),
        ("relay.r line.l groundcurve=definite groundtrip", 82, 76, "relay `r` would trip"),
        ("relay.r line.l type=voltage undervoltcurve=uv1547 kvbase", 13, 14, "past 7275 V"),
    ] {
        let trips = |setting| {
            let script = format!("{HEAD}new load.x 1 a.2 7.2 510 .9\nnew {device}={setting}");
            let feeder = solved(&read(&script).unwrap(), Control::Regulate);
            Vec::from_iter(feeder.trips().map(|trip| feeder.explain_trip(trip).to_string()))
        };
        assert!(trips(quiet).is_empty(), "{device}");
        assert!(trips(acting)[0].contains(outcome), "{:?}", trips(acting));
    }
}

#[test]
fn a_reset_puts_devices_back_into_their_normal_state() {
    for (lines, is_closed) in [
        ("new fuse.f line.k ratedcurrent=900\nopen line.k", false),
        ("new fuse.f line.k ratedcurrent=900\nopen line.k\nsolve mode=snap", true),
        ("new fuse.f line.k ratedcurrent=900 state=[open open open]\nreset", false),
        ("new recloser.r line.k phasetrip=900\nopen line.k\nreset monitors", false),
        ("new recloser.r line.k phasetrip=900\nopen line.k\nreset controls", true),
        ("new relay.r line.k normal=open\nset mode=snap", false),
        ("new swtcontrol.s line.k normal=closed action=open\nsolve\nreset", true),
    ] {
        let script = format!("{HEAD}new line.k a b switch=y\nnew load.y bus1=b\n{lines}");
        let feeder = solved(&read(&script).unwrap(), Control::Fixed);
        assert_eq!(feeder.nodes().any(|node| node.bus == "b"), is_closed, "{lines}");
    }
}

#[test]
fn the_hour_that_is_set_switches_a_capacitor() {
    let bank = "new capacitor.c a states=0\nnew capcontrol.c capacitor=c type=time on=8 off=20";
    for (line, steps_on) in
        [("", 0), ("set hour=12", 1), ("set time=(7, 3600)", 1), ("set hour=12 mode=snap", 0)]
    {
        let feeder = solved(&read(&format!("{HEAD}{bank}\n{line}")).unwrap(), Control::Regulate);
        assert_eq!(feeder.capacitors().next().unwrap().steps_on, steps_on, "{line}");
    }
}

#[test]
fn what_opendss_misreads_is_refused_and_unused_data_is_not() {
    for (lines, part) in [
        ("new xfmrcode.x kvas=[9 9]\nnew transformer.t xfmrcode=x buses=[a b]", "no reactance"),
        ("\nnew reactor.x bus1=a conn=delta z1=[100 300]", "no usable impedance"),
        ("\nnew generator.g 1 a.1.2 conn=delta model=2", "only a third"),
        ("\nnew capacitor.c a numsteps=3 states=[0 0 1]", "in order"),
        ("batchedit line..* length=3\n~ r1=1", "no element"),
    ] {
        assert_refused(read(&[HEAD, lines].concat()), "main.dss", 4, part);
    }
    let unused =
        "new loadshape.s mult=[1] action=normalise pbase=''\nnew tcc_curve.t c_array=(file=x)";
    assert_is_the_plain_feeder(read(&[HEAD, LOAD, unused].concat()));
}

#[test]
fn what_is_behind_an_open_switch_is_left_out_with_a_notice() {
    for opening in ["open line.k", "disable line.k", "new swtcontrol.s line.k state=open"] {
        let script = format!("{HEAD}{LOAD}new line.k a b switch=y\nnew load.y bus1=b\n{opening}");
        let feeder = solved(&read(&script).unwrap(), Control::Fixed);
        assert!(feeder.nodes().all(|node| node.bus != "b"));
        assert!(feeder.notices()[0].message().contains("`y` has no power"), "{opening}");
        assert_near(consumed(&feeder).re, 500.0, 1e-3);
    }
}

#[test]
fn a_line_with_more_phases_than_nodes_is_told_where_they_come_from() {
    let script = "new linecode.c nphases=3\nnew line.m phases=1 bus1=a.2 bus2=b.2 linecode=c";
    let problem = "has 3 phases from its line code, but names only 1 of `a`";
    assert_refused(read(&[HEAD, script].concat()), "main.dss", 4, problem);
}

#[test]
fn a_load_that_is_rated_far_from_its_voltage_gets_a_notice() {
    let prepared = |loads: &str| Feeder::prepare(&read(&[HEAD, LOAD, loads].concat()).unwrap());
    let sound = "new load.y bus1=a.1.2 phases=1 conn=delta kv=12.47\nnew load.z bus1=a kv=13.2";
    assert!(prepared(sound).unwrap().notices().is_empty());
    let slips = "new load.y bus1=a.1 phases=1 kv=12.47\nnew load.z bus1=a kv=0.48";
    let feeder = prepared(slips).unwrap();
    let [notice] = feeder.notices() else { panic!("{:?}", feeder.notices()) };
    assert_eq!(notice.place().unwrap().1, 4);
    let message = notice.message();
    assert!(
        message.contains("12470 V but gets 7200 V") && message.ends_with("1 more"),
        "{message}"
    );
}

const SOLAR: &str = "new pvsystem.p bus1=a kva=100 pmpp=100\n\
                     new xycurve.c npts=2 points=[0.9 1 1.1 0]\n";

#[test]
fn a_control_governs_the_inverters_that_stand_before_it() {
    let control = "new invcontrol.i mode=voltwatt voltwatt_curve=c\n";
    let later = "new pvsystem.q like=p bus1=a\n";
    let kw = |parts: &[&str]| {
        let feeder = solved(&read(&parts.concat()).unwrap(), Control::Fixed);
        Vec::from_iter(feeder.resources().map(|it| (it.power.re / 1e3).round()))
    };
    assert_eq!(kw(&[HEAD, SOLAR, control, later]), [50.0, 100.0]);
    assert_eq!(kw(&[HEAD, SOLAR, later, control]), [50.0, 50.0]);
    assert_eq!(kw(&[HEAD, SOLAR, control, "set controlmode=off"]), [100.0]);
}

#[test]
fn an_open_line_stops_a_script_s_inverters_and_blows_no_fuse() {
    let more = "new invcontrol.i mode=voltvar vvc_curve1=c refreactivepower=varmax\n\
                new relay.r monitoredobj=line.l monitoredterm=2 type=voltage undervoltcurve=uv1547 kvbase=7.2\n\
                new capacitor.k bus1=a states=[0]\nnew line.m bus1=a bus2=b\n\
                new capcontrol.k capacitor=k element=line.m type=voltage onsetting=100 offsetting=130";
    let mut feeder = solved(&read(&[HEAD, LOAD, SOLAR, more].concat()).unwrap(), Control::Regulate);
    let power = |feeder: &Feeder| feeder.resources().next().unwrap().power;
    let before = power(&feeder);
    for (is_open, expected) in [(true, Complex::ZERO), (false, before)] {
        feeder.set_open(feeder.find_branch("l").unwrap(), is_open);
        feeder.solve(Control::Regulate).unwrap();
        assert_near(power(&feeder), expected, 0.01);
        assert_eq!(feeder.trips().count(), 0);
        assert!(feeder.capacitors().all(|bank| bank.steps_on == 0));
    }
}

#[test]
fn what_is_not_modelled_of_an_inverter_is_refused_at_its_line() {
    let volt_var = "new invcontrol.i mode=voltvar vvc_curve1=c";
    for (last, part) in [
        ("pvsystem.p.limitcurrent=yes", "`limitcurrent=yes`"),
        ("pvsystem.p.model=3", "`model=3`"),
        ("pvsystem.p.controlmode=gfm", "`controlmode=gfm`"),
        ("pvsystem.p.effcurve=d", "no xycurve `d`"),
        ("new pvsystem.q bus1=nowhere", "island"),
        ("new pvsystem.q bus1=a irradiance=0.1 %cutin=5", "start and stop"),
        ("new pvsystem.q bus1=a pf=0.8 kvarmaxabs=10", "two limits"),
        ("new storage.s bus1=a dispmode=price", "`dispmode=price`"),
        ("new storage.s bus1=a %cutin=10", "`%cutin=10`"),
        ("new invcontrol.i mode=wattpf", "`mode=wattpf`"),
        ("new invcontrol.i combimode=vv_drc", "`combimode=vv_drc`"),
        ("new invcontrol.i voltage_curvex_ref=avg", "`voltage_curvex_ref=avg`"),
        ("new invcontrol.i mode=voltvar", "no `vvc_curve1`"),
        ("new invcontrol.i vvc_curve1=c", "either a `mode`"),
        ("new invcontrol.i mode=voltwatt\npvsystem.p.kvar=9 pfpriority=y", "both `kvar`"),
        ("new invcontrol.i derlist=[line.l]", "not an inverter"),
        (&format!("{volt_var} monbus=[a.1]"), "lacks a `monbusesvbase`"),
        (&format!("{volt_var}\nsolve\nset controlmode=off"), "turned off after"),
        ("new xycurve.d npts=2 xarray=[1 1] yarray=[1 1]\npvsystem.p.effcurve=d", "not rise"),
        ("new xycurve.d npts=3 xarray=[0 1] yarray=[1 1]\npvsystem.p.effcurve=d", "lacks points"),
    ] {
        assert_refused(read(&[HEAD, SOLAR, last].concat()), "main.dss", 5, part);
    }
    let twice = format!("{volt_var}\nnew invcontrol.j mode=voltwatt voltwatt_curve=c");
    assert_refused(read(&[HEAD, SOLAR, &twice].concat()), "main.dss", 6, "as `i` does");
}

/// It moves its voltage over a hundred times as far as that moved it.
#[test]
fn a_curve_that_is_almost_a_step_still_settles() {
    let script = "new pvsystem.p bus1=a kva=5000 pmpp=1000\nvsource.source.pu=1.02\n\
                  new xycurve.c npts=4 xarray=[0 1.0199 1.0201 2] yarray=[1 1 -1 -1]\n\
                  new invcontrol.i mode=voltvar vvc_curve1=c refreactivepower=varmax";
    let feeder = solved(&read(&[HEAD, script].concat()).unwrap(), Control::Fixed);
    let output = feeder.resources().next().unwrap();
    assert_near(output.power.im / 5e6, (1.02 - output.pu) / 1e-4, 1e-4);
}

#[test]
fn a_curve_that_is_a_step_has_no_solution() {
    let script = "new pvsystem.p bus1=a kva=5000 pmpp=1000\nvsource.source.pu=1.02\n\
                  new xycurve.c npts=4 xarray=[0 1.02 1.0200000000000003 2] yarray=[1 1 -1 -1]\n\
                  new invcontrol.i mode=voltvar vvc_curve1=c refreactivepower=varmax";
    let mut feeder = Feeder::prepare(&read(&[HEAD, script].concat()).unwrap()).unwrap();
    let error = feeder.solve(Control::Fixed).unwrap_err().to_string();
    assert!(error.starts_with("the inverters do not settle: one at bus `a`"), "{error}");
}
