//! `report.html`, as text. What a browser makes of it is tested in `tests/browser`.

use std::fmt::Write;

use serde_json::Value;

use crate::{Desk, SMALL, assert_has};

const LOST: &str = "[faults.lost]\nkind = \"drop\"\nmessage = \"BidRsp\"\nuntil = \"5min\"\n";

/// The page of a violated run of `SMALL` with `more`.
fn violated(desk: &Desk, more: &str) -> String {
    desk.write("faulty.toml", format!("{SMALL}{more}"));
    desk.expect(1, "run faulty.toml --out out");
    desk.read("out/report.html")
}

#[test]
fn the_page_depends_on_neither_threads_nor_folder_nor_who_writes_it() {
    let desk = Desk::new();
    let page = violated(&desk, LOST);
    desk.expect(1, "run faulty.toml --out other --threads 1");
    let before = desk.files("other");
    assert_eq!(before["report.html"], page);

    std::fs::remove_file(desk.path("other/report.html")).unwrap();
    assert_eq!(desk.json(0, "report other")["report"], "other/report.html");
    assert_eq!(desk.read("other/report.html"), page);
    assert!(desk.files("other").keys().eq(before.keys()));
    // Every file is still the program's own.
    desk.expect(0, "run small.toml --out other");

    desk.expect(0, "report out --out elsewhere");
    assert_eq!(desk.read("elsewhere/report.html"), page);
}

#[test]
fn a_users_page_is_never_overwritten() {
    let desk = Desk::new();
    desk.expect(0, "run small.toml --out out");
    desk.write("out/report.html", "mine");
    let before = desk.files("out");
    for line in ["report out", "run small.toml --out out"] {
        assert_has(&desk.expect(2, line).stderr, &["report.html", "in the way"]);
    }
    assert_eq!(desk.files("out"), before);
}

#[test]
fn a_damaged_result_is_refused_with_its_place() {
    let desk = Desk::new();
    assert_has(&desk.expect(2, "report nowhere").stderr, &["no result", "nowhere"]);
    assert!(!desk.path("nowhere").exists());
    desk.expect(0, "run small.toml --out out");
    for (file, from, to, place) in [
        ("load.csv", "\n600,", "\nsoon,", "load.csv:3"),
        ("load.csv", "\n600,", "\n600,1,", "load.csv:3"),
        ("clearings.csv", "price,", "cost,", "clearings.csv:1"),
        ("summary.json", "\"seed\": 1", "\"seed\": no", "summary.json:3"),
        ("scenario.toml", "\"1h\"", "\"long\"", "scenario.toml:3"),
    ] {
        let (file, good) = (format!("out/{file}"), desk.read(&format!("out/{file}")));
        desk.write(&file, good.replacen(from, to, 1));
        assert_has(&desk.expect(2, "report out").stderr, &[place, "help: "]);
        desk.write(&file, good);
    }
}

#[test]
fn a_table_that_is_cut_at_a_line_end_is_refused() {
    let desk = Desk::new();
    desk.expect(0, "run small.toml --out run");
    desk.expect(0, "sweep small.toml --seeds 2 --out sweep");
    for (folder, name) in [("run", "load.csv"), ("sweep", "sweep.csv")] {
        let (file, line) = (format!("{folder}/{name}"), format!("report {folder}"));
        let whole = desk.read(&file);
        desk.write(&file, String::from_iter(whole.split_inclusive('\n').take(2)));
        assert_has(&desk.expect(2, &line).stderr, &[name, "cut short"]);
        desk.write(&file, format!("\u{feff}{}", whole.replace('\n', "\r\n")));
        desk.expect(0, &line);
    }
    std::fs::remove_file(desk.path("run/bills.csv")).unwrap();
    desk.expect(0, "report run");
    std::fs::remove_file(desk.path("run/clearings.csv")).unwrap();
    assert_has(&desk.expect(2, "report run").stderr, &["clearings.csv", "removed"]);
}

