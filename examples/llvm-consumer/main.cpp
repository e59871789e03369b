// A compiler with its own LLVM 22, and no Rust. It builds a kernel that finds each row's argmax,
// with the embedded ukernel if that suits the target, and otherwise with a loop of its own.
//
//   llvm-consumer ARCH WAVE_SIZE OUTPUT.o

#include <ukforge_embedded.h>

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Linker/Linker.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;

namespace {

constexpr char ukernelName[] = "uk_amdgpu_argmax_f32i32";
constexpr char ukernelSignature[] = "void (ptr, i64, ptr, i64, ptr, i64, i64, i1)";

const ExitOnError orExit("error: ");

void require(bool holds, const Twine &problem) {
  if (!holds)
    orExit(createStringError(problem));
}

// Why the ukernel cannot be used, or null. LLVM would inline it into a kernel of any wave size, so
// nothing later catches a mismatch.
const char *refusal(const ukforge_archive_entry *ukernel, unsigned waveSize) {
  if (!ukernel)
    return "not built for this arch";
  if (ukernel->wave_size != waveSize)
    return "built for the other wave size";
  if (ukernel->llvm_major > LLVM_VERSION_MAJOR)
    return "written by a newer LLVM";
  if (StringRef(ukernel->signature) != ukernelSignature)
    return "its signature has changed";
  return nullptr;
}

std::unique_ptr<TargetMachine> createMachine(StringRef arch, unsigned waveSize) {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTarget();
  LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeAMDGPUAsmPrinter();
  // Ukernels may hold inline assembly.
  LLVMInitializeAMDGPUAsmParser();
  Triple triple("amdgcn-amd-amdhsa");
  std::string problem;
  const Target *target = TargetRegistry::lookupTarget(triple, problem);
  require(target, problem);
  std::unique_ptr<MCSubtargetInfo> info(target->createMCSubtargetInfo(triple, "", ""));
  require(info->isCPUStringValid(arch), "unknown arch " + arch);
  require(waveSize == 64 || !arch.starts_with("gfx9"), arch + " has only wave size 64");
  std::string features = "+wavefrontsize" + std::to_string(waveSize);
  return std::unique_ptr<TargetMachine>(
      target->createTargetMachine(triple, arch, features, TargetOptions(), Reloc::PIC_));
}

void callUkernel(IRBuilder<> &builder, Value *row, Value *length, Value *result) {
  PointerType *pointer = builder.getPtrTy();
  Type *i64 = builder.getInt64Ty();
  FunctionCallee ukernel = builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      ukernelName, builder.getVoidTy(), pointer, i64, pointer, i64, pointer, i64, i64,
      builder.getInt1Ty());
  Value *zero = builder.getInt64(0);
  CallInst *call = builder.CreateCall(ukernel, {builder.CreateAddrSpaceCast(row, pointer), zero,
                                                ConstantPointerNull::get(pointer), zero,
                                                builder.CreateAddrSpaceCast(result, pointer), zero,
                                                length, builder.getFalse()});
  call->setConvergent();
}

// Every lane scans the whole row for the first NaN, or else the first maximum.
void emitLoop(IRBuilder<> &builder, Value *row, Value *length, Value *result) {
  BasicBlock *entry = builder.GetInsertBlock();
  auto block = [&] { return BasicBlock::Create(builder.getContext(), "", entry->getParent()); };
  BasicBlock *loop = block(), *store = block(), *done = block();
  Type *i64 = builder.getInt64Ty(), *f32 = builder.getFloatTy();
  Value *zero = builder.getInt64(0);
  builder.CreateCondBr(builder.CreateICmpSGT(length, zero), loop, done);

  builder.SetInsertPoint(loop);
  PHINode *position = builder.CreatePHI(i64, 2), *best = builder.CreatePHI(i64, 2);
  auto load = [&](Value *at) { return builder.CreateLoad(f32, builder.CreateGEP(f32, row, at)); };
  Value *candidate = load(position), *leader = load(best);
  Value *wins = builder.CreateAnd(builder.CreateFCmpUGT(candidate, leader),
                                  builder.CreateFCmpORD(leader, leader));
  Value *nextBest = builder.CreateSelect(wins, position, best);
  Value *next = builder.CreateAdd(position, builder.getInt64(1));
  position->addIncoming(zero, entry);
  position->addIncoming(next, loop);
  best->addIncoming(zero, entry);
  best->addIncoming(nextBest, loop);
  builder.CreateCondBr(builder.CreateICmpSLT(next, length), loop, store);

  builder.SetInsertPoint(store);
  builder.CreateStore(builder.CreateTrunc(nextBest, builder.getInt32Ty()), result);
  builder.CreateBr(done);
  builder.SetInsertPoint(done);
}

