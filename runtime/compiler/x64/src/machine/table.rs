//! Every machine instruction: how its operands are placed, how it is encoded and what it affects.
//!
//! The encoder, the register allocator's constraints, load folding and the listing all read this one table.
//! A row's mnemonic is its name up to the second capital letter.

use Form::*;
use Kind::*;

/// Where the fields of an [`Inst`](super::Inst) go. The letters follow Intel's manual: `R` is ModRM.reg, `M` is
/// ModRM.rm, `V` is VEX.vvvv and `X` is an opcode extension in ModRM.reg.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Form {
    /// `dst ← b`
    Rm,
    /// `dst ← a, b`
    Rvm,
    /// `dst ← b, a`
    Rmv,
    /// `dst ← a, b, c`, with `c` in the immediate byte.
    Rvmr,
    /// `dst ← b`, with `dst` in vvvv and `b` in a register.
    Vx,
    /// `dst ← a`, with `dst` in rm.
    Out,
    /// `dst ← a, b`, with `dst` in the register of `a`.
    Tied,
    /// `dst ← a`, with `dst` in the register of `a`.
    TiedX,
    /// `dst ← a, c, b`, with `dst` in the register of `a`.
    Fma,
    /// `dst ←` the flags.
    Set,
    /// Compares `a` with `b`.
    Compare,
    /// Has `b` alone.
    Mx,
    /// `[b] ← a`
    Store,
    /// `[b] ← a` under the mask `c`.
    Mvr,
    /// `dst ← [b]` under the mask `a`, destroying the temporary `c`.
    Gather,
    /// Expanded when code is emitted.
    Pseudo,
}

/// What an operand holds.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Kind {
    /// An integer of the instruction's size.
    G,
    /// An integer of so many bytes.
    Gn(u8),
    /// A 32-bit register, or so many bytes of memory.
    Low(u8),
    /// A vector of the instruction's size.
    V,
    /// The instruction's size divided by this, in an xmm register or memory.
    Part(u8),
    /// So many bytes, in an xmm register or memory.
    X(u8),
}

impl Kind {
    pub fn is_vector(self) -> bool {
        matches!(self, V | Part(_) | X(_))
    }

    /// The bytes that the operand covers in memory.
    pub fn bytes(self, size: u8) -> u8 {
        match self {
            G | V => size,
            Part(divisor) => size / divisor,
            Gn(bytes) | Low(bytes) | X(bytes) => bytes,
        }
    }
}

/// `a` and `b` may change places.
pub const COMMUTES: u32 = 1;
/// An 8-bit immediate follows.
pub const IB: u32 = 1 << 1;
/// An immediate of the operand's size, at most 32 bits, follows.
pub const IZ: u32 = 1 << 2;
/// Setting bit 1 of the opcode shortens the immediate to a sign-extended byte.
pub const SHORT: u32 = 1 << 3;
/// `imm` is added to the opcode: a condition, or the operand order and signs of a fused multiply-add.
pub const VARIANT: u32 = 1 << 4;
/// VEX.W is set.
pub const W1: u32 = 1 << 5;
/// `b` must be a register.
pub const REG: u32 = 1 << 6;
/// `b` must be memory.
pub const MEM: u32 = 1 << 7;
/// The low bytes of the result are the bytes of `b`, unchanged.
pub const COPIES: u32 = 1 << 8;
/// Writes memory or transfers control: never removed, merged or reordered.
pub const EFFECT: u32 = 1 << 9;
/// Exists to set the flags for the next instruction.
pub const SETS: u32 = 1 << 10;
/// Reads the flags that the instruction before it set.
pub const TESTS: u32 = 1 << 11;
/// Takes the `lock` prefix.
pub const LOCK: u32 = 1 << 12;

#[derive(Clone, Copy)]
pub struct Encoding {
    pub vex: bool,
    /// 0, 0x66, 0xf3 or 0xf2.
    pub prefix: u8,
    /// 0 for one-byte opcodes, then 0f, 0f38 and 0f3a.
    pub map: u8,
    pub opcode: u8,
    pub extension: u8,
}

