//! OpenCL C 2.0 and later: its restrictions, each reported at the place that `@` marks, and what it leaves to 1.2.

use oxalis_ir::{Access, ArgKind, Linkage, Module, Op, Space};

use crate::{compile, refusal, try_compile_with};

const MODERN: &str = "-cl-std=CL3.1";

#[track_caller]
fn compile_modern(source: &str) -> Module {
    try_compile_with(source, MODERN).unwrap_or_else(|log| panic!("{log}")).0
}

fn assert_refused(cases: &[(&str, &str)], wrap: impl Fn(&str) -> String) {
    let misreported = |&(marked, message): &(&str, &str)| {
        let marked = wrap(marked);
        let place = format!("<source>:1:{}: error", marked.find('@').unwrap() + 1);
        let log =
            try_compile_with(marked.replace('@', ""), MODERN).err().map_or("accepted".into(), |log| log.0);
        let first = log.lines().next().unwrap();
        (!first.starts_with(&place) || !first.contains(message)).then(|| format!("{marked}\n{log}"))
    };
    let problems: Vec<_> = cases.iter().filter_map(misreported).collect();
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

fn in_kernel(statements: &str) -> String {
    let parameters = "global int *g, local int *l, constant int *c, read_only pipe int in, queue_t q";
    format!("kernel void k({parameters}) {{ int *p = g, i = 0; ndrange_t r; {statements} }}")
}

#[test]
fn address_spaces() {
    let statements = [
        ("g = @p;", "changes the address space"),
        ("p = @c;", "changes the address space"),
        ("@(constant int *)p;", "changes the address space"),
        ("@(local int *)g;", "changes the address space"),
        ("int **pp = @&g;", "inner pointer"),
        ("g @== l;", "different address spaces"),
        ("i @? p : c;", "different address spaces"),
        ("generic int @x;", "generic address space"),
        ("global int @x;", "cannot be in the global"),
        ("static local int @x;", "global or constant"),
        ("static int x = @i;", "must be constant"),
        ("to_global(@c);", "generic pointer"),
        ("get_fence(@i);", "generic pointer"),
        ("@to_local();", "one argument"),
    ];
    assert_refused(&statements, in_kernel);
    let declarations = [
        ("kernel void k(int *@p) {}", "must point to global"),
        ("private int @x;", "global or constant"),
        ("int x; extern constant int @x;", "another address space"),
        ("int x = 1; int @x = 2;", "redefinition"),
        ("int x; int y = @x;", "must be constant"),
        ("int x; constant int *p = @&x;", "changes the address space"),
        ("global sampler_t @s = 0;", "sampler cannot"),
    ];
    assert_refused(&declarations, str::to_owned);
}

#[test]
fn atomics_and_opaque_types() {
    let statements = [
        ("local atomic_int a; a @= 1;", "cannot assign"),
        ("local atomic_int a; a@++;", "cannot assign"),
        ("local atomic_int a; a @+ 1;", "invalid operands"),
        ("local atomic_int a; i = @a;", "use atomic_load"),
        ("local atomic_int a; a @&& i;", "invalid operands"),
        ("local atomic_int a; @-a;", "invalid operand"),
        ("atomic_int @a = 1;", "use atomic_init"),
        ("local atomic_float a; atomic_fetch_or(@&a, 1);", "no overload for a pointer to 'atomic_float'"),
        ("atomic_store(@g, 1);", "no overload for a pointer to 'int'"),
        ("atomic_add(@p, 1);", "global or local memory"),
        ("q @< q;", "invalid operands"),
        ("q @== 1;", "invalid operands"),
        ("r @== r;", "invalid operands"),
        ("q = @1;", "cannot convert"),
        ("clk_event_t e = @q;", "cannot convert"),
        ("@(ulong)q;", "cannot cast"),
    ];
    assert_refused(&statements, in_kernel);
    let declarations = [
        ("clk_event_t @e[2];", "cannot have type"),
        ("reserve_id_t @id;", "cannot have type"),
        ("queue_t @q;", "cannot have type"),
        ("kernel void k(ndrange_t @r) {}", "cannot have type"),
        ("kernel void k(clk_event_t @e) {}", "cannot have type"),
    ];
    assert_refused(&declarations, str::to_owned);
}

#[test]
fn pipes() {
    let statements = [
        ("write_pipe(@in, p);", "expected a 'write_only pipe int'"),
        ("reserve_write_pipe(@in, 1);", "expected a 'write_only pipe int'"),
        ("read_pipe(in, (float *)@p);", "packet of type 'int'"),
        ("read_pipe(in, @c);", "changes the address space"),
        ("read_pipe(@g, p);", "expected a pipe"),
        ("@read_pipe(in, 0, p);", "cannot take 3"),
        ("commit_read_pipe(in, @i);", "cannot convert"),
        ("pipe int @x;", "only be a parameter"),
        ("in @= in;", "cannot assign"),
        ("@&in;", "address"),
        ("in @+ 1;", "invalid operands"),
    ];
    assert_refused(&statements, in_kernel);
    let declarations = [
        ("void f(@read_write pipe int p);", "either read_only or write_only"),
        ("void f(pipe int *@p);", "only be the type of a parameter"),
        ("void f(@pipe void p);", "cannot carry"),
        ("pipe int @f(void);", "only be the type of a parameter"),
        ("struct s { pipe int @p; };", "member cannot"),
    ];
    assert_refused(&declarations, str::to_owned);
}

#[test]
fn blocks() {
    let statements = [
        ("void (^@b)(void);", "must be initialised"),
        ("void (^b)(void) = ^{}; b @= ^{};", "cannot assign"),
        ("void (^b)(void) = ^{ @b(); };", "not been initialised"),
        ("void (^b)(void) = ^{}; ^{ @b(); };", "cannot capture"),
        ("void (^b)(int) = @^{};", "cannot convert"),
        ("void (^b)(void) = ^{}; @&b;", "address"),
        ("void (^b)(void) = ^{}; @*b;", "not a pointer"),
        ("@sizeof(^{});", "no size"),
        ("i @? ^{} : ^{};", "cannot choose"),
        ("^{ i @= 1; };", "const object"),
        ("for (;;) ^{ @break; };", "not inside"),
        ("out: ^{ @goto out; };", "no label"),
        ("^{ if (i) return 1; @return 1.0f; };", "both 'int' and 'float'"),
        ("^{ @return ^{}; };", "cannot return"),
        ("^{ local int @x; };", "only a kernel"),
        ("^(int x){}@();", "takes 1 arguments"),
        ("static int (^b)(void) = ^{ return @i; };", "must be constant"),
        ("@enqueue_kernel(q, 0, r, 1);", "needs a block"),
        ("enqueue_kernel(@g, 0, r, ^{});", "cannot convert"),
        ("enqueue_kernel(q, 0, r, @^{ return 1; });", "must return void"),
        ("enqueue_kernel(q, 0, r, @^(global int *x){}, 4);", "must point to local"),
        ("enqueue_kernel(q, 0, r, ^(local void *x){}, @1.5f);", "expected an integer"),
        ("@enqueue_kernel(q, 0, r, ^(local void *x){});", "1 local parameters, but 0 sizes"),
        ("enqueue_kernel(q, 0, r, 1, @p, NULL, ^{});", "pointer to clk_event_t"),
        ("get_kernel_work_group_size(@i);", "expected a block"),
    ];
    assert_refused(&statements, in_kernel);
    let declarations = [
        ("extern void (^@b)(void);", "cannot be extern"),
        ("void f(void (^@b)(void));", "parameter cannot"),
        ("typedef void (^B)(void); B @f(void);", "cannot be pointed to, returned"),
        ("typedef void (^B)(void); B @b[2];", "array"),
        ("struct s { void (^@b)(void); };", "member cannot"),
        ("void (^b)(int, @...);", "variadic"),
        ("int ^@x;", "function type"),
    ];
    assert_refused(&declarations, str::to_owned);
}

#[test]
fn an_enqueued_block_is_a_kernel_that_may_enqueue_its_parent() {
    let module = compile_modern(
        "kernel void k(global int *p, char c, queue_t q, write_only pipe float4 out) {
            ^{ p[1] = 0; }();
            enqueue_kernel(q, 0, ndrange_1D(1), ^(local void *a, local int *b) { k(p, c, q, out); }, 4, 8u);
        }",
    );
    let kernels: Vec<_> = module.functions.values().filter(|function| function.kernel.is_some()).collect();
    let kinds =
        |at: usize| Vec::from_iter(kernels[at].kernel.iter().flat_map(|it| &it.args).map(|arg| arg.kind));
    assert_eq!(kernels.len(), 2);
    assert_eq!(kinds(0)[2..], [ArgKind::Queue, ArgKind::Pipe(Access::WriteOnly)]);
    assert_eq!(kinds(1), [ArgKind::Aggregate { size: 32, align: 8 }, ArgKind::Local, ArgKind::Local]);
    let (id, label) = oxalis_host::enqueue::parse_block_kernel(&kernels[1].name).unwrap();
    assert_eq!((label, kernels[1].linkage), ("k_block_2", Linkage::Internal));
    assert!(kernels[0].values.values().any(|inst| inst.op == Op::Const(id)));
}