#[test]
fn only_the_faults_of_that_home_message_and_time_are_blamed() {
    let page = violated(
        &Desk::new(),
        r#"[faults]
        lost = { kind = "drop", message = "BidRsp", homes = ["street-1"], until = "5min" }
        neighbour = { kind = "delay", by = "1s", homes = ["street-2"] }
        later = { kind = "delay", by = "1s", from = "30min" }
        slow = { kind = "delay", by = "2s", message = "Bid", homes = ["street"] }
        rare = { kind = "delay", by = "3s", message = "Bid", probability = 0.3, homes = ["street-0"] }"#,
    );
    let blamed = page.split("<dd class=\"touch\">").skip(1).map(|it| it.split('.').next().unwrap());
    assert_eq!(Vec::from_iter(blamed), ["<b>lost</b> hit BidRsp", "<b>slow</b> hit Bid"]);

    let page = violated(&Desk::new(), "[faults.cut]\nkind = \"outage\"\nlink = \"core\"\n");
    assert_has(&page, &["<b>cut</b> may have hit Bid."]);
    let page = violated(&Desk::new(), &LOST.replace("\"drop\"", "\"duplicate\"\nby = \"2s\""));
    assert_has(&page, &["<b>lost</b> may have hit BidRsp.", "arrived unexpectedly"]);
}

#[test]
fn the_diagram_is_drawn_as_it_was_when_the_run_began() {
    let desk = Desk::new();
    desk.write("mine.puml", include_str!("../../scenarios/market-bid.puml"));
    let page = violated(&desk, &format!("{LOST}[checks.round]\ndiagram = \"mine.puml\"\n"));
    assert_has(&page, &["opt turned on since the last round", "expected to arrive"]);
    std::fs::remove_file(desk.path("mine.puml")).unwrap();
    desk.expect(0, "report out");
    assert_eq!(desk.read("out/report.html"), page);
}

#[test]
#[cfg(unix)]
fn the_command_survives_a_shell_and_names_stay_text() {
    let desk = Desk::empty();
    desk.write("=1+1<b>'$x.toml", SMALL);
    let line = r#"run =1+1<b>'$x.toml --set homes."<script>".count=1 --seed 7"#;
    let digest = desk.json(0, &format!("{line} --out out"))["digest"].take();
    assert!(!desk.read("out/report.html").contains("<script"));

    let notes: Value = serde_json::from_str(&desk.read("out/run.json")).unwrap();
    let script = format!(
        "gridwitness() {{ \"$0\" \"$@\" --json; }}; {}",
        notes["command"].as_str().unwrap()
    );
    let mut shell = std::process::Command::new("sh");
    shell.current_dir(desk.path("")).args(["-c", &script, env!("CARGO_BIN_EXE_gridwitness")]);
    let again: Value = serde_json::from_slice(&shell.output().unwrap().stdout).unwrap();
    assert_eq!(again["digest"], digest);
}

/// The name and the text of each SVG file that `page` offers.
fn saved(page: &str) -> Vec<(&str, String)> {
    let links = page.split(" download=\"").skip(1).map(|link| {
        let (name, rest) = link.split_once("\" href=\"data:image/svg+xml,").unwrap();
        let mut parts = rest.split('"').next().unwrap().split('%');
        let mut bytes = parts.next().unwrap().as_bytes().to_vec();
        for part in parts {
            bytes.push(u8::from_str_radix(&part[..2], 16).unwrap());
            bytes.extend(part[2..].bytes());
        }
        (name, String::from_utf8(bytes).unwrap())
    });
    links.collect()
}

fn saved_as(page: &str, name: &str) -> String {
    saved(page).into_iter().find(|file| file.0 == name).expect(name).1
}

