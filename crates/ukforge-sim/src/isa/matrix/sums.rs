//! The loops that add up products. In each block, `a` is `[k][m]`, `b` is `[k][n]` and `sums` is
//! `[m][n]`. Each sum takes its products in the order of k, whatever the host.

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use pulp::{Scalar, Simd};

/// A type that sums are kept in.
pub(super) trait Sum: Pod {
    type Vector<S: Simd>: Pod;

    /// `a * b + sum`. If the product is not exact, it must be `FUSED`, which may be slow.
    fn multiply_add<S: Simd, const FUSED: bool>(
        simd: S,
        a: Self,
        b: Self::Vector<S>,
        sum: Self::Vector<S>,
    ) -> Self::Vector<S>;
}

macro_rules! sums {
    ($($type:ty: $vector:ident, $splat:ident, $fused:ident, $fastest:ident;)*) => {$(
        impl Sum for $type {
            type Vector<S: Simd> = S::$vector;

            #[inline(always)]
            fn multiply_add<S: Simd, const FUSED: bool>(
                simd: S,
                a: Self,
                b: S::$vector,
                sum: S::$vector,
            ) -> S::$vector {
                let a = simd.$splat(a);
                if FUSED { simd.$fused(a, b, sum) } else { simd.$fastest(a, b, sum) }
            }
        }
    )*};
}

sums! {
    f32: f32s, splat_f32s, mul_add_f32s, mul_add_e_f32s;
    f64: f64s, splat_f64s, mul_add_f64s, mul_add_e_f64s;
}

#[inline(always)]
pub(super) fn accumulate<S: Simd, T: Sum, const WIDTH: usize, const FUSED: bool>(
    simd: S,
    a: &[[T; WIDTH]],
    b: &[[T; WIDTH]],
    sums: &mut [[T; WIDTH]],
) {
    let depth = a.len() / (sums.len() / WIDTH);
    for ((a, b), sums) in
        a.chunks_exact(depth).zip(b.chunks_exact(depth)).zip(sums.chunks_exact_mut(WIDTH))
    {
        // Eight vectors of sums hide the latency of an addition, and fit in every host's registers.
        if WIDTH >= 16 {
            in_rows::<S, T, WIDTH, FUSED, 8>(simd, a, b, sums);
        } else {
            in_rows::<Scalar, T, WIDTH, FUSED, 4>(Scalar::new(), a, b, sums);
        }
    }
}

/// Sums a vector of each of `ROWS` rows together.
#[inline(always)]
fn in_rows<S: Simd, T: Sum, const WIDTH: usize, const FUSED: bool, const ROWS: usize>(
    simd: S,
    a: &[[T; WIDTH]],
    b: &[[T; WIDTH]],
    sums: &mut [[T; WIDTH]],
) {
    for (m, sums) in (0..WIDTH).step_by(ROWS).zip(sums.chunks_exact_mut(ROWS)) {
        for n in 0..size_of::<[T; WIDTH]>() / size_of::<T::Vector<S>>() {
            let mut totals = [T::Vector::<S>::zeroed(); ROWS];
            for row in 0..ROWS {
                totals[row] = cast_slice(&sums[row])[n];
            }
            for (a, b) in a.iter().zip(b) {
                let (a, b) = (&a[m..m + ROWS], cast_slice(b)[n]);
                for row in 0..ROWS {
                    totals[row] = T::multiply_add::<S, FUSED>(simd, a[row], b, totals[row]);
                }
            }
            for row in 0..ROWS {
                cast_slice_mut(&mut sums[row])[n] = totals[row];
            }
        }
    }
}

/// Each two lines of `a` stand for four k, and `chosen` says which.
#[inline(always)]
pub(super) fn accumulate_sparse<const WIDTH: usize>(
    a: &[[f64; WIDTH]],
    chosen: &[[i32; WIDTH]],
    b: &[[f64; WIDTH]],
    sums: &mut [[f64; WIDTH]],
) {
    for (slot, (a, chosen)) in a.iter().zip(chosen).enumerate() {
        for ((sums, a), &chosen) in sums.iter_mut().zip(a).zip(chosen) {
            let b = &b[slot / 2 * 4 + chosen as usize];
            sums.iter_mut().zip(b).for_each(|(sum, b)| *sum += a * b);
        }
    }
}
