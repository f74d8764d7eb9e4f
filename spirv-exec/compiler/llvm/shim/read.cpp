// Reads and checks modules, returning errors that the C interface would print or die of.

#include "llvm-c/Error.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/SourceMgr.h"

using namespace llvm;

extern "C" {

// The bytes must live until `softwarp_finish_loading`.
LLVMErrorRef softwarp_open_bitcode(LLVMContextRef context, const char *bytes, size_t size, LLVMModuleRef *result) {
  auto module = getLazyBitcodeModule(MemoryBufferRef(StringRef(bytes, size), "program"), *unwrap(context));
  if (!module)
    return wrap(module.takeError());
  *result = wrap(module->release());
  return wrap(unwrap(*result)->materializeMetadata());
}

LLVMErrorRef softwarp_load_body(LLVMValueRef function) { return wrap(unwrap<Function>(function)->materialize()); }

// With `drop_unread`, the functions whose bodies were not asked for become declarations.
LLVMErrorRef softwarp_finish_loading(LLVMModuleRef module, bool drop_unread) {
  for (Function &function : *unwrap(module))
    if (drop_unread && function.isMaterializable()) {
      function.deleteBody();
      function.setComdat(nullptr);
    }
  return wrap(unwrap(module)->materializeAll());
}

// A zero byte follows the text.
LLVMErrorRef softwarp_parse_assembly(LLVMContextRef context, const char *text, size_t size, LLVMModuleRef *result) {
  SMDiagnostic problem;
  *result = wrap(parseAssemblyString(StringRef(text, size), problem, *unwrap(context)).release());
  return *result ? nullptr : wrap(createStringError(problem.getMessage() + ", in: " + problem.getLineContents()));
}

// Debug information that is outdated or broken is dropped.
LLVMErrorRef softwarp_verify(LLVMModuleRef module) {
  if (getDebugMetadataVersionFromModule(*unwrap(module)) != DEBUG_METADATA_VERSION)
    StripDebugInfo(*unwrap(module));
  std::string problems;
  raw_string_ostream stream(problems);
  bool brokenDebugInformation = false;
  if (verifyModule(*unwrap(module), &stream, &brokenDebugInformation))
    return wrap(createStringError(problems));
  if (brokenDebugInformation)
    StripDebugInfo(*unwrap(module));
  return nullptr;
}
}
