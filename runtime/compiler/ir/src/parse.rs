//! Reading the text form, for tests of the passes.

use rustc_hash::FxHashMap;

use crate::{
    ArgKind, Args, AtomicOp, BinaryOp, Block, CastOp, CompareOp, Edge, FuncId, Function, Global, GlobalId,
    Inlining, KernelArg, KernelSignature, Linkage, Loc, Mem, Module, Op, Query, Scalar, Slot, Space,
    Terminator, Type, UnaryOp, Unroll, Value, Wrap,
};

/// The line at which text stopped making sense.
#[derive(Debug, PartialEq, Eq)]
pub struct ParseError {
    /// From 1.
    pub line: usize,
}

/// Reads a module.
///
/// ```
/// let module = oxalis_ir::parse("
///     var g0 constant 8 4 0 [1, 0, 0, 0]      ; space, size, alignment, offset, first bytes
///     kernel scale -> void {                  ; or `fn`
///         slot s0 16 4                        ; size, alignment
///     b0(out: ptr, factor: f32):
///         id: i64 = global_id.0
///         offset: i64 = mul.nsw id, 4:i64
///         at: ptr = ptradd out, offset
///         old: f32 = load.global.4 at         ; space, alignment
///         zero: bool = feq factor, 0.0:f32
///         branch zero, b1(old), b1(factor)
///     b1(new: f32): cold
///         store.global.4 at, new
///         store.private.4 s0, [1, 2]:i32x2
///         return
///     }").unwrap();
/// oxalis_ir::verify(&module).unwrap();
/// let text = module.to_string();
/// assert!(text.contains("store.private.4 s0, [1, 2]:i32x2"));
/// oxalis_ir::verify(&oxalis_ir::parse(&text).unwrap()).unwrap();
/// ```
///
/// Blocks, slots, variables and functions (`call.N`) go by number. A value is defined before the text uses it.
/// A kernel's pointer parameters become global buffers.
pub fn parse(text: &str) -> Result<Module, ParseError> {
    let mut parser = Parser { tokens: Vec::new(), next: 0, names: FxHashMap::default() };
    for (index, line) in text.lines().enumerate() {
        let code = line.split(';').next().unwrap_or_default();
        for piece in code.split_whitespace().flat_map(|word| word.split_inclusive(is_punctuation)) {
            let word = piece.trim_end_matches(is_punctuation);
            let tokens = [word, &piece[word.len()..]].into_iter().filter(|token| !token.is_empty());
            parser.tokens.extend(tokens.map(|token| (token, index + 1)));
        }
    }
    parser.module().ok_or_else(|| ParseError { line: parser.tokens[parser.next.saturating_sub(1)].1 })
}

fn is_punctuation(c: char) -> bool {
    "()[]{},:=".contains(c)
}

fn numbered(token: &str, prefix: char) -> Option<u32> {
    token.strip_prefix(prefix)?.parse().ok()
}

struct Parser<'t> {
    tokens: Vec<(&'t str, usize)>,
    next: usize,
    names: FxHashMap<&'t str, Value>,
}

