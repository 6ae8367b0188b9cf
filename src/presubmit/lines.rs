//! Mistakes in the text of a submit file.

use rustc_hash::FxHashSet;

use super::mistakes::{Mistake, Mistakes};
use super::spelling::{self, REQUESTS, is_attribute, is_command, plain};
use crate::diagnose::RuleId::{self, CommentInValue, InputMissing, MisspeltCommand, NoJobs, SubmitSyntax};
use crate::event::expression::Expression;
use crate::submit::{self, Line, NO_FILE, Place, Problem, ProblemKind, Proc, SubmitFile, Text};

const EXPRESSIONS: &str = "requirements rank requiregpus periodichold periodicrelease periodicremove onexithold \
    onexitremove requestmemory requestdisk requestcpus requestgpus maxretries";
/// Each command with the values that it takes.
const CHOICES: [(&str, &str); 4] = [
    ("universe", "vanilla container docker local scheduler parallel grid java vm"),
    ("shouldtransferfiles", "YES NO IF_NEEDED TRUE FALSE"),
    ("whentotransferoutput", "ON_EXIT ON_EXIT_OR_EVICT ON_SUCCESS NEVER"),
    ("notification", "Never Error Complete Always Start"),
];
const BUILT_IN_MACROS: [&str; 6] = ["Cluster", "ClusterId", "Process", "ProcId", "Step", "ItemIndex"];
const NO_BREAK_SPACE: &str = "\u{a0}";
/// The lines of later `queue` statements are mostly the same.
const MAX_STATEMENTS: usize = 20;

/// `node` is the DAG node that uses the file.
pub(super) fn check(file: &SubmitFile, node: Option<&str>, mistakes: &mut Mistakes) {
    let places = file.problems().iter().map(|it| &it.place).chain(file.lines().map(|it| it.place));
    for place in places.filter(|place| place.text.contains(NO_BREAK_SPACE)) {
        let mistake = Mistake::new(SubmitSyntax, place, "this is a no-break space, which HTCondor takes for a letter");
        let mistake = mistake.at(NO_BREAK_SPACE).corrected(place.text.replace(NO_BREAK_SPACE, " "));
        mistakes.add_miswritten(mistake.fix("Type the spaces again. Text from a web page or a PDF often has these."));
    }
    file.problems().iter().for_each(|problem| add_problem(problem, mistakes));
    let with_macros = file.texts().filter(|text| text.contains('$'));
    let words = with_macros.flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && !"_.".contains(c)));
    let used: FxHashSet<String> = words.map(str::to_ascii_lowercase).collect();
    let counts = |line: &Line<'_>| is_command(line.name) || used.contains(&line.name.to_ascii_lowercase());
    let names: FxHashSet<String> = file.lines().map(|line| plain(line.name)).collect();
    for line in file.lines() {
        if let Some(mistake) = if counts(&line) { comment(line) } else { misspelt(line, &names) } {
            mistakes.add_miswritten(mistake);
        }
    }
    if let Some(line) = file.unused_lines().find(counts) {
        let mistake =
            Mistake::new(RuleId::LineIgnored, line.place, "this line is after the last `queue`, so no job gets it");
        mistakes.add(mistake.at(&line.place.text).fix("Move it above the `queue` statement."));
    }
    let mut told = FxHashSet::default();
    for job in file.templates().take(MAX_STATEMENTS) {
        for line in job.lines().filter(counts) {
            let undefined = undefined(&job, line.value, line.place, node, &mut told);
            if let Some(mistake) = undefined.or_else(|| refused(&job, line)) {
                mistakes.add_miswritten(mistake);
            }
        }
        let queue = job.queue_place();
        if let Some(mistake) = undefined(&job, &queue.text, queue, node, &mut told) {
            mistakes.add(mistake);
        }
        if job.has_no_items() {
            mistakes.add(Mistake::new(NoJobs, queue, "this statement makes no job").fix(NoJobs.rule().advice));
        }
        // DAGMan keeps a log of its own.
        if node.is_none() && job.log().is_none_or(|log| log.known().as_deref() == Some(NO_FILE)) {
            let mistake = Mistake::new(RuleId::NoLog, job.place_of("log"), "the jobs will have no log");
            let text = "Write `log = job.log` before the `queue` statement. Without a log, nobody can tell later why \
                        a job failed.";
            mistakes.add(mistake.fix(text));
        }
    }
}

