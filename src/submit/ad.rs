//! Holds what a submit file says of a job against the job's ad.

use std::path::Path;

use super::arguments::Arguments;
use super::commands::{custom_attribute, names_of};
use super::job::Proc;
use super::launch::{NO_FILE, stream_name};
use super::macros::{Uses, literal};
use super::pattern;
use super::text::{UNKNOWN, has_escapes, lossy, path_of, text_of};
use crate::event::classad;
use crate::event::value::{Ad, Value};

/// What a command says about a job.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    /// What it runs.
    Program,
    /// Where it runs, and where its streams are.
    Place,
    Request,
    Other,
}

/// How an attribute spells a command's value.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Executable,
    Arguments,
    Folder,
    Stream,
    List,
    Environment,
    Text,
    /// With its default.
    Number(Option<&'static str>),
    /// In units of so many bytes.
    Size(u64),
    Custom,
}

/// A macro's value is read from the first of these that has it, so those that keep the text as written come first.
const SETTINGS: &[(&str, &str, Form, Role)] = &[
    ("output", "Out", Form::Stream, Role::Place),
    ("error", "Err", Form::Stream, Role::Place),
    ("input", "In", Form::Stream, Role::Place),
    ("arguments", "Arguments", Form::Arguments, Role::Program),
    ("transfer_input_files", "TransferInput", Form::List, Role::Other),
    ("transfer_output_files", "TransferOutput", Form::List, Role::Other),
    ("transfer_output_remaps", "TransferOutputRemaps", Form::Text, Role::Other),
    ("environment", "Environment", Form::Environment, Role::Other),
    ("batch_name", "JobBatchName", Form::Text, Role::Other),
    ("initialdir", "Iwd", Form::Folder, Role::Place),
    ("executable", "Cmd", Form::Executable, Role::Program),
    ("request_memory", "RequestMemory", Form::Size(1 << 20), Role::Request),
    ("request_disk", "RequestDisk", Form::Size(1 << 10), Role::Request),
    ("request_cpus", "RequestCpus", Form::Number(Some("1")), Role::Request),
    ("request_gpus", "RequestGPUs", Form::Number(Some("0")), Role::Request),
    ("priority", "JobPrio", Form::Number(Some("0")), Role::Other),
    ("max_retries", "JobMaxRetries", Form::Number(None), Role::Other),
    ("allowed_execute_duration", "AllowedExecuteDuration", Form::Number(None), Role::Other),
    ("allowed_job_duration", "AllowedJobDuration", Form::Number(None), Role::Other),
];

/// The attributes of a job's ad that a submit file sets. Expressions are left out.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Attributes {
    values: Vec<(Box<str>, Literal)>,
    /// Whether the ad had all its attributes, so that a missing one was not set.
    is_whole: bool,
    is_spooled: bool,
}

#[derive(Clone, Debug, PartialEq)]
enum Literal {
    Text(Box<str>),
    /// A number or a boolean.
    Plain(Box<str>),
}

impl Attributes {
    pub(super) fn of(ad: &Ad<'_>) -> Self {
        // Every job has this attribute, and no query asks for it by name.
        let is_whole = ad.get("MinHosts").is_some();
        let is_wanted = |name: &str| {
            let compared = SETTINGS.iter().map(|setting| setting.1);
            compared.chain(["Args", "JobSubmitFile"]).any(|wanted| wanted.eq_ignore_ascii_case(name))
        };
        let is_spooled = ad.get("SUBMIT_Iwd").is_some();
        let mut values = Vec::new();
        for (name, value) in ad.iter().filter(|(name, _)| is_whole || is_wanted(name)) {
            // A spooled job's ad keeps what the user wrote under another name.
            let original = if is_spooled { ad.get(&format!("SUBMIT_{name}")) } else { None };
            let literal = match original.unwrap_or(value) {
                Value::Text(text) if matches!(name, "Out" | "Err") => Literal::Text(stream_name(ad, text).into()),
                Value::Text(text) => Literal::Text(text.as_ref().into()),
                Value::Integer(number) => Literal::Plain(number.to_string().into()),
                Value::Real(number) => Literal::Plain(format!("{number:?}").into()),
                Value::Bool(truth) => Literal::Plain(truth.to_string().into()),
                _ => continue,
            };
            values.push((name.into(), literal));
        }
        Self { values, is_whole, is_spooled }
    }

