//! Kernels' interfaces, linking and source lines.

use std::ptr::{null, null_mut};

use oxalis_tests::client::{self, Kernel, Program, dispatch};
use oxalis_tests::sys::*;
use oxalis_tests::{Built, context, output, value};

use crate::{build, create, function, kernel, words};

fn argument_info<T: client::Pod>(kernel: &Kernel, index: u32, name: u32) -> Vec<T> {
    let raw = kernel.raw();
    // SAFETY: the kernel is live, and `query` passes a size that fits its pointer.
    let ask = |size, value, needed| unsafe {
        dispatch(raw).clGetKernelArgInfo.unwrap()(raw, index, name, size, value, needed)
    };
    client::query("clGetKernelArgInfo", ask).unwrap()
}

fn argument_text(kernel: &Kernel, index: u32, name: u32) -> String {
    String::from_utf8(argument_info(kernel, index, name)).unwrap().trim_end_matches('\0').to_owned()
}

#[test]
fn arguments_and_the_required_size_are_reported() {
    let text = r#"Name %a "weights"; Name %record "struct.record"; %record = TypeStruct i32
        %promises = DecorationGroup; Decorate %promises FuncParamAttr NoAlias; Decorate %promises FuncParamAttr NoWrite
        GroupDecorate %promises %a; Decorate %b Volatile; Decorate %c FuncParamAttr Zext
        ExecutionMode %k LocalSize 4 2 1; ExecutionMode %k VecTypeHint 262149"#
        .to_owned()
        + &kernel("global*f32x4 %a, local*%record %b, i16 %c", "");
    let program = create(&words(&text)).unwrap();
    program.build("-cl-kernel-arg-info").unwrap();
    let kernel = program.kernel("k").unwrap();
    assert_eq!(kernel.info_text(CL_KERNEL_ATTRIBUTES).unwrap(), "");
    // SAFETY: the kernel is live, and has one device.
    let required = unsafe {
        client::call!(info clGetKernelWorkGroupInfo(kernel.raw(), std::ptr::null_mut(), CL_KERNEL_COMPILE_WORK_GROUP_SIZE))
    };
    assert_eq!(required.ok(), Some(vec![4usize, 2, 1]));
    assert_eq!(argument_text(&kernel, 0, CL_KERNEL_ARG_NAME), "weights");
    let types = [0, 1, 2].map(|index| argument_text(&kernel, index, CL_KERNEL_ARG_TYPE_NAME));
    assert_eq!(types, ["float4*", "struct record*", "ushort"]);
    let qualifiers =
        [0, 1, 2].map(|index| argument_info::<u64>(&kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER)[0] as u32);
    assert_eq!(
        qualifiers,
        [CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_RESTRICT, CL_KERNEL_ARG_TYPE_VOLATILE, 0]
    );
}

#[test]
fn the_sources_spelling_of_types_is_kept() {
    let text = r#"%types = String "kernel_arg_type.k.real*,uint,""#.to_owned()
        + &kernel("global*f32 %a, i32 %b", "");
    let program = create(&words(&text)).unwrap();
    program.build("-cl-kernel-arg-info").unwrap();
    let kernel = program.kernel("k").unwrap();
    assert_eq!([0, 1].map(|index| argument_text(&kernel, index, CL_KERNEL_ARG_TYPE_NAME)), ["real*", "uint"]);
}

/// As LLVM does, `k` wraps an exported function of its own name. That function is also the kernel `twin`.
pub fn wrapped_kernels() -> String {
    let parameters = |suffix| format!("global*i32 %out{suffix}, private*i32[2] %pair{suffix}");
    let inner =
        "%last = AccessChain private*i32 %pair1 i32:1; CopyMemory %out1 %last; Store %last i32:0; Return";
    r#"EntryPoint Kernel %outer "k"; EntryPoint Kernel %inner "twin"; Decorate %inner LinkageAttributes "k" Export
       Decorate %pair1 FuncParamAttr ByVal; Decorate %pair2 FuncParamAttr ByVal"#
        .to_owned()
        + &function("inner", "void", &parameters(1), inner)
        + &function("outer", "void", &parameters(2), "%none = FunctionCall void %inner %out2 %pair2; Return")
}

#[test]
fn kernels_may_share_a_function() {
    let built = build(&wrapped_kernels());
    for name in ["k", "twin"] {
        let mut found = [0];
        built.run(name, 16, [output(&mut found), value([3, 4])]);
        assert_eq!(found, [4]);
    }
}

fn importer() -> String {
    r#"Decorate %scale LinkageAttributes "scale" Import; Decorate %base LinkageAttributes "base" Import
       %base = Variable constant*i32 UniformConstant; %file = String "main.cl""#
        .to_owned()
        + &function("scale", "i32", "i32 %x", "")
        + &kernel(
            "global*i32 %out",
            "Line %file 12 5; %a = Load i32 %base; %b = FunctionCall i32 %scale %a; Store %out %b",
        )
}

fn link(programs: &[Program]) -> Program {
    let (raw, inputs) = (context().raw(), Vec::from_iter(programs.iter().map(Program::raw)));
    // SAFETY: the handles are live, the count is the list's, and nothing else owns the new handle.
    unsafe {
        let api = dispatch(raw);
        for &input in &inputs {
            let code = api.clCompileProgram.unwrap()(
                input,
                0,
                null(),
                null(),
                0,
                null(),
                null_mut(),
                None,
                null_mut(),
            );
            assert_eq!(code, CL_SUCCESS);
        }
        let count = inputs.len() as u32;
        let link = |code| {
            api.clLinkProgram.unwrap()(raw, 0, null(), null(), count, inputs.as_ptr(), None, null_mut(), code)
        };
        Program::from_raw(client::create("clLinkProgram", link).unwrap())
    }
}

#[test]
fn a_module_links_with_opencl_c() {
    let source = context().program("constant int base = 6; int scale(int x) { return 7 * x; }").unwrap();
    let mut found = [0];
    Built(link(&[create(&words(&importer())).unwrap(), source])).run("k", 1, [output(&mut found)]);
    assert_eq!(found, [42]);
}

#[test]
fn an_error_names_the_source_line() {
    let program = create(&words(&importer().replace(r#""base" Import"#, r#""base" Export"#))).unwrap();
    assert!(program.build("").is_err());
    assert_eq!(program.log().unwrap(), "main.cl:12:5: error: undefined function 'scale'\n");
}

#[test]
fn a_built_in_may_be_imported_by_its_mangled_name() {
    let body = "%a = FunctionCall i32 %dot i8x4:-1,0,0,0 i8x4:-1,0,0,0 i32:1000; %b = FunctionCall i32x2 %max i32x2:-1,0 i32x2:1,1
        %c = CompositeInsert i32x2 %a %b 1; Store %out %c";
    let text = r#"Decorate %dot LinkageAttributes "_Z11dot_acc_satDv4_hDv4_ci" Import
        Decorate %max LinkageAttributes "_Z3maxDv2_jS_" Import"#
        .to_owned()
        + &function("dot", "i32", "i8x4 %p, i8x4 %q, i32 %r", "")
        + &function("max", "i32x2", "i32x2 %s, i32x2 %t", "")
        + &kernel("global*i32x2 %out", body);
    let mut found = [0; 2];
    build(&text).run("k", 1, [output(&mut found)]);
    assert_eq!(found, [-1, 745]);
}
