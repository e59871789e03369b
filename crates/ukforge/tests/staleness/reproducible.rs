//! With no cache, the bytes are the same from any folder.

use crate::world::{Setup, Way, World};

/// Where the paths are not given as they were, they lead to the same files.
const CHANGES: [&str; 3] = [
    r#"mkdir "$W/t m p"; setenv "TMPDIR=$W/t m p"; cp -a . ../copy; go ../copy"#,
    r#"flags -g "-I$PWD/second"; echo "$PWD/ukernels" > ../sources"#,
    r#"go ukernels; flags -g -I ../second; echo . > ../sources"#,
];

#[test]
fn debug_information_names_no_folder() {
    for way in [Way::C, Way::Hip, Way::NamedHip, Way::Build] {
        let mut world = World::new(Setup::all(way)[0]);
        world.edit(
            r#"prelude '#include <stddef.h>' '#include <ukforge/device.h>' '#include "v.h"' \
                   '#undef VALUE' '#define VALUE (size_t)(uk_i32)(int)file()[2]'
               printf '#ifdef __HIP__\n__device__\n#endif\n' >> second/v.h
               echo 'static const char *file(void) { return __FILE__; }' >> second/v.h
               flags -g -Isecond"#,
        );
        let expected = world.uncached().bytes;
        // A manifest's paths are used as they are.
        for change in &CHANGES[..if way == Way::Build { 1 } else { 3 }] {
            world.edit(change);
            world.setup.resident ^= true;
            assert!(world.uncached().bytes == expected, "{way:?}: {change}");
        }
    }
}