    fn get(&self, wanted: &str) -> Option<&Literal> {
        self.values.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value)
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.get(name).map(|(Literal::Text(text) | Literal::Plain(text))| &**text)
    }

    fn arguments(&self) -> Option<Arguments> {
        Arguments::of_ad(self.text("Arguments"), self.text("Args"))
    }

    pub(super) fn len(&self) -> usize {
        self.values.len()
    }

    /// Whether it tells enough to recognise the job by.
    pub fn tells_the_command(&self) -> bool {
        self.get("Cmd").is_some() && self.arguments().is_some()
    }

    /// The submit file's name, as it was given to `condor_submit`.
    pub fn submit_file(&self) -> Option<&Path> {
        self.text("JobSubmitFile").filter(|name| !name.is_empty() && *name != "-").map(Path::new)
    }

    pub fn initial_dir(&self) -> Option<&Path> {
        self.text("Iwd").map(Path::new)
    }

    /// Whether `value` is in the job's program, arguments or files, and is not just a part of a longer word.
    pub fn mentions(&self, value: &str) -> bool {
        let has_word = |text: &str| {
            text.match_indices(value).any(|(at, _)| {
                !text[..at].ends_with(char::is_alphanumeric)
                    && !text[at + value.len()..].starts_with(char::is_alphanumeric)
            })
        };
        let names = ["Arguments", "Args", "Cmd", "Iwd", "In", "Out", "Err", "TransferInput"];
        names.into_iter().filter_map(|name| self.text(name)).any(has_word)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Verdict {
    Same,
    /// The file's value has unknown parts, and the rest agrees.
    Fits,
    Differs,
}

/// One command, as the file has it and as the ad has it.
#[derive(Clone, Debug)]
pub(crate) struct Comparison {
    pub command: String,
    pub role: Role,
    pub verdict: Verdict,
    /// The ad's value, as a submit file would write it.
    pub(super) ad_value: String,
    pub(super) uses: Uses,
    ours: String,
    /// The ad's value in the form of `ours`. A path has two: from the folder, and from the root.
    theirs: Vec<String>,
}

impl Comparison {
    pub fn in_the_file(&self) -> String {
        lossy(self.ours.replace(UNKNOWN, "*"))
    }

    pub fn in_the_ad(&self) -> String {
        self.theirs[0].clone()
    }

    pub fn uses_the_item(&self, proc: &Proc<'_>) -> bool {
        self.uses_any(proc.item_variables())
    }

    pub fn uses_any(&self, names: &[String]) -> bool {
        names.iter().any(|name| self.uses.has(name))
    }

    /// Whether the file could give another value next time. A slot's `$$(...)` stays in the ad as it is written.
    pub fn can_change(&self) -> bool {
        let is_outside = |(function, _): &(String, String)| function == "ENV" || function.starts_with("RANDOM_");
        !self.uses.unknown.is_empty() || self.uses.calls.iter().any(is_outside)
    }

    pub fn uses(&self, name: &str) -> bool {
        self.uses.has(name)
    }
}

impl Proc<'_> {
    /// `folder` is where `condor_submit` ran, with no symlink. Without it, only the names of files are compared.
    pub fn compare(&self, ad: &Attributes, folder: Option<&Path>) -> Vec<Comparison> {
        let custom = self.file.names().filter_map(|name| Some((name, custom_attribute(name)?)));
        // Sites rewrite the group, and would do so again.
        let custom = custom.filter(|(_, attribute)| !attribute.eq_ignore_ascii_case("AccountingGroup"));
        let custom = custom.map(|(name, attribute)| (name, attribute, Form::Custom, Role::Other));
        let settings = SETTINGS.iter().copied().chain(custom);
        settings.filter_map(|setting| self.compare_one(setting, ad, folder)).collect()
    }

    fn compare_one(
        &self,
        (command, attribute, form, role): (&str, &str, Form, Role),
        ad: &Attributes,
        folder: Option<&Path>,
    ) -> Option<Comparison> {
        let is_set = |name: &str| self.command(&[name]).is_some();
        let is_overruled = form != Form::Custom && self.assigned(&format!("my.{attribute}")).is_some();
        let is_made_by_htcondor = match form {
            Form::Executable => self.executable().is_none() || is_set("shell"),
            Form::Arguments => is_set("shell"),
            Form::Environment => self.command(&["getenv"]).is_some_and(|it| !it.0.eq_ignore_ascii_case("false")),
            Form::Folder => folder.is_none(),
            _ => ad.is_spooled && attribute == "TransferOutputRemaps",
        };
        if is_overruled || is_made_by_htcondor {
            return None;
        }
        let (value, uses) = self.command_with_uses(&names_of(command));
        let told = ad.text(attribute);
        let told_or_unset = told.or(ad.is_whole.then_some(""));
        let (ours, theirs, ad_value) = match form {
            Form::Stream => (if value.is_empty() { NO_FILE.into() } else { value }, vec![told?.into()], told?.into()),
            Form::Arguments => {
                let theirs = ad.arguments()?;
                (Arguments::of_command(&value).normalized(), vec![theirs.normalized()], theirs.as_command())
            }
            Form::Executable | Form::Folder => {
                let folder = folder.filter(|_| form == Form::Folder || !ad.is_spooled);
                (relative(&value, folder), vec![relative(told?, folder), told?.into()], told?.into())
            }
            Form::List => {
                // HTCondor adds a container's image to the inputs.
                let image = self.command(&["container_image"]).unwrap_or_default().0;
                let theirs = list(told_or_unset?, &image);
                (list(&value, &image), vec![theirs.clone()], theirs)
            }
            Form::Environment => {
                let theirs = Arguments { text: told_or_unset?.into(), has_quoting: true };
                let mut words = theirs.words();
                words.sort_unstable();
                (environment(&value).join(" "), vec![words.join(" ")], theirs.as_command())
            }
            Form::Text => {
                let told = told_or_unset?;
                let ad_value = if told.is_empty() { String::new() } else { format!("\"{told}\"") };
                (unquoted(&value).into(), vec![told.into()], ad_value)
            }
            Form::Number(default) => {
                let ours = if value.is_empty() { default.unwrap_or_default().into() } else { value };
                if ours.parse::<i64>().is_err() && !ours.is_empty() && !ours.contains(UNKNOWN) {
                    return None;
                }
                (ours, vec![told?.into()], told?.into())
            }
            Form::Size(unit) => {
                let is_open = value.is_empty() || value.contains(UNKNOWN);
                let ours = if is_open { value } else { size(&value, unit)?.to_string() };
                (ours, vec![told?.into()], format!("{}{}", told?, if unit == 1 << 20 { "MB" } else { "KB" }))
            }
            Form::Custom => {
                let theirs = match ad.get(attribute)? {
                    Literal::Text(text) => classad::quote(text),
                    Literal::Plain(text) => text.to_string(),
                };
                // HTCondor may spell any other value in its own way.
                let is_plain_text = value.starts_with('"') && !unquoted(&value).contains(['"', '\\']);
                if !is_plain_text && value.parse::<i64>().is_err() && !value.contains(UNKNOWN) {
                    return None;
                }
                (value, vec![theirs.clone()], theirs)
            }
        };
        let verdict = match verdict(&ours, &theirs) {
            // A size's unit is in the file, and not in the ad.
            Verdict::Differs if role == Role::Request && ours.contains(UNKNOWN) => Verdict::Fits,
            verdict => verdict,
        };
        Some(Comparison { command: command.into(), role, verdict, ad_value: literal(&ad_value), uses, ours, theirs })
    }

    /// Its macros, with those that the file leaves open read from the ad: an item, or a macro from the command line.
    ///
    /// `with_defaults` also reads a macro whose default the ad contradicts.
    pub fn macros_from(&self, ad: &Attributes, folder: Option<&Path>, with_defaults: bool) -> Vec<(String, String)> {
        let mut macros = self.macros.to_vec();
        // One value can leave another only one reading.
        loop {
            let mut open = Vec::new();
            for comparison in self.with(&macros).compare(ad, folder) {
                open.extend(comparison.uses.unknown);
                if with_defaults && comparison.verdict == Verdict::Differs && comparison.role != Role::Request {
                    open.extend(comparison.uses.defaulted);
                }
            }
            let found = self.with(&macros).read_macros(open, |proc| {
                let comparisons = proc.compare(ad, folder).into_iter();
                comparisons.flat_map(|it| it.theirs.into_iter().map(move |theirs| (it.ours.clone(), theirs))).collect()
            });
            if found.is_empty() || macros.len() > pattern::MAX_HOLES {
                return macros;
            }
            macros.extend(found);
        }
    }
}

