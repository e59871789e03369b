use std::fs;

use ukforge_compiler::{CodeObject, Compiler, Emit, Error, Input};
use ukforge_toc::Refusal;

use crate::*;

const CALLER_IR: &str = r#"
target triple = "amdgcn-amd-amdhsa"
declare i32 @add_magic(i32)
define amdgpu_kernel void @k(ptr addrspace(1) %p) #0 {
  %x = load i32, ptr addrspace(1) %p
  %y = call i32 @add_magic(i32 %x)
  store i32 %y, ptr addrspace(1) %p
  ret void
}
attributes #0 = { nounwind }
"#;

fn calls_magic() -> Input {
    kernel("int add_magic(int), add_other(int);", "*p = add_magic(*p);")
}

fn ir_with(from: &str, to: &str) -> Input {
    Input::ir("k.ll", CALLER_IR.replace(from, to))
}

#[test]
fn c_text_and_bitcode_get_only_what_they_call_inlined() {
    let compiler = compiler();
    let as_saved_on_windows = format!("\u{feff}{}", CALLER_IR.replace('\n', "\r\n"));
    let old_bitcode = tool("llvm-as-19 -o -", CALLER_IR.as_bytes());
    for input in
        [calls_magic(), Input::ir("k.ll", as_saved_on_windows), Input::ir("k.bc", old_bitcode)]
    {
        for level in ["-O0", "-O1", "-Os", "-O3"] {
            let output = compiler.compile(&input, &options("gfx942").flags([level])).unwrap();
            assert_eq!((output.ukernels, output.log.as_str()), (vec!["add_magic".to_owned()], ""));
            let code = tool_text("llvm-objdump-22 -d -t", &output.bytes);
            assert!(code.contains("0x5eed") && code.contains("k.kd"), "{level}: {code}");
            assert!(!code.contains("s_swappc") && !code.contains("add_magic"), "{level}: {code}");
        }
    }
}

#[test]
fn a_runtime_can_find_a_kernel_that_clang_made_hidden() {
    let hidden = ir_with("define amdgpu_kernel", "define hidden amdgpu_kernel");
    let output = compiler().compile(&hidden, &options("gfx942")).unwrap();
    assert_eq!(tool_text("llvm-nm-22 --dynamic -j", &output.bytes), "k\nk.kd\n");
}

#[test]
fn each_form_of_output_is_what_it_claims() {
    let emit = |emit| {
        compiler().compile(&calls_magic(), &options("gfx90a:xnack-").emit(emit)).unwrap().bytes
    };
    let header = tool_text("llvm-readelf-22 -h", &emit(Emit::CodeObject));
    assert!(
        ["DYN", "AMDGPU - HSA", "gfx90a", "xnack-"].iter().all(|part| header.contains(part)),
        "{header}"
    );
    assert!(
        !tool(
            "llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu=gfx90a -mattr=-xnack",
            &emit(Emit::Assembly)
        )
        .is_empty()
    );
    let ir = tool_text("llvm-dis-22 -o -", &emit(Emit::Bitcode));
    assert!(ir.contains("24301") && !ir.contains("@add_magic"), "{ir}");
}

#[test]
fn the_users_toc_overrides_the_built_in_one() {
    let user = build_toc(19, "[arch.gfx942]", "int add_magic(int x) { return x + 0xcafe; }");
    let compiler = uncached(toolchain(22), [user, TOC.clone()]);
    let input = kernel(
        "int add_magic(int), add_other(int);",
        "p[0] = add_magic(p[0]); p[9] = add_other(p[9]);",
    );
    let code = assembly(&compiler, &input, options("gfx942")).unwrap();
    assert!(
        code.contains("0xcafe") && code.contains("0xbeef") && !code.contains("0x5eed"),
        "{code}"
    );
}

#[test]
fn the_callers_own_definition_overrides_every_toc() {
    let input = kernel("int add_magic(int x) { return x + 0xf00d; }", "*p = add_magic(*p);");
    let code = assembly(&compiler(), &input, options("gfx942")).unwrap();
    assert!(code.contains("0xf00d") && !code.contains("0x5eed"), "{code}");
}

