//! CSV that a spreadsheet reads as data, and never as formulas.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::Value;

use super::printable;

/// Writes the `columns` of each row, which serializes to an object.
pub(crate) fn write(out: impl Write, columns: &[&str], rows: impl Iterator<Item = impl Serialize>) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    // The conversion that csv offers would hide a closed pipe.
    let plain = |error: csv::Error| {
        if let csv::ErrorKind::Io(error) = error.kind() { error.kind().into() } else { io::Error::other(error) }
    };
    writer.write_record(columns).map_err(plain)?;
    for row in rows {
        let row = serde_json::to_value(row)?;
        writer.write_record(columns.iter().map(|column| field(&row[column]))).map_err(plain)?;
    }
    writer.flush()
}

fn field(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) if text.trim_start().starts_with(['=', '+', '-', '@']) => format!("'{}", printable(text)),
        Value::String(text) => printable(text).into_owned(),
        other => other.to_string(),
    }
}
