//! The loader, with an application that has a setting of each kind.

use std::path::Path;

use gridwitness_sim_core::{Diagnostic, Duration, Invalid, Source};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CheckSetting, Scenario};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct Settings {
    homes: IndexMap<String, Home>,
    plan: Plan,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct Home {
    share: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct Plan {
    mode: Mode,
    notice: Duration,
    steps: Vec<Step>,
    bounds: [f64; 2],
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Mode {
    #[default]
    Shed,
    Shift,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Step {
    level: u8,
}

fn parse(text: &str, overrides: &[&str]) -> Result<Scenario<Settings>, Diagnostic> {
    let overrides: Vec<_> = overrides.iter().map(ToString::to_string).collect();
    Scenario::parse(Source::new("study/day.toml", text), "study", &overrides)
}

#[track_caller]
fn assert_says(error: &Diagnostic, place: (&str, usize), parts: &[&str]) {
    assert_eq!(error.place(), Some(place), "{error}");
    assert!(error.remedy().is_some(), "{error}");
    for part in parts {
        assert!(error.to_string().contains(part), "no `{part}` in:\n{error}");
    }
}

#[test]
fn both_readers_share_a_table() {
    let scenario = parse("[homes.a]\ncount = 7\nshare = 0.5", &[]).unwrap();
    assert_eq!(scenario.name(), "day");
    assert_eq!(scenario.common.homes["a"].count, Some(7));
    assert_eq!(scenario.application.homes["a"].share, 0.5);
}

#[test]
fn mistakes_in_a_file_are_explained_at_their_line() {
    for (text, line, parts) in [
        ("\nduraton = '1h'", 2, &["unknown key `duraton`", "did you mean `duration`?"][..]),
        ("[homes.a]\nshaer = 1", 2, &["`homes.a.shaer`", "did you mean `share`?"]),
        ("[plan]\nseed = 1", 2, &["`seed`", "before any [table]"]),
        ("[network]\nnotise = '1s'", 2, &["did you mean `plan.notice`?"]),
        ("[homes]\ncount = 3", 2, &["did you mean `homes.NAME.count`?"]),
        ("[plan]\nzzzz = 3", 2, &["choose from `mode`, `notice`"]),
        ("[plan]\nsteps = [\n{ levl = 1 }]", 3, &["`plan.steps.0.levl`", "`level`?"]),
        ("[plan]\nsteps = [\n{ level = 1 },\n{}]", 4, &["`plan.steps.1.level` is missing"]),
        ("[[plan.steps]]\nlevel = 300", 2, &["not 300", "from 0 to 255"]),
        ("[plan]\nmode = 'shfit'", 2, &["cannot be `shfit`", "did you mean `shift`?"]),
        ("[plan]\nmode = 2", 2, &["choose from `shed`, `shift`"]),
        ("[plan]\nnotice = 30", 2, &["has no unit", "\"30s\""]),
        ("[plan]\nbounds = [1]", 2, &["a list of 2, not a list of 1"]),
        ("[plan]\nbounds = [1, 2, 3]", 2, &["a list of 2, not 3"]),
        ("[plan]\nbounds = [1, nan]", 2, &["not a finite number"]),
        ("\n[[plan]]", 2, &["`plan` must be a table, not a list"]),
        ("seed = '4'", 1, &["a whole number, not the text \"4\"", "without quotes"]),
        ("seed = { a = 1 }", 1, &["a whole number, not a table"]),
        ("start = 2026-07-21T00:00:00Z", 1, &["standard time", "leave out the offset"]),
        ("start = '7/21/2026'", 1, &["is not a date", "2026-07-21"]),
        ("start = 14:00:00", 1, &["is not a date"]),
        ("[checks.round]\nwithin = 5", 2, &["`checks.round.within`", "has no unit"]),
        ("[checks]\nround = 'off'", 2, &["true, false or a table"]),
        ("\nduration = 24h", 2, &["not valid TOML", "quotes"]),
        ("seed\u{a0}= 1", 1, &["no-break"]),
        ("seed = 1\rduration = '1h'", 1, &["line endings"]),
        ("weather = 'a.epw'", 1, &["must be a table", "such as `file`"]),
        ("[checks.round]\nfile = 'a.puml'", 2, &["This table takes `diagram`"]),
        ("seed = 1\nseed = 2", 2, &["each table once"]),
        ("[weather]\nfile = \"C:\\Users\\a.epw\"", 2, &["forward slashes"]),
        ("[weather]\nfile = \"C:\\data\\a.epw\"", 2, &["forward slashes"]),
    ] {
        assert_says(&parse(text, &[]).unwrap_err(), ("study/day.toml", line), parts);
    }
}

#[test]
fn a_misspelt_group_adds_no_homes() {
    let file = "[homes.suburb]";
    for slip in ["homes.surburb.count=3", "homes.Suburb.count=3", "homes.farm.share=2"] {
        assert_says(&parse(file, &[slip]).unwrap_err(), ("--set", 1), &["no group", "`suburb`"]);
    }
    for meant in [
        &["homes.farm.share=2", "homes.farm.count=3"][..],
        &["homes.suburb2.count=3"],
        &["homes.suburbs={ count = 3 }"],
        &["homes.suburbs={}", "homes.suburbs.share=2"],
    ] {
        assert_eq!(parse(file, meant).unwrap().common.homes.len(), 2, "{meant:?}");
    }
    assert_eq!(parse("", &["homes.farm.share=2"]).unwrap().common.homes.len(), 1);
}

#[test]
fn set_takes_values_as_a_shell_leaves_them() {
    let file = "[plan]\nsteps = [{ level = 1 }]\n[homes.old]\n[homes.kept]";
    let overrides = [
        "duration=1h",
        "duration = 2h",
        "start=2026-01-02",
        "seed=18446744073709551615",
        "plan.mode=Shift",
        "plan.steps.0.level=9",
        "homes.old=false",
        "homes.l'été.count=1_000",
        "homes.\"a.b=c\"={ share = 2 }",
        "checks.round=false",
        "faults.f.homes=[kept-1, l'été]",
    ];
    let Scenario { common, application, .. } = parse(file, &overrides).unwrap();
    assert_eq!((common.duration, common.seed), (Duration::from_secs(7200), u64::MAX));
    assert_eq!(common.start.to_string(), "2026-01-02T00:00:00");
    assert!(common.homes.keys().eq(["kept", "l'été", "a.b=c"]));
    assert_eq!(common.homes["l'été"].count, Some(1000));
    assert_eq!(common.checks["round"], CheckSetting::Enabled(false));
    assert_eq!(common.faults["f"].homes.as_deref().unwrap(), ["kept-1", "l'été"]);
    assert_eq!(application.homes["a.b=c"].share, 2.0);
    assert_eq!((application.plan.mode, application.plan.steps[0].level), (Mode::Shift, 9));
}

#[test]
fn mistakes_in_set_show_the_argument() {
    for (argument, says) in [
        ("duration", "KEY=VALUE"),
        ("duration=", "value is missing"),
        ("plan..mode=shed", "key is missing"),
        ("duration=2", "has no unit"),
        ("notice=2s", "did you mean `plan.notice`?"),
        ("seed=-1", "from 0 to"),
        ("seed=1 # 2", "whole number"),
        ("seed.x=1", "not a table"),
        ("plan={notice=5s}", "inner quotes"),
        ("plan.steps.1.level=1", "no item `1`"),
        ("homes.twon=false", "did you mean `town`?"),
    ] {
        let error = parse("plan.steps = [{ level = 1 }]\n[homes.town]", &[argument]).unwrap_err();
        assert_says(&error, ("--set", 1), &[argument, says]);
    }
}

#[test]
fn a_path_is_relative_to_where_it_was_written() {
    let file = |overrides| parse("weather.file = 'a.epw'", overrides).unwrap().common.weather.file;
    assert_eq!(file(&[]).unwrap().0, Path::new("study/a.epw"));
    assert_eq!(file(&["weather.file=a b.epw"]).unwrap().0, Path::new("a b.epw"));
    assert_eq!(file(&["weather.file=2026.10"]).unwrap().0, Path::new("2026.10"));
    assert_eq!(file(&["weather={}"]), None);
}

#[test]
fn an_invalid_value_is_traced_to_its_line_or_its_table() {
    let scenario = parse("\n[plan]\nnotice = '0s'", &["seed=3"]).unwrap();
    let locate = |key| scenario.locate(Invalid::new(key, "is wrong", "mend it"));
    assert_says(&locate("plan.notice"), ("study/day.toml", 3), &["notice = '0s'", "mend it"]);
    assert_says(&locate("plan.mode"), ("study/day.toml", 2), &["`plan.mode` is wrong"]);
    assert_says(&locate("seed"), ("--set", 1), &["seed=3"]);
    assert_eq!(locate("homes").message(), "in `study/day.toml`, `homes` is wrong");
    let missing = scenario.read(&["plan", "notice"], Path::new("no/such.epw")).unwrap_err();
    assert_says(&missing, ("study/day.toml", 3), &["no/such.epw"]);
}

#[test]
fn the_resolved_scenario_reads_back_as_itself() {
    let file = "seed = 18446744073709551615\nstart = 2026-03-04T05:06:07.5\nweather.file = 'a.epw'\n\
                checks = { round = false, own = { within = '1s' } }\n\
                [homes.z]\nshare = 0.30000000000000004\n[homes.\"é \\\"b\\\"\\n\"]";
    let first = parse(file, &[]).unwrap();
    let second = parse(&first.resolved(), &[]).unwrap();
    assert_eq!(first.resolved(), second.resolved());
    assert_eq!(first.application, second.application);
    assert_eq!((first.common.seed, first.common.start), (second.common.seed, second.common.start));
    assert_eq!(first.common.checks, second.common.checks);
    assert!(first.common.homes.keys().eq(second.common.homes.keys()));
    assert!(second.common.weather.file.unwrap().is_absolute());
    assert!(first.resolved().contains("\n[plan]\nmode = \"shed\"\nnotice = \"0s\"\n"));
}

#[test]
fn no_cut_of_the_input_panics() {
    let text =
        "start = 2026-07-21\n[homes.\"é\"]\ncount = 1_0\n[plan]\nsteps = [{ level = 0x1 }]\n";
    let argument = "homes.\"é\" = { share = 1e3, count = '''é''' }";
    for (at, _) in text.char_indices() {
        for cut in [&text[..at], &text[at..]] {
            assert!(parse(cut, &[]).err().is_none_or(|error| error.to_string().contains("day")));
        }
    }
    for (at, _) in argument.char_indices() {
        for cut in [&argument[..at], &argument[at..]] {
            assert!(parse("", &[cut]).unwrap_err().to_string().contains("--set"), "{cut}");
        }
    }
}
