# Compiles the demo's kernels ahead of time, as an application that ships no source would.

OUT ?= .
FLAGS := -x cl -cl-std=CL1.2 -target spir64 -O2 -emit-llvm -c

all: $(OUT)/fractal.bc $(OUT)/fractal.spv

$(OUT)/fractal.bc: fractal.cl
	clang-22 $(FLAGS) $< -o $@

# The translator reads only the bitcode of its own version.
$(OUT)/fractal.spv: fractal.cl
	clang-15 $(FLAGS) -Xclang -no-opaque-pointers $< -o $@.bc
	llvm-spirv-15 $@.bc -o $@
