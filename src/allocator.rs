//! The binary's allocator. A plan is mostly small allocations.
//!
//! Huge pages save a fleet a tenth of its time, and to clear the first of them takes longer than planning a Service.
//! So the first few megabytes come in small pages, and all after them in huge ones.

use std::ffi::c_long;
use std::hint::black_box;

use mimalloc::sys::{mi_option_allow_thp, mi_option_arena_reserve};
use mimalloc::{Arena, MiMalloc, ReserveOptions, option_get, option_set};

#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

const SMALLEST_ARENA: usize = 32 << 20;
const IN_SMALL_PAGES: usize = 6 << 20;
/// mimalloc's own default.
const LATER_ARENAS_KIB: c_long = 1 << 20;

pub fn prepare() {
    // Without the setting of `.cargo/config.toml`, the first arena was made before `main`, and is all that is used.
    if option_get(mi_option_arena_reserve) != 0 {
        return;
    }
    let huge_pages = option_get(mi_option_allow_thp);
    option_set(mi_option_allow_thp, 0);
    let options = ReserveOptions {
        commit: true,
        ..ReserveOptions::default()
    };
    let first_arena = Arena::reserve_from_os(SMALLEST_ARENA, options);
    option_set(mi_option_allow_thp, huge_pages);
    option_set(mi_option_arena_reserve, LATER_ARENAS_KIB);

    if first_arena.is_some() {
        // This takes up the rest of the arena. It is never written, and so uses no memory.
        let filler = Vec::<u8>::with_capacity(SMALLEST_ARENA - IN_SMALL_PAGES);
        std::mem::forget(black_box(filler));
    }
}
