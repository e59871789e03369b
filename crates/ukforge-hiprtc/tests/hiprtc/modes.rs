//! Each choice of headers, on the kinds of source that the built-in one cannot take.

use std::{fs, os::unix::fs::symlink};

use ukforge_compiler::{CacheStatus, Input};

use crate::*;

fn kernel(before: &str, body: &str) -> Input {
    let head = "extern \"C\" __global__ void k(float *all)";
    Input::hip("k.hip", format!("{before}\n{head} {{ float &y = all[threadIdx.x]; {body}; }}"))
}

fn advice(input: &Input, headers: HipHeaders) -> String {
    let message = COMPILER.compile(input, &options("gfx942", headers)).unwrap_err().to_string();
    let named = message.split_once("try `--hip ").and_then(|(_, rest)| rest.split('`').next());
    named.unwrap_or_else(|| panic!("no advice: {message}")).into()
}

#[test]
#[ignore = "needs UKFORGE_TEST_TOOLCHAINS"]
fn hiprtcs_header_has_what_the_built_in_one_lacks() {
    let groups = "y = cooperative_groups::this_thread_block().thread_rank()";
    for (body, expected) in [
        (groups, Some([0.0, 1.0, 2.0, 3.0])),
        ("y = norm4df(y, y, y, y)", Some([2.0, 4.0, 6.0, 8.0])),
        ("y = jnf(0, 0 * y)", Some([1.0; 4])),
        ("y *= HIP_SQRT_TWO_F > 1", Some([1.0, 2.0, 3.0, 4.0])),
        // These need a runtime's heap, and a texture unit.
        ("*(void **)all = malloc(y)", None),
        ("y = tex1Dfetch<float>(*(hipTextureObject_t *)all, 1)", None),
    ] {
        let input = kernel("", body);
        assert_eq!(advice(&input, HipHeaders::Builtin), "hiprtc", "{body}");
        let output = COMPILER.compile(&input, &options("gfx90a", HipHeaders::Hiprtc)).unwrap();
        assert!(expected.is_none_or(|values| run_on_four(&output.bytes, "k") == values), "{body}");
    }
}

#[test]
#[ignore = "needs UKFORGE_TEST_TOOLCHAINS"]
fn a_whole_hipcc_source_gives_its_device_code() {
    let source = r#"
        #include <hip/hip_runtime.h>
        #include <algorithm>
        #include <cmath>
        #include <iostream>
        #include <vector>
        template <class T> __global__ void clamp(T *y) {
          y[threadIdx.x] = std::min(std::pow(y[threadIdx.x], T(2)), T(10));
        }
        int main() {
          std::vector<float> host(4);
          float *y;
          if (hipMalloc(&y, 16) != hipSuccess) std::cerr << "no memory\n";
          clamp<<<1, 4>>>(y);
          hipLaunchKernelGGL(clamp<float>, 1, 4, 0, 0, y);
        }"#;
    let input = Input::hip("main.hip", source);
    assert_eq!(advice(&input, HipHeaders::Builtin), "rocm");
    assert_eq!(advice(&input, HipHeaders::Hiprtc), "rocm");
    let folder = tempfile::tempdir().unwrap();
    let compiler = Compiler::new(toolchain(), []).with_cache(Cache::at(folder.path()));
    for status in [CacheStatus::Miss, CacheStatus::Hit] {
        let output = compiler.compile(&input, &options("gfx942", HipHeaders::Rocm)).unwrap();
        assert_eq!(output.cache, status);
        assert_eq!(run_on_four(&output.bytes, "_Z5clampIfEvPT_"), [1.0, 4.0, 9.0, 10.0]);
    }
}

#[test]
#[ignore = "needs UKFORGE_TEST_TOOLCHAINS"]
fn rocms_include_folder_on_the_path_breaks_nothing() {
    let includes = "#include <hip/hip_runtime.h>\n#include <hip/hip_fp16.h>";
    let input = kernel(includes, "y = __half2float(__hadd(__half(y), __half(y)))");
    for headers in [HipHeaders::Builtin, HipHeaders::Hiprtc, HipHeaders::Rocm] {
        let flag = format!("-I{}/include", rocm_with_includes().display());
        let output = COMPILER.compile(&input, &options("gfx942", headers).flags([flag])).unwrap();
        assert_eq!(run_on_four(&output.bytes, "k"), [2.0, 4.0, 6.0, 8.0], "{headers:?}");
    }
}

#[test]
#[ignore = "needs UKFORGE_TEST_TOOLCHAINS"]
fn an_upgrade_of_hiprtc_is_a_miss() {
    let root = tempfile::tempdir().unwrap();
    let name = "libhiprtc-builtins.so.6.3.42134";
    let library = fs::read(installed("hiprtc/lib/libhiprtc-builtins.so")).unwrap();
    symlink(name, root.path().join("libhiprtc-builtins.so")).unwrap();
    let compiler = Compiler::new(toolchain(), []).with_cache(Cache::at(root.path().join("cache")));
    let options = options("gfx942", HipHeaders::Hiprtc);
    let options = options.flags([format!("--rocm-path={}", root.path().display())]);
    let definition = b"HIP_ONE_F            1";
    let at = library.windows(definition.len()).position(|text| text == definition).unwrap();
    for (digit, status) in [(1, CacheStatus::Miss), (5, CacheStatus::Miss), (1, CacheStatus::Hit)] {
        let mut changed = library.clone();
        changed[at + definition.len() - 1] = b'0' + digit;
        fs::write(root.path().join(name), changed).unwrap();
        let output = compiler.compile(&kernel("", "y = HIP_ONE_F"), &options).unwrap();
        assert_eq!(run_on_four(&output.bytes, "k"), [f32::from(digit); 4]);
        assert_eq!(output.cache, status);
    }
}
