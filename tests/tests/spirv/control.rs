//! Branches, phis and calls.

use oxalis_tests::output;

use crate::{build, function, kernel, put};

fn results<const N: usize>(text: &str) -> [i32; N] {
    let mut found = [0; N];
    build(text).run("k", N, [output(&mut found)]);
    found
}

/// Two structs and two masks change places `%i` times. The exit comes before the loop in the module.
pub fn swapping_loop() -> String {
    "%pair = TypeStruct i8 i32; %first = ConstantComposite %pair i8:0 i32:10; %second = ConstantNull %pair".to_owned()
        + &kernel(
            "global*i32 %out",
            &format!(
                "Branch %loop
                 %exit = Label; %tens = CompositeExtract i32 %a 1; %is = CompositeExtract bool %m 1
                 %ones = Select i32 %is i32:1 i32:2; %sum = IAdd i32 %tens %ones {} Branch %end
                 %loop = Label
                 %a = Phi %pair %first %k.entry %b %loop; %b = Phi %pair %second %k.entry %a %loop
                 %m = Phi boolx2 boolx2:0,1 %k.entry %n %loop; %n = Phi boolx2 boolx2:1,0 %k.entry %m %loop
                 %count = Phi i32 i32:0 %k.entry %next %loop; %next = IAdd i32 %count i32:1
                 %again = ULessThan bool %count %i; LoopMerge %exit %loop 2; BranchConditional %again %loop %exit
                 %end = Label",
                put("i32", "%id", "%sum")
            ),
        )
}

#[test]
fn phis_take_their_values_at_once() {
    assert_eq!(results(&swapping_loop()), [11, 2, 11, 2, 11, 2, 11, 2, 11]);
}

pub fn wide_switch() -> String {
    let body = format!(
        "%key = ISub i64 %id i64:2
         Switch %key %other -2 -1 %low 0 0 %join 1 0 %join 2 0 %low 4 0 %high 5 0 %high 7 0 %join 3 1 %high
         %low = Label; Branch %join; %high = Label; Branch %join; %other = Label; Branch %join
         %dead = Label; Branch %join
         %join = Label; %r = Phi i32 i32:1 %low i32:2 %high i32:3 %other i32:4 %k.entry i32:5 %dead {}",
        put("i32", "%id", "%r")
    );
    kernel("global*i32 %out", &body)
}

#[test]
fn a_switch_compares_all_64_bits() {
    assert_eq!(results(&wide_switch()), [1, 3, 4, 4, 1, 3, 2, 2, 3, 4, 3]);
}

/// An aggregate is passed and returned by value, and through a `ByVal` pointer that the callee writes.
pub fn calls() -> String {
    let body = format!(
        "%cell = Variable private*i32[2] Function
         %made = CompositeConstruct i32[2] %i i32:100; %bumped = FunctionCall i32[2] %bump %made
         Store %cell %bumped; %none = FunctionCall void %spoil %cell; %kept = Load i32[2] %cell
         %old = CompositeExtract i32 %made 1; %new = CompositeExtract i32 %kept 1; %sum = IAdd i32 %old %new {}",
        put("i32", "%id", "%sum")
    );
    let bump = "%x = CompositeExtract i32 %given 0; %y = CompositeInsert i32[2] %x %given 1; ReturnValue %y";
    "Decorate %copy FuncParamAttr ByVal".to_owned()
        + &kernel("global*i32 %out", &body)
        + &function("bump", "i32[2]", "i32[2] %given", bump)
        + &function("spoil", "void", "private*i32[2] %copy", "Store %copy i32[2]:-1,-1; Return")
}

#[test]
fn aggregates_are_values_in_calls() {
    assert_eq!(results(&calls()), [100, 101, 102]);
}

#[test]
fn a_by_value_parameter_ignores_writes_to_its_original() {
    let body = format!(
        "%cell = Variable private*i32 Function; Store %cell %i; %number = ConvertPtrToU i64 %cell
         %seen = FunctionCall i32 %peek %cell %number {}",
        put("i32", "%id", "%seen")
    );
    let peek = "%original = ConvertUToPtr private*i32 %address; Store %original i32:-1
                %kept = Load i32 %copy; ReturnValue %kept";
    let module = "Decorate %copy FuncParamAttr ByVal; Decorate %copy FuncParamAttr NoWrite".to_owned()
        + &kernel("global*i32 %out", &body)
        + &function("peek", "i32", "private*i32 %copy, i64 %address", peek);
    assert_eq!(results(&module), [0, 1, 2]);
}

#[test]
fn a_constant_private_table_may_be_outside_functions() {
    let body = format!(
        "%place = AccessChain private*i32 %table %i; %read = Load i32 %place {}",
        put("i32", "%id", "%read")
    );
    let table = "Decorate %table Constant; %table = Variable private*i32[3] Function i32[3]:7,8,9";
    assert_eq!(results(&(table.to_owned() + &kernel("global*i32 %out", &body))), [7, 8, 9]);
}
