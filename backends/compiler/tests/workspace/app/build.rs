fn main() {
    println!("cargo::rustc-check-cfg=cfg(users_flag)");
    println!("cargo::rerun-if-env-changed=LONG_COMMAND");
    // More than Linux takes on a command line, so that cargo and rustc both use a file.
    if std::env::var_os("LONG_COMMAND").is_some() {
        (0..700).for_each(|k| println!("cargo::rustc-link-arg=-Wl,--defsym=s{k}{}=0", "x".repeat(10_000)));
    }
}
