//! Moves the reading of a probe's log to a second thread.

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, JoinHandle};
use std::{io, mem, panic};

use gridwitness_sim_core::observe::{Log, Reader};

/// How many chunks cross together. Waking the other thread costs as much as reading a few.
const BATCH: usize = 32;
/// How many batches may wait, after which the simulation does. Events come in bursts.
const QUEUE: usize = 16;

/// Passes chunks, in order, to a reader on a thread of its own. The thread starts with the first
/// full batch, so a short run does without. Dropping the relay waits for it.
pub(super) struct Relay<R> {
    /// The reader, until it has a thread.
    here: Option<R>,
    away: Option<Worker<R>>,
    batch: Vec<Log>,
    /// Chunks that have been read, to write on again.
    spare: Vec<Log>,
}

struct Worker<R> {
    full: SyncSender<Vec<Log>>,
    read: Receiver<Vec<Log>>,
    thread: JoinHandle<io::Result<R>>,
}

impl<R: Reader> Relay<R> {
    pub(super) fn new(reader: R) -> Self {
        Self { here: Some(reader), away: None, batch: Vec::new(), spare: Vec::new() }
    }

    /// Gives the reader back once it has read everything.
    pub(super) fn finish(mut self) -> io::Result<R> {
        let mut reader = self.recall()?;
        self.batch.iter_mut().try_for_each(|log| reader.read(log))?;
        Ok(reader)
    }

    fn recall(&mut self) -> io::Result<R> {
        match self.away.take() {
            Some(worker) => worker.join().unwrap_or_else(|cause| panic::resume_unwind(cause)),
            None => self.here.take().ok_or_else(stopped),
        }
    }

    fn send(&mut self) -> io::Result<()> {
        if let Some(reader) = self.here.take() {
            self.away = Some(Worker::spawn(reader)?);
        }
        let worker = self.away.as_ref().ok_or_else(stopped)?;
        if worker.full.send(mem::take(&mut self.batch)).is_err() {
            // It hangs up only when it has failed.
            return self.recall().map(drop);
        }
        self.spare.extend(worker.read.try_iter().flatten());
        Ok(())
    }
}

fn stopped() -> io::Error {
    io::Error::other("the checks have stopped")
}

impl<R: Reader> Reader for Relay<R> {
    fn read(&mut self, log: &mut Log) -> io::Result<()> {
        self.batch.push(mem::replace(log, self.spare.pop().unwrap_or_default()));
        if self.batch.len() == BATCH { self.send() } else { Ok(()) }
    }
}

/// A run that fails must have closed its files before they are discarded.
impl<R> Drop for Relay<R> {
    fn drop(&mut self) {
        _ = self.away.take().map(Worker::join);
    }
}

impl<R: Reader> Worker<R> {
    fn spawn(mut reader: R) -> io::Result<Self> {
        let (full, batches) = mpsc::sync_channel::<Vec<Log>>(QUEUE);
        let (done, read) = mpsc::channel();
        let work = move || {
            for mut batch in batches {
                batch.iter_mut().try_for_each(|log| reader.read(log))?;
                _ = done.send(batch);
            }
            Ok(reader)
        };
        let thread = thread::Builder::new().name("checks".into()).spawn(work).map_err(|error| {
            let message = format!("cannot start a thread: {error}; try --threads 1");
            io::Error::new(error.kind(), message)
        })?;
        Ok(Self { full, read, thread })
    }
}

impl<R> Worker<R> {
    fn join(self) -> thread::Result<io::Result<R>> {
        drop(self.full);
        self.thread.join()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use gridwitness_sim_core::observe::{Field, Probe, Site, SiteKind, Word};

    use super::*;

    /// Expects to be told 0, 1, 2 and so on.
    struct Counter {
        next: u64,
        fault: fn(u64) -> io::Result<()>,
        _alive: Arc<()>,
    }

    impl Reader for Counter {
        fn read(&mut self, log: &mut Log) -> io::Result<()> {
            log.observations().try_for_each(|seen| {
                assert_eq!(seen.values, [Word(self.next)]);
                self.next += 1;
                (self.fault)(self.next)
            })
        }
    }

    /// Enough to fill the queue several times over.
    const MANY: u64 = 1_500_000;

    fn count(passes: u64, fault: fn(u64) -> io::Result<()>) -> (Probe, Arc<()>) {
        let (mut probe, alive) = (Probe::default(), Arc::new(()));
        let site = probe.expose(Site {
            kind: SiteKind::Tick,
            type_name: "Meter",
            method: "sync",
            caller: None,
            fields: vec![Field::of::<u64>("n")],
            location: panic::Location::caller(),
        });
        probe.select(site);
        probe.set_reader(Relay::new(Counter { next: 0, fault, _alive: alive.clone() }));
        (0..passes).for_each(|n| probe.hit(site, |record| record.put([Word(n)])));
        (probe, alive)
    }

    fn finish(mut probe: Probe) -> io::Result<u64> {
        Ok(probe.take_reader::<Relay<Counter>>()?.finish()?.next)
    }

    #[test]
    fn everything_is_read_in_order() {
        for passes in [0, 1, 5_000, MANY] {
            assert_eq!(finish(count(passes, |_| Ok(())).0).unwrap(), passes);
        }
    }

    #[test]
    fn a_failure_comes_back_however_late_it_is() {
        fn full<const AT: u64>(n: u64) -> io::Result<()> {
            if n == AT { Err(io::Error::other("full")) } else { Ok(()) }
        }
        assert_eq!(count(MANY, full::<1>).0.reader_status().unwrap_err().to_string(), "full");
        for fault in [full::<1>, full::<{ MANY - 30_000 }>, full::<MANY>] {
            assert_eq!(finish(count(MANY, fault).0).unwrap_err().to_string(), "full");
        }
    }

    #[test]
    #[should_panic = "a bug"]
    fn a_panic_comes_back() {
        _ = finish(count(MANY, |_| panic!("a bug")).0);
    }

    #[test]
    fn an_abandoned_run_leaves_no_reader_behind() {
        let (probe, alive) = count(MANY, |_| Ok(()));
        drop(probe);
        assert_eq!(Arc::strong_count(&alive), 1);
    }
}
