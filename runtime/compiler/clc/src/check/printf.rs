//! Calls of `printf`, and warnings where a literal format does not suit the arguments.

use oxalis_host::printf::{self, Conversion};

use super::Checker;
use crate::diagnostics::{Result, fail};
use crate::source::Loc;
use crate::tree::ExprRef;
use crate::types::{Element, Qualified, Qualifiers, Scalar, Space, Type};

impl<'a> Checker<'a> {
    /// Packs the arguments into private memory, as [`oxalis_host::printf`] describes.
    pub(super) fn printf(&mut self, arguments: &[ExprRef<'a>], loc: Loc) -> Result<ExprRef<'a>> {
        let Some((&format, values)) = arguments.split_first() else { fail!(loc, "'printf' needs a format") };
        if !matches!(format.ty.pointee(), Some(&Qualified { ty: Type::CHAR, qualifiers }) if qualifiers.space() == Space::Constant)
        {
            fail!(format.loc, "the format of 'printf' must be a string in the constant address space");
        }
        let (mut entries, mut count) = (Vec::new(), 0);
        for value in values {
            let (kind, element) = match (value.ty, value.ty.element()) {
                (Type::Pointer(_), _) => (printf::Kind::Pointer, Scalar::ULong),
                (_, Some(element)) if element.is_float() => (printf::Kind::Real, Scalar::Double),
                (_, Some(_)) => (printf::Kind::Integer, Scalar::ULong),
                (ty, None) => fail!(value.loc, "'printf' cannot print a '{ty}'"),
            };
            entries
                .push((8 * count, self.constant(Type::ULONG, printf::header(kind, value.ty.lanes()), loc)));
            entries.push((8 * count + 8, self.word(value, element)));
            count += 1 + u64::from(value.ty.lanes());
        }
        if let Some(text) = literal_text(format) {
            self.check_format(text, format.loc, values);
        }
        let declared = Qualified {
            ty: self.array_of(Type::ULONG, Some(count), loc)?,
            qualifiers: Qualifiers::default(),
        };
        let words = self.literal_object(declared, self.list(&entries), loc);
        let words = self.value(words)?;
        let status =
            self.host_call("printf", &[format, words, self.constant(Type::ULONG, count, loc)], loc)?;
        Ok(self.widen(status, Type::INT))
    }

    fn check_format(&mut self, mut format: &[u8], loc: Loc, values: &[ExprRef<'a>]) {
        let mut values = values.iter();
        while let Some(start) = format.iter().position(|&byte| byte == b'%') {
            let whole = &format[start..];
            format = &whole[1..];
            let Some(conversion) = Conversion::parse(&mut format) else {
                return self.warn(loc, "this format has an invalid conversion, so the call will fail");
            };
            let Some(kind) = conversion.kind() else { continue };
            let spelling = String::from_utf8_lossy(&whole[..whole.len() - format.len()]);
            match values.next() {
                None => {
                    return self.warn(loc, format!("'{spelling}' has no argument, so the call will fail"));
                }
                Some(value) if !suits(value.ty, kind, &conversion) => {
                    self.warn(
                        value.loc,
                        format!("'{spelling}' does not suit an argument of type '{}'", value.ty),
                    );
                }
                Some(_) => {}
            }
        }
        if let Some(unused) = values.next() {
            self.warn(unused.loc, "the format does not use this argument");
        }
    }
}

/// The characters up to the first zero, if `pointer` is the start of a string literal.
fn literal_text(pointer: ExprRef<'_>) -> Option<&[u8]> {
    let (variable, 0) = pointer.address_constant()? else { return None };
    variable.text()?.split(|&byte| byte == 0).next()
}

fn suits(ty: Type<'_>, kind: printf::Kind, conversion: &Conversion<'_>) -> bool {
    let Some(element) = ty.element() else { return kind == printf::Kind::Pointer };
    let bits = 8 * element.ir().bytes();
    let is_as_long = match ty {
        Type::Vector(..) => bits == conversion.bits,
        _ => element.is_float() || (bits == 64) == (conversion.bits == 64),
    };
    let given = if element.is_float() { printf::Kind::Real } else { printf::Kind::Integer };
    given == kind && usize::from(ty.lanes()) == conversion.lanes && is_as_long
}
