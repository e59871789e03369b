//! The cases: those of `cases.txt`, and one for each plain function that clang finds in the header.

use std::{
    collections::BTreeSet,
    fmt::{self, Write},
    process::Command,
};

use crate::client::succeeded;

const VARIABLES: [&str; 4] = ["a", "b", "c", "d"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Case {
    types: Vec<String>,
    expression: String,
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.types.join(", "), self.expression)
    }
}

/// `fp8_suffix` is `_fnuz` or nothing.
pub(super) fn all(arch: &str, fp8_suffix: &str) -> Vec<Case> {
    let text = include_str!("cases.txt").replace("@kind", fp8_suffix);
    let text = text.replace("@KIND", &fp8_suffix.to_uppercase());
    let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let lines: Vec<String> = lines.flat_map(|line| expand(line, None)).collect();
    let is_replaced =
        |name: &str| lines.iter().any(|line| line.starts_with('!') && has_word(line, name));
    let mut cases: BTreeSet<Case> = lines.iter().map(|line| written(line)).collect();

    for (kind, name, signature) in declarations(arch) {
        let operator = name.strip_prefix("operator").map(|symbol| symbol.trim_end_matches('='));
        let is_named =
            |line: &String| operator.map_or(has_word(line, &name), |it| line.contains(it));
        if kind != "FunctionDecl" {
            let is_other_fp8 =
                name.contains("fp8") && name.ends_with("fnuz") == fp8_suffix.is_empty();
            assert!(is_other_fp8 || lines.iter().any(is_named), "cases.txt does not name {name}");
        } else if !is_replaced(&name) {
            cases.insert(call(&name, &signature));
        }
    }
    cases.into_iter().collect()
}

fn expand(line: &str, first: Option<&str>) -> Vec<String> {
    let Some((before, rest)) = line.split_once("${") else {
        return vec![line.replace("$=", first.unwrap_or_default())];
    };
    let (choices, after) = rest.split_once('}').unwrap();
    let with = |choice| expand(&format!("{before}{choice}{after}"), first.or(Some(choice)));
    choices.split(' ').flat_map(with).collect()
}

fn has_word(line: &str, word: &str) -> bool {
    line.split(|c: char| !c.is_alphanumeric() && c != '_').any(|own| own == word)
}

fn written(line: &str) -> Case {
    let (types, expression) = line.trim_start_matches("! ").split_once(": ").unwrap();
    // With no variable in use, the list may name functions that cannot be called.
    let types = types.split(", ").filter(|_| has_word(expression, "a"));
    Case { types: types.map(String::from).collect(), expression: expression.into() }
}

/// `signature` is such as `float (float, int *)`.
fn call(name: &str, signature: &str) -> Case {
    let parameters = signature.rsplit_once('(').unwrap().1.trim_end_matches(')');
    let parameters = parameters.split(", ").filter(|parameter| !parameter.is_empty());
    let (mut types, mut arguments) = (Vec::new(), Vec::new());
    for (parameter, variable) in parameters.zip(VARIABLES) {
        let type_ = parameter.trim_start_matches("const ").trim_end_matches([' ', '*', '&']);
        types.push(type_.replace("__uk_ull", "Word").replace("__uk_ll", "llong"));
        arguments.push(format!("{}{variable}", if parameter.ends_with('*') { "&" } else { "" }));
    }
    let expression = match (name.strip_prefix("operator"), arguments.len()) {
        (None, _) => format!("{name}({})", arguments.join(", ")),
        (Some(symbol), 1) => format!("{symbol}a"),
        (Some(symbol @ ("++" | "--")), _) => format!("a{symbol}"),
        (Some(symbol), _) => format!("a {symbol} b"),
    };
    Case { types, expression }
}

/// The kind, name and type of each function, template and class, but for the header's private ones.
fn declarations(arch: &str) -> Vec<(String, String, String)> {
    let include = concat!(env!("CARGO_MANIFEST_DIR"), "/../ukforge-llvm/include");
    let arguments = ukforge_llvm::hip_arguments(arch.parse().unwrap());
    let mut clang = Command::new("clang-22");
    clang.args(ukforge_llvm::with_headers_in(arguments, include.as_ref())).args(["-I", include]);
    clang.args("-includehip/hip_fp8.h -fsyntax-only -Xclang -ast-dump /dev/null".split(' '));
    let dump = String::from_utf8(succeeded(clang.output().unwrap())).unwrap();
    let mut is_in_namespace = false;
    let mut declaration = |line: &str| {
        let rest = line.trim_start_matches(['|', '`', '-', ' ']);
        let (kind, depth) = (rest.split(' ').next()?, (line.len() - rest.len()) / 2);
        if depth == 1 {
            is_in_namespace = ["NamespaceDecl", "LinkageSpecDecl"].contains(&kind);
        }
        let kinds = ["FunctionDecl", "FunctionTemplateDecl", "CXXRecordDecl", "ClassTemplateDecl"];
        let is_wanted = depth == 1 + usize::from(is_in_namespace) && kinds.contains(&kind);
        let (head, signature) = rest.split_once(" '").unwrap_or((rest, ""));
        let name = head.trim_end_matches(" definition").rsplit(' ').next()?;
        // What is in `std` needs its namespace, so it counts as a template does.
        let kind = if is_in_namespace { "" } else { kind };
        (is_wanted && !name.starts_with("__uk") && !head.contains(" implicit "))
            .then(|| (kind.into(), name.into(), signature.split('\'').next().unwrap().into()))
    };
    let found: Vec<_> = dump.lines().filter_map(&mut declaration).collect();
    assert!(found.len() > 900, "only {} declarations were found", found.len());
    found
}

/// The kernels are `case0`, `case1` and so on, each on a line that has its number.
pub(super) fn source(cases: &[Case]) -> String {
    let mut text = format!("{}#line 0\n", include_str!("harness.hip"));
    for (number, Case { types, expression }) in cases.iter().enumerate() {
        let (mut declarations, mut variables) = (String::new(), String::new());
        for (at, (type_, name)) in types.iter().zip(VARIABLES).enumerate() {
            write!(declarations, "auto &{name} = own.variable<{type_}>({at}); ").unwrap();
            write!(variables, ", {name}").unwrap();
        }
        writeln!(
            text,
            "extern \"C\" __global__ void case{number}(const Draw (*all)[4], Case::Record *out) {{ \
             Case own(all, out); {declarations}\
             own.run([&]() -> decltype(auto) {{ return {expression}; }}{variables}); }}"
        )
        .unwrap();
    }
    text
}
