//! Commands that are safe to paste.

/// The words as one command. A control character could not be shown as it is, so it gives `None`.
pub(crate) fn command<'w>(words: impl IntoIterator<Item = &'w str>) -> Option<String> {
    Some(words.into_iter().map(quote).collect::<Option<Vec<_>>>()?.join(" "))
}

pub(crate) fn quote(word: &str) -> Option<String> {
    if word.chars().any(crate::os::is_unprintable) {
        return None;
    }
    // shlex would use double quotes where it can, and those don't stop history expansion.
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-+:@,=".contains(c));
    Some(if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_back_each_word_as_it_was() {
        let words = ["it's", "$(touch x)", "a b;c", "`id` !! \"", "", "~/*"];
        let line = command(["printf", "%s\\n"].into_iter().chain(words)).unwrap();
        let output = std::process::Command::new("sh").args(["-c", &line]).output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap().lines().collect::<Vec<_>>(), words);
        assert_eq!(command(["ls", "a\x1b[2J"]), None);
    }
}
