#![no_main]

#[allow(dead_code, reason = "problems are not shown")]
#[path = "../../crates/ukforge/src/commands/iree/mlir/mod.rs"]
mod mlir;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let lines = |text: &[u8]| text.split(|&byte| byte == b'\n').count();
    let objects = [mlir::Object { path: "a.bc".into(), data: vec![1, 2] }];
    if let Ok(attached) = mlir::attach(file, &objects) {
        assert_eq!(lines(&attached), lines(file));
    }
});
