//! Has the linker put the functions that usual runs execute side by side, which saves a run about 7 MB.

use std::env;

fn main() {
    let variable = |name| env::var(name).unwrap_or_default();
    println!("cargo::rerun-if-changed=layout.ld");
    // LLD and GNU ld read the script. Someone who has chosen a linker may have one that does not.
    let usual_linker = variable("RUSTC_LINKER").is_empty() && !variable("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if usual_linker && variable("CARGO_CFG_TARGET_OS") == "linux" && variable("PROFILE") == "release" {
        println!("cargo::rustc-link-arg-bins=-T{}/layout.ld", variable("CARGO_MANIFEST_DIR"));
    }
}