fn add_problem(problem: &Problem, mistakes: &mut Mistakes) {
    let Problem { place, kind, text } = problem;
    let refused = |rule, why: &str| Mistake::new(rule, place, format!("condor_submit will refuse this line: {why}"));
    mistakes.add_miswritten(match kind {
        ProblemKind::Unknown | ProblemKind::UnknownItems => return mistakes.cannot_check(problem.to_string()),
        ProblemKind::Syntax => match place.text.split_once('#').filter(|_| text.contains("queue")) {
            Some((before, after)) => refused(CommentInValue, "a comment can't follow `queue`")
                .at(&format!("#{after}"))
                .corrected(before.trim_end())
                .fix(CommentInValue.rule().advice)
                .error_if(true),
            None => refused(SubmitSyntax, text).fix("Write it as `name = value`. For a comment, start it with `#`."),
        },
        ProblemKind::Stop => refused(SubmitSyntax, "the file itself stops here")
            .fix("Do what the line says. If you give a macro on the command line, give it to `htlog check` too."),
        ProblemKind::MissingInclude => refused(InputMissing, text).fix("Correct the path, or make the file."),
        ProblemKind::MissingItems => refused(InputMissing, text)
            .fix("Correct the path, or make the file. If this is a command, write `|` after it."),
        ProblemKind::NoQueue => Mistake::new(NoJobs, place, "the file has no `queue` statement")
            .fix("Add `queue` as its last line, unless you give `-queue` or `-interactive` to condor_submit."),
    });
}

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|known| known.eq_ignore_ascii_case(name))
}

fn is_expression(name: &str) -> bool {
    is_attribute(name) || is_among(EXPRESSIONS, &plain(name))
}

fn choices_of(name: &str) -> Option<&'static str> {
    CHOICES.iter().find(|(command, _)| *command == plain(name)).map(|&(_, choices)| choices)
}

fn comment(Line { name, value, place }: Line<'_>) -> Option<Mistake> {
    let is_in_quotes = |before: &str| ['"', '\''].iter().any(|&quote| before.matches(quote).count() % 2 == 1);
    let (at, _) = value.match_indices('#').take(10).find(|&(at, _)| {
        let before = &value[..at];
        before.ends_with([' ', '\t']) && !is_in_quotes(before)
    })?;
    // A shell takes it for a comment itself.
    if plain(name) == "shell" {
        return None;
    }
    let is_refused = is_expression(name) || choices_of(name).is_some() || plain(name).starts_with("stream");
    let effect = if is_refused { ", so condor_submit will refuse the line" } else { "" };
    let mistake = Mistake::new(CommentInValue, place, format!("the comment is part of the value{effect}"));
    let mistake = mistake.at(&value[at..]).fix(CommentInValue.rule().advice).error_if(is_refused);
    Some(mistake.corrected(place.text.strip_suffix(&value[at..])?.trim_end()))
}

/// `line` is no command, and no other line uses it.
fn misspelt(Line { name, place, .. }: Line<'_>, names: &FxHashSet<String>) -> Option<Mistake> {
    let meant = spelling::likely(name, spelling::commands())?;
    // condor_submit knows these two slips, and ignores them.
    let is_a_resource = REQUESTS.contains(&meant)
        && name.to_ascii_lowercase().starts_with("request_")
        && !is_among("request_cpu request_gpu", name);
    if names.contains(&plain(meant)) && !is_a_resource {
        return None;
    }
    let effect = if is_a_resource { "the jobs will never start" } else { "HTCondor ignores this line" };
    let mistake = Mistake::new(MisspeltCommand, place, format!("`{name}` is no submit command, so {effect}"));
    Some(mistake.replacing(name, meant).fix(format!("Write `{meant}`, if you meant that.")).error_if(is_a_resource))
}

