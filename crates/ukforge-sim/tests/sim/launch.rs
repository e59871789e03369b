//! Grids, arguments, LDS, scratch and calls.

use std::num::NonZero;

use ukforge_sim::{Buffer, Class, Error, Launch, Statistics};

use crate::{load, targets};

/// Runs `test` on the kernels of `source`, for every target, with and without optimisation.
fn everywhere(source: &str, test: impl Fn(Launch<'_>) -> Result<(), Error>) {
    for target in targets() {
        for level in ["-O0", "-O3"] {
            let program = load(target, source, &[level]);
            test(program.launch("k"))
                .unwrap_or_else(|error| panic!("{} {level}: {error}", target.wave_size()));
        }
    }
}

#[test]
fn every_thread_of_a_ragged_grid_knows_where_it_is() {
    let source = "UK_KERNEL void k(UK_GLOBAL uk_u32 *out) {
        uk_u32 x = __builtin_amdgcn_workgroup_id_x() * __builtin_amdgcn_workgroup_size_x() + __builtin_amdgcn_workitem_id_x();
        uk_u32 y = __builtin_amdgcn_workgroup_id_y() * __builtin_amdgcn_workgroup_size_y() + __builtin_amdgcn_workitem_id_y();
        uk_u32 z = __builtin_amdgcn_workgroup_id_z() * __builtin_amdgcn_workgroup_size_z() + __builtin_amdgcn_workitem_id_z();
        out[(z * __builtin_amdgcn_grid_size_y() + y) * __builtin_amdgcn_grid_size_x() + x] = z << 16 | y << 8 | x;
    }";
    let expected: Vec<u32> =
        (0..14 * 15 * 6).map(|at| (at / 210) << 16 | (at / 14 % 15) << 8 | (at % 14)).collect();
    everywhere(source, |launch| {
        let out = Buffer::zeroed(4 * expected.len());
        launch.groups([2, 3, 2]).threads([7, 5, 3]).arg(&out).run()?;
        assert_eq!(out.to_vec::<u32>(), expected);
        Ok(())
    });
}

#[test]
fn waves_meet_in_lds_and_workgroups_in_atomics() {
    let source = "UK_KERNEL void k(UK_GLOBAL const uk_u32 *in, UK_GLOBAL uk_u64 *total) {
        UK_SHARED uk_u32 sums[256];
        uk_u32 t = uk_thread_id_x();
        sums[t] = in[__builtin_amdgcn_workgroup_id_x() * 256 + t];
        for (uk_u32 step = 128; step; step /= 2) {
            uk_workgroup_barrier();
            if (t < step) sums[t] += sums[t + step];
        }
        if (t == 0) __atomic_fetch_add(total, (uk_u64)sums[0] << 16, __ATOMIC_RELAXED);
    }";
    let values: Vec<u32> = (0..256 * 9).map(|at| at * 7 % 1001).collect();
    everywhere(source, |launch| {
        let (input, total) = (Buffer::new(&values).read_only(), Buffer::zeroed(8));
        launch.groups([9, 1, 1]).threads([256, 1, 1]).arg(&input).arg(&total).run()?;
        assert_eq!(total.to_vec::<u64>(), [u64::from(values.iter().sum::<u32>()) << 16]);
        Ok(())
    });
}

#[test]
fn recursion_and_function_pointers_use_the_stack() {
    let source = "
    [[gnu::noinline]] static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
    [[gnu::noinline]] static int square(int n) { volatile int table[20]; for (int i = 0; i < 20; ++i) table[i] = i * i; return table[n]; }
    static int (*const functions[])(int) = {fibonacci, square};
    UK_KERNEL void k(UK_GLOBAL int *out) { uk_u32 t = uk_thread_id_x(); out[t] = functions[t % 2](t); }";
    everywhere(source, |launch| {
        let out = Buffer::zeroed(4 * 11);
        launch.threads([11, 1, 1]).arg(&out).run()?;
        assert_eq!(out.to_vec::<i32>(), [0, 1, 1, 9, 3, 25, 8, 49, 21, 81, 55]);
        Ok(())
    });
}

#[test]
fn values_of_every_size_arrive_as_arguments() {
    let source = "UK_KERNEL void k(signed char a, UK_GLOBAL double *out, short b, double c, float d, uk_i64 e) {
        out[uk_thread_id_x()] = (a + b) / c + d / (float)(e / (uk_thread_id_x() + 7));
    }";
    everywhere(source, |launch| {
        let out = Buffer::zeroed(16).misaligned(8);
        launch
            .threads([2, 1, 1])
            .arg(-3_i8)
            .arg(&out)
            .arg(500_i16)
            .arg(0.3)
            .arg(1e9_f32)
            .arg(1_i64 << 40)
            .run()?;
        assert_eq!(
            out.to_vec::<f64>(),
            [7, 8].map(|by| 497.0 / 0.3 + f64::from(1e9_f32 / ((1_i64 << 40) / by) as f32))
        );
        Ok(())
    });
}

#[test]
fn an_array_in_registers_is_indexed() {
    let source = "typedef int many __attribute__((ext_vector_type(32)));
    UK_KERNEL void k(UK_GLOBAL many *rows, int from, int to) {
        many row = rows[uk_thread_id_x()];
        row[to] = row[from] + 1000;
        rows[uk_thread_id_x()] = row;
    }";
    everywhere(source, |launch| {
        let mut values: Vec<i32> = (0..64).collect();
        let rows = Buffer::new(&values);
        launch.threads([2, 1, 1]).arg(&rows).arg(19).arg(5).run()?;
        (values[5], values[37]) = (1019, 1051);
        assert_eq!(rows.to_vec::<i32>(), values);
        Ok(())
    });
}

const FILL: &str =
    "UK_KERNEL void fill(UK_GLOBAL int *out, int value) { out[uk_thread_id_x()] = value; }";

#[test]
fn counts_agree_with_the_trace_on_any_number_of_threads() {
    let (program, out) = (load(targets()[0], FILL, &[]), Buffer::zeroed(256));
    let launch = || program.launch("fill").groups([5, 1, 1]).arg(&out).arg(1);
    let mut lines = Vec::new();
    let traced: Statistics = launch().trace(|step| lines.push(step.to_string())).run().unwrap();
    assert_eq!(traced.instructions(), lines.len() as u64);
    assert_eq!((traced.count(Class::Memory), traced.count(Class::Branch)), (5, 5));
    assert!(lines.last().unwrap().starts_with("4,0,0 wave 0 exec ffffffffffffffff "), "{lines:?}");
    assert_eq!(launch().jobs(NonZero::new(3).unwrap()).checks(false).run().unwrap(), traced);
}

#[test]
fn a_wrong_launch_says_what_is_wrong() {
    let (program, out) = (load(targets()[0], FILL, &[]), Buffer::zeroed(256));
    let launch = || program.launch("fill").arg(&out);
    for (launch, message) in [
        (program.launch("fil"), "did you mean `fill`?"),
        (
            launch(),
            "it takes 2 arguments, and was given 1; missing:\n  2. `value`, a value of 4 bytes",
        ),
        (launch().arg(1_i64), "argument 2 must be a value of 4 bytes, and is a value of 8 bytes"),
        (launch().arg(1).threads([u32::MAX; 3]), "may have 1 to"),
        (launch().arg(1).threads([0, 1, 1]), "has 0 threads"),
        (launch().arg(1).groups([u32::MAX, 1, 1]), "under 2^32 threads"),
        (launch().arg(1).dynamic_lds_bytes(u32::MAX), "bytes of LDS, and gfx908 has 65536"),
    ] {
        let error = launch.run().unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}
