//! What must hold for any expression. `fuzz/` searches for an exception.

use crate::expression::{Expression, Scope};

struct Extremes;

impl Scope for Extremes {
    fn value(&self, name: &str) -> Result<i64, String> {
        Ok(if name < "n" { i64::MIN } else { i64::MAX })
    }

    fn call(&self, function: &str, _: &[i64]) -> Result<i64, String> {
        Err(function.into())
    }
}

/// Whether `text` has a value. In brackets it has the same.
pub fn expression(text: &str) -> bool {
    let Ok(plain) = Expression::parse(text) else { return false };
    let value = plain.evaluate(&Extremes);
    // The brackets can take it past the limit on length.
    if let Ok(bracketed) = Expression::parse(&format!("({text})")) {
        assert_eq!(bracketed.evaluate(&Extremes), value, "{text}");
    }
    value.is_ok()
}

#[test]
fn every_short_expression_has_a_value_or_an_error() {
    let tokens: Vec<&str> = "a z 0 64 -1 - ! + * / % << >> ? : ( ) min( , é".split(' ').collect();
    let mut texts = vec![String::new()];
    for _ in 0..3 {
        let longer = |text| tokens.iter().map(move |token| format!("{text} {token}"));
        texts = texts.iter().flat_map(longer).collect();
    }
    let valued = texts.iter().filter(|text| expression(text)).count();
    assert!(valued > 100 && !expression("a / -1") && !expression("-a"), "{valued}");
}
