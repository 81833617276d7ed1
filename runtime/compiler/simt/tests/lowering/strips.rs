//! Loops whose trips run side by side.

use oxalis_simt::CodeShape;

use crate::harness::{Kernel, Launch};

/// Too few work-items to fill any lanes.
const FEW: Launch = Launch::new([1, 1, 1], [6, 1, 1]);

/// Checks a body that owns 512 words at `mine`, with a `count` that differs between work-items.
fn cut_loops(body: &str) -> usize {
    let kernel = Kernel::new(
        "constant int counts[] = {0, 1, 16, 31, 64, 101};",
        &format!("global uint *mine = out + 512 * id; int count = counts[id] + n - 7; mine[511] = 1; {body}"),
    );
    kernel.check(CodeShape::Auto, FEW, true);
    let remarks = kernel.lower(CodeShape::Auto, FEW, true).remarks;
    remarks.iter().filter(|remark| remark.text.contains("trips at a time")).count()
}

#[test]
fn counters_of_every_kind_are_cut() {
    for body in [
        "for (int i = 0; i < count; i++) mine[i] = in[i] * 3 + i;",
        "for (uint i = 3; i <= count; i += 2) mine[i] = i;",
        "for (long i = count; i > 0; i--) mine[i] = i * 5;",
        "for (int i = count; i >= 0; i -= 3) mine[i] = i;",
        "for (int i = 0; i != count; i++) ((global uchar *)mine)[i] = ((global uchar *)in)[i] + 1;",
        "for (global uint *p = mine; p < mine + count; p++) *p += 9;",
        "int i = 5; do mine[i] = in[i]; while (++i < count);",
        "uint last = 0; for (int i = 0; i < count; i++) mine[i] = last = in[i] >> 3; mine[200] = last;",
        "uint own[104]; for (int i = 0; i < count; i++) own[i] = in[i] + 1; mine[0] = count ? own[count / 2] : 0;",
        "for (int i = 0; i < count; i++) if (in[i] & 8) mine[i] = in[i + 1] / (in[i] & 255);",
        "for (int j = 0; j < n - 4; j++) for (int i = 0; i < count; i++) mine[i + j] += in[i] + j;",
    ] {
        assert_eq!(cut_loops(body), 1, "{body}");
    }
}

#[test]
fn integer_reductions_are_cut_and_others_are_not() {
    let cut = |ty: &str, step: &str| {
        cut_loops(&format!("{ty} s = in[id]; for (int i = 0; i < count; i++) {{ {step}; }} mine[300] = s;"))
    };
    let reductions = [
        ("uint", "s += in[i]"),
        ("ulong", "s -= (ulong)in[i] * in[i + 1]"),
        ("uint", "s ^= in[i]"),
        ("int", "s = min(s, (int)in[i])"),
        ("uint", "if (in[i] & 4) s++"),
        ("uint", "if (in[i] & 4) { s += in[i + 1]; mine[i] = 2; }"),
    ];
    reductions.into_iter().for_each(|(ty, step)| assert_eq!(cut(ty, step), 1, "{step}"));
    let others = [
        ("float", "s += in[i] & 1023"),
        ("uint", "s = s * 3 + in[i]"),
        ("uint", "s = in[i] - s"),
        ("uint", "s = (s + in[i]) ^ i"),
        ("uint", "mine[i] = s += in[i]"),
        ("uint", "mine[i] = s; s = in[i]"),
        ("uint", "if (s & 4) s += in[i]"),
    ];
    others.into_iter().for_each(|(ty, step)| assert_eq!(cut(ty, step), 0, "{step}"));
}

#[test]
fn trips_that_meet_in_memory_keep_their_order() {
    let fill = "for (int i = 0; i < 500; i += n - 6) mine[i] = in[i];";
    for distance in [-8, -7, -1, 0, 1, 7] {
        let at = format!("n + {}", distance + 13);
        for step in [
            format!("mine[i + 20] += mine[i + {at}]"),
            format!("mine[2 * i + 20] = i, mine[2 * i + {at}] += 3"),
            format!("mine[200 - i] = mine[180 - i + {at}] + 1"),
        ] {
            assert_eq!(cut_loops(&format!("{fill} for (int i = 0; i < count; i++) {step};")), 1, "{step}");
        }
    }
    for step in
        ["mine[i] += mine[n * 5]", "mine[i] = mine[100 - i] + 1", "mine[i] = ((global uchar *)mine)[i + n]"]
    {
        assert_eq!(cut_loops(&format!("{fill} for (int i = 0; i < count; i++) {step};")), 1, "{step}");
    }
    assert_eq!(cut_loops(&format!("{fill} for (int i = 0; i < count; i++) mine[i] += mine[in[i] & 63];")), 0);
}
