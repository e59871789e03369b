fn main() {
    ukforge_build::Build::new("arch.toml").run_in_build_script();
}