#[test]
fn signatures_are_compared_by_structure() {
    let compiler = compiler();
    let compile = |input: Input| compiler.compile(&input, &options("gfx942"));
    let other_name = "typedef struct { float a, b; } Pair; Pair widen(Pair);";
    compile(kernel(other_name, "*p = widen((Pair){*p, 2}).a;")).unwrap();
    let wide = kernel("int add_magic(long);", "*p = add_magic(*p);");
    assert_fails(
        compile(wide),
        &["k.c for gfx942", "`add_magic` is called as `i32 (i64)`", "`i32 (i32)`"],
    );
    let by_value = |count| {
        let declaration =
            format!("typedef struct {{ float at[{count}]; }} Row; float pick(Row, int);");
        kernel(&declaration, "*p = pick(*(UK_GLOBAL Row *)p, *p);")
    };
    compile(by_value(32)).unwrap();
    assert_fails(compile(by_value(20)), &["byref({ [20 x float] })", "byref({ [32 x float] })"]);
    let signed = kernel("int widen_byte(signed char);", "*p = widen_byte(*p);");
    assert_fails(compile(signed), &["another signedness"]);
    // The declaration is right in these two, and only the call is wrong.
    assert_fails(compile(ir_with("(i32 %x)", "(i32 %x, i32 0)")), &["`i32 (i32, i32)`"]);
    assert_fails(compile(ir_with("call i32", "call fastcc i32")), &["`cc8 i32 (i32)`"]);
}

#[test]
fn a_call_that_remains_is_an_error() {
    let compiler = compiler();
    let by_pointer =
        kernel("int add_magic(int);", "int (*volatile f)(int) = add_magic; *p = f(*p);");
    for input in [by_pointer, ir_with("(i32 %x)", "(i32 %x) noinline")] {
        assert_fails(
            compiler.compile(&input, &options("gfx942")),
            &["`add_magic` could not be inlined"],
        );
    }
}

#[test]
fn refusals_reach_the_caller_typed() {
    let compiler = compiler();
    let refusal = |compiler: &Compiler, target, name: &str| {
        let input = kernel(&format!("int {name}(int);"), &format!("*p = {name}(*p);"));
        match compiler.compile(&input, &options(target)) {
            Err(Error::Refused { refusal, symbol, nearest, .. }) if symbol == name => {
                (refusal.code(), nearest)
            }
            other => panic!("{name} on {target}: {other:?}"),
        }
    };
    assert_eq!(
        refusal(&compiler, "gfx942", "add_magik"),
        ("unknown-ukernel", Some("add_magic".into()))
    );
    assert_eq!(refusal(&compiler, "gfx908", "putchar"), ("unknown-ukernel", None));
    assert_eq!(refusal(&compiler, "gfx1030", "only_here"), ("not-on-arch", None));
    assert_eq!(refusal(&compiler, "gfx908", "add_magic"), ("arch-not-embedded", None));
    assert_eq!(refusal(&compiler, "gfx1100", "add_magic"), ("wave-size", None));
    assert_eq!(refusal(&compiler, "gfx90a:xnack+", "add_magic"), ("target-feature", None));
    let old = uncached(toolchain(19), [TOC.clone()]);
    assert_eq!(refusal(&old, "gfx942", "add_magic"), ("newer-bitcode", None));
    assert!(matches!(
        old.lookup("gfx942".parse().unwrap(), "add_magic"),
        Err(Refusal::NewerBitcode { .. })
    ));
}

#[test]
fn a_refused_call_that_is_optimised_away_does_not_count() {
    let input = kernel(
        "int only_here(int); static bool has(void) { return false; }",
        "if (has()) *p = only_here(1);",
    );
    compiler().compile(&input, &options("gfx1030")).unwrap();
}

