//! `profile` and `compile` on a whole command.

use serde_json::json;

use super::*;

fn whole(archs: &str, depth: u32) -> String {
    format!(
        "-- {CLANG} {HIP} --offload-arch={archs} -DDEPTH={depth} -O1 -fPIC -MD -c tiles.hip -o t.o"
    )
}

/// The shim must not be built again for each test.
fn folder() -> Folder {
    super::folder().env("UKFORGE_RESIDENT", "0")
}

#[test]
fn several_archs_give_a_bundle_that_clangs_own_tool_reads() {
    let folder = folder();
    let compile =
        |archs| folder.ukforge(&format!("compile --json {}", whole(archs, 2))).exits(0).json();
    assert_eq!(compile("gfx90a")["output"], "t.hsaco");
    let both = compile("gfx90a,gfx1100");
    assert_eq!(
        json!([both[0]["arch"], both[0]["cache"], both[1]["cache"]]),
        json!(["gfx1100", "miss", "hit"])
    );
    folder.shell(
        "clang-offload-bundler-22 --unbundle --type=o --input=t.hipfb --output=out \
           --targets=hipv4-amdgcn-amd-amdhsa--gfx90a
         cmp out t.hsaco; test ! -e t.o -a ! -e t.d",
    );
    folder.ukforge("compile -o o -- -O3").exits(2).complains("whole command");
    folder
        .ukforge(&format!("compile {}", whole("gfx90a -Dwalk=", 2)))
        .exits(1)
        .complains("error: ");
}

#[test]
fn each_arch_is_profiled_with_its_front_end() {
    let report =
        folder().ukforge(&format!("profile --json --diagnose {}", whole("gfx90a,gfx942", 8)));
    let runs = report.exits(0).json()["runs"].take();
    for (run, target) in [(&runs[0], "gfx90a"), (&runs[1], "gfx942")] {
        let found = json!([run["target"], run["phases"][0]["name"], run["findings"][0]["cause"]]);
        assert_eq!(found, json!([target, "front end", "rolled-loops"]));
    }
}
