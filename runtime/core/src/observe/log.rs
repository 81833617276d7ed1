//! `OXALIS_LOG`: a line on standard error for each `tracing` event that passes the filter.
//!
//! It keeps nothing in thread-local storage, unlike `tracing-subscriber`'s formatter, because programs call
//! OpenCL from exit handlers, when that storage is gone.

use std::fmt::{Debug, Write as _};
use std::io::Write as _;

use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};
use tracing_subscriber::filter::Targets;

use crate::clock;

struct Log {
    filter: Targets,
    started: u64,
}

pub(super) fn start(filter: Targets) {
    // A Rust program with a subscriber of its own gets the events there.
    _ = tracing::subscriber::set_global_default(Log { filter, started: clock::now() });
}

impl Subscriber for Log {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event() && self.filter.would_enable(metadata.target(), metadata.level())
    }

    fn event(&self, event: &Event<'_>) {
        let (metadata, seconds) = (event.metadata(), (clock::now() - self.started) as f64 / 1e9);
        let mut line =
            format!("{seconds:.6} [{}] {} {}:", super::thread_id(), metadata.level(), metadata.target());
        event.record(&mut |field: &Field, value: &dyn Debug| {
            _ = match field.name() {
                "message" => write!(line, " {value:?}"),
                name => write!(line, " {name}={value:?}"),
            }
        });
        line.push('\n');
        _ = std::io::stderr().write_all(line.as_bytes());
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}
}