// row_argmax(rows, indices, length), for one workgroup of one wave per row.
void buildKernel(Module &module, const TargetMachine &machine, bool useUkernel) {
  IRBuilder<> builder(module.getContext());
  Type *global = builder.getPtrTy(1), *i64 = builder.getInt64Ty();
  auto *type = FunctionType::get(builder.getVoidTy(), {global, global, i64}, false);
  auto *kernel = Function::Create(type, Function::ExternalLinkage, "row_argmax", module);
  kernel->setCallingConv(CallingConv::AMDGPU_KERNEL);
  kernel->setConvergent();
  kernel->addFnAttr("target-cpu", machine.getTargetCPU());
  kernel->addFnAttr("target-features", machine.getTargetFeatureString());

  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", kernel));
  Value *length = kernel->getArg(2);
  Value *group =
      builder.CreateZExt(builder.CreateIntrinsic(Intrinsic::amdgcn_workgroup_id_x, {}), i64);
  Value *row =
      builder.CreateGEP(builder.getFloatTy(), kernel->getArg(0), builder.CreateMul(group, length));
  Value *result = builder.CreateGEP(builder.getInt32Ty(), kernel->getArg(1), group);
  (useUkernel ? callUkernel : emitLoop)(builder, row, length, result);
  builder.CreateRetVoid();
}

void linkUkernel(Module &module, const ukforge_archive_entry &ukernel) {
  StringRef bitcode(reinterpret_cast<const char *>(ukernel.bitcode), ukernel.size);
  auto source = orExit(parseBitcodeFile({bitcode, ukernel.name}, module.getContext()));
  require(!Linker::linkModules(module, std::move(source), Linker::LinkOnlyNeeded), "cannot link");
  // It is `alwaysinline` already. Once internal, it also disappears afterwards.
  module.getFunction(ukernel.name)->setLinkage(Function::InternalLinkage);
}

void optimise(Module &module, TargetMachine &machine) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager cycles;
  ModuleAnalysisManager modules;
  PassBuilder passes(&machine);
  passes.registerModuleAnalyses(modules);
  passes.registerCGSCCAnalyses(cycles);
  passes.registerFunctionAnalyses(functions);
  passes.registerLoopAnalyses(loops);
  passes.crossRegisterProxies(loops, functions, cycles, modules);
  passes.buildPerModuleDefaultPipeline(OptimizationLevel::O3).run(module, modules);
}

void writeObject(Module &module, TargetMachine &machine, StringRef path) {
  SmallString<0> object;
  raw_svector_ostream stream(object);
  legacy::PassManager passes;
  require(!machine.addPassesToEmitFile(passes, stream, nullptr, CodeGenFileType::ObjectFile),
          "this LLVM cannot write objects");
  passes.run(module);
  orExit(writeToOutput(path, [&](raw_ostream &file) {
    file << object;
    return Error::success();
  }));
}

} // namespace

int main(int argc, char **argv) {
  unsigned waveSize = 0;
  require(argc == 4 && !StringRef(argv[2]).getAsInteger(10, waveSize) &&
              (waveSize == 32 || waveSize == 64),
          "usage: llvm-consumer ARCH 32|64 OUTPUT.o");
  std::unique_ptr<TargetMachine> machine = createMachine(argv[1], waveSize);
  LLVMContext context;
  Module module("row_argmax", context);
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());

  const ukforge_archive_entry *ukernel = ukforge_embedded_find(argv[1], ukernelName);
  const char *reason = refusal(ukernel, waveSize);
  buildKernel(module, *machine, !reason);
  if (!reason)
    linkUkernel(module, *ukernel);
  require(!verifyModule(module, &errs()), "the module is invalid");
  optimise(module, *machine);
  require(!module.getFunction(ukernelName), "the ukernel was not inlined");
  writeObject(module, *machine, argv[3]);
  if (reason)
    outs() << "fell back: " << reason << "\n";
  else
    outs() << "inlined " << ukernelName << "\n";
}
