//! Each case runs on the interpreter and in every code shape, with one buffer of 64 `int` holding 0, 1, 2...

use std::sync::{Arc, Mutex};

use oxalis_driver::check::{Checks, Class, Finding, Outcome, Watched};
use oxalis_driver::{Argument, Compiler, Config, Engine, NdRange};

const ALL: Checks =
    Checks { memory: true, races: true, barriers: true, uninitialised: true, footprints: true };
/// Helpers that begin with this select OpenCL C 3.0.
const MODERN: &str = "/* 3.0 */";
const GUARD: i32 = -7;

struct Run {
    findings: Vec<Finding>,
    outcome: Outcome,
    data: Vec<i32>,
}

#[allow(clippy::single_range_in_vec_init)]
fn whole() -> Watched {
    Watched { arg: 0, readable: true, writable: true, initialised: vec![0..256] }
}

/// Runs `body` on line 3, over 4 work-groups of 16.
fn runs(helpers: &str, body: &str, watched: &Watched) -> impl Iterator<Item = Run> {
    runs_over(64, helpers, body, watched)
}

fn runs_over(items: usize, helpers: &str, body: &str, watched: &Watched) -> impl Iterator<Item = Run> {
    let source = format!(
        "{helpers}\nkernel void k(global int *a, local int *l) {{ int i = get_global_id(0), me = get_local_id(0);\n{body} }}"
    );
    let setups =
        [(Engine::Interp, ""), (Engine::Native, "scalar"), (Engine::Native, "lanes8"), (Engine::Native, "")];
    let options = if source.starts_with(MODERN) { "-cl-std=CL3.0" } else { "" };
    setups.into_iter().map(move |(engine, shape)| {
        let debug = format!("verify,{shape}").parse().unwrap();
        let compiler = Compiler::new(Config { engine, debug, checks: ALL, cache: None });
        let binary = compiler.build(source.as_bytes(), options).unwrap().binary;
        let mut memory: Vec<i32> = [GUARD; 16].into_iter().chain(0..64).chain([GUARD; 16]).collect();
        let range = NdRange { dimensions: 1, offset: [0; 3], global: [items, 1, 1], local: Some([16, 1, 1]) };
        let args = [Argument::Buffer(memory[16..].as_mut_ptr().cast(), 256), Argument::Local(64)];
        let launch = binary.kernels()[0].prepare(&range, 1, args).unwrap();
        let findings = Arc::new(Mutex::new(Vec::new()));
        let sink = findings.clone();
        let monitor = launch
            .monitor(
                std::slice::from_ref(watched),
                Default::default(),
                Box::new(move |found| sink.lock().unwrap().push(found)),
            )
            .unwrap();
        // SAFETY: the buffer is alive, and the checks keep the kernel inside it.
        unsafe { launch.run_checked(&monitor, 0..4) }.unwrap();
        assert!(memory[..16].iter().chain(&memory[80..]).all(|&word| word == GUARD));
        Run {
            findings: findings.lock().unwrap().clone(),
            outcome: monitor.finish(),
            data: memory[16..80].to_vec(),
        }
    })
}

#[track_caller]
fn caught_with(helpers: &str, body: &str, watched: &Watched, class: Class, text: &str) {
    for Run { findings, outcome, .. } in runs(helpers, body, watched) {
        assert!(findings.iter().all(|finding| finding.class == class), "{body}: {findings:#?}");
        assert!(findings.iter().any(|finding| finding.message.contains(text)), "{body}: {findings:#?}");
        assert_eq!(outcome.failed, matches!(class, Class::Memory | Class::Barrier));
    }
}

#[track_caller]
fn caught(body: &str, class: Class, text: &str) {
    caught_with("", body, &whole(), class, text);
}

#[track_caller]
fn clean(helpers: &str, body: &str) {
    for Run { findings, outcome, .. } in runs(helpers, body, &whole()) {
        assert!(findings.is_empty() && !outcome.failed, "{body}: {findings:#?}");
    }
}

