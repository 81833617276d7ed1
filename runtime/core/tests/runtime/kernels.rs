//! Programs, kernel objects and launches.

use oxalis_core::*;

use crate::rig::*;

const STORE: &str = "kernel void store(global uchar *out, uchar value) { out[get_global_id(0)] = value; }";

fn launch(queue: &Queue, kernel: &Kernel, size: WorkSize) -> Result<Event> {
    // SAFETY: each test gives its kernel a buffer with a byte for every work-item that runs.
    unsafe { queue.enqueue().kernel(kernel, &size) }
}

fn store(kernel: &Kernel, buffer: &Memory, value: u8) {
    kernel.set_arg(0, Arg::Memory(Some(buffer))).unwrap();
    kernel.set_arg(1, Arg::Value(&[value])).unwrap();
}

#[test]
fn every_work_group_runs_once() {
    let rig = Rig::new();
    let source = "kernel void add(global uchar *p, uchar n) { while (n--) p[get_global_id(0)]++; }";
    let (kernel, buffer) = (rig.kernel(source, ""), rig.buffer(&[0; 3 * 1001]));
    store(&kernel, &buffer, 2);
    launch(&rig.queue, &kernel, WorkSize::new([buffer.size()]).in_groups_of([3])).unwrap();
    assert!(rig.contents(&buffer).iter().all(|&count| count == 2));
}

#[test]
fn a_launch_keeps_the_arguments_it_was_enqueued_with() {
    let rig = Rig::new();
    let (kernel, buffer) = (rig.kernel(STORE, ""), rig.buffer(&[0]));
    store(&kernel, &buffer, 1);
    let (gate, list) = rig.gate();
    rig.queue.enqueue().after(&list).marker().unwrap();
    let event = launch(&rig.queue, &kernel, WorkSize::new([1])).unwrap();
    store(&kernel, &buffer, 2);
    drop(kernel);
    gate.complete().unwrap();
    assert_eq!(rig.contents(&buffer), [1]);
    assert_eq!(event.command_type(), CommandType::NdRangeKernel);
}

#[test]
fn bad_arguments_are_refused_with_their_names() {
    let (rig, other) = (Rig::new(), Rig::new());
    let kernel = rig.kernel(STORE, "");
    let error = kernel.set_arg(1, Arg::Value(&[0; 4])).unwrap_err();
    assert_eq!(
        error.to_string(),
        "CL_INVALID_ARG_SIZE: argument 1 of kernel store, uchar value, has 1 bytes, not 4"
    );
    assert_eq!(refused(kernel.set_arg(2, Arg::Local(1))), Code::InvalidArgIndex);
    assert_eq!(refused(kernel.set_arg(0, Arg::Memory(Some(&other.buffer(&[0]))))), Code::InvalidContext);
    assert_eq!(refused(launch(&rig.queue, &kernel, WorkSize::new([1]))), Code::InvalidKernelArgs);

    store(&kernel, &rig.buffer(&[0]), 1);
    assert!(launch(&rig.queue, &kernel, WorkSize::new([1])).unwrap_err().message().contains("released"));
}

#[test]
fn bad_sizes_are_refused_and_an_empty_launch_runs_nothing() {
    let rig = Rig::new();
    let (kernel, buffer) = (rig.kernel(STORE, ""), rig.buffer(&[0]));
    store(&kernel, &buffer, 1);
    for (size, code) in [
        (WorkSize::new([]), Code::InvalidWorkDimension),
        (WorkSize::new([usize::MAX, 2]), Code::InvalidGlobalWorkSize),
        (WorkSize { offset: [usize::MAX; 3], ..WorkSize::new([1]) }, Code::InvalidGlobalOffset),
        (WorkSize::new([3]).in_groups_of([2]), Code::InvalidWorkGroupSize),
        (WorkSize::new([3]).in_groups_of([0]), Code::InvalidWorkGroupSize),
        (WorkSize::new([128, 128]).in_groups_of([128, 128]), Code::InvalidWorkGroupSize),
        (WorkSize::new([1 << 20]).in_groups_of([1 << 20]), Code::InvalidWorkItemSize),
    ] {
        assert_eq!(refused(launch(&rig.queue, &kernel, size)), code, "{size:?}");
    }
    launch(&rig.queue, &kernel, WorkSize::new([5, 0])).unwrap().wait().unwrap();
    assert_eq!(rig.contents(&buffer), [0]);
}

