//! Building, compiling and linking, and program binaries.

use crate::support::*;
use std::ffi::CStr;

fn build_info(program: &Program, name: u32) -> i32 {
    unsafe { call!(info clGetProgramBuildInfo(program.raw(), device().raw(), name)) }.unwrap()[0]
}

fn compile(source: &str, header: Option<(&CStr, &str)>) -> Program {
    let program = context().program(source).unwrap();
    let header = header.map(|(name, text)| (name.as_ptr(), context().program(text).unwrap()));
    let (mut name, handle) =
        header.as_ref().map_or((null(), null_mut()), |(name, program)| (*name, program.raw()));
    let (count, handles, names) =
        if header.is_some() { (1, &raw const handle, &raw mut name) } else { (0, null(), null_mut()) };
    assert_code!(
        CL_SUCCESS,
        clCompileProgram(program.raw(), 0, null(), null(), count, handles, names, None, null_mut())
    );
    program
}

/// The program is given even if the link failed, for its log.
fn link(inputs: &[&Program], options: &CStr) -> (cl_int, Option<Program>) {
    let (inputs, mut code): (Vec<_>, _) = (inputs.iter().map(|program| program.raw()).collect(), 1);
    let (link, count) = (table().clLinkProgram.unwrap(), inputs.len() as u32);
    let raw = unsafe {
        link(
            context().raw(),
            0,
            null(),
            options.as_ptr(),
            count,
            inputs.as_ptr(),
            None,
            null_mut(),
            &mut code,
        )
    };
    (code, (!raw.is_null()).then(|| unsafe { Program::from_raw(raw) }))
}

fn reloaded(program: &Program) -> Program {
    context().program_from_binary(&program.binary().unwrap()).unwrap()
}

#[test]
fn source_is_joined_from_strings_with_and_without_lengths() {
    let mut strings = [c"kernel void k(global int *x) ".as_ptr(), c"{ *x = 7; }junk".as_ptr()];
    let raw = unsafe {
        call!(new clCreateProgramWithSource(context().raw(), 2, strings.as_mut_ptr(), [0, 11].as_ptr()))
    };
    let program = unsafe { Program::from_raw(raw.unwrap()) };
    assert_eq!(program.info_text(CL_PROGRAM_SOURCE).unwrap(), "kernel void k(global int *x) { *x = 7; }");
    assert_eq!(build_info(&program, CL_PROGRAM_BUILD_STATUS), CL_BUILD_NONE);
    assert_eq!(code(program.kernel("k")), CL_INVALID_PROGRAM_EXECUTABLE);
    program.build("").unwrap();
    assert_eq!(result_of(&program, "k"), 7);
    assert_eq!(code(program.kernel("K")), CL_INVALID_KERNEL_NAME);
    assert_code!(CL_INVALID_VALUE, new clCreateProgramWithSource(context().raw(), 1, &mut null(), null()));
    let with_zero = context().program("// a\0b").unwrap();
    assert_eq!(with_zero.info_text(CL_PROGRAM_SOURCE).unwrap(), "// ab");
}

#[test]
fn a_rebuild_follows_its_options_and_waits_for_kernels_to_go() {
    let program = context().build("kernel void k(global int *x) { *x = VALUE; }", "-DVALUE=1").unwrap();
    let kernel = program.kernel("k").unwrap();
    assert_eq!(code(program.build("-DVALUE=2")), CL_INVALID_OPERATION);
    drop(kernel);
    assert_eq!(code(program.build("-no-such-option")), CL_INVALID_BUILD_OPTIONS);
    assert_eq!(code(program.build("")), CL_BUILD_PROGRAM_FAILURE);
    assert_eq!(build_info(&program, CL_PROGRAM_BUILD_STATUS), CL_BUILD_ERROR);
    assert!(program.log().unwrap().contains("VALUE"));
    program.build("-DVALUE=2").unwrap();
    assert_eq!(result_of(&program, "k"), 2);
}

#[test]
fn variables_of_every_address_space_get_the_strictest_alignment() {
    let source = "#define ALIGNED __attribute__((aligned(32768)))
        constant char first = 1, table[3] ALIGNED = {1};
        global char shared[3] ALIGNED;
        kernel void k(global int *x) {
            local char group[3] ALIGNED;
            char own[3] ALIGNED;
            volatile size_t addresses = (size_t)table | (size_t)shared | (size_t)group | (size_t)own;
            *x = first + addresses % 32768;
        }";
    // They live at once, so that each has memory of its own.
    let programs = [(); 4].map(|()| context().build(source, "-cl-std=CL3.0").unwrap());
    assert_eq!(programs.each_ref().map(|program| result_of(program, "k")), [1; 4]);
}

