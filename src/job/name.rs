//! Strings that many jobs share.

use std::borrow::Borrow;
use std::ops::Deref;
use std::sync::Arc;

use rustc_hash::FxHashSet;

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
pub(crate) struct Names(FxHashSet<Name>);

impl Names {
    pub fn get(&mut self, text: &str) -> Name {
        self.0.get(text).cloned().unwrap_or_else(|| {
            let name = Name::new(text);
            self.0.insert(name.clone());
            name
        })
    }
}