#[test]
fn a_finding_names_the_line_work_item_argument_and_offset() {
    for run in runs("", "a[i + 1] = 9;", &whole()) {
        let [finding] = &run.findings[..] else { panic!("{:#?}", run.findings) };
        assert_eq!(
            finding.message,
            "out-of-bounds write of 4 bytes at offset 256 of argument 0 'a', which has 256 bytes"
        );
        assert!(finding.place.contains(":3:") && finding.kernel == "k");
        assert_eq!((finding.work_item, finding.offset), ([63, 0, 0], Some(256)));
        assert_eq!(run.data[..2], [0, 9]);
    }
}

#[test]
fn bounds_are_exact_for_every_form_of_index() {
    for index in ["i - 1", "(uint)i - 1", "(size_t)i - 1", "i - me - 1 + (long)me"] {
        caught(&format!("a[{index}] = 1;"), Class::Memory, "out-of-bounds write");
        clean("", &format!("a[{index} + 1] = 1;"));
    }
    clean("", "(a - 3)[i + 3] = 1;");
    caught("a[i + (1L << 32)] = 1;", Class::Memory, "offset 17179869184");
    caught("if (i == 0) vstore4((int4)1, 0, a + 61);", Class::Memory, "write of 16 bytes at offset 244");
    clean("", "if (i == 0) vstore3((int3)1, 0, a + 61);");
    caught("atomic_inc(a + i + 1);", Class::Memory, "atomic update");
}

#[test]
fn every_address_space_is_bounded() {
    caught("l[me + 1] = 1;", Class::Memory, "argument 1 'l', which has 64 bytes");
    caught("local int t[15]; t[me] = 1;", Class::Memory, "local variable");
    caught(
        "int p[4] = {0}; p[me & 7] = 1; a[i] = p[me & 3];",
        Class::Memory,
        "private variable, which has 16 bytes",
    );
    caught("int p[4] = {0}; int n = 4; a[i] = p[n];", Class::Memory, "private variable");
    caught_with(
        "constant int c[3] = {1, 2, 3};",
        "a[i] = c[me];",
        &whole(),
        Class::Memory,
        "constant variable 'c'",
    );
}

#[test]
fn a_stopped_load_gives_zero() {
    for run in runs("", "a[i] = a[i + 64] + 5;", &whole()) {
        assert_eq!((run.data, run.outcome.repeats), (vec![5; 64], 63));
    }
}

#[test]
fn pointers_keep_their_object_through_loops_choices_calls_and_memory() {
    let walk = "int s = 0; for (global int *p = a; p < a + a[63] + END; p++) s += *p; if (s == 1) l[me] = s;";
    caught(&walk.replace("END", "2"), Class::Memory, "offset 256");
    clean("", &walk.replace("END", "1"));
    let choice =
        "int x[2] = {0}, y[4] = {0}; int *p = me & 1 ? x : y; p[INDEX] = 1; a[i] = x[me & 1] + y[me & 3];";
    caught(&choice.replace("INDEX", "me & 3"), Class::Memory, "which has 8 bytes");
    clean("", &choice.replace("INDEX", "me & 1"));
    let callee = "__attribute__((noinline)) void set(global int *p, int *q, int n) { p[n] = q[n & 1]; }";
    caught_with(callee, "int q[2] = {0}; set(a, q, i + 1);", &whole(), Class::Memory, "argument 0 'a'");
    clean(callee, "int q[2] = {0}; set(a, q, i);");
    let stored = "global int *both[2] = {a, a + 1}; both[WHICH][i] = 1;";
    caught(&stored.replace("WHICH", "me == 15 && i == 63"), Class::Memory, "argument 0 'a'");
    clean("", &stored.replace("WHICH", "me > 99"));
    clean("", "int x = 1, y = 2; int *both[2] = {&x, &y}; a[i] = *both[me & 1];");
}

#[test]
fn constants_reached_through_other_constants_have_bounds() {
    let tables =
        "constant int numbers[] = {4, 5, 6}; constant int *constant rows[] = {numbers, numbers + 1};";
    clean(tables, "a[i] = rows[i & 1][1];");
    caught_with(tables, "a[i] = rows[i & 1][2];", &whole(), Class::Memory, "'numbers'");
}

