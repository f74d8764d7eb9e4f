# Compiles C++ kernels to SPIR. Like ComputeCpp's compiler, clang 15 writes typed pointers.

OUT ?= .
FLAGS := -x clcpp -target spir64 -Xclang -no-opaque-pointers -emit-llvm -c

all: $(OUT)/kernels-O0.bc $(OUT)/kernels-O2.bc

$(OUT)/kernels-%.bc: kernels.clcpp
	clang-15 $(FLAGS) -$* $< -o $@
