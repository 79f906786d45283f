//! What `--out` promises.

use std::process::Stdio;

use crate::{Desk, SMALL, assert_has};

#[test]
fn a_rerun_replaces_its_own_files_and_no_others() {
    let desk = Desk::new();
    desk.write("out/notes.txt", "mine");
    desk.expect(0, "run small.toml --out out --set record.homes=true --set record.events=true");
    assert!(desk.path("out/homes.csv").exists());
    desk.expect(0, "run small.toml --out out --seed 2");
    desk.expect(0, "run small.toml --out fresh --seed 2");
    let mut files = desk.files("out");
    assert_eq!(files.remove("notes.txt").unwrap(), "mine");
    assert_eq!(files, desk.files("fresh"));
}

#[test]
fn a_users_file_is_never_overwritten() {
    for name in ["load.csv", "summary.json", "scenario.toml", ".gridwitness"] {
        let desk = Desk::new();
        desk.write(&format!("out/{name}"), "mine");
        assert_has(&desk.expect(2, "run small.toml --out out").stderr, &[name, "help: "]);
        assert_eq!(desk.files("out"), [(name.to_owned(), "mine".to_owned())].into());
    }
}

#[test]
fn a_result_that_was_edited_is_the_users() {
    let desk = Desk::new();
    desk.expect(0, "run small.toml --out out");
    desk.write("out/load.csv", desk.read("out/load.csv") + "my total\n");
    let before = desk.files("out");
    desk.expect(2, "run small.toml --out out --seed 2");
    assert_eq!(desk.files("out"), before);
}

#[test]
fn the_scenario_being_run_is_never_changed() {
    let desk = Desk::empty();
    desk.write("scenario.toml", SMALL);
    desk.expect(2, "run scenario.toml --out .");
    assert_eq!(desk.read("scenario.toml"), SMALL);

    desk.expect(0, "run scenario.toml --out out");
    let before = desk.files("out");
    desk.expect(2, "run out/scenario.toml --out out --seed 2");
    assert_eq!(desk.files("out"), before);
    desk.expect(0, "run out/scenario.toml --out out");
    // Only the two that quote the command differ, and their hashes.
    let changed = desk.files("out").into_iter().filter(|(name, text)| before[name] != *text);
    assert_eq!(
        Vec::from_iter(changed.map(|(name, _)| name)),
        [".gridwitness", "report.html", "run.json"]
    );
}

#[test]
fn a_result_never_gets_the_page_of_another() {
    let desk = Desk::new();
    desk.expect(0, "run small.toml --out a");
    desk.expect(0, "run small.toml --out b --seed 2");
    assert_has(&desk.expect(2, "report a --out b").stderr, &["holds another result"]);
    desk.expect(0, "report a --out ./a");
}

#[test]
fn a_file_is_no_folder() {
    let desk = Desk::new();
    desk.expect(2, "run small.toml --out small.toml");
    desk.expect(2, "run small.toml --out small.toml/below");
    assert_eq!(desk.read("small.toml"), SMALL);
}

#[test]
fn a_running_or_killed_run_does_not_damage_the_earlier_result() {
    let desk = Desk::new();
    desk.expect(0, "run small.toml --out out");
    let before = desk.files("out");

    let mut long = desk.command("run scale --set duration=300d --out out");
    let mut long = long.stdout(Stdio::null()).spawn().unwrap();
    while !desk.path("out/.load.csv.gridwitness-partial").exists() {
        assert!(long.try_wait().unwrap().is_none(), "the long run ended early");
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    let second = desk.command("run small.toml --out out").output();
    long.kill().unwrap();
    long.wait().unwrap();
    let second = second.unwrap();
    assert_eq!(second.status.code(), Some(2));
    assert_has(&String::from_utf8_lossy(&second.stderr), &["in use by another run"]);

    let mut left = desk.files("out");
    left.retain(|name, _| !name.ends_with("partial"));
    assert_eq!(left, before);
    desk.expect(0, "run small.toml --out out");
    assert_eq!(desk.files("out"), before);
}

#[test]
fn one_kind_of_result_never_replaces_another() {
    let desk = Desk::new();
    let lines = [
        ("run", "run small.toml"),
        ("comparison", "compare small.toml small.toml --seeds 3"),
        ("sweep", "sweep small.toml --seeds 2"),
        ("hunt", "hunt small.toml --runs 2"),
    ];
    for (kind, line) in lines {
        desk.expect(0, &format!("{line} --out {kind}"));
        let before = desk.files(kind);
        for (_, other) in lines.iter().filter(|(other, _)| *other != kind) {
            let refusal = desk.expect(2, &format!("{other} --out {kind}")).stderr;
            assert_has(&refusal, &[&format!("holds the results of a {kind}")]);
        }
        assert_eq!(desk.files(kind), before);
        assert_eq!(desk.path(kind).join("journal").exists(), kind == "sweep");
    }
    desk.expect(0, "sweep small.toml --seeds 2 --shard 1/2 --out half");
    desk.expect(2, "run small.toml --out half");

    std::fs::remove_file(desk.path("hunt/hunt.json")).unwrap();
    desk.expect(0, "run small.toml --out hunt");
}
