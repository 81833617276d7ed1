//! What the code looks like, where speed depends on it.

use oxalis_ir::Op;
use oxalis_simt::{CodeShape, Lowered};

use crate::harness::{Kernel, Launch, agree};

fn lower(shape: CodeShape, body: &str) -> Lowered {
    Kernel::new("", body).lower(shape, Launch::new([64, 4, 1], [4, 4, 1]), true)
}

fn count(lowered: &Lowered, matches: impl Fn(&Op) -> bool) -> usize {
    let function = &lowered.module.functions[lowered.entry];
    function.insts().filter(|inst| matches(&inst.op)).count()
}

#[test]
fn indices_of_any_type_are_consecutive() {
    for ty in ["int", "uint", "size_t"] {
        let lowered =
            lower(CodeShape::Lanes(8), &format!("{ty} i = get_global_id(0); out[i + n] = in[i * 2 - n];"));
        assert_eq!(
            count(&lowered, |op| matches!(op, Op::Gather(..) | Op::Scatter(..) | Op::Build)),
            0,
            "{ty}"
        );
    }
}

#[test]
fn a_uniform_loop_needs_no_mask() {
    let lowered =
        lower(CodeShape::Lanes(8), "uint x = 0; for (int i = 0; i < n; i++) x += in[i + id]; out[id] = x;");
    assert_eq!(count(&lowered, |op| matches!(op, Op::Any | Op::MaskedLoad(_))), 0);
}

#[test]
fn a_private_array_with_a_uniform_index_needs_no_gather() {
    let body = "uint a[64]; for (int i = 0; i < n; i++) a[i] = id * i; out[id] = a[n / 2];";
    assert_eq!(count(&lower(CodeShape::Lanes(8), body), |op| matches!(op, Op::Gather(..) | Op::Build)), 0);
}

#[test]
fn remarks_give_the_choice_and_the_slow_lines() {
    let wide = lower(
        CodeShape::Auto,
        "float x = id; for (int i = 0; i < n; i++) x = x * x + 1;\n out[id] = in[(int)x];",
    );
    assert!(wide.remarks[0].text.contains("work-items at a time, estimated"), "{:?}", wide.remarks);
    assert_eq!(wide.remarks[1].text, "neighbouring work-items access unrelated addresses");
    assert_eq!(wide.remarks[1].loc.line, wide.remarks[0].loc.line + 1);
    let chase = lower(CodeShape::Auto, "uint x = id; while (in[x] & 1) out[x = in[x]] = 1;");
    assert!(chase.remarks[0].text.starts_with("one work-item at a time"), "{:?}", chase.remarks);
}

#[test]
fn arithmetic_on_components_is_done_on_whole_vectors() {
    let body = "uint4 c = 1;
                for (int i = 0; i < n; i++) {
                    uint4 a = vload4(lid + i, in), b = vload4(lid + i + 9, in);
                    c.x = c.x * a.x + (b.w ^ 1); c.y = a.y * c.y + (b.z ^ 2);
                    c.z = (b.y ^ 3) + c.z * a.z; c.w = c.w * a.w + (b.x ^ 4);
                }
                vstore4(c, id, out);";
    agree(body);
    let lowered = lower(CodeShape::Scalar, body);
    assert_eq!(count(&lowered, |op| matches!(op, Op::Build | Op::Extract(_))), 0);
}

#[test]
fn a_volatile_variable_stays_unless_it_never_changes() {
    let accesses = |body: &str| {
        agree(body);
        count(&lower(CodeShape::Lanes(8), body), |op| op.mem().is_some_and(|mem| mem.volatile))
    };
    assert_eq!(accesses("volatile uint me = id; out[me] = in[me];"), 0);
    assert_ne!(accesses("volatile uint me = id; for (int i = 0; i < n; i++) me++; out[id] = me;"), 0);
}

#[test]
fn rows_that_share_loads_run_together() {
    let body = "int x = get_global_id(0), y = get_global_id(1); float sum = 0;
                for (int k = 0; k < n; k++) sum += as_float(in[y * n + k]) * as_float(in[k * n + x]);
                out[y * n + x] = as_uint(sum);";
    let lowered = Kernel::new("", body).lower(CodeShape::Auto, Launch::new([100, 4, 1], [1, 25, 1]), true);
    assert!(lowered.remarks[0].text.contains(" by "), "{:?}", lowered.remarks);
}
