//! Buffers, sub-buffers and their commands.

use crate::support::*;

#[test]
fn odd_sized_sub_buffers_touch_exactly_their_bytes() {
    let source = "kernel void bump(global uchar *bytes) { bytes[get_global_id(0)] += 1; }";
    let (queue, mut kernel) = (queue(), context().build(source, "").unwrap().kernel("bump").unwrap());
    for (origin, size) in [(0, 1), (128, 3), (128, 127), (256, 129), (384, 33)] {
        let parent = context().buffer(&[0u8; 417]).unwrap();
        let part = sub_buffer(&parent, 0, origin, size).unwrap();
        kernel.set_arg(0, (&part).into()).unwrap();
        queue.fill(&part, 4u8, size, &[]).unwrap();
        queue.launch(&kernel, size, &[]).unwrap();
        let expected: Vec<u8> =
            (0..417).map(|at| if (origin..origin + size).contains(&at) { 5 } else { 0 }).collect();
        assert_eq!(contents::<u8>(&queue, &parent), expected, "{size} bytes at {origin}");
        assert_eq!(code(queue.fill(&part, 0u8, size + 1, &[])), CL_INVALID_VALUE);
    }
}

#[test]
fn sub_buffers_are_checked_and_keep_their_parent() {
    let flags = CL_MEM_READ_ONLY | CL_MEM_HOST_READ_ONLY;
    let parent = unsafe {
        Buffer::from_raw(call!(new clCreateBuffer(context().raw(), flags, 512, null_mut())).unwrap())
    };
    assert_eq!(code(sub_buffer(&parent, 0, 4, 4)), CL_MISALIGNED_SUB_BUFFER_OFFSET);
    assert_eq!(code(sub_buffer(&parent, 0, 128, 0)), CL_INVALID_BUFFER_SIZE);
    assert_eq!(code(sub_buffer(&parent, 0, 128, usize::MAX)), CL_INVALID_VALUE);
    assert_eq!(code(sub_buffer(&parent, CL_MEM_READ_WRITE, 0, 4)), CL_INVALID_VALUE);

    let (part, raw_parent) = (sub_buffer(&parent, 0, 128, 256).unwrap(), parent.raw());
    drop(parent);
    assert_eq!(code(sub_buffer(&part, 0, 0, 4)), CL_INVALID_MEM_OBJECT);
    assert_eq!(part.info::<u64>(CL_MEM_FLAGS).unwrap(), flags);
    assert_eq!(code(queue().write(&part, &[1])), CL_INVALID_OPERATION);
    assert_eq!(part.info::<usize>(CL_MEM_ASSOCIATED_MEMOBJECT).unwrap(), raw_parent as usize);
    assert_eq!(unsafe { call!(info clGetMemObjectInfo(raw_parent, CL_MEM_SIZE)) }.ok(), Some(vec![512usize]));
}

#[test]
fn creation_is_checked() {
    let (context, mut host) = (context().raw(), 0);
    let host = (&raw mut host).cast();
    assert_code!(CL_INVALID_BUFFER_SIZE, new clCreateBuffer(context, 0, 0, null_mut()));
    assert_code!(CL_INVALID_BUFFER_SIZE, new clCreateBuffer(context, 0, usize::MAX, null_mut()));
    assert_code!(CL_INVALID_HOST_PTR, new clCreateBuffer(context, 0, 4, host));
    assert_code!(CL_INVALID_HOST_PTR, new clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 4, null_mut()));
    assert_code!(CL_INVALID_VALUE, new clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, null_mut()));
    assert_code!(CL_INVALID_PROPERTY, new clCreateBufferWithProperties(context, [1, 1, 0].as_ptr(), 0, 4, null_mut()));
}

#[test]
fn mapping_a_host_buffer_gives_the_hosts_own_memory() {
    let (queue, mut host) = (queue(), [0i32; 8]);
    let start = host.as_mut_ptr();
    let buffer = unsafe {
        Buffer::from_raw(
            call!(new clCreateBuffer(context().raw(), CL_MEM_USE_HOST_PTR, 32, start.cast())).unwrap(),
        )
    };
    queue.fill(&buffer, 9, 8, &[]).unwrap();
    let mapped = unsafe { call!(new clEnqueueMapBuffer(queue.raw(), buffer.raw(), CL_TRUE, CL_MAP_READ, 8, 4, 0, null(), null_mut())) }.unwrap();
    assert_eq!((mapped.cast(), unsafe { *start.add(2) }), (start.wrapping_add(2), 9));
    assert_eq!(buffer.info::<u32>(CL_MEM_MAP_COUNT).unwrap(), 1);
    for expected in [CL_SUCCESS, CL_INVALID_VALUE] {
        assert_code!(
            expected,
            clEnqueueUnmapMemObject(queue.raw(), buffer.raw(), mapped, 0, null(), null_mut())
        );
    }
    queue.finish().unwrap();
}

