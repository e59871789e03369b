#![no_main]

libfuzzer_sys::fuzz_target!(|listing: &str| ukforge_wrap::fuzz_plan(listing));
