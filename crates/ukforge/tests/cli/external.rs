//! Symbols that a ukernel leaves to its consumer, and device libraries that are linked into it.
//!
//! The arch is gfx90a, which even Debian's old device libraries know.

use crate::*;

const WAVE_MIN: &str = "int __ockl_wfred_min_i32(int);
                        int wave_min(int x) { return __ockl_wfred_min_i32(x); }
                        int alone(int x) { return x; }";

fn built(settings: &str, source: &str) -> Folder {
    let folder = Folder::new();
    folder.write("arch.toml", &format!("{settings}\n[arch.gfx90a]"));
    folder.write("ukernels/a.c", source);
    folder.ukforge("build --out out").exits(0);
    folder
}

fn external_of(folder: &Folder, name: &str) -> Value {
    let query = format!("query --json --from out --arch gfx90a {name}");
    folder.ukforge(&query).exits(0).json()["ukernel"]["external"].take()
}

#[test]
fn they_are_recorded_shown_and_resolved() {
    let folder = built("external = ['__ockl_*']", WAVE_MIN);
    assert_eq!(external_of(&folder, "wave_min"), serde_json::json!(["__ockl_wfred_min_i32"]));
    assert_eq!(external_of(&folder, "alone"), serde_json::json!([]));
    folder.ukforge("list --from out").prints("wave_min  __ockl_wfred_min_i32");
    folder
        .ukforge("query --from out --arch gfx90a wave_min")
        .prints("external   __ockl_wfred_min_i32");

    folder.write("k.c", &kernel("int wave_min(int);", "wave_min(100 - i)"));
    assert_eq!(folder.words_from("--arch gfx90a --from out k.c"), [37; 64]);
    let later = "compile --arch gfx90a --from out k.c --emit asm --allow-undefined -o -";
    folder.ukforge(later).exits(0).prints("__ockl_wfred_min_i32");
}

#[test]
fn only_the_named_ones_may_stay_undefined() {
    let folder = Folder::new();
    folder.write("ukernels/a.c", WAVE_MIN);
    let group = "[group.g]\nsources = ['ukernels']";
    for (manifest, status) in [
        ("[arch.gfx90a]".into(), 1),
        ("external = ['__ocml_*', '__ockl_wfred_min']\n[arch.gfx90a]".into(), 1),
        ("[arch.gfx90a]\nexternal = ['__ockl_wfred_min_i32']".into(), 0),
        ("[arch.gfx90a]\nexternal = ['*']\n[arch.gfx942]".into(), 1),
        (format!("external = ['x']\n[arch.gfx90a]\n{group}\nexternal = ['*_min_*']"), 0),
    ] {
        folder.write("arch.toml", &manifest);
        let run = folder.ukforge("build").exits(status);
        if status == 1 {
            run.complains("`wave_min` uses `__ockl_wfred_min_i32`")
                .complains(r#"external = ["__ockl_*"]"#);
        }
    }
    folder.write("arch.toml", "external = ['a b']\n[arch.gfx90a]");
    folder.ukforge("build").exits(2).complains("arch.toml:1").complains("give a symbol");
}

#[test]
fn the_kernel_or_another_ukernel_can_define_one() {
    let folder = built("external = ['hook', 'z_*']", "int hook(int), z_twice(int);
                                                      int apply(int x) { return z_twice(hook(x)); }");
    folder.write("ukernels/z.c", "int z_twice(int x) { return 2 * x; }");
    folder.ukforge("build --out out").exits(0);
    let compile = "compile --arch gfx90a --from out k.c -o k.hsaco";

    folder.write("k.c", &kernel("int apply(int); int hook(int x) { return x + 5; }", "apply(i)"));
    assert_eq!(folder.words_from("--arch gfx90a --from out k.c"), for_each_thread(|i| 2 * i + 10));
    folder.write("k.c", &kernel("int apply(int);", "apply(i)"));
    folder.ukforge(compile).exits(1).complains("`hook`");
    folder.write("k.c", &kernel("int apply(int); long hook(long x) { return x; }", "apply(i)"));
    folder.ukforge(compile).exits(1).complains("`hook` is called as `i32 (i32)`");
}

#[test]
fn a_cached_kernel_follows_a_ukernel_that_only_another_one_calls() {
    let folder =
        built("external = ['inner']", "int inner(void); int outer(void) { return inner(); }");
    let folder = folder.env("UKFORGE_CACHE", "cache");
    folder.write("k.c", &kernel("int outer(void);", "outer()"));
    for value in [3, 4] {
        folder.write("ukernels/inner.c", &format!("int inner(void) {{ return {value}; }}"));
        folder.ukforge("build --out out").exits(0);
        assert_eq!(folder.words_from("--arch gfx90a --from out k.c"), [value; 64]);
    }
}

#[test]
fn linked_in_libraries_leave_bitcode_that_stands_alone() {
    let folder = built("link-device-libraries = true", WAVE_MIN);
    assert_eq!(external_of(&folder, "wave_min"), serde_json::json!([]));
    let names = folder.ukforge("list --json --from out").json();
    assert_eq!(names.as_array().unwrap().len(), 2, "{names}");

    let folder = folder.env("HIP_DEVICE_LIB_PATH", "/nowhere");
    folder.write("k.c", &kernel("int wave_min(int);", "wave_min(100 - i)"));
    assert_eq!(folder.words_from("--arch gfx90a --from out k.c"), [37; 64]);
    folder.ukforge("build --out out").exits(2).complains("know gfx90a").complains("/nowhere");
}

#[test]
fn math_that_the_arch_lacks_comes_from_the_libraries() {
    let source = "float gelu(float x) { return .5f * x * (1 + __builtin_erff(x * .70710678f)); }
                  float squash(float x) { return __builtin_tanhf(x); }";
    let folder = Folder::new();
    folder.write("arch.toml", "[arch.gfx90a]");
    folder.write("ukernels/a.c", source);
    folder.ukforge("build").exits(1).complains(r#"external = ["__ocml_*"]"#);

    for settings in ["external = ['__ocml_*']", "link-device-libraries = true"] {
        let folder = built(settings, source);
        let value = "__builtin_bit_cast(int, i % 2 ? gelu(1) : squash(i / 16.0f))";
        folder.write("k.c", &kernel("float gelu(float), squash(float);", value));
        for (i, bits) in folder.words_from("--arch gfx90a --from out k.c").into_iter().enumerate() {
            // The first is the normal distribution's function at 1.
            let expected = if i % 2 == 1 { 0.841_344_7 } else { (i as f32 / 16.0).tanh() };
            assert!((f32::from_bits(bits) - expected).abs() < 1e-6, "{settings}: thread {i}");
        }
    }
}

#[test]
fn a_change_in_linked_in_libraries_builds_again() {
    let folder =
        Folder::new().env("UKFORGE_CACHE", "cache").env_inside("HIP_DEVICE_LIB_PATH", "libs");
    folder.write("arch.toml", "link-device-libraries = true\n[arch.gfx90a]");
    folder.write("ukernels/a.c", "int __ocml_value(void); int f(void) { return __ocml_value(); }");
    folder.write("k.c", &kernel("int f(void);", "f()"));
    for value in [3, 4] {
        folder.write(
            "libs/ocml.ll",
            &format!("define linkonce_odr i32 @__ocml_value() {{ ret i32 {value} }}"),
        );
        folder.tool("llvm-as-22", "libs/ocml.ll").exits(0);
        folder.ukforge("build --out out").exits(0);
        assert_eq!(folder.words_from("--arch gfx90a --from out k.c"), [value; 64]);
    }
}
