//! The ukernels that ship, on each arch that they ship for.

use ukforge_compiler::{Cache, CodeObject, Compiler, Input, Options, Toolchain};
use ukforge_embedded::TOC;
use ukforge_toc::Ukernel;

use crate::*;

/// A kernel that passes its own arguments on, except for multi_mma's tile.
fn caller(ukernel: &Ukernel) -> Input {
    let (result, parameters) = ukernel.signature().trim_end_matches(')').split_once(" (").unwrap();
    let own: Vec<String> =
        parameters.split(", ").enumerate().map(|(at, type_)| format!("{type_} %a{at}")).collect();
    let mut passed = own.clone();
    if ukernel.name().contains("multi_mma") {
        passed.splice(passed.len() - 5.., [2, 1, 2, 1, 2].map(|count| format!("i32 {count}")));
    }
    let (name, own, passed) = (ukernel.name(), own.join(", "), passed.join(", "));
    let call = match result {
        "void" => format!("call void @{name}({passed})"),
        _ => format!("%r = call {result} @{name}({passed})\nstore {result} %r, ptr %out"),
    };
    let kernel = format!("define amdgpu_kernel void @k(ptr %out, {own}) {{\n{call}\nret void\n}}");
    Input::ir("k.ll", format!("declare {result} @{name}({parameters})\n{kernel}"))
}

#[test]
fn every_embedded_ukernel_links_into_a_code_object_with_no_call_or_scratch() {
    let compiler = Compiler::new(Toolchain::named("clang-22").unwrap(), [TOC.clone()])
        .with_cache(Cache::off());
    for table in TOC.tables() {
        let argmaxes =
            table.ukernels().iter().filter(|u| u.name().starts_with("uk_amdgpu_argmax_"));
        assert_eq!(argmaxes.count(), 6, "{}", table.arch());
        let folder = Folder::new();
        for ukernel in table.ukernels() {
            assert_eq!(ukernel.bitcode().as_ptr().addr() % 16, 0);
            let output = compiler.compile(&caller(ukernel), &Options::new(table.target())).unwrap();
            assert_eq!(output.ukernels, [ukernel.name()]);
            assert_eq!(
                CodeObject::parse(&output.bytes).unwrap().kernels[0].scratch_bytes,
                0,
                "{ukernel:?}"
            );
            fs::write(folder.file(ukernel.name()), output.bytes).unwrap();
        }
        let names: Vec<&str> = table.ukernels().iter().map(Ukernel::name).collect();
        let code =
            folder.tool("llvm-objdump-22", &format!("-d {}", names.join(" "))).exits(0).stdout;
        assert!(!code.contains("s_swappc"), "{}", table.arch());
        assert_eq!(code.contains("v_mfma_i32_16x16x32_i8"), table.get(MMA).is_some());
    }
}

#[test]
fn the_embedded_tables_equal_the_committed_files() {
    let files = ukforge_build::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../generated")).unwrap();
    assert_eq!(files.archs(), TOC.archs());
    assert!(files.symbols().eq(TOC.symbols()));
    for on_disk in files.tables().flat_map(|table| table.ukernels()) {
        let embedded = TOC.lookup(on_disk.target(), on_disk.name()).unwrap();
        let facts = |u: &Ukernel| {
            (u.bitcode().to_vec(), *u.hash(), u.signature().to_owned(), u.llvm_version())
        };
        assert!(facts(embedded) == facts(on_disk), "{embedded:?}");
    }
}