#[test]
fn the_build_callback_runs_after_success_and_after_failure() {
    unsafe extern "C" fn built(program: cl_program, mailbox: Handle) {
        let program = std::mem::ManuallyDrop::new(unsafe { Program::from_raw(program) });
        unsafe { Mailbox::post(mailbox, build_info(&program, CL_PROGRAM_BUILD_STATUS)) }
    }
    let mailbox = Mailbox::<i32>::new();
    for (source, result, status) in
        [(STORE, CL_SUCCESS, CL_BUILD_SUCCESS), ("?", CL_BUILD_PROGRAM_FAILURE, CL_BUILD_ERROR)]
    {
        let program = context().program(source).unwrap();
        assert_code!(
            result,
            clBuildProgram(program.raw(), 0, null(), null(), Some(built), mailbox.address())
        );
        assert_eq!(mailbox.next(), status);
    }
    let program = context().program(STORE).unwrap();
    assert_code!(
        CL_INVALID_BUILD_OPTIONS,
        clBuildProgram(program.raw(), 0, null(), c"-nonsense".as_ptr(), Some(built), mailbox.address())
    );
    assert!(mailbox.is_empty(), "a build with invalid options never begins");
}

#[test]
fn objects_and_libraries_link_also_from_binaries() {
    let helper = compile(
        "#include \"lib/base.h\"\nint helper(void) { return BASE + 2; }",
        Some((c"lib/base.h", "#define BASE 40")),
    );
    let main = compile("int helper(void); kernel void k(global int *x) { *x = helper(); }", None);
    let library = link(&[&helper], c"-create-library").1.unwrap();
    let kinds =
        [&main, &library].map(|program| build_info(&reloaded(program), CL_PROGRAM_BINARY_TYPE) as u32);
    assert_eq!(kinds, [CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT, CL_PROGRAM_BINARY_TYPE_LIBRARY]);

    let executable = link(&[&reloaded(&main), &reloaded(&library)], c"").1.unwrap();
    assert_eq!(result_of(&executable, "k"), 42);
    assert_eq!(code(executable.build("")), CL_INVALID_OPERATION);

    let (status, failed) = link(&[&main], c"");
    assert_eq!(status, CL_LINK_PROGRAM_FAILURE);
    assert!(failed.unwrap().log().unwrap().contains("helper"));
    assert_eq!(link(&[&main], c"-no-such-option").0, CL_INVALID_LINKER_OPTIONS);
}

#[test]
fn a_binary_keeps_attributes_and_tells_similar_names_apart() {
    let source = "kernel void add(global int *x) { *x = 1; }
        kernel void add_(global int *x) { *x = 2; }
        kernel void Add(global int *x) { *x = 3; }
        kernel __attribute__((reqd_work_group_size(4, 2, 1))) void ad(void) {}";
    let original = context().build(source, "").unwrap();
    let program = reloaded(&original);
    program.build("").unwrap();
    // Their effect stays, but only source has their text.
    let text = |program: &Program| program.kernel("ad").unwrap().info_text(CL_KERNEL_ATTRIBUTES).unwrap();
    assert_eq!([&original, &program].map(text), ["reqd_work_group_size(4,2,1)", ""]);
    assert_eq!(["add", "add_", "Add"].map(|name| result_of(&program, name)), [1, 2, 3]);
    assert_eq!(program.info_text(CL_PROGRAM_KERNEL_NAMES).unwrap(), "add;add_;Add;ad");

    let kernel = program.kernel("ad").unwrap();
    let required = unsafe {
        call!(info clGetKernelWorkGroupInfo(kernel.raw(), null_mut(), CL_KERNEL_COMPILE_WORK_GROUP_SIZE))
    };
    assert_eq!(required.ok(), Some(vec![4usize, 2, 1]));
    assert_eq!(
        code(queue().launch(&kernel, oxalis_tests::NdRange::new([8, 2]).local([8, 1]), &[])),
        CL_INVALID_WORK_GROUP_SIZE
    );
}

#[test]
fn a_damaged_binary_is_refused() {
    let binary = context().build(STORE, "").unwrap().binary().unwrap();
    for at in (1..binary.len()).step_by(binary.len() / 50 + 1) {
        let mut flipped = binary.clone();
        flipped[at] ^= 0x10;
        for damaged in [&flipped, &binary[..at]] {
            assert_eq!(code(context().program_from_binary(damaged)), CL_INVALID_BINARY, "at byte {at}");
        }
    }
}

#[test]
fn a_changed_option_or_header_is_never_served_from_the_cache() {
    let folder = tempfile::tempdir().unwrap();
    let cache = folder.path().join("cache");
    let name = "programs::a_changed_option_or_header_is_never_served_from_the_cache";
    crate::process::alone_with(name, &[("OXALIS_CACHE_DIR", cache.to_str().unwrap())], || {
        let source = "#include \"base.h\"\nkernel void k(global int *x) { *x = BASE + STEP; }";
        for (base, step) in [(10, 1), (10, 2), (20, 2), (10, 1)] {
            std::fs::write(folder.path().join("base.h"), format!("#define BASE {base}")).unwrap();
            let options = format!("-I\"{}\" -DSTEP={step}", folder.path().display());
            assert_eq!(result_of(&context().build(source, &options).unwrap(), "k"), base + step);
        }
    });
}
