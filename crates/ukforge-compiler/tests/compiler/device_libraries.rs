//! ROCm's device libraries, as the system has them: Debian's `rocm-device-libs`.

use ukforge_compiler::CacheStatus;

use crate::*;

fn tangent() -> Input {
    Input::hip("k.hip", "__global__ void k(float *p) { *p = tanf(*p); }")
}

#[test]
fn every_function_that_needs_them_links() {
    let input = Input::hip("library.hip", include_str!("hip/library.hip"));
    for (major, arch) in [(22, "gfx90a"), (19, "gfx1030")] {
        let output = uncached(toolchain(major), []).compile(&input, &options(arch)).unwrap();
        assert_eq!(output.log, "");
        assert_eq!(tool_text("llvm-nm-22 --undefined-only", &output.bytes), "");
        let exported = tool_text("llvm-nm-22 --dynamic -j", &output.bytes);
        assert!(exported.contains("library.kd") && !exported.contains("__oc"), "{exported}");
        // Without this argument, printf has nowhere to write.
        assert!(tool_text("llvm-readelf-22 -n", &output.bytes).contains("hidden_hostcall_buffer"));
    }
}

#[test]
fn flags_choose_their_modes() {
    let compiler = uncached(toolchain(22), []);
    let declaration = "extern const __attribute__((address_space(4))) bool __oclc_finite_only_opt;";
    let input = kernel(declaration, "*p = __oclc_finite_only_opt ? 0xf1717e : 0x5eed;");
    for (flags, value) in
        [("-O3", "0x5eed"), ("-ffast-math", "0xf1717e"), ("-ffast-math -fno-fast-math", "0x5eed")]
    {
        let code = assembly(&compiler, &input, options("gfx90a").flags(flags.split(' '))).unwrap();
        assert!(code.contains(value), "{flags}: {code}");
    }
}

#[test]
fn the_error_names_the_symbol_and_the_library() {
    let compiler = uncached(toolchain(22), []);
    let print = Input::hip("k.hip", "__global__ void k() { printf(\"hello\"); }");
    for (input, symbol, library) in
        [(tangent(), "`__ocml_tan_f32`", "ocml.bc"), (print, "`__ockl_printf_", "ockl.bc")]
    {
        let result = compiler.compile(&input, &without_rocm("gfx90a"));
        assert!(matches!(&result, Err(error @ Error::DeviceLibrary { .. }) if error.is_in_input()));
        assert_fails(result, &["k.hip for gfx90a", symbol, library, "ROCM_PATH"]);
    }
    let later = without_rocm("gfx90a").allow_undefined();
    assert!(assembly(&compiler, &tangent(), later).unwrap().contains("__ocml_tan_f32"));
}

#[test]
fn a_named_root_is_used_and_a_change_in_it_is_a_miss() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("lib/amdgcn/bitcode");
    fs::create_dir_all(&folder).unwrap();
    let compiler =
        Compiler::new(toolchain(22), []).with_cache(Cache::at(root.path().join("cache")));
    let flag = format!("--rocm-path={}", root.path().display());
    let options = options("gfx942").flags([flag]).emit(Emit::Assembly);
    for (value, bits, status) in [
        ("3.0", "0x40400000", CacheStatus::Miss),
        ("3.0", "0x40400000", CacheStatus::Hit),
        ("5.0", "0x40a00000", CacheStatus::Miss),
    ] {
        let library = format!(
            "source_filename = \"ocml\"
             target triple = \"amdgcn-amd-amdhsa\"
             define linkonce_odr float @__ocml_tan_f32(float %x) {{ ret float {value} }}"
        );
        fs::write(folder.join("ocml.bc"), tool("llvm-as-22 -o -", library.as_bytes())).unwrap();
        let output = compiler.compile(&tangent(), &options).unwrap();
        assert_eq!(output.cache, status);
        assert!(String::from_utf8(output.bytes).unwrap().contains(bits));
    }
    fs::write(folder.join("ocml.bc"), "damaged").unwrap();
    assert_fails(compiler.compile(&tangent(), &options), &["ocml.bc"]);
}
