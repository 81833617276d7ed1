//! The library as a guest in a process: signals, `fork`, exit and idle threads.

use crate::support::*;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Runs the test `name` again in a process of its own, where it does `body`.
///
/// Gives that process's standard error in the parent, and nothing in the process itself.
pub fn alone_with(name: &str, variables: &[(&str, &str)], body: impl FnOnce()) -> Option<String> {
    const MARK: &str = "API_TEST_ALONE";
    if std::env::var_os(MARK).is_some() {
        // SIGALRM turns a hang into a failure.
        unsafe { libc::alarm(120) };
        body();
        return None;
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    let output =
        command.args(["--exact", name]).env(MARK, "1").envs(variables.iter().copied()).output().unwrap();
    let [printed, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(
        output.status.success() && printed.contains("running 1 test"),
        "{}\n{printed}{errors}",
        output.status
    );
    Some(errors.into_owned())
}

pub fn alone(name: &str, body: impl FnOnce()) {
    alone_with(name, &[], body);
}

/// Enqueues enough work to wake the workers, and gives the queue and the buffer that it fills with 7.
pub fn start_work(context: &Context, launches: usize) -> (Queue, Buffer) {
    const ITEMS: usize = 1 << 14;
    let (queue, out) = (context.queue(0).unwrap(), context.empty_buffer(4 * ITEMS).unwrap());
    let mut kernel = context.build(STORE, "").unwrap().kernel("store").unwrap();
    kernel.set_args(&[(&out).into(), Argument::value(&7)]).unwrap();
    (0..launches).for_each(|_| drop(queue.launch(&kernel, ITEMS, &[]).unwrap()));
    (queue, out)
}

fn works_in_a_new_context() -> bool {
    let (queue, out) = start_work(&Context::new(&device()).unwrap(), 2);
    contents::<i32>(&queue, &out).iter().all(|&value| value == 7)
}

#[test]
fn no_signal_handler_is_installed() {
    alone("process::no_signal_handler_is_installed", || {
        let handlers = || -> Vec<_> {
            let mut action: libc::sigaction = unsafe { std::mem::zeroed() };
            (1..32)
                .map(|signal| (unsafe { libc::sigaction(signal, null(), &mut action) }, action.sa_sigaction))
                .collect()
        };
        let before = handlers();
        assert!(works_in_a_new_context());
        assert_eq!(handlers(), before);
    });
}

#[test]
fn a_child_forked_amid_other_calls_can_make_its_own_context() {
    alone("process::a_child_forked_amid_other_calls_can_make_its_own_context", || {
        assert!(works_in_a_new_context());
        let (queue, done) = (queue(), AtomicBool::new(false));
        let statuses: Vec<_> = std::thread::scope(|scope| {
            scope.spawn(|| {
                while !done.load(Relaxed) {
                    queue.marker(&[]).unwrap();
                }
            });
            let statuses = (0..10).map(|_| in_a_child(works_in_a_new_context)).collect();
            done.store(true, Relaxed);
            statuses
        });
        assert_eq!(statuses, [0; 10]);
        assert!(works_in_a_new_context());
    });
}

/// The wait status of a forked child that runs `check`.
fn in_a_child(check: fn() -> bool) -> i32 {
    let mut status = -1;
    unsafe {
        match libc::fork() {
            0 => {
                libc::alarm(60);
                libc::_exit(i32::from(!std::panic::catch_unwind(check).unwrap_or(false)))
            }
            child => libc::waitpid(child, &mut status, 0),
        }
    };
    status
}

#[test]
fn exit_with_work_in_flight_is_clean() {
    for _ in 0..3 {
        alone("process::exit_with_work_in_flight_is_clean", || {
            let (queue, _out) = start_work(context(), 200);
            let gate = context().user_event().unwrap();
            assert!(queue.marker(&[&gate]).unwrap().status().unwrap() > CL_COMPLETE);
            std::process::exit(0);
        });
    }
}

#[test]
fn wide_vectors_printed_just_before_exit_reach_standard_output() {
    let name = "process::wide_vectors_printed_just_before_exit_reach_standard_output";
    let printed = alone_with(name, &[], || {
        // The parent is given standard error.
        unsafe { libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO) };
        let source = r#"kernel void k(void) {
            long16 ramp = (long16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
            printf("%c %v16ld %.1v16lf %.0v8hlf %d\n", 'x', ramp << 40, convert_double16(ramp) / 2,
                convert_float8(ramp.odd), 7);
        }"#;
        oxalis_tests::run(source, 1, []);
        std::process::exit(0);
    });
    let list = |count: i64, item: fn(i64) -> String| (0..count).map(item).collect::<Vec<_>>().join(",");
    let longs = list(16, |i| (i << 40).to_string());
    let doubles = list(16, |i| format!("{:.1}", i as f64 / 2.0));
    let floats = list(8, |i| (2 * i + 1).to_string());
    assert_eq!(printed.unwrap(), format!("x {longs} {doubles} {floats} 7\n"));
}
