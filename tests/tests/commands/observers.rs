//! What the report sees of children.

use crate::rig::*;

#[test]
fn the_report_counts_each_recorded_command_and_each_child_kernel() {
    let rig = Rig::in_order();
    let _queue = rig.default_device_queue(1024);
    let source = "kernel void k(global int *p) {
        enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(3), ^{ atomic_inc(p); });
    }";
    let (kernel, buffer) = (rig.kernel(source, ""), CommandBuffer::new(&rig.queue));
    for _ in 0..2 {
        buffer.record(&[], |command| command.fill_buffer(&rig.buffer, &[0], 0, 8)).unwrap();
    }
    buffer.record(&[], |command| unsafe { command.kernel(&kernel, &WorkSize::new([5])) }).unwrap();
    buffer.finalize().unwrap();

    report::start(report::Level::Kernels);
    (0..3).for_each(|_| _ = rig.queue.enqueue().command_buffer(&buffer).unwrap());
    rig.queue.finish();
    report::stop();
    let rows = report::read().rows.into_iter();
    let ours = rows.filter(|row| row.context == rig.context.id() && row.kind != report::Kind::Compile);
    let mut calls: Vec<_> = ours.map(|row| (row.times.calls, row.bytes)).collect();
    calls.sort_unstable();
    assert_eq!((calls, rig.words()), (vec![(3, 0), (6, 48), (15, 0)], [15]));
}
