//! What the runtime does for a kernel while it runs, which is `printf`.
//!
//! Each thread has buffers of its own at the same addresses, so a workgroup's text stays together.

mod buffered;
mod format;
mod hostcall;

pub(crate) use format::Output;
use hostcall::Hostcall;
use ukforge_hsaco::Kernel;

use crate::{Buffer, error::Outcome, memory::Memory};

/// The buffers that a kernel's hidden arguments ask for.
pub(crate) struct HostBuffers {
    pub(crate) hostcall: Option<Buffer>,
    pub(crate) printf: Option<Buffer>,
}

impl HostBuffers {
    /// `formats` are those in the kernel's code object.
    pub(crate) fn new(kernel: &Kernel, formats: &[String]) -> Self {
        let wants = |kind| kernel.parameters.iter().any(|parameter| parameter.kind == kind);
        let is_hips = formats.iter().all(|format| format.starts_with(buffered::FORMAT_PREFIX));
        Self {
            hostcall: wants("hidden_hostcall_buffer").then(hostcall::new_buffer),
            printf: (wants("hidden_printf_buffer") && is_hips).then(buffered::new_buffer),
        }
    }
}

pub(crate) struct Host<'a> {
    hostcall: Option<Hostcall<'a>>,
    printf: Option<&'a Buffer>,
    formats: &'a [String],
    output: Output,
}

impl<'a> Host<'a> {
    /// Puts the buffers in `memory`.
    pub(crate) fn new(
        buffers: &'a HostBuffers,
        formats: &'a [String],
        memory: &mut Memory<'a>,
    ) -> Self {
        let [address, _] =
            memory.map_host([&buffers.hostcall, &buffers.printf].map(Option::as_ref));
        let mut hostcall = buffers.hostcall.as_ref().map(|buffer| Hostcall::new(buffer, address));
        hostcall.iter_mut().for_each(Hostcall::reset);
        Self { hostcall, printf: buffers.printf.as_ref(), formats, output: Output::default() }
    }

    /// Call it when a wave sleeps, since that may be for the host.
    pub(crate) fn serve(&mut self) -> Outcome {
        self.hostcall.iter_mut().try_for_each(|hostcall| hostcall.serve(&mut self.output))
    }

    /// What the workgroup that has just ended, or been stopped, has printed.
    pub(crate) fn finish_group(&mut self) -> String {
        self.hostcall.iter_mut().for_each(Hostcall::reset);
        self.printf
            .iter()
            .for_each(|buffer| buffered::drain(buffer, self.formats, &mut self.output));
        let Output { text, is_cut_short } = std::mem::take(&mut self.output);
        if is_cut_short {
            text + "\n[the rest of this workgroup's output is left out]\n"
        } else {
            text
        }
    }
}
