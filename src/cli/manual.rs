//! Completions and the man page, both made from the same definitions as `--help`.

use anyhow::Result;
use clap::CommandFactory;
use clap_mangen::Man;

use super::output::print;
use super::{Command, Exit};

#[derive(clap::Args)]
pub(super) struct Completions {
    #[arg(ignore_case = true)]
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self) -> Result<Exit> {
        // clap_complete panics if a write fails, so it writes to memory.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Command::command(), "htlog", &mut script);
        print(|out| out.write_all(&script)).map(|()| Exit::Done)
    }
}

const GROUPS: [(&str, &[&str]); 5] = [
    ("Before you submit", &["check", "doctor"]),
    ("While the jobs run", &["watch", "fix", "wait", "holds"]),
    ("After the jobs end", &["status", "show", "rerun", "usage"]),
    ("Lists", &["jobs", "dags", "maps", "events", "tail"]),
    ("Help", &["explain", "report", "completions", "man"]),
];

/// Lists the commands in `--help` by when a user needs them. clap has no headings for commands.
pub(super) fn with_groups(parser: clap::Command) -> clap::Command {
    let mut list = String::new();
    for (heading, names) in GROUPS {
        list += &format!("{heading}:\n");
        for command in names.iter().filter_map(|name| parser.find_subcommand(name)) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            list += &format!("  {:12} {}\n", command.get_name(), about.split(". ").next().unwrap_or_default());
        }
        list += "\n";
    }
    parser.help_template(format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{list}Options:\n{{options}}{{after-help}}"
    ))
}

/// One page, with a section for each command.
pub(super) fn man_page() -> Result<Exit> {
    let mut root = Command::command().disable_help_subcommand(true);
    root.build();
    let mut page = Vec::new();
    let man = Man::new(root.clone());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_description_section(&mut page)?;
    let mut text = String::from_utf8(page)? + &examples(&root);
    for command in root.get_subcommands() {
        let (man, mut section) = (Man::new(command.clone()), Vec::new());
        man.render_synopsis_section(&mut section)?;
        man.render_description_section(&mut section)?;
        man.render_options_section(&mut section)?;
        let body = String::from_utf8(section)?
            .lines()
            .map(|line| if line.starts_with(".SH") { ".PP" } else { line })
            .collect::<Vec<_>>()
            .join("\n");
        text += &format!(".SH \"HTLOG {}\"\n{body}\n{}", command.get_name().to_uppercase(), examples(command));
    }
    print(|out| out.write_all(text.as_bytes())).map(|()| Exit::Done)
}

fn examples(command: &clap::Command) -> String {
    command
        .get_after_help()
        .map(|text| format!(".PP\n.nf\n{}\n.fi\n", text.to_string().replace('-', "\\-")))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_command_is_in_one_group() {
        let parser = Command::command();
        let mut commands: Vec<&str> = parser.get_subcommands().map(clap::Command::get_name).collect();
        let mut grouped: Vec<&str> = GROUPS.iter().flat_map(|(_, names)| names.iter().copied()).collect();
        commands.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(grouped, commands);
    }
}
