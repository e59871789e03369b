//! The conversions, against the landmarks that define each format.

use ukforge_sim::Buffer;

use crate::load;

const SOURCE: &str = "
    typedef float pair __attribute__((ext_vector_type(2)));
    #define KERNELS(F) \\
    UK_KERNEL void widen_##F(UK_GLOBAL float *out) { \\
        int code = uk_thread_id_x(); \\
        pair both = __builtin_amdgcn_cvt_pk_f32_##F(code << 24 | (255 - code) << 16, 1); \\
        out[code] = __builtin_amdgcn_cvt_f32_##F(code << 16 | 0x11002233, 2); \\
        out[256 + code] = both.y; \\
        out[767 - code] = both.x; \\
    } \\
    UK_KERNEL void narrow_##F(UK_GLOBAL float *in, UK_GLOBAL int *out) { \\
        int at = __builtin_amdgcn_workgroup_id_x(); \\
        out[at] = __builtin_amdgcn_cvt_pk_##F##_f32(in[at], -in[at], 0x1234, 1); \\
    }
    KERNELS(fp8) KERNELS(bf8)";

#[test]
fn every_code_widens_and_every_gap_rounds_to_even() {
    // A format's name, the code of 1, its least value as 1 in so many, its largest code and
    // value, and the code that overflow gives.
    let fnuz =
        [("fp8", 0x40, 1024, 0x7f, 240.0, 0x80), ("bf8", 0x40, 131_072, 0x7f, 57344.0, 0x80)];
    let ocp = [("fp8", 0x38, 512, 0x7e, 448.0, 0x7f), ("bf8", 0x3c, 65536, 0x7b, 57344.0, 0x7c)];
    for (arch, formats) in [("gfx942", fnuz), ("gfx950", ocp), ("gfx1201", ocp)] {
        let program = load(arch.parse().unwrap(), SOURCE, &["-O2"]);
        for (name, one, least, last, largest, overflow) in formats {
            let out = Buffer::zeroed(4 * 768);
            program.launch(&format!("widen_{name}")).threads([256, 1, 1]).arg(&out).run().unwrap();
            let (values, bits) = (out.to_vec::<f32>(), out.to_vec::<u32>());
            assert!(bits.chunks(256).all(|way| way == &bits[..256]), "{name} on {arch}");
            assert_eq!([values[1], values[one], values[last]], [1.0 / least as f32, 1.0, largest]);
            assert!(!values[overflow].is_finite());
            assert_eq!(values[overflow].is_infinite(), overflow == 0x7c);
            assert_eq!(values[0x80].is_nan(), arch == "gfx942");

            let mut cases = vec![(2.0 * largest, overflow), (f32::INFINITY, overflow)];
            for code in 0..last {
                let middle = values[code].midpoint(values[code + 1]);
                assert_eq!(values[0x81 + code], -values[code + 1]);
                cases.extend([(values[code], code), (middle, code + code % 2)]);
                cases.extend([(middle.next_down(), code), (middle.next_up(), code + 1)]);
            }
            let input = Buffer::new(&cases.iter().map(|case| case.0).collect::<Vec<_>>());
            let out = Buffer::zeroed(input.len());
            let launch = program.launch(&format!("narrow_{name}")).threads([1, 1, 1]);
            launch.groups([cases.len() as u32, 1, 1]).arg(&input).arg(&out).run().unwrap();
            for ((value, code), word) in cases.into_iter().zip(out.to_vec::<[u8; 4]>()) {
                let negative = if code == 0 && arch == "gfx942" { 0 } else { code as u8 | 0x80 };
                assert_eq!(word, [0x34, 0x12, code as u8, negative], "{value} to {name} on {arch}");
            }
        }
    }
}
