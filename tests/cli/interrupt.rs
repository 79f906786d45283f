//! Ctrl-C and a full disk leave nothing that looks complete, and damage no earlier result.
#![cfg(unix)]

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use crate::{Desk, assert_has, wait_for};

const COMMANDS: [&str; 3] = [
    "run small.toml",
    "compare small.toml small.toml --seeds 3",
    "sweep small.toml --seeds 3 --fresh",
];

#[test]
fn ctrl_c() {
    for line in COMMANDS {
        let desk = Desk::new();
        desk.expect(0, &format!("{line} --out old"));
        let before = desk.files("old");
        for (out, left) in [("old", before), ("new", [].into())] {
            // Each command clears away what a killed one left, as soon as it has the folder.
            let litter = format!("{out}/.litter.gridwitness-partial");
            desk.write(&litter, "");
            let mut long = desk.command(&format!("{line} --set duration=3000d --out {out}"));
            let mut long = long.stdout(Stdio::null()).spawn().unwrap();
            let staged = desk.path(&format!("{out}/.load.csv.gridwitness-partial"));
            wait_for(&mut long, || {
                !desk.path(&litter).exists() && (staged.exists() || !line.starts_with("run"))
            });
            let interrupt = format!("kill -INT {}", long.id());
            assert!(Command::new("sh").args(["-c", &interrupt]).status().unwrap().success());
            assert_eq!(long.wait().unwrap().signal(), Some(2), "{line}");
            let mut files = desk.files(out);
            files.retain(|name, text| name != ".gridwitness" || !text.is_empty());
            assert_eq!(files, left, "{line}");
            desk.expect(0, &format!("{line} --out {out}"));
        }
    }
}

/// Runs `line` with room for `blocks` of 512 bytes in each file, and returns whether that was enough.
fn fits(desk: &Desk, line: &str, blocks: u32) -> bool {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("ulimit -f {blocks} && exec \"$@\""), "sh"]);
    command.arg(desk.command("").get_program()).args(line.split_whitespace());
    let output = command.current_dir(desk.path(".")).output().unwrap();
    if !output.status.success() {
        assert_eq!(output.status.code(), Some(3), "{line}");
        assert_has(&String::from_utf8_lossy(&output.stderr), &["cannot write `", "too large"]);
    }
    output.status.success()
}

#[test]
fn a_full_disk() {
    for line in COMMANDS {
        let desk = Desk::new();
        desk.expect(0, &format!("{line} --out old"));
        let before = desk.files("old");
        // The first file fails, then one in the middle, then only the largest.
        for blocks in [0, 2, 12] {
            assert!(!fits(&desk, &format!("{line} --seed 9 --out old"), blocks), "{line}");
            assert_eq!(desk.files("old"), before, "{line} in {blocks}");
        }
        assert!(!fits(&desk, &format!("{line} --out new"), 2));
        assert!(desk.files("new").is_empty(), "{line}");
        assert!(fits(&desk, &format!("{line} --out new"), 100_000));
        assert_eq!(desk.files("new"), before);
    }
}

#[test]
fn a_hunt_that_cannot_write_its_last_finding_leaves_the_earlier_hunt() {
    let desk = Desk::new();
    let line = "hunt small.toml --runs 8 --set controller.on_timeout=rebid";
    desk.expect(1, line);
    let (wider, out) = (format!("{line} --kinds delay,drop,duplicate"), "results/small-hunt");
    assert!(desk.json(1, &format!("{wider} --out wide"))["findings"][1].is_object());
    let before = desk.tree(out);
    assert!(!fits(&desk, &wider, 12));
    assert_eq!(desk.tree(out), before);

    desk.write(&format!("{out}/finding-2"), "mine");
    let before = desk.tree(out);
    assert_has(&desk.expect(2, &wider).stderr, &["finding-2` is in the way"]);
    assert_eq!(desk.tree(out), before);
}

#[test]
fn a_sweep_resumes_once_there_is_room() {
    let desk = Desk::new();
    let line = "sweep small.toml --seeds 8 --out out";
    assert!(!fits(&desk, line, 10));
    let kept = desk.read("out/journal/shard-1-of-1.jsonl").matches('\n').count();
    assert!((1..8).contains(&kept));
    assert_eq!(desk.json(0, line)["ran"], 8 - kept);
    assert_eq!(desk.rows("out/sweep.csv").len(), 8);
}
