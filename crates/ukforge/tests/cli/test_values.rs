//! What `ukforge test` seeds arguments with, and how closely it compares them.

use crate::Folder;

/// A ukernel `f` for one wave of gfx942, in which `t` is the lane.
pub(crate) fn folder(ukernel: &str, reference: &str, arguments: &str) -> Folder {
    let folder = Folder::new();
    folder.write("arch.toml", "[arch.gfx942]");
    folder.write(
        "ukernels/f.c",
        &format!("#include <ukforge/device.h>\n#define t uk_lane_id()\n{ukernel}"),
    );
    folder.write("ukernels/f.test.c", reference);
    folder.write("ukernels/f.test.toml", &format!("ukernel = 'f'\n[arguments]\n{arguments}"));
    folder
}

/// The ukernel gives `value` where the reference copies its input.
fn near_copy(value: &str, input: &str, output: &str) -> Folder {
    folder(
        &format!("void f(const float *x, float *y) {{ y[t] = {value}; }}"),
        "void reference(const float *x, float *y) { for (int i = 0; i < 64; ++i) y[i] = x[i]; }",
        &format!(
            "x = {{ in = 'f32', count = 64, {input} }}\ny = {{ out = 'f32', count = 64, {output} }}"
        ),
    )
}

#[test]
fn each_bound_passes_an_error_just_within_it_and_no_more() {
    let three_up = "__builtin_bit_cast(float, __builtin_bit_cast(int, x[t]) + 3)";
    for (value, enough, too_little) in [
        (three_up, "ulps = 3", "ulps = 2"),
        ("x[t] * 1.01f", "rtol = 0.011", "rtol = 0.009"),
        ("x[t] + 0.001f", "atol = 0.0011", "atol = 0.0009, ulps = 50"),
    ] {
        let run = near_copy(value, "range = [0.01, 0.02]", enough).ukforge("test").exits(0);
        assert!(!run.stderr.contains("zeros"), "{}", run.stderr);
        near_copy(value, "range = [0.01, 0.02]", too_little)
            .ukforge("test")
            .exits(1)
            .prints(" ulps\n");
    }
}

#[test]
fn a_comparison_that_zeros_would_pass_draws_a_warning() {
    for bound in ["tolerance = 1e-3", "atol = 1e-3", "rtol = 1.0"] {
        let folder = near_copy("x[t]", "range = [1e-5, 1e-4]", bound);
        folder.ukforge("test").exits(0).complains("`f` would pass if it wrote zeros to `y`");
    }
}

#[test]
fn real_ranges_and_specials_find_what_integers_hide() {
    for (value, input) in [
        ("(int)x[t]", "range = [-4, 4.0]"),
        ("x[t] > 9 ? 9 : x[t]", "specials = ['inf'], special-rate = 0.5"),
        ("x[t] < -9 ? 9 : x[t]", "specials = ['-inf'], special-rate = 0.5"),
        ("x[t] == x[t] ? x[t] : 0", "specials = ['NaN'], special-rate = 0.5"),
        (
            "__builtin_fabsf(x[t]) < __FLT_MIN__ ? 0 : x[t]",
            "specials = ['subnormal'], special-rate = 0.5",
        ),
    ] {
        near_copy(value, "range = [-4, 4]", "ulps = 0").ukforge("test").exits(0);
        near_copy(value, input, "ulps = 0").ukforge("test").exits(1).prints("mismatch: y[");
        near_copy("x[t]", input, "ulps = 0").ukforge("test").exits(0);
    }
}

#[test]
fn ulps_may_be_an_expression() {
    let two_away = "__builtin_bit_cast(float, __builtin_bit_cast(int, x[t]) + 2)";
    for (ulps, status) in [("wave_size / wave_size", 1), ("2 * wave_size / wave_size", 0)] {
        let bound = format!("ulps = '{ulps}'");
        near_copy(two_away, "range = [1.0, 2.0]", &bound).ukforge("test").exits(status);
    }
}

