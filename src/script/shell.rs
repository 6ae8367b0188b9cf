//! Which command of a shell script is the program, and which one's status the script exits with.

use std::ops::Range;

use super::lexer::{Command, Join, Statement, statements};
use super::{Cure, Mask, always_succeeds, file_name, is_chore};

/// A statement that is outside every function, without the keywords before it.
struct Step<'s> {
    statement: Statement<'s>,
    /// How many blocks it is in.
    depth: usize,
    /// It opens a block, or tests what a block is to do.
    is_condition: bool,
    /// Whether `set -e` and `set -o pipefail` are in force.
    options: Options,
}

#[derive(Clone, Copy, Default)]
struct Options {
    errexit: bool,
    pipefail: bool,
}

impl Options {
    fn set<'w>(&mut self, words: impl Iterator<Item = &'w str>) {
        let mut is_on = true;
        for word in words {
            match word {
                "errexit" => self.errexit = is_on,
                "pipefail" => self.pipefail = is_on,
                _ if word.starts_with(['-', '+']) && !word.starts_with("--") => {
                    is_on = word.starts_with('-');
                    if word.contains('e') {
                        self.errexit = is_on;
                    }
                }
                _ => {}
            }
        }
    }
}

impl<'s> Command<'s> {
    /// The words from the command's name on, past assignments and the likes of `time`.
    fn call(&self) -> &[&'s str] {
        let is_prefix = |word: &&str| {
            let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '+'));
            matches!(*word, "time" | "nohup" | "nice") || word.split_once('=').is_some_and(|(name, _)| is_name(name))
        };
        &self.words[self.words.iter().take_while(|word| is_prefix(word)).count()..]
    }

    /// An assignment has the name of the command that does nothing.
    fn name(&self) -> &'s str {
        self.call().first().map_or(":", |word| file_name(word))
    }

    fn is_program(&self) -> bool {
        let is_run_by_conda = matches!(self.call(), ["conda" | "mamba" | "micromamba", "run", ..]);
        let is_a_query = matches!(self.call(), [_, "--version" | "-V"] | [_, "-m", "pip" | "venv", ..]);
        is_run_by_conda || !(is_chore(self.name()) || is_a_query || self.name().starts_with(['(', '>']))
    }

    /// It may end the script with a status other than 0.
    fn may_fail_the_script(&self) -> bool {
        match self.call() {
            ["exit"] => self.join == Join::Or,
            ["exit", status, ..] => *status != "0",
            ["[" | "[[" | "test" | "false", ..] => true,
            _ => false,
        }
    }
}

impl Step<'_> {
    fn program(&self) -> Option<&Command<'_>> {
        self.statement.commands.iter().find(|command| command.is_program())
    }

    /// Whether the stderr names its program, or the script that it gives to an interpreter.
    fn is_named_in(&self, stderr: &str) -> bool {
        let words = self.program().map_or(&[][..], Command::call).iter().take(3);
        let mut files = words.filter(|word| word.contains('.')).map(|word| file_name(word.trim_matches(['"', '\''])));
        files.any(|file| file.len() > 2 && stderr.contains(file))
    }
}

pub(super) fn find_mask<'w>(
    script: &str,
    shell: &str,
    flags: impl Iterator<Item = &'w str>,
    stderr: &str,
) -> Option<Mask> {
    let mut options = Options::default();
    options.set(flags);
    let (steps, functions) = steps(statements(script)?, options)?;
    let programs: Vec<usize> = (0..steps.len()).filter(|&index| steps[index].program().is_some()).collect();
    let named = programs.iter().rfind(|&&index| steps[index].is_named_in(stderr));
    let index = *named.or(programs.last())?;
    let (step, later) = (&steps[index], &steps[index + 1..]);
    let program = step.program()?;
    let after_program = || step.statement.commands.iter().filter(|command| command.bytes.start > program.bytes.start);
    let is_checked = after_program()
        .chain(later.iter().filter(|step| !step.is_condition).flat_map(|step| &step.statement.commands))
        .any(Command::may_fail_the_script);
    let is_unusual = program.name() == "exec" || functions.contains(&program.name()) || step.statement.is_in_background;
    if is_checked || is_unusual || step.is_condition {
        return None;
    }
    let bytes = step.statement.bytes();
    let mask = |hider: &Command<'_>, cure| Mask {
        line: line_of(script, hider.bytes.start),
        command: script[hider.bytes.clone()].lines().next().unwrap_or_default().into(),
        always_succeeds: always_succeeds(hider.name()),
        cure,
    };
    if let Some(fallback) = after_program().find(|command| command.join == Join::Or) {
        let cure = replace(script, fallback.bytes.start..bytes.end, "exit")?;
        return (!fallback.is_program() && fallback.name() != "{").then(|| mask(fallback, cure));
    }
    let filter = after_program().take_while(|command| command.join == Join::Pipe).last();
    if let Some(filter) = filter.filter(|_| !step.options.pipefail) {
        // Older versions of dash have no `pipefail`.
        if matches!(shell, "sh" | "dash") || filter.is_program() {
            return None;
        }
        let one_line = format!("set -o pipefail; {} || exit", &script[bytes.clone()]);
        let cure = replace(script, bytes.clone(), &one_line);
        return Some(mask(filter, cure.unwrap_or_else(|| insert(script, step, "set -eo pipefail"))));
    }
    if step.options.errexit {
        return None;
    }
    // A bare `exit` passes on the status of the command before it.
    let mut later = later.iter().filter(|step| step.statement.commands[0].words != ["exit"]);
    let last = later.rfind(|step| step.depth == 0)?.statement.commands.first()?;
    let cure = if named.is_some() || programs.len() == 1 {
        replace(script, bytes.end..bytes.end, " || exit")?
    } else {
        insert(script, programs.iter().map(|&index| &steps[index]).next()?, "set -e")
    };
    (!functions.contains(&last.name())).then(|| mask(last, cure))
}

