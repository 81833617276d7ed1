//! A small assembler for the tests' modules.
//!
//! Instructions are written as in the specification, without `Op`, and end at a newline or a semicolon. Each goes to
//! its section of the module. Types and constants are declared where they are first used:
//!
//! | Word | Meaning |
//! | --- | --- |
//! | `void`, `bool`, `i32`, `f16x4` | A basic type |
//! | `i8[5]`, `global*i32`, `void(i32,f32)` | An array, pointer or function type |
//! | `i32:-5`, `f32:0.5`, `bool:1`, `i8x4:1,2,3,4` | A constant |
//! | `%name`, `7`, `"text"`, `Export` | An id, a literal word, a string without spaces, an enumerant |

use std::collections::HashMap;
use std::sync::LazyLock;

use spirv::*;

static OPCODES: LazyLock<HashMap<String, u32>> = LazyLock::new(|| {
    (0..7000).filter_map(|code| Some((format!("{:?}", Op::from_u32(code)?), code))).collect()
});

/// The sections in order, by what the names of their instructions begin with. The last has the functions.
const SECTIONS: [&str; 10] = [
    "Capability",
    "Extension",
    "ExtInstImport",
    "MemoryModel",
    "EntryPoint",
    "ExecutionMode",
    "String",
    "Name",
    "Decorat GroupDecorate",
    "Type Constant SpecConstant",
];

#[derive(Default)]
struct Assembler {
    ids: HashMap<String, u32>,
    sections: [Vec<u32>; SECTIONS.len() + 1],
}

/// The words of a SPIR-V 1.4 module.
pub fn assemble(text: &str) -> Vec<u32> {
    let mut assembler = Assembler::default();
    text.split(['\n', ';']).for_each(|line| assembler.instruction(line));
    let header = [MAGIC_NUMBER, 0x10400, 0, assembler.ids.len() as u32 + 1, 0];
    header.into_iter().chain(assembler.sections.concat()).collect()
}

impl Assembler {
    fn instruction(&mut self, line: &str) {
        let mut tokens = Vec::from_iter(line.split_whitespace());
        if let [result, "=", name, ..] = tokens[..] {
            tokens.drain(..2);
            let is_untyped = name.starts_with("Type")
                || matches!(name, "Label" | "String" | "ExtInstImport" | "DecorationGroup");
            tokens.insert(if is_untyped { 1 } else { 2 }, result);
        }
        let Some((&name, operands)) = tokens.split_first() else { return };
        let words: Vec<u32> = operands.iter().flat_map(|token| self.operand(name, token)).collect();
        let is_global = name == "Variable" && operands[2] != "Function";
        let begins = |prefixes: &str| prefixes.split(' ').any(|prefix| name.starts_with(prefix));
        let section =
            SECTIONS.into_iter().position(begins).unwrap_or(SECTIONS.len() - usize::from(is_global));
        let opcode = OPCODES.get(name).unwrap_or_else(|| panic!("no instruction {name}"));
        self.sections[section].push((words.len() as u32 + 1) << 16 | opcode);
        self.sections[section].extend(words);
    }

    fn operand(&mut self, instruction: &str, token: &str) -> Vec<u32> {
        if let Some(text) = token.strip_prefix('"') {
            let bytes = [text.trim_end_matches('"').as_bytes(), &[0; 4]].concat();
            return bytes.as_chunks().0.iter().map(|&chunk| u32::from_le_bytes(chunk)).collect();
        }
        let word = match token.parse::<i64>() {
            Ok(number) => number as u32,
            Err(_) if token.starts_with('%') => self.id(token),
            Err(_) => enumerant(instruction, token).unwrap_or_else(|| self.declare(token)),
        };
        vec![word]
    }

    fn id(&mut self, name: &str) -> u32 {
        let next = self.ids.len() as u32 + 1;
        *self.ids.entry(name.to_owned()).or_insert(next)
    }

    fn declare(&mut self, token: &str) -> u32 {
        let name = format!("%{token}");
        if !self.ids.contains_key(&name) {
            self.instruction(&format!("{name} = {}", declaration(token)));
        }
        self.id(&name)
    }
}

fn declaration(token: &str) -> String {
    if let Some((ty, value)) = token.split_once(':') {
        return constant(ty, value);
    } else if let Some((result, parameters)) = token.strip_suffix(')').and_then(|rest| rest.split_once('(')) {
        return format!("TypeFunction {result} {}", parameters.replace(',', " "));
    } else if let Some((space, pointee)) = token.split_once('*') {
        let class = match space {
            "global" => "CrossWorkgroup",
            "local" => "Workgroup",
            "constant" => "UniformConstant",
            "generic" => "Generic",
            "input" => "Input",
            _ => "Function",
        };
        return format!("TypePointer {class} {pointee}");
    } else if let Some((element, length)) = token.strip_suffix(']').and_then(|rest| rest.rsplit_once('[')) {
        return format!("TypeArray {element} i64:{length}");
    } else if let Some((element, lanes)) = token.split_once('x') {
        return format!("TypeVector {element} {lanes}");
    }
    match (token, token.split_at(1)) {
        ("void", _) => "TypeVoid".into(),
        ("bool", _) => "TypeBool".into(),
        (_, ("i", bits)) => format!("TypeInt {bits} 0"),
        (_, ("f", bits)) => format!("TypeFloat {bits}"),
        _ => panic!("cannot read '{token}'"),
    }
}

fn constant(ty: &str, value: &str) -> String {
    if let Some((element, _)) = ty.split_once(['x', '[']) {
        let parts = Vec::from_iter(value.split(',').map(|part| format!("{element}:{part}")));
        return format!("ConstantComposite {ty} {}", parts.join(" "));
    }
    match (ty, bits(ty, value)) {
        ("bool", 0) => "ConstantFalse bool".into(),
        ("bool", _) => "ConstantTrue bool".into(),
        ("i64" | "f64", bits) => format!("Constant {ty} {} {}", bits as u32, bits >> 32),
        (_, bits) => format!("Constant {ty} {bits}"),
    }
}

/// The bits of a scalar.
pub fn bits(ty: &str, value: &str) -> u64 {
    let real = || value.parse::<f64>().unwrap();
    match ty {
        "f16" => half::f16::from_f64(real()).to_bits().into(),
        "f32" => (real() as f32).to_bits().into(),
        "f64" => real().to_bits(),
        _ => value.parse::<i128>().unwrap() as u64 & u64::MAX >> (64 - ty[1..].parse().unwrap_or(1)),
    }
}

fn enumerant(instruction: &str, name: &str) -> Option<u32> {
    macro_rules! first_of {
        ($($kind:ident)*) => { None$(.or_else(|| name.parse::<$kind>().ok().map(|member| member as u32)))* };
    }
    match instruction {
        "Capability" => first_of!(Capability),
        "MemoryModel" | "EntryPoint" => first_of!(AddressingModel MemoryModel ExecutionModel),
        "ExecutionMode" | "ExecutionModeId" => first_of!(ExecutionMode),
        "Decorate" | "DecorateId" => {
            first_of!(Decoration BuiltIn LinkageType FPRoundingMode FunctionParameterAttribute)
        }
        "SpecConstantOp" => OPCODES.get(name).copied(),
        "ExtInst" => {
            (0..256).find(|&code| OpenclStd100Op::from_u32(code).is_some_and(|op| format!("{op:?}") == name))
        }
        _ => first_of!(StorageClass GroupOperation AccessQualifier SamplerAddressingMode SamplerFilterMode),
    }
}
