//! Files or jobs did not get across a network.

use super::{Cause, Rank, best, rounded_up};
use crate::diagnose::wording::size;
use crate::diagnose::{Rule, RuleId, Severity, codes};

pub(super) const URL_TRANSFER_FAILED: Cause = Cause {
    rule: Rule {
        id: RuleId::UrlTransferFailed,
        severity: Severity::Error,
        title: "a URL could not be transferred",
        about: "A plugin fetches or uploads each URL from the execute host. A 404 is a wrong URL, a 401 or 403 is a \
                matter of access, and a timeout or a 5xx usually passes.",
        advice: "Try the URL yourself. Mend it and resubmit, or release the job if the fault has passed.",
    },
    test: |reason| reason.is_plugin_failure().then_some(Rank::Plugin),
    fix: |case| {
        let (reason, status) = (case.reason, case.reason.http_status());
        let detail = status.map(|status| format!("HTTP {status}, {}", codes::http_meaning(status)));
        let details: Vec<String> = reason.url.map(String::from).into_iter().chain(detail).collect();
        if !details.is_empty() {
            case.summary = format!("{} ({})", case.summary, details.join(": "));
        }
        let text = match status {
            Some(401 | 403) => "Make the object readable, or renew the token that the job sends.",
            _ if reason.says("already exists") => "Delete the object that is in the way. It is never overwritten.",
            Some(404 | 410) => "Put the object there. If the URL is wrong, mend the submit file and resubmit instead.",
            _ if reason.says("no such file|not exist|couldn t open|not found|resolve host") => {
                "Check the URL: the execute host found nothing there. If it is wrong, mend the submit file and resubmit instead."
            }
            _ => "The server or the network may have failed for a moment. Check that the URL works now.",
        };
        let command = reason
            .url
            .filter(|url| url.starts_with("http"))
            .and_then(|url| crate::diagnose::shell::command(["curl", "-sSIL", url]));
        case.run(text, command);
        case.release();
    },
};

pub(super) const TRANSFER_NETWORK: Cause = Cause {
    rule: Rule {
        id: RuleId::TransferNetwork,
        severity: Severity::Error,
        title: "the connection between the schedd and the execute host failed",
        about: "HTCondor's own file transfer broke off, and no file was at fault. It usually passes.",
        advice: "Release the job. If it comes back, tell the pool's admins which hosts it names.",
    },
    test: |reason| {
        let is_protocol = reason.has_code(&[11, 18]) || reason.says("goahead|go ahead|acknowledgment|acknowledgement");
        let is_transfer = reason.has_code(&[12, 13])
            || reason.says("send file|receive file|transfer files|file transfer|transfer input|transfer output");
        let is_lost =
            reason.has_code(&[1008]) || reason.says("disconnected|no longer talk|lease expired|socket between");
        best([(Rank::Counter, is_protocol), (Rank::Vague, is_transfer || is_lost)])
    },
    fix: |case| {
        case.step("No file is named as the cause, so this likely passes. If it comes back, tell the pool's admins.");
        case.release();
    },
};

pub(super) const TRANSFER_TOO_LARGE: Cause = Cause {
    rule: Rule {
        id: RuleId::TransferTooLarge,
        severity: Severity::Error,
        title: "the files to transfer are over their size limit",
        about: "The limit is `max_transfer_input_mb` or `max_transfer_output_mb`, from the submit file or the site.",
        advice: "Transfer less, move large files by URL, or raise the limit if the site allows.",
    },
    test: |reason| {
        let is_said = reason.says("max total upload|max total download|max transfer input|max transfer output|maxtransferinput|maxtransferoutput|transferinputsizemb");
        best([(Rank::Code, reason.has_code(&[32, 33])), (Rank::Sentence, is_said)])
    },
    fix: |case| {
        let is_output =
            case.reason.has_code(&[33]) || (!case.reason.has_code(&[32]) && case.reason.says("output|total download"));
        let (attribute, line) = if is_output {
            ("MaxTransferOutputMB", "max_transfer_output_mb")
        } else {
            ("MaxTransferInputMB", "max_transfer_input_mb")
        };
        let needed = case.reasons.iter().filter_map(|reason| Some(reason.limit_mb? + reason.used_mb?)).reduce(f64::max);
        let (Some(limit), Some(needed)) = (case.reason.limit_mb, needed) else {
            case.step(format!("Transfer less, move large files by URL, or raise `{line}` if the site allows."));
            return case.resubmit();
        };
        case.summary =
            format!("the {} is over the transfer limit of {}", if is_output { "output" } else { "input" }, size(limit));
        let new = rounded_up(needed);
        case.suggested_mb = Some(new);
        let text = format!("If the site allows, raise the limit to {new} MB. Otherwise move the large files by URL.");
        case.edit(&text, (attribute, &new.to_string()), &format!("{line} = {new}"), None);
    },
};

pub(super) const GRID_ERROR: Cause = Cause {
    rule: Rule {
        id: RuleId::GridError,
        severity: Severity::Error,
        title: "the remote site or the gateway to it failed",
        about: "The gridmanager, a compute element's router, a remote schedd or batch system, or a cloud service \
                failed, and named no better cause.",
        advice: "Check `grid_resource` and whether the site is down. Then release the job, or write to the site.",
    },
    test: |reason| {
        let is_routing = reason.says(" route|job router");
        let is_named = reason.says(
            "gridmanager|grid | gahp|gridjob|gridresource| arc | lrms|remote schedd|remote job|remote batch|remote status|globus| gram |\
             cream|nordugrid| blah| ec2| gce |azure|slurm|sbatch|qsub| pbs | lsf | sge |connecting to schedd|attempts to submit|\
             submission command|bosco|boinc",
        );
        best([(Rank::Counter, is_routing), (Rank::Fallback, is_named || reason.has_code(&[2, 37, 38, 39, 40, 41, 42]))])
    },
    fix: |case| {
        case.run(
            "Check the remote resource's name, and whether it is down. Its admins can say more.",
            case.attributes(&["GridResource"]),
        );
        case.release();
    },
};