/// An encoding without VEX, from its prefix, escape and opcode bytes in the order that the manual gives them.
const fn int(bytes: u32) -> Encoding {
    let (map, prefix) = match bytes >> 8 {
        rest if rest & 0xffff == 0x0f38 => (2, rest >> 16),
        rest if rest & 0xffff == 0x0f3a => (3, rest >> 16),
        rest if rest & 0xff == 0x0f => (1, rest >> 8),
        rest => (0, rest),
    };
    Encoding { vex: false, prefix: prefix as u8, map, opcode: bytes as u8, extension: 0 }
}

const fn vex(bytes: u32) -> Encoding {
    Encoding { vex: true, ..int(bytes) }
}

impl Encoding {
    const fn x(self, extension: u8) -> Self {
        Self { extension, ..self }
    }
}

const NONE: Encoding = int(0);

pub struct Row {
    pub name: &'static str,
    pub form: Form,
    pub encoding: Encoding,
    /// The operands in ModRM.reg and VEX.vvvv.
    pub reg: Kind,
    /// The operand in ModRM.rm.
    pub rm: Kind,
    pub flags: u32,
}

impl Row {
    pub fn has(&self, flags: u32) -> bool {
        self.flags & flags != 0
    }
}

macro_rules! instructions {
    ($($name:ident: $form:ident, $encoding:expr, $reg:expr, $rm:expr $(, $flags:expr)?;)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        pub enum Op { $($name),* }

        static ROWS: &[Row] = &[$(Row {
            name: stringify!($name), form: $form, encoding: $encoding, reg: $reg, rm: $rm, flags: 0 $(| $flags)?,
        }),*];

        #[cfg(test)]
        pub const ALL: &[Op] = &[$(Op::$name),*];
    };
}

impl Op {
    pub fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    /// Roughly how many cycles pass before the result can be used.
    pub fn latency(self) -> u32 {
        use Op::*;
        match self {
            Vdivps | Vdivpd | Vdivss | Vdivsd | Div | Idiv => 12,
            Vsqrtps | Vsqrtpd | Vsqrtss | Vsqrtsd => 16,
            Vpgatherdd | Vpgatherdq | Vpgatherqd | Vpgatherqq => 24,
            FmaPs | FmaPd | FmaSs | FmaSd | Vpmulld | Vpermps | Vpermpd | VmovdOut | VmovqOut | Vpextrq => 4,
            Vaddps | Vaddpd | Vaddss | Vaddsd | Vsubps | Vsubpd | Vsubss | Vsubsd => 3,
            Vmulps | Vmulpd | Vmulss | Vmulsd | Vpmuludq | Vpmuldq | Vpmullw | Imul | ImulImm => 3,
            Vcvtdq2ps | Vcvttps2dq | Vcvtps2dq | Vroundps | Vroundpd | Vperm2f128 | Vextractf128 => 3,
            _ => 1,
        }
    }
}

