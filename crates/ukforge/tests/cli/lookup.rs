use serde_json::json;

use crate::*;

/// Looking up must work with no clang at all.
fn without_clang() -> Folder {
    Folder::new().env("UKFORGE_CLANG", "/no/such/clang")
}

#[test]
fn list_shows_a_matrix_or_json() {
    let folder = without_clang();
    let matrix = folder.ukforge("list").exits(0).stdout;
    let cells = |start: &str| {
        matrix.lines().find(|line| line.starts_with(start)).unwrap().split_whitespace()
    };
    let with_mma: Vec<_> =
        cells("ukernel").zip(cells(MMA)).filter(|(_, cell)| *cell == "yes").collect();
    assert_eq!(with_mma, [("gfx942", "yes"), ("gfx950", "yes")]);

    let entries = folder.ukforge("list --arch mi300x --json").exits(0).json();
    let entries = entries.as_array().unwrap();
    assert!(entries.iter().all(|entry| entry["arch"] == "gfx942" && entry["wave_size"] == 64));
    let argmax = entries.iter().find(|entry| entry["name"] == ARGMAX).unwrap();
    assert_eq!(argmax["signature"], "void (ptr, i64, ptr, i64, ptr, i64, i64, i1)");
    assert_eq!(
        folder.ukforge("list --arch gfx900 --json").exits(1).complains("gfx942").json(),
        json!([])
    );
}

#[test]
fn query_answers_through_its_exit_status() {
    let folder = without_clang();
    let answer = folder
        .ukforge(&format!("query --arch gfx942:sramecc+:xnack- {MMA} --json"))
        .exits(0)
        .json();
    assert_eq!((&answer["supported"], &answer["ukernel"]["name"]), (&json!(true), &json!(MMA)));
    for (arguments, code) in [
        (format!("--arch gfx942 {ARGMAX}x"), "unknown-ukernel"),
        (format!("--arch gfx1100 {MMA}"), "not-on-arch"),
        (format!("--arch gfx900 {ARGMAX}"), "arch-not-embedded"),
        (format!("--arch gfx1100 --wave-size 64 {ARGMAX}"), "wave-size"),
        (format!("--arch gfx942 --llvm 18 {ARGMAX}"), "newer-bitcode"),
    ] {
        folder.ukforge(&format!("query {arguments}")).exits(1).prints("is not supported");
        let answer = folder.ukforge(&format!("query {arguments} --json")).exits(1).json();
        assert_eq!(
            (&answer["supported"], &answer["refusal"]["code"]),
            (&json!(false), &json!(code))
        );
    }
    folder
        .ukforge(&format!("query --arch gfx942 {ARGMAX}x"))
        .prints(&format!("did you mean `{ARGMAX}`?"));
    folder
        .ukforge(&format!("query --arch gfx924 {ARGMAX}"))
        .exits(2)
        .complains("did you mean `gfx942`?");
    folder
        .ukforge(&format!("query --arch gfx942 --wave-size 32 {ARGMAX}"))
        .exits(2)
        .complains("cannot run wave32");
}

#[test]
fn extract_writes_the_bitcode_or_nothing() {
    let folder = without_clang();
    folder.ukforge(&format!("extract --arch gfx942 {MMA} -o new/mma.bc")).exits(0);
    let symbols = folder.tool("llvm-nm-22", "-gj new/mma.bc").stdout;
    assert_eq!(symbols, format!("{MMA}\n{MMA}_query_shared_memory_bytes\n"));
    folder.write("old.bc", "old");
    folder
        .ukforge(&format!("extract --arch gfx1100 {MMA} -o old.bc"))
        .exits(1)
        .complains("only on gfx942");
    assert_eq!(folder.read("old.bc"), b"old");
    folder
        .ukforge(&format!("extract --arch gfx942 {MMA} -o /dev/full"))
        .exits(2)
        .complains("No space left");
}

#[test]
fn from_reads_a_users_own_build() {
    let folder = Folder::new();
    folder.write("arch.toml", "[arch.gfx1031]");
    folder.write(
        "ukernels/a.c",
        "void tile(void) {} int tile_query_bytes(int a, int b) { return a - b; }",
    );
    folder.ukforge("build --out built").exits(0);
    let names = folder.ukforge("list --from built --json").json();
    assert_eq!((names.as_array().unwrap().len(), &names[0]["name"]), (1, &json!("tile")));
    folder.ukforge(&format!("query --from built --arch gfx1031 {ARGMAX}")).exits(1);
    let value =
        folder.ukforge("query --from built --arch gfx1031 tile_query_bytes --eval -3,4").exits(0);
    assert_eq!(value.stdout, "-7\n");
    folder.ukforge("extract --from built --arch gfx1031 tile -o tile.bc").exits(0);
    assert!(folder.read("tile.bc") == folder.read("built/gfx1031/tile.bc"));

    folder.write("built/gfx1031/tile.bc", "damaged");
    folder.ukforge("list --from built").exits(2).complains("tile.bc").complains("ukforge build");
    folder.ukforge("list --from nowhere").exits(2).complains("nowhere/toc.json");
}
