//! The execution status of an event.

/// How far an event has come. It only moves forward, and ends as `Complete` or `Failed`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Not yet handed to the device. Every enqueue flushes, so only `OXALIS_SHAKE` shows this status.
    Queued,
    /// Waiting for other events, for a free core or, as a user event, for the host.
    Submitted,
    /// The command is executing.
    Running,
    /// The command has finished, and its effects are visible.
    Complete,
    /// The command failed or was aborted, with this negative code.
    Failed(i32),
}

impl Status {
    /// The value of `CL_EVENT_COMMAND_EXECUTION_STATUS`.
    pub fn code(self) -> i32 {
        match self {
            Self::Queued => 3,
            Self::Submitted => 2,
            Self::Running => 1,
            Self::Complete => 0,
            Self::Failed(code) => code,
        }
    }

    /// The status with the given [`code`](Self::code).
    pub fn from_code(code: i32) -> Self {
        match code {
            3.. => Self::Queued,
            2 => Self::Submitted,
            1 => Self::Running,
            0 => Self::Complete,
            _ => Self::Failed(code),
        }
    }

    /// What a callback that is registered for `trigger` is told at this status, if it is due.
    pub(crate) fn told_for(self, trigger: Self) -> Option<Self> {
        match self {
            Self::Failed(_) => Some(self),
            _ => (self.code() <= trigger.code()).then_some(trigger),
        }
    }

    /// Whether the status can no longer change.
    pub fn is_final(self) -> bool {
        self.code() <= 0
    }
}
