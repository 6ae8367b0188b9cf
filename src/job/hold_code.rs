//! HTCondor's hold and vacate codes, by the names that it gives them.

/// Why a job was held or evicted. Codes that we don't know are kept as they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub(crate) struct HoldCode(pub i32);

impl HoldCode {
    pub const UNSPECIFIED: Self = Self(0);
    pub const USER_REQUEST: Self = Self(1);
    pub const GLOBUS_GRAM_ERROR: Self = Self(2);
    pub const JOB_POLICY: Self = Self(3);
    pub const CORRUPTED_CREDENTIAL: Self = Self(4);
    pub const JOB_POLICY_UNDEFINED: Self = Self(5);
    pub const FAILED_TO_CREATE_PROCESS: Self = Self(6);
    pub const UNABLE_TO_OPEN_OUTPUT: Self = Self(7);
    pub const UNABLE_TO_OPEN_INPUT: Self = Self(8);
    pub const UNABLE_TO_OPEN_OUTPUT_STREAM: Self = Self(9);
    pub const UNABLE_TO_OPEN_INPUT_STREAM: Self = Self(10);
    pub const INVALID_TRANSFER_ACK: Self = Self(11);
    pub const TRANSFER_OUTPUT_ERROR: Self = Self(12);
    pub const TRANSFER_INPUT_ERROR: Self = Self(13);
    pub const IWD_ERROR: Self = Self(14);
    pub const SUBMITTED_ON_HOLD: Self = Self(15);
    pub const SPOOLING_INPUT: Self = Self(16);
    pub const JOB_SHADOW_MISMATCH: Self = Self(17);
    pub const INVALID_TRANSFER_GO_AHEAD: Self = Self(18);
    pub const HOOK_PREPARE_JOB_FAILURE: Self = Self(19);
    pub const MISSED_DEFERRED_EXECUTION_TIME: Self = Self(20);
    pub const STARTD_HELD_JOB: Self = Self(21);
    pub const UNABLE_TO_INIT_USER_LOG: Self = Self(22);
    pub const FAILED_TO_ACCESS_USER_ACCOUNT: Self = Self(23);
    pub const NO_COMPATIBLE_SHADOW: Self = Self(24);
    pub const INVALID_CRON_SETTINGS: Self = Self(25);
    pub const SYSTEM_POLICY: Self = Self(26);
    pub const SYSTEM_POLICY_UNDEFINED: Self = Self(27);
    pub const GLEXEC_CHOWN_SANDBOX_TO_USER: Self = Self(28);
    pub const PRIVSEP_CHOWN_SANDBOX_TO_CONDOR: Self = Self(31);
    pub const MAX_TRANSFER_INPUT_SIZE_EXCEEDED: Self = Self(32);
    pub const MAX_TRANSFER_OUTPUT_SIZE_EXCEEDED: Self = Self(33);
    pub const JOB_OUT_OF_RESOURCES: Self = Self(34);
    pub const INVALID_DOCKER_IMAGE: Self = Self(35);
    pub const FAILED_TO_CHECKPOINT: Self = Self(36);
    pub const EC2_USER_ERROR: Self = Self(37);
    pub const EC2_INSTANCE_POTENTIALLY_LOST_ERROR: Self = Self(42);
    pub const PRE_SCRIPT_FAILED: Self = Self(43);
    pub const POST_SCRIPT_FAILED: Self = Self(44);
    pub const SINGULARITY_TEST_FAILED: Self = Self(45);
    pub const JOB_DURATION_EXCEEDED: Self = Self(46);
    pub const JOB_EXECUTE_EXCEEDED: Self = Self(47);
    pub const HOOK_SHADOW_PREPARE_JOB_FAILURE: Self = Self(48);
    pub const CANNOT_SWITCH_PRIMARY_GROUP: Self = Self(49);
    pub const JOB_POLICY_VACATE: Self = Self(1000);
    pub const SYSTEM_POLICY_VACATE: Self = Self(1001);
    pub const JOB_NOT_STARTED: Self = Self(1003);
    pub const USER_VACATE_JOB: Self = Self(1004);
    pub const JOB_SHOULD_REQUEUE: Self = Self(1005);
    pub const FAILED_TO_ACTIVATE_CLAIM: Self = Self(1006);
    pub const STARTER_ERROR: Self = Self(1007);
    pub const RECONNECT_FAILED: Self = Self(1008);
    pub const STARTD_PREEMPT_EXPRESSION: Self = Self(1011);
    pub const STARTD_EXCEPTION: Self = Self(1012);
    pub const VM_ERROR: Self = Self(1020);
    pub const CONTAINER_ERROR: Self = Self(1021);
    pub const JOB_REMOVED: Self = Self(1023);
    pub const SCRATCH_DIR_ERROR: Self = Self(1024);
    pub const SUCCESSFUL_CHECKPOINT: Self = Self(1025);
    pub const ACTIVATION_REFUSED_BAD_REQUEST: Self = Self(1026);
    pub const ACTIVATION_REFUSED_UNHEALTHY: Self = Self(1036);
}
