//! The probe: which sites are selected, and where their observations go.

use std::any::Any;
use std::sync::Arc;
use std::{fmt, io};

use super::log::{GROWTH, Stamp};
use super::{FieldValue, Log, Observations, Record, Site, SiteId, Word};
use crate::{HostId, SimTime};

/// How many words are logged before they are read: few enough to stay in the nearest cache.
const CHUNK: usize = 2048;

/// Takes a probe's log from it, a chunk at a time, even in the middle of an instant.
pub trait Reader: Any + Send {
    /// Reads the next chunk. To keep it, leave any other log in its place. After a failure, it is
    /// given no more.
    fn read(&mut self, log: &mut Log) -> io::Result<()>;
}

impl fmt::Debug for dyn Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Reader")
    }
}

/// Which passes through a site are logged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Logged {
    Nothing,
    Hits,
    HitsAndMisses,
}

/// The sites of one run, which of them are selected, and the log of what those saw.
///
/// With a [`Reader`] the log stays small. Without one it keeps everything.
#[derive(Debug, Default)]
pub struct Probe {
    sites: Arc<Vec<Site>>,
    logged: Vec<Logged>,
    stamp: Stamp,
    log: Log,
    /// The log has room for any observation while it is shorter than this.
    limit: usize,
    /// The most fields that a site has.
    widest: usize,
    reader: Option<Box<dyn Reader>>,
    /// Why the reader stopped. Sites cannot fail, so it waits here.
    failure: Option<io::Error>,
}

impl Probe {
    /// False with the feature `no-sites`, which compiles every site away to measure their cost.
    pub const HAS_SITES: bool = !cfg!(feature = "no-sites");

    /// Lists a site, unselected. Ids are consecutive.
    pub fn expose(&mut self, site: Site) -> SiteId {
        assert!(self.sites.len().max(site.fields.len()) < 1 << 16, "too many sites or fields");
        self.widest = self.widest.max(site.fields.len());
        self.log.reserve(self.limit, self.widest);
        Arc::make_mut(&mut self.sites).push(site);
        self.logged.push(Logged::Nothing);
        SiteId(self.sites.len() as u32 - 1)
    }

    /// Every site, by id.
    pub fn sites(&self) -> &[Site] {
        &self.sites
    }

    /// Logs `site` from now on.
    pub fn select(&mut self, site: SiteId) {
        self.logged[site.0 as usize] = Logged::HitsAndMisses;
    }

    /// As [`Self::select`], for one who has no use for [misses](Self::miss).
    pub fn select_hits(&mut self, site: SiteId) {
        let logged = &mut self.logged[site.0 as usize];
        *logged = Logged::Hits.max(*logged);
    }

    /// Whether `site` is logged.
    #[inline]
    pub fn is_selected(&self, site: SiteId) -> bool {
        self.logged(site) != Logged::Nothing
    }

    #[inline]
    fn logged(&self, site: SiteId) -> Logged {
        let logged = self.logged.get(site.0 as usize).filter(|_| Self::HAS_SITES);
        logged.copied().unwrap_or(Logged::Nothing)
    }

    /// Stamps the observations that follow.
    #[inline]
    pub fn set_time(&mut self, now: SimTime) {
        self.stamp = Stamp { at: now, clock: 0 };
    }

    /// The same for a `host` that is on a clock of its own, ahead of some others or behind them.
    #[inline]
    pub fn set_own_time(&mut self, host: HostId, now: SimTime) {
        self.stamp = Stamp { at: now, clock: host.0 + 1 };
        self.log.is_staggered = true;
    }

    /// The time that was set last.
    #[inline]
    pub fn now(&self) -> SimTime {
        self.stamp.at
    }

    /// A probe with the same sites and selection, an empty log and no reader.
    pub fn fork(&self) -> Self {
        let (sites, logged) = (Arc::clone(&self.sites), self.logged.clone());
        Self { sites, logged, widest: self.widest, ..Self::default() }
    }

    /// Takes what no reader has taken.
    pub fn take_log(&mut self) -> Log {
        self.limit = 0;
        self.log.take()
    }

    /// Passes through `site`. Only if it is selected is `values` asked to write its fields.
    #[inline(always)]
    pub fn hit(&mut self, site: SiteId, values: impl FnOnce(&mut Record<'_>)) {
        if self.is_selected(site) {
            if self.log.len() >= self.limit {
                self.make_room();
            }
            let count = self.log.push(self.stamp, site, values);
            debug_assert_eq!(count, self.sites[site.0 as usize].fields.len());
        }
    }

    /// Passes through `site` having found nothing, as an empty poll does: a [hit](Self::hit) whose
    /// first field is false and whose others are absent. Most checks need not see it.
    #[inline]
    pub fn miss(&mut self, site: SiteId) {
        if self.logged(site) == Logged::HitsAndMisses {
            self.log_miss(site);
        }
    }

    #[cold]
    fn log_miss(&mut self, site: SiteId) {
        let values = self.sites[site.0 as usize].missed();
        self.hit(site, |record| values.for_each(|word| record.put([word])));
    }

    #[cold]
    fn make_room(&mut self) {
        self.flush();
        self.limit = self.log.len() + if self.reader.is_some() { CHUNK } else { GROWTH };
        self.log.reserve(self.limit, self.widest);
    }

    fn flush(&mut self) {
        let Some(reader) = &mut self.reader else { return };
        if self.failure.is_none() {
            self.failure = reader.read(&mut self.log).err();
        }
        self.log.clear();
        // The reader may have left a log with no room.
        self.limit = 0;
    }

    /// Hands the log to `reader` from now on, whenever it has filled a chunk.
    pub fn set_reader(&mut self, reader: impl Reader) {
        self.reader = Some(Box::new(reader));
    }

    /// Says why the reader has stopped, if it has, and then drops it.
    pub fn reader_status(&mut self) -> io::Result<()> {
        let Some(failure) = self.failure.take() else { return Ok(()) };
        self.reader = None;
        Err(failure)
    }

    /// Has the reader read the log so far, and lends it.
    ///
    /// # Panics
    ///
    /// If there is no reader, or it is not an `R`.
    pub fn reader<R: Reader>(&mut self) -> &mut R {
        if !self.log.is_empty() {
            self.flush();
        }
        let reader: &mut dyn Any = self.reader.as_deref_mut().expect("the probe has no reader");
        reader.downcast_mut().expect("the probe's reader is of another type")
    }

    /// Has the reader read the rest of the log, and gives it back.
    ///
    /// # Panics
    ///
    /// If there is no reader, or it is not an `R`.
    pub fn take_reader<R: Reader>(&mut self) -> io::Result<R> {
        self.flush();
        self.reader_status()?;
        let reader: Box<dyn Any> = self.reader.take().expect("the probe has no reader");
        Ok(*reader.downcast().expect("the probe's reader is of another type"))
    }

    /// What no reader has taken.
    pub fn log(&self) -> &Log {
        &self.log
    }

    /// The observations of [`Self::log`], oldest first.
    pub fn observations(&self) -> Observations<'_> {
        self.log.observations()
    }
}

impl AsMut<Probe> for Probe {
    #[inline]
    fn as_mut(&mut self) -> &mut Probe {
        self
    }
}

impl Site {
    /// The values of a [miss](Probe::miss): the first field is false, and the others are absent.
    pub fn missed(&self) -> impl Iterator<Item = Word> + use<> {
        (0..self.fields.len()).map(|field| if field == 0 { false.word() } else { Word::ABSENT })
    }
}
