# Compiles the same kernels to every format that the platform reads.

OUT ?= .
FLAGS := -x cl -cl-std=CL1.2 -target spir64 -emit-llvm -c
LEVELS := O0 O2

all: $(foreach level,$(LEVELS),$(addprefix $(OUT)/,clang15-$(level).bc clang22-$(level).bc clang15-$(level).spv))

$(OUT)/clang15-%.bc: kernels.cl
	clang-15 $(FLAGS) -Xclang -no-opaque-pointers -$* $< -o $@

$(OUT)/clang22-%.bc: kernels.cl
	clang-22 $(FLAGS) -$* $< -o $@

$(OUT)/%.spv: $(OUT)/%.bc
	llvm-spirv-15 $< -o $@
