//! Finds the symbols that name expressions stand for. The host has had the source store each
//! expression's value in a variable.

use ukforge_worker::protocol::{Fault, name_variable};

use crate::ffi::Module;

/// Returns the symbols, sees to it that a runtime can find them, and lets the variables go.
pub(super) fn lower(module: &Module<'_>, expressions: &[String]) -> Result<Vec<String>, Fault> {
    let lower = |(index, expression): (usize, &String)| {
        let variable = module.variable(&name_variable(index));
        let symbol = variable.and_then(|variable| variable.initial_symbol());
        let symbol = symbol.filter(|symbol| !symbol.is_declaration() && !symbol.is_in_lds());
        let symbol =
            symbol.ok_or_else(|| Fault::NameExpression { expression: expression.clone() })?;
        symbol.export();
        variable.inspect(|variable| variable.internalize());
        Ok(symbol.name())
    };
    expressions.iter().enumerate().map(lower).collect()
}
