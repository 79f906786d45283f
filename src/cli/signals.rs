//! Ctrl-C never lands between the first and the last file of a result.

#[cfg(unix)]
pub(super) fn watch() {
    use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
    use signal_hook::{iterator::Signals, low_level::emulate_default_handler};

    // Without the handlers the program still works, and the next run clears up.
    let Ok(mut signals) = Signals::new([SIGINT, SIGTERM, SIGXFSZ]) else { return };
    std::thread::spawn(move || {
        // Once SIGXFSZ is caught, a write past the size limit fails as on a full disk.
        for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            gridwitness::output::abandon(|| _ = emulate_default_handler(signal));
        }
    });
}

#[cfg(not(unix))]
pub(super) fn watch() {}
