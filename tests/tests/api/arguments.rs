//! Kernel arguments: passing, checking, describing and cloning.

use crate::support::*;
use oxalis_tests::{output, run, value};

#[test]
fn structs_and_three_component_vectors_arrive_whole() {
    let source = "typedef struct { char tag; int3 at; short weight[3]; } Item;
        kernel void unpack(global int *out, char first, Item item, uchar3 bytes, float3 scale, long3 far) {
            int all[] = { first, item.tag, item.at.x, item.at.z, item.weight[2], bytes.z, scale.z, far.z };
            for (int i = 0; i < 8; i++) out[i] = all[i];
        }";
    let item = [2i32, 0, 0, 0, 3, 0, 4, 0, 0, 5, 0, 0];
    let mut out = [0; 8];
    let vectors = [value([0u8, 0, 6, 0]), value([0.0f32, 0.0, 7.0, 0.0]), value([0i64, 0, 8, 0])];
    run(source, 1, [output(&mut out), value(1i8), value(item)].into_iter().chain(vectors));
    assert_eq!(out, [1, 2, 3, 4, 5, 6, 7, 8]);
}

#[test]
fn packed_overaligned_and_large_structs_arrive_whole() {
    let source = "typedef struct __attribute__((packed)) { char tag; int value; } Packed;
        typedef struct __attribute__((aligned(256))) { int value; } Aligned;
        typedef struct { int values[512]; } Large;
        kernel void unpack(global int *out, Packed packed, Aligned aligned, char gap, Large large) {
            int i = get_global_id(0);
            large.values[511] += i;
            out[i] = packed.value + aligned.value + (size_t)&aligned % 256 + gap + large.values[511];
        }";
    let (mut out, large) = ([0; 20], std::array::from_fn::<i32, 512, _>(|at| at as i32));
    run(source, 20, [output(&mut out), value([9u8, 1, 0, 0, 0]), value([20; 64]), value(3i8), value(large)]);
    assert_eq!(out, std::array::from_fn(|item| 535 + item as i32), "each work-item changes its own copy");
}

const EVERY_KIND: &str = "kernel void all(global const int *restrict in, constant float4 *table,
    local volatile uint *scratch, write_only image2d_t picture, sampler_t sampler, int3 count) {}";

#[test]
fn each_kind_of_argument_is_checked() {
    let mut kernel = context().build(EVERY_KIND, "").unwrap().kernel("all").unwrap();
    let buffer = context().empty_buffer(16).unwrap();
    let image = context().image(CL_MEM_OBJECT_IMAGE2D, (CL_R, CL_FLOAT), [2, 2, 1]).unwrap();
    let sampler = context().sampler(false, CL_ADDRESS_NONE, CL_FILTER_NEAREST).unwrap();
    let cases: [(u32, Argument, cl_int); 17] = [
        (0, (&buffer).into(), CL_SUCCESS),
        (0, Argument::Null, CL_SUCCESS),
        (0, (&sampler).into(), CL_INVALID_MEM_OBJECT),
        (0, (&image).into(), CL_INVALID_MEM_OBJECT),
        (1, Argument::value(&12345u64), CL_INVALID_MEM_OBJECT),
        (1, Argument::value(&0u32), CL_INVALID_ARG_SIZE),
        (2, Argument::Local(64), CL_SUCCESS),
        (2, Argument::Local(0), CL_SUCCESS),
        (2, (&buffer).into(), CL_INVALID_ARG_VALUE),
        (3, (&image).into(), CL_SUCCESS),
        (3, Argument::Null, CL_INVALID_MEM_OBJECT),
        (4, (&sampler).into(), CL_SUCCESS),
        (4, (&buffer).into(), CL_INVALID_SAMPLER),
        (5, Argument::value(&[0; 4]), CL_SUCCESS),
        (5, Argument::value(&[0; 3]), CL_INVALID_ARG_SIZE),
        (5, Argument::Local(16), CL_INVALID_ARG_VALUE),
        (6, Argument::Null, CL_INVALID_ARG_INDEX),
    ];
    for (index, argument, expected) in cases {
        assert_eq!(code(kernel.set_arg(index, argument)), expected, "{argument:?} at {index}");
    }
}

#[test]
fn arguments_are_described() {
    let kernel = context().build(EVERY_KIND, "-cl-kernel-arg-info").unwrap().kernel("all").unwrap();
    let describe = |index| {
        let ask = |name| -> Vec<u8> {
            unsafe { call!(info clGetKernelArgInfo(kernel.raw(), index, name)) }.unwrap()
        };
        let text = |name| String::from_utf8(ask(name)).unwrap().replace('\0', "");
        let number = |name| u32::from_le_bytes(ask(name)[..4].try_into().unwrap());
        let qualifiers =
            [CL_KERNEL_ARG_ADDRESS_QUALIFIER, CL_KERNEL_ARG_ACCESS_QUALIFIER, CL_KERNEL_ARG_TYPE_QUALIFIER];
        (format!("{} {}", text(CL_KERNEL_ARG_TYPE_NAME), text(CL_KERNEL_ARG_NAME)), qualifiers.map(number))
    };
    let (none, constant) = (CL_KERNEL_ARG_ACCESS_NONE, CL_KERNEL_ARG_TYPE_CONST);
    let expected = [
        ("int* in", [CL_KERNEL_ARG_ADDRESS_GLOBAL, none, constant | CL_KERNEL_ARG_TYPE_RESTRICT]),
        ("float4* table", [CL_KERNEL_ARG_ADDRESS_CONSTANT, none, constant]),
        ("uint* scratch", [CL_KERNEL_ARG_ADDRESS_LOCAL, none, CL_KERNEL_ARG_TYPE_VOLATILE]),
        ("image2d_t picture", [CL_KERNEL_ARG_ADDRESS_GLOBAL, CL_KERNEL_ARG_ACCESS_WRITE_ONLY, 0]),
        ("sampler_t sampler", [CL_KERNEL_ARG_ADDRESS_PRIVATE, none, 0]),
        ("int3 count", [CL_KERNEL_ARG_ADDRESS_PRIVATE, none, 0]),
    ];
    for (index, (text, qualifiers)) in (0..).zip(expected) {
        assert_eq!(describe(index), (text.into(), qualifiers));
    }
}

#[test]
fn argument_information_needs_its_option() {
    let kernel = context().build(STORE, "").unwrap().kernel("store").unwrap();
    assert_code!(
        CL_KERNEL_ARG_INFO_NOT_AVAILABLE,
        clGetKernelArgInfo(kernel.raw(), 0, CL_KERNEL_ARG_NAME, 0, null_mut(), null_mut())
    );
}

#[test]
fn clones_and_enqueued_launches_keep_their_own_arguments() {
    let (queue, gate) = (queue(), context().user_event().unwrap());
    let outs = [(); 2].map(|()| context().buffer(&[0]).unwrap());
    let mut kernel = context().build(STORE, "").unwrap().kernel("store").unwrap();
    kernel.set_args(&[(&outs[0]).into(), Argument::value(&1)]).unwrap();
    let mut clone = unsafe { Kernel::from_raw(call!(new clCloneKernel(kernel.raw())).unwrap()) };
    queue.launch(&kernel, 1, &[&gate]).unwrap();
    kernel.set_arg(1, Argument::value(&2)).unwrap();
    drop(kernel);
    clone.set_arg(0, (&outs[1]).into()).unwrap();
    queue.launch(&clone, 1, &[]).unwrap();
    gate.set_status(CL_COMPLETE).unwrap();
    assert_eq!(outs.map(|out| contents::<i32>(&queue, &out)[0]), [1, 1]);
}
