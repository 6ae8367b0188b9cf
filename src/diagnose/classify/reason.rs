//! A hold's or a removal's text, taken apart. It borrows from the text, and is cheap to make again.

use rustix::io::Errno;

use super::statement::{Author, Direction, FileFailure, Frame, Operation, Side, Statement};
use super::{errno, figures, sentences};
use crate::job::HoldCode;

/// A transfer's subcode when its plugin ran out of time.
pub(crate) const PLUGIN_TIMED_OUT: i32 = 62;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Reason<'t> {
    pub text: &'t str,
    /// `None` also for code 0, which says nothing.
    pub code: Option<HoldCode>,
    pub subcode: Option<i32>,
    pub frame: Frame<'t>,
    pub statement: Statement<'t>,
}

impl<'t> Reason<'t> {
    pub fn new(text: &'t str, code: Option<HoldCode>, subcode: Option<i32>) -> Self {
        let text = text.trim();
        let code = code.filter(|&code| code != HoldCode::UNSPECIFIED);
        let (mut frame, statement) = sentences::parse(text);
        frame.is_transfer |= matches!(code, Some(HoldCode::TRANSFER_INPUT_ERROR | HoldCode::TRANSFER_OUTPUT_ERROR));
        let mut reason = Self { text, code, subcode, frame, statement };
        reason.statement = reason.completed_by_codes();
        reason
    }

