//! The platform, the device, sub-devices and contexts of several devices.

use crate::process::alone_with;
use crate::support::*;

fn partition(parent: &Device, properties: &[isize]) -> client::Result<Vec<Device>> {
    let (mut handles, mut count) = ([null_mut(); 8], 0);
    unsafe {
        call!(clCreateSubDevices(parent.raw(), properties.as_ptr(), 8, handles.as_mut_ptr(), &mut count))
    }?;
    Ok(handles[..count as usize].iter().map(|&raw| unsafe { Device::from_raw(raw) }).collect())
}

fn context_of(devices: &[cl_device_id]) -> Context {
    let (create, count) = (table().clCreateContext.unwrap(), devices.len() as u32);
    unsafe { Context::from_raw(create(null(), count, devices.as_ptr(), None, null_mut(), null_mut())) }
}

#[test]
fn the_device_is_found_as_a_cpu_only() {
    let find = |kind| {
        let mut count = 9;
        (code(unsafe { call!(clGetDeviceIDs(platform().raw(), kind, 0, null_mut(), &mut count)) }), count)
    };
    for kind in [
        CL_DEVICE_TYPE_CPU,
        CL_DEVICE_TYPE_DEFAULT,
        CL_DEVICE_TYPE_ALL,
        CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU,
    ] {
        assert_eq!(find(kind), (CL_SUCCESS, 1));
    }
    assert_eq!(find(CL_DEVICE_TYPE_GPU), (CL_DEVICE_NOT_FOUND, 0));
    assert_eq!(find(0).0, CL_INVALID_DEVICE_TYPE);
    assert_eq!(device().info::<u64>(CL_DEVICE_TYPE).unwrap(), CL_DEVICE_TYPE_CPU);
}

#[test]
fn every_core_query_is_answered() {
    const RESERVED: u32 = 0x105F;
    for name in (CL_DEVICE_TYPE..=CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR).filter(|&name| name != RESERVED) {
        assert_eq!(code(device().info_list::<u8>(name)), CL_SUCCESS, "{name:#x}");
    }
    assert!(device().info_text(CL_DEVICE_VERSION).unwrap().starts_with("OpenCL 3.1 "));
}

#[test]
fn what_the_device_lists_is_defined_in_the_language() {
    let names = |query| -> Vec<String> {
        let entries = device().info_list::<[u8; size_of::<cl_name_version>()]>(query).unwrap();
        entries
            .iter()
            .map(|entry| String::from_utf8_lossy(&entry[4..]).trim_end_matches('\0').into())
            .collect()
    };
    let extensions = names(CL_DEVICE_EXTENSIONS_WITH_VERSION);
    assert_eq!(extensions.join(" "), device().info_text(CL_DEVICE_EXTENSIONS).unwrap());
    assert_eq!(extensions.join(" "), platform().info_text(CL_PLATFORM_EXTENSIONS).unwrap());
    let of_the_language = |name: &String| oxalis_core::compiler::EXTENSIONS.contains(&name.as_str());
    let macros = extensions.into_iter().filter(of_the_language).chain(names(CL_DEVICE_OPENCL_C_FEATURES));
    let source: String = macros.map(|name| format!("#ifndef {name}\n#error {name}\n#endif\n")).collect();
    assert!(source.contains("cl_khr_fp64") && source.contains("__opencl_c_images"));
    oxalis_tests::build(source, "-cl-std=CL3.0");
}

#[test]
fn the_timers_share_the_clock_of_events() {
    let now = || {
        let (mut on_device, mut on_host) = (0, 1);
        assert_code!(CL_SUCCESS, clGetDeviceAndHostTimer(device().raw(), &mut on_device, &mut on_host));
        assert_eq!(on_device, on_host);
        on_host
    };
    let (queue, before) = (context().queue(CL_QUEUE_PROFILING_ENABLE).unwrap(), now());
    let times = queue.write(&context().empty_buffer(4).unwrap(), &[1]).unwrap().times().unwrap();
    assert!([before, times.queued, times.submit, times.start, times.end, now()].is_sorted());
}

