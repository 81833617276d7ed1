//! Compiles a kernel body and runs it in every code shape.

use oxalis_interp::Interpreter;
use oxalis_ir::abi::{Entry, Header};
use oxalis_ir::{FuncId, Module, Space};
use oxalis_simt::{CodeShape, Lowered, Options, Variant, lower};

/// The `uint`s in each of the two buffers.
const WORDS: usize = 4096;

/// A launch's sizes.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    pub local: [u64; 3],
    pub groups: [u64; 3],
    pub offset: [u64; 3],
}

impl Launch {
    pub const fn new(local: [u64; 3], groups: [u64; 3]) -> Self {
        Self { local, groups, offset: [0; 3] }
    }

    fn header(self, data: u64) -> Header {
        Header::new(3, self.offset, [0, 1, 2].map(|d| self.local[d] * self.groups[d]), self.local, data)
    }
}

const ROWS: Launch = Launch::new([32, 1, 1], [2, 1, 1]);
const RAGGED: Launch = Launch { local: [11, 3, 1], groups: [2, 1, 1], offset: [5, 1, 0] };
const TILES: Launch = Launch::new([8, 2, 2], [1, 2, 1]);

/// The cases that every kernel goes through: a shape, a launch, and whether code is specialised for it.
pub const CASES: [(CodeShape, Launch, bool); 9] = [
    (CodeShape::Scalar, RAGGED, false),
    (CodeShape::Auto, TILES, true),
    (CodeShape::Lanes(8), ROWS, true),
    (CodeShape::Lanes(8), RAGGED, false),
    (CodeShape::Lanes(32), ROWS, true),
    (CodeShape::Block(4, 2), TILES, true),
    (CodeShape::Block(8, 2), RAGGED, true),
    (CodeShape::Packed(4), RAGGED, true),
    (CodeShape::Packed(4), Launch::new([1, 3, 1], [9, 1, 1]), true),
];

#[derive(Clone, Copy)]
#[repr(C, align(128))]
struct Line([u8; 128]);

fn scratch(bytes: u64) -> Vec<Line> {
    vec![Line([0xa5; 128]); bytes as usize / 128 + 1]
}

#[repr(C, align(128))]
struct LaunchBlock {
    header: Header,
    out: *mut u32,
    input: *const u32,
    n: i32,
}

/// A compiled kernel. It has `out`, `in` (random words) and `n` (7), and its body can use `id`, a number of
/// its own from 0, as well as `lid` and `size` for the same within its work-group.
pub struct Kernel {
    source: String,
    written: Module,
    optimised: Module,
    id: FuncId,
    data: Vec<u8>,
}

impl Kernel {
    pub fn new(helpers: &str, body: &str) -> Self {
        let source = format!(
            "#define id ((uint)get_global_linear_id())
             #define lid ((uint)get_local_linear_id())
             #define size ((uint)(get_local_size(0) * get_local_size(1) * get_local_size(2)))
             #define sync() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
             {helpers}
             kernel void k(global uint *out, global const uint *in, int n) {{ {body} }}"
        );
        let compile = || {
            let options = oxalis_clc::Options::parse("-cl-std=CL3.0").unwrap();
            let unit = oxalis_clc::preprocess(source.as_bytes(), &options, &[])?;
            oxalis_clc::compile(&unit, &options)
        };
        let mut written = compile().unwrap_or_else(|log| panic!("{}", log.0)).0;
        let (mut data, mut local) = (Vec::new(), 0);
        for global in written.globals.values_mut() {
            global.offset = if global.space == Space::Local { local } else { data.len() as u64 };
            local += global.size.next_multiple_of(128);
            data.extend(global.init.iter());
            data.resize(local as usize, 0);
        }
        let id = written.find("k").unwrap();
        let mut optimised = written.clone();
        oxalis_opt::optimize(&mut optimised, id, &oxalis_opt::Options::default());
        Self { source, written, optimised, id, data }
    }

