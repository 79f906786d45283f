//! The option of the commands that outside participants can join.

use std::io::{self, Write};
use std::net::SocketAddr;

use crate::cosim::Venue;
use clap::Args;
use gridwitness_sim_core::Diagnostic;

use crate::cosim::Registration;
use crate::scenario::Common;
use crate::simulation::Application;

#[derive(Args, Clone, Copy)]
pub(super) struct Listen {
    /// The port of 127.0.0.1 at which the scenario's participants join [default: 0, any]
    #[arg(long, value_name = "PORT", allow_negative_numbers = true)]
    listen: Option<u16>,
}

impl Listen {
    pub(super) fn for_run<A: Application>(
        self,
        application: &Registration<A>,
        common: &Common,
    ) -> Result<Venue<A>, Diagnostic> {
        // The built-in controller would be tested in the place of the one that was meant.
        if self.listen.is_some() && common.participants.is_empty() {
            let problem = "--listen is given, but the scenario has no participant";
            let help = "declare one, as with --set participants.mine.role=controller";
            return Err(Diagnostic::new(problem).help(help));
        }
        Ok(Venue::new(application.clone(), self.listen.unwrap_or(0), announce))
    }

    pub(super) fn for_study<A: Application>(self, application: &Registration<A>) -> Venue<A> {
        Venue::new(application.clone(), self.listen.unwrap_or(0), announce).for_many_runs()
    }
}

/// In one write, since another program waits for this line.
fn announce(address: SocketAddr) {
    _ = io::stderr().write_all(format!("listening on {address}\n").as_bytes());
}