#[test]
fn a_program_is_rebuilt_only_once_its_kernels_are_gone() {
    let rig = Rig::new();
    let kernel = rig.kernel(STORE, "");
    let (program, copy) = (kernel.program().clone(), kernel.duplicate());
    drop(kernel);
    assert_eq!(refused(program.build(&[], "")), Code::InvalidOperation);
    drop(copy);
    assert_eq!(refused(program.build(&[], "-Dvalue=")), Code::BuildProgramFailure);
    let info = program.build_info(&Device::root()).unwrap();
    assert_eq!((info.status, info.binary_type), (BuildStatus::Error, BinaryType::None));
    assert!(info.log.contains("error"));
    assert_eq!(refused(Kernel::new(&program, "store")), Code::InvalidProgramExecutable);
}

#[test]
fn objects_link_and_their_binary_loads() {
    let (rig, device) = (Rig::new(), Device::root());
    let source = |text| Program::with_source(&rig.context, text);
    let header = source("uchar twice(uchar x);");
    let units = [
        source("#include \"twice.h\"\nkernel void store(global uchar *p, uchar x) { *p = twice(x); }"),
        source("uchar twice(uchar x) { return 2 * x; }"),
    ];
    units.iter().for_each(|unit| unit.compile(&[], "", &[("twice.h", &header)]).unwrap());
    assert_eq!(
        refused(Program::link(&rig.context, &[], "", &units[..1]).unwrap().1),
        Code::LinkProgramFailure
    );
    let bytes = Program::link(&rig.context, &[], "", &units).unwrap().0.binary(&device).unwrap();

    let loaded = Program::with_binaries(&rig.context, &[(device, &bytes)]).unwrap();
    loaded.build(&[], "").unwrap();
    let (kernel, buffer) = (Kernel::new(&loaded, "store").unwrap(), rig.buffer(&[0]));
    store(&kernel, &buffer, 21);
    launch(&rig.queue, &kernel, WorkSize::new([1])).unwrap();
    assert_eq!(rig.contents(&buffer), [42]);
}

#[test]
fn each_device_has_its_own_build_or_its_parents() {
    succeeds_in_process(&[("OXALIS_THREADS", "5")], || {
        let root = Device::root();
        assert_eq!(
            refused(root.partition(Partition::ByCounts(vec![3, 3]))),
            Code::InvalidDevicePartitionCount
        );
        let devices = root.partition(Partition::Equally(2)).unwrap();
        let context = Context::new(&devices).unwrap();
        assert_eq!(refused(Queue::new(&context, &root, QueueProperties::empty())), Code::InvalidDevice);

        let program = Program::with_source(&context, "kernel void nothing() {}");
        program.build(&devices[..1], "").unwrap();
        let kernel = Kernel::new(&program, "nothing").unwrap();
        let outcomes = devices.iter().map(|device| {
            let queue = Queue::new(&context, device, QueueProperties::empty()).unwrap();
            launch(&queue, &kernel, WorkSize::new([1])).err().map(|error| error.code())
        });
        assert_eq!(outcomes.collect::<Vec<_>>(), [None, Some(Code::InvalidProgramExecutable)]);

        let family = Context::new(&[devices[0].clone(), root.clone()]).unwrap();
        let program = Program::with_source(&family, "kernel void nothing() {}");
        program.build(&[root], "").unwrap();
        assert_eq!(program.build_info(&devices[0]).unwrap().status, BuildStatus::Success);
        let queue = Queue::new(&family, &devices[0], QueueProperties::empty()).unwrap();
        launch(&queue, &Kernel::new(&program, "nothing").unwrap(), WorkSize::new([1])).unwrap();
    });
}