    pub fn lower(&self, shape: CodeShape, launch: Launch, specialise: bool) -> Lowered {
        let groups_matter = ["lid", "sync", "local", "group"]
            .iter()
            .any(|word| self.source.lines().skip(4).any(|line| line.contains(word)));
        // The generic variant is also the one that has to cope with huge buffers.
        let largest = if specialise { 4 * WORDS as u64 } else { u64::MAX };
        let variant = Variant::for_launch(&launch.header(0), groups_matter, largest, specialise);
        lower(&self.optimised, self.id, variant, &Options { shape, verify: true })
    }

    /// The contents of `out` after `run` has been given a launch block, local memory and ranges of groups.
    fn output(&self, launch: Launch, run: impl Fn(*const u8, u64, u64, *mut u8)) -> Vec<u32> {
        let input: Vec<u32> =
            (1..=WORDS as u32).map(|i| (i * 7919).wrapping_pow(3).rotate_left(13)).collect();
        let (mut out, mut local) = (vec![0; WORDS], scratch(self.data.len() as u64));
        let header = launch.header(self.data.as_ptr() as u64);
        let block = LaunchBlock { header, out: out.as_mut_ptr(), input: input.as_ptr(), n: 7 };
        let count: u64 = launch.groups.iter().product();
        for (first, end) in
            [(0, count / 3), (count / 3, count)].into_iter().filter(|(first, end)| first < end)
        {
            run((&raw const block).cast(), first, end, local.as_mut_ptr().cast());
        }
        out
    }

    /// What the interpreter makes of the kernel as written.
    pub fn expected(&self, launch: Launch) -> Vec<u32> {
        let reference = Interpreter::new(self.written.clone(), self.id);
        // SAFETY: the tests' kernels stay inside their buffers.
        self.output(launch, |block, first, end, local| unsafe {
            reference.run_groups(block, first..end, local)
        })
    }

    pub fn check(&self, shape: CodeShape, launch: Launch, specialise: bool) {
        let expected = self.expected(launch);
        assert!(expected.iter().any(|&word| word != 0), "the kernel writes nothing:\n{}", self.source);

        let Lowered { module, entry, arena, .. } = self.lower(shape, launch, specialise);
        let mut arena = scratch(arena.bytes(launch.local));
        let arena = arena.as_mut_ptr().cast::<u8>();
        let compare = |engine: &str, got: Vec<u32>| {
            if let Some(at) = (0..WORDS).find(|&at| got[at] != expected[at]) {
                let (source, got, expected) = (&self.source, got[at], expected[at]);
                panic!(
                    "{module}\n{source}\n{engine} {shape:?} {launch:?}: out[{at}] is {got:#x}, not {expected:#x}"
                );
            }
        };
        let interpreter = Interpreter::new(module.clone(), entry);
        let interpret = |block: *const u8, first, end, local: *mut u8| {
            // SAFETY: as above, and the arena has the size that was asked for.
            unsafe {
                interpreter.call(&[&[block as u64], &[first], &[end], &[local as u64], &[arena as u64]])
            };
        };
        compare("interpreted", self.output(launch, interpret));
        if oxalis_x64::is_supported() {
            let code = oxalis_x64::Executable::load(&oxalis_x64::compile(&module, entry)).unwrap();
            // SAFETY: a lowered kernel has this signature.
            let native = unsafe { std::mem::transmute::<*const u8, Entry>(code.entry()) };
            // SAFETY: as for the interpreter.
            compare(
                "native",
                self.output(launch, |block, first, end, local| unsafe {
                    native(block, first, end, local, arena)
                }),
            );
        }
    }
}

/// Checks a kernel body in all the [`CASES`].
pub fn agree(body: &str) {
    agree_with("", body);
}

/// Likewise, with declarations before the kernel.
pub fn agree_with(helpers: &str, body: &str) {
    let kernel = Kernel::new(helpers, body);
    CASES.into_iter().for_each(|(shape, launch, specialise)| kernel.check(shape, launch, specialise));
}