#[test]
fn host_calls_pass_through() {
    clean("", "a[i] = fmod(sin(1e30f * a[i]), 0.25f) + tgamma((float)me);");
}

#[test]
fn null_misaligned_and_forbidden_accesses() {
    caught("global int *p = 0; p[me] = 1;", Class::Memory, "null pointer");
    caught("if (i == 0) *(global int *)((global char *)a + 2 + me) = 1;", Class::Memory, "misaligned");
    caught_with("", "a[i] = 1;", &Watched { writable: false, ..whole() }, Class::Memory, "read-only");
}

#[test]
fn races_need_a_barrier_or_an_atomic() {
    let exchange = "l[me] = i; SYNC; a[i] = l[15 - me];";
    for run in runs("", &exchange.replace("SYNC", ""), &whole()) {
        assert!(run.findings.iter().any(|finding| finding.message.contains("no barrier is between them")));
    }
    clean("", &exchange.replace("SYNC", "barrier(CLK_LOCAL_MEM_FENCE)"));
    caught("l[me] = a[i - me]; if (me == 15) a[i - me] = 1;", Class::Race, "races with a read");
    caught("if (me == 0) a[0] = i;", Class::Race, "different work-groups");
    caught("a[0] += 1;", Class::Race, "races with");
    clean("", "atomic_inc(a);");
    clean("", "a[0] = 1;");
    clean("", "((global char *)a)[i] = i;");
}

#[test]
fn only_the_reads_that_a_kernel_makes_count() {
    let set = "local int s; if (me == 0) s = 3; barrier(CLK_LOCAL_MEM_FENCE);";
    clean("", &format!("{set} a[i] = me == 0 ? s : 1; if (me == 0) s = 4;"));
    clean("", &format!("{set} for (int n = 0; n < a[i]; n++) if (me == 0) s += n;"));
    clean("", "local int s; if (a[i] < 0) s = 1; barrier(CLK_LOCAL_MEM_FENCE); a[i] = a[i] < 0 ? s : 0;");
    clean(&format!("{MODERN} int total;"), "if (i == 0) total += 1; a[i] = i == 0 ? total : 0;");

    let halves = "local int4 t[16]; t[me] = i; barrier(CLK_LOCAL_MEM_FENCE);
        int2 v = t[15 - me].PART; t[me].zw = 5; a[i] = v.x + v.y;";
    clean("", &halves.replace("PART", "xy"));
    caught(&halves.replace("PART", "xz"), Class::Race, "races with");
}

#[test]
fn barriers_must_be_reached_by_all() {
    caught("if (me < 3) barrier(CLK_LOCAL_MEM_FENCE); a[i] = 1;", Class::Barrier, "this barrier");
    caught("if (me == 15) return; barrier(CLK_LOCAL_MEM_FENCE); a[i] = 1;", Class::Barrier, "this barrier");
    caught(
        "for (int n = 0; n < 1 + (me & 2); n++) barrier(CLK_LOCAL_MEM_FENCE);",
        Class::Barrier,
        "this barrier",
    );
    caught("if (me & 1) { a[i] = 1; barrier(1); } else { barrier(2); a[i] = 2; }", Class::Barrier, "barrier");
    clean("", "if (i < 32) barrier(CLK_LOCAL_MEM_FENCE); if (me) return; a[i] = 1;");
}

#[test]
#[allow(clippy::single_range_in_vec_init)]
fn reads_need_an_earlier_write() {
    caught("if (i < 16) l[me] = 1; barrier(1); a[i] = l[me];", Class::Uninitialised, "argument 1 'l'");
    let flag = "if (me == 0) FIRST; barrier(1); a[i] = atomic_load((local atomic_int *)l);";
    clean(MODERN, &flag.replace("FIRST", "atomic_store((local atomic_int *)l, 1)"));
    let exchange = flag.replace("FIRST", "a[i] = atomic_exchange((local atomic_int *)l, 1)");
    caught_with(MODERN, &exchange, &whole(), Class::Uninitialised, "atomic update");
    let half = Watched { initialised: vec![0..128], ..whole() };
    caught_with("", "a[i] += 1;", &half, Class::Uninitialised, "offset 128");
    assert!(runs("", "a[i] = 1; barrier(2); l[me] = a[i ^ 1];", &half).all(|run| run.findings.is_empty()));
}

