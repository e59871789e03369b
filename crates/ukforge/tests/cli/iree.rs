//! What `iree attach` picks and refuses. tests/iree gives its output to the real IREE.

use crate::Folder;

const MLIR: &str = "func.func @f() { return }\n";
const PARAMETERS: &str = "(float *, long, float *, long, int *, long, long, bool) {}";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("in.mlir", MLIR);
    folder
}

/// The paths of the objects in a file.
fn paths(folder: &Folder, file: &str) -> Vec<String> {
    let text = String::from_utf8(folder.read(file)).unwrap();
    text.split("path = \"").skip(1).map(|rest| rest.split('"').next().unwrap().into()).collect()
}

#[test]
fn what_iree_can_call_is_attached_once() {
    let folder = folder();
    folder
        .ukforge("iree attach --arch gfx1201 in.mlir -o out.mlir")
        .exits(0)
        .complains("6 ukernels");
    assert!(
        paths(&folder, "out.mlir").iter().all(|path| path.starts_with("iree_uk_amdgpu_argmax"))
    );
    let once = folder.read("out.mlir");
    folder.ukforge("iree attach --arch gfx1201 out.mlir -o out.mlir").exits(0);
    assert_eq!(folder.read("out.mlir"), once);

    let run = folder.ukforge("iree attach --arch gfx908 in.mlir -o out.mlir");
    run.exits(0).complains("Attached");

    let only = "--only iree_uk_amdgpu_argmax_f16i32 --only uk_amdgpu_argmax_f16i32";
    folder.ukforge(&format!("iree attach --arch MI300X in.mlir -o out.mlir {only}")).exits(0);
    assert_eq!(paths(&folder, "out.mlir"), ["iree_uk_amdgpu_argmax_f16i32.gfx942.bc"]);
}

#[test]
fn a_users_ukernels_are_checked() {
    let folder = folder();
    folder.write("arch.toml", "[arch.gfx942]");
    let attach = |source: &str| {
        folder.write("ukernels/own.c", &source.replace("(...)", PARAMETERS));
        folder.ukforge("build").exits(0);
        folder.ukforge("iree attach --arch gfx942 in.mlir -o out.mlir --from ukforge-out")
    };
    attach("void axpy() {}").exits(1).complains("none of the ukernels");
    attach("void uk_amdgpu_argmax_f32i32(int) {}").exits(1).complains("but it is `void (i32)`");
    attach("void uk_amdgpu_argmax_f32i32(...) void iree_uk_amdgpu_argmax_f32i32(...)")
        .exits(1)
        .complains("one name to IREE");
    assert!(!folder.file("out.mlir").exists());
    attach("void uk_amdgpu_argmax_f32i32(...) void iree_uk_amdgpu_argmax_f32i64(...) void uk_amdgpu_sort() {}")
        .exits(0)
        .complains("`uk_amdgpu_sort` is left out");
    let expected =
        ["f32i32", "f32i64"].map(|types| format!("iree_uk_amdgpu_argmax_{types}.gfx942.bc"));
    assert_eq!(paths(&folder, "out.mlir"), expected);
}

#[test]
fn refusals_give_their_reason() {
    let folder = folder();
    folder.write("open.mlir", "\nmodule {");
    for (arguments, status, reason) in [
        ("gfx1030 in.mlir", 1, "rejects gfx1030"),
        ("gfx1151 in.mlir", 1, "--on-demand"),
        ("gfx1100 open.mlir", 1, "open.mlir:2: this `{` is never closed"),
        ("gfx1100 in.mlir --only uk_amdgpu_multi_mma_wmmar3_f32_16x16x16_f16", 1, "no K size"),
        ("gfx942 in.mlir --only uk_amdgpu_argmax_f32i33", 1, "did you mean"),
        ("gfx942 absent.mlir", 2, "cannot read absent.mlir"),
    ] {
        let run = folder.ukforge(&format!("iree attach -o out.mlir --arch {arguments}"));
        run.exits(status).complains(reason);
    }
    assert!(!folder.file("out.mlir").exists());
}
