//! Model-checks the event graph: its real source, compiled against loom's primitives, under every interleaving.

/// Stands in for the crate's `sync` module.
mod sync {
    pub use std::sync::Arc;

    pub use loom::sync::atomic;
    pub use loom::thread;

    pub struct Mutex<T>(loom::sync::Mutex<T>);

    impl<T> Mutex<T> {
        pub fn new(value: T) -> Self {
            Self(loom::sync::Mutex::new(value))
        }

        pub fn lock(&self) -> loom::sync::MutexGuard<'_, T> {
            self.0.lock().unwrap()
        }
    }
}

#[path = "../src/event/graph.rs"]
mod graph;
#[path = "../src/event/status.rs"]
mod status;

use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use graph::{ABORTED, Builder, Edge, Fired, Milestone, Payload, Token};
use loom::cell::UnsafeCell;
use loom::thread::spawn;
use status::Status;

type Node = Arc<graph::Node<Probe>>;

/// Records what the graph does to a node. Its own primitives are not loom's, so they add no synchronisation.
#[derive(Default)]
struct Probe {
    runs: AtomicUsize,
    endings: AtomicUsize,
    posted: Mutex<Vec<(Status, Status)>>,
}

impl Payload for Probe {
    type Work = Option<Box<dyn FnOnce()>>;
    /// The status that it was registered for.
    type Callback = Status;

    fn post(&self, trigger: Status, status: Status) {
        self.posted.lock().unwrap().push((trigger, status));
    }

    fn ending(&self, _: Status) {
        self.endings.fetch_add(1, Relaxed);
    }
}

fn gate() -> (Token<Probe>, Node) {
    let token = graph::Node::gate(Probe::default());
    let node = token.node().clone();
    (token, node)
}

/// A command that has fired and that the test will end.
fn running() -> (Token<Probe>, Node) {
    let token = Builder::new(Probe::default(), None).arm().pop().unwrap().token;
    let node = token.node().clone();
    (token, node)
}

fn enqueue_work(edges: &[(&Node, Edge)], work: Option<Box<dyn FnOnce()>>) -> Node {
    let mut builder = Builder::new(Probe::default(), work);
    edges.iter().for_each(|(predecessor, edge)| builder.wait_for(predecessor, *edge));
    let node = builder.node().clone();
    run(builder.arm());
    node
}

fn enqueue(edges: &[(&Node, Edge)]) -> Node {
    enqueue_work(edges, None)
}

fn run(mut fired: Fired<Probe>) {
    while let Some(ready) = fired.pop() {
        ready.token.start();
        ready.token.node().payload.runs.fetch_add(1, Relaxed);
        ready.work.into_iter().for_each(|work| work());
        fired.extend(ready.token.complete());
    }
}

#[track_caller]
fn assert_ended(node: &Node, status: Status) {
    assert_eq!(node.status(), status);
    assert!(node.has_reached(Milestone::Retired));
    assert_eq!(node.payload.endings.load(Relaxed), 1);
    assert_eq!(node.payload.runs.load(Relaxed), usize::from(status == Status::Complete));
}

#[test]
fn a_command_enqueued_while_its_dependencies_end_runs_once_and_sees_their_effects() {
    loom::model(|| {
        let (inputs, cells) = ([running(), gate()], [(); 2].map(|()| Rc::new(UnsafeCell::new(0))));
        let nodes = inputs.each_ref().map(|(_, node)| node.clone());
        let threads: Vec<_> = (inputs.into_iter().zip(cells.clone()))
            .map(|((token, _), cell)| {
                spawn(move || {
                    // SAFETY: loom fails the test if this races with the read below.
                    cell.with_mut(|value| unsafe { *value = 1 });
                    run(token.complete());
                })
            })
            .collect();
        // SAFETY: as above.
        let read = move || cells.iter().for_each(|cell| assert_eq!(cell.with(|value| unsafe { *value }), 1));
        let edges = [(&nodes[0], Edge::QueueOrder), (&nodes[1], Edge::WaitList)];
        let command = enqueue_work(&edges, Some(Box::new(read)));
        threads.into_iter().for_each(|thread| thread.join().unwrap());
        assert_ended(&command, Status::Complete);
    });
}

#[test]
fn an_abort_beats_a_trigger() {
    loom::model(|| {
        let ((good, good_node), (bad, bad_node)) = (running(), gate());
        let command = enqueue(&[(&good_node, Edge::WaitList), (&bad_node, Edge::WaitList)]);
        let behind = enqueue(&[(&command, Edge::QueueOrder)]);
        let thread = spawn(|| run(good.complete()));
        run(bad.fail(-5));
        thread.join().unwrap();
        assert_eq!(bad_node.status(), Status::Failed(-5));
        assert_ended(&command, Status::Failed(ABORTED));
        assert_ended(&behind, Status::Failed(ABORTED));
    });
}

