//! What becomes of the result that a folder holds already.

use serde_json::Value;

use crate::{Desk, SMALL, assert_has};

const PRICED: &str = "[market]\nwholesale_price.file = 'p.csv'\n";

/// Runs `line`, and gives the folder to which it says that it moved the earlier result.
#[track_caller]
fn moved_by(desk: &Desk, status: i32, line: &str) -> Option<String> {
    let printed = desk.json(status, line);
    Some(printed.get("earlier_result")?.as_str()?.replace('\\', "/"))
}

#[test]
fn a_default_folder_loses_no_result_and_a_rerun_adds_none() {
    for (command, folder) in [
        ("run", "results/day"),
        ("compare --set-b nudge=1K --seeds 3", "results/day-compare"),
        ("sweep --seeds 2", "results/day-sweep"),
    ] {
        let desk = Desk::empty();
        let prices = |price| desk.write("p.csv", format!("time_s,price\n0,{price}\n3600,0.1\n"));
        let mut count = 0;
        let mut is_moved = |arguments: &str| {
            let (line, before) = (format!("{command} {arguments}"), desk.files(folder));
            count += 1;
            let aside = format!("{folder}/earlier-{count}");
            assert_eq!(moved_by(&desk, 0, &line), Some(aside.clone()), "{line}");
            assert_eq!(desk.files(&aside), before, "{line}");
            assert_eq!(moved_by(&desk, 0, &line), None, "{line}");
            desk.expect(0, &format!("report {aside}"));
        };
        prices(0.1);
        desk.write("day.toml", [SMALL, PRICED].concat());
        desk.write("other/day.toml", SMALL);
        assert_eq!(moved_by(&desk, 0, &format!("{command} day.toml")), None);

        prices(0.3);
        is_moved("day.toml");
        desk.write("day.toml", [SMALL, PRICED].concat().replace("= 3", "= 4"));
        is_moved("day.toml");
        is_moved("day.toml --seed 7");
        is_moved("day.toml --seed 7 --set duration=30min");
        is_moved("other/day.toml");
        is_moved("other/day.toml --no-verify");
    }
}

#[test]
fn the_text_says_where_and_another_spelling_is_a_rerun() {
    let desk = Desk::new();
    desk.expect(0, "run small.toml");
    desk.write("results/small/notes.txt", "mine");
    desk.write("small.toml", format!("# A comment.\n{SMALL}"));
    assert_eq!(moved_by(&desk, 0, "run ./small.toml --seed 1 --threads 1"), None);
    let printed = desk.expect(0, "run small.toml --seed 2").stdout.replace('\\', "/");
    assert_has(&printed, &["earlier  results/small/earlier-1"]);
    assert!(!desk.read("results/small/summary.json").contains("earlier"));
    assert_eq!(desk.read("results/small/notes.txt"), "mine");
}

#[test]
fn an_edited_file_goes_aside_with_its_result() {
    let desk = Desk::new();
    for name in ["load.csv", "report.html"] {
        desk.expect(0, "run small.toml");
        desk.write(&format!("results/small/{name}"), "mine");
        let aside = moved_by(&desk, 0, "run small.toml").unwrap();
        assert_eq!(desk.read(&format!("{aside}/{name}")), "mine");
    }
}

#[test]
fn the_tests_of_a_model_are_moved_aside_too() {
    let (desk, line) = (Desk::empty(), "model tests market-protocol");
    desk.expect(0, line);
    let before = desk.files("results/market-protocol-tests");
    assert_eq!(moved_by(&desk, 0, line), None);
    let aside = moved_by(&desk, 0, &format!("{line} --set seed=2")).unwrap();
    assert_eq!(desk.files(&aside), before);
}

#[test]
fn a_sweep_that_was_moved_aside_unfinished_resumes_there() {
    let (desk, line) = (Desk::new(), "sweep small.toml --seeds 4");
    desk.expect(0, &format!("{line} --shard 1/2"));
    let printed = desk.expect(0, "sweep small.toml --fresh");
    assert_has(&printed.stderr, &["has been moved to", "earlier-1"]);
    assert_eq!(desk.json(0, &format!("{line} --out results/small-sweep/earlier-1"))["ran"], 2);

    assert_eq!(moved_by(&desk, 0, "sweep small.toml --fresh"), None);
    std::fs::remove_dir_all(desk.path("results/small-sweep/journal")).unwrap();
    let aside = moved_by(&desk, 0, line).unwrap();
    assert_eq!(desk.rows(&format!("{aside}/sweep.csv")).len(), 1);
}

#[test]
fn no_hunt_deletes_a_reproducer_or_leads_it_to_another_s_table() {
    for (option, out) in [("", "results/day-hunt"), ("--out found", "found")] {
        let (desk, line) = (Desk::empty(), format!("hunt day.toml --runs 2 {option}"));
        let homes =
            |faulty| desk.write("homes.csv", format!("name,on_timeout\nmill,wait\n{faulty}"));
        desk.write("day.toml", "duration = '20min'\n[homes.street]\ntable = 'homes.csv'\n");
        homes("inn,rebid\n");
        desk.expect(1, &line);
        let before = desk.tree(out);
        assert_eq!(moved_by(&desk, 1, &line), None);
        assert_eq!(desk.tree(out), before);

        homes("forge,rebid\n");
        let first = moved_by(&desk, 1, &line).unwrap();
        homes("");
        let second = moved_by(&desk, 0, &line).unwrap();
        assert_eq!(moved_by(&desk, 0, &line), None);
        assert!(!desk.tree(out).keys().any(|name| name.starts_with("finding")));

        for (aside, home) in [(first, "inn/0"), (second, "forge/0")] {
            let json = |name| -> Value {
                serde_json::from_str(&desk.read(&format!("{aside}/{name}"))).unwrap()
            };
            let (hunt, notes) = (json("hunt.json"), json("finding-1/run.json"));
            for scenario in [
                hunt["findings"][0]["scenario"].as_str().unwrap(),
                notes["command"].as_str().unwrap().trim_start_matches("gridwitness run "),
                &format!("{aside}/finding-1/scenario.toml"),
            ] {
                let run = desk.json(1, &format!("run {scenario} --out again"));
                assert_eq!(run["checks"][0]["violations"][0]["first"]["instance"], home);
            }
            let page = desk.read(&format!("{aside}/finding-1/report.html"));
            desk.expect(0, &format!("report {aside}/finding-1"));
            assert_eq!(desk.read(&format!("{aside}/finding-1/report.html")), page);
        }
    }
}

#[test]
fn a_named_folder_s_hunt_is_replaced_if_no_reproducer_is_lost() {
    let (desk, line) = (Desk::new(), "hunt small.toml --out found --runs");
    let rebid = "--set controller.on_timeout=rebid";
    desk.expect(0, &format!("{line} 2"));
    assert_eq!(moved_by(&desk, 1, &format!("{line} 2 {rebid}")), None);
    assert_eq!(moved_by(&desk, 1, &format!("{line} 3 {rebid}")), None);
    for name in ["finding-1.toml", "finding-1/notes.txt"] {
        desk.write(&format!("found/{name}"), "mine");
        let aside = moved_by(&desk, 1, &format!("{line} 3 {rebid}")).unwrap();
        assert_eq!(desk.read(&format!("{aside}/{name}")), "mine");
    }
}
