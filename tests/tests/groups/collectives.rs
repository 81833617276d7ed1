//! Reductions and scans over sub-groups, clusters and work-groups.

use oxalis_tests::{NdRange, build, input, output};

use crate::program;

/// A name, an identity, and the operation. The identities of `min` and `max` are clamped to the type's range.
type Operator = (&'static str, f64, fn(f64, f64) -> f64);

const ARITHMETIC: [Operator; 4] = [
    ("add", 0.0, |a, b| a + b),
    ("min", f64::INFINITY, f64::min),
    ("max", f64::NEG_INFINITY, f64::max),
    ("mul", 1.0, |a, b| a * b),
];
const BITWISE: [Operator; 6] = [
    ("and", -1.0, |a, b| (a as i64 & b as i64) as f64),
    ("or", 0.0, |a, b| (a as i64 | b as i64) as f64),
    ("xor", 0.0, |a, b| (a as i64 ^ b as i64) as f64),
    ("logical_and", 1.0, |a, b| f64::from(a != 0.0 && b != 0.0)),
    ("logical_or", 0.0, |a, b| f64::from(a != 0.0 || b != 0.0)),
    ("logical_xor", 0.0, |a, b| f64::from((a != 0.0) != (b != 0.0))),
];

/// A type, with the magnitude of its least value.
type Number = (&'static str, f64);
const CHAR: Number = ("char", 128.0);
const INT: Number = ("int", 2147483648.0);
const LONG: Number = ("long", 9223372036854775808.0);
const HALF: Number = ("half", f64::INFINITY);
const FLOAT: Number = ("float", f64::INFINITY);
const DOUBLE: Number = ("double", f64::INFINITY);

/// A function's name up to the operator, its further arguments, and whether item `j` counts for item `i`.
type Form = (&'static str, &'static str, fn(usize, usize) -> bool);

const SUB_GROUP: [Form; 3] = [
    ("sub_group_reduce", "", |i, j| i / 8 == j / 8),
    ("sub_group_scan_inclusive", "", |i, j| i / 8 == j / 8 && j <= i),
    ("sub_group_scan_exclusive", "", |i, j| i / 8 == j / 8 && j < i),
];
const NON_UNIFORM: [Form; 5] = [
    ("sub_group_non_uniform_reduce", "", SUB_GROUP[0].2),
    ("sub_group_non_uniform_scan_inclusive", "", SUB_GROUP[1].2),
    ("sub_group_non_uniform_scan_exclusive", "", SUB_GROUP[2].2),
    ("sub_group_clustered_reduce", ", 2", |i, j| i / 2 == j / 2),
    ("sub_group_clustered_reduce", ", 4", |i, j| i / 4 == j / 4),
];
const WORK_GROUP: [Form; 3] = [
    ("work_group_reduce", "", |_, _| true),
    ("work_group_scan_inclusive", "", |i, j| j <= i),
    ("work_group_scan_exclusive", "", |i, j| j < i),
];

/// Runs each form of each operator in one work-group, in which only `active` work-items take part.
fn check(
    number: Number,
    forms: &[Form],
    operators: &[Operator],
    local: [usize; 2],
    active: fn(usize) -> bool,
) {
    let ((name, bound), items) = (number, local[0] * local[1]);
    let cases: Vec<_> = forms.iter().flat_map(|form| operators.iter().map(move |op| (form, op))).collect();
    let call = |((form, more, _), (op, ..)): &(&Form, &Operator)| format!("*out++ = {form}_{op}(x{more});\n");
    let source = format!(
        "kernel void k(global double *out, global const double *in, global const int *active) {{
            size_t i = get_local_linear_id();
            if (!active[i]) return;
            {name} x = in[i];
            out += i * {};
            {} }}",
        cases.len(),
        cases.iter().map(call).collect::<String>()
    );
    // Small enough that every sum and product is exact in every type.
    let values: Vec<f64> = (0..items).map(|i| [1.0, -1.0, 2.0, 1.0, -3.0, -1.0, 1.0][i * 3 % 7]).collect();
    let flags: Vec<i32> = (0..items).map(|i| active(i).into()).collect();
    let mut results = vec![0.0; items * cases.len()];
    let args = [output(&mut results), input(&values), input(&flags)];
    program(&source).run("k", NdRange::new(local).local(local), args);
    let sample = results.chunks(cases.len()).enumerate().rev().step_by(items / 100 + 1);
    for (i, results) in sample.filter(|&(i, _)| active(i)) {
        for (&result, ((form, more, counts), (op, identity, apply))) in results.iter().zip(&cases) {
            let members = (0..items).filter(|&j| active(j) && counts(i, j));
            let expected = members.map(|j| values[j]).fold(identity.clamp(-bound, bound - 1.0), apply);
            assert_eq!(result, expected, "{form}_{op}({name}{more}) in work-item {i}");
        }
    }
}

