//! The commands that the README and the tutorial show, with the output that they quote.

use crate::Desk;

/// Saves each fenced block that names a file, and runs each `console` block.
fn follow(page: &str) {
    let desk = Desk::empty();
    let mut commands = 0;
    for block in page.split("```").skip(1).step_by(2) {
        let (info, text) = block.split_once('\n').unwrap();
        if let Some((_language, file)) = info.split_once(' ') {
            desk.write(file, text);
        } else if info == "console" {
            let shown = format!("\n{text}");
            commands += shown.split("\n$ ").skip(1).filter(|shown| run(&desk, shown)).count();
        }
    }
    assert!(commands > 0, "the page shows no command");
}

/// Runs a command and compares the lines after it, unless it is one of cargo's own.
fn run(desk: &Desk, shown: &str) -> bool {
    let mut lines = shown.lines();
    let line = lines.next().unwrap();
    let (command, remark) = line.split_once(" # ").unwrap_or((line, ""));
    let ours = ["gridwitness ", "cargo run --release -- "];
    let Some(arguments) = ours.iter().find_map(|program| command.strip_prefix(program)) else {
        assert!(command.starts_with("cargo "), "nothing runs `{command}`");
        return false;
    };
    let status = remark.strip_prefix("exit ").map_or(0, |status| status.parse().unwrap());
    let stdout = desk.expect(status, arguments).stdout;
    let mut printed = stdout.lines();
    for quoted in lines {
        assert!(printed.any(|line| line == quoted), "{command}\nno `{quoted}` in:\n{stdout}");
    }
    true
}

#[test]
fn the_readme_s_commands_do_what_it_says() {
    follow(include_str!("../../README.md"));
}

#[test]
fn the_tutorial_s_commands_do_what_it_says() {
    follow(include_str!("../../docs/tutorial.md"));
}
