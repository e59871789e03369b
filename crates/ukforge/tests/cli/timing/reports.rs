//! What one estimate says, as text, JSON, a trace and a page.

use serde_json::Value;

use super::{OPERANDS, pairs};

const SERIAL_LOAD: &str = "uk_f16x4 now = SLOW";

#[test]
fn an_estimate_names_what_bounds_a_kernel_and_is_the_same_each_time() {
    let folder = pairs("gfx942");
    let run = |launch: &str| folder.ukforge(&format!("run --timing {launch} {OPERANDS}")).exits(0);
    let timing = |launch: &str| run(&format!("--json {launch}")).json()["timing"].take();

    let serial = timing("slow.hsaco --kernel prefetch");
    assert_eq!(serial, timing("slow.hsaco --kernel prefetch"));
    assert_eq!((&serial["estimate"], &serial["product"]), (&true.into(), &"MI300X".into()));
    assert_eq!(serial["bound"], "memory stalls");
    assert_eq!(timing("slow.hsaco --kernel banks --threads 256")["bound"], "lds throughput");

    // By AMD's matrix instruction calculator, each of its 1,024 MFMAs takes 16 cycles.
    let busy = timing("fast.hsaco --kernel dependence --threads 256");
    assert_eq!(busy["bound"], "matrix throughput");
    let in_pipe = busy["cycles"].as_f64().unwrap() * busy["pipes"]["matrix"].as_f64().unwrap();
    assert_eq!(in_pipe.round(), 1024.0 * 16.0);

    run("slow.hsaco --kernel prefetch --product mi308x")
        .prints("Estimated for the MI308X")
        .prints("s_waitcnt vmcnt(0)")
        .prints("pairs.c:");
}

#[test]
fn a_product_must_run_the_code_and_an_arch_without_evidence_says_so() {
    let run = format!("run fast.hsaco --kernel coalescing --timing {OPERANDS}");
    let folder = pairs("gfx1100");
    folder.ukforge(&run).exits(0).prints("has not been held against hardware");
    folder
        .ukforge(&format!("{run} --product MI300X"))
        .exits(2)
        .complains("does not run code for gfx1100");
    folder.ukforge(&format!("{run} --product H100")).exits(2).complains("MI355X");
    pairs("gfx1030").ukforge(&run).exits(2).complains("gfx1030");
}

#[test]
fn a_huge_grid_is_sampled() {
    let folder = pairs("gfx942");
    let cycles = |groups: u64| {
        let run =
            format!("run fast.hsaco --kernel spills --groups {groups} --timing --json {OPERANDS}");
        folder.ukforge(&run).exits(0).json()["timing"]["cycles"].as_f64().unwrap()
    };
    let ratio = cycles(30_400_000) / cycles(30_400);
    assert!((990.0..1010.0).contains(&ratio), "{ratio}");
}

#[test]
fn a_trace_has_each_waves_spans_in_order() {
    let folder = pairs("gfx942");
    let run = "run slow.hsaco --kernel prefetch --timing-trace trace.json";
    folder.ukforge(&format!("{run} {OPERANDS}")).exits(0);
    let trace: Value = serde_json::from_slice(&folder.read("trace.json")).unwrap();
    let spans: Vec<_> =
        trace["traceEvents"].as_array().unwrap().iter().filter(|own| own["ph"] == "X").collect();
    assert!(spans.iter().filter(|own| own["name"] == "stall: memory").count() >= 32);
    assert!(spans.is_sorted_by_key(|own| own["ts"].as_f64().unwrap()));
}

#[test]
#[ignore = "needs chromium"]
fn a_browser_shows_the_page_and_a_source_stays_text() {
    let folder = pairs("gfx942");
    let hostile = "// </script><b id=injected>{{data}}</b>\n";
    folder.write("pairs.c", &(include_str!("pairs.c").to_owned() + hostile));
    let run = "run slow.hsaco --kernel prefetch --timing-page page.html";
    folder.ukforge(&format!("{run} {OPERANDS}")).exits(0);
    let shown = folder.shell(
        r#"chromium --headless --no-sandbox --disable-background-networking --user-data-dir=profile \
           --dump-dom "file://$PWD/page.html""#,
    );
    // What follows is the page's own data and script.
    let (page, _) = shown.stdout.split_once("<script").unwrap();
    assert!(page.contains("prefetch on the MI300X, estimated") && page.contains(SERIAL_LOAD));
    assert!(page.contains("&lt;/script&gt;&lt;b id=injected&gt;{{data}}"));
    // The script's last step chooses the instruction that stalls longest.
    let chosen = page.split("<tr").filter(|row| row.contains(r#"class="chosen""#));
    assert_eq!(chosen.filter(|row| row.contains("s_waitcnt vmcnt(0)")).count(), 1);
}

#[test]
fn the_sample_leaves_the_runs_global_variables_alone() {
    let folder = crate::Folder::new();
    folder.write("k.c", &crate::kernel("UK_GLOBAL int launches[64];", "++launches[i]"));
    folder.ukforge("compile --arch gfx942 k.c -o k.hsaco").exits(0);
    folder.ukforge("run k.hsaco --timing out=y:256").exits(0);
    assert_eq!(folder.read("y"), 1_u32.to_le_bytes().repeat(64));
}
