//! Whether anything more can happen.

/// Where some work stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Progress {
    /// All of it is known to have succeeded.
    Succeeded,
    /// All has ended, and a part failed or was removed.
    Failed,
    /// Holds block all that is left.
    #[serde(rename = "held")]
    Blocked,
    /// More can happen, or no job has been seen yet.
    Pending,
    /// No failure is known and nothing more will be, but the logs do not prove that all of it succeeded.
    Unproven,
}

impl Progress {
    /// Where two pieces of work stand together.
    pub(crate) fn and(self, other: Self) -> Self {
        let strongest_first = [Self::Pending, Self::Blocked, Self::Failed, Self::Unproven];
        strongest_first.into_iter().find(|&it| it == self || it == other).unwrap_or(Self::Succeeded)
    }
}
