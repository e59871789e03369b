#![no_main]

use ukforge_toc::Target;

libfuzzer_sys::fuzz_target!(|text: &str| {
    match text.parse::<Target>() {
        Ok(target) => assert_eq!(target.to_string().parse(), Ok(target)),
        Err(error) => assert_ne!(error.to_string(), ""),
    }
});