#[test]
fn other_symbols_can_be_left_for_a_later_link() {
    let (compiler, lenient) = (compiler(), options("gfx1030").allow_undefined());
    let input = kernel("int add_magic(int), later(int);", "*p = later(add_magic(*p));");
    let bitcode = compiler.compile(&input, &lenient.clone().emit(Emit::Bitcode)).unwrap().bytes;
    assert_eq!(tool_text("llvm-nm-22 -u -j", &bitcode), "later\n");
    assert_fails(compiler.compile(&input, &lenient), &["cannot have undefined symbols"]);
    let refused = kernel("int only_here(int);", "*p = only_here(*p);");
    assert_fails(compiler.compile(&refused, &lenient.emit(Emit::Bitcode)), &["only on gfx942"]);
}

#[test]
fn a_caller_built_for_another_target_is_refused() {
    let compiler = compiler();
    for (attributes, target, found) in [
        (r#""target-cpu"="gfx90a""#, "gfx942", "gfx90a (wave64)"),
        (r#""target-features"="+wavefrontsize64""#, "gfx1030", "gfx1030 (wave64)"),
        (r#""target-features"="+xnack""#, "gfx90a:xnack-", "gfx90a:xnack+ (wave64)"),
    ] {
        let result = compiler.compile(&ir_with("nounwind", attributes), &options(target));
        assert_fails(result, &[&format!("`k` is compiled for {found}")]);
    }
    let host = ir_with("amdgcn-amd-amdhsa", "x86_64-linux-gnu");
    assert_fails(compiler.compile(&host, &options("gfx942")), &["target triple is x86_64"]);
}

#[test]
fn the_wave_size_reaches_a_caller_that_states_other_features() {
    let input = ir_with("nounwind", r#""target-features"="+dpp""#);
    let output =
        compiler().compile(&input, &options("gfx1100").flags(["-mwavefrontsize64"])).unwrap();
    assert!(tool_text("llvm-readelf-22 -n", &output.bytes).contains(".wavefront_size: 64"));
}

#[test]
fn the_code_object_version_is_the_callers_the_tocs_or_the_oldest() {
    let compiler = compiler();
    let version = |input: &Input, options| {
        compiler
            .compile(input, &options)
            .map(|output| CodeObject::parse(&output.bytes).unwrap().version)
    };
    // This ukernel reads a hidden kernel argument, whose place depends on the version.
    let c = kernel("int group_size(void);", "*p = group_size();");
    let flag = "!llvm.module.flags = !{!0}\n!0 = !{i32 1, !\"amdhsa_code_object_version\", i32 600}\nattributes";
    let v6 = ir_with("attributes", flag);
    assert_eq!(version(&c, options("gfx942")).unwrap(), 5);
    assert_eq!(version(&c, options("gfx942").flags(["-mcode-object-version=6"])).unwrap(), 6);
    assert_eq!(version(&v6, options("gfx942")).unwrap(), 6);
    assert_eq!(version(&c, options("gfx1030")).unwrap(), 6);
    assert_eq!(version(&c, options("gfx12-generic")).unwrap(), 6);
    assert_fails(
        version(&v6, options("gfx942").code_object_version(5)),
        &["declares code object version 6"],
    );
    assert_fails(
        version(&c, options("gfx12-generic").code_object_version(5)),
        &["cannot have", "use 6"],
    );
}

#[test]
fn a_generic_ukernel_is_inlined_on_each_processor_of_its_family() {
    for target in ["gfx1200", "gfx1201"] {
        let code = assembly(&compiler(), &calls_magic(), options(target)).unwrap();
        assert!(code.contains(&format!("--{target}")) && code.contains("0x5eed"), "{code}");
    }
}

#[test]
fn bad_input_is_named_with_its_place() {
    let compiler = compiler();
    let compile = |input: Input| compiler.compile(&input, &options("gfx942"));
    assert_fails(compile(kernel("", "oops;")), &["does not compile", "\nk.c:3:"]);
    assert_fails(
        compile(kernel("", r#"__asm__ volatile("v_nope");"#)),
        &["code generation failed", "v_nope"],
    );
    assert_fails(compile(ir_with("ret void", "ret viod")), &["k.ll:8:"]);
    assert_fails(compile(ir_with("(i32 %x)", "(i32 %y)")), &["not a valid AMDGPU module"]);
    assert_fails(
        compile(Input::ir("k.bc", *b"BC\xc0\xde\0\0\0\0")),
        &["k.bc", "not a valid AMDGPU module"],
    );
    let gfx950 = uncached(toolchain(19), []).compile(&ir_with("", ""), &options("gfx950"));
    assert_fails(gfx950, &["LLVM 19 does not know gfx950"]);
}

#[test]
fn a_file_gives_the_same_bytes_from_any_folder() {
    let compile_in = |name: &str| {
        let folder = tempfile::Builder::new().prefix(name).tempdir().unwrap();
        fs::write(
            folder.path().join("beside.h"),
            "#include <ukforge/device.h>\nint add_magic(int);",
        )
        .unwrap();
        let source =
            "#include \"beside.h\"\nUK_KERNEL void k(UK_GLOBAL int *p) { *p = add_magic(*p); }";
        fs::write(folder.path().join("K.C"), source).unwrap();
        let input = Input::file(folder.path().join("K.C")).unwrap();
        compiler().compile(&input, &options("gfx942").emit(Emit::Bitcode)).unwrap().bytes
    };
    assert!(compile_in("plain") == compile_in("with space é"));
}

#[test]
fn a_cross_lane_ukernel_is_not_moved_under_a_branch() {
    let caller = "declare i32 @wave_max(i32)
        declare i32 @llvm.amdgcn.workitem.id.x()
        define internal i32 @helper(i32 %x) noinline {
          %max = call i32 @wave_max(i32 %x)
          ret i32 %max
        }
        define amdgpu_kernel void @k(ptr addrspace(1) %p) {
          %lane = call i32 @llvm.amdgcn.workitem.id.x()
          %max = call i32 @helper(i32 %lane)
          %first = icmp eq i32 %lane, 0
          br i1 %first, label %write, label %end
        write:
          store i32 %max, ptr addrspace(1) %p
          br label %end
        end:
          ret void
        }";
    let output =
        compiler().compile(&Input::ir("k.ll", caller), &options("gfx942").emit(Emit::Bitcode));
    let ir = tool_text("llvm-dis-22 -o -", &output.unwrap().bytes);
    let kernel = ir.split_once("@k(").unwrap().1;
    assert!(kernel.find("@helper(").unwrap() < kernel.find("br i1").unwrap(), "{ir}");
}

#[test]
fn bitcode_from_clangs_default_level_is_still_optimised() {
    let source = "int add_magic(int); __attribute__((amdgpu_kernel)) void k(int *p) { int one = 1; *p = add_magic(one); }";
    let clang = "clang-22 --target=amdgcn-amd-amdhsa -mcpu=gfx942 -nogpulib -emit-llvm -c -o - -xc";
    let input = Input::ir("k.bc", tool(clang, source.as_bytes()));
    assert!(assembly(&compiler(), &input, options("gfx942")).unwrap().contains("0x5eee"));
}

#[test]
fn no_flag_is_ignored_silently() {
    let compiler = compiler();
    let with =
        |input: &Input, flag: &str| compiler.compile(input, &options("gfx942").flags([flag]));
    for flag in ["-march=gfx9999", "-MD", "-Ofoo", "-Rpass=inline"] {
        assert_fails(with(&calls_magic(), flag), &[flag]);
    }
    assert!(with(&ir_with("", ""), "-DX").unwrap().log.contains("`-DX` does nothing"));
    assert!(with(&Input::c("f.c", "void f(void) {}"), "-O2").unwrap().log.contains("no kernel"));

    let pairs = kernel(
        "",
        "UK_GLOBAL float *f = (UK_GLOBAL float *)p + 2 * uk_thread_id_x(); f[0] *= f[0]; f[1] *= f[1];",
    );
    let packs = |flag| {
        assembly(&compiler, &pairs, options("gfx942").flags([flag]))
            .unwrap()
            .contains("v_pk_mul_f32")
    };
    assert_eq!([packs("-O3"), packs("-fno-slp-vectorize")], [true, false]);
}
