//! What a hold code alone says of the cause.

use super::reason::Reason;
use super::verdict::Verdict;
use crate::diagnose::registry::RuleId;
use crate::job::HoldCode;

/// The subcodes of `JOB_OUT_OF_RESOURCES`. Older releases give 0.
pub(crate) const OUT_OF_MEMORY: i32 = 102;
const OUT_OF_DISK: i32 = 104;

/// The cause of a code that settles it, whatever the text says.
pub(super) fn settled(reason: &Reason<'_>) -> Option<RuleId> {
    Some(match reason.code? {
        HoldCode::CORRUPTED_CREDENTIAL if reason.text.is_empty() => RuleId::Credential,
        HoldCode::JOB_POLICY_UNDEFINED | HoldCode::SYSTEM_POLICY_UNDEFINED => RuleId::PolicyOther,
        HoldCode::INVALID_TRANSFER_ACK | HoldCode::INVALID_TRANSFER_GO_AHEAD => RuleId::TransferNetwork,
        HoldCode::IWD_ERROR => RuleId::IwdInaccessible,
        HoldCode::SUBMITTED_ON_HOLD => RuleId::SubmittedOnHold,
        HoldCode::SPOOLING_INPUT => RuleId::Spooling,
        HoldCode::MISSED_DEFERRED_EXECUTION_TIME => RuleId::PolicyOther,
        HoldCode::UNABLE_TO_INIT_USER_LOG => RuleId::UserLogInit,
        HoldCode::FAILED_TO_ACCESS_USER_ACCOUNT | HoldCode::CANNOT_SWITCH_PRIMARY_GROUP => RuleId::Account,
        HoldCode::INVALID_CRON_SETTINGS => RuleId::SubmitError,
        HoldCode::MAX_TRANSFER_INPUT_SIZE_EXCEEDED | HoldCode::MAX_TRANSFER_OUTPUT_SIZE_EXCEEDED => {
            RuleId::TransferTooLarge
        }
        HoldCode::JOB_OUT_OF_RESOURCES if reason.subcode == Some(OUT_OF_MEMORY) => RuleId::MemoryExceeded,
        HoldCode::JOB_OUT_OF_RESOURCES if reason.subcode == Some(OUT_OF_DISK) => RuleId::DiskExceeded,
        HoldCode::FAILED_TO_CHECKPOINT => RuleId::CheckpointFailed,
        HoldCode::JOB_DURATION_EXCEEDED | HoldCode::JOB_EXECUTE_EXCEEDED => RuleId::RuntimeExceeded,
        HoldCode::HOOK_PREPARE_JOB_FAILURE | HoldCode::HOOK_SHADOW_PREPARE_JOB_FAILURE => RuleId::HookFailed,
        HoldCode::PRE_SCRIPT_FAILED | HoldCode::POST_SCRIPT_FAILED => RuleId::HookFailed,
        HoldCode::SUCCESSFUL_CHECKPOINT => RuleId::Checkpointed,
        _ => return None,
    })
}

/// The cause of a code that says more than loose words would: "Slot is not idle" is not about time spent idle.
pub(super) fn before_words(code: HoldCode) -> Option<Verdict<'static>> {
    let refusals = HoldCode::ACTIVATION_REFUSED_BAD_REQUEST..=HoldCode::ACTIVATION_REFUSED_UNHEALTHY;
    Some(match code {
        HoldCode::SCRATCH_DIR_ERROR | HoldCode::STARTER_ERROR | HoldCode::STARTD_EXCEPTION | HoldCode::VM_ERROR => {
            Verdict::certain(RuleId::HostFailure)
        }
        HoldCode::JOB_NOT_STARTED | HoldCode::FAILED_TO_ACTIVATE_CLAIM => Verdict::vague(RuleId::HostFailure),
        _ if refusals.contains(&code) => Verdict::vague(RuleId::HostFailure),
        HoldCode::RECONNECT_FAILED => Verdict::vague(RuleId::TransferNetwork),
        HoldCode::USER_VACATE_JOB | HoldCode::JOB_REMOVED => Verdict::vague(RuleId::UserRequest),
        _ => return None,
    })
}

/// What is left to say when no rule knows the words.
pub(super) fn after_words(reason: &Reason<'_>) -> Verdict<'static> {
    let cloud = HoldCode::EC2_USER_ERROR..=HoldCode::EC2_INSTANCE_POTENTIALLY_LOST_ERROR;
    let ownership = HoldCode::GLEXEC_CHOWN_SANDBOX_TO_USER..=HoldCode::PRIVSEP_CHOWN_SANDBOX_TO_CONDOR;
    // A removal that a person asked for has their name, so any other is a policy's.
    let says_policy =
        ["PERIODIC_", "policy", "Policy", "Removed ", "Job removed "].iter().any(|words| reason.text.contains(words));
    match reason.code {
        Some(HoldCode::CORRUPTED_CREDENTIAL) => Verdict::certain(RuleId::Credential),
        Some(HoldCode::JOB_OUT_OF_RESOURCES) => Verdict::likely(RuleId::MemoryExceeded),
        Some(HoldCode::JOB_SHADOW_MISMATCH | HoldCode::NO_COMPATIBLE_SHADOW) => Verdict::likely(RuleId::SubmitError),
        Some(code) if code == HoldCode::GLOBUS_GRAM_ERROR || cloud.contains(&code) => {
            Verdict::likely(RuleId::GridError)
        }
        Some(code) if ownership.contains(&code) => Verdict::likely(RuleId::Account),
        _ if reason.author().is_some() || says_policy => Verdict::likely(RuleId::PolicyOther),
        _ => Verdict::UNKNOWN,
    }
}
