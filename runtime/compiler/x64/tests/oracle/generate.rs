//! Builds functions of random operations whose results are defined to the bit, and checks them against the interpreter.

use oxalis_interp::Interpreter;
use oxalis_ir::*;
use oxalis_x64::{Executable, FloatMode};

pub const ELEMENTS: [Scalar; 8] =
    [Scalar::Bool, Scalar::I8, Scalar::I16, Scalar::I32, Scalar::I64, Scalar::F32, Scalar::F64, Scalar::Ptr];
pub const GLOBAL: Mem = Mem::new(Space::Global, 1);
/// The input has a region of this size for each element type, filled with its awkward values.
const REGION: usize = 4096;

pub struct Random(pub u64);

impl Random {
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 31).wrapping_mul(0xd6e8_feb8_6659_fd93);
        (mixed ^ mixed >> 29).wrapping_mul(0xd6e8_feb8_6659_fd93).rotate_left(32)
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.bits() as usize % limit
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    pub fn element(&mut self, elem: Scalar) -> u64 {
        let power = 1u64 << self.below(elem.bits() as usize);
        let near_a_tie = power | power >> 24 | power >> 53 | self.bits() & 1;
        let choices = [0, 1, u64::MAX, power, power - 1, power.wrapping_neg(), near_a_tie, self.bits() % 40];
        let integer =
            if self.below(3) == 0 { self.bits() >> (self.below(3) * 13) } else { self.pick(&choices) };
        let special = self.pick(&[f64::NAN, f64::INFINITY, -0.0, 1e-40, 1e-310, 65520.0]);
        let float = self.pick(&[integer as i64 as f64, integer as f64, integer as i32 as f64 / 4.0, special]);
        match elem {
            Scalar::F32 if self.below(5) > 0 => (float as f32).to_bits().into(),
            Scalar::F64 if self.below(5) > 0 => float.to_bits(),
            _ => integer & elem.ones(),
        }
    }
}

pub struct Generator<'f> {
    pub b: Builder<'f>,
    pub random: Random,
    /// Values that later operations may use.
    pub known: Vec<Value>,
    /// Where each result starts in the output, and the instruction that it is from.
    results: Vec<(usize, Value)>,
    output_size: usize,
}

/// Everything that [`Generator::apply`] accepts for a type: of the result, or of the operand if there is a choice.
pub fn operations(ty: Type) -> Vec<Op> {
    let (int, float, is_bool) = (ty.elem.is_int(), ty.elem.is_float(), ty.elem == Scalar::Bool);
    let suits = |is_float| if is_float { float } else { int };
    let logic = |op| is_bool && matches!(op, BinaryOp::And | BinaryOp::Or | BinaryOp::Xor);
    let compares = |op: CompareOp| op.is_float() == float && (!is_bool || op <= CompareOp::Ne);
    let mut ops = vec![Op::Select; 4];
    ops.extend(UnaryOp::ALL.iter().filter(|op| suits(op.is_float())).map(|&op| Op::Unary(op)));
    ops.extend(
        BinaryOp::ALL
            .iter()
            .filter(|&&op| suits(op.is_float()) || logic(op))
            .map(|&op| Op::Binary(op, Wrap::ANY)),
    );
    ops.extend(CompareOp::ALL.iter().filter(|&&op| compares(op)).map(|&op| Op::Compare(op)));
    ops.extend(
        CastOp::ALL.iter().flat_map(|&op| cast_targets(op, ty.elem).into_iter().map(move |_| Op::Cast(op))),
    );
    ops.extend(float.then_some([Op::Fma, Op::Fma]).into_iter().flatten());
    ops.extend((ty.elem == Scalar::Ptr).then_some(Op::PtrAdd));
    if is_bool {
        ops.extend([Op::Any, Op::All, Op::MaskBits]);
    } else {
        ops.extend([
            Op::Bitcast,
            Op::MaskedLoad(GLOBAL),
            Op::MaskedStore(GLOBAL),
            Op::Gather(GLOBAL, 1),
            Op::Scatter(GLOBAL, 1),
        ]);
    }
    if ty.is_vector() {
        ops.extend([Op::Splat, Op::Build, Op::Build, Op::Extract(0), Op::Insert(0)]);
        ops.extend(vec![Op::Shuffle([].into()); 6]);
    }
    ops
}

fn cast_targets(op: CastOp, from: Scalar) -> Vec<Scalar> {
    let accepts = |to: &Scalar| match op {
        CastOp::Trunc => from.is_int() && to.is_int() && to.bits() < from.bits(),
        CastOp::ZExt | CastOp::SExt => {
            (from.is_int() || from == Scalar::Bool) && to.is_int() && to.bits() > from.bits()
        }
        CastOp::FToS | CastOp::FToU => from.is_float() && to.is_int(),
        CastOp::SToF | CastOp::UToF => from.is_int() && to.is_float(),
        CastOp::FConvert => from.is_float() && to.is_float() && from != *to,
        CastOp::HalfToFloat => (from, *to) == (Scalar::I16, Scalar::F32),
        CastOp::FloatToHalf => (from, *to) == (Scalar::F32, Scalar::I16),
    };
    ELEMENTS.into_iter().filter(accepts).collect()
}

