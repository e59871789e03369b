//! Every number of the model, in one table for the archs and one for the products.

use ukforge_toc::{Arch, Isa};

/// Where a number comes from.
#[derive(Clone, Copy)]
enum Basis {
    /// From the document that its row names.
    Stated(f64),
    /// From AMD's instruction traces of an MI300, in ROCm's `rocprof-trace-decoder`.
    Traced(f64),
    /// To AMD's times for AITER's GEMMs, over all kernels of the arch: `cargo xtask bench timing`.
    Fitted(f64),
    Assumed(f64),
}

use Basis::{Assumed as A, Fitted as F, Stated as S, Traced as T};

macro_rules! constants {
    ($($(#[$comment:meta])* $name:ident: $values:expr,)*) => {
        /// Times are in cycles, and rates in bytes a cycle, unless the name says otherwise.
        #[derive(Clone, Debug, PartialEq)]
        pub(super) struct Constants { $($(#[$comment])* pub(super) $name: f64,)* }

        impl Constants {
            /// There are none for an arch that is not modelled.
            pub(super) fn of(arch: Arch) -> Option<Self> {
                let column = column(arch)?;
                Some(Self { $($name: $values[column].value(),)* })
            }

            pub(super) fn get_mut(&mut self, name: &str) -> Option<&mut f64> {
                match name {
                    $(stringify!($name) => Some(&mut self.$name),)*
                    _ => None,
                }
            }
        }
    };
}

#[rustfmt::skip]
constants! {
    //                        gfx90a      gfx942      gfx950      gfx1100     gfx1201
    /// A wave issues once in this many cycles. AMD's ISA manuals.
    issue:                   [S(4.),      T(4.),      S(4.),      S(1.),      S(1.)],
    /// How many times as long `v_exp_f32` and its kin take. LLVM's `SISchedule.td`.
    transcendental:          [S(4.),      T(4.),      A(2.),      S(4.),      S(4.)],
    /// Likewise for arithmetic on doubles.
    double:                  [S(1.),      S(1.),      S(1.),      S(32.),     S(32.)],
    /// Likewise for a 32-bit product of integers.
    integer_product:         [A(1.),      T(1.),      A(1.),      A(4.),      A(4.)],
    /// From a vector or scalar instruction's issue to its result. `SISchedule.td`.
    vector_latency:          [S(4.),      T(4.),      S(4.),      S(5.),      S(5.)],
    scalar_latency:          [S(4.),      T(4.),      S(4.),      S(2.),      S(2.)],
    /// From a vector instruction with a scalar result to any scalar instruction of its wave.
    scalar_after_vector:     [A(16.),     T(16.),     A(16.),     A(0.),      A(0.)],
    /// A 16x16x16 product of halves. MFMA's come from its shape. AMD's matrix instruction calculator.
    wmma:                    [A(0.),      A(0.),      A(0.),      S(32.),     S(16.)],
    /// What a matrix instruction's result takes beyond that, for one that accumulates on it.
    matrix_latency:          [A(0.),      A(0.),      A(0.),      A(4.),      A(4.)],
    taken_branch:            [A(16.),     T(16.),     A(16.),     A(16.),     A(16.)],
    barrier:                 [A(8.),      T(8.),      A(8.),      A(16.),     A(16.)],
    /// For each instruction, the first time that a compute unit meets it.
    first_fetch:             [A(2.),      A(2.),      A(2.),      A(2.),      A(2.)],
    /// From the end of a workgroup to the start of the next in its place.
    group_start:             [A(500.),    A(500.),    A(500.),    A(500.),    A(500.)],

    lds_latency:             [A(64.),     F(52.5),    F(63.5),    A(40.),     A(40.)],
    /// For each register that a store sends to LDS.
    lds_store_issue:         [A(4.),      T(4.),      A(4.),      A(1.),      A(1.)],
    /// A unit's accesses to LDS issue only while its backlog is shorter than this.
    lds_backlog:             [A(64.),     A(64.),     A(64.),     A(64.),     A(64.)],

    /// ROCm's table of hardware specifications has the sizes of caches.
    line_bytes:              [A(64.),     A(128.),    A(128.),    A(128.),    A(128.)],
    l1_bytes:                [S(16384.),  S(32768.),  S(32768.),  S(65536.),  S(65536.)],
    l2_bytes:                [S(8388608.), S(4194304.), S(4194304.), S(6291456.), S(8388608.)],
    l1_rate:                 [A(64.),     A(64.),     A(64.),     A(128.),    A(128.)],
    /// What L1 takes at least for an access, and for each of its lines.
    l1_access:               [A(4.),      F(6.17),    F(5.49),    A(1.),      A(1.)],
    l1_line:                 [A(2.),      F(2.28),    F(2.41),    A(1.),      A(1.)],
    l1_backlog:              [A(256.),    A(256.),    A(256.),    A(256.),    A(256.)],
    l1_latency:              [A(120.),    A(120.),    A(120.),    A(80.),     A(80.)],
    scalar_load_latency:     [A(200.),    A(200.),    A(200.),    A(100.),    A(100.)],
    /// The lines that L1 can have on their way.
    l1_misses:               [A(180.),    F(189.),    F(177.),    A(360.),    A(360.)],
    /// From one L2 to all of its units, and to one.
    l2_total_rate:           [A(2400.),   F(1240.),   F(895.),    A(3072.),   A(2048.)],
    l2_rate:                 [A(64.),     A(64.),     A(64.),     A(64.),     A(64.)],
    l2_latency:              [A(300.),    A(300.),    A(300.),    A(250.),    A(250.)],
    memory_latency:          [A(700.),    F(624.),    F(862.),    A(700.),    A(700.)],
    /// The rates at which all L2s are filled, and memory is read and written, over the product's bandwidth.
    fabric_share:            [A(0.85),    F(1.02),    F(1.08),    A(2.),      A(2.)],
    memory_share:            [A(0.85),    F(0.8),     F(0.65),    A(0.9),     A(0.9)],
    write_share:             [A(0.85),    F(0.789),   F(0.541),   A(0.9),     A(0.9)],
    /// How many times as long as a store an atomic takes.
    atomic:                  [A(4.),      F(6.58),    F(8.89),    A(4.),      A(4.)],

    launch_microseconds:     [A(3.),      F(3.47),    F(3.64),    A(3.),      A(3.)],
    /// How much of its clock a product of over 200 units loses with all matrix units busy.
    throttling:              [A(0.),      F(0.524),   F(0.345),   A(0.),      A(0.)],
    /// The median error of a time on kernels that were left out of the fit, or a guess.
    error:                   [A(0.25),    F(0.13),    F(0.06),    A(0.25),    A(0.25)],
}

/// The name, the arch, the compute units or on RDNA the pairs of them, the dies with an L2 each, the
/// highest clock in MHz, and memory's bandwidth in GB/s. Each arch's default comes first. These are
/// AMD's advertised figures, but for the MI308X's dies, clock and bandwidth, which are assumed.
#[rustfmt::skip]
pub(super) const PRODUCTS: [(&str, &str, u32, u32, f64, f64); 10] = [
    ("MI210",     "gfx90a",  104, 1, 1700., 1638.),
    // A program sees each of its two dies as a GPU.
    ("MI250X",    "gfx90a",  110, 1, 1700., 1638.),
    ("MI300X",    "gfx942",  304, 8, 2100., 5300.),
    ("MI325X",    "gfx942",  304, 8, 2100., 6000.),
    ("MI300A",    "gfx942",  228, 6, 2100., 5300.),
    ("MI308X",    "gfx942",   80, 4, 1420., 5300.),
    ("MI355X",    "gfx950",  256, 8, 2400., 8000.),
    ("MI350X",    "gfx950",  256, 8, 2200., 8000.),
    ("RX7900XTX", "gfx1100",  48, 1, 2500.,  960.),
    ("RX9070XT",  "gfx1201",  32, 1, 2970.,  640.),
];

impl Basis {
    fn value(self) -> f64 {
        let (S(value) | T(value) | F(value) | A(value)) = self;
        value
    }
}

fn column(arch: Arch) -> Option<usize> {
    [Isa::Gfx90a, Isa::Gfx942, Isa::Gfx950, Isa::Gfx1100, Isa::Gfx1200]
        .iter()
        .position(|&isa| isa == arch.hardware().isa)
}

/// Whether its times have been held against those of hardware.
pub(super) fn has_evidence(arch: Arch) -> bool {
    matches!(arch.hardware().isa, Isa::Gfx942 | Isa::Gfx950)
}