#[test]
fn footprints_of_buffers_that_are_only_read_are_exact() {
    for run in runs("", "if (i < 3) l[i] = a[30 * i + 3] + vload3(i, (global char *)a)[a[3] - 1];", &whole())
    {
        assert_eq!(run.outcome.footprints[0].read, [0..9, 12..16, 132..136, 252..256]);
    }
}

#[test]
#[allow(clippy::single_range_in_vec_init)]
fn footprints_are_exact() {
    for run in runs("", "if (i < 4) a[2 * i] = a[40 + i];", &whole()) {
        let [footprint] = &run.outcome.footprints[..] else { panic!() };
        assert_eq!(footprint.read, [160..176]);
        assert_eq!(footprint.written, [0..4, 8..12, 16..20, 24..28]);
    }
}

#[test]
fn locks_and_tickets_order_accesses_but_counters_do_not() {
    let lock = "if (me == 0) { while (atomic_cmpxchg(a, 0, 1)) {} a[1] += i; atomic_xchg(a, 0); }";
    clean("", lock);
    caught(&lock.replace("while (atomic_cmpxchg(a, 0, 1)) {}", ""), Class::Race, "races with");
    let last_group = "if (me == 0) { a[1 + i] = i; mem_fence(2); l[0] = atomic_inc(a); } barrier(3);
        if (l[0] == 3 && me == 1) a[2] = a[1] + a[17];";
    clean("", last_group);
    caught("a[1 + atomic_inc(a) / 2] = i;", Class::Race, "races with");
}

#[test]
fn a_sub_group_barrier_orders_only_its_sub_group() {
    let exchange = "l[me] = i; sub_group_barrier(CLK_LOCAL_MEM_FENCE); l[me ^ OTHER] += 1;";
    clean(MODERN, &exchange.replace("OTHER", "7"));
    for run in runs(MODERN, &exchange.replace("OTHER", "8"), &whole()) {
        assert!(run.findings.iter().any(|finding| finding.class == Class::Race));
    }
    clean(MODERN, "a[i] = work_group_scan_inclusive_add(i) + sub_group_reduce_max(me);");
}

#[test]
fn generic_pointers_keep_their_bounds() {
    let callee = format!("{MODERN} __attribute__((noinline)) void set(int *p, int n) {{ p[n] = 1; }}");
    clean(&callee, "int q[2]; set(a, i); set(l, me); set(q, me & 1); a[i] += q[me & 1];");
    caught_with(&callee, "set(a, i); set(l, me + 1);", &whole(), Class::Memory, "argument 1 'l'");
    caught_with(&callee, "int q[2]; set(a, i); set(q, me & 2);", &whole(), Class::Memory, "has 8 bytes");
    caught_with(&callee, "set(a, i); set(l, me); l[me ^ 1] = 2;", &whole(), Class::Race, "races with");
}

#[test]
fn global_variables_are_written_bounded_and_raced_over() {
    let variable = format!("{MODERN} global int table[64];");
    clean(&variable, "table[i] += a[i];");
    caught_with(&variable, "table[i + 1] = 1;", &whole(), Class::Memory, "global variable 'table'");
    caught_with(&variable, "table[me] += i;", &whole(), Class::Race, "global variable 'table'");
}

#[test]
fn a_short_work_group_meets_at_its_barriers() {
    let mirror = "l[me] = i; barrier(CLK_LOCAL_MEM_FENCE); a[i + SHIFT] = l[get_local_size(0) - 1 - me];";
    for run in runs_over(51, MODERN, &mirror.replace("SHIFT", "0"), &whole()) {
        assert_eq!((run.findings.len(), &run.data[47..52]), (0, &[32, 50, 49, 48, 51][..]));
    }
    for run in runs_over(51, MODERN, &mirror.replace("SHIFT", "14"), &whole()) {
        assert!(matches!(&run.findings[..], [finding] if finding.work_item == [50, 0, 0]));
    }
}
