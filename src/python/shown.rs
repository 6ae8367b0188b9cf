//! A result in each form that Python needs: the command's JSON, the command's text, and that text as HTML.

use maud::html;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde::Serialize;

use crate::Finding;
use crate::view::{Page, Tone};

/// A notebook wraps lines by itself, but not at a table's columns.
const WIDTH: usize = 110;

#[pyclass(frozen, get_all, module = "_htlog.native")]
#[derive(Clone)]
pub(super) struct Shown {
    json: String,
    text: String,
    html: String,
    /// A list's items, or a result's list of findings.
    parts: Vec<Shown>,
}

pub(super) fn to_json(value: &impl Serialize) -> PyResult<String> {
    serde_json::to_string(value).map_err(|error| PyValueError::new_err(error.to_string()))
}

impl Shown {
    pub fn of(value: &impl Serialize, parts: Vec<Self>, draw: impl FnOnce(&mut Page)) -> PyResult<Self> {
        let mut page = Page::new(Some(WIDTH), false);
        draw(&mut page);
        let mut text = Vec::new();
        page.write(&mut text, false)?;
        let text = String::from_utf8_lossy(&text).trim_end().into();
        Ok(Self { json: to_json(value)?, text, html: as_html(&page), parts })
    }

    /// A result whose findings follow what `draw` lays out.
    pub fn with_findings(value: &impl Serialize, findings: &[Finding], draw: impl FnOnce(&mut Page)) -> PyResult<Self> {
        Self::of(value, vec![Self::findings(findings)?], |page| {
            draw(page);
            page.findings(findings);
        })
    }

    pub fn findings(findings: &[Finding]) -> PyResult<Self> {
        let alone = |finding| Self::of(finding, Vec::new(), |page| page.findings(std::slice::from_ref(finding)));
        Self::of(&(), findings.iter().map(alone).collect::<PyResult<_>>()?, |page| {
            page.findings(findings);
            if findings.is_empty() {
                page.say(Tone::Plain, "No findings.");
            }
        })
    }
}

fn as_html(page: &Page) -> String {
    // Without these classes, a notebook would read the text between two `$` as mathematics.
    let block = html! {
        pre.tex2jax_ignore.mathjax_ignore style="white-space: pre-wrap" {
            @for line in &page.lines {
                @for (tone, text) in line.spans() { span style=[style(*tone)] { (text) } }
                "\n"
            }
        }
    };
    block.into_string()
}

/// These colours can be read on a light theme and on a dark one.
fn style(tone: Tone) -> Option<&'static str> {
    match tone {
        Tone::Strong => Some("font-weight: bold"),
        Tone::Faint => Some("opacity: 0.7"),
        Tone::Good => Some("color: #2e9448"),
        Tone::Busy => Some("color: #2b87c8"),
        Tone::Warning => Some("color: #b87a00"),
        Tone::Bad => Some("color: #e0443e"),
        Tone::Command => Some("color: #2e9448; font-weight: bold; user-select: all"),
        _ => None,
    }
}