impl Generator<'_> {
    pub fn input(&mut self, elem: Scalar) -> Value {
        let offset = elem as usize * REGION + 8 * (128 + self.random.below(REGION / 8 - 320));
        self.b.ptr_offset(self.b.params()[0], offset as i64)
    }

    /// The address of room in the output, which a difference is blamed on `value`.
    pub fn output(&mut self, bytes: usize, value: Value) -> Value {
        let offset = self.output_size;
        self.results.push((offset, value));
        self.output_size = (offset + bytes + 1).next_multiple_of(8);
        self.b.ptr_offset(self.b.params()[1], offset as i64)
    }

    pub fn load(&mut self, ty: Type) -> Value {
        if ty.elem == Scalar::Bool {
            let compared = ty.with_elem(self.random.pick(&ELEMENTS[1..5]));
            let (a, b) = (self.load(compared), self.load(compared));
            let mask = self.b.compare(self.random.pick(&CompareOp::ALL[..6]), a, b);
            let same = self.b.compare(self.random.pick(&[CompareOp::Eq, CompareOp::Ne]), a, a);
            return self.random.pick(&[mask, mask, mask, same]);
        }
        let pointer = self.input(ty.elem);
        self.b.load(GLOBAL, ty, pointer)
    }

    pub fn operand(&mut self, ty: Type) -> Value {
        let known: Vec<Value> = self.known.iter().copied().filter(|&value| self.b.ty(value) == ty).collect();
        let value = match self.random.below(12) {
            0 | 1 => return self.b.constant(ty, self.random.element(ty.elem)),
            2 => {
                return self
                    .b
                    .lanes(ty.elem, &Vec::from_iter((0..ty.lanes).map(|_| self.random.element(ty.elem))));
            }
            3..8 if !known.is_empty() => return self.random.pick(&known),
            8 => self.foldable(ty),
            _ => self.load(ty),
        };
        self.known.push(value);
        value
    }

    /// An operand of a kind that selection looks through.
    fn foldable(&mut self, ty: Type) -> Value {
        let a = self.load(ty);
        match (ty.elem, self.random.below(4)) {
            (Scalar::Ptr, _) => a,
            (Scalar::F32 | Scalar::F64, _) => {
                self.b.unary(self.random.pick(&[UnaryOp::FNeg, UnaryOp::FNeg, UnaryOp::FAbs]), a)
            }
            (Scalar::Bool, _) | (_, 0) => self.b.not(a),
            (Scalar::I8 | Scalar::I16 | Scalar::I32, 2) => {
                let wide = ty.with_elem(self.random.pick(&ELEMENTS[ty.elem as usize..5]));
                let wide = self.load(wide);
                self.b.cast(CastOp::Trunc, ty.elem, wide)
            }
            (_, 1) => {
                let narrow = if ty.elem == Scalar::I64 {
                    self.random.pick(&[Scalar::Bool, Scalar::I32])
                } else {
                    Scalar::Bool
                };
                let narrow = self.load(ty.with_elem(narrow));
                self.b.cast(self.random.pick(&[CastOp::ZExt, CastOp::SExt]), ty.elem, narrow)
            }
            _ => {
                let op = self.random.pick(&[
                    BinaryOp::Shl,
                    BinaryOp::LShr,
                    BinaryOp::And,
                    BinaryOp::Mul,
                    BinaryOp::Add,
                ]);
                self.b.binary_constant(op, a, self.random.pick(&[1, 2, 3, 8, 33, u64::MAX]))
            }
        }
    }

    /// Applies an operation to random operands, and stores its result unless told not to.
    pub fn apply(&mut self, op: Op, ty: Type, store: bool) {
        let mut result = self.operation(op, ty);
        let (computed, ty) = (result, self.b.ty(result));
        if ty == Type::VOID {
            return;
        }
        if ty.elem.is_float()
            && matches!(self.b[result].op, Op::Unary(_) | Op::Binary(..) | Op::Fma | Op::Cast(_))
        {
            let (is_number, stand_in) =
                (self.b.compare(CompareOp::FEq, result, result), self.b.float(ty, 77.0));
            result = self.b.select(is_number, result, stand_in);
        }
        self.known.push(result);
        if store {
            self.store(result, computed);
        }
    }

    pub fn store(&mut self, mut value: Value, blamed: Value) {
        if self.b.ty(value).elem == Scalar::Bool {
            value = self.b.cast(CastOp::ZExt, self.random.pick(&ELEMENTS[1..5]), value);
        }
        let pointer = self.output(self.b.ty(value).bytes() as usize, blamed);
        self.b.store(GLOBAL, pointer, value);
    }

    fn operation(&mut self, op: Op, ty: Type) -> Value {
        let (mask, lane) = (ty.with_elem(Scalar::Bool), self.random.below(ty.lanes.into()) as u8);
        let (op, result, operands) = match op {
            Op::Unary(_) => (op, ty, vec![ty]),
            Op::Binary(..) => (op, ty, vec![ty; 2]),
            Op::Fma => (op, ty, vec![ty; 3]),
            Op::Compare(_) => (op, mask, vec![ty; 2]),
            Op::Select if ty.elem.is_int() && self.random.below(5) == 0 => {
                let (on, counter) = (self.operand(mask), self.operand(ty));
                let stepped =
                    self.b.binary_constant(BinaryOp::Add, counter, self.random.pick(&[1, u64::MAX]));
                return self.b.select(on, stepped, counter);
            }
            Op::Select if ty.elem.bits() > 1 && self.random.below(4) == 0 => {
                let bits = ty.with_elem(Scalar::int(ty.elem.bits()).unwrap());
                let (any, zero) = (self.operand(bits), self.b.constant(bits, 0));
                let bit = self.b.binary_constant(
                    BinaryOp::And,
                    any,
                    1 << self.random.below(ty.elem.bits() as usize),
                );
                let on = self.b.compare(self.random.pick(&CompareOp::ALL[..3]), bit, zero);
                let [a, b] = [(); 2].map(|()| self.operand(ty));
                return self.b.select(on, a, b);
            }
            Op::Select => (op, ty, vec![self.random.pick(&[mask, mask, Type::BOOL]), ty, ty]),
            Op::PtrAdd => (op, ty, vec![ty, ty.with_elem(Scalar::I64)]),
            Op::Any | Op::All => (op, Type::BOOL, vec![ty]),
            Op::MaskBits => (op, Type::I64, vec![ty]),
            Op::Splat => (op, ty, vec![ty.scalar()]),
            Op::Build if self.random.below(2) == 0 => {
                let vectors =
                    [self.operand(ty), self.operand(ty.with_lanes(5)), self.operand(ty.with_lanes(16))];
                let lanes = Vec::from_iter((0..ty.lanes).map(|_| {
                    let vector = self.random.pick(&vectors);
                    self.b.extract(vector, self.random.below(self.b.ty(vector).lanes.into()) as u8)
                }));
                return self.b.build(&lanes);
            }
            Op::Build => (op, ty, vec![ty.scalar(); ty.lanes.into()]),
            Op::Extract(_) => (Op::Extract(lane), ty.scalar(), vec![ty]),
            Op::Insert(_) => (Op::Insert(lane), ty, vec![ty, ty.scalar()]),
            Op::Shuffle(_) => {
                let picks = self.shuffle_pattern(ty.lanes.into());
                (Op::Shuffle(picks[..].into()), ty.with_lanes(picks.len() as u8), vec![ty; 2])
            }
            Op::Bitcast => {
                let fits = |elem: &Scalar| {
                    ty.bytes().is_multiple_of(elem.bytes()) && ty.bytes() / elem.bytes() <= 64
                };
                let elem = self.random.pick(&Vec::from_iter(ELEMENTS[1..].iter().copied().filter(fits)));
                (op, Type::new(elem, (ty.bytes() / elem.bytes()) as u8), vec![ty])
            }
            Op::Cast(op) => return self.cast(op, ty),
            _ => return self.masked(op, ty),
        };
        let args: Vec<Value> = operands.into_iter().map(|ty| self.operand(ty)).collect();
        self.b.push(op, result, &args)
    }

    fn shuffle_pattern(&mut self, lanes: usize) -> Vec<u8> {
        let count = self.random.pick(&[lanes, lanes, 2, 3, 4, 8, 16, 32]);
        let (start, stride, kind) =
            (self.random.below(2 * lanes), self.random.pick(&[0, 1, 2, 3, 4, 8]), self.random.below(7));
        let repeated = [(); 4].map(|()| self.random.below(4) + lanes * self.random.below(2));
        let group = 1 << self.random.below(3);
        let pick = |at: usize| match kind {
            0 => start + at * stride,
            1 => start % 4 + at * stride,
            2 => at / group / 2 * group + at % group + at / group % 2 * lanes + start % 2 * lanes / 2,
            3 => at / 4 + at % 4 * lanes / 2,
            4 => at / 4 * 4 + repeated[at % 4],
            5 => at + lanes * self.random.below(2),
            _ => self.random.below(2 * lanes),
        };
        (0..count).map(pick).map(|lane| (lane % (2 * lanes)) as u8).collect()
    }

    fn cast(&mut self, op: CastOp, ty: Type) -> Value {
        let (mut a, to) = (self.operand(ty), self.random.pick(&cast_targets(op, ty.elem)));
        if matches!(op, CastOp::FToS | CastOp::FToU | CastOp::FloatToHalf) {
            let (low, high) = match op {
                CastOp::FToS => (-(2f64.powi(to.bits() as i32 - 1)), 2f64.powi(to.bits() as i32 - 1) - 0.5),
                CastOp::FToU => (-0.25, 2f64.powi(to.bits() as i32) - 0.5),
                _ => (f64::NEG_INFINITY, f64::INFINITY),
            };
            let [low, high, other] = [low, high, 5.5].map(|number| self.b.float(ty, number));
            let (above, below) =
                (self.b.compare(CompareOp::FLe, low, a), self.b.compare(CompareOp::FLt, a, high));
            let inside = self.b.binary(BinaryOp::And, above, below);
            a = self.b.select(inside, a, other);
            if self.random.below(3) == 0 {
                a = self.b.unary(UnaryOp::Rint, a);
            }
        }
        self.b.cast(op, to, a)
    }

    fn masked(&mut self, op: Op, ty: Type) -> Value {
        let mask_type = ty.with_elem(Scalar::Bool);
        let mask =
            if self.random.below(3) == 0 { self.b.constant(mask_type, 1) } else { self.operand(mask_type) };
        let (data, source, scale) = (self.operand(ty), self.input(ty.elem), 1 << self.random.below(4));
        let target = self.output(1024, data);
        let (target, index_type) =
            (self.b.ptr_offset(target, 512), ty.with_elem(self.random.pick(&ELEMENTS[3..5])));
        let bytes = self.operand(ty.with_elem(Scalar::I8));
        let small = self.b.binary_constant(BinaryOp::AShr, bytes, 2);
        let (near, far) = (
            self.b.cast(CastOp::SExt, index_type.elem, small),
            self.b.constant(index_type, 0x4321_0000_7654_3210),
        );
        let indices = self.b.select(mask, near, far);
        match op {
            Op::MaskedLoad(_) => self.b.push(op, ty, &[source, mask]),
            Op::MaskedStore(_) => self.b.push(op, Type::VOID, &[target, data, mask]),
            Op::Gather(..) => self.b.push(Op::Gather(GLOBAL, scale), ty, &[source, indices, mask]),
            _ => self.b.push(Op::Scatter(GLOBAL, scale), Type::VOID, &[target, indices, data, mask]),
        }
    }
}