#[test]
fn rectangles_follow_each_sides_origin_and_pitches() {
    let (queue, numbers) = (queue(), (0..64).collect::<Vec<u8>>());
    let (from, to) = (context().buffer(&numbers).unwrap(), context().buffer(&[0u8; 16]).unwrap());
    let (inner, corner, region) = ([1, 2, 1].as_ptr(), [0; 3].as_ptr(), [2, 2, 2].as_ptr());
    let (raw, mut host) = (queue.raw(), [0u8; 8]);
    assert_code!(
        CL_SUCCESS,
        clEnqueueReadBufferRect(
            raw,
            from.raw(),
            CL_TRUE,
            inner,
            corner,
            region,
            4,
            16,
            0,
            0,
            host.as_mut_ptr().cast(),
            0,
            null(),
            null_mut()
        )
    );
    assert_eq!(host, [25, 26, 29, 30, 41, 42, 45, 46]);

    let spread = [25, 26, 0, 0, 29, 30, 0, 0, 41, 42, 0, 0, 45, 46, 0, 0];
    assert_code!(
        CL_SUCCESS,
        clEnqueueWriteBufferRect(
            raw,
            to.raw(),
            CL_TRUE,
            corner,
            corner,
            region,
            4,
            8,
            2,
            4,
            host.as_ptr().cast(),
            0,
            null(),
            null_mut()
        )
    );
    assert_eq!(contents::<u8>(&queue, &to), spread);
    queue.fill(&to, 0u8, 16, &[]).unwrap();
    assert_code!(
        CL_SUCCESS,
        clEnqueueCopyBufferRect(
            raw,
            from.raw(),
            to.raw(),
            inner,
            corner,
            region,
            4,
            16,
            4,
            8,
            0,
            null(),
            null_mut()
        )
    );
    assert_eq!(contents::<u8>(&queue, &to), spread);
    assert_code!(
        CL_INVALID_VALUE,
        clEnqueueCopyBufferRect(
            raw,
            from.raw(),
            to.raw(),
            inner,
            corner,
            null(),
            0,
            0,
            0,
            0,
            0,
            null(),
            null_mut()
        )
    );
}

#[test]
fn transfers_are_checked() {
    let (queue, buffer) = (queue(), context().empty_buffer(768).unwrap());
    let (raw, memory) = (queue.raw(), buffer.raw());
    assert_code!(
        CL_INVALID_VALUE,
        clEnqueueReadBuffer(raw, memory, CL_TRUE, 0, 4, null_mut(), 0, null(), null_mut())
    );
    assert_code!(
        CL_MEM_COPY_OVERLAP,
        clEnqueueCopyBuffer(raw, memory, memory, 0, 3, 4, 0, null(), null_mut())
    );
    assert_code!(CL_INVALID_VALUE, clEnqueueMigrateMemObjects(raw, 1, &memory, 4, 0, null(), null_mut()));
    assert_eq!(code(queue.fill(&buffer, [0u8; 3], 1, &[])), CL_INVALID_VALUE);
    assert_eq!(code(queue.fill(&buffer, [0u8; 256], 1, &[])), CL_INVALID_VALUE);
    let foreign = Context::new(&device()).unwrap().empty_buffer(4).unwrap();
    assert_eq!(code(queue.copy(&buffer, &foreign, 4, &[])), CL_INVALID_CONTEXT);
}

#[test]
fn mappings_for_writing_must_not_overlap() {
    let (queue, buffer) = (queue(), context().empty_buffer(64).unwrap());
    let map = |flags, offset, size| unsafe {
        call!(new clEnqueueMapBuffer(queue.raw(), buffer.raw(), CL_TRUE, flags, offset, size, 0, null(), null_mut()))
    };
    let middle = map(CL_MAP_WRITE, 16, 16).unwrap();
    for (offset, size) in [(16, 16), (0, 17), (31, 8), (0, 64)] {
        assert_eq!(code(map(CL_MAP_WRITE_INVALIDATE_REGION, offset, size)), CL_INVALID_OPERATION);
    }
    for (flags, offset, size) in
        [(CL_MAP_WRITE, 0, 16), (CL_MAP_WRITE, 32, 8), (CL_MAP_READ, 16, 48), (0, 0, 64)]
    {
        assert_eq!(code(map(flags, offset, size)), CL_SUCCESS);
    }
    assert_code!(
        CL_SUCCESS,
        clEnqueueUnmapMemObject(queue.raw(), buffer.raw(), middle, 0, null(), null_mut())
    );
    assert_eq!(code(map(CL_MAP_WRITE, 20, 4)), CL_SUCCESS);
}