/// `told` has the macros that were reported, since several lines mostly use one.
fn undefined(
    job: &Proc<'_>,
    text: &str,
    place: &Place,
    node: Option<&str>,
    told: &mut FxHashSet<String>,
) -> Option<Mistake> {
    let name = job.undefined_in(text).into_iter().find(|name| told.insert(name.to_ascii_lowercase()))?;
    let of_node = node.map(|node| format!(" for node \"{node}\"")).unwrap_or_default();
    let summary = format!("`$({name})` is not defined{of_node}, so it is empty");
    let (mistake, word) = (Mistake::new(RuleId::UndefinedMacro, place, summary), format!("$({name})"));
    let known = job.macro_names().filter(|known| !is_command(known)).take(1000).chain(BUILT_IN_MACROS);
    let of_environment = is_among("HOME USER PWD PATH HOSTNAME", name) && name == name.to_ascii_uppercase();
    let meant = if is_among("proc", name) { Some("Process") } else { spelling::likely(name, known) };
    let meant = meant.map(|meant| format!("$({meant})"));
    Some(match (meant.or_else(|| of_environment.then(|| format!("$ENV({name})"))), node) {
        (Some(meant), _) => mistake.replacing(&word, &meant).fix(format!("Write `{meant}`, if you meant that.")),
        (None, Some(node)) => mistake.at(&word).fix(format!("Add `VARS {node} {name}=\"...\"` to the DAG.")),
        (None, None) => mistake.at(&word).fix(format!(
            "Define it in the file. If you give it to condor_submit, give it here too, as `{name}=VALUE`. If a DAG \
             gives it, check the DAG."
        )),
    })
}

/// A value that `condor_submit` can't read.
fn refused(job: &Proc<'_>, Line { name, place, .. }: Line<'_>) -> Option<Mistake> {
    let value = job.value(name).and_then(Text::known)?;
    let mistake = |why: &str| Mistake::new(SubmitSyntax, place, format!("condor_submit will refuse this line: {why}"));
    if let Some(choices) = choices_of(name).filter(|choices| !is_among(choices, &value)) {
        let mistake = mistake(&format!("`{value}` is not one of its values"));
        let mistake = mistake.fix(format!("Use one of these: {}.", choices.replace(' ', ", ")));
        let meant = spelling::likely(&value, choices.split(' ')).or(is_among("standard", &value).then_some("vanilla"));
        return Some(meant.into_iter().fold(mistake, |mistake, meant| mistake.replacing(&value, meant)));
    }
    if is_among("arguments args", name) && has_a_bare_quote(&value) {
        let text = "Put all the arguments in double quotes, and put single quotes around one that has a space: \
                    `arguments = \"a 'b c'\"`.";
        return Some(mistake("it has a double quote among the arguments").fix(text));
    }
    let is_a_size = is_among("requestmemory requestdisk", &plain(name));
    // Our parser has only the newer rules for backslashes.
    let is_sound = value.contains(['\\', '$']) || (is_a_size && submit::size(&value, 1).is_some());
    if !is_expression(name) || is_sound || Expression::parse(&value).is_some() {
        return None;
    }
    let mistake = mistake("its value is no valid expression");
    Some(match value.strip_suffix("iB").filter(|_| is_a_size) {
        Some(start) => mistake.replacing(&value, &format!("{start}B")).fix("Write the unit as KB, MB, GB or TB."),
        None => mistake.fix("Put text in plain double quotes, compare with `==`, and check the brackets."),
    })
}

fn has_a_bare_quote(arguments: &str) -> bool {
    match arguments.strip_prefix('"') {
        Some(rest) => rest.strip_suffix('"').is_none_or(|inside| inside.replace("\"\"", "").contains('"')),
        None => arguments.replace("\\\"", "").contains('"'),
    }
}
