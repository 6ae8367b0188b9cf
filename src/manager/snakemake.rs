//! Snakemake's console text, which it also keeps in `.snakemake/log`, one file for each run.

use rustc_hash::FxHashMap;

use super::TaskName;

/// The console logs, from the folder that Snakemake runs in. Their names sort by time.
pub(crate) const CONSOLE_LOGS: &str = ".snakemake/log/*.snakemake.log";

#[derive(Debug, Default)]
pub(crate) struct Console {
    /// By cluster. Each job is a cluster of its own.
    pub jobs: FxHashMap<i32, ConsoleJob>,
    pub stage: Stage,
    /// Its last line says that it is working out which jobs to run.
    pub is_planning: bool,
    /// Its first error, with the number of that line.
    pub error: Option<(usize, String)>,
    /// The event log, from the folder that Snakemake runs in.
    pub event_log: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    /// It has planned no jobs. It may be about to, or be a command such as `snakemake --unlock`.
    #[default]
    Starting,
    Running,
    /// All its steps are done, or there were none.
    Finished,
    Stopped,
}

#[derive(Debug, Default)]
pub(crate) struct ConsoleJob {
    pub name: TaskName,
    /// The last that was said of it.
    pub report: Option<JobReport>,
    /// Snakemake has counted it as failed, and no longer looks at it.
    pub is_given_up: bool,
}

#[derive(Debug, PartialEq)]
pub(crate) enum JobReport {
    Succeeded,
    Exited(i32),
    /// With the reason.
    Held(String),
}

/// The indented lines under `rule NAME:`.
#[derive(Default)]
struct Block<'t> {
    rule: &'t str,
    number: Option<&'t str>,
    wildcards: &'t str,
}

#[derive(Default)]
struct Parser<'t> {
    console: Console,
    block: Option<Block<'t>>,
    /// By Snakemake's number for the job.
    blocks: FxHashMap<&'t str, Block<'t>>,
    /// The rule of the `Error in rule NAME:` that the current line is under.
    failed_rule: Option<&'t str>,
}

impl Console {
    pub fn parse(text: &str) -> Self {
        let mut parser = Parser::default();
        let mut lines = text.lines().map(str::trim_end).enumerate().peekable();
        while let Some((index, line)) = lines.next() {
            parser.read_block(line);
            parser.read_job(line.trim_start());
            parser.read_stage(line);
            if parser.console.error.is_none() && is_error(line) {
                let message = lines.peek().map_or("", |(_, next)| next.trim()).trim_start_matches("message: None");
                parser.console.error = Some((index + 1, format!("{line} {message}").trim_end().into()));
            }
        }
        let mut console = parser.console;
        console.is_planning = text.trim_end().ends_with("Building DAG of jobs...");
        // An error before the first job ends the run, with no closing lines.
        if console.error.is_some() && console.stage == Stage::Starting {
            console.stage = Stage::Stopped;
        }
        console
    }

    pub fn has_ended(&self) -> bool {
        self.stage >= Stage::Finished
    }
}

fn is_error(line: &str) -> bool {
    let first_word = line.split([' ', ':']).next().unwrap_or_default();
    // A second `snakemake` that finds the lock says nothing about the first.
    let is_exception =
        first_word != "LockException" && ["Error", "Exception"].iter().any(|it| first_word.ends_with(it));
    is_exception && line.ends_with(':')
}

impl<'t> Parser<'t> {
    fn read_block(&mut self, line: &'t str) {
        if line.starts_with([' ', '\t']) {
            match (&mut self.block, line.trim_start().split_once(": ")) {
                (Some(block), Some(("jobid", number))) => block.number = Some(number),
                (Some(block), Some(("wildcards", wildcards))) => block.wildcards = wildcards,
                _ => {}
            }
            return;
        }
        if let Some(block) = self.block.take()
            && let Some(number) = block.number
        {
            self.blocks.insert(number, block);
        }
        let heading = |start| line.strip_prefix(start).and_then(|rest: &'t str| rest.strip_suffix(':'));
        self.block = heading("rule ").or(heading("checkpoint ")).map(|rule| Block { rule, ..Block::default() });
        self.failed_rule = heading("Error in rule ");
    }

    /// `Job 4 submitted to HTCondor Cluster ID 12 with batch name count-4`, and what it says of that job later.
    fn read_job(&mut self, line: &str) -> Option<()> {
        if let Some(log) = line.strip_prefix("The logs of the HTCondor job are stored in ") {
            self.console.event_log.get_or_insert_with(|| log.into());
        }
        let (number, rest) = line.trim_start_matches("message: ").strip_prefix("Job ")?.split_once(' ')?;
        let (_, rest) = rest.split_once(" HTCondor Cluster ID ")?;
        let (cluster, news) = rest.split_once(' ').unwrap_or((rest, ""));
        let job = self.console.jobs.entry(cluster.parse().ok()?).or_default();
        let block = self.blocks.get(number);
        let by_batch =
            news.strip_prefix("with batch name ").and_then(|batch| batch.strip_suffix(number)?.strip_suffix('-'));
        let name = TaskName {
            group: block.map(|block| block.rule).or(by_batch).or(self.failed_rule).map(String::from),
            task: block.map(|block| block.wildcards.replace(", ", ",")),
            number: Some(number.into()),
            ..TaskName::default()
        };
        job.name = std::mem::take(&mut job.name).or(name);
        job.is_given_up |= line.starts_with("message: ");
        job.report = report(news);
        self.console.stage = self.console.stage.max(Stage::Running);
        Some(())
    }

    fn read_stage(&mut self, line: &str) {
        const STOPS: [&str; 4] = [
            "Exiting because a job execution failed",
            "Terminating processes on user request",
            "At least one job did not complete successfully",
            "Complete log",
        ];
        let stage = &mut self.console.stage;
        if line == "Job stats:" {
            *stage = Stage::Running;
        } else if line.starts_with("Nothing to be done") || line.ends_with(" steps (100%) done") {
            *stage = Stage::Finished;
        } else if *stage == Stage::Running && STOPS.iter().any(|start| line.starts_with(start)) {
            *stage = Stage::Stopped;
        }
    }
}

fn report(news: &str) -> Option<JobReport> {
    const AFTER_REASON: [&str; 2] = [". Will fail in ", "For further error details"];
    if let Some(rest) = news.strip_prefix("completed but failed with ExitCode ") {
        return rest.split('.').next()?.parse().ok().map(JobReport::Exited);
    }
    if news.starts_with("was successful") {
        return Some(JobReport::Succeeded);
    }
    let reason = news.strip_prefix("is held: ").or_else(|| Some(news.split_once(". Hold reason: ")?.1))?;
    let reason = AFTER_REASON.iter().find_map(|end| reason.split_once(end)).map_or(reason, |it| it.0);
    Some(JobReport::Held(reason.into()))
}