#[test]
fn two_aborts_end_a_command_once() {
    loom::model(|| {
        let ((first, first_node), (second, second_node)) = (gate(), running());
        let command = enqueue(&[(&first_node, Edge::WaitList), (&second_node, Edge::QueueOrder)]);
        command.on_status(Status::Complete, Status::Complete);
        let thread = spawn(|| run(first.fail(-5)));
        run(second.fail(-6));
        thread.join().unwrap();
        assert_ended(&command, Status::Failed(ABORTED));
        assert_eq!(*command.payload.posted.lock().unwrap(), [(Status::Complete, Status::Failed(ABORTED))]);
    });
}

#[test]
fn a_command_enqueued_while_its_wait_list_fails_is_aborted() {
    loom::model(|| {
        let (token, node) = gate();
        let thread = spawn(|| run(token.fail(-5)));
        let command = enqueue(&[(&node, Edge::WaitList)]);
        thread.join().unwrap();
        assert_ended(&command, Status::Failed(ABORTED));
    });
}

#[test]
fn a_command_enqueued_after_a_failure_was_seen_runs() {
    loom::model(|| {
        let (token, node) = gate();
        let first = enqueue(&[(&node, Edge::WaitList)]);
        let last = enqueue(&[(&first, Edge::QueueOrder)]);
        let thread = spawn(|| run(token.fail(-5)));
        node.sleep_until(Milestone::Ended, loom::thread::park);
        let later = enqueue(&[(&last, Edge::QueueOrder)]);
        thread.join().unwrap();
        assert_ended(&last, Status::Failed(ABORTED));
        assert_ended(&later, Status::Complete);
    });
}

#[test]
fn an_abort_keeps_later_commands_behind_the_one_that_is_running() {
    loom::model(|| {
        let ((ahead, ahead_node), (bad, bad_node)) = (running(), gate());
        let aborted = enqueue(&[(&ahead_node, Edge::QueueOrder), (&bad_node, Edge::WaitList)]);
        let thread = spawn(|| run(ahead.complete()));
        run(bad.fail(-5));
        assert_eq!(aborted.status(), Status::Failed(ABORTED));
        let check = move || assert_eq!(ahead_node.status(), Status::Complete);
        let later = enqueue_work(&[(&aborted, Edge::QueueOrder)], Some(Box::new(check)));
        later.sleep_until(Milestone::Retired, loom::thread::park);
        assert_ended(&later, Status::Complete);
        thread.join().unwrap();
    });
}

#[test]
fn callbacks_registered_while_a_command_runs_come_once_each_and_in_order() {
    const STATUSES: [Status; 3] = [Status::Submitted, Status::Running, Status::Complete];
    for outcome in [Status::Complete, Status::Failed(-5)] {
        loom::model(move || {
            let (token, node) = running();
            let thread = spawn(move || {
                token.start();
                run(if outcome == Status::Complete { token.complete() } else { token.fail(outcome.code()) });
            });
            STATUSES.into_iter().for_each(|status| node.on_status(status, status));
            node.sleep_until(Milestone::Ended, loom::thread::park);
            node.await_posting();
            let posted = node.payload.posted.lock().unwrap().clone();
            assert!(posted.iter().map(|(trigger, _)| *trigger).eq(STATUSES));
            assert!(posted.iter().all(|&(trigger, given)| given == trigger || given == outcome));
            assert_eq!(posted[2].1, outcome);
            thread.join().unwrap();
        });
    }
}

#[test]
fn a_collector_fires_once_after_all_children_and_knows_of_a_failure() {
    loom::model(|| {
        let (bad, bad_node) = gate();
        let mut collector = Builder::collector(Probe::default());
        let [good, mut doomed, held] = [(); 3].map(|()| Builder::new(Probe::default(), None));
        let children = [&good, &doomed, &held].map(|child| child.node().clone());
        children.iter().for_each(|child| collector.node().collect(child));
        doomed.wait_for(&bad_node, Edge::WaitList);
        assert!(bad_node.is_awaited());
        let thread = spawn(|| {
            let fired = bad.fail(-5);
            assert!(fired.iter().all(|ready| ready.token.collected_failure().is_some()));
            run(fired);
        });
        let node = collector.node().clone();
        let check = move || assert!(children.iter().all(|child| child.has_reached(Milestone::Retired)));
        collector.set_work(Some(Box::new(check)));
        [good.arm(), doomed.arm(), held.abort(-5), collector.arm()].into_iter().for_each(run);
        thread.join().unwrap();
        assert_ended(&node, Status::Complete);
    });
}

#[test]
fn a_collector_waits_for_what_a_running_child_leaves_to_it() {
    loom::model(|| {
        let mut collector = Builder::collector(Probe::default());
        let (node, child, grandchild) = (
            collector.node().clone(),
            Builder::new(Probe::default(), None),
            Builder::new(Probe::default(), None),
        );
        node.collect(child.node());
        let last = grandchild.node().clone();
        collector.set_work(Some(Box::new(move || assert_eq!(last.status(), Status::Complete))));
        let guardian = node.clone();
        let thread = spawn(move || {
            guardian.collect(grandchild.node());
            [child.arm(), grandchild.arm()].into_iter().for_each(run);
        });
        run(collector.arm());
        thread.join().unwrap();
        assert_ended(&node, Status::Complete);
    });
}