fn verdict(ours: &str, theirs: &[String]) -> Verdict {
    // The schedd's tools don't keep a byte that is not UTF-8.
    let is_same = |theirs: &String| {
        theirs == ours
            || (has_escapes(ours) && ours.chars().filter(char::is_ascii).eq(theirs.chars().filter(char::is_ascii)))
    };
    if theirs.iter().any(is_same) {
        Verdict::Same
    } else if theirs.iter().any(|theirs| pattern::fill(ours, theirs).is_some()) {
        Verdict::Fits
    } else {
        Verdict::Differs
    }
}

/// The path from `folder`, or with no folder its last name.
fn relative(path: &str, folder: Option<&Path>) -> String {
    let Some(folder) = folder else { return path.rsplit('/').next().unwrap_or_default().into() };
    let whole: std::path::PathBuf = folder.join(path_of(path)).components().collect();
    match whole.strip_prefix(folder) {
        Ok(rest) if rest.as_os_str().is_empty() => ".".into(),
        Ok(rest) => text_of(rest),
        Err(_) => text_of(&whole),
    }
}

fn unquoted(value: &str) -> &str {
    value.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).unwrap_or(value)
}

fn list(value: &str, without: &str) -> String {
    let names = unquoted(value).split(',').map(str::trim).filter(|name| !name.is_empty() && *name != without);
    names.collect::<Vec<_>>().join(",")
}

/// Each `NAME=value` of the `environment` command, sorted.
pub(super) fn environment(value: &str) -> Vec<String> {
    let mut variables = match value.starts_with('"') {
        true => Arguments::of_command(value).words(),
        false => value.split(';').map(str::trim_start).filter(|it| !it.is_empty()).map(String::from).collect(),
    };
    variables.sort_unstable();
    variables
}

/// `2GB` or `1.5 G`, in units of `unit` bytes, which is also the unit of a bare number. `None` for an expression.
pub(crate) fn size(value: &str, unit: u64) -> Option<u64> {
    let value = value.to_ascii_uppercase();
    let number = value.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let bytes = match value[number.len()..].trim_end_matches('B') {
        "" => unit,
        "K" => 1 << 10,
        "M" => 1 << 20,
        "G" => 1 << 30,
        "T" => 1 << 40,
        _ => return None,
    };
    Some((number.trim().parse::<f64>().ok()? * bytes as f64 / unit as f64).ceil() as u64)
}
