//! Ukernels in C++, HIP, LLVM IR and assembly.

use crate::*;

const RETURN: &str = "s_setpc_b64 s[30:31]";

/// A ukernel in each language, and what it makes of `x`.
const SOURCES: [(&str, &str); 7] = [
    ("c.c", "int from_c(int x) { return x + 1; }"),
    (
        "t.cpp",
        "#include <ukforge/matrix.h>
         template <int N> constexpr int times(int x) { return N * x; }
         extern \"C\" int from_cpp(int x) { return times<3>(x); }",
    ),
    ("h.hip", "extern \"C\" __device__ int from_hip(int x) { return x + __shfl_xor(x, 1); }"),
    ("other.hip", "extern \"C\" __device__ int from_other_hip(int x) { return x; }"),
    (
        "i.ll",
        "\u{feff}define i32 @from_ir(i32 %x) {\r\n  %y = xor i32 %x, 5\r\n  ret i32 %y\r\n}\r\n\
         !llvm.module.flags = !{!0}\r\n!0 = !{i32 1, !\"amdhsa_code_object_version\", i32 600}\r\n",
    ),
    ("a.s", ".globl from_s\nfrom_s:\n  v_lshlrev_b32 v0, 2, v0\n  s_setpc_b64 s[30:31]\n"),
    ("a.h", "int from_s(int x);"),
];

fn with_sources(manifest: &str) -> Folder {
    let folder = Folder::new();
    SOURCES.iter().for_each(|(name, text)| folder.write(&format!("ukernels/{name}"), text));
    folder.write("arch.toml", manifest);
    folder
}

fn names(folder: &Folder) -> Vec<String> {
    let listed = folder.ukforge("list --json --from ukforge-out --arch gfx942").json();
    listed.as_array().unwrap().iter().map(|u| u["name"].as_str().unwrap().to_owned()).collect()
}

const EVERY_LANGUAGE: &str = "[arch.gfx942]\n[arch.gfx1100]\nwave-size = 64\n[group.all]
    sources = ['ukernels/t.cpp', 'ukernels/*.hip', 'ukernels/i.ll', 'ukernels/**/*.s']";

#[test]
fn each_is_built_inlined_and_right() {
    let folder = with_sources(EVERY_LANGUAGE);
    assert_eq!(folder.ukforge("build --quiet").exits(0).stderr, "");
    let declarations = "int from_c(int), from_cpp(int), from_hip(int), from_ir(int), from_s(int);";
    folder.write("k.c", &kernel(declarations, "from_s(from_ir(from_cpp(from_c(from_hip(i)))))"));
    let expected = for_each_thread(|i| ((3 * (i + (i ^ 1) + 1)) ^ 5) << 2);
    for target in ["gfx942", "gfx1100 --wave-size 64"] {
        let arguments = format!("--arch {target} --from ukforge-out k.c");
        assert_eq!(folder.words_from(&arguments), expected);
        let assembly = folder.ukforge(&format!("compile {arguments} --emit asm -o -")).exits(0);
        assert!(!assembly.stdout.contains("s_swappc") && !assembly.stdout.contains("s_setpc"));
    }
    folder.ukforge("profile --manifest arch.toml --arch gfx942").exits(0).prints("t.cpp");
}

#[test]
fn only_a_spelt_out_extension_brings_another_language_in() {
    for group in ["", "sources = ['ukernels']", "sources = ['ukernels/*']", "sources = ['**/*.c*']"]
    {
        let table = if group.is_empty() { "" } else { "[group.g]" };
        let folder = with_sources(&format!("[arch.gfx942]\n{table}\n{group}"));
        folder.ukforge("build").exits(0).complains("t.cpp is not built").complains("in a group");
        assert_eq!(names(&folder), ["from_c"], "{group}");
    }
}

