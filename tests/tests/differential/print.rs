//! A program as OpenCL C.

use std::fmt::{self, Display, Formatter};

use crate::number::{Scalar, Type};
use crate::program::{Expr, Function, Init, Jump, Kind, Loop, LoopForm, Place, Program, Stmt};

fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn block(stmts: &[Stmt]) -> String {
    let text: String = stmts.iter().map(|stmt| format!("{stmt}\n")).collect();
    format!("{{\n{}}}", text.lines().map(|line| format!("  {line}\n")).collect::<String>())
}

fn literal(ty: Type, bits: u64) -> String {
    let scalar = match ty.elem {
        Scalar::Float => format!("({:?}f)", ty.elem.real(bits) as f32),
        Scalar::Double => format!("({:?})", ty.elem.real(bits)),
        Scalar::UInt => format!("{bits}u"),
        Scalar::ULong => format!("{bits}ul"),
        Scalar::Int if bits < 1 << 31 => format!("{bits}"),
        elem => format!("(({elem}){bits:#x})"),
    };
    if ty.lanes == 1 { scalar } else { format!("(({ty})({scalar}))") }
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cell.text.replace('#', &list(&self.index)))
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (ty, args) = (self.ty, &self.args[..]);
        match (&self.kind, args) {
            (Kind::Literal(bits), _) => f.write_str(&literal(ty, *bits)),
            (Kind::Read(cell), _) => f.write_str(&cell.text.replace('#', &list(args))),
            (Kind::Query(name, dimension), _) => write!(f, "get_{name}({dimension})"),
            (Kind::Apply("BITS"), [a]) => write!(f, "BITS({ty}, {a})"),
            (Kind::Apply(name), _) if name.starts_with(char::is_alphabetic) => {
                write!(f, "{name}({})", list(args))
            }
            (Kind::Apply(op), [a]) => write!(f, "({op}{a})"),
            (Kind::Apply(op) | Kind::Compare(op) | Kind::Logic(op), _) => {
                write!(f, "({} {op} {})", args[0], args[1])
            }
            (Kind::Choose, _) => write!(f, "({} ? {} : {})", args[0], args[1], args[2]),
            (Kind::Implicit, _) => args[0].fmt(f),
            (Kind::Convert { saturate: true }, _) => write!(f, "convert_{ty}_sat({})", args[0]),
            (Kind::Convert { .. }, _) if ty.lanes > 1 => write!(f, "convert_{ty}({})", args[0]),
            (Kind::Convert { .. } | Kind::Build, _) => write!(f, "(({ty})({}))", list(args)),
            (Kind::Swizzle(picks), _) => {
                write!(f, "{}.s{}", args[0], picks.iter().map(|pick| format!("{pick:x}")).collect::<String>())
            }
        }
    }
}

impl Display for Loop {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { counter, start, condition, next, .. } = self;
        let (body, pragma) = (block(&self.body), if self.unroll { "#pragma unroll\n" } else { "" });
        let (begin, step) = (format!("{counter} = {start}"), format!("{counter} = {next}"));
        match &self.form {
            LoopForm::For => write!(f, "{pragma}for ({begin}; {condition}; {step}) {body}"),
            LoopForm::While => write!(f, "{begin};\n{pragma}while ({condition}) {{ {step}; {body} }}"),
            LoopForm::Do => write!(f, "{begin};\n{pragma}do {{ {step}; {body} }} while ({condition});"),
            LoopForm::Irreducible { label, skip, leading } => {
                writeln!(f, "{begin};\nif ({skip}) goto label{label};")?;
                write!(f, "do {{ {} label{label}: {step}; {body} }} while ({condition});", block(leading))
            }
        }
    }
}

impl Display for Stmt {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        const BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE);";
        match self {
            Self::Assign(place, value) => write!(f, "{place} = {value};"),
            Self::If(condition, then, otherwise) if otherwise.is_empty() => {
                write!(f, "if ({condition}) {}", block(then))
            }
            Self::If(condition, then, otherwise) => {
                write!(f, "if ({condition}) {} else {}", block(then), block(otherwise))
            }
            Self::Loop(repeated) => repeated.fmt(f),
            Self::Switch(value, cases) => {
                writeln!(f, "switch ({value}) {{")?;
                for (case, body) in cases {
                    writeln!(
                        f,
                        "{}: {}",
                        case.map_or("default".into(), |case| format!("case {case}")),
                        block(body)
                    )?;
                }
                write!(f, "}}")
            }
            Self::Labelled(label, body) => write!(f, "{} label{label}:;", block(body)),
            Self::Jump(Jump::Break) => write!(f, "break;"),
            Self::Jump(Jump::Continue) => write!(f, "continue;"),
            Self::Jump(Jump::Return) => write!(f, "return RESULT;"),
            Self::Jump(Jump::Goto(label)) => write!(f, "goto label{label};"),
            Self::Phase(body) => write!(f, "{BARRIER} {} {BARRIER}", block(body)),
            Self::Call { function, record, args, result } => {
                write!(f, "{result} = function{function}(in, out, again, shared, &{record}, {});", list(args))
            }
            Self::Atomic { op, target, args, old } => {
                old.iter().try_for_each(|old| write!(f, "{old} = "))?;
                write!(f, "atomic_{op}(&{target}, {});", list(args))
            }
        }
    }
}

/// The declarations that are needed, and the statements.
fn body(function: &Function) -> String {
    let result = function.result.as_ref().map_or("", |result| &result.text);
    let mut text = format!("{}\nreturn RESULT;\n", block(&function.body)).replace("RESULT", result);
    for variable in function.variables.iter().rev() {
        let mut words = text.split(|c: char| !c.is_alphanumeric());
        if words.any(|word| word == variable.name) {
            text = match &variable.init {
                Init::Value(value) => format!("{} {} = {value};\n{text}", value.ty, variable.name),
                Init::Aggregate(declaration, _) => format!("{declaration};\n{text}"),
            };
        }
    }
    text
}

impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "#pragma OPENCL FP_CONTRACT OFF\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable")?;
        writeln!(f, "#define BITS(type, x) ((x) != (x) ? (type)0 : as_##type(x))\n{}", self.preamble)?;
        writeln!(f, "#define EITHER(a, b) (get_num_groups(0) < 999 ? (uchar *)(a) : (uchar *)(b))")?;
        for (index, function) in self.functions.iter().enumerate() {
            let params = list(function.params.iter().map(|param| format!("{} {}", param.ty, param.text)));
            write!(f, "{}", function.attributes)?;
            if let Some(result) = &function.result {
                let pointers = "global const uchar *in, global uchar *out, global uchar *again, local uchar *shared, Record *passed";
                writeln!(f, "{} function{index}({pointers}, {params}) {{", result.ty)?;
            } else {
                let name = if self.declares_local { "unused" } else { "shared" };
                writeln!(
                    f,
                    "kernel void run(global const uchar *in, global uchar *out, global uchar *again, local uchar *{name}, {params}) {{"
                )?;
                if self.declares_local {
                    writeln!(f, "local long16 storage[{}];", self.local_bytes.div_ceil(128))?;
                    writeln!(f, "local uchar *shared = (local uchar *)storage;")?;
                }
            }
            writeln!(f, "{}}}", body(function))?;
        }
        Ok(())
    }
}
