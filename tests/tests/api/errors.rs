//! Error codes of malformed calls, the sentences that go with them, and absent features.

use crate::support::*;
use std::ffi::{CStr, c_char};

unsafe extern "C" fn record(message: *const c_char, _: *const c_void, _: usize, mailbox: Handle) {
    unsafe { Mailbox::post(mailbox, CStr::from_ptr(message).to_string_lossy().into_owned()) }
}

#[test]
fn a_failed_call_tells_its_context_the_argument_and_the_rule() {
    let mailbox = Mailbox::<String>::new();
    let context = unsafe {
        let make = table().clCreateContextFromType.unwrap();
        Context::from_raw(make(null(), CL_DEVICE_TYPE_CPU, Some(record), mailbox.address(), null_mut()))
    };
    let (queue, buffer) = (context.queue(0).unwrap(), context.empty_buffer(16).unwrap());
    let told = |parts: &[&str]| {
        let message = mailbox.next();
        assert!(parts.iter().all(|part| message.contains(part)), "{message}");
    };

    assert_eq!(code(queue.write(&buffer, &[0u8; 17])), CL_INVALID_VALUE);
    told(&["clEnqueueWriteBuffer", "CL_INVALID_VALUE", "17", "16"]);
    assert_code!(
        CL_INVALID_MEM_OBJECT,
        clEnqueueCopyBuffer(queue.raw(), buffer.raw(), queue.raw(), 0, 0, 4, 0, null(), null_mut())
    );
    told(&["clEnqueueCopyBuffer", "dst_buffer", "not a cl_mem"]);
    assert_code!(CL_INVALID_VALUE, new clCreateBuffer(context.raw(), 1 << 40, 4, null_mut()));
    told(&["flags", "0x10000000000"]);
    let list = [queue.marker(&[]).unwrap(), queue.marker(&[]).unwrap()];
    assert_eq!(
        unsafe { table().clWaitForEvents.unwrap()(2, [list[0].raw(), null_mut()].as_ptr()) },
        CL_INVALID_EVENT
    );
    told(&["clWaitForEvents", "event_list[1]", "NULL"]);
    assert!(mailbox.is_empty());
}

#[test]
fn a_reply_never_overruns_or_touches_a_short_buffer() {
    let (mut name, mut size) = ([b'#'; 8], 0);
    let value = name.as_mut_ptr().cast();
    assert_code!(
        CL_INVALID_VALUE,
        clGetPlatformInfo(platform().raw(), CL_PLATFORM_NAME, 6, value, &mut size)
    );
    assert_eq!(&name, b"########");
    assert_code!(CL_SUCCESS, clGetPlatformInfo(platform().raw(), CL_PLATFORM_NAME, 8, value, &mut size));
    assert_eq!((&name, size), (b"Oxalis\0#", 7));
    assert_code!(
        CL_INVALID_VALUE,
        clGetPlatformInfo(platform().raw(), CL_DEVICE_NAME, 0, null_mut(), &mut size)
    );
}

#[test]
fn context_properties_are_checked_and_kept() {
    let ours = platform().raw() as isize;
    let create = |properties: &[isize]| {
        let make = table().clCreateContextFromType.unwrap();
        client::create("", |code| unsafe {
            make(properties.as_ptr(), CL_DEVICE_TYPE_ALL, None, null_mut(), code)
        })
        .map(|raw| unsafe { Context::from_raw(raw) })
    };
    let valid = [CL_CONTEXT_INTEROP_USER_SYNC, 0, CL_CONTEXT_PLATFORM, ours, 0];
    assert_eq!(create(&valid).unwrap().info_list::<isize>(CL_CONTEXT_PROPERTIES).unwrap(), valid);
    assert!(context().info_list::<isize>(CL_CONTEXT_PROPERTIES).unwrap().is_empty());
    assert_eq!(code(create(&[CL_CONTEXT_PLATFORM, 0, 0])), CL_INVALID_PLATFORM);
    assert_eq!(code(create(&[CL_CONTEXT_PLATFORM, ours, CL_CONTEXT_PLATFORM, ours, 0])), CL_INVALID_PROPERTY);
    assert_eq!(code(create(&[CL_CONTEXT_INTEROP_USER_SYNC, 2, 0])), CL_INVALID_PROPERTY);
    assert_eq!(code(create(&[0x7777, 1, 0])), CL_INVALID_PROPERTY);
}

