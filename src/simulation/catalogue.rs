//! Finds a quantity by name, among those of the homes and those of the application.

use std::cell::RefCell;
use std::rc::Rc;

use gridwitness_power_sim::quantities::{self, Conversion, Quantity, Reader, Setter};
use gridwitness_power_sim::{Districts, Homes};
use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::{HostId, HostRange, SimTime};

use super::Application;

/// A quantity of `T`, in the unit in which it was asked for.
pub(crate) struct Found<T: 'static> {
    pub(crate) quantity: &'static Quantity<T>,
    pub(crate) conversion: Conversion,
}

impl<T> Found<T> {
    fn among(mut all: impl Iterator<Item = &'static Quantity<T>>, name: &str) -> Option<Self> {
        all.find_map(|quantity| Some(Self { quantity, conversion: quantity.called(name)? }))
    }

    /// Its value at `now`, which for a quantity of each home is that of `home`.
    #[inline]
    pub(crate) fn read(&self, of: &T, home: HostId, now: SimTime) -> Option<f64> {
        match self.quantity.reader {
            Reader::Home(read) => read(of, home, now),
            Reader::Run(read) => read(of, now),
        }
        .map(self.conversion.apply)
    }
}

impl Found<Homes> {
    /// One that the framework itself names.
    pub(crate) fn of_homes(name: &str) -> Self {
        Self::among(quantities::all(), name).expect("the name is in the catalogue")
    }

    /// As [`Found::read`], of homes that may have been cut.
    pub(crate) fn read_all(&self, all: &Districts<'_>, home: HostId, now: SimTime) -> Option<f64> {
        match self.quantity.is_total {
            true => all.iter().map(|homes| self.read(homes, home, now)).sum(),
            false => self.read(all.of(home), home, now),
        }
    }
}

/// What a participant is told of a quantity.
pub(crate) struct Listing {
    pub(crate) name: &'static str,
    pub(crate) is_of_each_home: bool,
    pub(crate) is_settable: bool,
}

impl Listing {
    fn of<T>(&Quantity { name, ref reader, ref setter, .. }: &Quantity<T>) -> Self {
        Self {
            name,
            is_of_each_home: matches!(reader, Reader::Home(_)),
            is_settable: setter.is_some(),
        }
    }
}

/// A quantity of a run of `A`.
pub(crate) enum Entry<A: Application> {
    Homes(Found<Homes>),
    Application(Found<A>),
}

impl<A: Application> Entry<A> {
    /// The one called `name`, or else why `application` has none.
    pub(crate) fn find(name: &str, application: &A) -> Result<Self, String> {
        match Found::among(quantities::all(), name) {
            Some(found) if found.quantity.needs_feeder && application.homes().grid().is_none() => {
                Err(format!("`{name}` needs a feeder; name one in `feeder.file`"))
            }
            Some(found) => Ok(Self::Homes(found)),
            None => {
                Found::among(A::QUANTITIES.iter(), name).map(Self::Application).ok_or_else(|| {
                    let names = Self::all(application).map(|it| it.name);
                    format!("there is no value `{name}`; {}", suggest(name, names))
                })
            }
        }
    }

    /// Every name of every quantity.
    pub(crate) fn names() -> Vec<String> {
        let of_homes = quantities::all().flat_map(Quantity::names);
        of_homes.chain(A::QUANTITIES.iter().flat_map(Quantity::names)).collect()
    }

    /// All that `application` has.
    pub(crate) fn all(application: &A) -> impl Iterator<Item = Listing> + Clone {
        let has_feeder = application.homes().grid().is_some();
        let homes = Vec::from_iter(quantities::all().filter(|it| has_feeder || !it.needs_feeder));
        homes.into_iter().map(Listing::of).chain(A::QUANTITIES.iter().map(Listing::of))
    }

    /// How to set the application's own quantity of this very name.
    pub(crate) fn setter(name: &str) -> Option<&'static Setter<A>> {
        A::QUANTITIES.iter().find(|it| it.name == name)?.setter.as_ref()
    }

    pub(crate) fn is_of_each_home(&self) -> bool {
        match self {
            Self::Homes(found) => Listing::of(found.quantity).is_of_each_home,
            Self::Application(found) => Listing::of(found.quantity).is_of_each_home,
        }
    }

    /// Gives each home's value at `now`, as [`Found::read`] does.
    pub(crate) fn reader(&self, application: &A, now: SimTime) -> impl Fn(HostId) -> Option<f64> {
        let homes = application.districts();
        move |home| match self {
            Self::Homes(found) => found.read_all(&homes, home, now),
            Self::Application(found) => found.read(application, home, now),
        }
    }
}

/// A quantity of the catalogue, as it was when the present round began. A controller or a module
/// gets one from [`Setup::reading`](super::application::Setup::reading).
#[derive(Clone, Debug)]
pub struct Reading {
    pub(super) name: String,
    homes: HostRange,
    /// One for each home, or the run's alone.
    values: Rc<RefCell<Vec<Option<f64>>>>,
}

impl Reading {
    pub(super) fn new(name: &str, homes: HostRange) -> Self {
        Self { name: name.to_owned(), homes, values: Rc::default() }
    }

    /// The value for `home`, which for a quantity of the run is the same for all. A feeder has none
    /// before its first solve.
    pub fn at(&self, home: HostId) -> Option<f64> {
        match &self.values.borrow()[..] {
            [only] => *only,
            each => *each.get(home.0.checked_sub(self.homes.first().0)? as usize)?,
        }
    }

    pub(super) fn refresh<A: Application>(&self, entry: &Entry<A>, application: &A, now: SimTime) {
        let count = if entry.is_of_each_home() { self.homes.len() } else { 1 };
        let values = self.homes.iter().take(count).map(entry.reader(application, now));
        self.values.replace(values.collect());
    }
}
