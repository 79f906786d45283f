//! Ctrl-C never lands between the first and the last file of a result.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Whether the next Ctrl-C is only a request.
static IS_PATIENT: AtomicBool = AtomicBool::new(false);

/// While it lives, the first Ctrl-C only makes it run out. A second ends the program as usual.
pub(super) struct SoftInterrupt(());

impl SoftInterrupt {
    pub(super) fn begin() -> Self {
        IS_PATIENT.store(true, Relaxed);
        Self(())
    }

    pub(super) fn has_run_out(&self) -> bool {
        !IS_PATIENT.load(Relaxed)
    }
}

impl Drop for SoftInterrupt {
    fn drop(&mut self) {
        IS_PATIENT.store(false, Relaxed);
    }
}

#[cfg(unix)]
pub(super) fn watch() {
    use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
    use signal_hook::{iterator::Signals, low_level::emulate_default_handler};

    // Without the handlers the program still works, and the next run clears up.
    let Ok(mut signals) = Signals::new([SIGINT, SIGTERM, SIGXFSZ]) else { return };
    std::thread::spawn(move || {
        // Once SIGXFSZ is caught, a write past the size limit fails as on a full disk.
        for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            if signal == SIGINT && IS_PATIENT.swap(false, Relaxed) {
                continue;
            }
            crate::output::abandon(|| _ = emulate_default_handler(signal));
        }
    });
}

#[cfg(not(unix))]
pub(super) fn watch() {}
