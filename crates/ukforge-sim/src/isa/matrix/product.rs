//! Computes D = A × B + C, with the host's widest vectors.

use pulp::{Arch, Simd, WithSimd};

use super::{
    element::Element,
    operand::Matrix,
    sums::{accumulate, accumulate_sparse},
};
use crate::{
    isa::{minifloat::e8m0, place::Place},
    state::{LANES, Row, State},
};

pub(super) struct Product {
    pub(super) width: usize,
    pub(super) factors: [Factor; 2],
    pub(super) c: Addend,
    pub(super) d: Matrix,
    /// For a sparse A, which of four k each of its elements has.
    pub(super) indices: Option<Matrix>,
    /// Factors below this are zero.
    pub(super) min_factor: Option<f64>,
    pub(super) is_c_absolute: bool,
    pub(super) is_c_negated: bool,
    pub(super) clamps: bool,
    pub(super) host: Arch,
}

pub(super) struct Factor {
    pub(super) matrix: Matrix,
    /// Whether to negate the elements with even k, and those with odd k.
    pub(super) negates: [bool; 2],
    /// For `blgp`, which sixteen lanes each sixteen take their values from.
    pub(super) lane_groups: Option<[usize; 4]>,
    pub(super) scale: Option<Scale>,
}

pub(super) enum Scale {
    /// A line for each span of k.
    Matrix(Matrix),
    /// One power of two for all, which starts at this bit.
    Uniform(Place, u32),
}

pub(super) enum Addend {
    Matrix(Matrix),
    Constant(f64),
}

#[derive(Default)]
pub(crate) struct Workspace {
    /// A, B, the sums, and scales or indices.
    doubles: [Vec<f64>; 4],
    singles: [Vec<f32>; 3],
    integers: Vec<i32>,
    rows: Vec<Row>,
}

impl Product {
    pub(super) fn execute(&self, state: &mut State, workspace: &mut Workspace) {
        match (self.width, self.has_small_sums()) {
            (4, _) => self.host.dispatch(Job::<4, false>(self, state, workspace)),
            (16, true) => self.host.dispatch(Job::<16, true>(self, state, workspace)),
            (16, false) => self.host.dispatch(Job::<16, false>(self, state, workspace)),
            (_, true) => self.host.dispatch(Job::<32, true>(self, state, workspace)),
            (_, false) => self.host.dispatch(Job::<32, false>(self, state, workspace)),
        }
    }

    /// Whether it is a plain product of integers. Those have at most 8 bits and 64 k, so an `f32`
    /// holds every sum of products exactly, and twice as many fit in a vector.
    fn has_small_sums(&self) -> bool {
        self.d.element.is_integer()
            && self.indices.is_none()
            && self.factors[1].lane_groups.is_none()
            && !self.clamps
    }

    #[inline(always)]
    fn in_singles<S: Simd, const WIDTH: usize>(
        &self,
        simd: S,
        state: &mut State,
        workspace: &mut Workspace,
    ) {
        let ([a, b, sums], [first, second]) = (&mut workspace.singles, &self.factors);
        let (a, b) = (lines::<_, WIDTH>(a, &first.matrix), lines::<_, WIDTH>(b, &second.matrix));
        first.matrix.read_integers(first.matrix.rows(state), a, |value| value as f32);
        second.matrix.read_integers(second.matrix.rows(state), b, |value| value as f32);
        let sums = lines(sums, &self.d);
        sums.fill([0.0; WIDTH]);
        accumulate::<S, _, WIDTH, false>(simd, a, b, sums);
        let c = lines(&mut workspace.integers, &self.d);
        match &self.c {
            Addend::Matrix(matrix) => matrix.read_integers(matrix.rows(state), c, |value| value),
            Addend::Constant(value) => c.fill([*value as i32; WIDTH]),
        }
        for (c, &sum) in c.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
            *c = c.wrapping_add(small_integer(sum));
        }
        self.d.update(state, 0, c, |value, _, _| value as u32);
    }

    #[inline(always)]
    fn in_doubles<S: Simd, const WIDTH: usize>(
        &self,
        simd: S,
        state: &mut State,
        workspace: &mut Workspace,
    ) {
        let [factors @ .., sums, extra] = &mut workspace.doubles;
        for (factor, values) in self.factors.iter().zip(&mut *factors) {
            let values = lines::<_, WIDTH>(values, &factor.matrix);
            factor.read(state, values, extra, &mut workspace.rows);
            if let Some(min) = self.min_factor {
                values
                    .as_flattened_mut()
                    .iter_mut()
                    .filter(|value| value.abs() < min)
                    .for_each(|value| *value *= 0.0);
            }
        }
        let [a, b] = factors;
        let (a, b) = (lines(a, &self.factors[0].matrix), lines(b, &self.factors[1].matrix));
        let sums = lines::<_, WIDTH>(sums, &self.d);
        match &self.c {
            Addend::Matrix(c) => c.read(c.rows(state), sums),
            Addend::Constant(value) => sums.fill([*value; WIDTH]),
        }
        if self.is_c_absolute {
            sums.as_flattened_mut().iter_mut().for_each(|sum| *sum = sum.abs());
        }
        if self.is_c_negated {
            sums.as_flattened_mut().iter_mut().for_each(|sum| *sum = -*sum);
        }
        if let Some(indices) = &self.indices {
            let chosen = lines(&mut workspace.integers, indices);
            indices.read_integers(indices.rows(state), chosen, |index| index);
            accumulate_sparse(a, chosen, b, sums);
        } else if self.d.element == Element::F64 {
            accumulate::<S, _, WIDTH, true>(simd, a, b, sums);
        } else {
            // A double holds the product of any narrower factors exactly.
            accumulate::<S, _, WIDTH, false>(simd, a, b, sums);
        }
        if self.clamps {
            sums.as_flattened_mut()
                .iter_mut()
                .for_each(|sum| *sum = sum.clamp(i32::MIN.into(), i32::MAX.into()));
        }
        self.d.write(state, sums);
    }
}

