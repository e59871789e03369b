#![no_main]

#[path = "../../crates/ukforge/src/commands/iree/dump.rs"]
mod dump;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for (name, arch) in dump::attached(text) {
        assert!(text.contains(&format!("{name}.{arch}.bc")));
    }
    assert!(dump::calls(text).iter().all(|call| call.ukernel.starts_with("iree_uk_")));
    assert!(dump::target_id(text).is_none_or(|id| !id.contains('"')));
});
