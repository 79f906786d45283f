//! A sweep loses and repeats nothing, however it is cut up.

use std::process::{Child, Stdio};

use crate::{Desk, SMALL, assert_has, wait_for};

const SWEEP: &str = "sweep small.toml --vary homes.street.count=1..3 --seeds 4";
const JOURNAL: &str = "out/journal/shard-1-of-1.jsonl";

fn start(desk: &Desk, line: &str) -> Child {
    desk.command(line).stdout(Stdio::null()).spawn().unwrap()
}

fn finished(desk: &Desk, journal: &str) -> usize {
    std::fs::read_to_string(desk.path(journal)).map_or(0, |text| text.matches('\n').count())
}

#[test]
fn killed_again_and_again_it_runs_each_case_once() {
    let desk = Desk::new();
    let sweep = "sweep small.toml --vary homes.street.count=1..3 --seeds 16 --threads 2";
    desk.expect(0, &format!("{sweep} --out whole"));
    let line = format!("{sweep} --out out");
    let mut kept = String::new();
    for more in [1, 2, 3] {
        let (target, mut child) = (finished(&desk, JOURNAL) + more, start(&desk, &line));
        wait_for(&mut child, || finished(&desk, JOURNAL) >= target);
        child.kill().unwrap();
        child.wait().unwrap();
        let journal = desk.read(JOURNAL);
        assert!(journal.starts_with(&kept));
        kept = journal[..=journal.rfind('\n').unwrap()].to_owned();
        assert!(finished(&desk, JOURNAL) == 48 || !desk.path("out/sweep.csv").exists());
    }
    let left = 48 - finished(&desk, JOURNAL);
    assert_eq!(desk.json(0, &line)["ran"], left);
    assert_eq!(finished(&desk, JOURNAL), 48);
    assert_eq!(desk.files("out"), desk.files("whole"));
}

#[test]
fn a_torn_or_garbled_line_costs_only_its_own_case() {
    let desk = Desk::new();
    let line = format!("{SWEEP} --out out");
    desk.expect(0, &line);
    let (files, journal) = (desk.files("out"), desk.read(JOURNAL));
    let garbled = "\0".repeat(50) + &journal[50..];
    for damaged in [&journal[..journal.len() - 1], &journal[..journal.len() - 300], &garbled] {
        desk.write(JOURNAL, damaged);
        assert_eq!(desk.json(0, &line)["ran"], 1);
        assert_eq!(
            (finished(&desk, JOURNAL), &desk.files("out")),
            (12 + (damaged == garbled) as usize, &files)
        );
    }
}

#[test]
fn only_the_same_sweep_is_resumed() {
    let desk = Desk::new();
    desk.write("small.toml", format!("{SMALL}[market]\nwholesale_price.file = \"p.csv\"\n"));
    desk.write("p.csv", "time_s,price\n0,0.1\n3600,0.1\n");
    let line = "sweep small.toml --out out --vary homes.street.count=1,2";
    desk.expect(0, line);
    let before = (desk.files("out"), desk.files("out/journal"));
    let refuses = |more: &str, says| {
        assert_has(&desk.expect(2, &format!("{line}{more}")).stderr, &[says, "--fresh"]);
        assert_eq!((desk.files("out"), desk.files("out/journal")), before);
    };
    refuses(",3", "different grid");
    refuses(" --seeds 2", "different seeds");
    refuses(" --no-verify", "--no-verify");
    refuses(" --set duration=30min", "changed since");

    // Neither a comment nor a move is a change.
    desk.write("moved/small.toml", desk.read("small.toml") + "# A note.\n");
    desk.write("moved/p.csv", desk.read("p.csv"));
    desk.write("p.csv", desk.read("p.csv").replace("0.1", "0.2"));
    refuses("", "changed since");
    assert_eq!(desk.json(0, &line.replace("small", "moved/small"))["ran"], 0);

    assert_eq!(desk.json(0, &format!("{line} --fresh"))["ran"], 2);
    desk.write("out/journal/shard-1-of-9.jsonl", &before.1["shard-1-of-1.jsonl"]);
    assert_has(&desk.expect(2, line).stderr, &["shard-1-of-9.jsonl", "different sweep"]);
}

#[test]
fn shards_share_a_folder_and_the_last_writes_the_table() {
    let desk = Desk::new();
    desk.expect(0, &format!("{SWEEP} --out whole"));
    let shards =
        [1, 2, 3].map(|index| start(&desk, &format!("{SWEEP} --out out --shard {index}/3")));
    shards.into_iter().for_each(|mut shard| assert!(shard.wait().unwrap().success()));
    assert_eq!(desk.files("out"), desk.files("whole"));
    for index in 1..=3 {
        assert_eq!(finished(&desk, &format!("out/journal/shard-{index}-of-3.jsonl")), 4);
    }

    // With no shared disk, journals are copied together. What is still missing is then run.
    assert_has(
        &desk.expect(0, &format!("{SWEEP} --out part --shard 1/3")).stdout,
        &["4 of 12", "not yet"],
    );
    assert!(desk.files("part").is_empty());
    desk.write("part/journal/shard-2-of-3.jsonl", desk.read("out/journal/shard-2-of-3.jsonl"));
    assert_eq!(desk.json(0, &format!("{SWEEP} --out part"))["ran"], 4);
    assert_eq!(desk.files("part"), desk.files("whole"));
}

#[test]
fn no_two_workers_take_the_same_cases() {
    let desk = Desk::new();
    let line = "sweep small.toml --set duration=3000d --seeds 4 --threads 1 --out out";
    let mut long = start(&desk, &format!("{line} --shard 1/2"));
    wait_for(&mut long, || desk.path("out/journal/shard-1-of-2.jsonl").exists());
    let others = ["--shard 1/2", "--shard 1/3", "", "--fresh"]
        .map(|more| desk.command(&format!("{line} {more}")).output());
    long.kill().unwrap();
    long.wait().unwrap();
    for other in others.map(Result::unwrap) {
        assert_eq!(other.status.code(), Some(2));
        assert_has(&String::from_utf8_lossy(&other.stderr), &["in use by shard 1/2"]);
    }
}

#[test]
fn a_line_that_is_garbled_but_still_json_is_not_believed() {
    let desk = Desk::new();
    let line = "sweep small.toml --seeds 3 --threads 1 --out out";
    desk.expect(0, line);
    let (files, journal) = (desk.files("out"), desk.read(JOURNAL));
    for (from, to, ran) in [
        ("\"case\":0", "\"case\":2", 1),
        ("\"case\":0", "\"case\":7", 1),
        ("\"homes\":3", "\"homes\":4", 1),
        ("\"sweep\":\"", "\"sweep\":\"0", 1),
        ("\n", "?", 1),
        ("\n", "\r\n", 0),
    ] {
        desk.write(JOURNAL, journal.replacen(from, to, 1));
        assert_eq!(desk.json(0, line)["ran"], ran, "{to}");
        assert_eq!(desk.files("out"), files);
    }
}