pub(super) fn passes_on_status<'w>(script: &str, flags: impl Iterator<Item = &'w str>, program: &str) -> bool {
    let mut options = Options::default();
    options.set(flags);
    let Some((steps, _)) = statements(script).and_then(|statements| steps(statements, options)) else { return false };
    let Some(index) = steps.iter().rposition(|step| step.is_named_in(program)) else { return false };
    let step = &steps[index];
    let [command] = &step.statement.commands[..] else { return false };
    let is_last = index + 1 == steps.len() && step.depth == 0;
    let ends_the_script = is_last || step.options.errexit || command.name() == "exec";
    ends_the_script && !step.is_condition && !step.statement.is_in_background
}

/// The steps, and the names of the functions. `None` if a `trap` may set the status, or the blocks don't match.
fn steps(statements: Vec<Statement<'_>>, mut options: Options) -> Option<(Vec<Step<'_>>, Vec<&str>)> {
    let (mut steps, mut functions) = (Vec::new(), Vec::new());
    let (mut depth, mut function_depth) = (0_usize, None);
    for mut statement in statements {
        // A `case` pattern, such as `a)`, comes before its command as `then` does. In `a|b)`, the bar is no pipe.
        let is_pattern = |word: &str| word.ends_with(')') && !word.contains('(');
        let alternatives = statement.commands.iter().position(|command| is_pattern(command.words[0]));
        statement.commands.drain(..alternatives.unwrap_or(0));
        let opened_groups = statement.commands[1..].iter().filter(|command| command.words[0] == "{").count();
        let first = &mut statement.commands[0];
        if let ["function", name, ..] | [name, "()", ..] = first.words[..] {
            functions.push(name.trim_end_matches("()"));
            function_depth.get_or_insert(depth);
        } else if let Some((name, _)) = first.words[0].split_once("()").filter(|(name, _)| !name.contains(['=', '$'])) {
            functions.push(name);
            function_depth.get_or_insert(depth);
        }
        let keywords =
            first.words.iter().take_while(|&&word| matches!(word, "then" | "else" | "do") || is_pattern(word));
        first.words.drain(..keywords.count());
        let Some(&word) = first.words.first() else { continue };
        let is_opening = matches!(word, "if" | "for" | "while" | "until" | "case" | "select")
            || first.words.iter().any(|word| *word == "{" || word.ends_with("(){"));
        if matches!(word, "fi" | "done" | "esac" | "}") {
            depth = depth.checked_sub(1)?;
            function_depth = function_depth.filter(|&outside| depth > outside);
            continue;
        }
        match first.call() {
            ["set", words @ ..] => options.set(words.iter().copied()),
            ["trap", words @ ..] if words.iter().any(|word| *word == "ERR" || word.contains("exit")) => return None,
            _ => {}
        }
        let is_condition = is_opening || word == "elif";
        if is_condition {
            // The head of a loop or a `case` runs nothing.
            let is_test = matches!(word, "if" | "elif" | "while" | "until" | "{");
            first.words =
                if is_test { first.words[1..].iter().copied().filter(|&it| it != "!").collect() } else { Vec::new() };
        }
        if function_depth.is_none() {
            steps.push(Step { statement, depth, is_condition, options });
        }
        depth += usize::from(is_opening) + opened_groups;
    }
    (depth == 0).then_some((steps, functions))
}

fn line_of(script: &str, byte: usize) -> usize {
    script[..byte].matches('\n').count() + 1
}

/// `None` unless the bytes are on one line.
fn replace(script: &str, bytes: Range<usize>, new: &str) -> Option<Cure> {
    let before = script[..bytes.start].rsplit('\n').next()?;
    let after = script[bytes.end..].split(['\r', '\n']).next()?;
    let cure = Cure::Replace { line: line_of(script, bytes.start), text: format!("{before}{new}{after}") };
    (!script[bytes].contains('\n')).then_some(cure)
}

fn insert(script: &str, step: &Step<'_>, text: &str) -> Cure {
    Cure::InsertBefore { line: line_of(script, step.statement.bytes().start), text: text.into() }
}
