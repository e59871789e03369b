//! Estimates of time: `ukforge run --timing` and `ukforge compare`.

mod declared;
mod reports;

use serde_json::Value;

use crate::Folder;

const OPERANDS: &str = "out=in.bin:2000000 out=out.bin:2000000";

/// With `fast.hsaco` and `slow.hsaco`.
fn pairs(arch: &str) -> Folder {
    let folder = Folder::new();
    folder.write("pairs.c", include_str!("pairs.c"));
    for (name, slow) in [("fast", 0), ("slow", 1)] {
        folder
            .ukforge(&format!("compile --arch {arch} pairs.c -o {name}.hsaco -- -g -DSLOW={slow}"))
            .exits(0);
    }
    folder
}

fn ranks(ranking: &Value) -> Vec<(&str, u64)> {
    let variants = ranking["variants"].as_array().unwrap().iter();
    variants.map(|own| (own["name"].as_str().unwrap(), own["rank"].as_u64().unwrap())).collect()
}

#[track_caller]
fn fast_wins(folder: &Folder, launch: &str) {
    let compare = format!("compare slow.hsaco fast.hsaco --json --kernel {launch} -- {OPERANDS}");
    let ranking = &folder.ukforge(&compare).exits(0).json()[0];
    assert_eq!(ranks(ranking), [("fast.hsaco", 1), ("slow.hsaco", 2)], "{launch}: {ranking}");
}

#[test]
fn pairs_whose_order_is_known_rank_rightly() {
    for arch in ["gfx942", "gfx950", "gfx90a", "gfx1100", "gfx1201"] {
        let folder = pairs(arch);
        for kernel in ["coalescing", "banks", "occupancy --groups 2432", "spills"] {
            fast_wins(&folder, &format!("{kernel} --threads 256"));
        }
        if arch == "gfx942" {
            fast_wins(&folder, "prefetch");
            fast_wins(&folder, "dependence");
        }
    }
}

#[test]
fn data_that_workgroups_share_takes_no_launch_below_its_roofline() {
    let folder = Folder::new();
    let source = "#include <ukforge/device.h>
        UK_KERNEL void weigh(UK_GLOBAL uk_f32x4 *rows, UK_GLOBAL uk_f32x4 *weights) {
          uk_u32 at = uk_thread_id_x();
          uk_f32x4 x = rows[uk_workgroup_id_x() * 256 + at] * weights[at] + weights[256 + at];
          if (x.x + x.y + x.z + x.w == 1) weights[0] = x;
        }";
    folder.write("weigh.c", source);
    folder.ukforge("compile --arch gfx942 weigh.c -o weigh.hsaco").exits(0);
    let (groups, bytes) = (19_456, 19_456 * 4096);
    let launch = format!("--groups {groups} --threads 256 -- out=rows:{bytes} out=weights:8192");
    let run = folder.ukforge(&format!("run weigh.hsaco --timing --json {launch}")).exits(0).json();
    // AMD gives the MI300X 5.3 TB/s, and a clock of 2.1 GHz.
    let roofline = f64::from(bytes) / 5.3e12 * 2.1e9;
    assert!(run["timing"]["cycles"].as_f64().unwrap() >= roofline, "{roofline}");
}

#[test]
fn equal_variants_tie() {
    let folder = pairs("gfx942");
    std::fs::copy(folder.file("fast.hsaco"), folder.file("same.hsaco")).unwrap();
    let compare = "compare slow.hsaco fast.hsaco same.hsaco --kernel prefetch";
    let ranking = &folder.ukforge(&format!("{compare} --json -- {OPERANDS}")).exits(0).json()[0];
    assert_eq!(ranks(ranking), [("fast.hsaco", 1), ("same.hsaco", 1), ("slow.hsaco", 3)]);
    folder
        .ukforge(&format!("{compare} -- {OPERANDS}"))
        .exits(0)
        .prints("1 (tie)")
        .prints("estimated");
    assert!(!folder.file("out.bin").exists());
}
