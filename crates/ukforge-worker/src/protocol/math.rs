//! The math that AMDGPU code can only get from ROCm's library `ocml`.

/// The back end has no code for these, in any type.
const NEVER_EXPANDED: &str = "acos acosh asin asinh atan atan2 atanh cbrt cosh erf erfc expm1 \
                              hypot lgamma log1p sinh tan tanh tgamma";
/// It has code for these, but not in `double`.
const EXPANDED_BELOW_DOUBLE: &str = "cos exp exp10 exp2 log log10 log2 pow sin";

/// The function of `ocml` that stands in for `symbol`, which is a function of C's math library,
/// such as `erff`, or an intrinsic that the back end has no code for, such as `llvm.tanh.f32`.
pub fn ocml_function(symbol: &str) -> Option<String> {
    let is_in = |list: &str, name| list.split(' ').any(|listed| listed == name);
    let is_math = |name| is_in(NEVER_EXPANDED, name) || is_in(EXPANDED_BELOW_DOUBLE, name);
    let (name, type_) = match symbol.strip_prefix("llvm.") {
        Some(intrinsic) => intrinsic.split_once('.').filter(|&(name, type_)| {
            type_ == "f64" || (is_in(NEVER_EXPANDED, name) && ["f16", "f32"].contains(&type_))
        })?,
        None if is_math(symbol) => (symbol, "f64"),
        None => (symbol.strip_suffix('f')?, "f32"),
    };
    is_math(name).then(|| format!("__ocml_{name}_{type_}"))
}
