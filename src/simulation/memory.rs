//! How much memory a run needs, and how much there is. A failed allocation aborts the process, so a
//! run that cannot fit is refused before it is built.

use std::fs;
use std::path::Path;
use std::sync::{Arc, Condvar, LazyLock, Mutex, OnceLock, PoisonError};

use gridwitness_power_sim::Population;
use gridwitness_power_sim::grid::Grid;
use gridwitness_sim_core::Invalid;

use super::{Application, RunOptions};
use crate::scenario::Common;

// Bytes, from how the peak resident size grows with each. They are rounded down, so that no run
// that fits is refused.
const PER_HOME: u64 = 600;
const PER_CHECKED_HOME: u64 = 160;
/// For each kind of device in a group, nearly whatever share of its homes has one.
const PER_DEVICE: u64 = 450;
const PER_HOME_ON_FEEDER: u64 = 500;
const PER_FEEDER_NODE: u64 = 1000;
/// Runs go at once only if this many times their estimates fit.
const MARGIN: u64 = 2;
const ADDRESS_SPACE: &str = "`ulimit -v`";
/// The addresses that the allocator sets aside for each thread.
const ARENA: u64 = 64 << 20;

/// Measured once, since the allocator keeps what a run has freed, and the next run can use that.
static ROOM: LazyLock<Option<Room>> =
    LazyLock::new(|| Room::find(|path| fs::read_to_string(path).ok()));

/// The least that a run needs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Estimate {
    homes: u64,
    bytes: u64,
}

impl Estimate {
    /// Without the feeder's own nodes, which are not known until it is read.
    pub(super) fn new<A: Application>(
        common: &Common,
        population: &Population,
        options: &RunOptions,
    ) -> Self {
        let per_home = PER_HOME
            + A::BYTES_PER_HOME
            + u64::from(options.verify) * PER_CHECKED_HOME
            + u64::from(common.feeder.file.is_some()) * PER_HOME_ON_FEEDER;
        let homes = population.count();
        Self { homes, bytes: homes * per_home + population.most_devices() * PER_DEVICE }
    }

    pub(super) fn with_grid(self, grid: Option<&Grid>) -> Self {
        let nodes = grid.map_or(0, |grid| grid.feeder().nodes().count() as u64);
        Self { bytes: self.bytes + nodes * PER_FEEDER_NODE, ..self }
    }

    /// Refuses a run that would not fit even alone.
    pub(super) fn check(&self) -> Result<(), Invalid> {
        let Some(Room { bytes, limit }) = ROOM.filter(|room| room.bytes < self.bytes) else {
            return Ok(());
        };
        let (need, room) = (self.bytes.div_ceil(1_000_000), bytes / 1_000_000);
        let problem = format!(
            "needs about {need} MB of memory for {} homes, but {limit} leaves {room} MB",
            self.homes
        );
        Err(Invalid::new("homes", problem, "simulate fewer homes, or give the program more memory"))
    }
}

/// The memory that the runs of one study share.
#[derive(Debug, Default)]
pub(crate) struct Budget {
    reserved: Mutex<u64>,
    released: Condvar,
}

impl Budget {
    /// How many threads leave most of the address space to the runs.
    pub(crate) fn most_threads() -> usize {
        let room = ROOM.filter(|room| room.limit == ADDRESS_SPACE);
        room.map_or(usize::MAX, |room| (room.bytes / (8 * ARENA)) as usize)
    }

    /// Waits until the run fits beside the others, or is alone.
    pub(crate) fn reserve(self: &Arc<Self>, estimate: &Estimate) -> Reservation {
        let (bytes, room) = (estimate.bytes * MARGIN, ROOM.map_or(u64::MAX, |room| room.bytes));
        let reserved = self.reserved.lock().unwrap_or_else(PoisonError::into_inner);
        let reserved = self.released.wait_while(reserved, |sum| *sum > 0 && *sum + bytes > room);
        *reserved.unwrap_or_else(PoisonError::into_inner) += bytes;
        Reservation { budget: self.clone(), bytes }
    }
}

/// A run's request to go on one of a study's `threads`. The allocator keeps what a thread has freed
/// for that thread, so large runs would fill the memory even if they only took turns on them.
#[derive(Debug)]
pub(crate) struct Claim {
    pub(crate) budget: Arc<Budget>,
    pub(crate) threads: usize,
    /// Set if the run is too large for that.
    pub(crate) declined: OnceLock<Estimate>,
}

impl Claim {
    pub(super) fn reserve(&self, estimate: Estimate) -> Result<Reservation, Invalid> {
        let on_all = estimate.bytes * MARGIN * self.threads as u64;
        if self.threads > 1 && ROOM.is_some_and(|room| room.bytes < on_all) {
            _ = self.declined.set(estimate);
            return Err(Invalid::new("homes", "is too large for each thread", "try --threads 1"));
        }
        Ok(self.budget.reserve(&estimate))
    }
}

