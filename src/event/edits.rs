//! For tests that a shortcut agrees with the general parser on texts near the usual one.

/// An ASCII text, and each text that has one character more, less or changed.
pub(crate) fn with_single_edits(text: &str) -> Vec<String> {
    let mut texts = vec![text.to_owned()];
    for at in 0..text.len() {
        texts.push([&text[..at], &text[at + 1..]].concat());
        for new in "\0\t\n\r \"&,-.0:9<=>@\\em}é".chars() {
            texts.push(format!("{}{new}{}", &text[..at], &text[at..]));
            texts.push(format!("{}{new}{}", &text[..at], &text[at + 1..]));
        }
    }
    texts
}