/// Adds to `module` a function of an input and an output pointer that `body` builds, and runs it on both engines.
pub fn check(seed: u64, mut module: Module, body: impl FnOnce(&mut Generator)) {
    let mut function = Function::new("test", &[Type::PTR; 2], Type::VOID);
    let b = Builder::new(&mut function, Function::ENTRY);
    let mut generator = Generator { b, random: Random(seed), known: vec![], results: vec![], output_size: 0 };
    body(&mut generator);
    let Generator { mut random, results, output_size, .. } = generator;
    let entry = module.functions.push(function);
    verify(&module).unwrap();
    let mut input = vec![0u8; 2 * REGION];
    for elem in &ELEMENTS[1..] {
        let count = REGION / elem.bytes() as usize;
        (0..count).for_each(|_| input.extend(&random.element(*elem).to_le_bytes()[..elem.bytes() as usize]));
    }
    let (mut expected, mut actual) = (vec![0xa5u8; output_size], vec![0xa5u8; output_size]);
    let executable = Executable::load(&oxalis_x64::compile(&module, entry)).unwrap();
    let _mode = FloatMode::enter(false);
    // SAFETY: the function has this signature, and stays inside the two buffers.
    unsafe {
        Interpreter::new(module.clone(), entry)
            .call(&[&[input.as_ptr() as u64], &[expected.as_mut_ptr() as u64]]);
        let native: unsafe extern "C" fn(*const u8, *mut u8) = std::mem::transmute(executable.entry());
        native(input.as_ptr(), actual.as_mut_ptr());
    }
    if let Some(at) = (0..output_size).find(|&at| expected[at] != actual[at]) {
        let &(start, value) = results.iter().rfind(|result| result.0 <= at).unwrap();
        let (function, shown) = (&module.functions[entry], at & !7..(at & !7) + 8);
        let operands: Vec<_> =
            function[value].args.iter().map(|&arg| (&function[arg].op, function.ty(arg))).collect();
        panic!(
            "seed {seed}: byte {} of {value}: {} = {:?} {operands:?}\nexpected {:02x?}\n  actual {:02x?}",
            at - start,
            function.ty(value),
            function[value].op,
            &expected[shown.clone()],
            &actual[shown],
        );
    }
}
