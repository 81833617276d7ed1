//! Event and destructor callbacks.

use crate::support::*;

unsafe extern "C" fn report_status(_: cl_event, status: cl_int, mailbox: Handle) {
    unsafe { Mailbox::post(mailbox, status) }
}

#[test]
fn every_callback_runs_once_in_status_order() {
    let (queue, gate, mailbox) = (queue(), context().user_event().unwrap(), Mailbox::<cl_int>::new());
    let event = queue.fill(&context().empty_buffer(4).unwrap(), 1, 1, &[&gate]).unwrap();
    for status in [CL_SUBMITTED, CL_COMPLETE, CL_RUNNING] {
        assert_code!(
            CL_SUCCESS,
            clSetEventCallback(event.raw(), status, Some(report_status), mailbox.address())
        );
    }
    assert_code!(
        CL_INVALID_VALUE,
        clSetEventCallback(event.raw(), CL_QUEUED, Some(report_status), mailbox.address())
    );
    assert_code!(CL_INVALID_VALUE, clSetEventCallback(event.raw(), CL_COMPLETE, None, null_mut()));
    drop(event);
    gate.set_status(CL_COMPLETE).unwrap();
    assert_eq!([(); 3].map(|()| mailbox.next()), [CL_SUBMITTED, CL_RUNNING, CL_COMPLETE]);
    assert!(mailbox.is_empty());
}

#[test]
fn callbacks_of_a_failed_event_are_given_the_error() {
    let (gate, mailbox) = (context().user_event().unwrap(), Mailbox::<cl_int>::new());
    let aborted = queue().marker(&[&gate]).unwrap();
    let register = |event: &Event| {
        assert_code!(
            CL_SUCCESS,
            clSetEventCallback(event.raw(), CL_COMPLETE, Some(report_status), mailbox.address())
        );
    };
    register(&aborted);
    gate.set_status(-7).unwrap();
    assert!(mailbox.next() < 0);
    register(&gate);
    assert_eq!(mailbox.next(), -7);
}

#[test]
fn a_callback_may_release_its_event_and_go_on_using_it() {
    unsafe extern "C" fn release_then_query(event: cl_event, _: cl_int, mailbox: Handle) {
        unsafe {
            let released = code(call!(clReleaseEvent(event)));
            let queried =
                code::<Vec<u64>>(call!(info clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END)));
            Mailbox::post(mailbox, [released, queried]);
        }
    }
    let (queue, mailbox) =
        (context().queue(CL_QUEUE_PROFILING_ENABLE).unwrap(), Mailbox::<[cl_int; 2]>::new());
    for _ in 0..100 {
        let event = std::mem::ManuallyDrop::new(queue.marker(&[]).unwrap());
        assert_code!(
            CL_SUCCESS,
            clSetEventCallback(event.raw(), CL_COMPLETE, Some(release_then_query), mailbox.address())
        );
    }
    assert!((0..100).all(|_| mailbox.next() == [CL_SUCCESS; 2]));
}

#[test]
fn destructors_wait_for_commands_and_run_last_registered_first() {
    unsafe extern "C" fn destroyed<const ID: u8>(handle: Handle, mailbox: Handle) {
        unsafe { Mailbox::post(mailbox, (ID, handle as usize)) }
    }
    let (context, mailbox) = (Context::new(&device()).unwrap(), Mailbox::<(u8, usize)>::new());
    let (buffer, gate) = (context.empty_buffer(4).unwrap(), context.user_event().unwrap());
    let (raw_buffer, raw_context) = (buffer.raw(), context.raw());
    assert_code!(
        CL_SUCCESS,
        clSetContextDestructorCallback(raw_context, Some(destroyed::<3>), mailbox.address())
    );
    assert_code!(
        CL_SUCCESS,
        clSetMemObjectDestructorCallback(raw_buffer, Some(destroyed::<2>), mailbox.address())
    );
    assert_code!(
        CL_SUCCESS,
        clSetMemObjectDestructorCallback(raw_buffer, Some(destroyed::<1>), mailbox.address())
    );
    context.queue(0).unwrap().fill(&buffer, 1, 1, &[&gate]).unwrap();
    drop((buffer, context));
    assert!(mailbox.is_empty());

    gate.set_status(CL_COMPLETE).unwrap();
    drop(gate);
    let expected = [(1, raw_buffer as usize), (2, raw_buffer as usize), (3, raw_context as usize)];
    assert_eq!([(); 3].map(|()| mailbox.next()), expected);
}
