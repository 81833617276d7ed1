//! Specialising a kernel for the formats of its images and for its sampler.
//!
//! The library converts pixels under tests of the format. What a launch's arguments agree on is put in before
//! optimisation, so those tests and their dead arms are never inlined.

use oxalis_host::FUNCTIONS;
use oxalis_ir::{Access, ArgKind, FuncId, Function, Module, Op, Type};
use rustc_hash::FxHashMap;

use crate::Argument;

/// What all of some arguments have in common.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Shared {
    #[default]
    Unseen,
    Value(u32),
    Differs,
}

impl Shared {
    fn note(&mut self, value: u32) {
        *self = if [Self::Unseen, Self::Value(value)].contains(self) {
            Self::Value(value)
        } else {
            Self::Differs
        };
    }

    fn or_zero(self) -> u64 {
        if let Self::Value(value) = self { value.into() } else { 0 }
    }
}

/// What a launch's images and samplers agree on. The default assumes nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ImageFacts {
    /// The channel order and type of the images that can be read.
    read: [Shared; 2],
    written: [Shared; 2],
    sampler: Shared,
}

impl ImageFacts {
    /// Takes one argument into account. Every argument of a launch must be noted, or none.
    pub fn note(&mut self, kind: ArgKind, argument: &Argument<'_>) {
        match (kind, argument) {
            (_, Argument::Sampler(bits)) => self.sampler.note(*bits),
            (ArgKind::Image(access), Argument::Image(image)) => {
                let sides = [(&mut self.read, Access::WriteOnly), (&mut self.written, Access::ReadOnly)];
                for ([order, channel_type], _) in sides.into_iter().filter(|(_, other)| access != *other) {
                    order.note(image.format.order());
                    channel_type.note(image.format.channel_type());
                }
            }
            _ => {}
        }
    }

    /// Puts the facts into a kernel that has not been optimised yet, and into its callees.
    pub fn apply(&self, module: &mut Module, kernel: FuncId) {
        module.functions.values_mut().for_each(|function| self.answer_format_queries(function));
        if let Shared::Value(bits) = self.sampler {
            let kernel = &mut module.functions[kernel];
            let sampler = kernel.constant(Type::I32, bits.into());
            let args = kernel.kernel.iter().flat_map(|signature| &signature.args);
            let params = kernel.params().iter().zip(args).filter(|(_, arg)| arg.kind == ArgKind::Sampler);
            let replacements: FxHashMap<_, _> = params.map(|(&param, _)| (param, sampler)).collect();
            kernel.map_uses(|value| replacements.get(&value).copied().unwrap_or(value));
        }
    }

    fn answer_format_queries(&self, function: &mut Function) {
        for value in function.values.ids() {
            let Op::Host { index, .. } = function[value].op else { continue };
            let [order, channel_type] = match FUNCTIONS[usize::from(index)].name {
                "read_format" => self.read,
                "write_format" => self.written,
                _ => continue,
            };
            let answer = function.constant(Type::I64, order.or_zero() << 32 | channel_type.or_zero());
            function.map_uses(|used| if used == value { answer } else { used });
        }
    }
}