#[test]
fn narrow_types_are_packed_for_the_ukernel_and_not_for_the_reference() {
    let ukernel = "
        static int field(const uk_u8 *p, int bits) {
          int at = t * bits, code = p[at / 8] >> at % 8;
          return (at % 8 + bits > 8 ? code | p[at / 8 + 1] << (8 - at % 8) : code) & ((1 << bits) - 1);
        }
        static float small(int code, int fraction, int sign) {
          int magnitude = code & (sign - 1), exponent = magnitude >> fraction;
          float steps = exponent ? ((1 << fraction) + magnitude % (1 << fraction)) << (exponent - 1) : magnitude;
          return (code & sign ? -steps : steps) / (1 << fraction);
        }
        void f(const uk_u8 *a, const uk_u8 *b, const uk_u8 *c, const uk_u8 *scales, float *y, uk_u8 *same) {
          float sum = small(field(a, 4), 1, 8) + 16 * small(field(b, 6), 3, 32) + 256 * ((field(c, 4) ^ 8) - 8);
          y[t] = __builtin_ldexpf(sum, scales[t] - 127);
          if (t < 48) same[t] = b[t];
        }";
    let reference = "void reference(const uk_fp4 *a, const uk_fp6 *b, const uk_i4 *c, const uk_e8m0 *scales, float *y, uk_fp6 *same) {
        for (int i = 0; i < 64; ++i) {
          y[i] = (uk_value(a[i]) + 16 * uk_value(b[i]) + 256 * uk_value(c[i])) * uk_value(scales[i]);
          same[i] = b[i];
        }
    }";
    let arguments = "a = { in = 'fp4', count = 64, range = [-6.0, 6.0] }
        b = { in = 'fp6', count = 64, range = [-7.5, 7.5] }
        c = { in = 'i4', count = 64, range = [-8, 7] }
        scales = { in = 'e8m0', count = 64, range = [0.001, 1000.0] }
        y = { out = 'f32', count = 64, ulps = 0 }
        same = { out = 'fp6', count = 64 }";
    folder(ukernel, reference, arguments).ukforge("test").exits(0).prints("1 ok");
    let wrong = ukernel.replace("same[t] = b[t]", "same[t] = b[t] ^ (t == 30)");
    folder(&wrong, reference, arguments)
        .ukforge("test")
        .exits(1)
        .prints("mismatch: same[40]")
        .prints("lane 30");
}

#[test]
fn a_macro_that_spells_a_newer_type_is_still_text() {
    let folder = folder(
        "int f(void) { return 4; }",
        "enum { i4 = 4 };
        void reference(int *r) { for (int i = 0; i < 64; ++i) r[i] = KIND; }",
        "",
    );
    folder.write(
        "ukernels/f.test.toml",
        "ukernels.f = { KIND = 'i4' }\narguments.r = { returns = 'i32' }",
    );
    folder.ukforge("test").exits(0);
}

#[test]
fn wrong_keys_are_refused_with_their_cause() {
    for (keys, cause) in [
        ("inout = 'f32', tolerance = 0.1, rtol = 0.1", "`rtol` is given too"),
        ("inout = 'f32', ulps = -1", "-1"),
        ("inout = 'f16', range = [0.0, 1e6]", "both within f16"),
        ("inout = 'f32', range = [1.0, 0.5]", "[least, greatest]"),
        ("inout = 'fp4', range = [4.5, 5.5]", "no value in this range"),
        ("inout = 'e8m0', range = [120, 130]", "with a point"),
        ("inout = 'f8e4m3fn', specials = ['inf']", "f8e4m3fn has no `inf`"),
        ("inout = 'i32', specials = ['subnormal']", "i32 has no `subnormal`"),
        ("inout = 'f32', special-rate = 0.5", "give `specials` too"),
    ] {
        let folder = folder("void f(void *y) {}", "", &format!("y = {{ count = 1, {keys} }}"));
        folder.ukforge("test").exits(2).complains(cause);
    }
}