/// One run's part of a [`Budget`], until it is dropped.
pub(crate) struct Reservation {
    budget: Arc<Budget>,
    bytes: u64,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        *self.budget.reserved.lock().unwrap_or_else(PoisonError::into_inner) -= self.bytes;
        self.budget.released.notify_all();
    }
}

/// What the process may still allocate, and the limit that says so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Room {
    bytes: u64,
    limit: &'static str,
}

impl Room {
    /// The least under any limit in Linux's files, which `read` gives. None on other systems.
    fn find(read: impl Fn(&Path) -> Option<String>) -> Option<Self> {
        let number = |file: &Path, label: &str| -> Option<u64> {
            let text = read(file)?;
            let rest = text.lines().find_map(|line| line.strip_prefix(label))?;
            let unit = if rest.ends_with("kB") { 1024 } else { 1 };
            Some(rest.split_whitespace().next()?.parse::<u64>().ok()? * unit)
        };
        let proc = |file: &str, label: &str| number(&Path::new("/proc").join(file), label);
        let mut rooms = Vec::new();
        let mut add = |limit, most: Option<u64>, used: Option<u64>| {
            rooms
                .extend(most.map(|it| Self { bytes: it.saturating_sub(used.unwrap_or(0)), limit }));
        };

        let swap = proc("meminfo", "SwapFree:").unwrap_or(0);
        add("the machine", proc("meminfo", "MemAvailable:").map(|free| free + swap), None);
        for (limit, most, used) in [
            (ADDRESS_SPACE, "Max address space", "VmSize:"),
            ("`ulimit -d`", "Max data size", "VmData:"),
        ] {
            add(limit, proc("self/limits", most), proc("self/status", used));
        }
        for line in read(Path::new("/proc/self/cgroup")).unwrap_or_default().lines() {
            // Versions 2 and 1. The page cache is not counted as used, since it gives way.
            let (root, group, most, used, is_unified) = match Vec::from_iter(line.splitn(3, ':'))[..]
            {
                [_, "", group] => ("/sys/fs/cgroup", group, "memory.max", "anon ", true),
                [_, "memory", group] => {
                    ("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes", "total_rss ", false)
                }
                _ => continue,
            };
            for group in Path::new(group.trim_start_matches('/')).ancestors() {
                let file = |name| Path::new(root).join(group).join(name);
                let Some(most) = number(&file(most), "") else { continue };
                // Version 1 limits the sum of memory and swap, and version 2 each by itself.
                let swap_limit = match is_unified {
                    true => number(&file("memory.swap.max"), ""),
                    false => number(&file("memory.memsw.limit_in_bytes"), "")
                        .map(|it| it.saturating_sub(most)),
                };
                let most = most.saturating_add(swap_limit.map_or(swap, |limit| limit.min(swap)));
                add("the cgroup's limit", Some(most), number(&file("memory.stat"), used));
            }
        }
        rooms.into_iter().min()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn room(files: &[(&str, &str)]) -> Option<u64> {
        let file = |path: &Path| files.iter().find(|(name, _)| path == Path::new(name));
        Room::find(|path| file(path).map(|(_, text)| text.to_string())).map(|room| room.bytes)
    }

    #[test]
    fn the_tightest_limit_counts() {
        let machine = ("/proc/meminfo", "MemAvailable:   90 kB\nSwapFree:   10 kB\n");
        let unlimited = ("/proc/self/limits", "Max address space  unlimited  unlimited  bytes\n");
        assert_eq!(room(&[]), None);
        assert_eq!(room(&[machine, unlimited]), Some(102_400));
        let parent = [
            machine,
            ("/proc/self/cgroup", "0::/job/step\n"),
            ("/sys/fs/cgroup/job/step/memory.max", "max\n"),
            ("/sys/fs/cgroup/job/memory.max", "5000\n"),
            ("/sys/fs/cgroup/job/memory.swap.max", "500\n"),
            ("/sys/fs/cgroup/job/memory.stat", "anon 1000\nfile 3000\n"),
        ];
        assert_eq!(room(&parent), Some(4500));
        let container = [
            machine,
            ("/proc/self/cgroup", "4:memory:/docker/1f\n0::/\n"),
            ("/sys/fs/cgroup/memory/memory.limit_in_bytes", "7000\n"),
        ];
        assert_eq!(room(&container), Some(7000 + 10_240));
        let no_swap = ("/sys/fs/cgroup/memory/memory.memsw.limit_in_bytes", "7000\n");
        assert_eq!(room(&[&container[..], &[no_swap]].concat()), Some(7000));
    }
}
