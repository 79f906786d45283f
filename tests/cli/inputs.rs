//! A command that makes many runs reads each file once, and knows which files it has read.

use crate::{Desk, SMALL, assert_has};

const PRICES: &str = "time_s,price\n0,0.1\n86400,0.1\n";
const LINE: &str = "new line.l bus1=top bus2=end length=1 units=km\n";
const NODES: &str = "object node { name top; phases ABCN; bustype SWING; nominal_voltage 7200; }\n\
                     object node { name end; phases ABCN; nominal_voltage 7200; }\n\
                     object switch { phases ABCN; from top; to end; status CLOSED; }\n";

/// A desk whose `day.toml` has a feeder in two files. `grid.glm` is another.
fn with_feeders() -> Desk {
    let desk = Desk::empty();
    desk.write("day.toml", format!("{SMALL}[feeder]\nfile = 'grid.dss'\nhomes.street = ['end.A']"));
    desk.write("grid.dss", "new circuit.c basekv=12.47 bus1=top\nredirect Parts\\LINES\n");
    desk.write("parts/lines.dss", LINE);
    let optional = "#ifexist flag\n#define FLAG=1\n#endif\n";
    desk.write("grid.glm", format!("#include \"parts/nodes.glm\"\n{optional}"));
    desk.write("parts/nodes.glm", NODES);
    desk
}

#[test]
#[cfg(unix)]
fn a_pipe_is_enough_for_all_runs() {
    use std::io::Write;
    use std::process::Stdio;

    for (status, line) in [
        (0, "sweep small.toml --seeds 3"),
        (0, "compare small.toml small.toml --seeds 3"),
        (1, "hunt small.toml --runs 3 --set controller.on_timeout=rebid"),
        (0, "bench small.toml --repeats 2"),
        (0, "model tests market-protocol --run"),
    ] {
        let desk = Desk::new();
        let mut command = desk.command(line);
        command.args(["--set", "market.wholesale_price.file=/dev/stdin"]);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(PRICES.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(status), "{line}\n{stderr}");
    }
}

#[test]
fn resuming_notices_a_change_in_any_file_that_was_read() {
    let desk = with_feeders();
    // With the first period, no case gets as far as its feeder.
    let line = "sweep day.toml --vary market.period=0s,20min --vary feeder.file=grid.dss,grid.glm \
                --out out";
    assert_eq!(desk.json(3, line)["failed"], 2);
    for (file, was, becomes) in [
        ("parts/lines.dss", Some(LINE), LINE.replace("=1 ", "=2 ")),
        ("parts/nodes.glm", Some(NODES), NODES.replace("7200", "7300")),
        ("flag", None, String::new()),
    ] {
        desk.write(file, becomes);
        assert_has(&desk.expect(2, line).stderr, &["changed since"]);
        match was {
            Some(text) => desk.write(file, text),
            None => std::fs::remove_file(desk.path(file)).unwrap(),
        }
        assert_eq!(desk.json(3, line)["ran"], 0, "{file}");
    }
}

#[test]
fn saved_inputs_are_all_that_a_case_needs() {
    let (desk, elsewhere) = (with_feeders(), Desk::empty());
    let files = "'grid.dss', 'grid.glm', 'none.dss'";
    desk.write("all.toml", format!("scenario = 'day.toml'\n[vary]\nfeeder.file = [{files}]\n"));
    desk.expect(0, "sweep all.toml --list --save-inputs saved.json");
    elsewhere.write("saved.json", desk.read("saved.json"));
    elsewhere.write("none.dss", "a file that was not there");
    for (case, status) in [0, 0, 3].into_iter().enumerate() {
        let line = format!("sweep all.toml --case {case}");
        let row = elsewhere.json(status, &format!("{line} --inputs saved.json"));
        assert_eq!(row, desk.json(status, &line));
    }

    let refusal = desk.expect(2, "sweep all.toml --list --save-inputs day.toml").stderr;
    assert_has(&refusal, &["`day.toml` exists already"]);
    let refusal = desk.expect(2, "sweep all.toml --case 0 --inputs day.toml").stderr;
    assert_has(&refusal, &["cannot read `day.toml`", "line 1", "--save-inputs"]);
}
