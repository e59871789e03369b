//! The flags, the C headers' declarations and the built-in ukernels' signatures.

use std::{collections::BTreeSet, fs};

use serde_json::Value;

use super::{in_package, keeps};
use crate::Folder;

#[test]
fn each_command_keeps_its_flags() {
    let (folder, mut found) = (Folder::new(), BTreeSet::new());
    let mut pending = vec![String::new()];
    while let Some(command) = pending.pop() {
        let help = folder.ukforge(&format!("{command} --help")).exits(0).stdout;
        let commands = help.lines().skip_while(|line| *line != "Commands:").skip(1);
        let names = commands.map_while(|line| line.split_whitespace().next());
        pending
            .extend(names.filter(|&name| name != "help").map(|name| format!("{command} {name}")));
        let options =
            help.lines().filter(|line| line.starts_with("  -") || line.starts_with("      --"));
        for option in options {
            let flags = option.split_whitespace().take_while(|word| word.starts_with('-'));
            let names = flags.filter_map(|flag| flag.split([',', '.', '[']).next());
            found.extend(names.map(|name| format!("ukforge{command} {name}")));
        }
    }
    keeps("flags.txt", &found);
}

#[test]
fn the_built_in_ukernels_keep_their_signatures_and_archs() {
    let mut found = BTreeSet::new();
    for ukernel in ukforge_embedded::TOC.tables().flat_map(|table| table.ukernels()) {
        let (name, target) = (ukernel.name(), ukernel.target());
        found.insert(format!("{name} on {target} {}", ukernel.wave_size()));
        found.insert(format!("{name} is {}", ukernel.signature()));
        let queries = ukernel.queries().iter();
        found.extend(queries.map(|query| format!("{} is {}", query.name(), query.signature())));
    }
    keeps("ukernels.txt", &found);
}

#[test]
fn the_c_headers_keep_their_declarations() {
    let (folder, mut found) = (Folder::new(), BTreeSet::new());
    for header in ["ukforge-capi/include/ukforge.h", "generated/include/ukforge_embedded_gfx942.h"]
    {
        fs::copy(in_package("..").join(header), folder.file("header.h")).unwrap();
        let arguments = "-std=c11 -fsyntax-only -Xclang -ast-dump=json header.h";
        let unit = folder.tool("clang-22", arguments).exits(0).json();
        let is_ours = |node: &&Value| text(&node["name"]).starts_with("ukforge_");
        found.extend(children(&unit).filter(is_ours).flat_map(declarations));
    }
    keeps("c.txt", &found);
}

/// What callers depend on, which comments and the names of parameters are not.
fn declarations(node: &Value) -> Vec<String> {
    let typed =
        |node: &Value| format!("{}: {}", text(&node["name"]), text(&node["type"]["qualType"]));
    let name = text(&node["name"]);
    let parts = |kind: &'static str| children(node).filter(move |part| part["kind"] == kind);
    match text(&node["kind"]) {
        "EnumDecl" => parts("EnumConstantDecl")
            .map(|constant| {
                format!("enum {name}: {} = {}", text(&constant["name"]), value(constant))
            })
            .collect(),
        "RecordDecl" if node["completeDefinition"] != true => Vec::new(),
        // One line, since a new field changes the layout.
        "RecordDecl" => {
            let fields: Vec<String> = parts("FieldDecl").map(typed).collect();
            vec![format!("struct {name} {{{}}}", fields.join("; "))]
        }
        _ => vec![typed(node)],
    }
}

fn value(node: &Value) -> &str {
    node["value"].as_str().unwrap_or_else(|| value(children(node).next().expect("a value")))
}

fn children(node: &Value) -> impl Iterator<Item = &Value> {
    node["inner"].as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
