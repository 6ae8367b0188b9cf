//! Files or jobs did not get across a network.

use crate::diagnose::classify::{Direction, Side, figures};
use crate::diagnose::codes::http_meaning;
use crate::diagnose::finding::Severity;
use crate::diagnose::holds::case::{Case, Edit};
use crate::diagnose::holds::limit::rounded_up;
use crate::diagnose::registry::RuleId;
use crate::diagnose::rule::{Check, Rule};
use crate::diagnose::shell::Command;
use crate::diagnose::step::{NewValue, Precondition};
use crate::diagnose::wording::request_size;
use crate::job::HoldCode;

pub(crate) const URL_TRANSFER_FAILED: Rule = Rule {
    id: RuleId::UrlTransferFailed,
    severity: Severity::Error,
    title: "a URL could not be transferred",
    about: "A plugin fetches or uploads each URL from the execute host. A 404 is a wrong URL, a 401 or 403 is an \
            access problem, and a timeout or a 5xx is usually temporary.",
    advice: "Try the URL yourself. Fix it and resubmit, or release the job if the problem is gone.",
    checks: &[Check::hold(url_transfer_failed)],
};

fn url_transfer_failed(case: &mut Case<'_>) {
    let (url, status) = (figures::url(case.reason.text), figures::http_status(case.reason.text));
    let detail = status.map(|status| format!("HTTP {status}, {}", http_meaning(status)));
    let details: Vec<String> = url.map(String::from).into_iter().chain(detail).collect();
    if !details.is_empty() {
        case.summary = format!("{} ({})", case.summary, details.join(": "));
    }
    let text = match status {
        Some(401 | 403) => "Make the object readable, or renew the token that the job sends.",
        Some(404 | 410) => "Put the object there. If the URL is wrong, fix it and submit again instead.",
        _ => "The server or the network may have failed for a moment. Check that the URL works now.",
    };
    // A rule that knows the plugin's words has said what to do.
    if case.steps.is_empty() {
        let web_address = url.filter(|url| url.starts_with("http"));
        case.look(text, web_address.map(|url| Command::new(["curl", "-sSIL", url])));
    }
    let has_timed_out = ["timed out", "imeout"].iter().any(|words| case.reason.text.contains(words));
    let is_temporary = status.map_or(has_timed_out, |status| matches!(status, 408 | 429 | 500 | 502..=504));
    case.release_after(if is_temporary { Precondition::Waited } else { Precondition::Person });
}

pub(crate) const TRANSFER_NETWORK: Rule = Rule {
    id: RuleId::TransferNetwork,
    severity: Severity::Error,
    title: "the connection between the schedd and the execute host failed",
    about: "HTCondor's own file transfer was interrupted, and no file caused the error. It is usually temporary.",
    advice: "Release the job. If it happens again, tell the pool's admins which hosts it names.",
    checks: &[Check::hold(transfer_network)],
};

fn transfer_network(case: &mut Case<'_>) {
    case.release_after(Precondition::Waited);
    case.manual(format!(
        "No file is at fault, so this is likely temporary. If it happens again, tell {}.",
        case.admins()
    ));
}

pub(crate) const TRANSFER_TOO_LARGE: Rule = Rule {
    id: RuleId::TransferTooLarge,
    severity: Severity::Error,
    title: "the files to transfer are over their size limit",
    about: "The limit is `max_transfer_input_mb` or `max_transfer_output_mb`, from the submit file or the site.",
    advice: "Transfer less, move large files by URL, or raise the limit if the site allows.",
    checks: &[Check::hold(transfer_too_large)],
};

fn transfer_too_large(case: &mut Case<'_>) {
    let reason = case.reason;
    let is_output = match (reason.code, reason.frame.direction) {
        (Some(HoldCode::MAX_TRANSFER_OUTPUT_SIZE_EXCEEDED), _) => true,
        (Some(HoldCode::MAX_TRANSFER_INPUT_SIZE_EXCEEDED), _) => false,
        (_, Some(direction)) => direction == Direction::Output,
        _ => reason.frame.side == Some(Side::Execute) || reason.text.contains("total download"),
    };
    let (files, attribute, line) = match is_output {
        true => ("output", "MaxTransferOutputMB", "max_transfer_output_mb"),
        false => ("input", "MaxTransferInputMB", "max_transfer_input_mb"),
    };
    let sizes = figures::sizes(reason.text);
    let (Some(limit), Some(file)) = (sizes.limit, sizes.used) else {
        case.manual(format!("Transfer less, move large files by URL, or raise `{line}` if the site allows."));
        return case.resubmit();
    };
    case.summary = format!("the {files} is over the transfer limit of {}", request_size(limit));
    let new = rounded_up(limit + file);
    case.suggested_mb = Some(new);
    let why = format!(
        "If the site allows, raise the limit to {}. If not, move large files by URL.",
        request_size(new as f64)
    );
    let attributes = vec![(attribute, NewValue::Number(new))];
    case.edit(Edit { attributes, lines: vec![(line, new.to_string())], ..Edit::new(why) });
}

pub(crate) const GRID_ERROR: Rule = Rule {
    id: RuleId::GridError,
    severity: Severity::Error,
    title: "the remote site or the gateway to it failed",
    about: "The gridmanager, a compute element's router, a remote schedd or batch system, or a cloud service failed, \
            and gave no more specific cause.",
    advice: "Check `grid_resource` and whether the site is down. Then release the job, or write to the site.",
    checks: &[Check::hold(grid_error)],
};

fn grid_error(case: &mut Case<'_>) {
    let text = "Check the remote resource's name, and whether it is down. Its admins can say more.";
    case.look(text, case.attributes(&["GridResource"]));
    case.release();
}
