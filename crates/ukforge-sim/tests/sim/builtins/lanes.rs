//! Moves between lanes.

use super::{Cases, Wave, check};

const GFX9: &[&str] = &["gfx9"];

/// The lane that `lane` reads, by the bits of DPP_CTRL. The simulator only sees their names.
fn dpp_source(control: usize, lane: usize) -> Option<usize> {
    let (row, column, amount) = (lane / 16 * 16, lane % 16, control & 15);
    match control {
        0..=0xff => Some(lane / 4 * 4 + (control >> (lane % 4 * 2)) % 4),
        0x101..=0x10f => (column + amount < 16).then_some(lane + amount),
        0x111..=0x11f => column.checked_sub(amount).map(|column| row + column),
        0x121..0x130 => Some(row + (column + 16 - amount) % 16),
        0x130 => (lane < 63).then_some(lane + 1),
        0x134 => Some((lane + 1) % 64),
        0x138 => lane.checked_sub(1),
        0x13c => Some((lane + 63) % 64),
        0x140 => Some(row + 15 - column),
        0x141 => Some(lane / 8 * 8 + 7 - lane % 8),
        0x142 => row.checked_sub(1),
        0x143 => (lane >= 32).then_some(31),
        0x150..0x160 => Some(row + amount),
        0x160..0x170 => Some(row + (column ^ amount)),
        _ => unreachable!(),
    }
}

/// What a lane gives to others through the LDS crossbar.
fn offered(wave: &Wave, lane: usize) -> u32 {
    if wave.is_active(lane) { wave.a[lane] } else { 0 }
}

#[test]
fn dpp_obeys_masks_bounds_and_inactive_lanes() {
    check(|cases| {
        let mut controls = vec![0x1b, 0x72, 0x101, 0x10b, 0x111, 0x114, 0x123, 0x140, 0x141];
        if cases.is_for(GFX9) {
            controls.extend([0x130, 0x134, 0x138, 0x13c, 0x142, 0x143]);
        } else {
            controls.push(0x165);
            cases.across("__builtin_amdgcn_mov_dpp8(a, 026407153)", |wave, lane| {
                offered(wave, lane / 8 * 8 + [3, 5, 1, 7, 0, 4, 6, 2][lane % 8])
            });
        }
        controls.extend((!cases.is_for(&["gfx908"])).then_some(0x156));
        for control in controls {
            // The guides do not say what a broadcast gives the rows before its source.
            let rows = if matches!(control, 0x142 | 0x143) { 0xc } else { 0xf };
            for (rows, banks, zero) in
                [(rows, 0xf, true), (rows, 0xf, false), (rows & 0x9, 0x6, true)]
            {
                let moved = move |wave: &Wave, lane: usize| {
                    let is_on = rows >> (lane / 16) & 1 == 1 && banks >> (lane % 16 / 4) & 1 == 1;
                    let from = dpp_source(control, lane).filter(|&from| wave.is_active(from));
                    from.map(|from| wave.a[from]).or(zero.then_some(0)).filter(|_| is_on)
                };
                let dpp = |old| {
                    format!(
                        "__builtin_amdgcn_update_dpp({old}, a, {control}, {rows}, {banks}, {zero})"
                    )
                };
                cases.across(dpp("c"), move |wave, lane| moved(wave, lane).unwrap_or(wave.c[lane]));
                // LLVM folds this move into the subtraction.
                cases.across(format!("b - {}", dpp("0u")), move |wave, lane| {
                    wave.b[lane].wrapping_sub(moved(wave, lane).unwrap_or(0))
                });
            }
        }
    });
}