instructions! {
    Arguments: Pseudo, NONE, G, G, EFFECT;
    Call: Pseudo, NONE, G, G, EFFECT;
    Return: Pseudo, NONE, G, G, EFFECT;
    Jump: Pseudo, NONE, G, G, EFFECT;
    Branch: Pseudo, NONE, G, G, EFFECT | TESTS;
    Fence: Pseudo, NONE, G, G, EFFECT;
    Constant: Pseudo, NONE, G, G;
    Zeros: Pseudo, NONE, V, V;
    Ones: Pseudo, NONE, V, V;

    Mov: Rm, int(0x8b), G, G, COPIES;
    MovStore: Store, int(0x89), G, G, MEM | EFFECT;
    MovImm: Mx, int(0xc7).x(0), G, G, IZ | MEM | EFFECT;
    MovzxByte: Rm, int(0x0fb6), G, Gn(1), COPIES;
    MovzxWord: Rm, int(0x0fb7), G, Gn(2), COPIES;
    MovsxByte: Rm, int(0x0fbe), G, Gn(1), COPIES;
    MovsxWord: Rm, int(0x0fbf), G, Gn(2), COPIES;
    Movsxd: Rm, int(0x63), G, Gn(4), COPIES;
    Lea: Rm, int(0x8d), G, G, MEM;
    Add: Tied, int(0x03), G, G, COMMUTES;
    Or: Tied, int(0x0b), G, G, COMMUTES;
    And: Tied, int(0x23), G, G, COMMUTES;
    Sub: Tied, int(0x2b), G, G;
    Xor: Tied, int(0x33), G, G, COMMUTES;
    Imul: Tied, int(0x0faf), G, G, COMMUTES;
    Cmov: Tied, int(0x0f40), G, G, VARIANT | TESTS;
    AddImm: TiedX, int(0x81).x(0), G, G, IZ | SHORT;
    OrImm: TiedX, int(0x81).x(1), G, G, IZ | SHORT;
    AndImm: TiedX, int(0x81).x(4), G, G, IZ | SHORT;
    XorImm: TiedX, int(0x81).x(6), G, G, IZ | SHORT;
    ImulImm: Rm, int(0x69), G, G, IZ | SHORT;
    RolImm: TiedX, int(0xc1).x(0), G, G, IB;
    ShlImm: TiedX, int(0xc1).x(4), G, G, IB;
    ShrImm: TiedX, int(0xc1).x(5), G, G, IB;
    SarImm: TiedX, int(0xc1).x(7), G, G, IB;
    Neg: TiedX, int(0xf7).x(3), G, G;
    MulHigh: Mx, int(0xf7).x(4), G, G;
    ImulHigh: Mx, int(0xf7).x(5), G, G;
    Div: Mx, int(0xf7).x(6), G, G;
    Idiv: Mx, int(0xf7).x(7), G, G;
    Cmp: Compare, int(0x3b), G, G, SETS;
    CmpImm: Mx, int(0x81).x(7), G, G, IZ | SHORT | SETS;
    Test: Compare, int(0x85), G, G, REG | SETS;
    TestImm: Mx, int(0xf7).x(0), G, G, IZ | SETS;
    SetIf: Set, int(0x0f90), G, Gn(1), VARIANT | TESTS;
    Popcnt: Rm, int(0xf30fb8), G, G;
    Tzcnt: Rm, int(0xf30fbc), G, G;
    Lzcnt: Rm, int(0xf30fbd), G, G;
    Andn: Rvm, vex(0x0f38f2), G, G;
    Blsr: Vx, vex(0x0f38f3).x(1), G, G, REG;
    Shlx: Rmv, vex(0x660f38f7), G, G;
    Sarx: Rmv, vex(0xf30f38f7), G, G;
    Shrx: Rmv, vex(0xf20f38f7), G, G;
    Rorx: Rm, vex(0xf20f3af0), G, G, IB;
    Xchg: Tied, int(0x87), G, G, MEM | EFFECT;
    Xadd: Tied, int(0x0fc1), G, G, MEM | EFFECT | LOCK;
    Cmpxchg: Store, int(0x0fb1), G, G, MEM | EFFECT | LOCK | SETS;
    OrLocked: Store, int(0x09), G, G, MEM | EFFECT | LOCK;
    AndLocked: Store, int(0x21), G, G, MEM | EFFECT | LOCK;
    XorLocked: Store, int(0x31), G, G, MEM | EFFECT | LOCK;

    Vmovups: Rm, vex(0x0f10), V, V, COPIES;
    VmovupsStore: Store, vex(0x0f11), V, V, MEM | EFFECT;
    Vmovss: Rm, vex(0xf30f10), X(4), X(4), MEM | COPIES;
    VmovssStore: Store, vex(0xf30f11), X(4), X(4), MEM | EFFECT;
    Vmovsd: Rm, vex(0xf20f10), X(8), X(8), MEM | COPIES;
    VmovsdStore: Store, vex(0xf20f11), X(8), X(8), MEM | EFFECT;
    Vmovd: Rm, vex(0x660f6e), X(4), Gn(4), COPIES;
    Vmovq: Rm, vex(0x660f6e), X(8), Gn(8), COPIES | W1;
    VmovdOut: Out, vex(0x660f7e), X(4), Gn(4);
    VmovqOut: Out, vex(0x660f7e), X(8), Gn(8), W1;
    Vpinsrb: Rvm, vex(0x660f3a20), X(16), Low(1), IB;
    Vpinsrw: Rvm, vex(0x660fc4), X(16), Low(2), IB;
    Vpinsrd: Rvm, vex(0x660f3a22), X(16), Gn(4), IB;
    Vpinsrq: Rvm, vex(0x660f3a22), X(16), Gn(8), IB | W1;
    Vinsertps: Rvm, vex(0x660f3a21), X(16), X(4), IB;
    Vinsertf128: Rvm, vex(0x660f3a18), V, Part(2), IB;
    Vpextrb: Out, vex(0x660f3a14), X(16), Low(1), IB;
    Vpextrw: Out, vex(0x660f3a15), X(16), Low(2), IB;
    Vpextrd: Out, vex(0x660f3a16), X(16), Gn(4), IB;
    Vpextrq: Out, vex(0x660f3a16), X(16), Gn(8), IB | W1;
    Vextractf128: Out, vex(0x660f3a19), V, Part(2), IB;
    VpextrbStore: Store, vex(0x660f3a14), X(16), Low(1), IB | MEM | EFFECT;
    VpextrwStore: Store, vex(0x660f3a15), X(16), Low(2), IB | MEM | EFFECT;
    VpextrdStore: Store, vex(0x660f3a16), X(16), Gn(4), IB | MEM | EFFECT;
    VpextrqStore: Store, vex(0x660f3a16), X(16), Gn(8), IB | W1 | MEM | EFFECT;
    Vpbroadcastb: Rm, vex(0x660f3878), V, X(1), COPIES;
    Vpbroadcastw: Rm, vex(0x660f3879), V, X(2), COPIES;
    Vpbroadcastd: Rm, vex(0x660f3858), V, X(4), COPIES;
    Vpbroadcastq: Rm, vex(0x660f3859), V, X(8), COPIES;
    Vmaskmovps: Rvm, vex(0x660f382c), V, V, MEM;
    Vmaskmovpd: Rvm, vex(0x660f382d), V, V, MEM;
    VmaskmovpsStore: Mvr, vex(0x660f382e), V, V, MEM | EFFECT;
    VmaskmovpdStore: Mvr, vex(0x660f382f), V, V, MEM | EFFECT;
    Vpgatherdd: Gather, vex(0x660f3890), V, V, MEM;
    Vpgatherdq: Gather, vex(0x660f3890), V, Part(2), MEM | W1;
    Vpgatherqd: Gather, vex(0x660f3891), Part(2), V, MEM;
    Vpgatherqq: Gather, vex(0x660f3891), V, V, MEM | W1;

    Vpmovmskb: Rm, vex(0x660fd7), Gn(4), V, REG;
    Vmovmskps: Rm, vex(0x0f50), Gn(4), V, REG;
    Vmovmskpd: Rm, vex(0x660f50), Gn(4), V, REG;
    Vucomiss: Compare, vex(0x0f2e), X(4), X(4), SETS;
    Vucomisd: Compare, vex(0x660f2e), X(8), X(8), SETS;
    Vcmpps: Rvm, vex(0x0fc2), V, V, IB;
    Vcmppd: Rvm, vex(0x660fc2), V, V, IB;
    Vcmpss: Rvm, vex(0xf30fc2), X(4), X(4), IB;
    Vcmpsd: Rvm, vex(0xf20fc2), X(8), X(8), IB;
    Vpcmpeqb: Rvm, vex(0x660f74), V, V, COMMUTES;
    Vpcmpeqw: Rvm, vex(0x660f75), V, V, COMMUTES;
    Vpcmpeqd: Rvm, vex(0x660f76), V, V, COMMUTES;
    Vpcmpeqq: Rvm, vex(0x660f3829), V, V, COMMUTES;
    Vpcmpgtb: Rvm, vex(0x660f64), V, V;
    Vpcmpgtw: Rvm, vex(0x660f65), V, V;
    Vpcmpgtd: Rvm, vex(0x660f66), V, V;
    Vpcmpgtq: Rvm, vex(0x660f3837), V, V;

    Vaddps: Rvm, vex(0x0f58), V, V, COMMUTES;
    Vaddpd: Rvm, vex(0x660f58), V, V, COMMUTES;
    Vaddss: Rvm, vex(0xf30f58), X(4), X(4), COMMUTES;
    Vaddsd: Rvm, vex(0xf20f58), X(8), X(8), COMMUTES;
    Vmulps: Rvm, vex(0x0f59), V, V, COMMUTES;
    Vmulpd: Rvm, vex(0x660f59), V, V, COMMUTES;
    Vmulss: Rvm, vex(0xf30f59), X(4), X(4), COMMUTES;
    Vmulsd: Rvm, vex(0xf20f59), X(8), X(8), COMMUTES;
    Vsubps: Rvm, vex(0x0f5c), V, V;
    Vsubpd: Rvm, vex(0x660f5c), V, V;
    Vsubss: Rvm, vex(0xf30f5c), X(4), X(4);
    Vsubsd: Rvm, vex(0xf20f5c), X(8), X(8);
    Vminps: Rvm, vex(0x0f5d), V, V;
    Vminpd: Rvm, vex(0x660f5d), V, V;
    Vminss: Rvm, vex(0xf30f5d), X(4), X(4);
    Vminsd: Rvm, vex(0xf20f5d), X(8), X(8);
    Vdivps: Rvm, vex(0x0f5e), V, V;
    Vdivpd: Rvm, vex(0x660f5e), V, V;
    Vdivss: Rvm, vex(0xf30f5e), X(4), X(4);
    Vdivsd: Rvm, vex(0xf20f5e), X(8), X(8);
    Vmaxps: Rvm, vex(0x0f5f), V, V;
    Vmaxpd: Rvm, vex(0x660f5f), V, V;
    Vmaxss: Rvm, vex(0xf30f5f), X(4), X(4);
    Vmaxsd: Rvm, vex(0xf20f5f), X(8), X(8);
    Vsqrtps: Rm, vex(0x0f51), V, V;
    Vsqrtpd: Rm, vex(0x660f51), V, V;
    Vsqrtss: Rvm, vex(0xf30f51), X(4), X(4);
    Vsqrtsd: Rvm, vex(0xf20f51), X(8), X(8);
    Vroundps: Rm, vex(0x660f3a08), V, V, IB;
    Vroundpd: Rm, vex(0x660f3a09), V, V, IB;
    Vroundss: Rvm, vex(0x660f3a0a), X(4), X(4), IB;
    Vroundsd: Rvm, vex(0x660f3a0b), X(8), X(8), IB;
    FmaPs: Fma, vex(0x660f3898), V, V, VARIANT;
    FmaPd: Fma, vex(0x660f3898), V, V, VARIANT | W1;
    FmaSs: Fma, vex(0x660f3899), X(4), X(4), VARIANT;
    FmaSd: Fma, vex(0x660f3899), X(8), X(8), VARIANT | W1;
    Vandps: Rvm, vex(0x0f54), V, V, COMMUTES;
    Vxorps: Rvm, vex(0x0f57), V, V, COMMUTES;

    Vcvtdq2ps: Rm, vex(0x0f5b), V, V;
    Vcvtps2dq: Rm, vex(0x660f5b), V, V;
    Vcvttps2dq: Rm, vex(0xf30f5b), V, V;
    Vcvtdq2pd: Rm, vex(0xf30fe6), V, Part(2);
    Vcvttpd2dq: Rm, vex(0x660fe6), Part(2), V;
    Vcvtps2pd: Rm, vex(0x0f5a), V, Part(2);
    Vcvtpd2ps: Rm, vex(0x660f5a), Part(2), V;
    Vcvtph2ps: Rm, vex(0x660f3813), V, Part(2);
    Vcvtps2ph: Out, vex(0x660f3a1d), V, Part(2), IB;
    Vcvtss2sd: Rvm, vex(0xf30f5a), X(8), X(4);
    Vcvtsd2ss: Rvm, vex(0xf20f5a), X(4), X(8);
    Vcvtsi2ss: Rvm, vex(0xf30f2a), X(4), G;
    Vcvtsi2sd: Rvm, vex(0xf20f2a), X(8), G;
    Vcvttss2si: Rm, vex(0xf30f2c), G, X(4);
    Vcvttsd2si: Rm, vex(0xf20f2c), G, X(8);
    Vpmovsxbw: Rm, vex(0x660f3820), V, Part(2);
    Vpmovsxbd: Rm, vex(0x660f3821), V, Part(4);
    Vpmovsxbq: Rm, vex(0x660f3822), V, Part(8);
    Vpmovsxwd: Rm, vex(0x660f3823), V, Part(2);
    Vpmovsxwq: Rm, vex(0x660f3824), V, Part(4);
    Vpmovsxdq: Rm, vex(0x660f3825), V, Part(2);
    Vpmovzxbw: Rm, vex(0x660f3830), V, Part(2);
    Vpmovzxbd: Rm, vex(0x660f3831), V, Part(4);
    Vpmovzxbq: Rm, vex(0x660f3832), V, Part(8);
    Vpmovzxwd: Rm, vex(0x660f3833), V, Part(2);
    Vpmovzxwq: Rm, vex(0x660f3834), V, Part(4);
    Vpmovzxdq: Rm, vex(0x660f3835), V, Part(2);

    Vpaddb: Rvm, vex(0x660ffc), V, V, COMMUTES;
    Vpaddw: Rvm, vex(0x660ffd), V, V, COMMUTES;
    Vpaddd: Rvm, vex(0x660ffe), V, V, COMMUTES;
    Vpaddq: Rvm, vex(0x660fd4), V, V, COMMUTES;
    Vpmullw: Rvm, vex(0x660fd5), V, V, COMMUTES;
    Vpmulld: Rvm, vex(0x660f3840), V, V, COMMUTES;
    Vpmulhw: Rvm, vex(0x660fe5), V, V, COMMUTES;
    Vpmulhuw: Rvm, vex(0x660fe4), V, V, COMMUTES;
    Vpmuldq: Rvm, vex(0x660f3828), V, V, COMMUTES;
    Vpmuludq: Rvm, vex(0x660ff4), V, V, COMMUTES;
    Vpmaddwd: Rvm, vex(0x660ff5), V, V, COMMUTES;
    Vpminsb: Rvm, vex(0x660f3838), V, V, COMMUTES;
    Vpminsw: Rvm, vex(0x660fea), V, V, COMMUTES;
    Vpminsd: Rvm, vex(0x660f3839), V, V, COMMUTES;
    Vpminub: Rvm, vex(0x660fda), V, V, COMMUTES;
    Vpminuw: Rvm, vex(0x660f383a), V, V, COMMUTES;
    Vpminud: Rvm, vex(0x660f383b), V, V, COMMUTES;
    Vpmaxsb: Rvm, vex(0x660f383c), V, V, COMMUTES;
    Vpmaxsw: Rvm, vex(0x660fee), V, V, COMMUTES;
    Vpmaxsd: Rvm, vex(0x660f383d), V, V, COMMUTES;
    Vpmaxub: Rvm, vex(0x660fde), V, V, COMMUTES;
    Vpmaxuw: Rvm, vex(0x660f383e), V, V, COMMUTES;
    Vpmaxud: Rvm, vex(0x660f383f), V, V, COMMUTES;
    Vpand: Rvm, vex(0x660fdb), V, V, COMMUTES;
    Vpor: Rvm, vex(0x660feb), V, V, COMMUTES;
    Vpxor: Rvm, vex(0x660fef), V, V, COMMUTES;
    Vpandn: Rvm, vex(0x660fdf), V, V;
    Vpsubb: Rvm, vex(0x660ff8), V, V;
    Vpsubw: Rvm, vex(0x660ff9), V, V;
    Vpsubd: Rvm, vex(0x660ffa), V, V;
    Vpsubq: Rvm, vex(0x660ffb), V, V;
    Vpsubusw: Rvm, vex(0x660fd9), V, V;
    Vpmaddubsw: Rvm, vex(0x660f3804), V, V;
    Vpsadbw: Rvm, vex(0x660ff6), V, V;
    Vpabsb: Rm, vex(0x660f381c), V, V;
    Vpabsw: Rm, vex(0x660f381d), V, V;
    Vpabsd: Rm, vex(0x660f381e), V, V;
    VpsllwImm: Vx, vex(0x660f71).x(6), V, V, IB | REG;
    VpslldImm: Vx, vex(0x660f72).x(6), V, V, IB | REG;
    VpsllqImm: Vx, vex(0x660f73).x(6), V, V, IB | REG;
    VpsrlwImm: Vx, vex(0x660f71).x(2), V, V, IB | REG;
    VpsrldImm: Vx, vex(0x660f72).x(2), V, V, IB | REG;
    VpsrlqImm: Vx, vex(0x660f73).x(2), V, V, IB | REG;
    VpsrawImm: Vx, vex(0x660f71).x(4), V, V, IB | REG;
    VpsradImm: Vx, vex(0x660f72).x(4), V, V, IB | REG;
    Vpsllvd: Rvm, vex(0x660f3847), V, V;
    Vpsllvq: Rvm, vex(0x660f3847), V, V, W1;
    Vpsrlvd: Rvm, vex(0x660f3845), V, V;
    Vpsrlvq: Rvm, vex(0x660f3845), V, V, W1;
    Vpsravd: Rvm, vex(0x660f3846), V, V;

    Vpacksswb: Rvm, vex(0x660f63), V, V;
    Vpackssdw: Rvm, vex(0x660f6b), V, V;
    Vpackuswb: Rvm, vex(0x660f67), V, V;
    Vpackusdw: Rvm, vex(0x660f382b), V, V;
    Vpunpcklbw: Rvm, vex(0x660f60), V, V;
    Vpunpckhbw: Rvm, vex(0x660f68), V, V;
    Vpunpcklwd: Rvm, vex(0x660f61), V, V;
    Vpunpckhwd: Rvm, vex(0x660f69), V, V;
    Vpshufb: Rvm, vex(0x660f3800), V, V;
    Vpermps: Rvm, vex(0x660f3816), V, V;
    Vunpcklps: Rvm, vex(0x0f14), V, V;
    Vunpckhps: Rvm, vex(0x0f15), V, V;
    Vunpcklpd: Rvm, vex(0x660f14), V, V;
    Vunpckhpd: Rvm, vex(0x660f15), V, V;
    Vshufps: Rvm, vex(0x0fc6), V, V, IB;
    Vpshufd: Rm, vex(0x660f70), V, V, IB;
    Vpermpd: Rm, vex(0x660f3a01), V, V, IB | W1;
    Vperm2f128: Rvm, vex(0x660f3a06), V, V, IB;
    Vpalignr: Rvm, vex(0x660f3a0f), V, V, IB;
    Vblendps: Rvm, vex(0x660f3a0c), V, V, IB;
    Vblendvps: Rvmr, vex(0x660f3a4a), V, V;
    Vblendvpd: Rvmr, vex(0x660f3a4b), V, V;
    Vpblendvb: Rvmr, vex(0x660f3a4c), V, V;
}
