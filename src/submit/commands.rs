//! What HTCondor does with a command whose value differs between the jobs of one cluster.

/// Each job gets its own value.
const PER_JOB: &[&str] = &[
    "arguments",
    "args",
    "input",
    "stdin",
    "output",
    "stdout",
    "error",
    "stderr",
    "log",
    "userlog",
    "initialdir",
    "initial_dir",
    "iwd",
    "executable",
    "transfer_input_files",
    "transfer_output_files",
    "transfer_output_remaps",
    "request_memory",
    "request_disk",
    "request_cpus",
    "priority",
    "batch_name",
    "submit_event_user_notes",
];
/// Every job gets the first job's value.
const FIRST_JOB_ONLY: &[&str] = &[
    "universe",
    "container_image",
    "docker_image",
    "getenv",
    "x509userproxy",
    "use_x509userproxy",
    "max_materialize",
    "max_idle",
];
/// Other commands that submit files also use as macros.
const OTHERS: &[&str] = &["environment", "env", "requirements", "rank", "shell", "description", "max_retries"];

/// Each list is one command's names. HTCondor takes the first that is set.
const ALIASES: &[&[&str]] = &[
    ARGUMENTS,
    EXECUTABLE,
    INITIAL_DIR,
    INPUT,
    OUTPUT,
    ERROR,
    LOG,
    ENVIRONMENT,
    &["request_memory", "RequestMemory"],
    &["request_disk", "RequestDisk"],
    &["request_cpus", "RequestCpus"],
    &["request_gpus", "RequestGpus"],
    &["transfer_input_files", "TransferInputFiles"],
    &["transfer_output_files", "TransferOutputFiles"],
    &["transfer_output_remaps", "TransferOutputRemaps"],
    &["should_transfer_files", "ShouldTransferFiles"],
    &["transfer_executable", "TransferExecutable"],
    &["container_image", "ContainerImage"],
    &["docker_image", "DockerImage"],
    &["batch_name", "JobBatchName"],
    &["priority", "prio", "JobPrio"],
];
pub(super) const ARGUMENTS: &[&str] = &["arguments", "args"];
pub(super) const EXECUTABLE: &[&str] = &["executable", "cmd"];
pub(super) const INITIAL_DIR: &[&str] = &["initialdir", "iwd", "initial_dir", "job_iwd"];
pub(super) const INPUT: &[&str] = &["input", "stdin"];
pub(super) const OUTPUT: &[&str] = &["output", "stdout"];
pub(super) const ERROR: &[&str] = &["error", "stderr"];
pub(super) const LOG: &[&str] = &["log", "userlog"];
pub(super) const ENVIRONMENT: &[&str] = &["environment", "env"];

fn is_among(names: &[&str], name: &str) -> bool {
    names.iter().any(|known| known.eq_ignore_ascii_case(name))
}

/// All the names of the command that `name` is one name of.
pub(super) fn names_of(name: &str) -> Vec<&str> {
    ALIASES.iter().find(|names| is_among(names, name)).map_or(vec![name], |names| names.to_vec())
}

/// The attribute that `MY.Name` or `+Name` sets.
pub(super) fn custom_attribute(name: &str) -> Option<&str> {
    let (prefix, attribute) = name.split_once('.')?;
    prefix.eq_ignore_ascii_case("my").then_some(attribute)
}

pub(super) fn is_per_job(name: &str) -> bool {
    is_among(PER_JOB, name) || custom_attribute(name).is_some()
}

pub(super) fn is_first_job_only(name: &str) -> bool {
    is_among(FIRST_JOB_ONLY, name)
}

/// Whether it is surely a command, even if another line uses it as a macro.
pub(super) fn is_known_command(name: &str) -> bool {
    is_per_job(name) || is_first_job_only(name) || is_among(OTHERS, name) || name.starts_with("request_")
}
