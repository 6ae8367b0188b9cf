//! What `htlog fix` writes into a job's ad, so that its limits hold when it is started again.

use crate::event::value::Ad;

/// The number in each name is the version of the marks. Times are values of `EnteredCurrentStatus`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mark {
    /// The limit before its first raise, in MB or seconds.
    FirstMemory,
    FirstDisk,
    FirstTime,
    /// A limit was raised for the hold that began at this time, or before.
    RaisedAt,
    /// How often it was released with no raise, and the hold that was last counted.
    Releases,
    CountedAt,
    /// The run that was stopped as hung.
    VacatedAt,
    /// A hash of the error of the try before this one.
    Error,
}

impl Mark {
    pub const NAMES: [&str; 8] = [
        "HtlogV1FirstMemory",
        "HtlogV1FirstDisk",
        "HtlogV1FirstTime",
        "HtlogV1RaisedAt",
        "HtlogV1Releases",
        "HtlogV1CountedAt",
        "HtlogV1VacatedAt",
        "HtlogV1Error",
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

/// Most jobs have none.
#[derive(Clone, Debug, Default)]
pub(crate) struct Marks(Option<Box<[Option<u64>; Mark::NAMES.len()]>>);

impl Marks {
    pub(super) fn of(ad: &Ad<'_>) -> Self {
        let values = Mark::NAMES.map(|name| ad.integer(name)?.try_into().ok());
        Self(values.iter().any(Option::is_some).then(|| values.into()))
    }

    pub fn get(&self, mark: Mark) -> Option<u64> {
        self.0.as_ref()?[mark as usize]
    }
}