impl<'t> Parser<'t> {
    fn peek(&self, ahead: usize) -> &'t str {
        self.tokens.get(self.next + ahead).map_or("", |token| token.0)
    }

    fn take(&mut self) -> Option<&'t str> {
        let token = self.tokens.get(self.next)?.0;
        self.next += 1;
        Some(token)
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.peek(0) == token;
        self.next += usize::from(found);
        found
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        self.eat(token).then_some(())
    }

    fn number<T: std::str::FromStr>(&mut self) -> Option<T> {
        self.take()?.parse().ok()
    }

    fn line_goes_on(&self) -> bool {
        self.tokens
            .get(self.next)
            .is_some_and(|token| token.1 == self.tokens[self.next - 1].1 && token.0 != "}")
    }

    fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            self.eat(",");
        }
        Some(items)
    }

    fn module(&mut self) -> Option<Module> {
        let mut module = Module::default();
        while let Some(keyword) = self.take() {
            match keyword {
                "var" => _ = module.globals.push(self.global()?),
                "fn" => _ = module.functions.push(self.function()?),
                "kernel" => _ = module.functions.push(into_kernel(self.function()?)),
                _ => return None,
            }
        }
        Some(module)
    }

    fn global(&mut self) -> Option<Global> {
        Some(Global {
            name: self.take()?.into(),
            linkage: Linkage::Internal,
            space: Space::from_mnemonic(self.take()?)?,
            size: self.number()?,
            align: self.number()?,
            offset: self.number()?,
            init: self.expect("[").and_then(|()| self.list("]", Self::number))?.into(),
            relocations: Vec::new(),
            loc: Loc::default(),
        })
    }

    /// Reads `: TYPE`.
    fn annotation(&mut self) -> Option<Type> {
        self.expect(":")?;
        self.ty()
    }

    fn ty(&mut self) -> Option<Type> {
        let token = self.take()?;
        let (elem, lanes) = token.split_once('x').unwrap_or((token, "1"));
        Some(Type::new(Scalar::from_mnemonic(elem)?, lanes.parse().ok()?))
    }

    fn function(&mut self) -> Option<Function> {
        self.names.clear();
        let name = self.take()?;
        self.expect("->")?;
        let mut function = Function::new(name, &[], self.ty()?);
        if self.eat("inline") {
            function.inlining = Inlining::Always;
        } else if self.eat("noinline") {
            function.inlining = Inlining::Never;
        }
        self.expect("{")?;
        while self.eat("slot") {
            self.take()?;
            function.add_slot(self.number()?, self.number()?);
        }
        while !self.eat("}") {
            self.block(&mut function)?;
        }
        Some(function)
    }

    fn label(&mut self, function: &mut Function) -> Option<Block> {
        let block = Block(numbered(self.take()?, 'b')?);
        while function.blocks.get(block).is_none() {
            function.add_block();
        }
        Some(block)
    }

    fn block(&mut self, function: &mut Function) -> Option<()> {
        let block = self.label(function)?;
        if self.eat("(") {
            for (name, ty) in self.list(")", |parser| Some((parser.take()?, parser.annotation()?)))? {
                self.names.insert(name, function.add_param(block, ty));
            }
        }
        self.expect(":")?;
        function[block].cold = self.eat("cold");
        if self.eat("unroll") {
            function[block].unroll = Unroll::Full;
        } else if let Some(factor) = self.peek(0).strip_prefix("unroll.") {
            self.take();
            function[block].unroll = Unroll::By(factor.parse().ok()?);
        }
        while !matches!(self.peek(0), "jump" | "branch" | "return") {
            let value = self.inst(function)?;
            function[block].insts.push(value);
        }
        function[block].terminator = self.terminator(function)?;
        Some(())
    }

    fn inst(&mut self, function: &mut Function) -> Option<Value> {
        let (mut name, mut ty) = ("", Type::VOID);
        if self.peek(1) == ":" {
            (name, ty) = (self.take()?, self.annotation()?);
            self.expect("=")?;
        }
        let op = operation(self.take()?)?;
        let mut args = Args::new();
        while self.line_goes_on() && (args.is_empty() || self.eat(",")) {
            args.push(self.operand(function)?);
        }
        let value = function.add_inst(op, ty, &args, Loc::default());
        self.names.insert(name, value);
        Some(value)
    }

    fn terminator(&mut self, function: &mut Function) -> Option<Terminator> {
        Some(match self.take()? {
            "jump" => Terminator::Jump(self.edge(function)?),
            "branch" => {
                Terminator::Branch(self.operand(function)?, [self.edge(function)?, self.edge(function)?])
            }
            _ if self.line_goes_on() => Terminator::Return(Some(self.operand(function)?)),
            _ => Terminator::Return(None),
        })
    }

    fn edge(&mut self, function: &mut Function) -> Option<Edge> {
        self.eat(",");
        let to = self.label(function)?;
        let args =
            if self.eat("(") { self.list(")", |parser| parser.operand(function))? } else { Vec::new() };
        Some(Edge::new(to, &args))
    }

    fn operand(&mut self, function: &mut Function) -> Option<Value> {
        let token = self.take()?;
        if token == "[" {
            let (lanes, ty) = (self.list("]", Self::take)?, self.annotation()?);
            let lanes: Vec<u64> = lanes.iter().map(|lane| element(lane, ty.elem)).collect::<Option<_>>()?;
            (lanes.len() == usize::from(ty.lanes)).then(|| function.lanes(ty.elem, &lanes))
        } else if self.peek(0) == ":" {
            let ty = self.annotation()?;
            Some(function.constant(ty, element(token, ty.elem)?))
        } else if let Some(&value) = self.names.get(token) {
            Some(value)
        } else if let Some(slot) = numbered(token, 's') {
            Some(function.floating(Op::Slot(Slot(slot)), Type::PTR))
        } else {
            Some(function.global(GlobalId(numbered(token, 'g')?)))
        }
    }
}

