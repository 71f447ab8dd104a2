//! Link options that shorten the start of the process on Linux, which is most of a run on a few Services.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed=start_order.ld");
    if variable("CARGO_CFG_TARGET_OS") != "linux" || variable("PROFILE") != "release" {
        return;
    }
    let order = Path::new(&variable("CARGO_MANIFEST_DIR")).join("start_order.ld");
    // The kernel maps a file's cached pages 64 KiB at a time, so the functions that run should share such blocks.
    add_link_argument("-Wl,-z,max-page-size=65536");
    add_link_argument(&format!("-T{}", order.display()));

    // A static binary, such as a released one, has no loader to wait for.
    let is_static = variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    if variable("CARGO_CFG_TARGET_ENV") != "gnu" || is_static {
        return;
    }
    // At a fixed address, the loader need not copy and patch fifty pages of pointers.
    add_link_argument("-no-pie");
    // With the unwinder inside, libc is the only library to load.
    if links_with("-lstatic:-bundle=gcc_eh") {
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
}

fn add_link_argument(argument: &str) {
    if links_with(&format!("-Clink-arg={argument}")) {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
}

/// Whether an empty program links with this flag of rustc's. Some linkers, such as mold, take no script.
fn links_with(flag: &str) -> bool {
    let folder = variable("OUT_DIR");
    let source = Path::new(&folder).join("empty.rs");
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(&source).arg(flag).stderr(Stdio::null());
    rustc.args(["--out-dir", &folder, "--target", &variable("TARGET")]);
    let users_flags = variable("CARGO_ENCODED_RUSTFLAGS");
    rustc.args(users_flags.split('\x1f').filter(|it| !it.is_empty()));
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    fs::write(&source, "fn main() {}").is_ok() && rustc.status().is_ok_and(|it| it.success())
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}
