//! Pipes, from their creation to the order of their packets.

use std::ptr::null;

use oxalis_tests::client::{Buffer, Error, Result, create, dispatch, query};
use oxalis_tests::sys::*;
use oxalis_tests::{NdRange, context, object, output, queue};

use crate::program;

fn pipe_with(flags: cl_mem_flags, packet_size: u32, packets: u32) -> Result<Buffer> {
    let context = context().raw();
    // SAFETY: the context is live, and the new handle is owned by nothing else.
    unsafe {
        let call = dispatch(context).clCreatePipe.unwrap();
        create("clCreatePipe", |code| call(context, flags, packet_size, packets, null(), code))
            .map(|raw| Buffer::from_raw(raw))
    }
}

fn info(pipe: &Buffer, name: cl_pipe_info) -> Result<Vec<u32>> {
    // SAFETY: the handle is live, and `query` passes a size that fits its pointer.
    unsafe {
        let call = dispatch(pipe.raw()).clGetPipeInfo.unwrap();
        query("clGetPipeInfo", |size, value, needed| call(pipe.raw(), name, size, value, needed))
    }
}

fn code<T>(result: Result<T>) -> cl_int {
    match result {
        Err(Error::Call { code, .. }) => code,
        _ => CL_SUCCESS,
    }
}

#[test]
fn a_pipe_is_a_memory_object_but_no_buffer() {
    let (pipe, buffer) = (pipe_with(0, 12, 5).unwrap(), context().buffer(&[0]).unwrap());
    let answers =
        [CL_PIPE_PACKET_SIZE, CL_PIPE_MAX_PACKETS, CL_PIPE_PROPERTIES].map(|name| info(&pipe, name).unwrap());
    assert_eq!(answers, [vec![12], vec![5], vec![]]);
    assert_eq!(pipe.info::<u32>(CL_MEM_TYPE).unwrap(), CL_MEM_OBJECT_PIPE);
    assert_eq!(pipe.info::<u64>(CL_MEM_FLAGS).unwrap(), CL_MEM_READ_WRITE | CL_MEM_HOST_NO_ACCESS);

    assert_eq!(code(pipe_with(CL_MEM_READ_ONLY, 4, 4)), CL_INVALID_VALUE);
    for (size, packets) in [(0, 1), (1, 0), (u32::MAX, 1)] {
        assert_eq!(code(pipe_with(0, size, packets)), CL_INVALID_PIPE_SIZE);
    }
    assert_eq!(code(pipe_with(0, 1 << 16, u32::MAX)), CL_MEM_OBJECT_ALLOCATION_FAILURE);
    assert_eq!(code(info(&buffer, CL_PIPE_PACKET_SIZE)), CL_INVALID_MEM_OBJECT);
    assert_eq!(code(queue().fill(&pipe, 0u8, 1, &[])), CL_INVALID_MEM_OBJECT);
    let mut kernel = program("kernel void k(read_only pipe int p, global int *q) {}").0.kernel("k").unwrap();
    assert_eq!(code(kernel.set_arg(0, (&buffer).into())), CL_INVALID_MEM_OBJECT);
    assert_eq!(code(kernel.set_arg(1, (&pipe).into())), CL_INVALID_MEM_OBJECT);
}

#[test]
fn each_packet_arrives_once_and_a_full_pipe_refuses_more() {
    let built = program(
        "typedef struct { short id; char twice[3]; } Packet;
        kernel void put(write_only pipe Packet p, global int *accepted) {
            Packet packet = { get_global_id(0), { 0, 0, 2 * get_global_id(0) } };
            accepted[packet.id] = write_pipe(p, &packet) == 0;
        }
        kernel void get(read_only pipe Packet p, global int *arrived) {
            Packet packet;
            if (read_pipe(p, &packet) == 0 && packet.twice[2] == (char)(2 * packet.id)) arrived[packet.id]++;
        }
        kernel void count(read_only pipe Packet p, global int *out) {
            out[0] = get_pipe_num_packets(p);
            out[1] = get_pipe_max_packets(p);
        }",
    );
    let (pipe, range) = (pipe_with(0, 6, 700).unwrap(), NdRange::new([1000]).local([10]));
    let (mut accepted, mut arrived, mut counts) = ([0; 1000], [0; 1000], [0; 2]);
    built.run("put", range, [object(&pipe), output(&mut accepted)]);
    built.run("count", 1, [object(&pipe), output(&mut counts)]);
    built.run("get", range, [object(&pipe), output(&mut arrived)]);
    assert_eq!((counts, accepted.iter().sum()), ([700, 700], 700));
    assert_eq!(arrived, accepted);
}

#[test]
fn a_groups_reservation_stays_in_one_piece_around_the_ring() {
    for (scope, size, id) in [
        ("work_group", "get_local_size(0)", "get_local_id(0)"),
        ("sub_group", "get_sub_group_size()", "get_sub_group_local_id()"),
    ] {
        let built = program(&format!(
            "kernel void put(write_only pipe int p) {{
                reserve_id_t run = {scope}_reserve_write_pipe(p, {size});
                int id = get_global_id(0);
                write_pipe(p, run, {id}, &id);
                {scope}_commit_write_pipe(p, run);
            }}
            kernel void get(read_only pipe int p, global int *out) {{
                if (is_valid_reserve_id({scope}_reserve_read_pipe(p, 65))) return;
                reserve_id_t run = {scope}_reserve_read_pipe(p, {size});
                read_pipe(p, run, {id}, out + get_global_id(0));
                {scope}_commit_read_pipe(p, run);
            }}"
        ));
        let (pipe, range) = (pipe_with(0, 4, 67).unwrap(), NdRange::new([64]).local([16]));
        for _lap in 0..3 {
            let mut out = [0; 64];
            built.run("put", range, [object(&pipe)]);
            built.run("get", range, [object(&pipe), output(&mut out)]);
            let mut runs: Vec<_> = out.chunks(if scope == "sub_group" { 8 } else { 16 }).collect();
            runs.sort();
            assert_eq!(runs.concat(), Vec::from_iter(0..64), "{scope}");
        }
    }
}
