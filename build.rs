//! Link options that shorten the start of the process on Linux, which is most of a run on a few Services.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let of_target = |name: &str| env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    // A static binary, such as a released one, has no loader to wait for.
    let is_static = of_target("FEATURE").contains("crt-static");
    if of_target("OS") != "linux" || of_target("ENV") != "gnu" || is_static {
        return;
    }
    // At a fixed address, the loader need not copy and patch fifty pages of pointers.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    // The kernel maps a file's cached pages 64 KiB at a time.
    println!("cargo::rustc-link-arg-bins=-Wl,-z,max-page-size=65536");
    // With the unwinder inside, libc is the only library to load.
    println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
}
