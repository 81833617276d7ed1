//! Seeded statements that follow the grammar but ignore types: each is refused or gives valid IR.

use oxalis_clc::{Options, compile, preprocess};

/// What programs of one version are made from.
struct Dialect {
    options: &'static str,
    prelude: &'static str,
    leaves: &'static str,
    types: &'static str,
    expressions: &'static str,
}

const OPENCL_1_2: Dialect =
    Dialect { options: "-w", prelude: PRELUDE, leaves: LEAVES, types: TYPES, expressions: EXPRESSIONS };

const OPENCL_2_0: Dialect = Dialect {
    options: "-w -cl-std=CL2.0",
    prelude: "typedef struct { half c; int *v; int a[2]; } S; S total; atomic_int c; int (^g)(int) = ^(int x) { return x; };
        void f(int i, half h, half3 w, double d, int *p, local int *l, S s, pipe int m, queue_t q, ndrange_t r) {
            clk_event_t e[2]; reserve_id_t id; const int n = 2; void (^b)(void) = ^{ *p = i; };",
    leaves: "i i h h w d p l s m q r e e[0] id n b b g c total total.a 0 1 2.5h NULL s.v b() CLK_NULL_EVENT",
    types: "void bool half half3 double S int* local~int* global~S* queue_t ndrange_t typeof(b) typeof(m) atomic_half",
    expressions: "(E~O~E) (E~O~E) (E?E:E) (-E) (!E) (*E) (&E) E++ E[E] E.x E.v ((T)E) ((T){E}) sizeof(E) ({E;}) (E)() \
        (E)(E) (^{E;}) (^{return~E;}()) (^(T~i){return~E;}(E)) (^T{return~E;}) to_local(E) get_fence(E) read_pipe(m,E) \
        reserve_read_pipe(E,E) enqueue_kernel(q,0,r,E) enqueue_kernel(q,E,r,1,E,0,^{E;}) get_kernel_work_group_size(E)",
};

const PRELUDE: &str =
    "typedef struct { char c; float3 v; int a[2]; } S; S make(int); int take(S); void nothing();
    constant int table[3] = {1, 2, 3};
    void f(int i, uchar u, bool b, float x, int4 v, float3 w, global int *p, global int4 *q, S s, global S *t,
           sampler_t m, image2d_t g) { int a[2][2] = {1}; const int n = 2; volatile short h; event_t e;";

const LEAVES: &str =
    "i u b x v w p q s t m g a n h e table 0 1 2.5f 3ul true \"s\" NULL nothing() make(i) s.a s.v t->v";
const TYPES: &str =
    "void bool char ulong float int4 float3 long2 S half global~int* S* int[2] sampler_t event_t";
const OPERATORS: &str = "+ - * / % << & | < == && || , = += -= *= <<= |= ?:";

/// `E` is an expression, `T` a type and `O` a binary operator.
const EXPRESSIONS: &str = "(E~O~E) (E~O~E) (E~O~E) (E?E:E) (-E) (!E) (~E) (*E) (&E) (++E) E++ E[E] E[1] E.x E.hi E.zyx \
    E.v E.a E->c ((T)E) ((T)(E,E)) ((T){E}) ((T){E,{E}}) sizeof(E) ({E;}) ({if(E)return;E;}) take(E) make(E) \
    min(E,E) as_int(E) as_float3(E) printf(\"\",E) __builtin_expect(E,0)";
const STATEMENTS: &str = "E; E; if(E)E;else~E; for(;E;E){if(E)break;} switch(E){case~1:E;} typeof(T)z=E;z; \
    const~typeof(E)z=E;z;&z; S~z={E,E,E};z; static~typeof(E)z=E;z; typeof(E)z[1]={E};z[0];";

struct Generator(u64, &'static Dialect);

impl Generator {
    fn choose(&mut self, words: &'static str) -> &'static str {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        words.split(' ').nth((self.0 >> 33) as usize % words.split(' ').count()).unwrap()
    }

    /// Picks one of the patterns and fills it in. In a pattern, `~` stands for a space unless it is an operator.
    fn expand(&mut self, patterns: &'static str, depth: u32) -> String {
        let pattern = self.choose(patterns);
        let fill = |letter| match letter {
            'E' if depth == 0 || self.choose("leaf node") == "leaf" => self.choose(self.1.leaves).to_owned(),
            'E' => self.expand(self.1.expressions, depth - 1),
            'T' => self.choose(self.1.types).replace('~', " "),
            'O' => self.choose(OPERATORS).to_owned(),
            '~' if pattern != "(~E)" => " ".to_owned(),
            _ => letter.to_string(),
        };
        pattern.chars().map(fill).collect()
    }
}

#[test]
fn no_statement_breaks_the_compiler() {
    try_statements(&OPENCL_1_2);
}

#[test]
fn no_statement_of_opencl_2_0_breaks_the_compiler() {
    try_statements(&OPENCL_2_0);
}

fn try_statements(dialect: &'static Dialect) {
    let count = std::env::var("GENERATED_STATEMENTS").map_or(1500, |count| count.parse().unwrap());
    let (options, mut generator, mut accepted) =
        (Options::parse(dialect.options).unwrap(), Generator(1, dialect), 0);
    for _ in 0..count {
        let statement = generator.expand(STATEMENTS, 3);
        let outcome = std::panic::catch_unwind(|| {
            let unit =
                preprocess(format!("{}\n{statement} }}", dialect.prelude).as_bytes(), &options, &[]).unwrap();
            compile(&unit, &options).map(|(module, _)| oxalis_ir::verify(&module).unwrap()).is_ok()
        });
        accepted += usize::from(outcome.unwrap_or_else(|_| panic!("the compiler broke on {statement}")));
    }
    assert!(accepted > count / 10 && accepted < count, "{accepted} were accepted");
}