#[test]
fn sub_devices_describe_their_origin() {
    alone_with("devices::sub_devices_describe_their_origin", &[("OXALIS_THREADS", "5")], || {
        let units = |devices: &[Device]| -> Vec<u32> {
            devices.iter().map(|device| device.info(CL_DEVICE_MAX_COMPUTE_UNITS).unwrap()).collect()
        };
        assert_eq!(units(&partition(&device(), &[CL_DEVICE_PARTITION_EQUALLY, 2, 0]).unwrap()), [2, 2]);
        let by_counts = [CL_DEVICE_PARTITION_BY_COUNTS, 1, 3, CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0];
        let parts = partition(&device(), &by_counts).unwrap();
        assert_eq!(units(&parts), [1, 3]);
        assert_eq!(parts[1].info_list::<isize>(CL_DEVICE_PARTITION_TYPE).unwrap(), by_counts);
        let nested = partition(&parts[1], &[CL_DEVICE_PARTITION_EQUALLY, 1, 0]).unwrap();
        assert_eq!(nested[2].info::<usize>(CL_DEVICE_PARENT_DEVICE).unwrap(), parts[1].raw() as usize);

        for whole in [&[CL_DEVICE_PARTITION_EQUALLY, 1, 0][..], &[CL_DEVICE_PARTITION_BY_COUNTS, 1, 0, 0]] {
            assert_eq!(code(partition(&parts[0], whole)), CL_DEVICE_PARTITION_FAILED);
        }
        let refusal = |properties| code(partition(&device(), properties));
        assert_eq!(refusal(&[CL_DEVICE_PARTITION_BY_COUNTS, 3, 3, 0, 0]), CL_INVALID_DEVICE_PARTITION_COUNT);
        assert_eq!(refusal(&[CL_DEVICE_PARTITION_BY_COUNTS, -1, 0, 0]), CL_INVALID_DEVICE_PARTITION_COUNT);
        assert_eq!(refusal(&[CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, 1, 0]), CL_INVALID_VALUE);
    });
}

#[test]
fn a_kernel_reports_the_sizes_of_each_devices_build() {
    alone_with(
        "devices::a_kernel_reports_the_sizes_of_each_devices_build",
        &[("OXALIS_THREADS", "2")],
        || {
            let parts = partition(&device(), &[CL_DEVICE_PARTITION_EQUALLY, 1, 0]).unwrap();
            let listed = [parts[0].raw(), parts[1].raw()];
            let source = "kernel __attribute__((reqd_work_group_size(N, 1, 1))) void k(global int *p) {
            local int t[N * 128];
            t[*p] = 1, *p = t[0];
        }";
            let program = context_of(&listed).program(source).unwrap();
            for (device, options) in listed.iter().zip([c"-DN=1", c"-DN=2"]) {
                assert_code!(
                    CL_SUCCESS,
                    clBuildProgram(program.raw(), 1, device, options.as_ptr(), None, null_mut())
                );
            }
            let kernel = program.kernel("k").unwrap();
            let ask = |device, name| {
                let mut answer = [0usize; 3];
                let place = answer.as_mut_ptr().cast();
                assert_code!(
                    CL_SUCCESS,
                    clGetKernelWorkGroupInfo(kernel.raw(), device, name, 24, place, null_mut())
                );
                answer[0]
            };
            assert_eq!(listed.map(|device| ask(device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE)), [1, 2]);
            assert_eq!(listed.map(|device| ask(device, CL_KERNEL_LOCAL_MEM_SIZE)), [512, 1024]);
        },
    );
}

#[test]
fn a_context_of_two_devices_shares_programs_memory_and_events() {
    let name = "devices::a_context_of_two_devices_shares_programs_memory_and_events";
    alone_with(name, &[("OXALIS_THREADS", "2")], || {
        let parts = partition(&device(), &[CL_DEVICE_PARTITION_EQUALLY, 1, 0]).unwrap();
        let listed = [parts[0].raw(), parts[1].raw(), parts[0].raw()];
        let context = context_of(&listed);
        drop(parts);
        assert_eq!(context.info::<u32>(CL_CONTEXT_NUM_DEVICES).unwrap(), 2);
        assert_code!(CL_INVALID_DEVICE, new clCreateCommandQueue(context.raw(), device().raw(), 0));

        let program = context.build("kernel void twice(global int *x) { *x *= 2; }", "").unwrap();
        assert_eq!(program.info_list::<usize>(CL_PROGRAM_BINARY_SIZES).unwrap().len(), 2);
        let (mut kernel, number) = (program.kernel("twice").unwrap(), context.buffer(&[3]).unwrap());
        kernel.set_arg(0, (&number).into()).unwrap();
        let [first, second] = [listed[0], listed[1]].map(|device| unsafe {
            Queue::from_raw(call!(new clCreateCommandQueue(context.raw(), device, 0)).unwrap())
        });
        second.launch(&kernel, 1, &[&first.launch(&kernel, 1, &[]).unwrap()]).unwrap();
        assert_eq!(contents::<i32>(&second, &number), [12]);
    });
}

