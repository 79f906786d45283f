//! `gridwitness report`

use std::path::PathBuf;

use clap::Args;
use gridwitness_sim_core::Source;
use serde_json::{Value, json};

use super::report::{Failure, Report, Status};
use crate::output::{Folder, Kind, refuse};
use crate::scenario::{ApplicationName, Origin};
use crate::simulation::Application;

const DETAILS: &str = "\
A large result is thinned, so that its page stays small:
- A series keeps its lowest and highest point in each of 600 slices of time, so peaks survive.
  Beyond 2,400 rows, it is drawn as the area between them.
- 24 kinds of violation are drawn, each with up to 24 messages of its diagram, and 50 more are
  listed. Other lists stop at 50 rows.
- Beyond 40 values on an axis of a sweep, neighbours share a cell.

In a violation, an arrow slants if its receiver did something else while it was on its way, and
messages that the instance never reached are grey. A fault \"hit\" a message that was sent in its
window and fared as the fault would have it. It only \"may have hit\" if it is an outage or a flood,
whose link may be off the route, or if the home, the time of sending or the forgery is uncertain.

With --json it prints `report`, the path of the page.

It exits with 0 whatever the verdict was. It exits with 2 if a file is missing or damaged, if an edited
page or another result is in the way, or if the folder is a hunt's.

Example:
  gridwitness run price-spike
  gridwitness report results/price-spike --out pages";

#[derive(Args)]
#[command(after_long_help = DETAILS)]
pub(super) struct Page {
    /// The output folder of a run, a comparison or a sweep
    #[arg(value_name = "DIR")]
    results: PathBuf,
    /// Where to write report.html [default: that folder]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Page {
    /// The application of the result. A result that cannot be read is for its page to explain.
    pub(super) fn application(&self) -> Option<ApplicationName> {
        let read = |name| Source::read(&self.results.join(name)).ok();
        let Some(sweep) = read(Kind::Sweep.mark()) else {
            let origin = Origin { source: read(Folder::SCENARIO)?, folder: PathBuf::new() };
            return origin.application(None, &[]).ok()?;
        };
        let sweep: Value = serde_json::from_str(sweep.text()).ok()?;
        let text = format!("application = {}", sweep.get("application")?);
        let source = Source::new(Kind::Sweep.mark(), text);
        Origin { source, folder: PathBuf::new() }.application(None, &[]).ok()?
    }

    pub(super) fn execute<A: Application>(self) -> Result<Report, Failure> {
        let out = self.out.as_ref().unwrap_or(&self.results);
        let is_elsewhere =
            self.results.canonicalize().is_ok_and(|it| out.canonicalize().ok() != Some(it));
        if is_elsewhere && Kind::is_any_in(out) {
            return Err(
                refuse(out, "holds another result", "choose another folder with --out").into()
            );
        }
        let page = crate::report::write::<A>(&self.results, out)?.display().to_string();
        Ok(Report::new(Status::Success, format!("report   {page}\n"), json!({ "report": page })))
    }
}
