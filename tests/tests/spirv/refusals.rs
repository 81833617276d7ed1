//! Modules that are damaged, unsupported or too large get an error that says so.

use oxalis_driver::{Compiler, Config, Il};
use oxalis_tests::client::Error;
use oxalis_tests::sys::{CL_BUILD_PROGRAM_FAILURE, CL_INVALID_VALUE};

use crate::{constants, control, create, function, groups, idioms, images, kernel, memory, programs, words};

#[track_caller]
fn assert_refused(text: &str, reason: &str) {
    match create(&words(text)).unwrap().build("") {
        Err(Error::Build { code: CL_BUILD_PROGRAM_FAILURE, log }) => assert!(log.contains(reason), "{log}"),
        other => panic!("expected '{reason}', and got {other:?}"),
    }
}

#[test]
fn a_broken_layout_is_an_invalid_value() {
    let sound = words(&kernel("", ""));
    let changed = |index: usize, word: u32| [&sound[..index], &[word], &sound[index + 1..]].concat();
    let (magic, version, length, opcode) =
        (changed(0, 0), changed(1, 0x10500), changed(5, 17), changed(5, 0x2fff0));
    for module in [&magic, &version, &length, &opcode, &sound[..3], &sound[..5], &sound[..sound.len() - 1]] {
        assert!(matches!(create(module), Err(Error::Call { code: CL_INVALID_VALUE, .. })));
    }
}

#[test]
fn the_log_names_the_problem() {
    for (body, reason) in [
        ("Capability Shader", "the capability Shader is not supported"),
        (r#"Extension "SPV_unheard_of""#, "the extension \"SPV_unheard_of\" is not supported"),
        (r#"%set = ExtInstImport "GLSL.std.450""#, "instruction set"),
        ("MemoryModel Physical32 OpenCL", "Physical64"),
        ("%odd = TypeInt 24 0", "24 bits"),
        ("%r = DPdx f32 f32:1", "OpDPdx at byte"),
        ("%r = IAdd i32 %i %id", "has the wrong type"),
        ("%r = IAdd i32 %i", "an operand is missing"),
        ("%r = IAdd i32 %i %unknown", "is not a value"),
        ("%i = IAdd i32 i32:1 i32:2", "defined twice"),
        ("%r = CompositeExtract i64 %xyz 3", "no part 3"),
        ("%r = ExtInst i32 %std sqrt %i", "'sqrt' does not take"),
        ("%r = FunctionCall void %k", "recursive"),
        ("Branch %next; %next = Label; %r = Phi i32 %i %other", "no value for this branch"),
        ("ExecutionMode %k SubgroupSize 16", "sub-groups have 8"),
        (
            "BranchConditional bool:1 %b %a; %a = Label; %r = IAdd i32 %i %i; Branch %b; %b = Label; %s = Not i32 %r",
            "out of scope",
        ),
    ] {
        assert_refused(&kernel("", body), reason);
    }
    assert_refused(&kernel("bool %flag", ""), "a kernel cannot take");
    assert_refused(
        &(kernel("", "%r = FunctionCall void %f") + &function("f", "void", "", "")),
        "body or an import",
    );
}

#[test]
fn limits_are_stated() {
    let chain = |count: usize, line: fn(usize, usize) -> String| {
        String::from_iter((1..count).map(|n| line(n, n - 1)))
    };
    let nested = chain(300, |n, inner| format!("%t{n} = TypeStruct %t{inner};"));
    assert_refused(&format!("%t0 = TypeStruct i8; {nested}"), "nested more than 255");
    assert_refused("%t = TypeArray i64 i64:4611686018427387904", "larger than");
    assert_refused("%v = Variable global*i8[300000000] CrossWorkgroup", "256 MiB");
    let doubling = chain(60, |n, inner| {
        format!(
            "%t{n} = TypeStruct %t{inner} %t{inner}; %c{n} = ConstantComposite %t{n} %c{inner} %c{inner};"
        )
    });
    let text = format!(
        "%t0 = TypeStruct; %c0 = ConstantNull %t0; {doubling} %v = Variable global*%t59 CrossWorkgroup %c59"
    );
    assert_refused(&text, "expands to more than");
}

/// Changes a few words: to a neighbour, to another word of the module, or to something extreme.
fn mutate(module: &mut [u32], rng: &mut fastrand::Rng) {
    for _ in 0..rng.usize(1..3) {
        let at = rng.usize(5..module.len());
        let is_opcode = module[at] >> 16 != 0;
        module[at] = match rng.u8(..4) {
            _ if is_opcode => module[at] & !0xffff | rng.u32(..400),
            0 => module[at].wrapping_add_signed(rng.i32(-3..4)),
            1 => [0, 1, 255, 1 << 15, 1 << 31, u32::MAX][rng.usize(..6)],
            _ => rng.u32(..module[3]),
        };
    }
}

#[test]
fn no_mutation_breaks_the_compiler() {
    let seeds = [
        constants::specializable(),
        constants::linked_variables(),
        control::swapping_loop(),
        control::wide_switch(),
        control::calls(),
        memory::copies(),
        idioms::all(),
        images::sampling(),
        groups::collectives(),
        groups::pipes(),
        groups::enqueueing(),
        programs::wrapped_kernels(),
    ];
    let (compiler, mut rng) = (Compiler::new(Config::default()), fastrand::Rng::with_seed(1));
    let (mut accepted, mut refused) = (0, 0);
    for seed in seeds.map(|text| words(&text)) {
        for _ in 0..80 {
            let mut module = seed.clone();
            mutate(&mut module, &mut rng);
            let Ok(il) = Il::new(bytemuck::cast_slice(&module)) else { continue };
            match compiler.build_il(&il, "") {
                Ok(_) => accepted += 1,
                Err(error) if error.log.contains("internal compiler error") => {
                    panic!("{}{module:?}", error.log)
                }
                Err(_) => refused += 1,
            }
        }
    }
    assert!(accepted > 50 && refused > 400, "{accepted} accepted and {refused} refused");
}
