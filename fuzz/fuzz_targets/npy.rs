#![no_main]

#[allow(dead_code, reason = "only the reader is used")]
#[path = "../../crates/ukforge/src/commands/run/npy.rs"]
mod npy;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    if let Ok(offset) = npy::data_offset(file) {
        assert!((npy::MAGIC.len()..=file.len()).contains(&offset));
    }
});
