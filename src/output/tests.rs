use std::fs;
use std::path::{Path, PathBuf};

use gridwitness_sim_core::SimTime;
use tempfile::tempdir;

use super::{Cell, Destination, Folder, Kind, refusal};

fn commit(path: &Path, files: &[(&str, &str)]) {
    let mut folder = Folder::create(path).unwrap();
    for (name, text) in files {
        folder.write(name, text).unwrap();
    }
    folder.commit().unwrap();
}

fn names(path: &Path) -> Vec<String> {
    let entries = fs::read_dir(path).unwrap().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<_> = entries.map(|name| name.into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn cells_are_exact_and_text_stays_text() {
    let out = tempdir().unwrap();
    let mut folder = Folder::create(out.path()).unwrap();
    let mut table = folder.table("a.csv", &["time_s", "n", "x", "name"]).unwrap();
    let time = Cell::Time(SimTime::from_nanos(86_399_999_999_999));
    for (number, text) in [(-0.0, "=1+1"), (-0.1, "a,\"b\""), (f64::NAN, " @été")] {
        table.row(&[time, Cell::Integer(-3), Cell::Number(number), Cell::Text(&text)]).unwrap();
    }
    table.close().unwrap();
    folder.commit().unwrap();
    assert_eq!(
        fs::read_to_string(out.path().join("a.csv")).unwrap(),
        "time_s,n,x,name\n86399.999999999,-3,0,'=1+1\n86399.999999999,-3,-0.1,\"a,\"\"b\"\"\"\n\
         86399.999999999,-3,,' @été\n"
    );
}

#[test]
fn an_error_names_its_file() {
    let out = tempdir().unwrap();
    let mut folder = Folder::create(out.path()).unwrap();
    let mut table = folder.table("a.csv", &["x", "y"]).unwrap();
    let error = table.row(&[Cell::Integer(1)]).unwrap_err();
    assert!(error.to_string().contains("a.csv") && refusal(&error).is_none(), "{error}");
}

#[test]
fn a_run_that_gives_up_leaves_the_earlier_result() {
    let out = tempdir().unwrap();
    commit(out.path(), &[("summary.json", "old")]);
    let mut folder = Folder::create(out.path()).unwrap();
    folder.write("summary.json", "new").unwrap();
    folder.write("a.csv", "new").unwrap();
    drop(folder);
    assert_eq!(names(out.path()), [".gridwitness", "summary.json"]);
    assert_eq!(fs::read(out.path().join("summary.json")).unwrap(), b"old");
}

#[test]
fn a_hunt_s_runs_appear_only_with_the_hunt() {
    let out = tempdir().unwrap();
    let stage = |text| {
        let mut hunt = Folder::create_for(Kind::Hunt, out.path()).unwrap();
        let mut run = hunt.inner("finding-1").unwrap();
        run.write("summary.json", text).unwrap();
        run.commit().unwrap();
        hunt.write("hunt.json", text).unwrap();
        hunt
    };
    let texts = || {
        ["hunt.json", "finding-1/summary.json"]
            .map(|name| fs::read_to_string(out.path().join(name)).unwrap())
    };
    stage("old").commit().unwrap();
    let interrupted = stage("new");
    assert_eq!(texts(), ["old"; 2]);
    drop(interrupted);
    assert_eq!(names(out.path()), [".gridwitness", "finding-1", "hunt.json"]);
    stage("new").commit().unwrap();
    assert_eq!(texts(), ["new"; 2]);
}

#[test]
fn a_partial_result_of_another_scenario_is_kept_in_a_default_folder() {
    let root = tempdir().unwrap();
    let out = Destination { path: root.path().to_owned(), is_default: true };
    let stage = |scenario| {
        let mut folder = Folder::create_at(Kind::Run, &out).unwrap();
        folder.write(Folder::SCENARIO, scenario).unwrap();
        folder
    };
    let scenario = |folder: PathBuf| fs::read_to_string(folder.join(Folder::SCENARIO)).unwrap();
    assert_eq!(stage("a").commit_partial().unwrap(), None);
    assert_eq!(stage("a").replace().unwrap(), None);
    assert_eq!(names(&out.path), [".gridwitness", Folder::SCENARIO]);

    stage("b").commit_partial().unwrap();
    assert_eq!(scenario(stage("c").commit_partial().unwrap().unwrap()), "b");
    assert_eq!(scenario(stage("a").replace().unwrap().unwrap().join(Folder::PARTIAL)), "c");
}

#[test]
fn a_stale_file_goes_unless_it_was_edited() {
    let out = tempdir().unwrap();
    commit(out.path(), &[("a.csv", "1"), ("b.csv", "1"), ("summary.json", "1")]);
    fs::write(out.path().join("b.csv"), "2").unwrap();
    commit(out.path(), &[("summary.json", "2")]);
    assert_eq!(names(out.path()), [".gridwitness", "b.csv", "summary.json"]);
}

#[test]
fn a_file_that_appears_during_the_run_is_kept() {
    let out = tempdir().unwrap();
    let mut folder = Folder::create(out.path()).unwrap();
    folder.write("a.csv", "ours").unwrap();
    fs::write(out.path().join("a.csv"), "theirs").unwrap();
    assert!(refusal(&folder.commit().unwrap_err()).is_some());
    assert_eq!(names(out.path()), ["a.csv"]);
    assert_eq!(fs::read(out.path().join("a.csv")).unwrap(), b"theirs");
}

#[test]
fn a_folder_takes_one_run_at_a_time() {
    let out = tempdir().unwrap();
    let mut first = Folder::create(out.path()).unwrap();
    first.write("summary.json", "first").unwrap();
    let error = Folder::create(out.path()).unwrap_err();
    assert!(refusal(&error).unwrap().message().contains("in use"));
    first.commit().unwrap();
    assert_eq!(fs::read(out.path().join("summary.json")).unwrap(), b"first");
}

#[test]
fn a_name_cannot_leave_the_folder() {
    let out = tempdir().unwrap();
    let mut folder = Folder::create(&out.path().join("inner")).unwrap();
    for name in ["../a.csv", "a/b.csv", ".gridwitness", ""] {
        assert!(refusal(&folder.file(name).unwrap_err()).is_some(), "{name}");
    }
}
