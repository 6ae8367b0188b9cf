//! The names of submit commands, and the word that a slip was likely meant to be.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

/// The commands that people write, from the manual of `condor_submit`.
const COMMANDS: &str = "accounting_group accounting_group_user allowed_execute_duration allowed_job_duration arguments \
    batch_name checkpoint_destination checkpoint_exit_code concurrency_limits container_image container_service_names \
    container_target_dir cron_day_of_month cron_day_of_week cron_hour cron_minute cron_month cuda_version deferral_time \
    deferral_window description docker_image docker_network_type docker_pull_policy environment error executable getenv \
    gpus_maximum_capability gpus_minimum_capability gpus_minimum_memory gpus_minimum_runtime grid_resource hold \
    initialdir input jar_files job_lease_duration job_max_vacate_time kill_sig leave_in_queue log machine_count max_idle \
    max_materialize max_retries max_transfer_input_mb max_transfer_output_mb nice_user notification notify_user \
    on_exit_hold on_exit_hold_reason on_exit_remove output output_destination output_directory periodic_hold \
    periodic_hold_reason periodic_release periodic_remove periodic_vacate preserve_relative_paths priority rank \
    request_cpus request_disk request_gpus request_memory require_gpus requirements retry_request_disk \
    retry_request_memory retry_until shell should_transfer_files stream_error stream_input stream_output \
    success_exit_code transfer_checkpoint_files transfer_container transfer_executable transfer_input_files \
    transfer_output_files transfer_output_remaps universe use_oauth_services use_scitokens use_x509userproxy \
    when_to_transfer_output x509userproxy";
/// Other names, and rarer commands that are close to one of those.
const OTHERS: &str = "args arguments2 cmd env environment2 err iwd job_batch_name job_iwd job_prio out prio stderr stdin \
    stdout stream_err stream_out transfer_error transfer_input transfer_output use_scitoken user_log";
pub(super) const REQUESTS: [&str; 4] = ["request_memory", "request_disk", "request_cpus", "request_gpus"];

/// HTCondor takes `RequestCpus` for `request_cpus`.
pub(super) fn plain(name: &str) -> String {
    name.to_ascii_lowercase().replace('_', "")
}

pub(super) fn commands() -> impl Iterator<Item = &'static str> {
    COMMANDS.split(' ')
}

pub(super) fn is_command(name: &str) -> bool {
    static PLAIN: LazyLock<FxHashSet<String>> =
        LazyLock::new(|| commands().chain(OTHERS.split(' ')).map(plain).collect());
    is_attribute(name) || PLAIN.contains(&plain(name))
}

/// `+Name` and `MY.Name`.
pub(super) fn is_attribute(name: &str) -> bool {
    name.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("my."))
}

/// The one of `names` that is a slip or two away from `word`.
pub(super) fn likely<'n>(word: &str, names: impl Iterator<Item = &'n str>) -> Option<&'n str> {
    let word = plain(word);
    let most = match word.len() {
        ..=3 | 60.. => 0,
        4..=8 => 1,
        _ => 2,
    };
    let close = names.filter(|name| name.len() < 60).map(|name| (strsim::osa_distance(&word, &plain(name)), name));
    close.filter(|&(slips, _)| slips <= most).min_by_key(|&(slips, _)| slips).map(|(_, name)| name)
}
