//! Commands that are safe to paste.

use std::path::Path;

/// A shell command, kept as words until it is shown.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Command(Vec<Part>);

#[derive(Clone, Debug, PartialEq)]
enum Part {
    Word(String),
    /// A word that is the output of another command.
    Output(Command),
    /// It is not quoted, and has its own spaces.
    Syntax(String),
}

impl Command {
    pub fn new(words: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self(Vec::new()).args(words)
    }

    /// A line that a site's profile gives, as it is to be typed.
    pub fn verbatim(line: &str) -> Self {
        Self(vec![Part::Syntax(line.into())])
    }

    pub fn arg(self, word: impl AsRef<str>) -> Self {
        self.args([word])
    }

    pub fn args(mut self, words: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.0.extend(words.into_iter().map(|word| Part::Word(word.as_ref().into())));
        self
    }

    /// Adds the output of `inner` as one argument.
    pub fn arg_from(mut self, inner: Self) -> Self {
        self.0.push(Part::Output(inner));
        self
    }

    pub fn pipe(self, next: Self) -> Self {
        self.join(" | ", next)
    }

    /// `next` runs only if this succeeds.
    pub fn and(self, next: Self) -> Self {
        self.join(" && ", next)
    }

    /// `next` runs whether or not this succeeds.
    pub fn then(self, next: Self) -> Self {
        self.join("; ", next)
    }

    /// Runs it in `folder`, and leaves the user's shell where it is.
    pub fn in_folder(self, folder: &Path) -> Self {
        if folder.as_os_str().is_empty() || folder == Path::new(".") {
            return self;
        }
        let inner = Self::new(["cd", &path_argument(folder)]).and(self);
        Self([vec![Part::Syntax("(".into())], inner.0, vec![Part::Syntax(")".into())]].concat())
    }

    fn join(mut self, operator: &str, next: Self) -> Self {
        self.0.push(Part::Syntax(operator.into()));
        self.0.extend(next.0);
        self
    }

    /// `None` if it needs a shell.
    pub fn into_words(self) -> Option<Vec<String>> {
        self.0.into_iter().map(|part| if let Part::Word(word) = part { Some(word) } else { None }).collect()
    }

    /// `None` if a word has a control character, which could not be shown as it is.
    pub fn line(&self) -> Option<String> {
        let mut line = String::new();
        let mut follows_a_word = false;
        for part in &self.0 {
            let is_a_word = !matches!(part, Part::Syntax(_));
            if is_a_word && follows_a_word {
                line.push(' ');
            }
            match part {
                Part::Word(word) => line += &quote(word)?,
                Part::Output(inner) => line += &format!("\"$({})\"", inner.line()?),
                Part::Syntax(syntax) => line += syntax,
            }
            follows_a_word = is_a_word;
        }
        Some(line)
    }
}

/// The words as one line.
pub(crate) fn command<'w>(words: impl IntoIterator<Item = &'w str>) -> Option<String> {
    Command::new(words).line()
}

/// The path in a form that no program takes for an option.
pub(crate) fn path_argument(path: &Path) -> String {
    let path = path.to_string_lossy();
    if path.starts_with('-') { format!("./{path}") } else { path.into_owned() }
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
