//! A job's arguments, in HTCondor's two syntaxes.

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Arguments {
    /// As the job's ad has them.
    pub text: String,
    /// Whether single quotes hold a word together, as in the ad's `Arguments` and not its `Args`.
    pub has_quoting: bool,
}

impl Arguments {
    /// From the value of the `arguments` command.
    pub(super) fn of_command(value: &str) -> Self {
        match value.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')) {
            Some(inner) => Self { text: inner.trim().replace("\"\"", "\""), has_quoting: true },
            None => {
                let words: Vec<&str> = value.split_ascii_whitespace().collect();
                Self { text: words.join(" ").replace("\\\"", "\""), has_quoting: false }
            }
        }
    }

    /// From the value of the `shell` command, which `/bin/sh` runs.
    pub(super) fn of_shell(line: &str) -> Self {
        Self { text: format!("-c '{}'", line.replace('\'', "''")), has_quoting: true }
    }

    /// From the ad's `Arguments` and `Args`, of which HTCondor sets one.
    pub(super) fn of_ad(quoted: Option<&str>, plain: Option<&str>) -> Option<Self> {
        match (quoted, plain) {
            (None | Some(""), Some(text)) => Some(Self { text: text.into(), has_quoting: false }),
            (quoted, _) => Some(Self { text: quoted?.into(), has_quoting: true }),
        }
    }

    /// The value of the `arguments` command that gives these.
    pub(super) fn as_command(&self) -> String {
        match self.has_quoting {
            true if self.text.is_empty() => String::new(),
            true => format!("\"{}\"", self.text.replace('"', "\"\"")),
            false => self.text.replace('"', "\\\""),
        }
    }

    /// One spelling for all the ways to write the same words.
    pub(super) fn normalized(&self) -> String {
        self.words().join(" ")
    }

    /// What the program is given.
    pub fn words(&self) -> Vec<String> {
        let mut words = Vec::new();
        let mut word: Option<String> = None;
        let mut is_in_quotes = false;
        let mut characters = self.text.chars().peekable();
        while let Some(c) = characters.next() {
            if c.is_ascii_whitespace() && !is_in_quotes {
                words.extend(word.take());
                continue;
            }
            let word = word.get_or_insert_default();
            if c != '\'' || !self.has_quoting || (is_in_quotes && characters.next_if_eq(&'\'').is_some()) {
                word.push(c);
            } else {
                is_in_quotes = !is_in_quotes;
            }
        }
        words.extend(word);
        words
    }
}
