#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    ukforge_test::fuzzing::expression(text);
});
