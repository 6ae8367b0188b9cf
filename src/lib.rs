//! x
#![allow(dead_code,unused_imports)]
mod event;mod job;mod source;mod os;mod htmap;mod storage;mod schedd;
pub use event::{Event,Body,Slot};
