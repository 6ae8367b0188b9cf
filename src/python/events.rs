//! Events as dicts. This runs for each attribute of each event, so no ad or JSON is made on the way.

use std::fmt::Write;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};
use pyo3::{IntoPyObjectExt, intern};
use rustc_hash::FxHashMap;

use super::errors::{bad_cursor, warn};
use crate::event::classad;
use crate::event::value::{Sink, Value};
use crate::{Cursor, Entry, Event, Reader};

/// A log can make up names without end.
const MOST_NAMES: usize = 4096;

#[pyclass(module = "_htlog.native")]
pub(super) struct EventReader {
    path: PathBuf,
    /// Python needs a class that is `Sync`, and sees to it that only one thread has it at a time.
    state: Mutex<State>,
    names: Names,
    /// Room for an event's text.
    text: String,
}

enum State {
    Open(Box<Reader>),
    Closed(Cursor),
}

/// Each attribute's name is made, and hashed by Python, only once.
#[derive(Default)]
struct Names(FxHashMap<String, Py<PyString>>);

struct DictSink<'a, 'py> {
    dict: &'a Bound<'py, PyDict>,
    names: &'a mut Names,
    result: PyResult<()>,
}

fn unlocked(state: &mut Mutex<State>) -> &mut State {
    state.get_mut().unwrap_or_else(PoisonError::into_inner)
}

#[pymethods]
impl EventReader {
    #[new]
    fn new(py: Python<'_>, path: PathBuf, cursor: Option<&str>) -> PyResult<Self> {
        let cursor = cursor.map(str::parse::<Cursor>).transpose().map_err(|error| bad_cursor(&path, &error))?;
        let reader = py.detach(|| match cursor {
            Some(cursor) => Reader::resume(&path, &cursor),
            None => Reader::open(&path),
        })?;
        Ok(Self { path, state: Mutex::new(State::Open(reader.into())), names: Names::default(), text: String::new() })
    }

    /// The next event as an `event_class`, which is a dict, or `None` at the log's present end.
    fn next_event<'py>(&mut self, event_class: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyDict>>> {
        let py = event_class.py();
        let State::Open(reader) = unlocked(&mut self.state) else { return Ok(None) };
        loop {
            // Taking the GIL back from a busy thread costs milliseconds, so it is given up only for I/O.
            let reader = &mut *reader;
            let entry =
                if reader.has_buffered() { reader.next_entry() } else { py.detach(move || reader.next_entry()) };
            let log = self.path.display();
            match entry? {
                None => return Ok(None),
                Some(Entry::Event(event)) => {
                    let dict = event_class.call0()?.cast_into::<PyDict>()?;
                    return fill(&dict, &event, &mut self.names, &mut self.text).map(|()| Some(dict));
                }
                Some(Entry::Rotated) => {}
                Some(Entry::Damaged { line }) => {
                    warn(py, "DamageWarning", &format!("{log}:{line}: skipped damage, which may hide an event"))?;
                }
                Some(Entry::Truncated | Entry::Replaced) => {
                    warn(py, "RewriteWarning", &format!("{log}: it was cut or replaced; reading from its start"))?;
                }
            }
        }
    }

    fn cursor(&mut self) -> String {
        match unlocked(&mut self.state) {
            State::Open(reader) => reader.cursor().to_string(),
            State::Closed(cursor) => cursor.to_string(),
        }
    }

    fn can_grow(&mut self) -> bool {
        matches!(unlocked(&mut self.state), State::Open(reader) if reader.can_grow())
    }

    fn close(&mut self) {
        let state = unlocked(&mut self.state);
        if let State::Open(reader) = state {
            *state = State::Closed(reader.cursor());
        }
    }
}

fn fill(dict: &Bound<'_, PyDict>, event: &Event<'_>, names: &mut Names, text: &mut String) -> PyResult<()> {
    let py = dict.py();
    let mut sink = DictSink { dict, names, result: Ok(()) };
    event.feed_attributes(&mut sink);
    sink.result?;
    text.clear();
    // Writing to memory can't fail.
    let _ = write!(text, "{event}");
    dict.setattr(intern!(py, "_text"), text.as_str())?;
    dict.setattr(intern!(py, "line"), event.line())?;
    dict.setattr(intern!(py, "timestamp"), event.time().unix_seconds())
}

impl<'a> Sink<'a> for DictSink<'_, '_> {
    fn put(&mut self, name: &str, value: Value<'a>) {
        if self.result.is_ok() {
            self.result = self.names.set(self.dict, name, &value);
        }
    }
}

impl Names {
    fn set(&mut self, dict: &Bound<'_, PyDict>, name: &str, value: &Value<'_>) -> PyResult<()> {
        let value = self.convert(dict.py(), value)?;
        if let Some(key) = self.0.get(name) {
            return dict.set_item(key, value);
        }
        if self.0.len() >= MOST_NAMES {
            return dict.set_item(name, value);
        }
        let key = self.0.entry(name.into()).or_insert(PyString::intern(dict.py(), name).unbind());
        dict.set_item(&*key, value)
    }

    /// The same values as `htlog events --json` gives.
    fn convert<'py>(&mut self, py: Python<'py>, value: &Value<'_>) -> PyResult<Bound<'py, PyAny>> {
        match value {
            Value::Undefined => Ok(py.None().into_bound(py)),
            Value::Bool(truth) => truth.into_bound_py_any(py),
            Value::Integer(number) => number.into_bound_py_any(py),
            Value::Real(number) => number.into_bound_py_any(py),
            Value::Text(text) => text.into_bound_py_any(py),
            Value::Time(time) => time.to_string().into_bound_py_any(py),
            Value::Expression(text) => format!("/Expr({text})/").into_bound_py_any(py),
            Value::List(items) => {
                let items: PyResult<Vec<_>> = items.iter().map(|item| self.convert(py, item)).collect();
                Ok(PyList::new(py, items?)?.into_any())
            }
            Value::Ad(ad) => {
                let dict = PyDict::new(py);
                for (name, value) in ad.iter() {
                    self.set(&dict, name, value)?;
                }
                Ok(dict.into_any())
            }
            Value::Lines(lines) => self.convert(py, &Value::Ad(classad::long_form(lines).collect())),
        }
    }
}