#[test]
fn a_build_in_parts_gives_the_same_bytes() {
    let folder = with_sources(EVERY_LANGUAGE);
    folder.ukforge("build --arch gfx942").exits(0);
    let plan = folder.ukforge("plan").json();
    assert_eq!(plan["headers"], serde_json::json!(["ukernels/a.h"]));
    let mut parts = String::new();
    for (index, source) in plan["archs"][0]["sources"].as_array().unwrap().iter().enumerate() {
        let source = source.as_str().unwrap();
        folder
            .ukforge(&format!("build --arch gfx942 --stateless --source {source} --out p{index}"))
            .exits(0);
        parts += &format!(" p{index}");
    }
    folder.ukforge(&format!("merge --arch gfx942 --out merged {parts}")).exits(0);
    assert_eq!(folder.read("merged/toc.json"), folder.read("ukforge-out/toc.json"));
}

#[test]
fn an_edit_of_any_input_builds_that_source_again() {
    let folder = with_sources(&EVERY_LANGUAGE.replace("[arch.gfx1100]\nwave-size = 64", ""));
    let folder = folder.env("UKFORGE_CACHE", "cache");
    folder.ukforge("build").exits(0);
    for (name, old, new, source) in [
        ("i.ll", ", 5", ", 6", "i.ll"),
        ("a.s", ", 2,", ", 3,", "a.s"),
        ("a.h", "int x", "short x", "a.s"),
        ("t.cpp", "<3>", "<4>", "t.cpp"),
    ] {
        let (path, before) = (format!("ukernels/{name}"), folder.read("ukforge-out/toc.json"));
        folder.write(&path, &String::from_utf8(folder.read(&path)).unwrap().replace(old, new));
        folder.ukforge("build").exits(0).complains(&format!("[1/1] gfx942 ukernels/{source}"));
        assert_ne!(folder.read("ukforge-out/toc.json"), before, "{name}");
    }
}

/// Builds `f`, which `declaration` declares, for gfx942.
fn assemble(name: &str, declaration: &str, text: &str) -> (Folder, Run) {
    let folder = Folder::new().env("UKFORGE_CACHE", "cache");
    let group = format!("sources = ['{name}']\ndeclarations = 'abi/f.h'\ndefines.SHIFT = 4");
    folder.write("arch.toml", &format!("[arch.gfx942]\n[group.g]\n{group}"));
    folder.write("abi/f.h", &format!("#include <ukforge/device.h>\n{declaration}"));
    folder.write(name, &format!(".text\n.globl f\n.p2align 8\nf:\n{text}\n.p2align 8\n"));
    let run = folder.ukforge("build");
    (folder, run)
}

#[track_caller]
fn assembly_gives(declaration: &str, text: &str, call: &str) -> Vec<u32> {
    let (folder, run) = assemble("f.S", declaration, text);
    run.exits(0);
    folder.write("k.c", &kernel(declaration, call));
    folder.words_from("--arch gfx942 --from ukforge-out k.c")
}

#[test]
fn assembly_keeps_its_macros_labels_and_early_returns_when_inlined_twice() {
    let text = format!(
        ".macro add_to register, amount\n  v_add_u32 \\register, \\amount, \\register\n.endm
           v_readfirstlane_b32 s4, v1
           s_cmp_eq_u32 s4, 0
           s_cbranch_scc0 again
           {RETURN}
         again:
           add_to v0, (1 << SHIFT)
           s_sub_u32 s4, s4, 1
           s_cmp_eq_u32 s4, 0
           s_cbranch_scc0 again
           {RETURN}"
    );
    let found = assembly_gives("int f(int x, int times);", &text, "f(i, 0) + f(i, 3) + i");
    assert_eq!(found, for_each_thread(|i| 3 * i + 48));
}

