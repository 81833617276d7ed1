//! What the tests share.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::process::{Command, Output};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use oxalis_core::*;
use serde_json::Value;

/// How long a test waits for something that must happen.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub const ABORTED: Status = Status::Failed(Code::ExecStatusErrorForEventsInWaitList as i32);

/// A context with an in-order profiling queue.
pub struct Rig {
    pub context: Context,
    pub queue: Queue,
}

impl Rig {
    pub fn new() -> Self {
        let context = Context::new(&[Device::root()]).unwrap();
        Self { queue: Queue::new(&context, &Device::root(), QueueProperties::PROFILING).unwrap(), context }
    }

    pub fn queue_with(&self, properties: QueueProperties) -> Queue {
        Queue::new(&self.context, &Device::root(), properties).unwrap()
    }

    pub fn buffer(&self, contents: &[u8]) -> Memory {
        Memory::buffer_from(&self.context, MemFlags::empty(), contents).unwrap()
    }

    pub fn contents(&self, buffer: &Memory) -> Vec<u8> {
        let mut bytes = vec![0; buffer.size()];
        self.queue.enqueue().read(buffer, 0, &mut bytes).unwrap();
        bytes
    }

    /// A user event, and a wait list of it.
    pub fn gate(&self) -> (UserEvent, [Event; 1]) {
        let gate = UserEvent::new(&self.context);
        let list = [gate.event().clone()];
        (gate, list)
    }

    pub fn kernel(&self, source: &str, options: &str) -> Kernel {
        let program = Program::with_source(&self.context, source);
        program.build(&[], options).unwrap();
        Kernel::all(&program).unwrap().remove(0)
    }
}

/// Enqueues a command that is running when this returns, and runs until the sender is dropped.
pub fn occupy(queue: &Queue) -> (Event, mpsc::Sender<()>) {
    let (release, released) = mpsc::channel();
    let event = queue.enqueue().native(&[], move || _ = released.recv()).unwrap();
    eventually(|| event.status() == Status::Running);
    (event, release)
}

/// Polls without helping the runtime along.
#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !condition() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_micros(200));
    }
}

#[track_caller]
pub fn refused<T: Debug>(result: Result<T>) -> Code {
    result.unwrap_err().code()
}

/// Runs `scenario` in a process of its own with these variables, and returns that process's output.
///
/// The process runs the calling test again, and there this call runs the scenario and exits.
pub fn in_process(variables: &[(&str, &str)], scenario: impl FnOnce()) -> Output {
    const MARK: &str = "IN_SCENARIO_PROCESS";
    if std::env::var_os(MARK).is_some() {
        scenario();
        std::process::exit(0);
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]);
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"OXALIS_")) {
        command.env_remove(name);
    }
    command.envs([(MARK, "1"), ("OXALIS_CACHE", "0")]).envs(variables.iter().copied()).output().unwrap()
}

/// The same for a scenario that must succeed. Returns its standard error.
#[track_caller]
pub fn succeeds_in_process(variables: &[(&str, &str)], scenario: impl FnOnce()) -> String {
    let output = in_process(variables, scenario);
    let errors = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{}:\n{errors}", output.status);
    errors
}

/// Runs `child` in a forked process that then exits normally, and returns that process's id.
pub fn fork_and_wait(child: impl FnOnce()) -> u32 {
    // SAFETY: the runtime promises to work after `fork`, and the scenario's process has no other busy thread.
    unsafe {
        let pid = libc::fork();
        if pid == 0 {
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(child));
            libc::exit(outcome.is_err().into());
        }
        let mut status = -1;
        libc::waitpid(pid, &mut status, 0);
        assert_eq!(status, 0, "the forked child failed");
        pid as u32
    }
}

/// The names of every field in `value`, as paths.
fn fields(value: &Value, path: &str, found: &mut BTreeSet<String>) {
    match value {
        Value::Object(map) => {
            let path = map.get("cat").and_then(Value::as_str).unwrap_or(path);
            map.iter().for_each(|(name, value)| fields(value, &format!("{path}.{name}"), found));
        }
        Value::Array(values) if values.iter().any(Value::is_object) => {
            values.iter().for_each(|value| fields(value, path, found));
        }
        _ => _ = found.insert(path.to_owned()),
    }
}

/// Version 1 of a format keeps the fields that its fixture has.
pub fn assert_has_fields_of(fixture: &str, value: &Value) {
    let [expected, found] = [&serde_json::from_str(fixture).unwrap(), value].map(|value| {
        let mut found = BTreeSet::new();
        fields(value, "", &mut found);
        found
    });
    assert_eq!(found, expected);
}

/// A field of `/proc/self/status`, or of the same file for a thread.
pub fn field(status: &str, name: &str) -> String {
    status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).unwrap().trim().into()
}

pub fn own(name: &str) -> String {
    field(&std::fs::read_to_string("/proc/self/status").unwrap(), name)
}

pub fn own_kibibytes(name: &str) -> u64 {
    own(name).trim_end_matches(" kB").parse().unwrap()
}
