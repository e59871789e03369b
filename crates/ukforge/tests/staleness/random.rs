//! No sequence of edits makes a cached result differ from an uncached one.

use crate::{
    rows::ALL,
    world::{Setup, Way, World},
};

const FOLDERS: [&str; 3] = ["first", "second", "ukernels"];

/// Few values and places, so that earlier states come back.
fn edit(seed: &mut u64) -> String {
    let mut below = |limit: u64| {
        *seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (*seed >> 33) % limit
    };
    let (folder, value) = (FOLDERS[below(3) as usize], below(2) + 1);
    let header = format!("{folder}/v.h");
    match below(9) {
        0 | 1 => format!("rm -f {header}; define {header} {value}; touch -d @1 {header}"),
        2 => format!("rm -f {header}"),
        3 => format!("ln -sf ../last/v.h {header}"),
        4 => format!("define last/v.h {value}"),
        5 => format!("if [ -e {folder}/x.h ]; then rm {folder}/x.h; else touch {folder}/x.h; fi"),
        6 => format!(r#"flags "-I${{P}}{folder}" "-I${{P}}first" "-I${{P}}last""#),
        7 => format!("rm -f {header}; echo '#include_next <v.h>' > {header}"),
        _ => "touch ukernels/k.* last/v.h".into(),
    }
}

fn walk(setup: Setup, mut seed: u64, steps: usize) {
    let world = World::new(setup);
    world.edit(
        r#"define last/v.h 1; flags "-I${P}first" "-I${P}second" "-I${P}last"
           prelude '#include "v.h"' '#if __has_include("x.h")' '#warning x' '#endif'"#,
    );
    let mut misses = 0;
    for _ in 0..steps {
        misses += usize::from(world.check().miss.is_some());
        let edit = edit(&mut seed);
        eprintln!("{setup:?}: {edit}");
        world.edit(&edit);
    }
    assert!(1 < misses && misses < steps, "{misses} misses in {steps} steps");
}

#[test]
fn a_few_random_edits() {
    walk(Setup::all(Way::C)[0], 1, 12);
    walk(Setup::all(Way::Build)[2], 2, 12);
}

#[test]
#[ignore = "slow: 150 edits, over all ways, stores and front ends"]
fn many_random_edits() {
    for (index, &way) in ALL.iter().enumerate() {
        walk(Setup::all(way)[(index + 1) % 4], 3 + index as u64, 25);
    }
}
