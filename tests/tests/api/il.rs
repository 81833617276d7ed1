//! Programs made from SPIR-V, and their specialisation constants.

use crate::support::*;

/// A module whose kernel `k` stores the specialisation constant 7, which is 3 by default.
fn module() -> Vec<u8> {
    module_with(&[], &[])
}

type Instruction<'a> = (u32, &'a [u32]);

/// The same with more capabilities, and with execution modes.
fn module_with(capabilities: &[Instruction], modes: &[Instruction]) -> Vec<u8> {
    #[rustfmt::skip]
    let instructions: [Instruction; 16] = [
        (17, &[4]), (17, &[6]), (14, &[2, 2]),         // Addresses, Kernel, Physical64 OpenCL
        (15, &[6, 1, b'k'.into()]), (71, &[2, 1, 7]),  // The entry point, and SpecId
        (19, &[3]), (21, &[4, 32, 0]), (32, &[5, 5, 4]), (33, &[6, 3, 5]),
        (50, &[4, 2, 3]),                              // OpSpecConstant
        (54, &[3, 1, 0, 6]), (55, &[5, 7]), (248, &[8]), (62, &[7, 2]), (253, &[]), (56, &[]),
    ];
    let mut words = vec![0x0723_0203, 0x0001_0100, 0, 9, 0];
    let (through_entry_point, rest) = instructions.split_at(4);
    for (opcode, operands) in [capabilities, through_entry_point, modes, rest].concat() {
        words.push((operands.len() as u32 + 1) << 16 | opcode);
        words.extend(operands);
    }
    bytemuck::cast_slice(&words).to_vec()
}

fn specialise(program: &Program, id: u32, value: &[u8]) -> cl_int {
    code(unsafe {
        call!(clSetProgramSpecializationConstant(program.raw(), id, value.len(), value.as_ptr().cast()))
    })
}

#[test]
fn constants_apply_to_later_builds_and_stay_in_the_binary() {
    let program = context().program_from_il(&module()).unwrap();
    assert_eq!(program.info_list::<u8>(CL_PROGRAM_IL).unwrap(), module());
    program.build("").unwrap();
    assert_eq!(specialise(&program, 7, &42i32.to_ne_bytes()), CL_SUCCESS);
    assert_eq!(result_of(&program, "k"), 3);
    program.build("").unwrap();
    assert_eq!(result_of(&program, "k"), 42);

    let reloaded = context().program_from_binary(&program.binary().unwrap()).unwrap();
    reloaded.build("").unwrap();
    assert_eq!(result_of(&reloaded, "k"), 42);
}

#[test]
fn bad_modules_and_constants_are_refused() {
    let module = module();
    for bytes in [&[][..], b"kernel void k() {}", &module[..12], &module[..module.len() - 1]] {
        assert_eq!(code(context().program_from_il(bytes)), CL_INVALID_VALUE);
    }
    let program = context().program_from_il(&module).unwrap();
    assert_eq!(specialise(&program, 8, &[0; 4]), CL_INVALID_SPEC_ID);
    assert_eq!(specialise(&program, 7, &[0; 8]), CL_INVALID_VALUE);
    assert_code!(CL_INVALID_VALUE, clSetProgramSpecializationConstant(program.raw(), 7, 4, null()));
    assert_eq!(specialise(&context().program(STORE).unwrap(), 7, &[0; 4]), CL_INVALID_PROGRAM);
}

#[test]
fn the_device_names_what_it_reads() {
    let names = |query| -> Vec<String> {
        let addresses = device().info_list::<usize>(query).unwrap();
        let name =
            |address| unsafe { std::ffi::CStr::from_ptr(address as *const _) }.to_string_lossy().into();
        addresses.into_iter().map(name).collect()
    };
    assert!(names(CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS).contains(&"OpenCL.std".into()));
    assert!(names(CL_DEVICE_SPIRV_EXTENSIONS).contains(&"SPV_KHR_integer_dot_product".into()));
    assert!(device().info_list::<u32>(CL_DEVICE_SPIRV_CAPABILITIES).unwrap().contains(&6));
    assert!(device().info_text(CL_DEVICE_IL_VERSION).unwrap().ends_with("SPIR-V_1.3 SPIR-V_1.4"));
}

#[test]
fn a_kernel_can_require_a_number_of_sub_groups() {
    let (sub_group_dispatch, three_per_work_group) = ((17, &[58][..]), (16, &[1, 36, 3][..]));
    let program =
        context().program_from_il(&module_with(&[sub_group_dispatch], &[three_per_work_group])).unwrap();
    program.build("").unwrap();
    let (mut kernel, out) = (program.kernel("k").unwrap(), context().buffer(&[0]).unwrap());
    let count = unsafe {
        call!(info clGetKernelSubGroupInfo(kernel.raw(), null_mut(), CL_KERNEL_COMPILE_NUM_SUB_GROUPS, 0, null()))
    };
    assert_eq!(count.ok(), Some(vec![3usize]));
    kernel.set_arg(0, (&out).into()).unwrap();
    let launch = |range| code(queue().launch(&kernel, range, &[]).and_then(|event| event.wait()));
    let range = oxalis_tests::NdRange::new([48]);
    assert_eq!(
        [range, range.local([17]), range.local([16])].map(launch),
        [CL_SUCCESS, CL_SUCCESS, CL_INVALID_WORK_GROUP_SIZE]
    );
}