#[test]
fn sub_groups_run_across_rows_and_the_last_is_short() {
    for number in [CHAR, LONG, HALF, FLOAT] {
        check(number, &SUB_GROUP, &ARITHMETIC[..3], [7, 3], |_| true);
    }
}

#[test]
fn inactive_work_items_do_not_count() {
    let active = |i| i % 3 != 0 && i != 10;
    check(CHAR, &NON_UNIFORM, &ARITHMETIC, [29, 1], active);
    check(DOUBLE, &NON_UNIFORM, &ARITHMETIC, [16, 1], active);
    check(INT, &NON_UNIFORM, &BITWISE, [29, 1], active);
}

#[test]
fn work_groups_of_any_size() {
    check(INT, &WORK_GROUP, &BITWISE, [5, 5], |_| true);
    check(LONG, &WORK_GROUP, &ARITHMETIC, [1, 1], |_| true);
    check(HALF, &WORK_GROUP, &ARITHMETIC, [19, 1], |_| true);
    check(FLOAT, &WORK_GROUP, &ARITHMETIC[..1], [64, 64], |_| true);
}

#[test]
fn broadcasts_and_votes_follow_each_other_in_a_loop() {
    let built = program(
        "kernel void k(global int *out) {
            int id = get_global_linear_id(), sum = 0;
            for (int y = 0; y < get_local_size(1); y++) {
                sum += work_group_broadcast(id, 2, y);
                sum += 1000 * work_group_any(id == y) + 10000 * work_group_all(id != y);
            }
            out[id] = sum;
        }",
    );
    let mut out = [0; 30];
    built.run("k", NdRange::new([5, 6]).local([5, 3]), [output(&mut out)]);
    assert_eq!(out, std::array::from_fn(|id| if id < 15 { 3021 } else { 30066 }));
}

#[test]
fn a_short_work_group_counts_only_its_own() {
    let built = program(
        "kernel void k(global int *out) {
            int sizes = 10 * get_enqueued_num_sub_groups() + get_num_sub_groups();
            out[get_global_linear_id()] = 100 * work_group_reduce_add(1) + sizes;
        }",
    );
    let mut out = [0; 11 * 4];
    built.run("k", NdRange::new([11, 4]).local([8, 3]), [output(&mut out)]);
    let expected = |id: usize| [[2433, 932], [831, 331]][id / 33][id % 11 / 8];
    assert_eq!(out, std::array::from_fn(expected));
}

#[test]
fn an_older_program_may_define_these_names_itself() {
    let source = "float work_group_reduce_add(float x) { return x + 1; }
        inline int sub_group_all(int x, int y) { return x * y; }
        kernel void k(global int *out) {
            int sub_group_elect = 2;
            *out = sub_group_all(work_group_reduce_add(4), sub_group_elect);
        }";
    let mut out = [0];
    build(source, "").run("k", 1, [output(&mut out)]);
    assert_eq!(out, [10]);
}
