//! Black-box tests of SPIR-V programs. Each test assembles its own module.

mod assemble;
mod constants;
mod control;
mod groups;
mod idioms;
mod images;
mod memory;
mod operations;
mod programs;
mod refusals;

use oxalis_tests::client::{self, Program};
use oxalis_tests::{Built, context};

const PRELUDE: &str = r#"
    Capability Addresses; Capability Kernel; Capability Linkage; Capability Vector16; Capability GenericPointer
    Capability Int8; Capability Int16; Capability Int64; Capability Float16; Capability Float64
    %std = ExtInstImport "OpenCL.std"; MemoryModel Physical64 OpenCL
    Decorate %ids BuiltIn GlobalInvocationId; %ids = Variable input*i64x3 Input
"#;

/// A function with parameters such as `i32 %a, f32 %b`. Its first block is `%NAME.entry`.
fn function(name: &str, result: &str, parameters: &str, body: &str) -> String {
    let parameters = Vec::from_iter(parameters.split(", ").filter_map(|parameter| parameter.split_once(' ')));
    let types = Vec::from_iter(parameters.iter().map(|(ty, _)| *ty)).join(",");
    let declared =
        String::from_iter(parameters.iter().map(|(ty, id)| format!("{id} = FunctionParameter {ty};")));
    let label = if body.is_empty() { String::new() } else { format!("%{name}.entry = Label") };
    format!("\n%{name} = Function {result} 0 {result}({types}); {declared} {label}; {body}; FunctionEnd\n")
}

/// The kernel `k`, which returns after `body`. There `%id` is the first global id, as an `i64`, and `%i` as an `i32`.
fn kernel(parameters: &str, body: &str) -> String {
    let (variables, rest): (Vec<_>, Vec<_>) =
        body.split(['\n', ';']).partition(|line| line.contains("Variable private*"));
    let body = format!(
        "{}; %xyz = Load i64x3 %ids; %id = CompositeExtract i64 %xyz 0; %i = UConvert i32 %id; {}; Return",
        variables.join(";"),
        rest.join(";")
    );
    r#"; EntryPoint Kernel %k "k" %ids"#.to_owned() + &function("k", "void", parameters, &body)
}

/// Stores `value` as an element of the buffer `%out`.
fn put(ty: &str, index: &str, value: &str) -> String {
    let place = format!("%at.{index}.{value}");
    format!("\n{place} = InBoundsPtrAccessChain global*{ty} %out {index}; Store {place} {value}\n")
}

fn words(text: &str) -> Vec<u32> {
    assemble::assemble(&format!("{PRELUDE}{text}"))
}

fn create(words: &[u32]) -> client::Result<Program> {
    context().program_from_il(bytemuck::cast_slice(words))
}

#[track_caller]
fn finish(program: Program) -> Built {
    program.build("").unwrap_or_else(|error| panic!("{error}"));
    Built(program)
}

#[track_caller]
fn build(text: &str) -> Built {
    finish(create(&words(text)).unwrap())
}
