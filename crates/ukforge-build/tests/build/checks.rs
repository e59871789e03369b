//! What is refused at build time, and what only looks wrong.

use ukforge_build::Error;

use crate::project::*;

#[test]
fn a_source_that_would_fail_in_a_consumer_fails_here() {
    let long_name = format!("void {}(void) {{}}", "x".repeat(201));
    let cases: &[(&str, &[&str])] = &[
        ("int f(void) { return }", &["does not compile", "a.c:1:"]),
        ("#include <stdio.h>", &["stdio.h"]),
        (r#"void f(void) { asm("v_typo v0"); }"#, &["`f`", "does not assemble", "v_typo"]),
        (r#"void f(void) { asm("s_wait_loadcnt 0"); }"#, &["does not assemble"]),
        (r#"void f(int n) { asm("s_nope %0" :: "i"(n)); }"#, &["does not assemble", "s_nope"]),
        ("double f(double x) { return __builtin_sin(x); }", &["math in `f` does not assemble"]),
        (r#"void f(void) { asm("v_mov_b32 v0, vv1" ::: "v0"); }"#, &["`f` uses `vv1`"]),
        ("int g(void); int f(void) { return g(); }", &["`f` uses `g`, which is undefined"]),
        ("extern int v; int f(void) { return v; }", &["`f` uses `v`"]),
        (
            "static int n; int f(void) { return ++n; } int g(void) { return n; }",
            &["`n`", "`f`, `g`"],
        ),
        ("int f(void) { static int n; return ++n; } int g(void) { return f(); }", &["own copy"]),
        (
            "int n; int *const p[] = {&n, 0}; int f(int i) { return *p[i]; } void g(void) { n++; }",
            &["`n`"],
        ),
        ("int f(int n) { return n < 2 ? n : f(n - 1) * f(n - 2) + 1; }", &["calls itself"]),
        (r#"asm("s_nop 0"); void f(void) {}"#, &["assembly at file scope"]),
        (r#"void f(void) {} void g(void) __attribute__((alias("f")));"#, &["alias `g`"]),
        (r#"void f(void) asm("../up"); void f(void) {}"#, &["cannot name a file"]),
        (r#"void f(void) asm("llvm.f"); void f(void) {}"#, &["intrinsics"]),
        ("void f(void) {} void F(void) {}", &["letter case"]),
        (&long_name, &["200 bytes"]),
    ];
    for (source, parts) in cases {
        let project = Project::of(ONE_ARCH, source);
        let Err(error) = project.plan().run() else { panic!("this was accepted: {source}") };
        assert!(error.is_in_sources(), "{error}");
        assert_mentions(&error, &["ukernels/a.c for gfx90a"]);
        assert_mentions(&error, parts);
        assert!(project.outputs().is_empty());
    }
}

#[test]
fn assembly_that_is_only_valid_once_inlined_is_accepted() {
    let source = r#"
        int scalar(int x) { int y; asm("s_not_b32 %0, %1" : "=s"(y) : "s"(x) : "scc"); return y; }
        void immediate(int n) { asm volatile("s_nop %0" :: "i"(n)); }
        int never_zero(int x, int n) {
            asm("v_mov_b32_dpp %0, %0 row_shr:%1" : "+v"(x) : "i"(n));
            return x;
        }
        int mixed(int x, int n) {
            asm volatile(".if %0 & 3\n.error \"unaligned\"\n.endif" :: "i"(n));
            return never_zero(x, n);
        }
        void unique_label(void) { asm volatile("s_branch done%=\ndone%=:" :); }"#;
    let project = Project::of(TWO_ARCHS, source);
    assert_eq!(project.warnings(), "");
    assert_eq!(project.ukernels().len(), 10);
}

#[test]
fn a_label_that_a_second_call_would_repeat_is_a_warning() {
    let project = Project::of(ONE_ARCH, r#"void f(void) { asm("s_branch done\ndone:"); }"#);
    assert_mentions(project.warnings(), &["`f`", "only once"]);
}

#[test]
fn names_that_clash_between_sources_name_both() {
    let cases = [
        ("void f(void) {}", "void f(void) {}", "`f` is defined twice"),
        ("int v; int f(void) { return v; }", "int v = 1;", "`v` is defined twice"),
        ("void f(void) {}", "int f_query_size(void) { return 1; }", "is a query of `f`"),
    ];
    for (first, second, cause) in cases {
        let project = Project::of(ONE_ARCH, first);
        // The first source's symbols then come from the saved state.
        project.build();
        project.write("ukernels/b.c", second);
        let error = project.error();
        assert!(matches!(error, Error::Symbol { .. }));
        assert_mentions(error, &["ukernels/a.c", "ukernels/b.c", cause]);
    }
}

#[test]
fn odd_but_harmless_names_and_variables_are_accepted() {
    let files = [
        ("ukernels/-a #$é.c", "void größe(void) {} void a$b(void) {} void match(void) {}"),
        ("ukernels/b.c", "static int n; int count(void) { return ++n; }"),
        (
            "ukernels/c.c",
            "static int n; int f(void) { return ++n; } int f_query_n(void) { return n; }",
        ),
    ];
    let project = Project::new(ONE_ARCH, &files);
    project.build();
    let names = ["a$b", "count", "f", "größe", "match"];
    assert_eq!(project.ukernels(), names.map(|name| format!("gfx90a/{name}")));
    assert_eq!(project.build(), 0);
}