#[test]
fn a_sub_device_uses_what_was_built_for_its_parent() {
    alone_with(
        "devices::a_sub_device_uses_what_was_built_for_its_parent",
        &[("OXALIS_THREADS", "2")],
        || {
            let parts = partition(&device(), &[CL_DEVICE_PARTITION_EQUALLY, 1, 0]).unwrap();
            let [part, parent] = [parts[0].raw(), device().raw()];
            let context = context_of(&[part, parent]);
            let program = context.program("kernel void k(global int *x) { *x = VALUE; }").unwrap();
            for (options, value) in [(c"-DVALUE=1", 1), (c"-DVALUE=2", 2)] {
                assert_code!(
                    CL_SUCCESS,
                    clBuildProgram(program.raw(), 1, &parent, options.as_ptr(), None, null_mut())
                );
                let status = unsafe {
                    call!(info clGetProgramBuildInfo(program.raw(), part, CL_PROGRAM_BUILD_STATUS))
                };
                assert_eq!(status.ok(), Some(vec![CL_BUILD_SUCCESS]));
                assert_eq!(result_of(&program, "k"), value);
            }
        },
    );
}

#[test]
fn the_device_and_the_driver_have_uuids_of_their_own() {
    let [of_device, of_driver] =
        [CL_DEVICE_UUID, CL_DRIVER_UUID].map(|name| device().info::<[u8; 16]>(name).unwrap());
    assert_ne!(of_device, of_driver);
    assert!([of_device, of_driver].iter().all(|uuid| uuid[6] >> 4 == 8 && uuid[8] >> 6 == 2));
}

#[test]
fn the_functions_of_listed_extensions_are_found() {
    let find = |name: &std::ffi::CStr| unsafe {
        call!(@raw clGetExtensionFunctionAddressForPlatform(platform().raw(), name.as_ptr()))
    };
    for name in
        [c"clCreateProgramWithILKHR", c"clGetKernelSuggestedLocalWorkSizeKHR", c"clGetKernelSubGroupInfoKHR"]
    {
        assert!(!find(name).is_null(), "{name:?}");
    }
    assert!(find(c"clCreateSemaphoreWithPropertiesKHR").is_null());
}

#[test]
fn each_device_has_its_own_program_scope_variables() {
    alone_with(
        "devices::each_device_has_its_own_program_scope_variables",
        &[("OXALIS_THREADS", "2")],
        || {
            let parts = partition(&device(), &[CL_DEVICE_PARTITION_EQUALLY, 1, 0]).unwrap();
            let context = context_of(&[parts[0].raw(), parts[1].raw()]);
            let source = "global int count = 10; kernel void next(global int *out) { *out = ++count; }";
            let mut kernel = context.build(source, "-cl-std=CL2.0").unwrap().kernel("next").unwrap();
            let out = context.buffer(&[0]).unwrap();
            kernel.set_arg(0, (&out).into()).unwrap();
            let next = |part: usize| {
                let queue = unsafe {
                    Queue::from_raw(
                        call!(new clCreateCommandQueue(context.raw(), parts[part].raw(), 0)).unwrap(),
                    )
                };
                queue.launch(&kernel, 1, &[]).unwrap();
                contents::<i32>(&queue, &out)[0]
            };
            assert_eq!([0, 0, 1, 0].map(next), [11, 12, 11, 13]);
        },
    );
}

#[test]
fn a_sub_device_outside_the_context_cannot_replace_the_build_of_another() {
    alone_with(
        "devices::a_sub_device_outside_the_context_cannot_replace_the_build_of_another",
        &[("OXALIS_THREADS", "2")],
        || {
            let parts = partition(&device(), &[CL_DEVICE_PARTITION_EQUALLY, 1, 0]).unwrap();
            let [first, second, parent] = [parts[0].raw(), parts[1].raw(), device().raw()];
            let program = context().program("kernel void k(global int *x) { *x = VALUE; }").unwrap();
            for (devices, options, code, value) in [
                (&[first][..], c"-DVALUE=1", CL_SUCCESS, 1),
                (&[first], c"-DVALUE=2", CL_SUCCESS, 2),
                (&[second], c"-DVALUE=3", CL_INVALID_DEVICE, 2),
                (&[second], c"-DVALUE=2", CL_SUCCESS, 2),
                (&[second], c"-DVALUE=3", CL_INVALID_DEVICE, 2),
                (&[first, second], c"-DVALUE=3", CL_SUCCESS, 3),
                (&[parent], c"-DVALUE=4", CL_SUCCESS, 4),
            ] {
                let (count, list) = (devices.len() as u32, devices.as_ptr());
                assert_code!(
                    code,
                    clBuildProgram(program.raw(), count, list, options.as_ptr(), None, null_mut())
                );
                assert_eq!(result_of(&program, "k"), value);
            }
        },
    );
}