    /// The codes tell what a text leaves out.
    fn completed_by_codes(&self) -> Statement<'t> {
        let words = match self.statement {
            Statement::File(failure) => {
                return Statement::File(FileFailure { errno: failure.errno.or(self.errno_in_subcode()), ..failure });
            }
            Statement::Words(words) => words,
            _ => return self.statement,
        };
        let is_plugin_status =
            self.subcode.is_some_and(|subcode| subcode == PLUGIN_TIMED_OUT || !(-999..256).contains(&subcode));
        let operation = match self.code {
            _ if self.frame.is_transfer && (is_plugin_status || words.contains("://")) => {
                return Statement::Plugin(words);
            }
            Some(HoldCode::INVALID_DOCKER_IMAGE | HoldCode::SINGULARITY_TEST_FAILED | HoldCode::CONTAINER_ERROR) => {
                return Statement::Container(words);
            }
            Some(HoldCode::FAILED_TO_CREATE_PROCESS) => Operation::Execute,
            Some(HoldCode::UNABLE_TO_OPEN_INPUT | HoldCode::UNABLE_TO_OPEN_INPUT_STREAM) => Operation::OpenStdin,
            Some(HoldCode::UNABLE_TO_OPEN_OUTPUT | HoldCode::UNABLE_TO_OPEN_OUTPUT_STREAM) => Operation::OpenStdout,
            _ if self.frame.is_transfer => self.transfer_operation(),
            _ => return self.statement,
        };
        match errno::stated(words).or(self.errno_in_subcode()) {
            None => self.statement,
            Some(Errno::CONNRESET | Errno::CONNREFUSED | Errno::PIPE | Errno::TIMEDOUT | Errno::HOSTUNREACH) => {
                self.statement
            }
            errno => {
                Statement::File(FileFailure { operation, path: self.frame.file.or(figures::any_path(words)), errno })
            }
        }
    }

    /// The side that sends reads, and the other writes.
    fn transfer_operation(&self) -> Operation {
        match (self.frame.direction, self.frame.side) {
            (Some(Direction::Input), Some(Side::Execute)) | (Some(Direction::Output), Some(Side::Submit)) => {
                Operation::Write
            }
            _ => Operation::Read,
        }
    }

    fn errno_in_subcode(&self) -> Option<Errno> {
        let is_errno = matches!(
            self.code?,
            HoldCode::FAILED_TO_CREATE_PROCESS
                | HoldCode::UNABLE_TO_OPEN_OUTPUT
                | HoldCode::UNABLE_TO_OPEN_INPUT
                | HoldCode::UNABLE_TO_OPEN_OUTPUT_STREAM
                | HoldCode::UNABLE_TO_OPEN_INPUT_STREAM
                | HoldCode::TRANSFER_OUTPUT_ERROR
                | HoldCode::TRANSFER_INPUT_ERROR
                | HoldCode::IWD_ERROR
        );
        errno::from_number(self.subcode?).filter(|_| is_errno)
    }

    pub fn operation(&self) -> Option<Operation> {
        match self.statement {
            Statement::File(failure) => Some(failure.operation),
            _ => None,
        }
    }

    pub fn errno(&self) -> Option<Errno> {
        match self.statement {
            Statement::File(failure) => failure.errno,
            Statement::Settled(_, Some(_)) if self.code == Some(HoldCode::IWD_ERROR) => self.errno_in_subcode(),
            Statement::Settled(_, Some(_)) => errno::from_words(self.text.rsplit(": ").next()?),
            Statement::Words(words) => errno::stated(words),
            _ => None,
        }
    }

    /// The file or folder that failed.
    pub fn path(&self) -> Option<&'t str> {
        match self.statement {
            Statement::File(failure) => failure.path,
            Statement::Settled(_, path) => path.or(self.frame.file),
            Statement::Container(words) => figures::any_path(words),
            Statement::Words(words) if !self.frame.is_transfer => figures::any_path(words),
            _ => self.frame.file,
        }
    }

    /// Whether the path is in the job's scratch folder, which is gone, and was on another host.
    pub fn is_in_scratch(&self) -> bool {
        let is_scratch = |folder: &str| folder.strip_prefix("dir_").is_some_and(|pid| pid.parse::<u32>().is_ok());
        let is_transferred_there = self.frame.is_transfer && self.frame.side == Some(Side::Execute);
        self.path().is_some_and(|path| {
            is_transferred_there || (self.frame.side.is_none() && path.split(['/', '\\']).any(is_scratch))
        })
    }

    /// Whose disk it is about. The text tells, since the codes changed their meaning between releases.
    pub fn side(&self) -> Side {
        match self.statement {
            Statement::Plugin(_) | Statement::Container(_) => Side::Execute,
            _ if self.is_in_scratch() => Side::Execute,
            Statement::Settled(_, None) if self.frame.host.is_some() && self.frame.side.is_none() => Side::Execute,
            _ => self.frame.side.unwrap_or(Side::Submit),
        }
    }

    /// Who wrote the policy that fired, if it was one.
    pub fn author(&self) -> Option<Author> {
        match (self.statement, self.code) {
            (Statement::Policy(policy), _) => Some(policy.author),
            (_, Some(HoldCode::JOB_POLICY | HoldCode::JOB_POLICY_UNDEFINED | HoldCode::JOB_POLICY_VACATE)) => {
                Some(Author::SubmitFile)
            }
            (_, Some(HoldCode::SYSTEM_POLICY | HoldCode::SYSTEM_POLICY_UNDEFINED | HoldCode::SYSTEM_POLICY_VACATE)) => {
                Some(Author::Site)
            }
            (_, Some(HoldCode::STARTD_HELD_JOB | HoldCode::STARTD_PREEMPT_EXPRESSION)) => Some(Author::Site),
            _ => None,
        }
    }

    /// Whether the text stops before it says what failed, as it does in a narrow table.
    pub fn is_cut(&self) -> bool {
        let has_no_details = self.frame.direction.is_some() && !self.text.contains("Details: ");
        let has_no_errno =
            matches!(self.statement, Statement::File(FileFailure { errno: None, .. })) && !self.text.contains("(errno");
        let is_only_a_host =
            self.statement == Statement::Words("") && self.frame.host.is_some() && !self.frame.is_transfer;
        self.text.ends_with(['⋯', '…'])
            || self.text.ends_with("...")
            || has_no_details
            || has_no_errno
            || is_only_a_host
    }
}
