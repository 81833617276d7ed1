//! What work-items do together: collectives, copies, pipes and enqueued kernels.

use std::ptr::null;

use oxalis_tests::client::{self, Buffer, Queue, dispatch};
use oxalis_tests::sys::*;
use oxalis_tests::{NdRange, context, device, input, object, output};

use crate::{build, function, kernel, put};

const ITEMS: usize = 12;

/// Instructions that give `%r`, and that value for each work-item. Scope 2 is the work-group and 3 the sub-group.
type Row = (&'static str, fn(i32) -> i32);

const ROWS: &[Row] = &[
    ("%r = GroupIAdd i32 i32:2 Reduce %i", |_| 66),
    ("%r = GroupIAdd i32 i32:3 ExclusiveScan %i", |i| (i & !7..i).sum()),
    ("%r = GroupUMax i32 i32:2 InclusiveScan %signed", |i| (i - 4).min(-1)),
    ("%r = GroupSMin i32 i32:3 Reduce %signed", |i| (i & !7) - 4),
    ("%r = GroupBitwiseOrKHR i32 i32:2 Reduce %i", |_| 15),
    ("%r = GroupBroadcast i32 i32:2 %i i64x2:9,0", |_| 9),
    ("%r = GroupBroadcast i32 i32:3 %i i32:2", |i| i & !7 | 2),
    ("%t = GroupAny bool i32:3 %low; %r = Select i32 %t i32:1 i32:0", |i| (i < 8).into()),
    ("%t = GroupNonUniformElect bool i32:3; %r = Select i32 %t i32:1 i32:0", |i| (i % 8 == 0).into()),
    ("%t = GroupNonUniformAllEqual bool i32:3 %low; %r = Select i32 %t i32:1 i32:0", |i| (i >= 8).into()),
    ("%t = GroupNonUniformLogicalXor bool i32:3 InclusiveScan %low; %r = Select i32 %t i32:1 i32:0", |i| {
        (i == 0 || i == 2).into()
    }),
    ("%r = GroupNonUniformIAdd i32 i32:3 ClusteredReduce %i i32:2", |i| i + (i ^ 1)),
    ("%r = GroupNonUniformShuffleXor i32 i32:3 %i i32:3", |i| i ^ 3),
    ("%r = GroupNonUniformRotateKHR i32 i32:3 %i i32:1 i32:4", |i| i & !3 | (i + 1) & 3),
    (
        "%t = GroupNonUniformBroadcastFirst i64x3 i32:3 %xyz; %u = CompositeExtract i64 %t 0; %r = UConvert i32 %u",
        |i| i & !7,
    ),
    (
        "%t = GroupNonUniformBallot i32x4 i32:3 %low; %r = GroupNonUniformBallotBitCount i32 i32:3 InclusiveScan %t",
        |i| {
            if i < 8 { (i + 1).min(4) } else { 0 }
        },
    ),
    ("Decorate %t BuiltIn SubgroupSize; %t = Variable input*i32 Input; %r = Load i32 %t", |i| {
        if i < 8 { 8 } else { 4 }
    }),
    ("%t = AccessChain input*i64 %ids i32:0; %u = Load i64 %t; %r = UConvert i32 %u", |i| i),
];

pub fn collectives() -> String {
    let mut body = "%signed = ISub i32 %i i32:4; %low = SLessThan bool %signed i32:0".to_owned();
    for (index, (text, _)) in ROWS.iter().enumerate() {
        let row = format!("; {text}; %w = IAdd i32 %i i32:{} {}", index * ITEMS, put("i32", "%w", "%r"));
        body +=
            &["%r", "%t", "%u", "%w"].iter().fold(row, |row, id| row.replace(id, &format!("{id}{index}")));
    }
    kernel("global*i32 %out", &body)
}

#[test]
fn group_instructions_see_the_right_work_items() {
    let mut found = vec![0; ROWS.len() * ITEMS];
    build(&collectives()).run("k", NdRange::new([ITEMS]).local([ITEMS]), [output(&mut found)]);
    for ((text, expected), found) in ROWS.iter().zip(found.chunks(ITEMS)) {
        assert_eq!(found, Vec::from_iter((0..ITEMS as i32).map(expected)), "{text}");
    }
}

#[test]
fn a_group_copies_and_meets_at_barriers() {
    let body = format!(
        "%tile = Variable local*i32[4] Workgroup; %events = Variable private*%event Function
         %start = AccessChain local*i32 %tile i32:0
         %copying = GroupAsyncCopy %event i32:2 %start %in i64:4 i64:2 %none; Store %events %copying
         GroupWaitEvents i32:2 i32:1 %events
         %own = PtrAccessChain local*i32 %start %i; %x = Load i32 %own; %y = IAdd i32 %x %i; Store %own %y
         ControlBarrier i32:2 i32:2 i32:272
         %j = ISub i32 i32:3 %i; %other = PtrAccessChain local*i32 %start %j; %z = Load i32 %other {}",
        put("i32", "%id", "%z")
    );
    let text = "%event = TypeEvent; %none = ConstantNull %event".to_owned()
        + &kernel("global*i32 %out, global*i32 %in", &body);
    let mut found = [0; 4];
    build(&text).run(
        "k",
        NdRange::new([4]).local([4]),
        [output(&mut found), input(&[10, 0, 20, 0, 30, 0, 40])],
    );
    assert_eq!(found, [43, 32, 21, 10]);
}

/// `send` writes each work-item's id to its place in a reservation, and `k` reads one packet and the number left.
pub fn pipes() -> String {
    let send =
        "%cell = Variable private*i64 Function; %all = Load i64x3 %ids; %x = CompositeExtract i64 %all 0
        %index = UConvert i32 %x; %data = IAdd i64 %x i64:50; Store %cell %data
        %packet = PtrCastToGeneric generic*i64 %cell
        %place = GroupReserveWritePipePackets %reservation i32:2 %sink i32:4 i32:8 i32:8
        %ok = IsValidReserveId bool %place; BranchConditional %ok %write %done; %write = Label
        %status = ReservedWritePipe i32 %sink %place %index %packet i32:8 i32:8
        GroupCommitWritePipe i32:2 %sink %place i32:8 i32:8; Branch %done; %done = Label; Return";
    let receive = format!(
        "%to = PtrCastToGeneric generic*i64 %out; %read = ReadPipe i32 %source %to i32:8 i32:8
         %left = GetNumPipePackets i32 %source i32:8 i32:8; %wide = UConvert i64 %left {}",
        put("i64", "i32:1", "%wide")
    );
    r#"Capability Pipes; EntryPoint Kernel %send "send" %ids
       %writer = TypePipe WriteOnly; %reader = TypePipe ReadOnly; %reservation = TypeReserveId"#
        .to_owned()
        + &function("send", "void", "%writer %sink", send)
        + &kernel("global*i64 %out, %reader %source", &receive)
}

#[test]
fn packets_pass_through_a_pipe() {
    let raw = context().raw();
    // SAFETY: the context is live, and nothing else owns the new handle.
    let pipe = unsafe {
        let create = |code| dispatch(raw).clCreatePipe.unwrap()(raw, 0, 8, 16, null(), code);
        Buffer::from_raw(client::create("clCreatePipe", create).unwrap())
    };
    let (built, mut found) = (build(&pipes()), [0i64; 2]);
    built.run("send", NdRange::new([4]).local([4]), [object(&pipe)]);
    for expected in [[50, 3], [51, 2]] {
        built.run("k", 1, [output(&mut found), object(&pipe)]);
        assert_eq!(found, expected);
    }
}

/// The child runs four work-items from id 2, and has the buffer in its literal and a local argument.
pub fn enqueueing() -> String {
    let child = "%captured = Bitcast generic*global*i32 %literal; %buffer = Load global*i32 %captured
        %all = Load i64x3 %ids; %x = CompositeExtract i64 %all 0; %y = UConvert i32 %x
        %mine = PtrAccessChain local*i32 %scratch %x; Store %mine %y; ControlBarrier i32:2 i32:2 i32:272
        %z = Load i32 %mine; %place = PtrAccessChain global*i32 %buffer %x; Store %place %z; Return";
    let parent = format!(
        "%cell = Variable private*global*i32 Function; Store %cell %out; %bytes = Bitcast private*i8 %cell
         %block = PtrCastToGeneric generic*i8 %bytes; %default = GetDefaultQueue %queue
         %items = BuildNDRange %range i64:4 i64:2 i64:2
         %status = EnqueueKernel i32 %default i32:1 %items i32:0 %none %none %child %block i32:8 i32:8 i32:64
         %size = GetKernelLocalSizeForSubgroupCount i32 i32:3 %child %block i32:8 i32:8 {} {}",
        put("i32", "i32:0", "%status"),
        put("i32", "i32:1", "%size")
    );
    "Capability DeviceEnqueue; Capability SubgroupDispatch; %queue = TypeQueue; %event = TypeDeviceEvent
     %none = ConstantNull generic*%event; %range = TypeStruct i32 i64[3] i64[3] i64[3]"
        .to_owned()
        + &function("child", "void", "generic*i8 %literal, local*i32 %scratch", child)
        + &kernel("global*i32 %out", &parent)
}

#[test]
fn a_kernel_enqueues_a_function() {
    let raw = context().raw();
    let bits = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    let properties = [CL_QUEUE_PROPERTIES.into(), bits, 0];
    // SAFETY: the handles are live, the list ends with zero, and nothing else owns the new handle.
    let _default = unsafe {
        let call = dispatch(raw).clCreateCommandQueueWithProperties.unwrap();
        let create = |code| call(raw, device().raw(), properties.as_ptr(), code);
        Queue::from_raw(client::create("clCreateCommandQueueWithProperties", create).unwrap())
    };
    let (built, mut found) = (build(&enqueueing()), [-1; 7]);
    assert_eq!(built.0.info_text(CL_PROGRAM_KERNEL_NAMES).unwrap(), "k");
    built.run("k", 1, [output(&mut found)]);
    assert_eq!(found, [0, 24, 2, 3, 4, 5, -1]);
}