#[test]
fn every_plot_is_offered_as_a_file_that_stands_alone() {
    let page = violated(&Desk::new(), &LOST.replace("lost", "\"<a&\\u0001#%>\""));
    let figures = ["canvas", "sequence"].map(|it| page.matches(&format!("class=\"{it}\"")).count());
    assert_eq!(saved(&page).len(), figures[0] + figures[1]);
    assert_has(&saved_as(&page, "observed-1.svg"), &["<svg xmlns=", ">AuctionHouse<", "#d1242f"]);
    let svg = saved_as(&page, "temperature.svg");
    assert!(svg.starts_with("<svg xmlns=") && !svg.contains("class=") && !svg.contains("style"));
    let texts = [">Temperature<", ">°C<", ">outdoors<", ">00:30<", ">time, from 21 Jul 2026<"];
    assert_has(&svg, &texts);
    assert_has(&svg, &["fill='#fff'", ">violations<", ">fault &lt;a&amp;\u{fffd}#%&gt;<"]);
}

const PEAK: &str = "overloaded-substation --set start=2026-07-21T15:00:00 --set duration=1h \
                    --set faults.slow_replies.from=30min --set faults.slow_replies.until=1h";

#[test]
fn a_comparison_overlays_its_sides_with_the_fault_and_the_violations() {
    let desk = Desk::new();
    let found = desk.json(1, &format!("compare {PEAK} --seeds 3 --out out"));
    let svg = saved_as(&desk.read("out/report.html"), "substation-loading.svg");
    assert_has(&svg, &[">A: without faults<", ">B: with faults<"]);
    assert_has(&svg, &[">rating<", ">fault slow_replies<", ">violations<", ">15:30<"]);

    let metrics = found["metrics"].as_array().unwrap();
    let violated = &metrics.iter().find(|metric| metric["name"] == "violated").unwrap()["b"];
    let by_round = column(&desk, "out/series.csv", "violations");
    assert!((by_round[12..24].iter().sum::<f64>() - violated.as_f64().unwrap()).abs() < 1e-6);
    let [low, mean, high] = ["min_", "", "max_"]
        .map(|it| column(&desk, "out/series.csv", &format!("{it}substation_loading")));
    assert!((0..36).all(|row| low[row] < mean[row] && mean[row] < high[row]));
    desk.expect(1, &format!("run {PEAK} --out run"));
    let alone = column(&desk, "run/feeder.csv", "substation_loading");
    assert!((0..12).all(|row| alone[row] < high[12 + row] + 1e-6));
    // The mean of the seeds' peaks lies between the peak of their mean and the highest of all.
    let peak = metrics.iter().find(|it| it["name"] == "feeder.substation.peak_loading").unwrap();
    let [mean, high] = [mean, high].map(|it| it[12..24].iter().copied().fold(0.0, f64::max));
    assert!((mean - 1e-6..=high).contains(&peak["b"].as_f64().unwrap()), "{mean} {high} {peak}");
}

#[test]
fn a_round_s_worst_loading_counts_a_solve_that_still_holds() {
    let (desk, slow) = (Desk::new(), format!("{PEAK} --set feeder.interval=7min"));
    desk.expect(1, &format!("compare {slow} --seeds 3 --out out"));
    desk.expect(1, &format!("run {slow} --set record.interval=1min --out run"));
    let highest = column(&desk, "out/series.csv", "max_substation_loading");
    let minutes = column(&desk, "run/feeder.csv", "substation_loading");
    for (round, minutes) in minutes.chunks(5).enumerate() {
        assert!(minutes.iter().all(|it| *it < highest[12 + round] + 1e-6), "round {round}");
    }
}

#[test]
fn a_sweep_shows_the_feeder_and_joins_only_amounts() {
    let desk = Desk::new();
    for (out, axis, is_joined) in [
        ("names", "controller.on_timeout=wait,rebid", false),
        ("amounts", "faults.slow_replies.by=5s,45s", true),
    ] {
        desk.expect(1, &format!("sweep {PEAK} --vary {axis} --out {out}"));
        let page = desk.read(&format!("{out}/report.html"));
        assert_eq!(page.contains("<path class=\"blue line\""), is_joined);
        let key = axis.split('=').next().unwrap();
        let name = format!("overload-energy-by-{}.svg", key.replace(['.', '_'], "-"));
        assert_has(&saved_as(&page, &name), &[key, ">kWh<"]);
    }
}

