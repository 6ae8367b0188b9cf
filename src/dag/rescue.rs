//! A rescue file: which nodes are done, and which failed.

use std::sync::Arc;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Rescue {
    /// The `1` of `.rescue001`.
    pub number: u32,
    /// The DAG file that its heading names.
    pub dag: Option<String>,
    pub total: Option<u32>,
    pub done: Vec<Arc<str>>,
    pub failed: Vec<Arc<str>>,
}

impl Rescue {
    pub fn parse(text: &str, number: u32) -> Self {
        let mut rescue = Self { number, ..Self::default() };
        for line in text.split(['\n', '\r']).map(str::trim) {
            if let Some(comment) = line.strip_prefix('#') {
                rescue.read_comment(comment.trim());
            } else if let Some((keyword, name)) = line.split_once([' ', '\t'])
                && keyword.eq_ignore_ascii_case("DONE")
            {
                rescue.done.push(name.trim().into());
            }
        }
        rescue
    }

    fn read_comment(&mut self, comment: &str) {
        if let Some(names) = comment.strip_suffix("<ENDLIST>") {
            self.failed = names.split(',').filter(|name| !name.is_empty()).map(Arc::from).collect();
        } else if let Some(total) = comment.strip_prefix("Total number of Nodes:") {
            self.total = total.trim().parse().ok();
        } else if let Some(dag) = comment.strip_prefix("the ").and_then(|rest| rest.strip_suffix(" DAG file")) {
            self.dag = Some(dag.into());
        }
    }
}
