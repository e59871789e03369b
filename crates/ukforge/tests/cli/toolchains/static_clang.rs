//! A clang with no shared libLLVM. The one here is a program that links no LLVM, in a root that has
//! no library, and hands its arguments on to clang 22.

use super::*;

const HIP: &str = "template <int N> __device__ int times(int x) { return N * x; }
    extern \"C\" __global__ void k(int *out) { out[threadIdx.x] = times<3>(threadIdx.x) + blockDim.x; }";

fn folder() -> Folder {
    let (folder, root) = (Folder::new(), root_of(22));
    let main = format!(
        "int main(int, char **argv) {{ return execv(argv[0] = \"{root}/bin/clang\", argv); }}"
    );
    folder.write("main.c", &format!("#include <unistd.h>\n{main}"));
    folder.shell(&format!(
        "mkdir -p rocm/bin rocm/lib; cc main.c -o rocm/bin/clang
         ln -s {root}/bin/ld.lld rocm/bin; ln -s {root}/lib/clang rocm/lib"
    ));
    folder.write("k.hip", HIP);
    folder.env_inside("UKFORGE_CLANG", "rocm/bin/clang").env("UKFORGE_CACHE", "cache")
}

#[test]
fn it_compiles_c_and_hip_through_the_cache() {
    let folder = folder();
    assert_eq!(folder.words_from("--arch gfx942 k.hip"), for_each_thread(|i| 3 * i + 64));
    let wave64 =
        folder.words_from("--arch gfx1100 --wave-size 64 k.hip -- -mcode-object-version=6");
    assert_eq!(wave64, for_each_thread(|i| 3 * i + 64));
    folder.ukforge("inspect k.hsaco").prints("Code object v6 for gfx1100");

    folder.write("other.ll", "define i32 @other(i32 %x) { ret i32 %x }");
    folder.write("k.c", "#include \"value.h\"\nint other(int);
        __attribute__((amdgpu_kernel)) void k(int *out) { out[__builtin_amdgcn_workitem_id_x()] = other(VALUE); }");
    for value in [3, 4] {
        folder.write("value.h", &format!("#define VALUE {value}"));
        assert_eq!(folder.words_from("--arch gfx942 k.c other.ll"), [value; 64]);
        let again = folder.ukforge("compile --json --arch gfx942 k.c other.ll -o k.hsaco").json();
        assert_eq!(again["cache"], "hit");
    }

    folder.write(
        "reduce.c",
        &kernel("int __ockl_wfred_min_i32(int);", "__ockl_wfred_min_i32(100 - i)"),
    );
    let root = root_of(22);
    let folder = folder.env("CONDA_PREFIX", &root);
    assert_eq!(folder.words_from("--arch gfx90a reduce.c"), [37; 64]);
}

#[test]
fn budgets_limits_and_errors_hold() {
    let folder = folder();
    folder.write("heavy.c", include_str!("../../inputs/heavy_kernel.c"));
    let heavy = "compile --arch gfx90a heavy.c -o k.hsaco --timeout 1.5 -- -O1 -DN=512";
    folder.ukforge(heavy).exits(1).complains("over the time budget of 1.5 s");
    folder
        .ukforge("compile --arch gfx942 k.hip -o k.hsaco --max-vgprs 1")
        .exits(1)
        .complains("over a limit");
    folder.write("k.c", &kernel("int missing(void);", "missing()"));
    folder.ukforge("compile --arch gfx942 k.c -o k.hsaco").exits(1).complains("`missing`");
    assert!(!folder.file("k.hsaco").exists());
}

#[test]
fn work_that_needs_the_library_says_so_and_names_a_toolchain() {
    let folder = folder();
    folder.ukforge("init").exits(0);
    folder.ukforge("compile --arch gfx942 k.hip -o k.hsaco").exits(0);
    folder.write(
        "sum.c",
        &kernel("float uk_amdgpu_wave_sum_f32(float);", "uk_amdgpu_wave_sum_f32(i)"),
    );
    for (arguments, work) in [
        ("build", "building ukernels"),
        ("test", "building ukernels"),
        (
            "compile --arch gfx942 sum.c -o sum.hsaco",
            "linking the ukernel `uk_amdgpu_wave_sum_f32`",
        ),
        ("compile --arch gfx942 k.hip -o k.s --emit asm", "any output but a code object"),
        ("compile --arch gfx942 k.hip -o split.hsaco --split-kernels", "splitting kernels"),
        ("run k.hsaco --kernel k --groups 1 --threads 64 out=y:256", "the simulator"),
        ("profile --arch gfx942 k.hip", "profiling"),
    ] {
        let run = folder.ukforge(arguments);
        assert_ne!(run.status, 0, "{arguments}");
        run.complains(&format!("{work} needs a shared libLLVM")).complains("set UKFORGE_CLANG=/");
    }
    folder.ukforge("doctor").exits(0).prints("no shared libLLVM").prints("set UKFORGE_CLANG=/");
}
