//! Keywords. They are identifiers to the preprocessor; the parser classifies each spelling once.

use crate::check::declare::Storage;
use crate::types::{Access, Scalar, Space};

#[derive(Clone, Copy, PartialEq)]
pub enum Keyword {
    /// May begin a type name.
    Type(TypeWord),
    Qualifier(QualifierWord),
    Storage(Storage),
    Inline,
    Kernel,
    Attribute,
    Alignas,
    /// `__extension__`, which changes nothing here.
    Ignored,
    Noreturn,
    StaticAssert,

    Asm,
    Break,
    Case,
    Continue,
    Default,
    Do,
    Else,
    For,
    Goto,
    If,
    LocalLabel,
    Return,
    Switch,
    While,

    Alignof,
    Generic,
    Sizeof,
    Truth(bool),
    VecStep,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TypeWord {
    Void,
    Scalar(Scalar),
    Signed,
    Unsigned,
    Struct,
    Union,
    Enum,
    Typeof,
    /// `__auto_type`
    Inferred,
}

#[derive(Clone, Copy, PartialEq)]
pub enum QualifierWord {
    Const,
    Volatile,
    Restrict,
    /// `_Nonnull` or one of its kin, which change nothing here.
    Nullability,
    Space(Space),
    Access(Access),
    Pipe,
}

impl Keyword {
    pub fn named(name: &[u8]) -> Option<Self> {
        use Keyword::{Qualifier, Type};
        Some(match name {
            b"void" => Type(TypeWord::Void),
            b"bool" | b"_Bool" => Type(TypeWord::Scalar(Scalar::Bool)),
            b"char" => Type(TypeWord::Scalar(Scalar::Char)),
            b"short" => Type(TypeWord::Scalar(Scalar::Short)),
            b"int" => Type(TypeWord::Scalar(Scalar::Int)),
            b"long" => Type(TypeWord::Scalar(Scalar::Long)),
            b"float" => Type(TypeWord::Scalar(Scalar::Float)),
            b"double" => Type(TypeWord::Scalar(Scalar::Double)),
            b"signed" | b"__signed" | b"__signed__" => Type(TypeWord::Signed),
            b"unsigned" => Type(TypeWord::Unsigned),
            b"struct" => Type(TypeWord::Struct),
            b"union" => Type(TypeWord::Union),
            b"enum" => Type(TypeWord::Enum),
            b"typeof" | b"__typeof" | b"__typeof__" => Type(TypeWord::Typeof),
            b"__auto_type" => Type(TypeWord::Inferred),
            b"const" | b"__const" | b"__const__" => Qualifier(QualifierWord::Const),
            b"volatile" | b"__volatile" | b"__volatile__" => Qualifier(QualifierWord::Volatile),
            b"restrict" | b"__restrict" | b"__restrict__" => Qualifier(QualifierWord::Restrict),
            b"_Nonnull" | b"_Nullable" | b"_Null_unspecified" => Qualifier(QualifierWord::Nullability),
            b"private" | b"__private" => Qualifier(QualifierWord::Space(Space::Private)),
            b"global" | b"__global" => Qualifier(QualifierWord::Space(Space::Global)),
            b"local" | b"__local" => Qualifier(QualifierWord::Space(Space::Local)),
            b"constant" | b"__constant" => Qualifier(QualifierWord::Space(Space::Constant)),
            b"generic" | b"__generic" => Qualifier(QualifierWord::Space(Space::Generic)),
            b"pipe" => Qualifier(QualifierWord::Pipe),
            b"read_only" | b"__read_only" => Qualifier(QualifierWord::Access(Access::ReadOnly)),
            b"write_only" | b"__write_only" => Qualifier(QualifierWord::Access(Access::WriteOnly)),
            b"read_write" | b"__read_write" => Qualifier(QualifierWord::Access(Access::ReadWrite)),
            b"auto" | b"register" => Self::Storage(Storage::Automatic),
            b"typedef" => Self::Storage(Storage::Typedef),
            b"extern" => Self::Storage(Storage::Extern),
            b"static" => Self::Storage(Storage::Static),
            b"inline" | b"__inline" | b"__inline__" => Self::Inline,
            b"kernel" | b"__kernel" => Self::Kernel,
            b"__attribute__" | b"__attribute" => Self::Attribute,
            b"_Alignas" => Self::Alignas,
            b"__extension__" => Self::Ignored,
            b"_Noreturn" => Self::Noreturn,
            b"_Static_assert" => Self::StaticAssert,
            b"__asm" | b"__asm__" => Self::Asm,
            b"break" => Self::Break,
            b"case" => Self::Case,
            b"continue" => Self::Continue,
            b"default" => Self::Default,
            b"do" => Self::Do,
            b"else" => Self::Else,
            b"for" => Self::For,
            b"goto" => Self::Goto,
            b"if" => Self::If,
            b"__label__" => Self::LocalLabel,
            b"return" => Self::Return,
            b"switch" => Self::Switch,
            b"while" => Self::While,
            b"_Alignof" | b"__alignof" | b"__alignof__" => Self::Alignof,
            b"_Generic" => Self::Generic,
            b"sizeof" => Self::Sizeof,
            b"true" => Self::Truth(true),
            b"false" => Self::Truth(false),
            b"vec_step" => Self::VecStep,
            _ => return None,
        })
    }
}
