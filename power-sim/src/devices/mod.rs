//! What homes have beside their house and their base load.
//!
//! A device is a folder here and a line in the list below. It declares its keys as a `Settings`
//! with `parameters!`, and what one home has of it as a `Unit`. Its state for all homes
//! implements `Device`.

pub mod hvac;

use gridwitness_sim_core::{HostId, HostRange};

use crate::engine::Movable;
use crate::homes::home::DrawContext;
use crate::homes::meter::Meter;
use crate::homes::{group, parameters::parameters};
use crate::quantities::Quantity;
use crate::{Home, HomeGroup, Homes, Outdoors};

type Modules<S> = Vec<Box<Movable<S>>>;

/// One kind of device, for all homes at once, in dense arrays.
pub(crate) trait Device {
    /// What one home has of it, with nothing left to draw or derive.
    type Unit;

    /// Its entries in the catalogue.
    const QUANTITIES: &[Quantity];

    /// Refuses settings of the group `name` that cannot work, and warns of those that do nothing.
    fn check(
        name: &str,
        group: &HomeGroup,
        columns: &group::Columns,
    ) -> Result<Vec<String>, Invalid>;

    /// Sizes it for a home that has drawn these values.
    fn draw(home: &group::Drawn, context: &DrawContext) -> Result<Self::Unit, Invalid>;

    /// The state of no homes yet, which will be numbered from `first` on.
    fn new(first: HostId, outdoors: Outdoors) -> Self;

    /// Adds the next home.
    fn push(&mut self, id: HostId, home: &Home);

    /// A copy of the state of some `homes`, before time zero.
    fn part(&self, homes: HostRange) -> Self;

    /// The modules that move it. In each pass they run after the weather's and before the house's.
    fn modules<S: AsMut<Homes> + AsRef<Homes>>(&self) -> Modules<S>;

    /// Works out what a change of weather means for all homes alike.
    fn set_weather(&mut self, outdoors: Outdoors);

    /// Its meter in `home`, if it is there. Its modules set that, under its [`EndUse`].
    fn meter(&self, home: HostId) -> Option<&Meter>;
}

/// Makes all that has a part for each device. Calls are static, since some are in the hot path.
macro_rules! devices {
    ($($(#[$doc:meta])* $name:ident::$device:ident,)*) => {
        parameters! {
            /// The devices' keys in a group of homes.
            pub struct Settings;
            optional {} given {} plain {} derived {}
            parts { $($(#[$doc])* $name;)* }
        }

        /// The devices of one home.
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct Units {
            $($(#[$doc])* pub $name: $name::Unit,)*
        }

        /// A channel of the homes' total meter.
        #[derive(Clone, Copy, Debug)]
        pub(crate) enum EndUse {
            BaseLoad,
            $($device,)*
        }

        impl EndUse {
            pub(crate) const COUNT: usize = [Self::BaseLoad, $(Self::$device),*].len();
        }

        /// Every [`Device`], with each of its methods for them all.
        #[derive(Clone, Debug)]
        pub(crate) struct Devices {
            $($name: $name::$device,)*
        }

        impl Devices {
            pub(crate) const QUANTITIES: &[&[Quantity]] = &[$($name::$device::QUANTITIES),*];

            pub(crate) fn check(
                name: &str,
                group: &HomeGroup,
                columns: &group::Columns,
            ) -> Result<Vec<String>, Invalid> {
                Ok([$($name::$device::check(name, group, columns)?),*].concat())
            }

            pub(crate) fn draw(home: &group::Drawn, at: &DrawContext) -> Result<Units, Invalid> {
                Ok(Units { $($name: $name::$device::draw(home, at)?),* })
            }

            pub(crate) fn new(first: HostId, outdoors: Outdoors) -> Self {
                Self { $($name: Device::new(first, outdoors)),* }
            }

            pub(crate) fn push(&mut self, id: HostId, home: &Home) {
                $(self.$name.push(id, home);)*
            }

            pub(crate) fn part(&self, homes: HostRange) -> Self {
                Self { $($name: self.$name.part(homes)),* }
            }

            pub(crate) fn modules<S: AsMut<Homes> + AsRef<Homes>>(&self) -> Modules<S> {
                [$(self.$name.modules()),*].into_iter().flatten().collect()
            }

            pub(crate) fn set_weather(&mut self, outdoors: Outdoors) {
                $(self.$name.set_weather(outdoors);)*
            }

            /// The sum of one reading of the meters in `home`.
            #[inline]
            pub(crate) fn sum(&self, home: HostId, read: impl Fn(&Meter) -> f64) -> f64 {
                [$(self.$name.meter(home).map_or(0.0, &read)),*].into_iter().sum()
            }
        }
    };
}

devices! {
    /// Heating and cooling.
    hvac::Hvac,
}

/// Values for some homes. The homes before the first that has one, and after the last, cost nothing.
#[derive(Clone, Debug)]
pub(crate) struct Sparse<T> {
    first: u32,
    values: Vec<Option<T>>,
}

impl<T> Default for Sparse<T> {
    fn default() -> Self {
        Self { first: 0, values: Vec::new() }
    }
}

impl<T> Sparse<T> {
    /// Adds `home`, which must come after those added before.
    pub(crate) fn push(&mut self, home: HostId, value: T) {
        if self.values.is_empty() {
            self.first = home.0;
        }
        self.values.resize_with((home.0 - self.first) as usize, || None);
        self.values.push(Some(value));
    }

    pub(crate) fn part(&self, homes: HostRange) -> Self
    where
        T: Clone,
    {
        let mut part = Self::default();
        let given = homes.iter().filter_map(|home| Some((home, self.get(home)?)));
        given.for_each(|(home, value)| part.push(home, value.clone()));
        part
    }

    #[inline]
    pub(crate) fn get(&self, home: HostId) -> Option<&T> {
        self.values.get(home.0.wrapping_sub(self.first) as usize)?.as_ref()
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, home: HostId) -> Option<&mut T> {
        self.values.get_mut(home.0.wrapping_sub(self.first) as usize)?.as_mut()
    }
}