fn column(desk: &Desk, file: &str, name: &str) -> Vec<f64> {
    let mut table = csv::Reader::from_path(desk.path(file)).unwrap();
    let at = table.headers().unwrap().iter().position(|heading| heading == name).unwrap();
    table.records().map(|row| row.unwrap()[at].parse().unwrap_or(0.0)).collect()
}

#[test]
fn the_series_agree_with_the_summary_and_with_each_home() {
    let desk = Desk::new();
    for transport in ["datagram", "reliable"] {
        let line = format!("run small.toml --out out --set network.transport={transport}");
        let summary = desk.json(0, &format!("{line} --set record.homes=true"));
        let [counts, means, longest] = ["count", "mean_s", "max_s"]
            .map(|what| column(&desk, "out/latency.csv", &format!("Bid_{what}")));
        let whole = &summary["network"]["latency"]["Bid"];
        assert_eq!(counts, [3.0; 12]);
        assert!(
            (means.iter().sum::<f64>() / 12.0 - whole["mean_s"].as_f64().unwrap()).abs() < 2e-9
        );
        assert_eq!(longest.iter().copied().fold(0.0, f64::max), whole["max_s"]);
        assert!(!longest.is_sorted(), "each row has its own longest");
    }
    let airs = column(&desk, "out/homes.csv", "air_degc");
    let [low, mean, high] = ["min", "mean", "max"]
        .map(|it| column(&desk, "out/load.csv", &format!("indoor_{it}_degc")));
    for (row, airs) in airs.chunks(3).enumerate() {
        assert_eq!(low[row], airs.iter().copied().fold(f64::MAX, f64::min));
        assert_eq!(high[row], airs.iter().copied().fold(f64::MIN, f64::max));
        assert!((mean[row] - airs.iter().sum::<f64>() / 3.0).abs() < 2e-6);
    }

    // A warm-up that ends between two rows loses nothing.
    desk.expect(0, "run small.toml --out out --set warmup=10min --set record.interval=30min");
    assert_eq!(column(&desk, "out/latency.csv", "Bid_count"), [18.0; 2]);
    desk.expect(0, "run small.toml --out out --set homes.street.count=100 --set duration=5min");
    assert_has(&desk.read("out/report.html"), &["a sample of 64 of the 100 homes"]);
}

#[test]
fn the_page_stays_small_and_needs_no_table_of_homes_or_violations() {
    let desk = Desk::new();
    violated(&desk, LOST);
    let mut load = desk.read("out/load.csv").lines().next().unwrap().to_owned();
    for row in 1..=50_000 {
        let (time, noise) = (row * 6300_u64, row * 7919 % 100);
        let total = if row == 31_337 { 9000 } else { noise };
        write!(load, "\n{time},{noise},1,{total},{noise},{noise},{noise},{noise},0,0,0,0").unwrap();
    }
    desk.write("out/load.csv", load);
    let faults = (0..2000).map(|at| {
        format!("[faults.f{at}]\nkind = \"drop\"\nfrom = \"{at}d\"\nuntil = \"{at}d 1h\"\n")
    });
    let scenario = desk.read("out/scenario.toml").replacen("\"1h\"", "\"3650d\"", 1);
    desk.write("out/scenario.toml", scenario + &faults.collect::<String>());
    let mut summary: Value = serde_json::from_str(&desk.read("out/summary.json")).unwrap();
    let mut kind = summary["checks"][0]["violations"][0].take();
    kind["component"] = "<".repeat(5000).into();
    summary["checks"][0]["violations"] = vec![kind; 500].into();
    desk.write("out/summary.json", summary.to_string());
    // Without the ledger, the files are taken as they are.
    for name in ["bills.csv", "violations.csv", ".gridwitness", "report.html"] {
        std::fs::remove_file(desk.path("out").join(name)).unwrap();
    }

    desk.expect(0, "report out");
    let page = desk.read("out/report.html");
    assert!(page.len() < 1_000_000, "{} bytes", page.len());
    // The axis of the load reaches up to its one peak.
    assert_has(&page, &["And 426 more", ">8,000<"]);
}