/// The expected registers are those in which clang passes the same arguments to a C function.
#[test]
fn assembly_gets_its_arguments_where_the_c_convention_has_them() {
    let declaration =
        "uk_i64 f(signed char a, int *p, UK_LDS int *q, double d, uk_f16x4 h, bool b);";
    // `p` is in v1 and v2, which no instruction could take as a pair.
    let text = format!(
        "v_mov_b32 v10, v1\nv_mov_b32 v11, v2\nflat_load_dword v12, v[10:11]\nds_read_b32 v13, v3
         v_cvt_i32_f64 v14, v[4:5]\nv_lshrrev_b32 v7, 16, v7\nv_cvt_f32_f16 v7, v7\nv_cvt_i32_f32 v7, v7
         s_waitcnt vmcnt(0) lgkmcnt(0)
         v_add3_u32 v0, v0, v12, v13\nv_add3_u32 v1, v14, v7, v8\n{RETURN}"
    );
    let call = "({ UK_SHARED int lds[64]; lds[i] = 2000; out[i] = 10000;
                   uk_i64 r = f(-i, (int *)out + i, lds + i, 30.5, (uk_f16x4){1, 2, 3, 400}, i & 1);
                   (int)r + (int)(r >> 32); })";
    assert_eq!(assembly_gives(declaration, &text, call), for_each_thread(|i| 12430 - i + i % 2));
}

#[test]
fn assembly_that_cannot_be_inlined_is_refused_with_the_reason() {
    let plain = "int f(int);";
    for (declaration, text, reason) in [
        ("int g(int);", RETURN.to_owned(), "abi/f.h must declare"),
        (plain, "v_mov_b32 v0, 1".into(), "never returns"),
        (plain, format!("v_nonsense v0\n{RETURN}"), "f.s:5:1: error: invalid instruction"),
        (plain, format!("scratch_store_dword off, v0, s32\n{RETURN}"), "stack pointer"),
        (plain, format!("v_and_b32 v0, 1023, v31\n{RETURN}"), "reads v31"),
        (plain, format!("v_mov_b32 v0, s12\n{RETURN}"), "reads s12"),
        (plain, format!("s_swappc_b64 s[30:31], s[20:21]\n{RETURN}"), "calls or jumps away"),
        (plain, format!("s_mov_b32 s4, table@abs32@lo\n{RETURN}"), "refers to a symbol"),
        (
            plain,
            format!("s_branch shared\n{RETURN}\n.size f, .-f\nshared: {RETURN}"),
            "leaves the function",
        ),
        ("struct S { int a, b; }; int f(struct S);", RETURN.into(), "a struct"),
    ] {
        assemble("f.s", declaration, &text).1.exits(1).complains("f.s").complains(reason);
    }
    let folder = with_sources(EVERY_LANGUAGE);
    fs::remove_file(folder.file("ukernels/a.h")).unwrap();
    folder.ukforge("build").exits(1).complains("`from_s`").complains("declare it in ukernels/a.h");
}

#[test]
fn a_file_that_assembly_includes_is_never_stale() {
    let (folder, _) = assemble("f.s", "int f(void);", ".include \"value.inc\"");
    folder.write("k.c", &kernel("int f(void);", "f()"));
    for value in [3, 4] {
        folder.write("value.inc", &format!("v_mov_b32 v0, {value}\n{RETURN}\n"));
        folder.ukforge("build").exits(0);
        assert_eq!(folder.words_from("--arch gfx942 --from ukforge-out k.c"), [value; 64]);
    }
}

/// A source is only simplified, unless it then fails a check that it passes when optimised.
#[test]
fn what_only_the_optimiser_makes_a_ukernel_still_builds() {
    for (source, value) in [
        ("int f(int x) { return x > 7 ? f(x - 8) : x; }", 3),
        (
            "int gone(void); int f(int x) { int n = 0; for (int i = 0; i < 4; ++i) n += i; return n == 6 ? x : gone(); }",
            11,
        ),
        (
            "static int scale = 2; int f(int x) { return scale * x; } int g(void) { return scale; }",
            22,
        ),
        (
            "int f(int x) { double s = 0; for (int i = 0; i < 2; ++i) s += __builtin_cos(i); return x * s; }",
            16,
        ),
    ] {
        let folder = Folder::new();
        folder.write("arch.toml", "[arch.gfx942]");
        folder.write("ukernels/f.c", source);
        assert_eq!(folder.ukforge("build --quiet").exits(0).stderr, "", "{source}");
        folder.write("k.c", &kernel("int f(int);", "f(11)"));
        assert_eq!(folder.words_from("--arch gfx942 --from ukforge-out k.c"), [value; 64]);
    }
}
