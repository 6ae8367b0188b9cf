//! Strings that many jobs share.

use std::borrow::Borrow;
use std::ops::Deref;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::address::host_of;

/// A shared string behind one pointer, which is half the size of an `Arc<str>`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Name(Arc<Box<str>>);

impl Name {
    pub fn new(text: &str) -> Self {
        Self(Arc::new(text.into()))
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Name {
    fn borrow(&self) -> &str {
        self
    }
}

/// The names seen so far, so that each is stored once.
#[derive(Debug, Default)]
pub(crate) struct Names {
    seen: FxHashSet<Name>,
    /// An address and its host. Nearly every job of a log has the same.
    last_schedd: (String, Option<Name>),
}

impl Names {
    pub fn get(&mut self, text: &str) -> Name {
        self.seen.get(text).cloned().unwrap_or_else(|| {
            let name = Name::new(text);
            self.seen.insert(name.clone());
            name
        })
    }

    /// The host in a schedd's address.
    pub(super) fn schedd_at(&mut self, address: &str) -> Option<Name> {
        if self.last_schedd.0 != address {
            self.last_schedd = (address.into(), host_of(address).map(|host| self.get(host)));
        }
        self.last_schedd.1.clone()
    }
}