fn into_kernel(mut function: Function) -> Function {
    let arg = |&param: &Value| KernelArg {
        name: param.to_string(),
        type_name: function.ty(param).to_string(),
        kind: match function.ty(param) {
            Type::PTR => ArgKind::Global,
            ty => ArgKind::Value { size: ty.bytes().next_power_of_two() },
        },
        is_const: false,
        is_restrict: false,
        is_volatile: false,
    };
    let args = function.params().iter().map(arg).collect();
    function.kernel = Some(KernelSignature { args, ..KernelSignature::default() });
    function.linkage = Linkage::Exported;
    function
}

fn element(token: &str, ty: Scalar) -> Option<u64> {
    match (token.strip_prefix("0x"), ty) {
        (Some(digits), _) => u64::from_str_radix(digits, 16).ok(),
        (None, Scalar::F32) => Some(token.parse::<f32>().ok()?.to_bits().into()),
        (None, Scalar::F64) => Some(token.parse::<f64>().ok()?.to_bits()),
        (None, _) => Some(token.parse::<i128>().ok()? as u64),
    }
}

/// The dotted parts of an operation after its name.
struct Fields<'t>(std::iter::Peekable<std::str::Split<'t, char>>);

impl Fields<'_> {
    fn flag(&mut self, name: &str) -> bool {
        self.0.next_if_eq(&name).is_some()
    }

    fn number<T: std::str::FromStr>(&mut self) -> Option<T> {
        self.0.next()?.parse().ok()
    }

    fn mem(&mut self) -> Option<Mem> {
        let space = Space::from_mnemonic(self.0.next()?)?;
        Some(Mem { space, align: self.number()?, volatile: self.flag("volatile") })
    }
}

fn operation(token: &str) -> Option<Op> {
    let mut fields = Fields(token.split('.').peekable());
    Some(match fields.0.next()? {
        "fma" => Op::Fma,
        "bitcast" => Op::Bitcast,
        "select" => Op::Select,
        "ptradd" => Op::PtrAdd,
        "splat" => Op::Splat,
        "build" => Op::Build,
        "extract" => Op::Extract(fields.number()?),
        "insert" => Op::Insert(fields.number()?),
        "shuffle" => Op::Shuffle(std::iter::from_fn(|| fields.number()).collect()),
        "permute" => Op::Permute,
        "any" => Op::Any,
        "all" => Op::All,
        "maskbits" => Op::MaskBits,
        "load" => Op::Load(fields.mem()?),
        "store" => Op::Store(fields.mem()?),
        "masked_load" => Op::MaskedLoad(fields.mem()?),
        "masked_store" => Op::MaskedStore(fields.mem()?),
        "gather" => Op::Gather(fields.mem()?, fields.number()?),
        "scatter" => Op::Scatter(fields.mem()?, fields.number()?),
        "copy" => Op::Copy { to: fields.mem()?, from: fields.mem()?, bytes: fields.number()? },
        "zero" => Op::Zero(fields.mem()?, fields.number()?),
        "atomic" => Op::Atomic(AtomicOp::from_mnemonic(fields.0.next()?)?, fields.mem()?),
        "cmpxchg" => Op::CompareExchange(fields.mem()?),
        "fence" => Op::Fence,
        "barrier" => Op::Barrier,
        "sub_group" => Op::SubGroup(crate::SubGroupOp::from_mnemonic(fields.0.next()?)?),
        "call" => Op::Call(FuncId(fields.number()?)),
        "host" => Op::Host { index: fields.number()?, pure: fields.flag("pure") },
        name => {
            let wrap = Wrap { nsw: fields.flag("nsw"), nuw: fields.flag("nuw") };
            (UnaryOp::from_mnemonic(name).map(Op::Unary))
                .or_else(|| Some(Op::Binary(BinaryOp::from_mnemonic(name)?, wrap)))
                .or_else(|| CompareOp::from_mnemonic(name).map(Op::Compare))
                .or_else(|| CastOp::from_mnemonic(name).map(Op::Cast))
                .or_else(|| Some(Op::Query(Query::from_mnemonic(name)?, fields.number()?)))?
        }
    })
}
