//! `gridwitness schema`

use crate::{Application, MarketBid, scenario};

use super::report::{Report, Status};

pub(super) fn execute() -> Report {
    let schema = scenario::schema::<<MarketBid as Application>::Settings>();
    Report::new(Status::Success, format!("{schema:#}\n"), schema)
}
