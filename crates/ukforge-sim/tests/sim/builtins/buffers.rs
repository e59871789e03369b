//! Accesses through a buffer resource, which are clipped to its range.

use ukforge_compiler::{Input, Options};
use ukforge_sim::Buffer;
use ukforge_toc::Target;

use super::is_among;
use crate::{COMPILER, SIMULATOR, targets};

/// Clang has no builtins for some of these intrinsics.
const KERNELS: &str = r#"
declare i32 @llvm.amdgcn.workitem.id.x()
define amdgpu_kernel void @k(ptr addrspace(1) %data, ptr addrspace(1) %out, i32 %mode, i32 %stride,
                             i32 %records, i32 %skip, i32 %flags) {
  %address = ptrtoint ptr addrspace(1) %data to i64
  %pair = bitcast i64 %address to <2 x i32>
  %high = extractelement <2 x i32> %pair, i32 1
  %shifted = shl i32 %stride, 16
  %second = or i32 %high, %shifted
  %r0 = shufflevector <2 x i32> %pair, <2 x i32> poison, <4 x i32> <i32 0, i32 1, i32 1, i32 1>
  %r1 = insertelement <4 x i32> %r0, i32 %second, i32 1
  %r2 = insertelement <4 x i32> %r1, i32 %records, i32 2
  %r = insertelement <4 x i32> %r2, i32 %flags, i32 3
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %at = mul i32 %t, 8
  %own = getelementptr <2 x i32>, ptr addrspace(1) %out, i32 %t
  switch i32 %mode, label %raw [i32 1, label %indexed  i32 2, label %atomic]
raw:
  %old = call <2 x i32> @llvm.amdgcn.raw.buffer.load.v2i32(<4 x i32> %r, i32 %at, i32 %skip, i32 0)
  store <2 x i32> %old, ptr addrspace(1) %own
  call void @llvm.amdgcn.raw.buffer.store.v2i32(<2 x i32> zeroinitializer, <4 x i32> %r, i32 %at, i32 %skip, i32 0)
  ret void
indexed:
  %record = call <2 x i32> @llvm.amdgcn.struct.buffer.load.v2i32(<4 x i32> %r, i32 %t, i32 0, i32 0, i32 0)
  store <2 x i32> %record, ptr addrspace(1) %own
  call void @llvm.amdgcn.struct.buffer.store.v2i32(<2 x i32> zeroinitializer, <4 x i32> %r, i32 %t, i32 0, i32 0, i32 0)
  ret void
atomic:
  %was = call i64 @llvm.amdgcn.raw.buffer.atomic.and.i64(i64 0, <4 x i32> %r, i32 %at, i32 0, i32 0)
  store i64 %was, ptr addrspace(1) %own
  ret void
}"#;

const RAW: u32 = 0;
const INDEXED: u32 = 1;
const ATOMIC: u32 = 2;

/// The arguments after the buffers, and the words that 8 lanes then take and clear.
fn cases(target: Target) -> Vec<([u32; 5], std::ops::Range<usize>)> {
    let is_rdna = is_among(target, &["gfx1"]);
    // A 32-bit format, and OOB_SELECT.
    let flags = |check: u32| if is_rdna { 0x0101_6000 | check << 28 } else { 0x0002_7000 };
    let mut cases = vec![
        ([RAW, 0, 44, 0, flags(3)], 0..11),
        ([RAW, 0, 0, 0, flags(3)], 0..0),
        // The scalar offset counts against the range, whatever the guides for gfx9 say.
        ([RAW, 0, 44, 8, flags(3)], 2..11),
        ([INDEXED, 8, 5, 0, flags(0)], 0..10),
        ([INDEXED, 8, 3, 0, flags(1)], 0..6),
    ];
    if is_rdna {
        cases.extend([([ATOMIC, 0, 44, 0, flags(3)], 0..10), ([RAW, 0, 4, 0, flags(2)], 0..16)]);
    } else {
        cases.push(([ATOMIC, 0, 40, 0, flags(3)], 0..10));
    }
    cases
}

#[test]
fn what_is_out_of_range_reads_zero_and_is_not_written() {
    let source = format!("target triple = \"amdgcn-amd-amdhsa\"\n{KERNELS}");
    for target in targets() {
        let compiled = COMPILER.compile(&Input::ir("k.ll", source.as_str()), &Options::new(target));
        let program = SIMULATOR.load(&compiled.unwrap().bytes).unwrap();
        for (arguments, reached) in cases(target) {
            let mut left: Vec<u32> = (100..120).collect();
            let (data, out) = (Buffer::new(&left), Buffer::new(&[u32::MAX; 16]));
            let launch = program.launch("k").threads([8, 1, 1]).arg(&data).arg(&out);
            arguments.into_iter().fold(launch, |launch, value| launch.arg(value)).run().unwrap();
            let mut taken = left[reached.clone()].to_vec();
            taken.resize(16, 0);
            left[reached].fill(0);
            assert_eq!((out.to_vec(), data.to_vec()), (taken, left), "{target} {arguments:?}");
        }
    }
}