/// One execution.
struct Job<'a, const WIDTH: usize, const IN_SINGLES: bool>(
    &'a Product,
    &'a mut State,
    &'a mut Workspace,
);

impl<const WIDTH: usize, const IN_SINGLES: bool> WithSimd for Job<'_, WIDTH, IN_SINGLES> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(product, state, workspace) = self;
        if IN_SINGLES {
            product.in_singles::<S, WIDTH>(simd, state, workspace);
        } else {
            product.in_doubles::<S, WIDTH>(simd, state, workspace);
        }
    }
}

impl Factor {
    #[inline(always)]
    fn read<const WIDTH: usize>(
        &self,
        state: &State,
        values: &mut [[f64; WIDTH]],
        scales: &mut Vec<f64>,
        moved: &mut Vec<Row>,
    ) {
        let mut rows = self.matrix.rows(state);
        if let Some(groups) = self.lane_groups {
            let take = |row: &Row| {
                std::array::from_fn::<_, LANES, _>(|lane| row[groups[lane / 16] * 16 + lane % 16])
            };
            moved.clear();
            // No factor has more registers.
            moved.extend(rows.iter().take(8).map(take));
            rows = moved;
        }
        self.matrix.read(rows, values);
        for (parity, _) in self.negates.iter().enumerate().filter(|(_, negates)| **negates) {
            values.iter_mut().skip(parity).step_by(2).flatten().for_each(|value| *value = -*value);
        }
        match &self.scale {
            None => {}
            Some(Scale::Uniform(place, shift)) => {
                let scale = e8m0(place.value(state, 0) as u32 >> shift);
                values.as_flattened_mut().iter_mut().for_each(|value| *value *= scale);
            }
            Some(Scale::Matrix(matrix)) => {
                let scales = lines::<_, WIDTH>(scales, matrix);
                matrix.read(matrix.rows(state), scales);
                let span = values.len() / scales.len();
                for (span, scales) in values.chunks_exact_mut(span).zip(&*scales) {
                    for line in span {
                        (0..WIDTH).for_each(|column| line[column] *= scales[column]);
                    }
                }
            }
        }
    }
}

/// Room for the lines of `matrix`, with anything in it.
#[inline(always)]
fn lines<'a, T: Copy + Default, const WIDTH: usize>(
    room: &'a mut Vec<T>,
    matrix: &Matrix,
) -> &'a mut [[T; WIDTH]] {
    let len = matrix.lines.len() * WIDTH;
    if room.len() < len {
        room.resize(len, T::default());
    }
    room[..len].as_chunks_mut().0
}

/// An integer below 2^22. Adding 1.5 × 2^23 moves it to the low bits, which unlike `as` vectorises.
#[inline(always)]
fn small_integer(value: f32) -> i32 {
    const OFFSET: f32 = (3 << 22) as f32;
    (value + OFFSET).to_bits().wrapping_sub(OFFSET.to_bits()) as i32
}