#[test]
fn the_host_numbers_address_spaces_as_the_ir_does() {
    use oxalis_host::space::{GLOBAL, LOCAL, PRIVATE};
    assert_eq!(
        [PRIVATE, GLOBAL, LOCAL],
        [Space::Private, Space::Global, Space::Local].map(|space| space as u64)
    );
}

#[test]
fn an_older_program_keeps_the_names_that_came_later() {
    let module = compile(
        "typedef struct { int pipe, generic; } queue_t;
         constant int CLK_SUCCESS = 1, MAX_WORK_DIM = 2;
         int to_global(int x) { return x; }
         float read_pipe(queue_t q) { return q.pipe; }
         __attribute__((overloadable)) long work_group_reduce_add(long x) { return x; }
         kernel void k(global int *p) { *p = work_group_reduce_add(to_global(*p)); }",
    );
    assert!(module.functions.values().all(|function| !function.name.contains("builtin")));
    assert!(refusal("void f(global int *g) { int *p = g; }").contains("changes the address space"));
    assert!(refusal("void f(void) { ^{}(); }").contains("expected an expression"));
}

#[test]
fn an_atomic_read_without_a_function_is_volatile_and_a_warning() {
    let source = "kernel void k(global atomic_int *a) { while (*a) {} }";
    let (module, log) = try_compile_with(source, MODERN).unwrap();
    assert!(log.contains("warning: an 'atomic_int' should be read with atomic_load"), "{log}");
    let mut values = module.functions.values().flat_map(|function| function.values.values());
    assert!(values.any(|inst| matches!(inst.op, Op::Load(mem) if mem.volatile)));
}
