//! `gridwitness report`

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::report::{Failure, Report, Status};
use crate::output::{Kind, refuse};

#[derive(Args)]
pub(super) struct Page {
    /// The output folder of a run, a comparison or a sweep
    #[arg(value_name = "DIR")]
    results: PathBuf,
    /// Where to write report.html [default: that folder]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Page {
    pub(super) fn execute(self) -> Result<Report, Failure> {
        let out = self.out.as_ref().unwrap_or(&self.results);
        let is_elsewhere =
            self.results.canonicalize().is_ok_and(|it| out.canonicalize().ok() != Some(it));
        if is_elsewhere && Kind::is_any_in(out) {
            return Err(
                refuse(out, "holds another result", "choose another folder with --out").into()
            );
        }
        let page = crate::report::write(&self.results, out)?.display().to_string();
        Ok(Report::new(Status::Success, format!("report   {page}\n"), json!({ "report": page })))
    }
}
