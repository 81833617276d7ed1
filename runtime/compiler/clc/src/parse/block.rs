//! Block literals: `^{...}`, `^(PARAMETERS){...}` and `^TYPE(PARAMETERS){...}`.

use super::Parser;
use super::attribute::Attributes;
use crate::diagnostics::Result;
use crate::token::Punct;
use crate::tree::ExprRef;
use crate::types::Type;

impl<'a> Parser<'_, 'a> {
    pub(super) fn block_literal(&mut self) -> Result<ExprRef<'a>> {
        let loc = self.advance().loc;
        self.attributes(&mut Attributes::default())?;
        let (result, parameters) = if self.peek().is(Punct::LBrace) {
            (None, &[][..])
        } else if self.peek().is(Punct::LParen) {
            (None, self.parameter_list()?)
        } else {
            let specifiers = self.specifiers(Attributes::default())?;
            let declarator = self.declarator(&specifiers)?;
            match declarator.declared.ty {
                Type::Function(signature) => (Some(signature.result), declarator.parameters),
                result => (Some(result), &[][..]),
            }
        };
        self.check.check_result(result.unwrap_or(Type::Void), loc)?;
        let outer = std::mem::take(&mut self.jumps);
        self.check.begin_block(result, loc);
        let body = self.body(parameters);
        self.jumps = outer;
        self.check.end_block(body, loc)
    }
}
