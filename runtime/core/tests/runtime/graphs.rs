//! Random graphs of commands, run by the scheduler and predicted by a sequential model.
//!
//! The model needs no notion of time: a command is aborted when something it follows fails *after* it was
//! enqueued, or when something in its wait list fails at all, and failures only start at user events.

use std::sync::{Arc, Mutex};

use oxalis_core::*;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

use crate::rig::*;

/// The first half are in order.
const QUEUES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Native,
    SmallFill,
    LargeFill,
    Marker,
    Barrier,
}

#[derive(Clone, Debug)]
enum Step {
    NewGate,
    SetGate { which: Index, fails: bool },
    Enqueue { queue: usize, kind: Kind, waits: Vec<Index> },
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let kind = prop::sample::select(
        &[Kind::Native, Kind::SmallFill, Kind::LargeFill, Kind::Marker, Kind::Barrier][..],
    );
    let enqueue = (0..QUEUES, kind, prop::collection::vec(any::<Index>(), 0..3));
    let step = prop_oneof![
        2 => Just(Step::NewGate),
        1 => (any::<Index>(), any::<bool>()).prop_map(|(which, fails)| Step::SetGate { which, fails }),
        8 => enqueue.prop_map(|(queue, kind, waits)| Step::Enqueue { queue, kind, waits }),
    ];
    prop::collection::vec(step, 1..60)
}

/// An event as the specification describes it. Events are known by their position.
#[derive(Default)]
struct Expected {
    queue: Option<usize>,
    kind: Option<Kind>,
    follows_all: bool,
    /// Everything that it must start after.
    prerequisites: Vec<usize>,
    /// Those of them whose failure, from now on, aborts it.
    exposed_to: Vec<usize>,
    failed: bool,
}

#[derive(Default)]
struct Model(Vec<Expected>);

impl Model {
    fn enqueue(&mut self, queue: usize, kind: Kind, waits: &[usize]) {
        let follows_all =
            queue < QUEUES / 2 || (matches!(kind, Kind::Marker | Kind::Barrier) && waits.is_empty());
        let earlier = (0..self.0.len()).filter(|&at| self.0[at].queue == Some(queue));
        let ahead: Vec<_> =
            earlier.filter(|&at| follows_all || self.0[at].kind == Some(Kind::Barrier)).collect();
        // A command that has failed already passes no later failure on to those that follow through it.
        let stands_in_for_earlier = |at: usize| self.0[at].follows_all || !follows_all;
        let shield = ahead.iter().rposition(|&at| self.0[at].failed && stands_in_for_earlier(at));
        let exposed_to = [&ahead[shield.unwrap_or(0)..], waits].concat();
        let failed = waits.iter().any(|&at| self.0[at].failed);
        let prerequisites = [&ahead, waits].concat();
        self.0.push(Expected {
            queue: Some(queue),
            kind: Some(kind),
            follows_all,
            prerequisites,
            exposed_to,
            failed,
        });
    }

    fn fail(&mut self, gate: usize) {
        let mut failing = vec![gate];
        for at in gate + 1..self.0.len() {
            if !self.0[at].failed && self.0[at].exposed_to.iter().any(|cause| failing.contains(cause)) {
                failing.push(at);
            }
        }
        failing.into_iter().for_each(|at| self.0[at].failed = true);
    }
}

fn check(steps: &[Step]) -> Result<(), TestCaseError> {
    let rig = Rig::new();
    let order =
        |queue| if queue < QUEUES / 2 { QueueProperties::empty() } else { QueueProperties::OUT_OF_ORDER };
    let queues: Vec<_> =
        (0..QUEUES).map(|queue| rig.queue_with(order(queue) | QueueProperties::PROFILING)).collect();
    let buffer = Memory::buffer(&rig.context, MemFlags::empty(), 1 << 18).unwrap();
    let ran = Arc::new(Mutex::new(Vec::new()));
    let (mut model, mut events, mut gates, mut opened) = (Model::default(), vec![], vec![], vec![]);

    for step in steps {
        let at = events.len();
        match step {
            Step::NewGate => {
                let (gate, [event]) = rig.gate();
                gates.push((at, gate));
                events.push(event);
                model.0.push(Expected::default());
            }
            Step::SetGate { .. } if gates.is_empty() => {}
            &Step::SetGate { which, fails } => {
                let (at, gate) = gates.swap_remove(which.index(gates.len()));
                opened.push((at, clock::now()));
                gate.set_status(-i32::from(fails)).unwrap();
                if fails {
                    model.fail(at);
                }
            }
            &Step::Enqueue { queue, kind, ref waits } => {
                let waits: Vec<_> = waits.iter().filter(|_| at > 0).map(|wait| wait.index(at)).collect();
                let list: Vec<Event> = waits.iter().map(|&wait| events[wait].clone()).collect();
                let (command, ran) = (queues[queue].enqueue().after(&list), ran.clone());
                let event = match kind {
                    Kind::Native => command.native(&[], move || ran.lock().unwrap().push(at)),
                    Kind::SmallFill => command.fill_buffer(&buffer, &[1], 0, 1),
                    Kind::LargeFill => command.fill_buffer(&buffer, &[1], 0, buffer.size()),
                    Kind::Marker => command.marker(),
                    Kind::Barrier => command.barrier(),
                };
                events.push(event.unwrap());
                model.enqueue(queue, kind, &waits);
            }
        }
    }
    for (at, gate) in gates {
        opened.push((at, clock::now()));
        gate.complete().unwrap();
    }
    queues.iter().for_each(Queue::finish);

    let ended = |at: usize| {
        let gate = opened.iter().find(|(gate, _)| *gate == at).map(|(_, time)| *time);
        gate.or_else(|| Some(events[at].profile().ok()?.end))
    };
    for (at, expected) in model.0.iter().enumerate().filter(|(_, expected)| expected.queue.is_some()) {
        prop_assert_eq!(
            events[at].status(),
            if expected.failed { ABORTED } else { Status::Complete },
            "event {}",
            at
        );
        let runs = ran.lock().unwrap().iter().filter(|&&native| native == at).count();
        prop_assert_eq!(runs, usize::from(expected.kind == Some(Kind::Native) && !expected.failed));
        if let Ok(Profile { queued, submit, ready, start, end, .. }) = events[at].profile() {
            prop_assert!([queued, submit, ready, start, end].is_sorted());
            prop_assert!(
                expected.prerequisites.iter().filter_map(|&cause| ended(cause)).all(|end| end <= start)
            );
        }
    }
    Ok(())
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn random_graphs_end_as_the_model_predicts(steps in steps()) {
        check(&steps)?;
    }
}
