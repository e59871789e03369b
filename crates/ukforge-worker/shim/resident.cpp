#include "resident.h"

#include "lld/Common/Driver.h"
#include "clang/Basic/DiagnosticOptions.h"
#include "clang/Basic/Version.inc"
#include "clang/Driver/Compilation.h"
#include "clang/Driver/Driver.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/TextDiagnosticPrinter.h"
#include "clang/FrontendTool/Utils.h"
#include "llvm/Support/VirtualFileSystem.h"
#include "llvm/TargetParser/Host.h"

LLD_HAS_DRIVER(elf)

namespace {

using Arguments = llvm::ArrayRef<const char *>;

// Holds back what the driver says until it is known that the job is not declined.
class DriverDiagnostics {
  std::string text;
  llvm::raw_string_ostream stream{text};
#if CLANG_VERSION_MAJOR >= 21
  std::unique_ptr<clang::DiagnosticOptions> owned;
  clang::DiagnosticOptions &options = *owned;
#else
  llvm::IntrusiveRefCntPtr<clang::DiagnosticOptions> owned;
  clang::DiagnosticOptions *options = owned.get();
#endif
  clang::TextDiagnosticPrinter printer{stream, options};

public:
  clang::DiagnosticsEngine engine{new clang::DiagnosticIDs, options, &printer, false};

  explicit DriverDiagnostics(Arguments arguments)
      : owned(clang::CreateAndPopulateDiagOpts(arguments).release()) {
    printer.setPrefix("clang");
#if CLANG_VERSION_MAJOR >= 20
    clang::ProcessWarningOptions(engine, *owned, *llvm::vfs::getRealFileSystem(), false);
#else
    clang::ProcessWarningOptions(engine, *owned, false);
#endif
  }

  UkforgeOutcome fail() {
    print();
    return UkforgeFailed;
  }

  void print() { llvm::errs() << text; }
};

// These change the whole process, or are set up by clang's `main`.
bool needsOwnProcess(const clang::CompilerInvocation &invocation) {
  const clang::FrontendOptions &frontend = invocation.getFrontendOpts();
  const clang::CodeGenOptions &codegen = invocation.getCodeGenOpts();
  return !frontend.LLVMArgs.empty() || !frontend.Plugins.empty() ||
         !frontend.TimeTracePath.empty() || frontend.ShowStats || !codegen.PassPlugins.empty() ||
         codegen.TimePasses;
}

} // namespace

UkforgeOutcome UkforgeRunClang(int argc, const char *const *argv) {
  Arguments arguments(argv, argc);
  // Response files are expanded by clang's `main` too.
  if (llvm::any_of(arguments, [](const char *argument) { return argument[0] == '@'; }))
    return UkforgeDeclined;

  DriverDiagnostics diagnostics(arguments);
  clang::driver::Driver driver(argv[0], llvm::sys::getDefaultTargetTriple(), diagnostics.engine);
  std::unique_ptr<clang::driver::Compilation> compilation(driver.BuildCompilation(arguments));
  if (!compilation || diagnostics.engine.hasErrorOccurred())
    return diagnostics.fail();
  if (compilation->getJobs().size() != 1)
    return UkforgeDeclined;
  Arguments frontendArguments = compilation->getJobs().begin()->getArguments();
  if (frontendArguments.empty() || llvm::StringRef(frontendArguments.front()) != "-cc1")
    return UkforgeDeclined;

  clang::CompilerInstance instance;
  if (!clang::CompilerInvocation::CreateFromArgs(
          instance.getInvocation(), frontendArguments.drop_front(), diagnostics.engine, argv[0]))
    return diagnostics.fail();
  // The driver adds this for HIP that is not relocatable. Only the optimiser reads it.
  if (instance.getCodeGenOpts().DisableLLVMPasses)
    llvm::erase(instance.getFrontendOpts().LLVMArgs, "-amdgpu-internalize-symbols");
  if (needsOwnProcess(instance.getInvocation()))
    return UkforgeDeclined;
  diagnostics.print();

  // The driver expects the process to end, and so asks for memory to be leaked.
  instance.getFrontendOpts().DisableFree = false;
  instance.getCodeGenOpts().DisableFree = false;
#if CLANG_VERSION_MAJOR >= 22
  instance.createVirtualFileSystem();
#endif
#if CLANG_VERSION_MAJOR == 20 || CLANG_VERSION_MAJOR == 21
  instance.createDiagnostics(*llvm::vfs::getRealFileSystem());
#else
  instance.createDiagnostics();
#endif
  return clang::ExecuteCompilerInvocation(&instance) ? UkforgeSucceeded : UkforgeFailed;
}

UkforgeOutcome UkforgeRunLld(int argc, const char *const *argv) {
  lld::Result result = lld::lldMain(Arguments(argv, argc), llvm::errs(), llvm::errs(),
                                    {{lld::Gnu, &lld::elf::link}});
  if (!result.canRunAgain)
    return UkforgeBroken;
  return result.retCode == 0 ? UkforgeSucceeded : UkforgeFailed;
}