#[test]
fn malformed_wait_lists_are_refused() {
    let queue = queue();
    let marker = |count, list: *const Handle| {
        code(unsafe { call!(clEnqueueMarkerWithWaitList(queue.raw(), count, list, null_mut())) })
    };
    let own = queue.marker(&[]).unwrap();
    let foreign = Context::new(&device()).unwrap().user_event().unwrap();
    assert_eq!(marker(1, null()), CL_INVALID_EVENT_WAIT_LIST);
    assert_eq!(marker(0, &own.raw()), CL_INVALID_EVENT_WAIT_LIST);
    assert_eq!(marker(2, [own.raw(), queue.raw()].as_ptr()), CL_INVALID_EVENT_WAIT_LIST);
    assert_eq!(marker(1, &foreign.raw()), CL_INVALID_CONTEXT);
    assert_code!(CL_INVALID_VALUE, clEnqueueWaitForEvents(queue.raw(), 0, null()));
    assert_code!(CL_INVALID_EVENT, clEnqueueWaitForEvents(queue.raw(), 1, &queue.raw()));
    assert_code!(CL_INVALID_VALUE, clEnqueueMarker(queue.raw(), null_mut()));
    assert_eq!(code(own.set_status(CL_COMPLETE)), CL_INVALID_EVENT);
}

#[test]
fn absent_features_are_refused_as_specified() {
    let (context, queue, buffer) = (context(), queue(), context().empty_buffer(4).unwrap());
    let program = context.build(STORE, "").unwrap();
    assert_code!(
        CL_INVALID_MEM_OBJECT,
        clGetPipeInfo(buffer.raw(), CL_PIPE_MAX_PACKETS, 0, null_mut(), null_mut())
    );
    assert_code!(CL_INVALID_OPERATION, clSetProgramReleaseCallback(program.raw(), None, null_mut()));
    assert_code!(CL_INVALID_CONTEXT, new clCreateFromGLBuffer(context.raw(), 0, 1));
    assert_eq!(code(queue.info::<u32>(CL_QUEUE_SIZE)), CL_INVALID_COMMAND_QUEUE);
    assert!(program.info_list::<u8>(CL_PROGRAM_IL).unwrap().is_empty());
}

#[test]
fn the_table_lacks_only_direct3d() {
    let entries = size_of_val(table()) / size_of::<usize>();
    let words = unsafe { std::slice::from_raw_parts(std::ptr::from_ref(table()).cast::<usize>(), entries) };
    assert_eq!(words.iter().filter(|&&entry| entry == 0).count(), 16);
}

#[test]
fn a_call_that_fails_in_the_context_s_callback_does_not_call_it_again() {
    static BUFFER: std::sync::OnceLock<Buffer> = std::sync::OnceLock::new();
    fn fail() -> cl_int {
        code(BUFFER.get().unwrap().info::<u32>(0))
    }
    unsafe extern "C" fn fail_too(_: *const c_char, _: *const c_void, _: usize, mailbox: Handle) {
        unsafe { Mailbox::post(mailbox, fail()) }
    }
    let mailbox = Mailbox::<cl_int>::new();
    let context = unsafe {
        let make = table().clCreateContextFromType.unwrap();
        Context::from_raw(make(null(), CL_DEVICE_TYPE_CPU, Some(fail_too), mailbox.address(), null_mut()))
    };
    BUFFER.get_or_init(|| context.empty_buffer(4).unwrap());
    for _ in 0..2 {
        assert_eq!([fail(), mailbox.next()], [CL_INVALID_VALUE; 2]);
        assert!(mailbox.is_empty());
    }
}
