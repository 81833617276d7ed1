//! What a module says about kernels, linkage and source positions.

use oxalis_ir::{Access, ArgKind, KernelSignature, Linkage, Op, Space, Unroll};

use crate::compile;

fn signature(source: &str) -> KernelSignature {
    let module = compile(source);
    module.functions[module.find("k").unwrap()].kernel.clone().unwrap()
}

#[test]
fn arguments_are_described_as_declared() {
    let source = "typedef struct { char c; long l; } Pair; struct Tag { int i; }; enum Mode { A };
        kernel void k(global const unsigned int *restrict a, constant struct Tag *b, volatile local float4 c[],
            Pair d, enum Mode e, unsigned char f, float3 g, write_only image3d_t h, sampler_t i) {}";
    let args = signature(source).args;
    let described: Vec<_> = args.iter().map(|arg| (&*arg.name, &*arg.type_name, arg.kind)).collect();
    let expected = [
        ("a", "uint*", ArgKind::Global),
        ("b", "struct Tag*", ArgKind::Constant),
        ("c", "float4*", ArgKind::Local),
        ("d", "Pair", ArgKind::Aggregate { size: 16, align: 8 }),
        ("e", "enum Mode", ArgKind::Value { size: 4 }),
        ("f", "uchar", ArgKind::Value { size: 1 }),
        ("g", "float3", ArgKind::Value { size: 16 }),
        ("h", "image3d_t", ArgKind::Image(Access::WriteOnly)),
        ("i", "sampler_t", ArgKind::Sampler),
    ];
    assert_eq!(described, expected);
    let qualifiers: Vec<_> =
        args[..3].iter().map(|arg| (arg.is_const, arg.is_restrict, arg.is_volatile)).collect();
    assert_eq!(qualifiers, [(true, true, false), (true, false, false), (false, false, true)]);
}

#[test]
fn attributes_survive_from_a_prototype() {
    let kernel = signature(
        "__attribute__((vec_type_hint(unsigned int))) kernel void k() __attribute__((reqd_work_group_size(8, 2, 1)));
         kernel void k() {}",
    );
    assert_eq!(kernel.required_local_size, Some([8, 2, 1]));
    assert_eq!(kernel.attributes, "vec_type_hint(unsigned int) reqd_work_group_size(8,2,1)");
}

#[test]
fn only_what_is_exported_or_used_is_lowered() {
    let module = compile(
        "static void unused() {} static void helper() {} extern inline void shared() {} inline void idle() {} void elsewhere(); void absent();
         extern constant int outside; constant int inside = 1; static constant int hidden[9] = {1};
         int f() { helper(); elsewhere(); return outside; }",
    );
    let functions: Vec<_> =
        module.functions.values().map(|function| (&*function.name, function.linkage)).collect();
    let globals: Vec<_> = module.globals.values().map(|global| (&*global.name, global.linkage)).collect();
    use Linkage::*;
    assert_eq!(functions, [("shared", Weak), ("f", Exported), ("helper", Internal), ("elsewhere", Imported)]);
    assert_eq!(globals, [("inside", Exported), ("outside", Imported)]);
}

#[test]
fn a_private_table_is_shared_only_if_nothing_can_change_it() {
    let spaces = |statement: &str| {
        let module = compile(format!("int f(int i) {{ int t[9] = {{1, 2, 3}}; {statement}; return t[i]; }}"));
        module.globals.values().map(|global| global.space).collect::<Vec<_>>()
    };
    assert_eq!(spaces("i += t[1] + sizeof t"), [Space::Constant]);
    for statement in ["t[1] = 0", "t[i]++", "int *p = t", "int *p = &t[2]"] {
        assert_eq!(spaces(statement), [], "{statement}");
    }
}

#[test]
fn instructions_and_loops_carry_what_the_source_said() {
    let module =
        compile("void f(global int *p) {\n#pragma unroll 4\n for (;;)\n#line 40 \"x.cl\"\n  *p = 1; }");
    let function = &module.functions[module.find("f").unwrap()];
    let store = function.insts().find(|inst| matches!(inst.op, Op::Store(_))).unwrap();
    assert_eq!(
        (&*module.files[usize::from(store.loc.file)], store.loc.line, store.loc.column),
        ("x.cl", 40, 6)
    );
    assert!(function.blocks.values().any(|block| block.unroll == Unroll::By(4)));
}
