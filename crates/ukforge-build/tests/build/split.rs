//! One file per function, which any consumer can link and inline.

use crate::project::*;

const SOURCE: &str = "
    static const int table[4] = {3, 1, 4, 1};
    const int exported[2] = {5, 9};
    __attribute__((noinline)) static int helper(int i) { return table[i & 3]; }
    int first(int i) { return helper(i); }
    int first_query_size(int n) { return 4 * n; }
    __attribute__((used)) int second(int i) { return exported[i & 1]; }
    int third(int i) { return first(i) + exported[i & 1]; }
    int lone_query_size(void) { return 0; }
    #ifdef __gfx1100__
    void rdna(void) {}
    #endif";

#[test]
fn each_file_holds_one_ukernel_and_only_what_it_needs() {
    let project = Project::of(TWO_ARCHS, SOURCE);
    project.build();
    let expected: [(&str, &[&str]); 4] = [
        ("first", &["T first", "T first_query_size", "t helper", "d table"]),
        ("second", &["d exported", "T second"]),
        ("third", &["d exported", "t helper", "d table", "T third"]),
        ("lone_query_size", &["T lone_query_size"]),
    ];
    for (name, symbols) in expected {
        let listing = project.tool(&format!("llvm-nm-22 out/gfx90a/{name}.bc"));
        assert_eq!(listing.lines().map(|line| &line[17..]).collect::<Vec<_>>(), symbols);
    }
    assert_eq!(project.ukernels().len(), 9);
    project.tool("llvm-link-22 out/gfx90a/first.bc out/gfx90a/second.bc out/gfx90a/third.bc -S");

    let toc = ukforge_build::open(project.path("out")).unwrap();
    let look_up = |arch: &str, name| toc.lookup(arch.parse::<ukforge_toc::Target>().unwrap(), name);
    assert!(look_up("gfx1100", "rdna").is_ok() && look_up("gfx90a", "rdna").is_err());
    let first = look_up("gfx90a", "first").unwrap();
    assert_eq!((first.signature(), first.queries()[0].name()), ("i32 (i32)", "first_query_size"));
    assert_eq!(first.hash(), blake3::hash(&project.outputs()["gfx90a/first.bc"]).as_bytes());
}

#[test]
fn plain_llvm_tools_inline_a_ukernel_under_either_code_object_version() {
    let source = "#include <ukforge/device.h>
        static int helper(int x) { __asm__(\"v_not_b32 %0, %0\" : \"+v\"(x)); return x; }
        __attribute__((noinline)) int f(int x) {
            return helper(x) + uk_lane_id() + __builtin_amdgcn_workgroup_size_x();
        }";
    let caller = |version: u32| {
        format!(
            "target triple = \"amdgcn-amd-amdhsa\"
            declare i32 @f(i32)
            define amdgpu_kernel void @kernel(ptr addrspace(1) %out, i32 %x) {{
              %y = call i32 @f(i32 %x)
              store i32 %y, ptr addrspace(1) %out
              ret void
            }}
            !llvm.module.flags = !{{!0}}
            !0 = !{{i32 1, !\"amdhsa_code_object_version\", i32 {version}00}}"
        )
    };
    for (arch, level, version) in [("gfx90a", 3, 5), ("gfx90a", 0, 6), ("gfx1100", 3, 6)] {
        let project = Project::of(format!("[arch.{arch}]\nflags = ['-O{level}']"), source);
        project.build();
        project.write("caller.ll", caller(version));
        project.tool(&format!("llvm-link-22 caller.ll out/{arch}/f.bc -o linked.bc"));
        project.tool(&format!("opt-22 -O2 -mcpu={arch} linked.bc -o inlined.bc"));
        let assembly = project.tool(&format!("llc-22 -mcpu={arch} inlined.bc -o -"));
        assert_mentions(&assembly, &["v_not_b32", &format!("code_object_version {version}")]);
        assert!(!assembly.contains("s_swappc") && !assembly.contains("@gotpcrel"), "{assembly}");
    }
}

#[test]
fn inline_assembly_is_convergent_on_llvm_19() {
    let source = "void f(void) { __asm__ volatile(\"s_nop 0\"); }";
    let project = Project::of("[arch.gfx90a]\ntoolchain = 'clang-19'", source);
    project.build();
    assert_mentions(project.ir("gfx90a/f"), &["{ convergent nounwind }"]);
}