#[test]
fn swizzles_and_permutes_pick_their_lanes() {
    check(|cases| {
        swizzles(cases);
        // Before gfx12, RDNA treats a wave of 64 as two of 32.
        let most = if cases.is_for(&["gfx10", "gfx11"]) { 32 } else { 64 };
        cases.across("__builtin_amdgcn_ds_bpermute(b % 4096 + 8, a)", move |wave, lane| {
            let reach = wave.lanes.min(most);
            offered(wave, lane - lane % reach + (wave.b[lane] as usize / 4 + 2) % reach)
        });
        cases.across("__builtin_amdgcn_ds_permute(b * 4, a)", move |wave, lane| {
            let reach = wave.lanes.min(most);
            let sends = |&from: &usize| {
                wave.is_active(from) && from - from % reach + wave.b[from] as usize % reach == lane
            };
            (0..wave.lanes).rfind(sends).map_or(0, |from| wave.a[from])
        });
        cases.across("__builtin_amdgcn_readlane(a, 17)", |wave, _| wave.a[17]);
        cases.across("__builtin_amdgcn_readfirstlane(a)", |wave, _| {
            wave.a[wave.active.trailing_zeros() as usize]
        });
        cases.across(r#"ASM("v_writelane_b32 %0, 41, 5")"#, |wave, lane| {
            if lane == 5 { 41 } else { wave.c[lane] }
        });
        cases.across("__builtin_popcountll(__builtin_amdgcn_ballot_w64(a < b))", |wave, _| {
            let votes = |&lane: &usize| wave.is_active(lane) && wave.a[lane] < wave.b[lane];
            (0..wave.lanes).filter(votes).count() as u32
        });
        if !cases.is_for(GFX9) {
            row_permutes(cases);
        }
        if cases.is_for(&["gfx950"]) {
            row_swaps(cases);
        }
        if cases.is_for(&["gfx11", "gfx12"]) && super::lanes(cases.target) == 64 {
            cases.across("__builtin_amdgcn_permlane64(a)", |wave, lane| wave.a[(lane + 32) % 64]);
        }
    });
}

fn swizzles(cases: &mut Cases) {
    // One for each form in which LLVM prints the offset.
    for offset in [0x80b1, 0x401f, 0x1c1f, 0x00b8, 0x0000, 0x2a4d, 0xe000, 0xe010] {
        cases.across(format!("__builtin_amdgcn_ds_swizzle(a, {offset})"), move |wave, lane| {
            let reversed = |bits: u32| lane.reverse_bits() >> (usize::BITS - bits);
            let from = match offset {
                0xe000 => reversed(5),
                0xe010 => lane & 16 | reversed(4),
                0x8000.. => lane % 32 / 4 * 4 + (offset >> (lane % 4 * 2)) % 4,
                _ => ((lane & offset | offset >> 5) ^ offset >> 10) % 32,
            };
            offered(wave, lane / 32 * 32 + from)
        });
    }
}

fn row_permutes(cases: &mut Cases) {
    const PICKS: u64 = 0x05fa_c3e1_9b27_46d8;
    for (name, other_row) in [("permlane16", 0), ("permlanex16", 1)] {
        let from =
            move |lane: usize, pick: u64| ((lane / 16) ^ other_row) * 16 + pick as usize % 16;
        for (fetches, zero) in [(false, false), (false, true), (true, false)] {
            let (low, high) = (PICKS as u32, PICKS >> 32);
            let code = format!("__builtin_amdgcn_{name}(c, a, {low}u, {high}u, {fetches}, {zero})");
            cases.across(code, move |wave, lane| match from(lane, PICKS >> (lane % 16 * 4)) {
                from if fetches || wave.is_active(from) => wave.a[from],
                _ if zero => 0,
                _ => wave.c[lane],
            });
        }
        if cases.is_for(&["gfx12"]) {
            let code = format!("__builtin_amdgcn_{name}_var(c, a, b, true, false)");
            cases.across(code, move |wave, lane| wave.a[from(lane, wave.b[lane].into())]);
        }
    }
}

/// The guide does not say what an inactive lane swaps, so both lanes of each pair must be active.
fn row_swaps(cases: &mut Cases) {
    for (width, result) in [(16, 0), (16, 1), (32, 0), (32, 1)] {
        let swap = format!("__builtin_amdgcn_permlane{width}_swap(a, b, false, false)[{result}]");
        cases.across(format!("{swap} & -(active >> (t ^ {width}) & 1)"), move |wave, lane| match (
            result,
            lane / width % 2,
        ) {
            _ if !wave.is_active(lane ^ width) => 0,
            (0, 0) => wave.a[lane],
            (0, _) => wave.b[lane - width],
            (_, 0) => wave.a[lane + width],
            _ => wave.b[lane],
        });
    }
}
